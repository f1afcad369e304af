"""The calls that a compiled temporal model offers."""

from collections.abc import Mapping
from copy import copy
from functools import cache, partial
from typing import Any, NoReturn

from ..circuit import Floats
from ..engine import Engine
from ..errors import InputError
from ..evidence import Encoder
from ..hints import ByVariable, Variables
from ..labels import Marginals, labeller
from ..model import Model
from .filtering import Filter, not_carried
from .sequences import Observations, Path, decoded, smoothed
from .slices import Slices


class TemporalModel(Model):
    """Exact inference on sequences of any length. Calls carry nothing over, and any thread may make them.

    A sequence has columns as a batch does, and a row for each slice.
    """

    def __init__(self, engine: Engine) -> None:
        self.slices = slices = Slices(engine)
        super().__init__(copy(engine))
        self.VARIABLES = dict(slices.encoder.states)
        self.engine.encoder = _TimelessEncoder(engine.compiled)
        self._labeller = cache(partial(labeller, [(name, self.VARIABLES[name]) for name in slices.targets]))

    def __repr__(self) -> str:
        return f"<Model {self.compiled.name!r}: temporal, {len(self.VARIABLES)} variables>"

    def filter(self, state: Mapping[str, Any] | None = None) -> Filter:
        """A new stream, before its first slice, or one that goes on from the `state()` of another."""
        return Filter(self, state)

    def smooth(self, sequence: Any, variables: Variables = None) -> ByVariable[Floats]:
        """`{variable: array of shape (slices, states)}`: the posteriors given the whole sequence."""
        names = self.slices.targets if variables is None else self.slices.encoder.variables(variables)
        return smoothed(self.slices, names, Observations(self.slices, self.slices.encoder.batch(sequence)))

    def decode(self, sequence: Any) -> Path:
        """`{variable: array of states}`, the likeliest path of all variables together, and ln P(that | sequence)."""
        return decoded(self.slices, Observations(self.slices, self.slices.encoder.batch(sequence)))

    def label(self, posteriors: list[float], number: int, variables: Variables) -> Marginals:
        """Put names on the posteriors that a filter holds for a slice."""
        marginals, first_only = self._labeller()(posteriors), self.slices.timeline.first_only
        if variables is None and not first_only:
            return marginals
        for name in first_only if number else ():
            marginals.pop(name, None)
        names = tuple(marginals) if variables is None else self.slices.encoder.variables(variables)
        for name in (name for name in names if name not in marginals):
            raise not_carried(name) if name in first_only else InputError(f"{name!r} is not among the --targets")
        return {name: marginals[name] for name in names}


class _TimelessEncoder(Encoder):
    """Every question of an ordinary model encodes its evidence, and would then be answered from one slice."""

    def case(self, evidence: Any) -> NoReturn:
        raise InputError(
            "the model is temporal, so use filter(), smooth() or decode(); for any other question, compile an "
            "ordinary network of N slices with --unroll N (unroll=N in Python)"
        )

    def batch(self, cases: Any) -> NoReturn:
        self.case(None)
