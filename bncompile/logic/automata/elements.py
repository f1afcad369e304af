"""Quantifies over vertices or edges, or counts them, when the body is more than a local predicate.

The body's automaton is run for every place that the variable could have. Since the variable has just one place,
this subset construction has a shape: the state is a row of
- the number of forgotten elements that are known to satisfy the body;
- the body's states for the forgotten elements that are still undecided, each with how many are in it;
- its state if the element is elsewhere, in some other part;
- for a vertex variable, its state for each boundary vertex.
"""

import numpy as np

from bncompile.logic.arrays import Ints, fold
from bncompile.logic.automata.base import ACCEPT, FRESH, REJECT, Automaton, Step
from bncompile.logic.automata.scene import ELSEWHERE, Scene
from bncompile.logic.formula import Counter, Var
from bncompile.logic.graph import Bools, EdgeDomain

_KNOWN, _PENDING, _ELSEWHERE, _BOUNDARY = range(4)
_COLUMNS_PER_TRANSITION = 4
_BITS_PER_VERTEX = 0.25


class Elements(Automaton):
    advice = "guard its variable with adj, arc or inc, or use a built-in such as connected or acyclic"

    def __init__(self, var: Var, body: Automaton, counter: Counter) -> None:
        self._over_vertices = not isinstance(var.domain, EdgeDomain)
        super().__init__([body], origin=var.origin, has_boundary=self._over_vertices)
        self._var, self._body, self._counter = var, body, counter
        self.watches -= {var}
        self.bits_per_vertex += _BITS_PER_VERTEX

    def leaf(self, scene: Scene) -> Ints:
        here = scene.element
        on_edge = [here.index] if here and here.domain is self._var.domain else []
        places = [ELSEWHERE, *(scene.boundary if self._over_vertices else on_edge)]
        states = self._body.leaf(scene.branch(self._var, places)).reshape(scene.rows, -1)
        kept = len(places) if self._over_vertices else 1
        owners = np.arange(scene.rows).repeat(len(places) - kept)
        forgotten = states[:, kept:].ravel()
        return self._state(np.zeros(scene.rows, np.int64), states[:, :kept], owners, forgotten, np.ones_like(owners))

    def _glue(self, step: Step, left: Ints, right: Ints) -> Ints:
        width, gone = (step.width, step.forgotten) if self._over_vertices else (0, 0)
        a, b = (self.store.get(states).astype(np.int64) for states in (left, right))
        placed_a, placed_b = self._placed(a, step.left, width), self._placed(b, step.right, width)
        kept = [0, *range(gone + 1, width + 1)]
        placed = self._body.glue(step, placed_a[:, kept].ravel(), placed_b[:, kept].ravel())

        owners_a, pending_a, times_a = self.store.get_pairs(a[:, _PENDING])
        owners_b, pending_b, times_b = self.store.get_pairs(b[:, _PENDING])
        step.budget.check_rows(len(owners_a) + len(owners_b))
        self.spend(step, (len(owners_a) + len(owners_b) + placed_a.size) // _COLUMNS_PER_TRANSITION)
        closing = step._replace(closed=step.closed | {self._var})
        forgotten = self._body.glue(
            closing,
            np.concatenate([pending_a, a[owners_b, _ELSEWHERE], placed_a[:, 1 : gone + 1].ravel()]),
            np.concatenate([b[owners_a, _ELSEWHERE], pending_b, placed_b[:, 1 : gone + 1].ravel()]),
        )
        owners = np.concatenate([owners_a, owners_b, np.arange(len(a)).repeat(gone)])
        times = np.concatenate([times_a, times_b, np.ones(len(a) * gone, np.int64)])
        return self._state(a[:, _KNOWN] + b[:, _KNOWN], placed.reshape(len(a), -1), owners, forgotten, times)

    def _placed(self, rows: Ints, positions: tuple[int, ...], width: int) -> Ints:
        """The body's state for elsewhere and for each vertex of the step. One that the part lacks is elsewhere."""
        columns = (_BOUNDARY + positions.index(p) if p in positions else _ELSEWHERE for p in range(width))
        return rows[:, [_ELSEWHERE, *columns]]

    def _state(self, known: Ints, placed: Ints, owners: Ints, forgotten: Ints, times: Ints) -> Ints:
        counter, count = self._counter, len(known)
        known = counter.reduce(known + _totals(owners, times * (forgotten == ACCEPT), count))
        undecided = forgotten >= FRESH
        keys, times = fold(np.add, (owners << 32 | forgotten)[undecided], times[undecided])
        times = counter.reduce(times)
        keys, times = keys[times > 0], times[times > 0]
        pending = self.store.put_pairs(count, keys >> 32, keys & 0xFFFFFFFF, times)

        at_least = counter.reduce(known + (placed[:, 1:] == ACCEPT).sum(axis=1))
        is_final = (placed[:, 0] == REJECT) & (placed < FRESH).all(axis=1)
        is_final[keys >> 32] = False
        decided = is_final | (at_least == counter.ceiling)
        rows = np.column_stack([known, pending, placed])
        return self._intern(rows, accepted=decided & counter.accepts(at_least), rejected=decided)

    def _accepts(self, states: Ints) -> Bools:
        rows = self.store.get(states).astype(np.int64)
        owners, pending, times = self.store.get_pairs(rows[:, _PENDING])
        total = rows[:, _KNOWN] + _totals(owners, times * self._body.accepts(pending), len(rows))
        return np.asarray(self._counter.accepts(self._counter.reduce(total)))


def _totals(owners: Ints, amounts: Ints, count: int) -> Ints:
    return np.bincount(owners, amounts, count).astype(np.int64)
