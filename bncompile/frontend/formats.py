"""Picks the reader for a network: by the first word of a file, by its suffix, or by an object's methods.

A reader is imported only once it is picked, since importing them all takes longer than reading most files.
"""

import os
import re
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Unpack

from bncompile.base.collector import collector_paused
from bncompile.base.files import FilePath
from bncompile.errors import CompileError
from bncompile.frontend.options import Reading, ReadingKeywords, whole_number
from bncompile.frontend.scanner import C_COMMENT, COMMENT_LINE
from bncompile.frontend.text import read_text, reading, suffix
from bncompile.ir import Network
from bncompile.ir.topology import Topology
from bncompile.runtime.names import spelling

if TYPE_CHECKING:
    from bncompile.frontend.xmltree import Element

Parsed: TypeAlias = "Network | Topology | Element"
"""What one file gives. That of a fault tree is still XML, since other files may complete it."""
Reader = Callable[[str], Parsed]


def _deferred(module: str, function: str) -> Reader:
    """Returns a reader from a module of this package, which it imports when it is called."""

    def read(text: str) -> Parsed:
        reader: Reader = getattr(import_module(f"{__package__}.{module}"), function)
        return reader(text)

    return read


_parse_bif = _deferred("bif", "parse_bif")
_parse_dsc = _deferred("dsc", "parse_dsc")
_parse_hugin = _deferred("hugin", "parse_hugin")
_parse_netica = _deferred("netica", "parse_netica")
_parse_topology = _deferred("graphs", "parse_topology")
_parse_uai = _deferred("uai", "parse_uai")


def _parse_any_xml(text: str) -> Parsed:
    from bncompile.frontend.xmltree import parse_xml

    document = parse_xml(text)
    if document.root.tag == "bif":
        from bncompile.frontend.xmlbif import parse_xmlbif

        return parse_xmlbif(document)
    if document.root.tag == "smile":
        from bncompile.frontend.xdsl import parse_xdsl

        return parse_xdsl(document)
    if document.root.tag == "graphml":
        from bncompile.frontend.graphs.graphml import parse_graphml

        return parse_graphml(document.root)
    if document.root.tag == "opsa-mef":
        return document.root
    known = "XMLBIF has <BIF>, XDSL <smile>, GraphML <graphml> and a fault tree <opsa-mef>"
    cause = f"the root element is <{document.root.tag}>, but {known}"
    raise CompileError(cause, line=document.root.line)


# Suffixes mislead: Weka saves XML as .bif, for one. They decide only where the first word does not.
_FIRST_WORD = re.compile(rf"(?:\s++|{C_COMMENT}|[%#][^\n]*+|{COMMENT_LINE})*+(<|\w*)")
_BY_FIRST_WORD: dict[str, Reader] = {
    "<": _parse_any_xml,
    "bayes": _parse_uai,
    "belief": _parse_dsc,
    "bnet": _parse_netica,
    "class": _parse_hugin,
    "creator": _parse_topology,
    "graph": _parse_topology,
    "markov": _parse_uai,
    "net": _parse_hugin,
    "variable": _parse_bif,
}
_TABLES = (".csv", ".tsv")
"""The title of a table may begin with any word, so these suffixes outrank it."""
_BY_SUFFIX: dict[str, Reader] = {
    ".bif": _parse_bif,
    ".dsc": _parse_dsc,
    ".net": _parse_hugin,
    ".uai": _parse_uai,
    **dict.fromkeys((".dne", ".dnet"), _parse_netica),
    **dict.fromkeys((".bifxml", ".xdsl", ".xml", ".xmlbif"), _parse_any_xml),
    **dict.fromkeys((".gml", ".graphml", *_TABLES), _parse_topology),
}
_EDGE_COLUMNS = re.compile(r"(?im)^(?=.*\bsource\b)(?=.*\btarget\b)")
_HEAD_CHARACTERS = 10_000
"""A CSV of edges with some other suffix is known by a line this near its start that names those columns."""
_BINARY = {".neta": "Netica as .dne", ".hkb": "Hugin as .net"}


def read_network(path: FilePath, encoding: str | None = None, **keywords: Unpack[ReadingKeywords]) -> Network:
    """Returns the network in a file of any supported format, which may be gzipped. The keywords are `Reading`'s."""
    return as_network(path, encoding, **keywords)


def as_network(source: object, encoding: str | None = None, **keywords: Unpack[ReadingKeywords]) -> Network:
    """Returns the network that `source` is or names: a path, a model, or one of NetworkX, pgmpy or pyAgrum."""
    return network_from(source, Reading(encoding=encoding, **keywords))


def network_from(source: object, how: Reading) -> Network:
    """Does the same as `as_network`, with the options in one object."""
    if not isinstance(source, str | os.PathLike):
        return _in_time(_completed(_from_object(source), "topology", how), how)
    with reading(source), collector_paused():
        if suffix(source) in _BINARY:
            raise CompileError(f"this is a closed binary format; save the network from {_BINARY[suffix(source)]}")
        if suffix(source) == ".npz":
            raise CompileError("this is a compiled circuit and no network; open it with bncompile.load in Python")
        text = read_text(source, how.encoding)
        return _in_time(_completed(_reader(text, suffix(source))(text), os.fspath(source), how), how)


def parse_network(text: str, extension: str) -> Network:
    """Returns the network in the text of a file with this suffix, read with no options."""
    with collector_paused():
        return _completed(_reader(text, extension)(text), extension, Reading())


def _in_time(network: Network, how: Reading) -> Network:
    """Applies `--slices`, and then `--unroll`."""
    if how.endings is None and how.unroll is None:
        return network
    from bncompile.ir.unrolling import from_two_slices, unrolled

    if how.endings is not None:
        network = from_two_slices(network, *how.endings)
    length = whole_number(how.unroll, "--unroll", least=1)
    return network if length is None else unrolled(network, length)


def _completed(parsed: Parsed, path: str, how: Reading) -> Network:
    """A topology becomes a network once it has its probabilities, and a fault tree once it has its other files."""
    if isinstance(parsed, Network | Topology) and (how.included or how.mission_time is not None):
        raise CompileError("--include and --mission-time apply only while the file of a fault tree is read")
    if isinstance(parsed, Topology):
        from bncompile.frontend.graphs.failures import failure_network
        from bncompile.frontend.graphs.tables import with_vertices

        topology = with_vertices(parsed, how.vertices, how.encoding)
        name = Path(path).name.partition(".")[0]
        return failure_network(topology, name or "topology", how.availability, _risks(how))
    for option in "availability", "risks", "vertices":
        if getattr(how, option) is not None:
            raise CompileError(f"--{option} is for a topology (GraphML, GML or a CSV of edges), and this is a network")
    if isinstance(parsed, Network):
        return parsed
    from bncompile.frontend.mef import parse_mef
    from bncompile.frontend.xmltree import parse_xml

    files = [(path, parsed)]
    for other in how.included:
        with reading(other):
            files.append((os.fspath(other), parse_xml(read_text(other, how.encoding)).root))
    return parse_mef(files, how.mission_time)


def _risks(how: Reading) -> Network | None:
    """Returns the network that has a variable for each shared risk."""
    from bncompile.frontend.graphs.failures import independent_risks
    from bncompile.frontend.graphs.tables import records

    if how.risks is None:
        return None
    if isinstance(how.risks, Mapping) or getattr(how.risks, "ndim", None) == 1:  # The second is a pandas Series.
        return independent_risks((spelling(name), spelling(value), None) for name, value in how.risks.items())
    if not isinstance(how.risks, str | os.PathLike):
        return as_network(how.risks)
    with reading(how.risks):
        text = read_text(how.risks, how.encoding)
        if rows := records(text, ("name", "probability")):
            return independent_risks((cells["name"], cells["probability"], line) for line, cells in rows)
        parsed = None if suffix(how.risks) in _TABLES else _reader(text, suffix(how.risks))(text)
        if not isinstance(parsed, Network):
            raise CompileError("risks come from a network, or from a CSV that starts with the line name,probability")
        return parsed


def _reader(text: str, extension: str) -> Reader:
    """Picks the reader by the text's first word or, failing that, by the file's suffix."""
    match = _FIRST_WORD.match(text)
    assert match is not None
    word = match[1].lower()
    if not word and match.end() == len(text):
        raise CompileError("the file is empty, or holds only comments")
    if extension in _TABLES:
        return _parse_topology
    if word == "network" and extension != ".dsc":
        return _parse_bif
    if reader := _BY_FIRST_WORD.get(word) or _BY_SUFFIX.get(extension):
        return reader
    if _EDGE_COLUMNS.search(text, 0, _HEAD_CHARACTERS):
        return _parse_topology
    raise CompileError(f"this is not a network in a known format ({', '.join(sorted(_BY_SUFFIX))})")


def _from_object(source: object) -> Network | Topology:
    if isinstance(source, Network):
        return source
    if isinstance(network := getattr(source, "network", None), Network):
        return network
    if hasattr(source, "VARIABLES"):
        raise CompileError("this model is only a circuit, and has no network; use the network that it was made from")
    from bncompile.frontend.graphs import from_networkx
    from bncompile.frontend.live import from_pgmpy, from_pyagrum

    if hasattr(source, "get_cpds"):
        return from_pgmpy(source)
    if hasattr(source, "cpt") and hasattr(source, "variable"):
        return from_pyagrum(source)
    if hasattr(source, "is_multigraph"):
        return from_networkx(source)
    raise CompileError(
        "expected a path, a Network, a model, a NetworkX graph, or a pgmpy or pyAgrum Bayesian network, "
        f"not {type(source).__name__}"
    )
