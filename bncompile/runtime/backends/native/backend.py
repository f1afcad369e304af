"""The native back end: it encodes a circuit as instructions, and has the C runtime carry them out."""

import ctypes
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ...cache import Allowance
from ...cases import Answers, Batch, Case
from ...circuit import Circuit, Floats, as_index
from ..costs import Costs
from ..descent import Descent
from ..protocol import CaseAnswer, Runner
from ..semirings import Semiring
from ..threads import cores, idle_cores
from .binding import NativeWorkspace
from .bytecode import bytecode_of
from .shipped import ShippedLibrary, runtime_library
from .tuning import NATIVE_COSTS, NATIVE_TUNING, NativeTuning
from .walks import NativeDescent


@dataclass(frozen=True)
class NativeBackend:
    """Runs circuits in C. Its C `source` is built wherever it is used, unless the `shipped` library will do."""

    source: str
    tuning: NativeTuning = NATIVE_TUNING
    costs: Costs = NATIVE_COSTS
    shipped: ShippedLibrary | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        runtime_library(self.source, self.shipped)  # A missing compiler is reported now, and not at the first call.

    def prepare(self, circuit: Circuit, allowance: Allowance) -> Runner:
        library = runtime_library(self.source, self.shipped)
        return NativeRunner(circuit, allowance, self.tuning.within(allowance.budget), library)


class NativeRunner(Runner):
    """Runs one circuit. A call takes an idle workspace and puts it back, so callers need no lock."""

    def __init__(self, circuit: Circuit, allowance: Allowance, tuning: NativeTuning, library: ctypes.CDLL) -> None:
        super().__init__(circuit)
        self._allowance, self._tuning, self._library = allowance, tuning, library
        self._code = bytecode_of(circuit, tuning)
        self._idle: defaultdict[int, list[NativeWorkspace]] = defaultdict(list)
        self._call_pieces = max(tuning.call_terms // self.piece_terms, 1)
        self._can_share = self._code.useful_threads > 1
        self._is_one_call = len(self.pieces) <= self._call_pieces

    def answer_case(self, case: Case) -> CaseAnswer | None:
        if not self._is_one_call:
            return super().answer_case(case)
        # On a small network, one more call would be a noticeable cost, so the usual way through `_take` is here.
        idle = self._idle[1]
        try:
            space = idle.pop()
        except IndexError:
            space = self._new_workspace(1)
        if space.parameters is not case.parameters or self._can_share:
            self._set_up(space, case)
        space.weight_bytes[:] = case.buffer
        space.job.floor = case.floor
        is_untrusted = space.answer(space.address)
        answers: list[float] = space.answers.tolist()
        idle.append(space)
        return None if is_untrusted else (answers.pop(), answers)

    def answer_in_logs(self, case: Case) -> CaseAnswer:
        if not self._is_one_call:
            return super().answer_in_logs(case)
        space = self._take(1, case)
        answers = space.answer_in_logs(case)
        self._idle[1].append(space)
        return answers.pop(), answers

    def run_case(self, semiring: Semiring, case: Case, pieces: range) -> Floats:
        space = self._take(1, case)
        space.run(semiring, case, pieces, self._call_pieces)
        outputs = space.values.take(self._code.outputs)
        self._idle[1].append(space)
        return outputs

    def run_batch(self, semiring: Semiring, batch: Batch, answers: Answers) -> None:
        lanes, row_terms = self.lanes(batch.rows), self.piece_terms * len(self.pieces)
        by_terms = self._tuning.call_terms // row_terms
        cells = len(batch.columns) + sum([2 * len(slots) for slots, _ in batch.likelihoods])  # A double is two ints.
        by_findings = self._tuning.call_findings // (cells + 1) // lanes
        space = self._take(lanes, batch.common)
        space.run_rows(semiring, batch, answers, lanes * max(min(by_terms, by_findings), 1))
        self._idle[lanes].append(space)

    def slot_values(self, semiring: Semiring, case: Case, pieces: range) -> Floats:
        with self._evaluated(semiring, case, pieces) as values:
            return self._code.numbering.restore(values)

    def descent(self, variables: Sequence[range]) -> Descent:
        return NativeDescent(self.circuit, variables, self._code, self._evaluated, self._library, self._tuning)

    def lanes(self, rows: int) -> int:
        return self._code.lanes(self._allowance.budget) if rows > 2 else 1

    def working_bytes(self, rows: int) -> int:
        return 8 * self._code.doubles(self.lanes(rows))

    def held_bytes(self) -> int:
        working = sum(space.values.nbytes for idle in list(self._idle.values()) for space in idle[:])
        return super().held_bytes() + self._code.code.nbytes + self._code.numbering.moved.nbytes + working

    def release(self) -> None:
        self._idle.clear()

    @contextmanager
    def _evaluated(self, semiring: Semiring, case: Case, pieces: range) -> Iterator[Floats]:
        """Lend a workspace that holds what `slot_values` describes, in the slots that the code uses."""
        space, (carried, first_total) = self._take(1, case), self._code.totals
        space.run(semiring, case, pieces, self._call_pieces)
        values = space.values
        if len(pieces) > 1:
            sums = values[first_total : first_total + len(carried)].copy()
            for selector in self.circuit.selectors:
                values[as_index(selector)] = semiring.lift(np.ones(1))
            space.run_selected(semiring)
            values[carried] = sums
        try:
            yield values
        finally:
            self._idle[1].append(space)

    def _take(self, lanes: int, case: Case) -> NativeWorkspace:
        """Return a workspace that is set up for the case."""
        try:
            space = self._idle[lanes].pop()
        except IndexError:
            space = self._new_workspace(lanes)
        self._set_up(space, case)
        return space

    def _new_workspace(self, lanes: int) -> NativeWorkspace:
        self._allowance.make_room(8 * self._code.doubles(lanes))
        return NativeWorkspace(self._library, self._code, self.circuit, lanes)

    def _set_up(self, space: NativeWorkspace, case: Case) -> None:
        """Give a workspace the case's parameters, and the threads that are free to help at this moment."""
        if space.parameters is not case.parameters:
            space.load(case.parameters)
        if self._can_share:
            available = cores() if self._tuning.takes_busy_cores else idle_cores()
            space.use_threads(min(available, self._code.useful_threads))
