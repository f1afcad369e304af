"""What a compiled model must be able to answer, and so what the compiler may prune, fold or build in."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bncompile.compiler.noisy_max import is_factored
from bncompile.compiler.options import NameList
from bncompile.compiler.subject import Subject
from bncompile.errors import CompileError
from bncompile.ir import Factor, Gate, Scope
from bncompile.ir.factors import AnyFactor
from bncompile.ir.interventions import intervened
from bncompile.ir.temporal import needs_unrolling
from bncompile.runtime.compiled import PAYOFFS, UTILITY, Decisions, indicator_slots
from bncompile.runtime.errors import InputError
from bncompile.runtime.evidence import Evidence
from bncompile.runtime.findings import finding_weights
from bncompile.runtime.names import Resolver, is_missing, is_single, spelling, suggestion
from bncompile.runtime.readings import observed_position

_MAX_TUNED = 1 << 20
"""`--tunable all` leaves out a noisy-MAX node whose table would be larger."""


@dataclass(frozen=True)
class Request:
    """The options' lists with their names resolved. A command narrows it with `replace` and `under_evidence`."""

    subject: Subject
    targets: tuple[str, ...]
    observed: tuple[str, ...] | None
    """None stands for any of the network's variables."""
    tunable: tuple[str, ...]
    maximised: tuple[str, ...]
    evidence: Mapping[str, Any] = field(default_factory=dict)
    """That of the one question which will be asked, if it is known."""
    builds_in_findings: bool = False
    """Whether the model may be right only under that evidence. Its findings then add no width."""
    cases: int | None = None
    """How many cases will run. None stands for a model that is compiled to be kept."""
    hidden: frozenset[int] = frozenset()
    """The gates that cannot be observed, even where any variable can."""
    decisions: Decisions | None = None
    """What the runtime must know of an influence diagram, once its decisions have their tables."""
    payoffs: tuple[Factor, ...] = ()
    """The utilities of that diagram, scaled as `decisions` says. Each table has a last axis for the `PAYOFFS`."""

    @classmethod
    def of(cls, subject: Subject) -> "Request":
        options, network, names = subject.options, subject.network, subject.states
        if network.temporal is not None:
            raise needs_unrolling("this")
        targets = tuple(names) if options.targets is None else variables_named(options.targets, subject, "--targets")
        if not targets:
            raise CompileError("--targets names nothing; leave it out to keep every variable")
        observed = None if options.observed is None else variables_named(options.observed, subject, "--observed")
        maximised = _named_or_all(options.map, network.positions, "--map", network.positions)
        return cls(subject, targets, observed, _tunable(subject), maximised)

    def under_evidence(self, evidence: Evidence) -> "Request":
        """Return the request for one question, which observes just this evidence."""
        resolved = resolved_evidence(self.subject, evidence, "evidence")
        allowed = self.subject.states if self.observed is None else set(self.observed)
        for name in resolved:
            if name not in allowed:
                raise CompileError(f"there is evidence on {name!r}, but --observed does not list it")
        return replace(self, observed=tuple(resolved), evidence=resolved, cases=1)

    def positions(self, names: Iterable[str]) -> Scope:
        """Return the positions of the network variables among some names, in file order."""
        positions = self.subject.network.positions
        return tuple(sorted(positions[name] for name in names if name in positions))

    @cached_property
    def exposed(self) -> Scope:
        """The network variables that get indicators, and so can be observed or asked for."""
        if self.observed is None:
            return tuple(v for v in range(len(self.subject.network.variables)) if v not in self.hidden)
        return self.positions({*self.targets, *self.observed, *self.maximised})

    @cached_property
    def queries(self) -> tuple[str, ...]:
        """The queries that get circuits, in the order of their sources."""
        used = {*self.targets, *(self.observed or ())}
        if self.observed is None and used.isdisjoint(self.subject.queries):
            return tuple(self.subject.queries)  # They were given for a reason, and the one left is to observe them.
        return tuple(name for name in self.subject.queries if name in used)

    @cached_property
    def query_units(self) -> list[tuple[str, ...]]:
        """The queries one by one, except that those which were written for each vertex or edge stay together."""
        units: dict[object, list[str]] = {}
        for name in self.queries:
            units.setdefault(self.subject.queries[name].family or name, []).append(name)
        return list(map(tuple, units.values()))

    @cached_property
    def query_states(self) -> dict[str, tuple[str, ...]]:
        """The states of each query, and last those of a diagram's total utility, which the runtime takes for one."""
        return {name: self.subject.states[name] for name in self.queries} | (
            {UTILITY: PAYOFFS} if self.decisions else {}
        )

    @property
    def indicators(self) -> list[range]:
        """The slots of the indicators of each exposed variable, and then of each query."""
        sizes = [self.subject.network.sizes[v] for v in self.exposed]
        return indicator_slots(sizes + list(map(len, self.query_states.values())))

    @cached_property
    def findings(self) -> dict[int, int]:
        """The position of the state that every case observes, for each variable whose finding is built in."""
        positions, states = self.subject.network.positions, self.subject.states
        return {
            positions[name]: states[name].index(state)
            for name, state in (self.evidence.items() if self.builds_in_findings else ())
            if name in positions and isinstance(state, str) and state in states[name]
        }


def resolved_evidence(subject: Subject, evidence: Evidence, option: str) -> dict[str, Any]:
    """Return evidence by resolved name. A single state is spelled as the network does, and missing is None."""

    def resolved(name: str, finding: Any) -> Any:
        if type(finding) is str and finding in subject.states[name]:
            return finding
        if is_missing(finding):
            return None
        domain = subject.vocabulary.domain(name)
        if isinstance(finding, Iterator):  # It is read here, and again when the case runs.
            finding = list(finding)
        finding_weights(domain, finding)  # A mistyped state is reported before any work is done.
        return (
            domain.states[observed_position(domain, finding)] if is_single(finding) else domain.find(finding) or finding
        )

    try:
        return {name: resolved(name, finding) for name, finding in subject.vocabulary.by_name(evidence).items()}
    except InputError as error:
        raise CompileError(f"{option}: {error}") from None


def under_actions(subject: Subject, actions: Evidence) -> Subject:
    """Return the subject under Pearl's do()."""
    network, states = subject.network, {}
    for name, state in resolved_evidence(subject, actions, "--do").items():
        if name in subject.queries:
            raise CompileError(f"--do: {name!r} is a query, and only a variable can be set")
        states[network.positions[name]] = subject.vocabulary.domain(name).position(state)
    return replace(subject, network=intervened(network, states)) if states else subject


def variables_named(listed: NameList, subject: Subject, option: str) -> tuple[str, ...]:
    """Return the distinct variables and queries in a list, in which `cut` stands for each query `cut(x)`."""
    families = subject.vocabulary.families
    names = named(listed, subject.states | families, option)
    return tuple(dict.fromkeys(member for name in names for member in families.get(name, [name])))


def named(listed: NameList, valid: Collection[str], option: str) -> tuple[str, ...]:
    """Return the distinct names in a list. An entry is split at commas unless it is a name as it stands."""
    names: list[str] = []
    resolver = Resolver(valid)
    for entry in () if listed is None else resolver.listed(listed):
        if (found := resolver.find(entry)) is not None:
            names.append(found)
        else:
            names += filter(None, map(str.strip, entry.split(","))) if isinstance(entry, str) else [spelling(entry)]
    for name in names:
        if name not in valid:
            raise CompileError(f"{option}: there is no variable {name!r}; {suggestion(name, valid)}")
    return tuple(dict.fromkeys(names))


def _named_or_all(listed: NameList, valid: Collection[str], option: str, every: Iterable[str]) -> tuple[str, ...]:
    """The word "all" stands for `every`, unless it is a name itself."""
    names = () if listed is None else named(listed, {"all": None} | dict.fromkeys(valid), option)
    return tuple(every) if "all" in names and "all" not in valid else names


def _is_worth_tuning(factor: AnyFactor) -> bool:
    """Return whether `--tunable all` takes in a factor. A gate holds no probabilities."""
    return not isinstance(factor, Gate) and not is_factored(factor, _MAX_TUNED)


def _tunable(subject: Subject) -> tuple[str, ...]:
    network, positions = subject.network, subject.network.positions
    tables = (name for name, v in positions.items() if not network.directed or _is_worth_tuning(network.factors[v]))
    names = _named_or_all(subject.options.tunable, positions, "--tunable", tables)
    for name in names if not network.normalised else ():
        if not network.directed or not np.allclose(network.table(positions[name]).sum(-1), 1, 0, 1e-5):
            raise CompileError(f"{name!r} has no table of probabilities, so it cannot be tuned or intervened on")
    return names
