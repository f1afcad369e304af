"""Finds long runs of narrow stages, so that a deep circuit takes a loop and not operators for each of its depths.

Such a run is a *ladder*, and each stage a *rung*. All rungs are padded to one shape. The loop carries only a window of
the latest results, so that its time is in proportion to its length.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bncompile.codegen.onnx.tiles import rectangles
from bncompile.codegen.onnx.tuning import OnnxTuning
from bncompile.runtime.backends.numpy.schedule import DenseStep, Stage
from bncompile.runtime.circuit import ZERO, Ints

SPARE = -1
"""The slot of a node that only pads a rung."""
_WINDOW_ROWS = 4
"""So many rows of the window are copied in the time that one factor takes."""


class Ladder(NamedTuple):
    """A rung picks its factors from the window, which has the oldest results first, and then from what it fetches."""

    out: Ints
    """The slots of the results, in the shape (rungs, nodes)."""
    fetched: Ints
    """Slots from before the ladder, in the shape (rungs, factors)."""
    picks: Ints
    """The rows of the left and of the right factors, in the shape (2, rungs, terms, nodes)."""
    window: int
    """The rows of the window."""


class _Shape(NamedTuple):
    terms: int = 0
    nodes: int = 0
    reach: int = 0
    """How many rungs back a factor may lie."""

    @property
    def cost(self) -> int:
        return 2 * self.terms * self.nodes + self.reach * self.nodes // _WINDOW_ROWS


def with_ladders(
    steps: Sequence[Stage | DenseStep], slots: int, lanes: int, tuning: OnnxTuning
) -> Iterator[Stage | DenseStep | Ladder]:
    """Yield the steps of one phase of a circuit with so many slots, with a ladder in place of each run that suits."""
    made_by = np.full(slots, -1, np.int32)
    start = 0
    while start < len(steps):
        rungs, shape = _longest_run(steps, start, made_by, lanes, tuning)
        stop = start + max(len(rungs), 1)
        yield from [_ladder(rungs, shape)] if len(rungs) >= tuning.least_rungs else steps[start:stop]
        start = stop


def _longest_run(
    steps: Sequence[Stage | DenseStep], start: int, made_by: Ints, lanes: int, tuning: OnnxTuning
) -> tuple[list[Stage], _Shape]:
    """Return the stages from `start` on that can share a shape. `made_by` gets the number of each for its nodes."""
    rungs: list[Stage] = []
    shape, factors = _Shape(), 0
    for number in range(start, len(steps)):
        stage = steps[number]
        if not isinstance(stage, Stage) or len(stage.operands) * lanes > tuning.rung_cells:
            break
        parts, makers = list(rectangles(stage)), made_by[stage.operands]
        nodes = np.concatenate([part.out for part in parts])
        reach = number - int(makers.min(initial=number, where=makers >= start))
        wider = _Shape(*map(max, shape, (max(len(part.left) for part in parts), len(nodes), max(reach, 1))))
        factors += len(stage.operands)
        if wider.cost * lanes > tuning.rung_cells or wider.cost * (len(rungs) + 1) > tuning.rung_padding * factors:
            break
        shape, made_by[nodes] = wider, number
        rungs.append(stage)
    return rungs, shape


def _ladder(rungs: Sequence[Stage], shape: _Shape) -> Ladder:
    out = np.full((len(rungs), shape.nodes), SPARE)
    factors = np.full((len(rungs), 2, shape.terms, shape.nodes), ZERO)
    for rung, stage in enumerate(rungs):
        first = 0
        for part in rectangles(stage):
            terms, count = part.left.shape
            out[rung, first : first + count] = part.out
            factors[rung, :, :terms, first : first + count] = part.left, part.right
            first += count

    fetched, window = factors.reshape(len(rungs), -1), shape.reach * shape.nodes
    order = np.argsort(out, axis=None, kind="stable")
    made_at = order.take(np.searchsorted(out.ravel(), fetched, sorter=order), mode="clip")
    is_inside = out.take(made_at) == fetched
    window_starts = shape.nodes * np.arange(len(rungs))[:, None] - window
    picks = np.where(is_inside, made_at - window_starts, window + np.arange(fetched.shape[1]))
    by_side = picks.reshape(factors.shape).swapaxes(0, 1).astype(np.int32)
    return Ladder(out, np.where(is_inside, ZERO, fetched), by_side, window)
