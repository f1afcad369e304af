"""Joins and groupings of integer arrays, which stand in for loops over states and rows."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


def ints(values: Iterable[int], count: int = -1) -> Ints:
    return np.fromiter(values, np.int64, count)


def runs(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """The ranges `starts[i] : starts[i] + lengths[i]` end to end: the `i` of each entry, and its value."""
    owners = np.arange(len(lengths)).repeat(lengths)
    return owners, np.arange(len(owners)) + (starts + lengths - lengths.cumsum()).repeat(lengths)


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and the position of each key among them. Keys are not negative."""
    if keys.max(initial=0) > 4 * len(keys) + 1000:
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys) > 0
    return present.nonzero()[0], (present.cumsum() - 1)[keys]


def fold(operation: np.ufunc, keys: Ints, values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """The distinct keys in order, and for each the values that have it, combined."""
    order = keys.argsort()
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[starts], operation.reduceat(values[order], starts)


def pieces(array: NDArray[Any], lengths: Ints) -> list[bytes]:
    """The bytes of consecutive runs of rows."""
    data = array.tobytes()
    cuts = lengths.cumsum() * (len(data) // max(len(array), 1))
    return [data[start:stop] for start, stop in pairwise([0, *cuts.tolist()])]


class Match:
    """The pairs of positions at which two arrays hold equal keys, listed by left position."""

    def __init__(self, left: Ints, right: Ints) -> None:
        self._order = right.argsort(kind="stable")
        ordered = right[self._order]
        self._starts = ordered.searchsorted(left)
        self.lengths = ordered.searchsorted(left, "right") - self._starts
        self.size = int(self.lengths.sum())

    def pairs(self) -> tuple[Ints, Ints]:
        left, positions = runs(self._starts, self.lengths)
        return left, self._order[positions]

    def locate(self, left: Ints, right: Ints) -> Ints:
        """Where some of the pairs stand in the list of all."""
        shifts = self.lengths.cumsum() - self.lengths - self._starts
        located: Ints = shifts[left] + self._order.argsort()[right]
        return located
