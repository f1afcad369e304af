"""A filter: what is known of a temporal network now, given a stream of evidence."""

import math
from collections.abc import Mapping
from copy import copy
from typing import Any, Protocol, Self

from ..errors import InputError
from ..evidence import Evidence
from ..hints import Variables
from ..labels import Marginals
from .slices import Belief, Slices


class Filterable(Protocol):
    """The model that a filter belongs to."""

    slices: Slices

    def filter(self, state: Mapping[str, Any] | None = None) -> "Filter": ...

    def label(self, posteriors: list[float], number: int, variables: Variables) -> Marginals: ...


class Filter:
    """One stream, in constant memory. It is the caller's own, and any number of them may share a model.

    `slices` counts the steps so far, and `log_probability` is ln P(all their evidence).
    """

    def __init__(self, model: Filterable, state: Mapping[str, Any] | None = None) -> None:
        self._model, self._slices = model, model.slices
        self.slices, self.log_probability = 0, 0.0
        self._belief, self._posteriors, self._has_ended = model.slices.start, list[float](), False
        timeline = model.slices.timeline
        self._restricted = frozenset((*timeline.first_only, *timeline.terminals))
        if state is not None:
            self._restore(state)

    def __repr__(self) -> str:
        return f"<Filter of {self._slices.engine.compiled.name!r} after {self.slices:,} slices>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._model.filter, (self.state(),)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return copy(self)

    def copy(self) -> Self:
        """A filter that goes on from here by itself."""
        return copy(self)

    def step(self, evidence: Evidence = None) -> None:
        """Move to the next slice, and take in its evidence. The first is slice 0. A failure changes nothing."""
        case = self._slices.encoder.case(evidence)
        has_ended = bool(self._restricted) and self._ends(self._restricted.intersection(case.names))
        log_total, self._posteriors, self._belief = self._slices.forward(self.slices, self._belief, case)
        self.slices += 1
        self.log_probability += log_total
        self._has_ended = has_ended

    def marginals(self, variables: Variables = None) -> Marginals:
        """The posteriors in the latest slice. Before the first step, they are the priors of slice 0."""
        return (
            self._model.label(self._posteriors, self.slices - 1, variables)
            if self.slices
            else self.predict(1, variables)
        )

    def predict(self, steps: int = 1, variables: Variables = None) -> Marginals:
        """The posteriors so many slices after the latest. The filter stays where it is."""
        if not hasattr(steps, "__index__") or steps < 0:
            raise InputError(f"predict takes a whole number of steps, from 0 up, and not {steps!r}")
        ahead = self.copy()
        for _ in range(steps):
            ahead.step()
        return ahead.marginals(variables)

    def state(self) -> dict[str, Any]:
        """All that the filter holds, fit for JSON. `model.filter(state)` goes on from it."""
        return {
            "carried": list(self._slices.timeline.carried),
            "states": self._states(),
            "slices": self.slices,
            "log_probability": self.log_probability,
            "belief": [cell if cell > -math.inf else None for cell in self._belief.cells],
            "in_logs": self._belief.in_logs,
            "posteriors": list(self._posteriors),
            "has_ended": self._has_ended,
        }

    def _states(self) -> list[list[str]]:
        """Each variable with its states, the targets first. In another order, the saved numbers would mean others."""
        states = self._slices.encoder.states
        return [[name, *states[name]] for name in dict.fromkeys([*self._slices.targets, *states])]

    def _restore(self, state: Mapping[str, Any]) -> None:
        slices = self._slices
        try:
            cells = [-math.inf if cell is None else float(cell) for cell in state["belief"]]
            self._belief, self._has_ended = Belief(cells, bool(state["in_logs"])), bool(state["has_ended"])
            self.slices, self.log_probability = int(state["slices"]), float(state["log_probability"])
            self._posteriors = list(map(float, state["posteriors"]))
            shares = list(map(math.exp, cells)) if self._belief.in_logs else cells
            states = sum(len(slices.encoder.states[name]) for name in slices.targets) if self.slices else 0
            fits = tuple(state["carried"]) == slices.timeline.carried and self.slices >= 0
            fits = fits and list(map(list, state["states"])) == self._states()
            fits = fits and (len(cells), len(self._posteriors)) == (slices.size, states)
            fits = fits and min(shares) >= 0 and abs(sum(shares) - 1) < 1e-6
        except (LookupError, TypeError, ValueError, OverflowError):
            fits = False
        if not fits:
            raise InputError("this is not the state() of a filter of this model")

    def _ends(self, names: frozenset[str]) -> bool:
        """Check the evidence on variables that belong to one end. Return whether it marks the last slice."""
        if self._has_ended:
            raise InputError("a terminal variable was observed, so that slice was the last; observe it in a copy()")
        for name in names.intersection(self._slices.timeline.first_only) if self.slices else ():
            raise not_carried(name)
        return not names.isdisjoint(self._slices.timeline.terminals)


def not_carried(name: str) -> InputError:
    return InputError(f"a filter knows {name!r} only in slice 0; to carry it along, name it in --targets")
