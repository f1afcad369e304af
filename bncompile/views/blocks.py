"""What the views tell of a circuit's blocks besides their sizes: their cost over all pieces, and their indicators."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from bncompile.circuit.public import ArithmeticCircuit
from bncompile.runtime.backends.phases import PHASE_DEPTH, Phase, depths
from bncompile.runtime.circuit import FIRST_INDICATOR, Circuit, Ints, boundaries


def total_terms(circuit: ArithmeticCircuit) -> list[int]:
    """Return the terms of each block over all pieces. What no selector reaches runs only once."""
    inner, repeats = circuit.variant.circuit, circuit.sizes.pieces - 1
    if not repeats:
        return [block.terms for block in circuit.blocks]
    varies = depths(inner) >= Phase.PIECE * PHASE_DEPTH
    repeated = [block.terms * bool(varies[block.slots.start]) for block in circuit.blocks if block.dense]
    running = boundaries(inner.sparse.fan_in * varies[inner.first_node :])
    repeated += np.diff(running[boundaries(inner.sparse.sizes)]).tolist()
    return [block.terms + repeats * again for block, again in zip(circuit.blocks, repeated)]


def indicators_read(circuit: ArithmeticCircuit) -> list[list[int]]:
    """Return, for each block, the variables and queries whose indicators it reads, by position in the model."""
    ends = np.array([slots.stop for slots in circuit.compiled.indicators().values()])

    def owners(slots: Ints) -> list[int]:
        indicators = slots[(slots >= FIRST_INDICATOR) & (slots < ends[-1])]
        return np.unique(ends.searchsorted(indicators, "right")).tolist()  # type: ignore[no-any-return]

    return list(map(owners, _slots_read(circuit.variant.circuit)))


def listed_operands(circuit: Circuit) -> int:
    """Return how many slots a circuit names one by one, which is what its code grows with."""
    operands = (slots for block in circuit.dense for slots, _ in (block.left, block.right))
    return 2 * len(circuit.sparse.left) + sum(len(slots) for slots in operands if not isinstance(slots, range))


def _slots_read(circuit: Circuit) -> Iterator[Ints]:
    """Yield the slots that each block reads by index, which are all but the whole results of dense blocks."""
    for block in circuit.dense:
        yield np.concatenate([[0] if isinstance(slots, range) else slots for slots, _ in (block.left, block.right)])
    sparse = circuit.sparse
    terms = boundaries(sparse.fan_in)[boundaries(sparse.sizes)].tolist()
    for start, stop in pairwise(terms):
        yield np.concatenate([sparse.left[start:stop], sparse.right[start:stop]])
