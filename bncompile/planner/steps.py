"""The planner's result, a sequence of pairwise contractions, and the measures of what it costs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

from bncompile.base.display import Displayable
from bncompile.planner.decomposition import Decomposition, merge_subsumed
from bncompile.planner.problem import Holders, Problem, Scope

KEPT_BYTES = 16
"""The bytes for each entry of an operand: a value and its adjoint."""
SCRATCH_BYTES = 8
"""The bytes for each entry of the operands and the result of the step that is running."""


@dataclass(frozen=True, slots=True)
class Step:
    """Multiply two operands, and sum out every variable that occurs in no other.

    Operands are numbered inputs first, then steps. Each is used exactly once. A variable that only one input holds
    is summed out by the step that reads that input, and so is a variable with one state, wherever it occurs.
    """

    left: int
    right: int
    scope: Scope
    """The variables of the result, sorted."""


@dataclass(frozen=True)
class Plan(Displayable):
    """Steps that reduce the inputs to a scalar, run once for each value of the `conditioned` variables.

    In marginal MAP the pieces must be added before anything is maximised. So there, all that depends on
    the piece has become a single operand by the end of `steps[:first_max]`.
    """

    problem: Problem
    planner: str
    steps: tuple[Step, ...]
    conditioned: Scope = ()
    """Fixed in each piece, and absent from the scopes of the steps."""
    cutset: Scope = ()
    """The loop cutset, if the planner used one."""
    names: tuple[str, ...] = ()
    """What to call each variable in pictures. The planner itself knows only their numbers."""

    @cached_property
    def scopes(self) -> tuple[Scope, ...]:
        """The scope of each operand within one piece."""
        fixed = set(self.conditioned)
        inputs = self.problem.scopes
        if fixed:
            inputs = tuple(tuple(v for v in scope if v not in fixed) for scope in inputs)
        return (*inputs, *[step.scope for step in self.steps])

    @cached_property
    def varying(self) -> tuple[bool, ...]:
        """Whether each operand differs from piece to piece."""
        fixed = set(self.conditioned)
        varies = [not fixed.isdisjoint(scope) for scope in self.problem.scopes]
        for step in self.steps:
            varies.append(varies[step.left] or varies[step.right])
        return tuple(varies)

    @cached_property
    def first_max(self) -> int:
        """The steps from here on eliminate only maximised variables, and those before only the others."""
        if maximised := {v for v in self.problem.maximised if self.problem.sizes[v] > 1}:
            for k, step in enumerate(self.steps):
                bag = {*self.scopes[step.left], *self.scopes[step.right]}
                if not maximised.isdisjoint(bag.difference(step.scope)):
                    return k
        return len(self.steps)

    @cached_property
    def pieces(self) -> int:
        """The joint states of the conditioned variables."""
        return prod(self.problem.sizes[v] for v in self.conditioned)

    @cached_property
    def terms(self) -> int:
        """The products in an upward pass over all pieces."""
        return sum(self.step_terms)

    @property
    def step_terms(self) -> list[int]:
        """The products of each step over all pieces. A step that is the same in each counts once."""
        size_of, scopes = self.problem.sizes.__getitem__, self.scopes
        terms = [prod(map(size_of, {*scopes[step.left], *scopes[step.right]})) for step in self.steps]
        if not self.conditioned:
            return terms
        varying = self.varying[len(self.problem.scopes) :]
        return [own * self.pieces if varies else own for own, varies in zip(terms, varying)]

    @cached_property
    def memory(self) -> int:
        """The bytes that one piece needs."""
        size_of = self.problem.sizes.__getitem__
        steps = [(step.left, step.right, k) for k, step in enumerate(self.steps, len(self.problem.scopes))]
        return working_memory([prod(map(size_of, scope)) for scope in self.scopes], steps)

    @cached_property
    def height(self) -> int:
        """The steps on the longest path from an input to the result."""
        heights = [0] * len(self.problem.scopes)
        for step in self.steps:
            heights.append(1 + max(heights[step.left], heights[step.right]))
        return heights[-1]

    @property
    def width(self) -> int:
        """The variables in the largest bag, less one."""
        return self.decomposition.width

    @property
    def decomposition(self) -> Decomposition:
        """The clique tree that the steps follow, with the conditioned variables where they are needed.

        A variable with one state is in no bag.
        """
        return self._clique_tree[0]

    @property
    def bag_of_step(self) -> tuple[int, ...]:
        """The bag of the decomposition within which each step works."""
        return self._clique_tree[1][: len(self.steps)]

    @cached_property
    def _clique_tree(self) -> tuple[Decomposition, tuple[int, ...]]:
        inputs = len(self.problem.scopes)
        scopes = list(self.problem.live_scopes)
        holders = Holders(scopes)
        bags, edges = [], []
        for k, step in enumerate(self.steps):
            left, right = scopes[step.left], scopes[step.right]
            scopes.append(holders.join(left, right))
            bags.append(tuple(sorted(left | right)))
            edges += [(operand - inputs, k) for operand in (step.left, step.right) if operand >= inputs]
        return merge_subsumed(Decomposition(tuple(bags or [tuple(sorted(scopes[0]))]), tuple(edges)))


def working_memory(entries: Sequence[int], steps: Iterable[tuple[int, int, int]]) -> int:
    """The bytes that a piece needs, given the size of every operand and the three that each step reads and writes."""
    running = max([entries[left] + entries[right] + entries[out] for left, right, out in steps], default=0)
    return KEPT_BYTES * sum(entries) + SCRATCH_BYTES * running
