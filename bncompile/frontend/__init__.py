"""The front end: from the files and objects that users have to the network IR."""

from bncompile.frontend.evidence import read_evidence
from bncompile.frontend.formats import as_network, read_network
from bncompile.frontend.text import read_text

__all__ = ["as_network", "read_evidence", "read_network", "read_text"]
