"""Turns evidence by name into the values of the indicators, for one case or for a batch."""

from collections.abc import Collection
from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np

from .cases import Batch, Case
from .circuit import FIRST_INDICATOR, Floats, Ints
from .columns import UNOBSERVED, column_positions
from .compiled import Compiled
from .errors import InputError
from .findings import finding_weights, likelihood_rows
from .frames import frame_of_cases, in_memory
from .names import is_missing
from .underflow import trusted_floor
from .vocabulary import Vocabulary

Evidence = Any
"""None, a mapping from variables to findings, or one row of a table."""

_NO_QUERIES: frozenset[str] = frozenset()
_NO_FINDINGS: dict[str, tuple[slice, bytearray | memoryview]] = {}
_PLAIN_FLOOR = trusted_floor(1.0)
_FEW_WEIGHTS = 64
"""With more, a copy of the weights for each state's finding would take too much memory: the square of their number."""


class Encoder:
    """Encodes evidence for the circuits of one compiled model."""

    def __init__(self, compiled: Compiled, unnamed: Collection[str] = ()) -> None:
        """The `unnamed` queries serve the model itself, and no caller can name them."""
        self.states, self.indicators = compiled.states(), compiled.indicators()
        self.spans = {
            name: slice(slots.start - FIRST_INDICATOR, slots.stop - FIRST_INDICATOR)
            for name, slots in self.indicators.items()
        }
        """Where each variable lies among the weights of a case."""
        self.count = sum(map(len, self.states.values()))
        named = {name: states for name, states in self.states.items() if name not in unnamed}
        self.vocabulary = Vocabulary(named, compiled.pruned, filter(named.__contains__, compiled.queries))
        self.variable, self.variables = self.vocabulary.variable, self.vocabulary.variables
        self._compiled, self._queries = compiled, frozenset(compiled.queries)
        self.parameters = compiled.parameters()
        self._ones = bytearray(np.ones(self.count).data)
        self._findings: dict[str, dict[str, tuple[slice, bytearray | memoryview]]] = {}
        """For each variable and state seen so far, its place in the buffer of a case and the bytes that go there."""

    def with_parameters(self, compiled: Compiled) -> "Encoder":
        """Return the encoder of a model that differs only in its tunable tables."""
        encoder = copy(self)
        encoder.parameters = compiled.parameters()
        return encoder

    def position(self, variable: str, state: object) -> int:
        return self.vocabulary.domain(variable).position(state)

    def case(self, evidence: Evidence) -> Case:
        """One case. A state that has been seen before under its exact name, the usual finding, is only copied in."""
        if evidence.__class__ is not dict:
            evidence = {} if evidence is None else self.vocabulary.findings(evidence)
        buffer, findings, others = self._ones.copy(), self._findings, None
        for name, finding in evidence.items():
            if finding.__class__ is str and (known := findings.get(name, _NO_FINDINGS).get(finding)):
                place, data = known
                buffer[place] = data
            elif others is None:
                others = {name: finding}
            else:
                others[name] = finding
        if others is None:
            # This skips the constructor, which is a Python function and would be a tenth of a tiny model's time.
            return tuple.__new__(Case, (buffer, _PLAIN_FLOOR, _NO_QUERIES, evidence, self.parameters))
        return self._completed(buffer, evidence, others)

    def _completed(self, buffer: bytearray, evidence: dict[Any, Any], others: dict[Any, Any]) -> Case:
        """The case of all the `evidence`, given a buffer that lacks only the `others`."""
        names, bound, queries = dict(evidence), 1.0, _NO_QUERIES
        for key in others:
            del names[key]
        for key, finding in others.items():
            if (name := self.variable(key)) in names:
                raise InputError(f"{name!r} is given twice")
            if finding is None or (finding.__class__ is not dict and is_missing(finding)):
                continue
            names[name] = finding
            domain, span = self.vocabulary.domain(name), self.spans[name]
            weights = finding_weights(domain, finding)
            place = slice(8 * span.start, 8 * span.stop)
            buffer[place] = data = bytearray(np.array(weights).data)
            bound *= max(1.0, *weights)
            if name in self._queries:
                queries |= {name}
            elif finding.__class__ is str and finding in domain.positions:  # Readings would be without end.
                kept = data if len(weights) <= _FEW_WEIGHTS else _one_hot(len(weights), weights.index(1))
                self._findings.setdefault(name, {})[finding] = place, kept
        return Case(buffer, trusted_floor(bound), queries, names.keys(), self.parameters)

    def batch(self, cases: Any) -> Batch:
        """A batch from a table, a mapping of columns, a list of rows, or a 2-D array of positions."""
        cases = in_memory(cases)
        soft: dict[str, Floats] = {}
        if (frame := frame_of_cases(cases)) is None:
            names, positions = list(self._compiled.variables), self._checked(cases).T
        else:
            hard: dict[str, Ints] = {}
            for name, column in self.vocabulary.columns(frame).items():
                if isinstance(column, np.ndarray) and column.ndim == 2:
                    soft[name] = likelihood_rows(self.vocabulary.domain(name), column)
                else:
                    hard[name] = column_positions(self.vocabulary.domain(name), column)
            lengths = {name: len(column) for name, column in (*hard.items(), *soft.items())}
            if len(set(lengths.values())) > 1:
                raise InputError(f"the columns differ in length: {lengths}")
            names, rows = list(hard), max(lengths.values(), default=frame.rows)
            positions = np.array(list(hard.values())) if hard else np.zeros((0, rows), np.int8)
        common = self.case({})._replace(queries=self._queries.intersection([*names, *soft]))
        likelihoods = tuple([(self.indicators[name], weights) for name, weights in soft.items()])
        return Batch(common, [self.indicators[name] for name in names], positions, likelihoods)

    def _checked(self, cases: object) -> Ints:
        """An array of positions, with a column for each variable. A masked cell is unobserved."""
        variables = self._compiled.variables
        try:
            positions = cases if type(cases) is np.ndarray else np.ma.asarray(cases)
        except ValueError:
            raise InputError("the rows of the cases differ in length") from None
        if positions.dtype.kind not in "iu" or positions.shape[1:] != (len(variables),):
            raise InputError(f"cases are columns of state names, or an integer array of shape (rows, {len(variables)})")
        if type(positions) is not np.ndarray:
            positions = np.asarray(np.ma.filled(positions.astype(np.int64), UNOBSERVED))
        sizes = np.array([len(states) for states in variables.values()])
        if positions.size and (positions.min() < -1 or (positions.max(0) >= sizes).any()):
            row, column = np.argwhere((positions < -1) | (positions >= sizes))[0]
            name = list(variables)[column]
            raise InputError(f"row {row}: {name!r} has no state at position {positions[row, column]}")
        return positions


def _one_hot(size: int, position: int) -> memoryview:
    """The bytes of the weights that allow one state, as a window on memory that all such findings share."""
    return _one_among_zeros(size)[8 * (size - position) :][: 8 * size]


@lru_cache(256)
def _one_among_zeros(size: int) -> memoryview:
    return memoryview(bytes(8 * size) + np.ones(1).tobytes() + bytes(8 * size))
