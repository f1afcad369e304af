"""The graph that queries speak of: vertices and edges that carry the network's variables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations

import numpy as np
from numpy.typing import NDArray

from bncompile.ir import Network

Bools = NDArray[np.bool_]
Mask = bytes
"""A truth table with a byte per entry. Bytes can be hashed, sliced and viewed as an array."""


@dataclass(frozen=True)
class Vertex:
    name: str
    variable: int | None = None
    label: str | None = None


@dataclass(frozen=True)
class Edge:
    tail: int
    head: int
    variable: int | None = None
    label: str | None = None


@dataclass(frozen=True, eq=False)
class Graph:
    """Loops, cycles and parallel edges are allowed. Unless it is `directed`, an edge's ends have no order."""

    vertices: tuple[Vertex, ...]
    edges: tuple[Edge, ...]
    directed: bool = True

    @cached_property
    def positions(self) -> dict[str, int]:
        return {vertex.name: i for i, vertex in enumerate(self.vertices)}


def own_graph(network: Network) -> Graph:
    """The DAG of a network. In a Markov network, an edge joins any two variables that share a factor."""
    vertices = tuple(Vertex(variable.name, i) for i, variable in enumerate(network.variables))
    if network.directed:
        pairs = [(parent, child) for child, parents in enumerate(network.parents) for parent in parents]
    else:
        pairs = sorted({pair for factor in network.factors for pair in combinations(sorted(factor.scope), 2)})
    return Graph(vertices, tuple(Edge(*pair) for pair in pairs), network.directed)


class Domain:
    """All the vertices or all the edges: what a variable of the logic ranges over.

    A mask over a domain has an entry for each state of each element, and one for an element with no variable.
    """

    def __init__(self, elements: Sequence[Vertex] | Sequence[Edge], network: Network) -> None:
        self.variables = tuple(element.variable for element in elements)
        self.labels = tuple(element.label for element in elements)
        self._widths = np.array([1 if v is None else network.sizes[v] for v in self.variables], dtype=np.intp)
        self._offsets = tuple(accumulate(self._widths.tolist(), initial=0))

    def __len__(self) -> int:
        return len(self.variables)

    def only(self, elements: Iterable[int]) -> Mask:
        """The mask that holds of these elements in every state, and of no others."""
        chosen = np.zeros(len(self), dtype=bool)
        chosen[list(elements)] = True
        return chosen.repeat(self._widths).tobytes()

    def row(self, mask: Mask, element: int) -> Mask:
        """The entries for the states of one element."""
        return mask[self._offsets[element] : self._offsets[element + 1]]

    def possible(self, mask: Mask) -> list[int]:
        """The elements of which the mask holds in some state."""
        if not mask:
            return []
        return list(map(int, np.flatnonzero(np.logical_or.reduceat(truths(mask), self._offsets[:-1]))))


class EdgeDomain(Domain):
    def __init__(self, graph: Graph, network: Network, vertices: Domain) -> None:
        super().__init__(graph.edges, network)
        self.vertices = vertices
        self.ends = tuple((edge.tail, edge.head) for edge in graph.edges)

    @cached_property
    def loops(self) -> Mask:
        return self.only(e for e, (tail, head) in enumerate(self.ends) if tail == head)

    def representatives(self, directed: bool) -> Mask:
        """One edge of each bundle of parallel ones, so that counting edges counts neighbours."""
        last = {ends if directed else tuple(sorted(ends)): e for e, ends in enumerate(self.ends)}
        return self.only(last.values())


def truths(mask: Mask) -> Bools:
    return np.frombuffer(mask, dtype=bool)
