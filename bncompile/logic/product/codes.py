"""An assignment to a scope as one integer, in mixed radix, and the join of two lists of assignments."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from bncompile.ir import Scope
from bncompile.logic.arrays import Ints, Match, distinct
from bncompile.logic.automata.budget import Overflow

Sizes = Sequence[int] | Mapping[int, int]
_MAX_ASSIGNMENTS = 1 << 38
"""Leaves room in an int64 for a state as well."""


def strides(scope: Scope, sizes: Sizes) -> dict[int, int]:
    """The place value of each variable, from the last, which is least significant, to the first."""
    if prod(sizes[v] for v in scope) > _MAX_ASSIGNMENTS:
        raise Overflow
    found, stride = {}, 1
    for v in reversed(scope):
        found[v] = stride
        stride *= sizes[v]
    return found


def recode(codes: Ints, scope: Scope, places: Mapping[int, int], sizes: Sizes) -> Ints:
    """Move each variable to a new place value, or drop it if it has none."""
    result = np.zeros(len(codes), np.int64)
    runs: list[list[int]] = []
    for v, stride in strides(scope, sizes).items():
        if v in places:
            # Variables that are neighbours before and after move as one digit.
            if runs and (runs[-1][0] * runs[-1][2], runs[-1][1] * runs[-1][2]) == (stride, places[v]):
                runs[-1][2] *= sizes[v]
            else:
                runs.append([stride, places[v], sizes[v]])
    for stride, place, size in runs:
        result += codes // stride % size * place
    return result


class Join:
    """The pairs of assignments that agree on the variables they share."""

    def __init__(self, left: Ints, left_scope: Scope, right: Ints, right_scope: Scope, sizes: Sizes) -> None:
        self._sides, self._sizes = ((left, left_scope), (right, right_scope)), sizes
        shared = strides(tuple(v for v in left_scope if v in right_scope), sizes)
        self.keys = recode(left, left_scope, shared, sizes), recode(right, right_scope, shared, sizes)
        self.match = Match(*self.keys)

    def codes(self, scope: Scope, left: Ints, right: Ints) -> Ints:
        """What some of the pairs assign to a scope."""
        (left_codes, left_scope), (right_codes, right_scope) = self._sides
        places = strides(scope, self._sizes)
        only_right = {v: place for v, place in places.items() if v not in left_scope}
        codes = recode(left_codes, left_scope, places, self._sizes)[left]
        if only_right:
            codes += recode(right_codes, right_scope, only_right, self._sizes)[right]
        return codes


def group(codes: Ints, states: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct pairs of a code and a state, as two columns, and the position of each given pair."""
    found, states = distinct(states)
    keys, positions = distinct(codes * len(found) + states)
    codes, states = np.divmod(keys, max(len(found), 1))
    return codes, found[states], positions
