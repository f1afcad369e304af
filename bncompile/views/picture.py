"""A Graphviz graph that remembers its nodes and edges, so that a large one can be laid out without Graphviz's help."""

import html
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import graphviz

from bncompile.views.placement import Edge, Pair, in_ranks, without_overlaps

LARGE = 1000
"""A picture with more nodes than this is placed here. Graphviz would take seconds over it."""

_POINTS_PER_INCH = 72
_CHARACTER_WIDTH, _LINE_HEIGHT = 7.5, 14.0
_MARGINS = 24.0, 16.0
"""What a node takes besides its text, in width and in height: its padding, and the space to its neighbours."""


class Picture(graphviz.Digraph):  # type: ignore[misc]
    """Its labels are HTML-like, as `theme` writes them."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._extents: dict[str, Callable[[], tuple[float, float]]] = {}
        """For each node, what estimates its width and its height, with the space to its neighbours."""
        self._edges: list[Edge] = []

    def node(self, name: str, label: str = "", **attributes: Any) -> None:
        self._extents[name] = partial(_extent, label)
        super().node(name, label or None, **attributes)

    def box(self, name: str, width: float, height: float) -> None:
        """Add an empty node of this size, in points."""
        self._extents[name] = lambda: (width + _MARGINS[0], height + _MARGINS[1])
        size = {"width": f"{width / _POINTS_PER_INCH:.3f}", "height": f"{height / _POINTS_PER_INCH:.3f}"}
        super().node(name, "", fixedsize="true", style="solid", color="transparent", **size)

    def edge(self, tail_name: str, head_name: str, *arguments: Any, **attributes: Any) -> None:
        self._edges.append((tail_name, head_name))
        super().edge(tail_name, head_name, *arguments, **attributes)

    def edges(self, tail_head_iter: Iterable[Edge]) -> None:
        edges = list(tail_head_iter)
        self._edges += edges
        super().edges(edges)

    def ready_to_render(self, large: int = LARGE) -> graphviz.Digraph:
        """Return a copy of the picture. With more than `large` nodes, each has its position, and needs only drawing."""
        copy = self.copy()
        if len(self._extents) > large:
            centres = self._scattered() if "layout" in self.graph_attr else self._ranked()
            copy.body += [f'\t{node} [pos="{x:.0f},{y:.0f}"]\n' for node, (x, y) in centres.items()]
            copy.graph_attr.update(layout="nop", overlap="true")
        return copy

    def _ranked(self) -> dict[str, tuple[float, float]]:
        """Return x and y for each node, in ranks that run to the right or downwards. In Graphviz, y grows upwards."""
        runs_right = self.graph_attr.get("rankdir") == "LR"
        extents = {node: extent() for node, extent in self._extents.items()}
        sizes = {node: Pair(*(extent[::-1] if runs_right else extent)) for node, extent in extents.items()}
        centres = in_ranks(sizes, self._edges, float(self.graph_attr["ranksep"]) * _POINTS_PER_INCH)
        return {node: (at.across, -at.along) if runs_right else (at.along, -at.across) for node, at in centres.items()}

    def _scattered(self) -> dict[str, tuple[float, float]]:
        """Return x and y for each node, from the forces between bare points, which Graphviz works out quickly."""
        attributes = {"layout": "sfdp", "overlap": "true", "quadtree": "fast", "splines": "none"}
        points = graphviz.Digraph(graph_attr=attributes, node_attr={"shape": "point"})
        points.body += [f"\t{node}\n" for node in self._extents]
        points.body += [f"\t{tail} -> {head}\n" for tail, head in self._edges]
        placed = re.findall(r"^node (\S+) (\S+) (\S+)", points.pipe("plain", quiet=True, encoding="utf-8"), re.M)
        sizes = {node: Pair(*extent()) for node, extent in self._extents.items()}
        return dict(without_overlaps(sizes, {node: Pair(float(x), float(y)) for node, x, y in placed}))


def _extent(label: str) -> tuple[float, float]:
    """Return a generous estimate of the width and the height of a node, from the rows of its label."""
    widths = []
    for row in label[1:-1].split("</tr><tr>"):
        text = html.unescape(re.sub(r"<[^>]*>", "", row))
        # Counting bytes leaves more room for the wide characters of other scripts.
        widths.append(_CHARACTER_WIDTH * len(text.encode()) + sum(map(int, re.findall(r' width="(\d+)"', row))))
    return max(widths) + _MARGINS[0], _LINE_HEIGHT * len(widths) + _MARGINS[1]
