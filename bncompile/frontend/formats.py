"""Picks the reader for a network file."""

from bncompile.frontend.bif import parse_bif
from bncompile.frontend.text import FilePath, read_text, reading
from bncompile.ir import Network


def read_network(path: FilePath, encoding: str | None = None) -> Network:
    """The network in a file, which may be gzipped."""
    with reading(path):
        return parse_bif(read_text(path, encoding))
