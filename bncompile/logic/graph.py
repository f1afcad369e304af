"""The graph that queries speak of: vertices and edges that carry the network's variables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, combinations, count, filterfalse

import numpy as np
from numpy.typing import NDArray

from bncompile.ir import Network
from bncompile.ir.topology import spelling_key
from bncompile.runtime.names import grouped_names

Bools = NDArray[np.bool_]
Mask = bytes
"""A truth table with a byte per entry. Bytes can be hashed, sliced and viewed as an array."""


@dataclass(frozen=True)
class Vertex:
    name: str
    variable: int | None = None
    label: str | None = None
    unclear: str | None = None
    """If its variable is in doubt, this says why, as the rest of a sentence about it."""
    attributes: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Edge:
    tail: int
    head: int
    variable: int | None = None
    label: str | None = None
    unclear: str | None = None
    """If its variable is in doubt, this says why, as the rest of a sentence about it."""
    attributes: Mapping[str, str] = field(default_factory=dict, compare=False)
    name: str = field(default="", compare=False)
    """Its id, if it has one."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Loops, cycles and parallel edges are allowed. Unless it is `directed`, an edge's ends have no order."""

    vertices: tuple[Vertex, ...]
    edges: tuple[Edge, ...]
    directed: bool = True
    is_own: bool = False
    """Whether it is the network's own graph, which queries get when the user gives no other."""
    is_fully_bound: bool = False
    """Whether the user gave it, and every variable is on it or is a cause of one that is."""

    @cached_property
    def positions(self) -> dict[str, int]:
        return {vertex.name: i for i, vertex in enumerate(self.vertices)}

    def edge_names(self, network: Network) -> list[str]:
        """Name each edge by its id, or else its variable, or else its ends. Edges that would share one are numbered."""
        ids, carried = Counter(edge.name for edge in self.edges), Counter(edge.variable for edge in self.edges)

        def name(edge: Edge) -> str:
            if edge.name and ids[edge.name] == 1:
                return edge.name
            if edge.variable is not None and carried[edge.variable] == 1:
                return network.variables[edge.variable].name
            return f"{self.vertices[edge.tail].name}-{self.vertices[edge.head].name}"

        names: dict[str, None] = {}
        for plain in map(name, self.edges):
            numbered = chain([plain], (f"{plain}#{number}" for number in count(2)))
            names[next(filterfalse(names.__contains__, numbered))] = None
        return list(names)

    def describe(self, element: Vertex | Edge) -> str:
        """Name a vertex or an edge, for a message."""
        if isinstance(element, Vertex):
            return f"the vertex {element.name!r}"
        return f"the edge from {self.vertices[element.tail].name!r} to {self.vertices[element.head].name!r}"


def own_graph(network: Network) -> Graph:
    """Return the DAG of a network. In a Markov network, an edge joins any two variables that share a factor."""
    vertices = tuple(Vertex(variable.name, i) for i, variable in enumerate(network.variables))
    if network.directed:
        pairs = [(parent, child) for child, parents in enumerate(network.parents) for parent in parents]
    else:
        pairs = sorted({pair for factor in network.factors for pair in combinations(sorted(factor.scope), 2)})
    return Graph(vertices, tuple(Edge(*pair) for pair in pairs), network.directed, is_own=True)


class Universe:
    """All the vertices or all the edges: what a variable of the logic ranges over.

    A mask over it has an entry for each state of each element, and one for an element with no variable.
    """

    def __init__(self, elements: Sequence[Vertex] | Sequence[Edge], network: Network) -> None:
        self.elements: Sequence[Vertex | Edge] = elements
        self.variables = tuple(element.variable for element in elements)
        self._widths = np.array([1 if v is None else network.sizes[v] for v in self.variables], dtype=np.intp)
        self._offsets = tuple(accumulate(self._widths.tolist(), initial=0))

    def __len__(self) -> int:
        return len(self.variables)

    @cached_property
    def labelled(self) -> dict[str, list[int]]:
        """The elements that have each label."""
        found: dict[str, list[int]] = {}
        for i, element in enumerate(self.elements):
            if element.label:
                found.setdefault(element.label, []).append(i)
        return found

    def spellings_of(self, label: str) -> list[str]:
        """Return the labels in use that differ from this one at most in letter case or a final full stop."""
        return self._spellings.get(spelling_key(label), [])

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        return grouped_names(self.labelled, spelling_key)

    def certain(self, mask: Mask) -> list[int]:
        """Return the elements of which the mask holds in every state."""
        return [element for element in self.possible(mask) if 0 not in self.row(mask, element)]

    def depends_on_state(self, mask: Mask) -> bool:
        """Whether the mask holds of some element in one state and not in another."""
        return any(0 in self.row(mask, element) for element in self.possible(mask))

    def only(self, elements: Iterable[int]) -> Mask:
        """Return the mask that holds of these elements in every state, and of no others."""
        chosen = np.zeros(len(self), dtype=bool)
        chosen[list(elements)] = True
        return chosen.repeat(self._widths).tobytes()

    def row(self, mask: Mask, element: int) -> Mask:
        """Return the entries of the mask for the states of one element."""
        return mask[self._offsets[element] : self._offsets[element + 1]]

    def possible(self, mask: Mask) -> list[int]:
        """Return the elements of which the mask holds in some state."""
        if not mask:
            return []
        return list(map(int, np.flatnonzero(np.logical_or.reduceat(truths(mask), self._offsets[:-1]))))


class EdgeDomain(Universe):
    """All the edges, with the positions of their ends among the `vertices`."""

    def __init__(self, graph: Graph, network: Network, vertices: Universe) -> None:
        super().__init__(graph.edges, network)
        self.vertices = vertices
        self.ends = tuple((edge.tail, edge.head) for edge in graph.edges)

    @cached_property
    def ending_at(self) -> tuple[dict[int, list[int]], ...]:
        """The edges whose tail is each vertex, and those whose head is."""
        found: tuple[dict[int, list[int]], ...] = {}, {}
        for edge, pair in enumerate(self.ends):
            for by_vertex, vertex in zip(found, pair):
                by_vertex.setdefault(vertex, []).append(edge)
        return found

    @cached_property
    def loops(self) -> Mask:
        return self.only(e for e, (tail, head) in enumerate(self.ends) if tail == head)

    def representatives(self, directed: bool) -> Mask:
        """Select one edge of each bundle of parallel ones, so that counting edges counts neighbours."""
        last = {ends if directed else tuple(sorted(ends)): e for e, ends in enumerate(self.ends)}
        return self.only(last.values())


def truths(mask: Mask) -> Bools:
    """View a mask as an array, without copying it."""
    return np.frombuffer(mask, dtype=bool)
