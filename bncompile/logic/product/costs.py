"""Estimates what a contraction tree costs when its tables have a row for each automaton state as well.

The inputs are the network's tables and then the leaves. They are tied by indices: network variables, graph
vertices and gates. A part's states are at most what its open indices can hold, and at most the number of ways
to set the variables that it has summed out. A join costs the product of both sides' states, which is why a
path-like tree, in which one side is always small, often beats a narrower one.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import log2
from typing import NamedTuple, TypeVar

from bncompile.ir import Scope
from bncompile.logic.product.leaves import Leaf, Reading

Indices = frozenset[int]
T = TypeVar("T")

_BITS_PER_VERTEX = 0.5
_BITS_PER_VERTEX_OF_RANDOM_EDGES = 1.5
"""Fitted to connectivity. Where the vertices carry the values, those already tell much of the state."""
_SIZE_BITS_PER_TERM = 5
"""Gluing two states of this size takes as long as making one term."""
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
        leaves, automaton = reading.leaves, reading.automaton
        self.tables, self.leaves = len(scopes), len(leaves)

        # A gate over all the leaves is open everywhere, so it cannot tell one tree from another.
        everywhere = [gate for gate in leaves[0].gates if len(gate.sites) == len(leaves)]
        self._base_bits = log2(max((gate.states for gate in everywhere), default=2))
        gates = dict.fromkeys(g for leaf in leaves for g in leaf.gates if 1 < len(g.sites) < len(leaves))
        vertices = dict.fromkeys(v for leaf in leaves for v in leaf.vertices if automaton.has_boundary)
        index = {owner: i for i, owner in enumerate([*vertices, *gates], len(sizes))}
        self.vertices = {index[vertex]: vertex for vertex in vertices}
        self.gates = frozenset(index[gate] for gate in gates)
        self.scopes = [frozenset(scope) for scope in scopes]
        for leaf in leaves:
            owners = filter(index.__contains__, (*leaf.vertices, *leaf.gates))
            self.scopes.append(frozenset(leaf.variables).union(map(index.__getitem__, owners)))

        vertex_bits = _BITS_PER_VERTEX_OF_RANDOM_EDGES if any(map(_is_random_edge, leaves)) else _BITS_PER_VERTEX
        vertex_bits = max(vertex_bits, automaton.bits_per_vertex / 2)
        self.value_bits = [*map(log2, sizes), *[0.0] * len(index)]
        self.state_bits = [0.0] * len(sizes) + [vertex_bits] * len(vertices) + [log2(g.states) for g in gates]
        self._letter_bits = [0.0] * len(self.value_bits)
        for variable, letters in reading.letters.items():
            self._letter_bits[variable] = log2(letters.max() + 1)
        self._size_bits, self._vertex_indices = automaton.bits_per_vertex, frozenset(self.vertices)

    def inputs(self) -> list[Part]:
        return [Part(scope, int(i >= self.tables), 0.0, 0.0) for i, scope in enumerate(self.scopes)]

    def join(self, left: Part, right: Part, still_open: Indices) -> Part:
        leaves = left.leaves + right.leaves
        closed = (left.open | right.open) - still_open
        hidden = left.hidden_bits + right.hidden_bits + sum(map(self._letter_bits.__getitem__, closed))
        if not 0 < leaves < self.leaves:
            return Part(still_open, leaves, hidden, 0.0)
        held = self._base_bits + sum(map(self.state_bits.__getitem__, still_open))
        return Part(still_open, leaves, hidden, min(hidden, held))

    def terms(self, left: Part, right: Part) -> float:
        """The terms of a join or, if that is more, the time that its transitions take, counted in terms."""
        indices = left.open | right.open
        bits = sum(map(self.value_bits.__getitem__, indices))
        if self._size_bits and left.leaves and right.leaves:
            bits = max(bits, self._size_bits * len(indices & self._vertex_indices) - _SIZE_BITS_PER_TERM)
        return float(2.0 ** min(bits + left.state_bits + right.state_bits, _MAX_BITS))


def _is_random_edge(leaf: Leaf) -> bool:
    if leaf.element is None or len(leaf.vertices) < 2:
        return False
    return leaf.element.domain.variables[leaf.element.index] in leaf.variables


class Holders:
    """Knows which indices stay open as operands are joined, by counting the operands that hold each."""

    def __init__(self, scopes: Iterable[Iterable[object]]) -> None:
        self._counts = Counter(index for scope in scopes for index in scope)

    def join(self, left: frozenset[T], right: frozenset[T]) -> frozenset[T]:
        for index in left & right:
            self._counts[index] -= 1
        return frozenset([index for index in left | right if self._counts[index] > 1])
