"""Finds the best policies of an influence diagram, and puts them among the parameters of each case.

A policy is a tunable table, so the derivative of the total utility by an entry is what that option is worth in that
situation. The decisions are solved from the last to the first, while the earlier ones are left to chance. The policies
without evidence stay the best for any evidence that a decision would know anyway, so most cases solve nothing.
"""

import math
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .backends.retry import Evaluator
from .cases import Batch, Case
from .circuit import Floats, Ints
from .compiled import PAYOFFS, UTILITY, Compiled, Decisions
from .errors import InputError
from .evidence import Encoder, Evidence
from .underflow import FLOOR, trusted_floor

_TIE = 1e-13
"""Options are as good as each other if they differ by less than this share of the gains and losses at stake."""
_SAME_RISK = 1e-10
"""The same for the logarithm of what is forbidden."""
_KEPT_ENTRIES = 1 << 20
"""The policies of recent cases are kept, up to about so many numbers in all."""


class Situation(NamedTuple):
    """What follows from which variables a case observes, whatever their states."""

    parameters: Floats
    """Those of the case, once the `unsettled` decisions are solved. A decision that is taken has a table of ones."""
    unsettled: tuple[str, ...]
    """The open decisions to which the evidence tells more than they would know, the last one first."""


class PolicyEncoder(Encoder):
    """Encodes evidence on a diagram, so that every question is answered under the best policies for it."""

    def __init__(self, compiled: Compiled, decisions: Decisions, derivatives: Callable[[], Evaluator]) -> None:
        """`derivatives` returns the circuit of the total utility, with its gradient by the parameters."""
        super().__init__(compiled, unnamed=[UTILITY])
        self.decisions, self._derivatives = decisions, derivatives
        self._order, self._table = compiled.decision_names(), compiled.tunable_table
        kept = min(_KEPT_ENTRIES // (len(self.parameters) + self.count), 256)
        self._standing = lru_cache(1)(self._solve_without_evidence)
        self.situation = lru_cache(kept + 1)(self._new_situation)
        self._solved = lru_cache(kept)(self._solve_bytes)

    def with_parameters(self, compiled: Compiled) -> "PolicyEncoder":
        return PolicyEncoder(compiled, self.decisions, self._derivatives)

    def case(self, evidence: Evidence) -> Case:
        return self.under_best_policies(super().case(evidence))

    def findings(self, evidence: Evidence) -> Case:
        """Return a case that has no policies yet."""
        return super().case(evidence)

    def under_best_policies(self, case: Case) -> Case:
        names = tuple(case.names)
        parameters, unsettled = self.situation(names)
        if unsettled:
            parameters = self._solved(names, bytes(case.buffer), case.floor)
        return tuple.__new__(Case, (*case[:-1], parameters))

    def by_policy(self, batch: Batch) -> Iterator[tuple[Ints, Batch]]:
        """Yield the rows of a batch that share their best policies, each with those rows as a batch."""
        by_slot = {slots.start: name for name, slots in self.indicators.items()}
        soft = {by_slot[slots.start]: weights.T for slots, weights in batch.likelihoods}
        for name in filter(self.decisions.requisite.__contains__, soft):
            raise InputError(f"{name!r} is a decision, so its column holds options, and not likelihoods")
        columns = np.array([*(by_slot[column.start] for column in batch.columns), *soft], object)
        is_observed = np.vstack([batch.positions >= 0, *((weights != 1).any(0) for weights in soft.values())])
        findings = np.vstack([batch.positions, *soft.values()])
        for alike in _equal_columns(is_observed):
            names = (*batch.common.names, *columns[is_observed[:, alike[0]]])
            is_settled = not self.situation(names).unsettled
            for rows in [alike] if is_settled else (alike[own] for own in _equal_columns(findings[:, alike])):
                parameters = self.under_best_policies(batch.case(rows[0])._replace(names=names)).parameters
                yield rows, batch.part(rows)._replace(common=batch.common._replace(parameters=parameters))

    def open_cause(self, names: Collection[str], taken: Collection[str]) -> tuple[str, str] | None:
        """Return one of the variables that depends on a decision which is not `taken`, with that decision."""
        seen: set[str] = set()
        for name in names:
            pending = [name]
            while pending:
                for cause in self.decisions.causes.get(pending.pop(), ()):
                    if cause in self.decisions.requisite and cause not in taken:
                        return name, cause
                    if cause not in seen:
                        seen.add(cause)
                        pending.append(cause)
        return None

    def stakes(self, decision: str, case: Case, also: tuple[str, ...] = ()) -> Floats:
        """Return the logarithms of the weights of the `PAYOFFS`, each shaped like the decision's table.

        They are those under the case's policies for later decisions, with the earlier open ones left to chance.
        That of "none" is left out, unless it is `also` asked for.
        """
        parameters, options = case.parameters.copy(), 1.0
        for earlier in self._order[: self._order.index(decision) + 1]:
            if earlier not in case.names:
                options *= len(self.states[earlier])
                self._table(earlier, parameters)[:] = 1 / len(self.states[earlier])
        # The best policies may make a situation that many times as likely as chance does.
        case = case._replace(parameters=parameters, floor=trusted_floor(case.floor / FLOOR * options))
        stakes = np.full((len(PAYOFFS), *self._table(decision, parameters).shape), -math.inf)
        for payoff in map(PAYOFFS.index, self.decisions.payoffs + also):
            only = case.weighted(self.indicators[UTILITY], np.eye(len(PAYOFFS))[payoff])
            stakes[payoff] = self._table(decision, self._derivatives().log_outputs(only)["gradient"])
        return stakes

    def _completed(self, buffer: bytearray, evidence: dict[Any, Any], others: dict[Any, Any]) -> Case:
        case = super()._completed(buffer, evidence, others)
        for name in filter(self.decisions.requisite.__contains__, case.names):
            weights = case.weights[self.spans[name]]
            if np.count_nonzero(weights) != 1 or weights.max() != 1:
                raise InputError(f"{name!r} is a decision, so give it one option, or leave it out to take the best")
        return case

    def _new_situation(self, names: tuple[str, ...]) -> Situation:
        if queries := self._queries.intersection(names):
            raise InputError(f"{min(queries)!r} is a query, and in an influence diagram only variables can be observed")
        taken = set(names).intersection(self._order)
        if found := self.open_cause(names, taken):
            raise InputError(
                f"{found[0]!r} depends on the decision {found[1]!r}, so it cannot be observed before that is taken; "
                f"add {found[1]!r} to the evidence"
            )
        parameters = self._standing().copy()
        for decision in taken:
            self._table(decision, parameters)[:] = 1
        horizon = max((self.decisions.first_known.get(name, len(self._order)) for name in names), default=0)
        return Situation(parameters, tuple(name for name in self._order[:horizon] if name not in taken)[::-1])

    def _solve_without_evidence(self) -> Floats:
        """These policies serve later cases, however rare, so they are solved in logarithms."""
        return self._solve(self._order[::-1], self.findings({})._replace(floor=math.inf))

    def _solve_bytes(self, names: tuple[str, ...], weights: bytes, floor: float) -> Floats:
        parameters, unsettled = self.situation(names)
        return self._solve(unsettled, Case(bytearray(weights), floor, frozenset(), names, parameters))

    def _solve(self, decisions: tuple[str, ...], case: Case) -> Floats:
        case = case._replace(parameters=case.parameters.copy())
        for decision in decisions:
            table = self._table(decision, case.parameters)
            table[:] = best_options(self.stakes(decision, case))[..., None] == np.arange(table.shape[-1])
        return case.parameters


def policy_encoder(encoder: Encoder) -> PolicyEncoder:
    """Return the encoder of a model that is known to be an influence diagram."""
    assert isinstance(encoder, PolicyEncoder)
    return encoder


def best_options(stakes: Floats) -> Ints:
    """Return the position of the best option in each row. Of those that risk the least that is forbidden, it is the
    first with the highest utility.
    """
    is_safest = stakes[3] <= stakes[3].min(-1, keepdims=True) + _SAME_RISK
    stakes = np.where(is_safest, stakes[1:3], -math.inf)
    peaks = stakes.max(axis=(0, -1), keepdims=True)
    with np.errstate(all="ignore"):
        gains, losses = np.exp(stakes - np.where(peaks > -math.inf, peaks, 0))
        utilities, doubts = np.where(is_safest, gains - losses, -math.inf), _TIE * (gains + losses)
        best: Ints = (utilities + doubts >= (utilities - doubts).max(-1, keepdims=True)).argmax(-1)
    return best


def _equal_columns(table: Any) -> list[Ints]:
    """Return the positions of the columns of a table, in groups that are equal."""
    order = np.lexsort(table) if len(table) else np.arange(table.shape[1])
    changes = (table[:, order[1:]] != table[:, order[:-1]]).any(0)
    return np.split(order, np.flatnonzero(changes) + 1) if len(order) else []
