"""The core logic that queries are lowered to, and that the passes rewrite.

It has three connectives and three binders. Every formula about the value, label or name of one element is a
single table look-up, a `Test`. Build formulas with the functions of `algebra`, which simplify as they go.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bncompile.logic.graph import Domain, EdgeDomain, Mask
from bncompile.logic.syntax.tree import Span

Kind = Literal["path", "linked", "connected", "acyclic", "colorable"]
_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class Var:
    """A variable for an element of a domain or, if it has `colours`, for a colouring of the domain.

    A set is a colouring with two colours, of which colour 1 marks the members.
    """

    domain: Domain
    origin: Span
    """The subformula that binds it, for messages."""
    colours: int = 0
    serial: int = field(default_factory=_serials.__next__, init=False)
    """Puts sets of variables in a reproducible order."""

    def fresh(self) -> Var:
        return replace(self)


@dataclass(frozen=True)
class Element:
    domain: Domain
    index: int


@dataclass(frozen=True)
class End:
    """The tail (side 0) or the head (side 1) of an edge variable."""

    edge: Var
    side: int
    domain: Domain


Term = Var | Element | End


def variables_of(*terms: Term) -> frozenset[Var]:
    return frozenset(t.edge if isinstance(t, End) else t for t in terms if not isinstance(t, Element))


@dataclass(frozen=True)
class Counter:
    """A test of a number, as a finite monoid: counts wrap around at `period`, or else stop at `high + 1`.

    It accepts the counts from `low` to `high`. With no `high`, they stop at `low`.
    """

    low: int
    high: int | None = None
    period: int | None = None

    @property
    def ceiling(self) -> int:
        """The number of counts that leave the answer open."""
        return self.period or (self.low if self.high is None else self.high + 1)

    def reduce(self, counts: NDArray[np.int64]) -> NDArray[np.int64]:
        return counts % self.period if self.period else np.minimum(counts, self.ceiling)

    def accepts(self, counts: Any) -> Any:
        return (counts >= self.low) & (self.high is None or counts <= self.high)


SOME = Counter(1)


class Formula:
    """Atoms and negations are equal when they read the same; other formulas, when they are one object."""

    def __post_init__(self) -> None:
        parts = self.parts
        free = variables_of(*self.terms).union(*(part.free for part in parts)).difference(self.bound)
        vars(self).update(
            free=free,
            size=1 + sum(part.size for part in parts),
            depth=1 + max((part.depth for part in parts), default=0),
            quantified=bool(self.bound) or any(part.quantified for part in parts),
        )

    free: frozenset[Var]
    size: int
    """As a tree: a shared part counts each time."""
    depth: int
    quantified: bool

    @property
    def parts(self) -> tuple[Formula, ...]:
        return ()

    @property
    def terms(self) -> tuple[Term, ...]:
        return ()

    @property
    def bound(self) -> tuple[Var, ...]:
        return ()

    def walk(self) -> Iterator[Formula]:
        """This formula and all that it is made of, each once."""
        seen, pending = {self}, [self]
        while pending:
            yield (formula := pending.pop())
            unseen = [part for part in dict.fromkeys(formula.parts) if part not in seen]
            seen.update(unseen)
            pending += unseen


@dataclass(frozen=True)
class Fact(Formula):
    """A network variable is in one of the states of the mask."""

    variable: int
    mask: Mask


@dataclass(frozen=True)
class Test(Formula):
    """The mask over the term's domain holds of that element in its present state."""

    term: Var | End
    mask: Mask

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.term,)


@dataclass(frozen=True)
class Equal(Formula):
    left: Term
    right: Term

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.left, self.right


@dataclass(frozen=True)
class Member(Formula):
    term: Term
    colouring: Var
    colour: int = 1

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.term, self.colouring


@dataclass(frozen=True)
class Adjacent(Formula):
    """Some edge runs from `tail` to `head` or, unless it is `directed`, the other way."""

    tail: Term
    head: Term
    edges: EdgeDomain
    directed: bool

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.tail, self.head


@dataclass(frozen=True)
class Not(Formula):
    operand: Formula

    @property
    def parts(self) -> tuple[Formula, ...]:
        return (self.operand,)


@dataclass(frozen=True, eq=False)
class And(Formula):
    operands: tuple[Formula, ...]

    @property
    def parts(self) -> tuple[Formula, ...]:
        return self.operands


@dataclass(frozen=True, eq=False)
class Iff(Formula):
    left: Formula
    right: Formula

    @property
    def parts(self) -> tuple[Formula, ...]:
        return self.left, self.right


@dataclass(frozen=True, eq=False)
class Count(Formula):
    """The counter accepts the number of elements that satisfy the body. `exists` is the counter `SOME`."""

    var: Var
    body: Formula
    counter: Counter = SOME

    @property
    def parts(self) -> tuple[Formula, ...]:
        return (self.body,)

    @property
    def bound(self) -> tuple[Var, ...]:
        return (self.var,)


@dataclass(frozen=True, eq=False)
class Guess(Formula):
    """There are sets, or colourings, that satisfy the body."""

    colourings: tuple[Var, ...]
    body: Formula

    @property
    def parts(self) -> tuple[Formula, ...]:
        return (self.body,)

    @property
    def bound(self) -> tuple[Var, ...]:
        return self.colourings


@dataclass(frozen=True, eq=False)
class Property(Formula):
    """A property of the subgraph of each `vertex` that satisfies `vertices` and `edge` that satisfies `edges`.

    That the `terminals` of a path lie in the subgraph is not part of it.
    """

    kind: Kind
    vertex: Var
    vertices: Formula
    edge: Var
    edges: Formula
    terminals: tuple[Term, ...] = ()
    colours: int = 0

    @property
    def parts(self) -> tuple[Formula, ...]:
        return self.vertices, self.edges

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.terminals

    @property
    def bound(self) -> tuple[Var, ...]:
        return self.vertex, self.edge

    @cached_property
    def domain(self) -> EdgeDomain:
        assert isinstance(self.edge.domain, EdgeDomain)
        return self.edge.domain


TRUE: Formula = And(())
FALSE: Formula = Not(TRUE)
