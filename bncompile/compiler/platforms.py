"""What the compiler must know about where a circuit will run: what its blocks cost there, and the memory it takes."""

from collections.abc import Callable
from typing import NamedTuple

from bncompile.runtime.backends.costs import Costs
from bncompile.runtime.backends.native.tuning import EMBEDDED_TUNING, NATIVE_COSTS, NATIVE_TUNING, NativeTuning
from bncompile.runtime.backends.numpy.backend import NumpyBackend
from bncompile.runtime.backends.numpy.schedule import schedule
from bncompile.runtime.backends.numpy.tuning import NUMPY_COSTS, NumpyTuning
from bncompile.runtime.cache import Allowance
from bncompile.runtime.circuit import Circuit

_PREPARING_BYTES = 100
"""What deriving and scheduling take at their peak, for each sparse term of the circuit with its downward pass."""

JAVASCRIPT_TUNING = NativeTuning(packs_lists=False)
"""JavaScript runs the instructions of C at about the same relative costs."""


class Footprint(NamedTuple):
    """The bytes that all marginals of one case take."""

    values: int
    """What the arithmetic writes to."""
    bookkeeping: int
    """Index arrays and instructions, where the target makes those at run time."""


class Platform(NamedTuple):
    """`footprint` measures a circuit that has its downward pass, given the budget."""

    costs: Costs
    footprint: Callable[[Circuit, int], Footprint]


def _numpy_footprint(circuit: Circuit, budget: int) -> Footprint:
    runner = NumpyBackend().prepare(circuit, Allowance(budget, lambda needed: None))
    values = runner.working_bytes(len(runner.pieces))
    return Footprint(values, max(runner.held_bytes(), _PREPARING_BYTES * len(circuit.sparse.left)))


def _c_footprint(circuit: Circuit, budget: int) -> Footprint:
    from bncompile.runtime.backends.native.bytecode import bytecode_of

    return Footprint(8 * bytecode_of(circuit, EMBEDDED_TUNING).doubles(1), 0)


def _native_footprint(circuit: Circuit, budget: int) -> Footprint:
    from bncompile.runtime.backends.native.bytecode import bytecode_of

    code = bytecode_of(circuit, NATIVE_TUNING.within(budget))
    return Footprint(8 * code.doubles(1), code.code.nbytes + _PREPARING_BYTES * len(circuit.sparse.left))


def _javascript_footprint(circuit: Circuit, budget: int) -> Footprint:
    from bncompile.runtime.backends.native.bytecode import bytecode_of

    code = bytecode_of(circuit, JAVASCRIPT_TUNING.within(budget))
    return Footprint(8 * code.scratch.stop, code.code.nbytes)


def _onnx_footprint(circuit: Circuit, budget: int) -> Footprint:
    """ONNX runs NumPy's schedule. It writes nothing in place, so each value may also have a copy."""
    program = schedule(circuit, 2, NumpyTuning().within(budget))
    return Footprint(16 * (program.slots + program.scratch), 0)


NUMPY = Platform(NUMPY_COSTS, _numpy_footprint)
NATIVE = Platform(NATIVE_COSTS, _native_footprint)
C = Platform(NATIVE_COSTS, _c_footprint)
JAVASCRIPT = Platform(NATIVE_COSTS, _javascript_footprint)
ONNX = Platform(NUMPY_COSTS, _onnx_footprint)
