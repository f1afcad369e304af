"""What every automaton does.

A graph is put together from leaves, each one vertex or one edge, by gluing two parts at a time. The boundary of
a part is those of its vertices that other parts touch too. A state sums up all that a formula needs to know of
a part. States are integers, and every operation works on a whole array of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bncompile.logic.arrays import Ints, ints, pieces
from bncompile.logic.automata.budget import Budget
from bncompile.logic.automata.scene import Scene
from bncompile.logic.graph import Bools
from bncompile.logic.syntax.tree import Span

REJECT, ACCEPT = 0, 1
"""The sinks: the formula is decided, whatever the rest of the graph holds."""
FRESH = 2
"""The first state that is not a sink. In an inert automaton, it is the state of a part that does not concern it."""

_FEW = 16
"""So few pairs are not worth sorting to find the distinct ones."""
_CHUNK = 1 << 15
_MAX_REMEMBERED = 1 << 20


class Step(NamedTuple):
    """How two parts are glued. Their boundaries together have `width` vertices, of which the first are forgotten.

    A boundary lists its vertices in the order in which they will be forgotten, so steps of the same shape share
    their transitions.
    """

    left: tuple[int, ...]
    """The position of each boundary vertex of the left part."""
    right: tuple[int, ...]
    width: int
    forgotten: int
    closed: frozenset[object]
    """Variables whose vertex is forgotten here, and counters that have now seen every leaf that they count."""
    budget: Budget


class _Numbers(dict[bytes, int]):
    """Numbers byte strings as they first appear. A look-up that succeeds runs no Python."""

    def __init__(self) -> None:
        self.strings, self.size = [b""] * FRESH, 0

    def __missing__(self, string: bytes) -> int:
        number = self[string] = len(self.strings)
        self.strings.append(string)
        self.size += len(string)
        return number


class Store:
    """Gives numbers to states, which are rows of integers or lists of pairs, and turns them back."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype, self._numbers = dtype, _Numbers()
        self._states = self._numbers.strings

    @property
    def size(self) -> int:
        """In bytes."""
        return self._numbers.size

    def _number(self, states: list[bytes]) -> Ints:
        return ints(map(self._numbers.__getitem__, states), len(states))

    def put(self, rows: NDArray[Any]) -> Ints:
        rows = np.ascontiguousarray(rows, self.dtype)
        if not rows.size:
            return self._number([b""] * len(rows))
        return self._number(rows.view(f"V{rows[0].nbytes}").ravel().tolist())

    def get(self, states: Ints) -> NDArray[Any]:
        data = b"".join(map(self._states.__getitem__, states.tolist()))
        return np.frombuffer(data, self.dtype).reshape(len(states), -1)

    def put_pairs(self, count: int, owners: Ints, first: Ints, second: Ints) -> Ints:
        """States that are lists of pairs. `owners` is sorted, and says which state each pair belongs to."""
        pairs = np.stack([first, second], axis=1).astype(self.dtype)
        return self._number(pieces(pairs, np.bincount(owners, minlength=count)))

    def get_pairs(self, states: Ints) -> tuple[Ints, Ints, Ints]:
        lists = list(map(self._states.__getitem__, states.tolist()))
        pairs = np.frombuffer(b"".join(lists), self.dtype).reshape(-1, 2)
        lengths = ints(map(len, lists), len(lists)) // (2 * pairs.itemsize)
        first, second = pairs.T.astype(np.int64)
        return np.arange(len(lists)).repeat(lengths), first, second


class Transitions(ABC):
    """A memoised gluing of states, through which sinks pass unchanged."""

    def __init__(self, dtype: DTypeLike = np.int32) -> None:
        self.store = Store(dtype)
        self._known: dict[tuple[object, ...], dict[int, int]] = {}
        self._remembered = self.work = 0

    def glue(self, step: Step, left: Ints, right: Ints) -> Ints:
        result = np.minimum(left, right)
        undecided = (result >= FRESH).nonzero()[0]
        pairs = left[undecided] << 32 | right[undecided]
        if len(pairs) <= _FEW:
            result[undecided] = self._recall(step, pairs)
            return result
        pairs, positions = np.unique(pairs, return_inverse=True)
        before = self.store.size
        for start in range(0, len(pairs), _CHUNK):
            pairs[start : start + _CHUNK] = self._recall(step, pairs[start : start + _CHUNK])
            step.budget.check_storage(self.store.size - before, self.store.size)
        result[undecided] = pairs[positions]
        return result

    def spend(self, step: Step, work: int) -> None:
        self.work += work
        step.budget.spend(work)

    def _recall(self, step: Step, pairs: Ints) -> Ints:
        if self._remembered > _MAX_REMEMBERED:
            self._known, self._remembered = {}, 0
        known = self._known.setdefault(step[:-1], {})
        result = ints(map(known.get, pairs.tolist(), repeat(-1)), len(pairs))
        missing = (result < 0).nonzero()[0]
        if len(missing):
            self.spend(step, len(missing))
            new = pairs[missing]
            result[missing] = glued = self._glue(step, new >> 32, new & 0xFFFFFFFF)
            known.update(zip(new.tolist(), glued.tolist()))
            self._remembered += len(new)
        return result

    @abstractmethod
    def _glue(self, step: Step, left: Ints, right: Ints) -> Ints:
        """Glue pairs of states, of which none is a sink."""


class Automaton(Transitions):
    advice = "restrict it to fewer vertices or edges"
    """What to try when it has too many states."""

    def __init__(
        self,
        parts: Sequence["Automaton"] = (),
        *,
        origin: Span | None = None,
        watches: Iterable[object] = (),
        has_boundary: bool = False,
        is_inert: bool = False,
        dtype: DTypeLike = np.int32,
    ) -> None:
        super().__init__(dtype)
        self.origin = origin
        self.watches: frozenset[object] = frozenset(watches).union(*(part.watches for part in parts))
        """Those of `Step.closed` that concern it."""
        self.has_boundary: bool = has_boundary or any(part.has_boundary for part in parts)
        """Whether its states say anything about boundary vertices."""
        self.is_inert: bool = is_inert and all(part.is_inert for part in parts)
        """Whether it stays FRESH until it reads a formula, and gluing on FRESH changes nothing."""
        self.bits_per_vertex: float = max((part.bits_per_vertex for part in parts), default=0.0)
        """Each boundary vertex multiplies the size of one state by about two to this power."""
        self.readers: frozenset[object] = frozenset([self]).union(*(part.readers for part in parts))
        """Itself and the automata within it: the keys of `Scene.formulas` that concern it."""

    def glue(self, step: Step, left: Ints, right: Ints) -> Ints:
        shape = step[:4] if self.has_boundary else ((), (), 0, 0)
        return super().glue(Step(*shape, step.closed & self.watches, step.budget), left, right)

    def accepts(self, states: Ints) -> Bools:
        """The truth of the formula, given states of the whole graph."""
        result: Bools = states == ACCEPT
        undecided = states >= FRESH
        if undecided.any():
            result[undecided] = self._accepts(states[undecided])
        return result

    def outcomes(self, states: Ints) -> Bools:
        """The truth of each query that it decides, in a column."""
        return self.accepts(states)[:, None]

    @abstractmethod
    def leaf(self, scene: Scene) -> Ints:
        """The state of a leaf in each row of the scene."""

    def _accepts(self, states: Ints) -> Bools:
        return np.zeros(len(states), dtype=bool)

    def _intern(self, rows: NDArray[Any], *, accepted: Bools | bool = False, rejected: Bools | bool = False) -> Ints:
        """A state for each row, except that decided rows become sinks."""
        result = np.zeros(len(rows), np.int64) + accepted
        undecided = (result | rejected) == 0
        result[undecided] = self.store.put(rows[undecided])
        return result
