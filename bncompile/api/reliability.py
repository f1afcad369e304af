"""Answers one question about a top event, compiling no more than the top and what can fail."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Unpack

from bncompile.api.watching import Watched
from bncompile.compiler.failures import is_event, is_function
from bncompile.compiler.lowering import ancestral
from bncompile.compiler.options import Keywords, Options
from bncompile.compiler.pipeline import Compilation
from bncompile.compiler.request import Request, under_actions, variables_named
from bncompile.compiler.subject import Subject
from bncompile.errors import CompileError
from bncompile.runtime.backends.numpy.backend import NumpyBackend
from bncompile.runtime.engine import Engine
from bncompile.runtime.evidence import Evidence
from bncompile.runtime.model import Model
from bncompile.runtime.questions.cut_sets import CutSet
from bncompile.runtime.questions.importance import Importances

_PASSES = 3
"""Either question runs about this many cases."""


@dataclass(frozen=True)
class TopEvent:
    """A state of a variable or a query under some evidence, with a model that was compiled for one question."""

    name: str
    state: str
    request: Request
    model: Model

    @classmethod
    def for_importance(cls, request: Request, variable: Any, state: Any) -> "TopEvent":
        """Keep the components or, in a network that has none, all variables with two states. --targets picks some."""
        name, state = _resolved(request.subject, variable, state)
        network = request.subject.network
        components = network.failed or [variable.name for variable in network.variables if len(variable.states) == 2]
        wanted = filter(set(request.targets).__contains__, components)
        return cls(name, state, request, model_for(request, [name, *wanted]))

    @classmethod
    def for_cut_sets(cls, request: Request, variable: Any, state: Any) -> "TopEvent":
        """Keep the events below the top, which must decide it."""
        name, state = _resolved(request.subject, variable, state)
        network = request.subject.network
        if not (network.directed and network.normalised):
            raise CompileError("cut sets need independent events, which a network of weights does not have")
        causes = ancestral(network, request.subject.variables_read(name))
        for v in causes:
            if not is_event(network, v) and not is_function(network, v):
                why = "depends on its parents by chance" if network.parents[v] else "has more than two states"
                raise CompileError(
                    f"cut sets need independent events with two states, but {network.variables[v].name!r} {why}; "
                    "importance needs no such thing"
                )
        events = [network.variables[v].name for v in causes if is_event(network, v)]
        return cls(name, state, request, model_for(request, [name, *events]))

    def importance(self) -> Importances:
        return self.model.importance(self.name, self.state, self.request.evidence)

    def cut_sets(self, count: int) -> list[CutSet]:
        return self.model.cut_sets(self.name, self.state, count, self.request.evidence)

    def posterior(self) -> dict[str, float]:
        return self.model.posterior(self.name, self.request.evidence)

    def probability(self) -> float:
        return self.posterior()[self.state]


def model_for(request: Request, targets: Iterable[str]) -> Model:
    """Compile for a few cases, with just these targets."""
    request = replace(request, targets=tuple(dict.fromkeys(targets)), tunable=(), maximised=(), cases=_PASSES)
    return Model(Engine(Compilation(request).compiled, Watched(NumpyBackend())))


def _resolved(subject: Subject, variable: Any, state: Any) -> tuple[str, str]:
    """Return the name and the state of a top event. The default state is true."""
    names = variables_named([variable], subject, "the top event")
    if len(names) != 1:
        raise CompileError(f"the top event is one variable or query, but {variable!r} stands for {len(names)}")
    domain, states = subject.vocabulary.domain(names[0]), subject.states[names[0]]
    if state is None and (len(states) != 2 or domain.find(True) is None):
        raise CompileError(f"say which state is the top event, as in {names[0]}={states[-1]}")
    return names[0], states[domain.position(True if state is None else state)]


def importance(
    source: Any,
    variable: Any,
    state: Any = None,
    evidence: Evidence = None,
    *,
    do: Evidence = None,
    **options: Unpack[Keywords],
) -> Importances:
    """Return what `Model.importance` does, compiling only what it needs. The state is true by default."""
    request = Request.of(under_actions(Subject.read(source, Options(**options)), do)).under_evidence(evidence)
    return TopEvent.for_importance(request, variable, state).importance()


def cut_sets(
    source: Any,
    variable: Any,
    state: Any = None,
    k: int = 20,
    evidence: Evidence = None,
    *,
    do: Evidence = None,
    **options: Unpack[Keywords],
) -> list[CutSet]:
    """Return what `Model.cut_sets` does, compiling only what it needs. The state is true by default."""
    request = Request.of(under_actions(Subject.read(source, Options(**options)), do)).under_evidence(evidence)
    return TopEvent.for_cut_sets(request, variable, state).cut_sets(k)
