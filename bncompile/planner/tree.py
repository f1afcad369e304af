"""The binary contraction tree that the planner's passes rewrite in place."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from math import prod

from bncompile.planner.problem import HOPELESS_WIDTH, WIDEST, Problem, Scope, too_wide
from bncompile.planner.steps import Plan, Step, contract, working_memory

Variables = frozenset[int]

PIECE = -1
"""Stands for all the conditioned variables at once. It has a state per piece and is never summed out, so a
step's size counts every piece if the step depends on them, and one if it does not."""
NONE = -1


class Entries(dict[Variables, int]):
    """The size of a table over each set of variables, computed when first asked for."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = sizes

    def __missing__(self, scope: Variables) -> int:
        entries = self[scope] = prod(map(self.sizes.__getitem__, scope))
        return entries


class Tree:
    """Nodes are numbered inputs first. It starts as a forest of the inputs, and grows by `join`."""

    def __init__(self, problem: Problem, conditioned: Iterable[int] = ()) -> None:
        self.problem = problem
        self.conditioned = fixed = frozenset(conditioned)
        self.pieces = prod(problem.sizes[v] for v in fixed)
        self.sizes = (*problem.sizes, self.pieces)
        self.entries = Entries(self.sizes)
        self.inputs = len(problem.scopes)
        self.scopes = [
            scope if fixed.isdisjoint(scope) else scope - fixed | {PIECE} for scope in map(frozenset, problem.scopes)
        ]
        self.left, self.right, self.parent = ([NONE] * self.inputs for _ in range(3))
        self.root = 0
        self.maximising: set[int] = set()
        """The nodes that come after all sums. No pass moves a node into or out of this set."""
        self.holders = Counter(v for scope in self.scopes for v in scope)
        self.holders[PIECE] += 1
        self._hopeless = 0
        self._terms: int | None = None
        self._height: int | None = None

    def join(self, left: int, right: int) -> int:
        """Add the product of two unused operands, which becomes the root."""
        scope = contract(self.scopes[left], self.scopes[right], self.holders)
        if len(scope) > HOPELESS_WIDTH:
            self._hopeless += len(scope)
            if self._hopeless > 2 * WIDEST**2:
                raise too_wide(len(scope))
        self.root = self._add(left, right, scope)
        return self.root

    def graft(self, guest: int, host: int) -> None:
        """Multiply an unused operand into one, already used, whose scope covers it."""
        above = self.parent[host]
        node = self._add(guest, host, self.scopes[host])
        self.link(above, node, self.other_child(above, host))

    def rotate(self, node: int, raised: int) -> None:
        """Swap `raised`, a child of `node`, with the sibling of `node`. Only the scope of `node` changes."""
        above, scopes = self.parent[node], self.scopes
        kept, lowered = self.other_child(node, raised), self.other_child(above, node)
        scopes[node] = (scopes[kept] | scopes[lowered]) & (scopes[raised] | scopes[above])
        self.link(node, kept, lowered)
        self.link(above, node, raised)

    def can_rotate(self, node: int) -> bool:
        above = self.parent[node]
        return node >= self.inputs and above != NONE and (node in self.maximising) == (above in self.maximising)

    def other_child(self, node: int, child: int) -> int:
        return self.left[node] + self.right[node] - child

    def _add(self, left: int, right: int, scope: Variables) -> int:
        node = len(self.scopes)
        self.scopes.append(scope)
        for links in (self.left, self.right, self.parent):
            links.append(NONE)
        self.link(node, left, right)
        return node

    def link(self, node: int, left: int, right: int) -> None:
        self.left[node], self.right[node] = left, right
        self.parent[left] = self.parent[right] = node
        self._terms = self._height = None

    def copy(self) -> "Tree":
        twin = copy(self)
        twin.scopes, twin.left, twin.right, twin.parent = (
            self.scopes[:],
            self.left[:],
            self.right[:],
            self.parent[:],
        )
        return twin

    def steps(self) -> range:
        return range(self.inputs, len(self.scopes))

    def upwards(self) -> list[int]:
        """The steps, each after its children, and the maximising ones last."""
        left, right, inputs = self.left, self.right, self.inputs
        order, pending = [], [self.root]
        while pending:
            node = pending.pop()
            if node >= inputs:
                order.append(node)
                pending += left[node], right[node]
        order.reverse()
        return sorted(order, key=self.maximising.__contains__) if self.maximising else order

    def heights(self) -> list[int]:
        heights, left, right = [0] * len(self.scopes), self.left, self.right
        for node in self.upwards():
            heights[node] = 1 + max(heights[left[node]], heights[right[node]])
        return heights

    def height(self) -> int:
        if self._height is None:
            self._height = self.heights()[self.root]
        return self._height

    def piece_entries(self, scope: Variables) -> int:
        return self.entries[scope] // (self.pieces if PIECE in scope else 1)

    def memory(self) -> int:
        steps = ((self.left[node], self.right[node], node) for node in self.steps())
        return working_memory(list(map(self.piece_entries, self.scopes)), steps)

    def bag(self, node: int) -> Variables:
        return self.scopes[self.left[node]] | self.scopes[self.right[node]]

    def terms(self) -> int:
        if self._terms is None:
            self._terms = sum(self.entries[self.bag(node)] for node in self.steps())
        return self._terms

    def plan(self, planner: str, cutset: Scope = ()) -> Plan:
        number = list(range(len(self.scopes)))
        steps: list[Step] = []
        for node in self.upwards():
            number[node] = self.inputs + len(steps)
            scope = tuple(sorted(self.scopes[node] - {PIECE}))
            steps.append(Step(number[self.left[node]], number[self.right[node]], scope))
        return Plan(self.problem, planner, tuple(steps), tuple(sorted(self.conditioned)), cutset)
