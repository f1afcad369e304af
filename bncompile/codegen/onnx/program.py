"""Turns a schedule over one array of slots into steps over tensors, which are written once and never changed.

Each step makes a tensor with a row for each of its results and a column, or *lane*, for each case. The sparse nodes of
one depth are one step. Where operands lie in several tensors, the rows that they need are first copied into a *pool*,
so the copying is in proportion to the step's terms, and not to the circuit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bncompile.codegen.onnx.tiles import tiles_of
from bncompile.codegen.onnx.tuning import OnnxTuning
from bncompile.runtime.backends.numpy.schedule import Stage, schedule
from bncompile.runtime.backends.numpy.tuning import NumpyTuning
from bncompile.runtime.backends.phases import Phase
from bncompile.runtime.circuit import Axes, Circuit, Dense, Floats, Ints, Operand, as_index
from bncompile.runtime.layout import leading_axes

CONSTANTS, INDICATORS, SELECTORS = range(3)
"""The numbers of the tensors that no step makes. The constants are the same for every case, and have one lane."""
_UNLIMITED = 1 << 62


class Rows(NamedTuple):
    """Rows of a tensor, by an index of any shape. None stands for all of them as they lie."""

    tensor: int
    at: Ints | None


class Pool(NamedTuple):
    """A step that puts rows of other tensors end to end."""

    out: int
    parts: list[Rows]


class Sums(NamedTuple):
    """A step of sparse nodes. Its result holds those of the `plain` tiles, and then those of the `weighted` ones."""

    out: int
    plain: list[tuple[Rows, Rows]]
    """The left and the right factors, by indices of shape (terms, nodes)."""
    weighted: list[tuple[Floats, Rows]]
    """The weights, of shape (groups, nodes, terms), and what they weigh, by an index of shape (groups, terms)."""


class Table(NamedTuple):
    """An operand of a dense block, with the axes in the order of its rows. It is all constants if they are floats."""

    cells: Rows | Floats
    axes: Axes


class Product(NamedTuple):
    """A dense block: `out[stack, rows, columns] = Σ left[stack, rows, inner] · right[stack, inner, columns]`.

    If just one operand is constant, it is the left.
    """

    out: int
    block: Dense
    left: Table
    right: Table
    stack: Axes
    rows: Axes
    inner: Axes
    columns: Axes


Step = Pool | Sums | Product


class Program(NamedTuple):
    """The steps for a case, those for each piece, and those that gather the outputs once the pieces are added up."""

    circuit: Circuit
    lanes: int
    before: list[Step]
    piece: list[Step]
    carried: Rows | None
    """What each piece adds to the tensor `summed`."""
    summed: int
    after: list[Step]
    root: Rows
    weights: Rows
    totals: Rows


def program_of(circuit: Circuit, lanes: int, tuning: OnnxTuning) -> Program:
    """Return the steps of a circuit that has its downward pass, for so many cases side by side."""
    one_stage_a_depth = NumpyTuning(call_terms=tuning.padding_cells, stage_terms=_UNLIMITED, stage_cells=_UNLIMITED)
    scheduled = schedule(circuit, lanes, one_stage_a_depth)
    writer = _Writer(circuit, lanes, tuning)

    def write(*phases: Phase) -> None:
        for step in (step for phase in phases for step in scheduled.phases[phase]):
            writer.add_stage(step) if isinstance(step, Stage) else writer.add_block(step.block)

    write(Phase.FIXED, Phase.CASE)
    before = writer.take_steps()
    write(Phase.PIECE)
    carried = writer.read([scheduled.carried])[0] if len(scheduled.carried) else None
    piece, summed = writer.take_steps(), writer.new_tensor(scheduled.carried)
    spans = circuit.output_spans()
    outputs = writer.read([scheduled.outputs[spans.get(name, slice(0))] for name in ("root", "weights", "totals")])
    return Program(circuit, lanes, before, piece, carried, summed, writer.take_steps(), *outputs)


class _Writer:
    """Writes steps in the order in which they run, and knows the tensor and the row of each slot so far."""

    def __init__(self, circuit: Circuit, lanes: int, tuning: OnnxTuning) -> None:
        self._circuit, self._lanes, self._tuning = circuit, lanes, tuning
        self._steps: list[Step] = []
        self._lengths: list[int] = []
        self._tensors, self._rows = np.zeros(circuit.slots, np.int32), np.zeros(circuit.slots, np.int32)
        self._whole: dict[int, tuple[int, list[int]]] = {}
        """By the first slot of a dense result: its tensor, and which of the block's own axes each of those there is."""
        self.new_tensor(np.arange(len(circuit.defaults)))
        self.new_tensor(np.array(circuit.inputs["indicators"], np.intp))
        self.new_tensor(np.array([slot for selector in circuit.selectors for slot in selector], np.intp))
        self._constant_slots = (self._tensors == CONSTANTS) & (np.arange(circuit.slots) < len(circuit.defaults))

    def take_steps(self) -> list[Step]:
        steps, self._steps = self._steps, []
        return steps

    def new_tensor(self, slots: Ints) -> int:
        """Return the number of a tensor whose rows hold some slots from now on."""
        tensor = self._unnamed_tensor(len(slots))
        self._tensors[slots], self._rows[slots] = tensor, np.arange(len(slots))
        return tensor

    def add_stage(self, stage: Stage) -> None:
        plain, weighted = tiles_of(stage, self._constant_slots, self._lanes, self._tuning)
        factors = [slots for tile in plain for slots in (tile.left, tile.right)]
        rows = iter(self.read([*factors, *(tile.values for tile in weighted)]))
        pairs = [(next(rows), next(rows)) for _ in plain]
        matrices = [(self._circuit.defaults[tile.weights], next(rows)) for tile in weighted]
        out = self.new_tensor(np.concatenate([tile.out for tile in plain] + [tile.out.ravel() for tile in weighted]))
        self._steps.append(Sums(out, pairs, matrices))

    def add_block(self, block: Dense) -> None:
        left, right = sorted((block.left, block.right), key=lambda operand: not self._is_constant(operand))
        first, second = self._lying(left), self._lying(right)
        shared = [axis for axis in leading_axes(first, second, block.sizes.__getitem__) if axis in first.axes]
        stack = tuple(axis for axis in shared if axis in second.axes and axis in block.axes)
        inner = tuple(axis for axis in shared if axis not in block.axes)
        rows = tuple(axis for axis in first.axes if axis not in second.axes)
        columns = tuple(axis for axis in second.axes if axis not in first.axes)
        tables = self._table(block, first, stack + rows + inner), self._table(block, second, stack + inner + columns)

        order = [block.axes.index(axis) for axis in stack + rows + columns]
        if block.out.stop <= self._circuit.slots:
            out = self.new_tensor(np.reshape(block.out, block.shape(block.axes)).transpose(order).ravel())
        else:
            out = self._unnamed_tensor(len(block.out))
        self._whole[block.out.start] = out, order
        self._steps.append(Product(out, block, *tables, stack, rows, inner, columns))

    def read(self, indices: Sequence[Ints]) -> list[Rows]:
        """Return where each of some arrays of slots can be gathered. Those that need a pool share one."""
        found = [self._in_one_tensor(slots) for slots in indices]
        scattered = [slots.ravel() for slots, rows in zip(indices, found) if rows is None]
        pool, places = self._pooled(np.concatenate(scattered)) if scattered else (0, np.zeros(0, np.int32))
        pooled = iter(np.split(places, np.cumsum(list(map(len, scattered)), dtype=np.intp)))
        return [rows or Rows(pool, next(pooled).reshape(slots.shape)) for slots, rows in zip(indices, found)]

    def _unnamed_tensor(self, length: int) -> int:
        self._lengths.append(length)
        return len(self._lengths) - 1

    def _in_one_tensor(self, slots: Ints) -> Rows | None:
        tensors = self._tensors[slots]
        tensor = tensors.item(0) if tensors.size else INDICATORS
        return Rows(tensor, self._rows[slots]) if tensor != CONSTANTS and (tensors == tensor).all() else None

    def _pooled(self, slots: Ints) -> tuple[int, Ints]:
        """Add a pool that holds some slots. Returns its tensor, and their rows in it."""
        needed, inverse = np.unique(
            self._tensors[slots].astype(np.int64) << 32 | self._rows[slots], return_inverse=True
        )
        tensors, starts = np.unique(needed >> 32, return_index=True)
        parts, places, length = [], [np.zeros(0, np.int32)], 0
        for tensor, rows in zip(tensors.tolist(), np.split(needed.astype(np.int32), starts[1:])):
            is_whole = tensor != CONSTANTS and len(rows) >= self._tuning.whole_share * self._lengths[tensor]
            parts.append(Rows(tensor, None if is_whole else rows))
            places.append(length + (rows if is_whole else np.arange(len(rows), dtype=np.int32)))
            length += self._lengths[tensor] if is_whole else len(rows)
        pool = self._unnamed_tensor(length)
        self._steps.append(Pool(pool, parts))
        return pool, np.concatenate(places)[inverse]

    def _is_constant(self, operand: Operand) -> bool:
        return not isinstance(operand.slots, range) and bool(self._constant_slots[operand.slots].all())

    def _lying(self, operand: Operand) -> Operand:
        """Return an operand with its axes in the order in which its tensor has them."""
        if not isinstance(operand.slots, range):
            return operand
        _, order = self._whole[operand.slots.start]
        return operand._replace(axes=tuple(operand.axes[position] for position in order))

    def _table(self, block: Dense, operand: Operand, wanted: Axes) -> Table:
        """Return how to read an operand. One that is gathered comes with its axes as wanted, at no cost."""
        if isinstance(operand.slots, range):
            return Table(Rows(self._whole[operand.slots.start][0], None), operand.axes)
        order = [operand.axes.index(axis) for axis in wanted]
        slots = operand.slots.reshape(block.shape(operand.axes)).transpose(order).ravel()
        is_constant = self._is_constant(operand)
        return Table(self._circuit.defaults[as_index(slots)] if is_constant else self.read([slots])[0], wanted)
