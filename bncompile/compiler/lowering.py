"""Lowers a network to the plain factors that a circuit multiplies, leaving out those that cannot matter."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bncompile.base.walks import reached
from bncompile.compiler.noisy_max import chain, is_factored, may_underflow
from bncompile.compiler.scaling import scaled
from bncompile.compiler.states import Possible, possible_states, restricted
from bncompile.errors import CompileError
from bncompile.ir import Factor, Gate, Network, NoisyMax, Scope
from bncompile.planner import Problem

if TYPE_CHECKING:
    from bncompile.compiler.gates.choice import Chooser
    from bncompile.compiler.gates.diagrams import Diagram


@dataclass(frozen=True)
class FactorGraph:
    """Factors over the network's variables and, numbered after them, hidden ones.

    Sizes and tables count only the states that are `possible`. No partial sum of products exceeds one, which is
    what lets the runtime tell when it has underflowed; the true total is `exp(log_scale)` times theirs.
    """

    sizes: tuple[int, ...]
    variables: Scope
    factors: tuple[Factor, ...]
    directed: bool
    """Whether each factor belongs to the last variable of its scope."""
    possible: Possible
    fixed: frozenset[int]
    """The variables that a finding has left with one state. They join no factors together."""
    log_scale: float
    determined: frozenset[int]
    """The gates and their hidden variables, whose states follow from those of the others."""
    diagrams: tuple["Diagram", ...]
    """Each sums out the variables that it tests, and its result takes the place of its output's factor."""
    joints: Mapping[int, Scope] = field(default_factory=dict)
    """Variables with a state for each cell of a table over others. Their indicators are that table."""

    def is_spanned_by(self, exposed: Iterable[int]) -> bool:
        """Return whether the states of these variables leave nothing to sum over."""
        return self.determined.union(exposed).issuperset(self.variables)

    def problem(self, maximised: Iterable[int] = ()) -> Problem:
        """Return what the planner sees: the scope of each factor, then that of each variable's indicators."""
        parents = None
        if self.directed and not self.fixed:
            family = {factor.scope[-1]: factor.scope[:-1] for factor in self.factors}
            parents = tuple(family.get(v, ()) for v in range(len(self.sizes)))
        scopes = (*(factor.scope for factor in self.factors), *((v,) for v in self.variables))
        scopes += tuple(self.joints.values())
        if self.diagrams:
            from bncompile.compiler.gates.diagrams import tested

            scopes = tuple(filter(tested(self.diagrams).isdisjoint, scopes))
        if self.fixed:
            scopes = tuple(tuple(v for v in scope if v not in self.fixed) for scope in scopes)
        return Problem(self.sizes, scopes, parents, frozenset(maximised) - self.fixed)


def lower(
    network: Network,
    needed: Iterable[int],
    tunable: Collection[int] = (),
    whole: Collection[int] = (),
    findings: Mapping[int, int] | None = None,
    maximised: Collection[int] = (),
    chooser: "Chooser | None" = None,
) -> FactorGraph:
    """Return the factors that determine the joint of the `needed` variables. Those in `whole` keep all their states.

    A `chooser` may turn gates into decision diagrams, which test no variable that is `whole` or `maximised`.
    """
    sizes, needed, tunable, findings = list(network.sizes), set(needed), set(tunable), findings or {}
    kept = ancestral(network, needed) if network.normalised else range(len(network.factors))
    factors: list[Factor] = []
    gates: list[Gate] = []
    for i in kept:
        factor = network.factors[i]
        if isinstance(factor, Factor):
            factors.append(factor)
        elif isinstance(factor, Gate) and i not in tunable:
            gates.append(factor)
        elif i in tunable and isinstance(factor, NoisyMax) and may_underflow(factor):
            name = network.variables[i].name
            raise CompileError(f"the full table of {name!r} has entries too small for a double, so it cannot be tuned")
        elif i not in tunable and isinstance(factor, NoisyMax) and is_factored(factor):
            factors += chain(factor, sizes)
        else:
            factors.append(Factor(factor.scope, network.table(i)))
    links: list[Factor] = []
    diagrams: list[Diagram] = []
    if gates:
        from bncompile.compiler.gates.diagrams import tested
        from bncompile.compiler.gates.lowering import Surroundings, lower_gates

        shared = {*whole, *maximised, *(parent for factor in factors for parent in factor.scope[:-1])}
        roots = {factor.scope[0]: factor for factor in factors if len(factor.scope) == 1}
        constants = _constants((factor for v, factor in roots.items() if v not in tunable), findings)
        links, diagrams = lower_gates(gates, sizes, Surroundings(needed, shared, roots, constants), chooser)
        factors += links
        if diagrams:
            whole = {*whole, *tested(diagrams), *(diagram.output for diagram in diagrams)}
    variables = sorted(factor.scope[-1] for factor in factors) if network.directed else range(len(sizes))
    log_scale = 0.0
    if not network.normalised:
        factors, log_scale = scaled(factors, network.sizes, network.directed, tunable)

    possible = possible_states([f for f in factors if tunable.isdisjoint(f.scope[-1:])], whole, findings)
    if possible:
        factors = [Factor(f.scope, restricted(f.table, f.scope, possible)) for f in factors]
        sizes = [len(possible[v]) if v in possible else size for v, size in enumerate(sizes)]
    fixed = frozenset(possible.keys() & findings.keys())
    return FactorGraph(
        sizes=tuple(sizes),
        variables=tuple(variables),
        factors=tuple(factors),
        directed=network.directed,
        possible=possible,
        fixed=fixed,
        log_scale=log_scale,
        determined=frozenset(link.scope[-1] for link in links),
        diagrams=tuple(diagrams),
    )


def _constants(priors: Iterable[Factor], findings: Mapping[int, int]) -> dict[int, bool]:
    """Return the value of each root with two states that has a finding, or a table that allows only one."""
    constants = {}
    for prior in priors:
        (v,) = prior.scope
        if len(prior.table) == 2 and (v in findings or not prior.table.all()):
            constants[v] = bool(findings.get(v, prior.table[1]))
    return constants


def relevant(network: Network, needed: Iterable[int]) -> list[int]:
    """Return the network's variables on which the joint of the needed ones depends."""
    return ancestral(network, needed) if network.normalised else list(range(len(network.variables)))


def ancestral(network: Network, needed: Iterable[int]) -> list[int]:
    """Return the needed variables and their ancestors. The others are barren: their tables sum to one."""
    starts = set(needed) or {network.parents.index(())}  # A plan needs something to multiply.
    return sorted(reached(starts, network.parents.__getitem__))
