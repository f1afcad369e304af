"""The model that the Python API returns: the runtime's, with what the compiler knows about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from bncompile.circuit.public import ArithmeticCircuit
from bncompile.compilation import Compilation
from bncompile.ir import Network
from bncompile.options import FilePath
from bncompile.planner import Plan
from bncompile.targets.numpy.engine import Engine
from bncompile.targets.numpy.evaluator import Evaluator, EvaluatorType
from bncompile.targets.numpy.model import Model


@dataclass(frozen=True)
class NamedPlan(Plan):
    """The planner numbers variables. This plan can also say what they are called."""

    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, compilation: Compilation) -> Self:
        plan = compilation.plan
        own = {field: getattr(plan, field) for field in Plan.__dataclass_fields__}
        return cls(**own, names=tuple(compilation.variable_names))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from bncompile.views.notebook import plan_bundle

        return plan_bundle(self, self.names)


class InspectableModel(Model):
    """A loaded model has neither `network` nor `plan`, and one with other parameters has no `network`."""

    network: Network | None = None
    plan: NamedPlan | None = None

    @classmethod
    def of(cls, compilation: Compilation, evaluator_type: EvaluatorType = Evaluator) -> Self:
        model = cls(Engine(compilation.compiled, evaluator_type))
        model.network, model.plan = compilation.network, NamedPlan.of(compilation)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {"network": self.network, "plan": self.plan}

    @cached_property
    def circuit(self) -> ArithmeticCircuit:
        """That of the network alone."""
        return ArithmeticCircuit(self.compiled, self.compiled.variants[0])

    @cached_property
    def query_circuits(self) -> dict[str, ArithmeticCircuit]:
        """For each query, the circuit of the network with that query as one more variable."""
        variants = {name: self.compiled.variants[self.engine.variant([name], frozenset())] for name in self.QUERIES}
        return {name: ArithmeticCircuit(self.compiled, variant) for name, variant in variants.items()}

    def with_parameters(self, tables: Mapping[Any, Any]) -> Self:
        model = super().with_parameters(tables)
        model.plan = self.plan
        return model

    def save(self, path: FilePath) -> None:
        """Write a `.npz` for `bncompile.load`."""
        self.circuit.save(path)
