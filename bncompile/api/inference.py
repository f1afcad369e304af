"""Answers one question, compiling no more than it needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, Unpack

from bncompile.api.diagnosing import clashing_findings, conflict_within, influences_on, ranking_for
from bncompile.api.explaining import likeliest_assignments, likeliest_worlds
from bncompile.api.watching import one_off_model
from bncompile.compiler.exposure import in_parts
from bncompile.compiler.options import Keywords, NameList, Options
from bncompile.compiler.request import Request, under_actions, variables_named
from bncompile.compiler.subject import Subject
from bncompile.errors import CompileError
from bncompile.runtime.backends.numpy.interpreter import Interpreter
from bncompile.runtime.compiled import TRUTH_STATES
from bncompile.runtime.errors import ImpossibleEvidence
from bncompile.runtime.evidence import Evidence
from bncompile.runtime.labels import Marginals
from bncompile.runtime.questions.explanation import Assignment
from bncompile.runtime.questions.marginals import mean, some_marginals

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Inference:
    """What `infer` found. Whatever was not asked for is empty or None."""

    log_probability: float
    """The log of the probability of the evidence."""
    marginals: Marginals = field(default_factory=dict)
    assignment: dict[str, str] | None = None
    """The most probable explanation, or the marginal MAP, if one was asked for."""
    log_posterior: float | None = None
    """The log of that assignment's probability, given the evidence."""
    expectations: dict[str, float] = field(default_factory=dict)
    """The mean of each numeric query among the marginals."""
    influences: dict[str, Marginals] | None = None
    """For each variable to `explain`, its posterior without each finding, the most influential first."""
    conflict: float | None = None
    explanations: list[Assignment] | None = None
    ranking: dict[str, float] | None = None
    """The bits that each further observation would tell, per cost, the best first."""

    @property
    def likeliest(self) -> dict[str, str]:
        """The likeliest state of each variable among the marginals."""
        return {name: max(posterior, key=posterior.__getitem__) for name, posterior in self.marginals.items()}


def infer(
    source: Any,
    variables: NameList = (),
    evidence: Evidence = None,
    *,
    do: Evidence = None,
    mpe: bool = False,
    explain: bool = False,
    conflict: bool = False,
    explanations: int | None = None,
    rank: bool = False,
    among: NameList = None,
    costs: Mapping[Any, Any] | None = None,
    client: "Client | None" = None,
    **options: Unpack[Keywords],
) -> Inference:
    """Return the posteriors of `variables` (by default, of all variables and queries), under evidence and do().

    With `mpe`, it returns their states in the most probable explanation instead, and with the option `map`, that
    set's MAP. `explain`, `conflict`, `explanations` and `rank` add what those calls of a model give for `variables`;
    `among` and `costs` imply `rank`. With a Dask `client`, its workers sum the pieces of a conditioned circuit.
    """
    subject = under_actions(Subject.read(source, Options(**options)), do)
    request = replace(Request.of(subject).under_evidence(evidence), tunable=(), builds_in_findings=True)
    named = variables_named(variables, subject, "target")
    rank = rank or among is not None or bool(costs)
    if (explain or rank) and not named:
        raise CompileError(f"name the variables to {'explain' if explain else 'rank the observations for'}")
    try:
        result = (
            _assignment(request, named, mpe, client)
            if mpe or request.maximised
            else _posteriors(request, named, client)
        )
        return replace(
            result,
            influences=influences_on(request, named, client) if explain else None,
            conflict=conflict_within(request, client) if conflict else None,
            explanations=None if explanations is None else _explanations(request, named, explanations, client),
            ranking=ranking_for(request, named, among, costs or {}, client) if rank else None,
        )
    except ImpossibleEvidence:
        # A circuit whose findings are built in cannot take one back, so it cannot tell which of them clash.
        raise ImpossibleEvidence(findings=partial(clashing_findings, request)) from None


def _posteriors(request: Request, named: tuple[str, ...], client: "Client | None") -> Inference:
    subject = request.subject
    asked = named or _in_file_order(subject, request.targets)
    posteriors: dict[str, list[float]] = {}
    for part in in_parts(replace(request, targets=asked)):
        with one_off_model(part, Interpreter(), client) as model:
            case = model.engine.encoder.case(part.evidence)
            log_probability, found = some_marginals(model.engine, part.targets, case)
        posteriors |= found
    marginals = {name: dict(zip(subject.states[name], posteriors[name])) for name in asked}
    numbers = (name for name in asked if name in subject.queries and subject.states[name] != TRUTH_STATES)
    return Inference(log_probability, marginals, expectations={name: mean(name, marginals[name]) for name in numbers})


def _assignment(request: Request, named: tuple[str, ...], mpe: bool, client: "Client | None") -> Inference:
    """Return the MPE or the MAP, or the part of it that is `named`."""
    if mpe and request.maximised:
        raise CompileError("--mpe maximises over all variables and --map over some; choose one")
    maximised = tuple(request.subject.network.positions) if mpe else request.maximised
    if stranger := next(filterfalse(set(maximised).__contains__, named), None):
        raise CompileError(f"{stranger!r} is not among the variables that {'--mpe' if mpe else '--map'} assigns")
    likeliest = likeliest_worlds if mpe else likeliest_assignments
    log_probability, [(states, log_posterior)] = likeliest(replace(request, targets=maximised), 1, client)
    return Inference(log_probability, {}, {name: states[name] for name in named or maximised}, log_posterior)


def _explanations(request: Request, named: tuple[str, ...], count: int, client: "Client | None") -> list[Assignment]:
    """Return the likeliest assignments to the variables that are named, or else to those of --map, or else to all."""
    if count < 1:
        raise CompileError(f"ask for at least one explanation, not {count}")
    if not (names := named or request.maximised):
        return likeliest_worlds(request, count, client)[1]
    # A plan for MAP does not cover queries.
    is_plannable = request.subject.queries.keys().isdisjoint([*names, *request.evidence])
    return likeliest_assignments(replace(request, targets=names, maximised=names * is_plannable), count, client)[1]


def _in_file_order(subject: Subject, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(set(names).__contains__, subject.states))
