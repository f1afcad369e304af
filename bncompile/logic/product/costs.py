"""Estimates what a contraction tree costs when its tables have a row for each automaton state as well.

The inputs are the network's tables and then the leaves. They are tied by indices: network variables, graph
vertices and gates. A part's states are at most what its open indices can hold, and at most the number of ways to
set the variables that it has summed out. A join costs the product of both sides' states, which is why a
path-like tree, in which one side is always small, often beats a narrower one.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import log2
from typing import NamedTuple, TypeVar

from bncompile.ir import Scope
from bncompile.logic.product.leaves import Reading

Indices = frozenset[int]
T = TypeVar("T")

_BITS_PER_VERTEX = 0.8
_BITS_PER_VERTEX_OF_RANDOM_EDGES = 1.5
"""Fitted to connectivity. Where the vertices carry the values, those already tell much of the state."""
_MAX_BITS = 500.0


class Part(NamedTuple):
    """A subtree, as far as cost is concerned."""

    open: Indices
    leaves: int
    hidden_bits: float
    """Of the letters of the variables that it has summed out."""
    state_bits: float


class CostModel:
    def __init__(self, sizes: Sequence[int], scopes: Sequence[Scope], reading: Reading) -> None:
        self.variables, self.tables, self.leaves = len(sizes), len(scopes), len(reading.leaves)
        self.value_bits = [log2(size) for size in sizes]
        self.state_bits = [0.0] * len(sizes)
        self.letter_bits = [
            log2(reading.letters[v].max() + 1) if v in reading.letters else 0.0 for v in range(len(sizes))
        ]
        self._indices: dict[object, int] = {}

        on_edges = {
            leaf.element.domain.variables[leaf.element.index]
            for leaf in reading.leaves
            if leaf.element and len(leaf.vertices) == 2
        }
        vertex_bits = (
            _BITS_PER_VERTEX if on_edges.isdisjoint(reading.letters) else _BITS_PER_VERTEX_OF_RANDOM_EDGES
        )
        everywhere = {gate for gate in reading.leaves[0].gates if len(gate.sites) == self.leaves}
        self._base_bits = max([1.0, *(log2(gate.states) for gate in everywhere)])
        self.scopes = [frozenset(scope) for scope in scopes]
        for leaf in reading.leaves:
            vertices = leaf.vertices if reading.automaton.has_boundary else ()
            gates = (gate for gate in leaf.gates if gate not in everywhere and len(gate.sites) > 1)
            self.scopes.append(
                frozenset(leaf.variables).union(
                    (self._index(vertex, vertex_bits) for vertex in vertices),
                    (self._index(gate, log2(gate.states)) for gate in gates),
                )
            )
        self.vertices = {i: owner for owner, i in self._indices.items() if isinstance(owner, int)}
        """The vertex that each index of a vertex stands for."""
        self.gates = frozenset(self._indices.values()).difference(self.vertices)

    def _index(self, owner: object, bits: float) -> int:
        if owner not in self._indices:
            self._indices[owner] = len(self.state_bits)
            self.value_bits.append(0.0)
            self.letter_bits.append(0.0)
            self.state_bits.append(bits)
        return self._indices[owner]

    def inputs(self) -> list[Part]:
        return [Part(scope, int(i >= self.tables), 0.0, 0.0) for i, scope in enumerate(self.scopes)]

    def join(self, left: Part, right: Part, still_open: Indices) -> Part:
        leaves = left.leaves + right.leaves
        closed = (left.open | right.open) - still_open
        hidden = left.hidden_bits + right.hidden_bits + sum(map(self.letter_bits.__getitem__, closed))
        if not 0 < leaves < self.leaves:
            return Part(still_open, leaves, hidden, 0.0)
        held = self._base_bits + sum(map(self.state_bits.__getitem__, still_open))
        return Part(still_open, leaves, hidden, min(hidden, held))

    def terms(self, left: Part, right: Part) -> float:
        bits = (
            sum(map(self.value_bits.__getitem__, left.open | right.open)) + left.state_bits + right.state_bits
        )
        return float(2.0 ** min(bits, _MAX_BITS))


class Holders:
    """Knows which indices stay open as operands are joined, by counting the operands that hold each."""

    def __init__(self, scopes: Iterable[Iterable[object]]) -> None:
        self._counts = Counter(index for scope in scopes for index in scope)

    def join(self, left: frozenset[T], right: frozenset[T]) -> frozenset[T]:
        for index in left & right:
            self._counts[index] -= 1
        return frozenset(index for index in left | right if self._counts[index] > 1)
