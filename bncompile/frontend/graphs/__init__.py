"""Reads a topology from a CSV of edges, a GraphML or GML file, or a NetworkX graph."""

from collections.abc import Collection, Mapping
from typing import Any

from bncompile.frontend.graphs import gml
from bncompile.frontend.graphs.graphml import parse_graphml
from bncompile.frontend.graphs.tables import parse_edges
from bncompile.frontend.xmltree import parse_xml
from bncompile.ir.topology import LIST_SEPARATOR, Item, Topology
from bncompile.runtime.names import fold, is_missing, spelling


def parse_topology(text: str, distinct_names: Collection[str] = ()) -> Topology:
    """Read a file of any of the formats. In a CSV, vertices with `distinct_names` may differ in letter case alone."""
    if text.lstrip().startswith("<"):
        return parse_graphml(parse_xml(text).root)
    if gml.OPENING.search(text):
        return gml.parse_gml(text)
    return parse_edges(text, distinct_names)


def from_networkx(graph: Any) -> Topology:
    # NetworkX keeps the defaults of a GraphML file beside the graph, and not on its elements.
    node_default, edge_default = (_as_text(graph.graph.get(key, {})) for key in ("node_default", "edge_default"))
    vertices = [Item(spelling(node), node_default | _as_text(own)) for node, own in graph.nodes(data=True)]
    if graph.is_multigraph():
        keyed_edges = graph.edges(keys=True, data=True)
    else:
        keyed_edges = ((tail, head, None, attributes) for tail, head, attributes in graph.edges(data=True))
    edges = []
    for tail, head, key, attributes in keyed_edges:
        texts = edge_default | _as_text(attributes)
        # NetworkX numbers parallel edges itself, so only a key that is text is an id.
        edge_id = key if isinstance(key, str) else texts.pop("id", "")
        edges.append(Item(edge_id, texts, ends=(spelling(tail), spelling(head))))
    return Topology(vertices, edges, graph.is_directed())


def _as_text(attributes: Mapping[Any, Any]) -> dict[str, str]:
    return {fold(str(name)): _spelled(value) for name, value in attributes.items()}


def _spelled(value: object) -> str:
    if isinstance(value, list | set | frozenset):
        return LIST_SEPARATOR.join(sorted(map(spelling, value)))
    return "" if is_missing(value) else spelling(value)
