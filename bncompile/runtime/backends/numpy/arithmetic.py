"""Gathers, sums and matrix products in each semiring, as NumPy calls with their arguments in place."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ...circuit import Floats, Ints
from ..semirings import LINEAR, LOG, MAX, Semiring

Call = Callable[[], object]

_SLAB = 1 << 16
"""Terms that a matrix product without BLAS spells out at a time."""
_LONG_SUM = 8192
"""BLAS would start threads for a longer sum, and wait for them."""
SAFE_SPAN = 650.0
"""The exponential of minus this is still a normal double."""


def bind_gather(values: Floats, slots: Ints, out: Floats) -> Call:
    """Return a call that copies some rows of `values` to `out`."""
    # The slots are known to be valid, and "wrap" is the mode that writes straight to `out`.
    return partial(values.take, slots, 0, out.reshape(len(slots), values.shape[1]), "wrap")


def bind_times(semiring: Semiring, left: Floats, right: Floats, out: Floats) -> Call:
    return partial(semiring.times, left, right, out)


def bind_row_sum(semiring: Semiring, rows: Floats, out: Floats) -> Call:
    """Return a call that adds up the rows into `out`. It may overwrite the rows."""
    if semiring is LOG:
        return partial(_log_sum, rows, out)
    if len(rows) == 2 and semiring is LINEAR:
        return partial(np.add, rows[0], rows[1], out)
    if semiring is MAX or len(rows) > _LONG_SUM:
        return partial(semiring.plus.reduce, rows, 0, None, out)
    return partial(np.ones(len(rows)).dot, rows, out)


def bind_matmul(semiring: Semiring, left: Floats, right: Floats, out: Floats) -> Call:
    """Return a call that multiplies two stacks of matrices into `out`."""
    if semiring is LINEAR:
        return partial(np.matmul, left, right, out)
    return (
        partial(_log_matmul, left, right, out) if semiring is LOG else partial(_spelled_matmul, MAX, left, right, out)
    )


def _peak(logs: Floats, axis: int) -> Floats:
    """Return the maximum along an axis, kept finite so that it can be subtracted from minus infinity."""
    return np.asarray(np.maximum.reduce(logs, axis, keepdims=True, initial=-1e300))


def _log_sum(rows: Floats, out: Floats) -> None:
    peak = _peak(rows, 0)
    rows -= peak
    np.add.reduce(np.exp(rows, rows), 0, out=out)
    np.add(np.log(out, out), peak[0], out)


def slabs(shape: tuple[int, ...], cells: int) -> Iterator[tuple[Any, ...]]:
    """Yield indices that cut an array into parts of at most `cells` cells."""
    axis = next(i for i in range(len(shape)) if math.prod(shape[i + 1 :]) <= cells)
    step = cells // math.prod(shape[axis + 1 :])
    for outer in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], step):
            yield (*outer, slice(start, start + step))


def _spelled_matmul(semiring: Semiring, left: Floats, right: Floats, out: Floats) -> None:
    """Multiply matrices of logarithms term by term."""
    shape = (left.shape[-1], *out.shape)
    lefts = np.broadcast_to(np.moveaxis(left, -1, 0)[..., None], shape)
    rights = np.broadcast_to(np.moveaxis(right, -2, 0)[..., None, :], shape)
    for slab in slabs(out.shape, max(_SLAB // shape[0], 1)):
        bind_row_sum(semiring, np.add(lefts[:, *slab], rights[:, *slab], order="C"), out[slab])()


def _log_matmul(left: Floats, right: Floats, out: Floats) -> None:
    """BLAS does the work, unless the operands span so many magnitudes that some product would underflow."""
    peaks = _peak(left, -1), _peak(right, -2)
    scaled = left - peaks[0], right - peaks[1]
    if sum(logs.min(initial=0, where=logs > -np.inf) for logs in scaled) < -SAFE_SPAN:
        _spelled_matmul(LOG, left, right, out)
        return
    np.log(np.matmul(np.exp(scaled[0]), np.exp(scaled[1]), out=out), out)
    out += peaks[0]
    out += peaks[1]
