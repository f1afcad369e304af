"""Answers one question, compiling no more than it needs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, Unpack

from bncompile import memory
from bncompile.cluster import distribute
from bncompile.compilation import Compilation
from bncompile.errors import CompileError, TooLarge
from bncompile.frontend import as_network
from bncompile.ir import Network, NoisyMax
from bncompile.options import Keywords, Options
from bncompile.progress import track
from bncompile.roles import named
from bncompile.targets.numpy.circuit import Floats
from bncompile.targets.numpy.engine import Engine
from bncompile.targets.numpy.evaluator import Evaluator
from bncompile.targets.numpy.labels import Marginals
from bncompile.targets.numpy.model import Model
from bncompile.targets.numpy.semirings import Semiring

if TYPE_CHECKING:
    from distributed import Client

ONE_OFF_EFFORT = 1
"""A longer search would cost more than it saves on a single case."""
_LONG_SECONDS = 10
_TICK_TERMS = 1 << 28


@dataclass(frozen=True)
class Inference:
    log_probability: float
    """Of the evidence."""
    marginals: Marginals = field(default_factory=dict)
    assignment: dict[str, str] | None = None
    """The most probable explanation, or the marginal MAP, if one was asked for."""
    log_posterior: float | None = None
    """Of that assignment, given the evidence."""


def infer(
    source: Any,
    variables: Sequence[str] = (),
    evidence: Mapping[str, Any] | None = None,
    *,
    do: Mapping[str, Any] | None = None,
    mpe: bool = False,
    client: "Client | None" = None,
    **options: Unpack[Keywords],
) -> Inference:
    """The posteriors of `variables` (by default, of all variables and queries), under evidence and do().

    With `mpe`, their states in the most probable explanation instead; with the option `map`, that set's MAP.
    With a Dask `client`, its workers sum the pieces of a conditioned circuit.
    """
    evidence, do, given = evidence or {}, do or {}, Options(**options)
    if mpe and given.map:
        raise CompileError("--mpe maximises over all variables and --map over some; choose one")
    network = as_network(source, given.encoding)
    known = dict.fromkeys([*network.positions, *Compilation(network, given).queries])
    asked = named(list(variables) or given.map or given.targets or list(known), known, "target")
    observed = named(list(evidence), known, "evidence")
    narrowed: Keywords = {
        "targets": list(network.positions) if mpe else asked,
        "observed": observed,
        "tunable": named(list(do), network.positions, "--do"),
    }
    if mpe and any(isinstance(factor, NoisyMax) for factor in network.factors):
        narrowed["map"] = list(network.positions)
    model = Model(Engine(_one_off(network, options | narrowed, evidence).compiled, _Watched))
    if do:
        model = model.intervene(do)
    with distribute(model, client) as model:
        if mpe or given.map:
            assignment, log_posterior = (
                model.mpe(evidence) if mpe else model.map(named(given.map, known, "--map"), evidence)
            )
            shown = {name: assignment[name] for name in asked if name in assignment}
            return Inference(model.log_probability(evidence), {}, shown, log_posterior)
        encoder = model.engine.encoder
        log_probability, posteriors = model.engine.marginals(tuple(asked), encoder.case(evidence))
        return Inference(log_probability, {name: dict(zip(encoder.states[name], posteriors[name])) for name in asked})


def _one_off(network: Network, options: Keywords, evidence: Mapping[str, Any]) -> Compilation:
    """Builds the findings in, and searches longer for a plan only where the quick one would take long to run."""
    findings = {
        v: variable.states.index(state)
        for v, variable in enumerate(network.variables)
        if isinstance(state := evidence.get(variable.name), str) and state in variable.states
    }
    if "effort" not in options:
        quick = Compilation(network, replace(Options(**options), effort=ONE_OFF_EFFORT), findings)
        with suppress(TooLarge):
            if memory.seconds(quick.plan) < _LONG_SECONDS:
                return quick
    return Compilation(network, Options(**options), findings)


class _Watched(Evaluator):
    """Sums the pieces of a long case about a second's worth at a time, so that they can be tracked."""

    def run(self, semiring: Semiring, weights: Floats, pieces: range) -> Floats:
        run, step = super().run, max(_TICK_TERMS // (self.circuit.terms + 1), 1)
        if len(pieces) <= step or self.circuit.max_level is not None:
            return run(semiring, weights, pieces)
        starts = track(range(0, len(pieces), step), "Summing pieces")
        return reduce(semiring.plus, (run(semiring, weights, pieces[start : start + step]) for start in starts))
