"""Encodes the instructions of the C runtime. `instructions.c` describes their words."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...circuit import ZERO, Axes, Dense, Ints, Operand
from ...layout import offsets
from .tiling import LANES, Tiling, in_reading_order, steps_along
from .tuning import NativeTuning

Words = NDArray[np.int64]

HEAD_WORDS = 3
_SPARSE, _GATHER, _DENSE, _MAXIMISING = 0, 1, 2, 4


class Instruction(NamedTuple):
    """The words of an instruction, in parts that go end to end."""

    words: list[Words]
    shared_cycles: float
    """About how long it takes, or zero if it is too small to be shared among threads."""


def pairs(low: Any, high: Any) -> Words:
    """Return words that hold one number in their low half and another in their high half."""
    return np.asarray(np.asarray(high, np.int64) << 32 | np.asarray(low, np.int64))


def sparse_instruction(out: int, fan_in: int, terms: Words, reduction: int, tuning: NativeTuning) -> Instruction:
    """Return the instruction that sums each run of `fan_in` terms, into the slots from `out` on."""
    kind, cycles = _SPARSE + _MAXIMISING * reduction, len(terms) * tuning.cycles.gathered_entry
    return _instruction(kind, len(terms) // fan_in, out, fan_in, [terms], cycles, tuning)


def gather_instruction(out: int, slots: Ints, tuning: NativeTuning) -> Instruction:
    """Return the instruction that copies some slots to those from `out` on. It fills an even number of them."""
    words = two_to_a_word(slots)
    return _instruction(_GATHER, len(words), out, 1, [words], len(slots) * tuning.cycles.gathered_entry, tuning)


def dense_instructions(block: Dense, tiling: Tiling, spare: int, tuning: NativeTuning) -> tuple[list[Instruction], int]:
    """Return the instructions of a block, and the end of the slots from `spare` on that it gathers operands into.

    The matrix kernel packs its right operand anyway, so in C it reads that one straight through an index array.
    """
    instructions, starts, listed = [], [], []
    steps = [steps_along(block.sizes, axes) for axes in (block.left.axes, block.right.axes, block.axes)]
    for is_right, (slots, _) in enumerate((block.left, block.right)):
        if isinstance(slots, range):
            starts.append(slots.start)
        elif is_right and tiling.columns and tuning.packs_lists:
            words, steps[1] = _panel_list(block, tiling, block.right)
            listed.append(words)
            starts.append(0)
        else:
            instructions.append(gather_instruction(spare, slots, tuning))
            starts.append(spare)
            spare += len(slots) + len(slots) % 2

    term_steps, cell_steps = [left + (right << 32) for left, right in zip(*steps[:2])], steps[2]
    numbers = [starts[0] + (starts[1] << 32), len(tiling.loops) + (len(listed) << 32)]
    for axis in reversed(tiling.loops):
        numbers += block.sizes[axis], term_steps[axis], cell_steps[axis]
    body = [np.array(numbers, np.int64)]
    for axes in tiling.stack, tiling.rows, tiling.columns, tiling.inner:
        body += _axis_words(block, axes, term_steps, cell_steps)
    units = block.entries(tuple(filter(block.axes.__contains__, tiling.loops)))
    kind, tiles = _DENSE + _MAXIMISING * block.reduction, block.entries(tiling.loops) // units
    return [
        *instructions,
        _instruction(kind, units, block.out.start, tiles, body + listed, tiling.cycles, tuning),
    ], spare


def scratch_slots(block: Dense, tiling: Tiling) -> int:
    """Return the scratch memory that a thread needs for a block.

    In C, `bn_multiply_logs` needs the most. JavaScript needs less, but also lists the rows there.
    """
    if not tiling.columns:
        return 0
    columns, inner = LANES * math.ceil(block.entries(tiling.columns) / LANES), block.entries(tiling.inner)
    return 2 * columns * inner + columns + 2 * LANES * inner + LANES * math.ceil(block.entries(tiling.rows) / LANES)


def _instruction(
    kind: int, units: int, out: int, fan_in: int, body: list[Words], cycles: float, tuning: NativeTuning
) -> Instruction:
    """Put a head on an instruction's body. `cycles` is about how long all its units take."""
    shares = int(cycles // tuning.share_cycles)
    share = math.ceil(units / shares) if shares else units
    length = HEAD_WORDS + sum(map(len, body))
    head = np.array([kind + (length << 32), units + (share << 32), out + (fan_in << 32)], np.int64)
    return Instruction([head, *body], cycles if share < units else 0)


def _axis_words(block: Dense, axes: Axes, term_steps: Sequence[int], cell_steps: Sequence[int]) -> list[Words]:
    """Return some axes as one: the number of its positions, how each moves a term, and how each moves in the result."""
    shape = block.shape(axes)
    terms, cells = (offsets(shape, [steps[axis] for axis in axes]) for steps in (term_steps, cell_steps))
    return [np.array([len(terms)], np.int64), np.asarray(terms, np.int64), np.asarray(cells, np.int64)]


def _panel_list(block: Dense, tiling: Tiling, right: Operand) -> tuple[Words, list[int]]:
    """Return an operand's slots in the order in which they are packed, and each axis's step in those words."""
    matrices = tuple(axis for axis in tiling.loops + tiling.stack if axis in right.axes)
    columns, inner = block.entries(tiling.columns), block.entries(tiling.inner)
    slots = np.reshape(in_reading_order(block, tiling, right).slots, (-1, inner, columns))
    starts = np.minimum(np.arange(0, columns, LANES), max(columns - LANES, 0))  # See `bn_panel_start`.
    lanes = np.minimum(starts[:, None] + np.arange(LANES), columns - 1)
    words = two_to_a_word(slots.take(lanes, axis=2).swapaxes(1, 2).ravel())
    matrix_words = len(words) // len(slots)
    return words, [step * matrix_words for step in steps_along(block.sizes, matrices)]


def two_to_a_word(slots: Ints) -> Words:
    """Return words that each hold two slots. Slot zero makes up an odd number."""
    even = np.concatenate([slots, [ZERO]]) if len(slots) % 2 else slots
    return np.ascontiguousarray(even, "<i4").view("<i8")
