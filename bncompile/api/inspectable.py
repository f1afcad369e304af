"""The model that the Python API returns: the runtime's, with what the compiler knows about it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from bncompile.base.files import FilePath
from bncompile.circuit.public import ArithmeticCircuit
from bncompile.compiler.pipeline import Compilation
from bncompile.ir import Network
from bncompile.ir.interventions import with_tables
from bncompile.planner import Plan
from bncompile.runtime.backends.protocol import Backend
from bncompile.runtime.circuit import Floats
from bncompile.runtime.engine import Engine
from bncompile.runtime.errors import InputError
from bncompile.runtime.hints import Variables
from bncompile.runtime.model import Model
from bncompile.runtime.temporal.filtering import Filter
from bncompile.runtime.temporal.sequences import Path
from bncompile.runtime.temporal.temporal_model import TemporalModel

_NOT_TEMPORAL = "the model is not temporal; leave out --unroll, or name the two slices of its network with --slices"


class InspectableModel(Model):
    """A loaded model has neither `network` nor `plan`."""

    plan: Plan | None = None
    _untuned: Network | None = None
    """The network that was compiled, with the tables that it had then."""

    @staticmethod
    def of(compilation: Compilation, backend: Backend) -> "InspectableModel":
        model = model_for(Engine(compilation.compiled, backend))
        model.network = model._untuned = compilation.whole
        model.plan = replace(compilation.plan, names=tuple(compilation.variable_names))
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {"_untuned": self._untuned, "plan": self.plan}

    @cached_property
    def network(self) -> Network | None:
        """The network with this model's tables. It is made on first use, so that tuning does not pay for it."""
        if self._untuned is None or not self.compiled.tunable:
            return self._untuned
        return with_tables(self._untuned, self.compiled.tunable_tables(self.compiled.parameters()))

    @cached_property
    def circuit(self) -> ArithmeticCircuit:
        """The circuit of the network without its queries."""
        return ArithmeticCircuit.of(self.compiled)

    @cached_property
    def query_circuits(self) -> dict[str, ArithmeticCircuit]:
        """For each query, the circuit of the network with that query as one more variable."""
        return {name: ArithmeticCircuit.of(self.compiled, name) for name in self.QUERIES}

    def with_parameters(self, tables: Mapping[Any, Any]) -> Self:
        model = super().with_parameters(tables)
        model.plan, model._untuned = self.plan, self._untuned
        return model

    def save(self, path: FilePath) -> None:
        """Write a `.npz` for `bncompile.load`."""
        self.circuit.save(path)

    def filter(self, state: Mapping[str, Any] | None = None) -> Filter:
        """A new stream of a temporal model, or one that goes on from the `state()` of another."""
        raise InputError(_NOT_TEMPORAL)

    def smooth(self, sequence: Any, variables: Variables = None) -> dict[str, Floats]:
        """The posteriors of a temporal model in each slice, given the whole sequence."""
        raise InputError(_NOT_TEMPORAL)

    def decode(self, sequence: Any) -> Path:
        """The likeliest path of a temporal model, and the log of its posterior."""
        raise InputError(_NOT_TEMPORAL)


class InspectableTemporalModel(TemporalModel, InspectableModel):
    """Its `plan` and its `circuit` are those of the slice which repeats."""


def model_for(engine: Engine) -> InspectableModel:
    return InspectableModel(engine) if engine.compiled.timeline is None else InspectableTemporalModel(engine)
