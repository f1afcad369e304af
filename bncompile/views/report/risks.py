"""The page's view of a topology or a fault tree: a picture without colours, and what to colour its parts by."""

from collections.abc import Iterator
from typing import Any

from bncompile.compiler.lowering import ancestral
from bncompile.ir.topology import Topology
from bncompile.views.fault_tree import fault_tree_picture
from bncompile.views.inspection import Inspection
from bncompile.views.picture import Picture
from bncompile.views.risk import SHADES, Measure, Risks
from bncompile.views.topology import topology_picture

_ROOM = 0.000123
"""A figure that keeps room for any other."""


def risk_layout(inspection: Inspection, measure: Measure) -> Picture:
    """The last line of each measured node is left for the page to write."""
    network = inspection.network
    if network.topology is not None:
        measured = [vertex.id for vertex in network.topology.vertices if measure.of_vertex(vertex) in measure.states]
        picture = topology_picture(network.topology, Risks("", {}, dict.fromkeys(measured, _ROOM)), "")
    else:
        assert measure.top is not None
        shown = ancestral(network, inspection.compilation.subject.variables_read(measure.top[0]))
        chances = {network.variables[v].name: str(_ROOM) for v in shown}
        picture = fault_tree_picture(network, shown, Risks("", {}, chances=chances), "")
    picture.graph_attr.update(label="")
    return picture


def risk_data(inspection: Inspection, measure: Measure) -> dict[str, Any]:
    """Return the measure and, for each of a topology's `parts`, its id, its variable and what it measures."""
    topology = inspection.network.topology
    return {
        "caption": measure.caption,
        "top": measure.top,
        "states": list(measure.states.items()),
        "parts": None if topology is None else list(_parts(topology, measure)),
        "shades": [shade._asdict() for shade in SHADES],
    }


def _parts(topology: Topology, measure: Measure) -> Iterator[tuple[str, str, str]]:
    for number, vertex in enumerate(topology.vertices):
        yield f"n{number}", vertex.attributes["variable"], measure.of_vertex(vertex)
    for number, edge in enumerate(topology.edges):
        variable = edge.attributes["variable"]
        yield f"e{number}", variable, measure.members.get(variable, variable)
