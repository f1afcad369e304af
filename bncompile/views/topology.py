"""Draws a topology with its links and sites coloured by risk, as on a map if its vertices have coordinates."""

import math
from collections import Counter
from collections.abc import Mapping
from statistics import fmean

from bncompile.ir.topology import Item, Topology
from bncompile.views import theme
from bncompile.views.picture import Picture
from bncompile.views.risk import SHADES, Risks
from bncompile.views.theme import Key, name, number, small

Point = tuple[float, float]

_MOST_LABELS = 12
"""Only this many of the riskiest edges have their names and figures written beside them."""
_MOST_SHARED_RISKS = 5
_ROOMY = 30
"""A topology with no more vertices is spread out, to leave room for those labels."""
_PLACED_SHARE = 0.7
"""Coordinates are used if at least this share of the vertices have them."""
_EDGE_INCHES = 1.3
"""The length of the median edge on a map."""
_BACKING = 'bgcolor="#ffffffd0"'


def topology_picture(topology: Topology, risks: Risks, title: str) -> Picture:
    """Each element of the topology names its variable, if it has one. Shared risks go into the legend."""
    carried = {_variable(item) for item in (*topology.vertices, *topology.edges)}
    shared = sorted((risk for risk in risks.figures if risk not in carried), key=lambda risk: -risks.figures[risk])
    keys = risks.keys() + [_risk_key(risk, risks) for risk in shared[:_MOST_SHARED_RISKS]]
    count, places = len(topology.vertices), _places(topology)
    layout = theme.SPREAD if count > theme.CROWDED and not places else {"layout": "neato", "overlap": "prism"}
    picture = theme.canvas(count, f"{title} · {risks.caption}", keys, **layout | {"sep": "+10"})
    picture.graph_attr.update(splines="true" if count <= theme.CROWDED else "false")
    if count <= _ROOMY:
        picture.graph_attr.update(overlap="vpsc")
    picture.node_attr.update(margin="0.07,0.03", height="0.25", width="0.3")
    picture.edge_attr.update(dir="none", len="1.8")

    nodes = {vertex.id: f"n{i}" for i, vertex in enumerate(topology.vertices)}
    label_counts = Counter(vertex.label for vertex in topology.vertices)
    for vertex in topology.vertices:
        figure = risks.vertex_figures.get(vertex.id, risks.figures.get(_variable(vertex)))
        rows = [name(vertex.label if vertex.label and label_counts[vertex.label] == 1 else vertex.id)]
        rows += [] if figure is None else [small(number(figure), theme.INK)]
        shade = risks.shade(figure)
        position = {"pos": "{:.2f},{:.2f}".format(*places[vertex.id])} if places else {}
        picture.node(nodes[vertex.id], theme.lines(*rows), color=shade.colour, fillcolor=shade.fill, **position)

    ranked = sorted(enumerate(topology.edges), key=lambda pair: -risks.figures.get(_variable(pair[1]), -math.inf))
    for rank, (place, edge) in reversed(list(enumerate(ranked))):  # The riskiest come last, and so lie on top.
        figure = risks.figures.get(_variable(edge))
        shade = risks.shade(figure)
        style = {"color": shade.colour, "penwidth": str(shade.width), "style": "solid" if _variable(edge) else "dashed"}
        if figure is not None and rank < _MOST_LABELS and (shade is not SHADES[-1] or len(ranked) <= _MOST_LABELS):
            words = small(f"{name(_variable(edge))} · {number(figure)}", theme.INK)
            style["label"] = f"<{theme.table([f'<td>{words}</td>'], 1, _BACKING)}>"
        tail, head = (nodes[end] for end in edge.ends)
        picture.edge(tail, head, **style, **{"class": f"e{place}"})
    return picture


def _variable(item: Item) -> str:
    return item.attributes["variable"]


def _risk_key(risk: str, risks: Risks) -> Key:
    shade = risks.shade(risks.figures[risk])
    return Key(f"risk {name(risk)} · {number(risks.figures[risk])}", shade.colour, shade.fill)


def _places(topology: Topology) -> dict[str, Point]:
    """Return where each vertex starts out, in inches, or nothing if too few have coordinates."""
    known = {vertex.id: point for vertex in topology.vertices if (point := _coordinates(vertex.attributes))}
    spans = [math.dist(*map(known.__getitem__, edge.ends)) for edge in topology.edges if known.keys() >= {*edge.ends}]
    spans = sorted(filter(None, spans))
    if len(known) < _PLACED_SHARE * len(topology.vertices) or not spans:
        return {}
    scale = _EDGE_INCHES / spans[len(spans) // 2]
    centre = fmean(x for x, _ in known.values()), fmean(y for _, y in known.values())
    places = {vertex.id: known.get(vertex.id, centre) for vertex in topology.vertices}
    return {vertex: (scale * (x - centre[0]), scale * (y - centre[1])) for vertex, (x, y) in places.items()}


def _coordinates(attributes: Mapping[str, str]) -> Point | None:
    for across, up in ("longitude", "latitude"), ("lon", "lat"), ("x", "y"):
        try:
            point = float(attributes[across]), float(attributes[up])
        except (KeyError, ValueError):
            continue
        if all(abs(value) < 1e9 for value in point):
            return point
    return None
