"""Binds a program to memory, so that running it is a flat list of NumPy calls with their arguments in place."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from .circuit import FIRST_INDICATOR, Axes, Circuit, Dense, Floats, Ints, Operand, as_index
from .layout import matrices
from .schedule import Phase, Program, Stage
from .semirings import MAX, Call, Semiring


class Workspace:
    """The values of all slots for `width` cases, which lie along the last axis. One thread uses it at a time."""

    def __init__(self, circuit: Circuit, program: Program, indicators: int, semiring: Semiring, width: int) -> None:
        self.program, self.semiring, self.width = program, semiring, width
        self.values = np.empty((program.slots, width))
        self.indicators = self.values[FIRST_INDICATOR : FIRST_INDICATOR + indicators]
        self._selectors = [self.values[as_index(selector)] for selector in circuit.selectors]
        self._is_fixed = np.ones(len(circuit.inputs) + 1, bool)
        for varying in (range(FIRST_INDICATOR, FIRST_INDICATOR + indicators), *circuit.selectors):
            self._is_fixed[as_index(varying)] = False
        self._is_fixed[-1] = False
        self._scratch = np.empty(_scratch_cells(program) * width)
        with np.errstate(all="ignore"):
            self.values[: len(circuit.inputs)] = semiring.lift(circuit.inputs)[:, None]
            self._calls = [
                [call for step in steps for call in self._bind(step, MAX if phase is Phase.MAXIMISED else semiring)]
                for phase, steps in program.phases.items()
            ]
            self.run(Phase.FIXED)

    def run(self, phase: Phase) -> None:
        for call in self._calls[phase]:
            call()

    def select(self, pieces: Ints) -> None:
        """Run one piece in every lane, or a different one in each. Piece -1 has no weight."""
        rest = pieces
        for selector in self._selectors:
            rest, state = np.divmod(rest, len(selector))
            chosen = (np.arange(len(selector))[:, None] == state) & (pieces >= 0)
            selector[:] = self.semiring.lift(chosen.astype(float))
        self.run(Phase.PIECE)

    def evaluate(self, pieces: range, *, across_lanes: bool = False) -> Floats:
        """The outputs under the indicators as they stand, a column per lane.

        With `across_lanes` all lanes hold the same case, and share out its pieces.
        """
        self.run(Phase.CASE)
        if self._selectors:
            lanes, carried, plus = (
                np.arange(self.width if across_lanes else 1),
                self.program.carried,
                self.semiring.plus,
            )
            total = self.semiring.lift(np.zeros((len(carried), self.width)))
            for first in pieces[:: len(lanes)]:
                self.select(np.where(first + lanes < pieces.stop, first + lanes, -1))
                plus(total, self.values[carried], out=total)
            self.values[carried] = plus.reduce(total, 1, keepdims=True) if across_lanes else total
        self.run(Phase.MAXIMISED)
        return self.values.take(self.program.outputs, 0)

    def _bind(self, step: Stage | Dense, semiring: Semiring) -> Iterator[Call]:
        return self._bind_stage(step, semiring) if isinstance(step, Stage) else self._bind_dense(step, semiring)

    def _gather(self, slots: Ints, out: Floats) -> Call:
        # The slots are known to be valid, and "wrap" is the mode that writes straight to `out`.
        return partial(self.values.take, slots, 0, out.reshape(len(slots), self.width), "wrap")

    def _bind_stage(self, stage: Stage, semiring: Semiring) -> Iterator[Call]:
        operands = self._scratch[: len(stage.operands) * self.width]
        left, right = operands.reshape(2, -1)
        yield self._gather(stage.operands, operands)
        summed = sum(len(tile.out) * tile.fan_in for tile in stage.tiles if tile.fan_in > 1) * self.width
        if summed:
            products = left[:summed]
            yield partial(semiring.times, products, right[:summed], products)
        start = 0
        for tile in stage.tiles:
            out = self.values[as_index(tile.out)].reshape(-1)
            terms = slice(start, start + len(out) * tile.fan_in)
            start = terms.stop
            if tile.fan_in == 1:
                yield partial(semiring.times, left[terms], right[terms], out)
            else:
                yield semiring.add_rows(left[terms].reshape(tile.fan_in, -1), out)

    def _bind_dense(self, block: Dense, semiring: Semiring) -> Iterator[Call]:
        stack, rows, inner, columns = matrices(block)
        calls: list[Call] = []
        spare = self._scratch

        def borrow(shape: tuple[int, ...]) -> Floats:
            nonlocal spare
            borrowed, spare = spare[: math.prod(shape)], spare[math.prod(shape) :]
            return borrowed.reshape(shape)

        def as_matrices(operand: Operand, first: Axes, second: Axes) -> Floats:
            """The operand, shaped (cases, *stack, first, second)."""
            axes = [axis for axis in (*stack, *first, *second) if axis in operand.axes]
            order = [operand.axes.index(axis) for axis in axes]
            shape = (
                *(block.sizes[axis] if axis in operand.axes else 1 for axis in stack),
                *(math.prod(block.shape(group)) for group in (first, second)),
            )
            if isinstance(operand.slots, range):
                cells = self.values[as_index(operand.slots)].reshape(*block.shape(operand.axes), self.width)
                table = cells.transpose(-1, *order)
                if self.width == 1 and _is_matrix(operand.axes, first, second):
                    return table.reshape(1, *shape)
            else:
                slots = operand.slots.reshape(block.shape(operand.axes)).transpose(order).ravel()
                if self._is_fixed.take(slots, mode="clip").all():
                    return self.values[slots, 0].reshape(1, *shape)
                gathered = borrow((*shape, self.width))
                calls.append(self._gather(slots, gathered))
                table = np.moveaxis(gathered, -1, 0)
                if self.width == 1:
                    return table
            copy = borrow(table.shape)
            calls.append(partial(np.copyto, copy, table))
            return copy.reshape(self.width, *shape)

        left, right = as_matrices(block.left, rows, inner), as_matrices(block.right, inner, columns)
        shape = (*block.shape(stack), left.shape[-2], right.shape[-1])
        out = np.moveaxis(self.values[as_index(block.out)].reshape(*shape, self.width), -1, 0)
        yield from calls
        if not inner:
            yield partial(semiring.times, left, right, out)
        elif self.width == 1:
            yield semiring.matmul(left, right, out)
        else:
            product = borrow(out.shape)
            yield semiring.matmul(left, right, product)
            yield partial(np.copyto, out, product)


def _is_matrix(axes: Axes, first: Axes, second: Axes) -> bool:
    """Whether a table can go to BLAS as it lies: both groups are unbroken, and one of them is innermost."""

    def unbroken(group: Axes) -> bool:
        return not group or axes[axes.index(group[0]) :][: len(group)] == group

    return unbroken(first) and unbroken(second) and (not axes or axes[-1] in first + second)


def _scratch_cells(program: Program) -> int:
    """Enough for any one step. Pages that no step touches are never really allocated."""
    return max(
        (
            len(step.operands)
            if isinstance(step, Stage)
            else 2 * len(step.left.slots) + 2 * len(step.right.slots) + len(step.out)
            for steps in program.phases.values()
            for step in steps
        ),
        default=0,
    )
