"""Turns a schedule over one array of slots into steps over tensors, which are written once and never changed.

Each step makes a tensor with a row for each of its results and a column, or *lane*, for each case. A tensor that is the
same for every case is *fixed*, and has one lane. The sparse nodes of one depth are one step. Where operands lie in
several tensors, the rows that they need are first copied into a *pool*, so the copying is in proportion to the step's
terms, and not to the circuit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bncompile.codegen.onnx.ladders import Ladder, with_ladders
from bncompile.codegen.onnx.tiles import tiles_of
from bncompile.codegen.onnx.tuning import OnnxTuning
from bncompile.runtime.backends.numpy.schedule import DenseStep, Stage, schedule
from bncompile.runtime.backends.numpy.tuning import NumpyTuning
from bncompile.runtime.backends.phases import Phase
from bncompile.runtime.circuit import Axes, Circuit, Dense, Floats, Ints, Operand, spans
from bncompile.runtime.layout import leading_axes

CONSTANTS, INDICATORS, SELECTORS = range(3)
"""The numbers of the tensors that no step makes."""
_UNLIMITED = 1 << 62


class Rows(NamedTuple):
    """Rows of a tensor, by an index of any shape. None stands for all of them as they lie."""

    tensor: int
    at: Ints | None


class Pool(NamedTuple):
    """A step that puts rows of other tensors end to end. Unless it is fixed itself, it repeats those that are."""

    out: int
    parts: list[Rows]


class Sums(NamedTuple):
    """A step of sparse nodes. Its result holds those of the `plain` tiles, and then those of the `weighted` ones."""

    out: int
    nodes: int
    plain: list[tuple[int, Rows, Rows]]
    """The terms of a node, and the left and the right factors, by indices of shape (terms, nodes)."""
    weighted: list[tuple[Floats, Rows]]
    """The weights, of shape (groups, nodes, terms), and what they weigh, by an index of shape (groups, terms)."""


class Climb(NamedTuple):
    """A step that loops over the rungs of a ladder."""

    out: int
    ladder: Ladder
    fetched: Rows


class Table(NamedTuple):
    """An operand of a dense block, with its axes in the order in which they lie."""

    cells: Rows
    axes: Axes
    is_fixed: bool


class Product(NamedTuple):
    """A dense block: `out[stack, rows, columns] = Σ left[stack, rows, inner] · right[stack, inner, columns]`.

    If just one operand is fixed, it is the left.
    """

    out: int
    block: Dense
    left: Table
    right: Table
    stack: Axes
    rows: Axes
    inner: Axes
    columns: Axes


Step = Pool | Sums | Climb | Product


class Program(NamedTuple):
    """The steps of each phase. Those of the final one only bring the outputs together."""

    circuit: Circuit
    lanes: int
    phases: dict[Phase, list[Step]]
    fixed: frozenset[int]
    """The tensors that have one lane."""
    carried: Rows
    """What each piece adds to the tensor `summed`."""
    summed: int
    root: Rows
    weights: Rows
    totals: Rows


def program_of(circuit: Circuit, lanes: int, tuning: OnnxTuning) -> Program:
    """Return the steps of a circuit that has its downward pass, for so many cases side by side."""
    one_stage_a_depth = NumpyTuning(call_terms=tuning.padding_cells, stage_terms=_UNLIMITED, stage_cells=_UNLIMITED)
    scheduled = schedule(circuit, lanes, one_stage_a_depth)
    writer = _Writer(circuit, lanes, tuning)
    for phase, steps in scheduled.phases.items():
        for step in with_ladders(steps, circuit.slots, lanes, tuning):
            if isinstance(step, Stage):
                writer.add_stage(step, phase)
            elif isinstance(step, Ladder):
                writer.add_ladder(step, phase)
            else:
                writer.add_block(step, phase)
    (carried,) = writer.read([scheduled.carried], Phase.PIECE)
    summed = writer.new_tensor(scheduled.carried, Phase.FINAL)
    places = circuit.output_spans()
    outputs = writer.read([scheduled.outputs[places[name]] for name in ("root", "weights", "totals")], Phase.FINAL)
    return Program(circuit, lanes, writer.phases, frozenset(writer.fixed), carried, summed, *outputs)


class _Writer:
    """Writes steps in the order in which they run, and knows the tensor and the row of each slot so far."""

    def __init__(self, circuit: Circuit, lanes: int, tuning: OnnxTuning) -> None:
        self.phases: dict[Phase, list[Step]] = {phase: [] for phase in Phase}
        self.fixed: set[int] = set()
        self._circuit, self._lanes, self._tuning = circuit, lanes, tuning
        self._lengths: list[int] = []
        self._tensors, self._rows = np.full((2, circuit.slots + 1), -1, np.int32)  # The last is the spare slot.
        self._whole: dict[int, tuple[int, list[int]]] = {}
        """By the first slot of a dense result: its tensor, and where each axis of that is among the block's own."""
        self.new_tensor(np.arange(len(circuit.defaults)), Phase.FIXED)
        self.new_tensor(np.array(circuit.inputs["indicators"], np.intp), Phase.CASE)
        self.new_tensor(np.array([slot for own in circuit.selectors for slot in own], np.intp), Phase.PIECE)
        self._is_constant = self._tensors == CONSTANTS

    def new_tensor(self, slots: Ints, phase: Phase) -> int:
        """Return the number of a tensor whose rows hold some slots from now on."""
        tensor = self._private_tensor(len(slots), phase)
        self._tensors[slots], self._rows[slots] = tensor, np.arange(len(slots))
        return tensor

    def add_stage(self, stage: Stage, phase: Phase) -> None:
        plain, weighted = tiles_of(stage, self._is_constant, self._lanes, self._tuning)
        factors = [slots for tile in plain for slots in (tile.left, tile.right)]
        rows = iter(self.read([*factors, *(tile.values for tile in weighted)], phase))
        pairs = [(len(tile.left), next(rows), next(rows)) for tile in plain]
        matrices = [(self._circuit.defaults[tile.weights], next(rows)) for tile in weighted]
        nodes = np.concatenate([tile.out for tile in plain] + [tile.out.ravel() for tile in weighted])
        self.phases[phase].append(Sums(self.new_tensor(nodes, phase), len(nodes), pairs, matrices))

    def add_ladder(self, ladder: Ladder, phase: Phase) -> None:
        (fetched,) = self.read([ladder.fetched], phase)
        self.phases[phase].append(Climb(self.new_tensor(ladder.out.ravel(), phase), ladder, fetched))

    def add_block(self, step: DenseStep, phase: Phase) -> None:
        block, (is_left_fixed, is_right_fixed) = step.block, step.is_fixed
        left, right = self._lying(block.left), self._lying(block.right)
        if is_right_fixed:
            left, right, is_left_fixed, is_right_fixed = right, left, is_right_fixed, is_left_fixed
        leading = leading_axes(left, right, block.sizes.__getitem__)
        stack = tuple(axis for axis in leading if axis in left.axes and axis in right.axes and axis in block.axes)
        inner = tuple(axis for axis in leading if axis not in block.axes)
        rows = tuple(axis for axis in left.axes if axis not in right.axes)
        columns = tuple(axis for axis in right.axes if axis not in left.axes)
        first = self._table(block, left, stack + rows + inner, Phase.FIXED if is_left_fixed else phase)
        second = self._table(block, right, stack + inner + columns, Phase.FIXED if is_right_fixed else phase)

        order = [block.axes.index(axis) for axis in stack + rows + columns]
        if block.out.stop <= self._circuit.slots:
            slots = np.arange(block.out.start, block.out.stop).reshape(block.shape(block.axes))
            out = self.new_tensor(slots.transpose(order).ravel(), phase)
        else:
            out = self._private_tensor(len(block.out), phase)
        self._whole[block.out.start] = out, order
        self.phases[phase].append(Product(out, block, first, second, stack, rows, inner, columns))

    def read(self, indices: Sequence[Ints], phase: Phase) -> list[Rows]:
        """Return where a phase can gather each of some arrays of slots. Those that need a pool share one."""
        found = [self._in_one_tensor(slots, phase) for slots in indices]
        scattered = {number: indices[number].ravel() for number, rows in enumerate(found) if rows is None}
        if scattered:
            pool, places = self._pooled(np.concatenate(list(scattered.values())), phase)
            for number, span in zip(scattered, spans(list(map(len, scattered.values())))):
                found[number] = Rows(pool, places[span].reshape(indices[number].shape))
        return list(filter(None, found))

    def _private_tensor(self, length: int, phase: Phase) -> int:
        """Return the number of a tensor that holds no slots."""
        tensor = len(self._lengths)
        self._lengths.append(length)
        if phase is Phase.FIXED:
            self.fixed.add(tensor)
        return tensor

    def _in_one_tensor(self, slots: Ints, phase: Phase) -> Rows | None:
        """Return the rows of some slots, if all lie in one tensor that has as many lanes as the phase."""
        tensors = self._tensors[slots]
        tensor = tensors.item(0) if tensors.size else INDICATORS
        fits = (tensor in self.fixed) == (phase is Phase.FIXED)
        return Rows(tensor, self._rows[slots]) if fits and (tensors == tensor).all() else None

    def _pooled(self, slots: Ints, phase: Phase) -> tuple[int, Ints]:
        """Add a pool that holds some slots. Returns its tensor, and their rows in it."""
        tensors_and_rows = self._tensors[slots].astype(np.int64) << 32 | self._rows[slots]
        needed, inverse = np.unique(tensors_and_rows, return_inverse=True)
        tensors, starts = np.unique(needed >> 32, return_index=True)
        parts, places, length = [], [], 0
        for tensor, rows in zip(tensors.tolist(), np.split(needed.astype(np.int32), starts[1:])):
            is_whole = tensor != CONSTANTS and len(rows) >= self._tuning.whole_share * self._lengths[tensor]
            parts.append(Rows(tensor, None if is_whole else rows))
            places.append(length + (rows if is_whole else np.arange(len(rows), dtype=np.int32)))
            length += self._lengths[tensor] if is_whole else len(rows)
        pool = self._private_tensor(length, phase)
        self.phases[phase].append(Pool(pool, parts))
        return pool, np.concatenate(places)[inverse]

    def _lying(self, operand: Operand) -> Operand:
        """Return an operand with its axes in the order in which its tensor has them."""
        if not isinstance(operand.slots, range):
            return operand
        _, order = self._whole[operand.slots.start]
        return operand._replace(axes=tuple(operand.axes[position] for position in order))

    def _table(self, block: Dense, operand: Operand, wanted: Axes, phase: Phase) -> Table:
        """Return how a phase reads an operand. One that is gathered comes with its axes as wanted, at no cost."""
        is_fixed = phase is Phase.FIXED
        if isinstance(operand.slots, range):
            return Table(Rows(self._whole[operand.slots.start][0], None), operand.axes, is_fixed)
        order = [operand.axes.index(axis) for axis in wanted]
        slots = operand.slots.reshape(block.shape(operand.axes)).transpose(order).ravel()
        return Table(self.read([slots], phase)[0], wanted, is_fixed)
