"""Lowers the circuits of a compiled model to the instructions that the C and JavaScript runtimes take."""

from dataclasses import dataclass
from itertools import accumulate

from bncompile.errors import TooLarge
from bncompile.runtime.backends.native.bytecode import Bytecode, bytecode_of
from bncompile.runtime.backends.native.tuning import NativeTuning
from bncompile.runtime.cache import DEFAULT_BUDGET
from bncompile.runtime.compiled import Compiled, Variant
from bncompile.runtime.derivative import differentiate

_MOST_PIECES = 1 << 53
"""A double counts no further."""


@dataclass(frozen=True)
class Lowered:
    """A variant as code. `offsets` says where each posterior starts: the network's targets, then its queries."""

    variant: Variant
    bytecode: Bytecode
    offsets: dict[str, int]
    lanes: int


def lower_variants(compiled: Compiled, tuning: NativeTuning) -> list[Lowered]:
    """Return the code of each circuit that a target can ask, with the downward pass for its targets and queries."""
    indicators = compiled.indicators()
    lowered = []
    for variant in compiled.variants[: len(compiled.timeline.starts) if compiled.timeline else None]:
        if variant.maximised:
            continue
        if variant.circuit.pieces > _MOST_PIECES:
            raise TooLarge("the circuit has more pieces than a target can count; allow more with --max-memory")
        names = [*filter(compiled.variables.__contains__, compiled.targets), *variant.queries]
        asked = [indicators[name] for name in names]
        bytecode = bytecode_of(differentiate(variant.circuit, asked), tuning)
        offsets = dict(zip(names, accumulate(map(len, asked), initial=0)))
        lowered.append(Lowered(variant, bytecode, offsets, bytecode.lanes(compiled.max_memory or DEFAULT_BUDGET)))
    return lowered
