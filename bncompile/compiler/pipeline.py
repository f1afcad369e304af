"""The driver: from a request, through lowering, planning and building, to a compiled model."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from bncompile.compiler.budget import Fitted, Fitting
from bncompile.compiler.building import network_circuit, query_circuit
from bncompile.compiler.exposure import affordable
from bncompile.compiler.lowering import FactorGraph, lower
from bncompile.compiler.options import Options
from bncompile.compiler.packaging import packaged
from bncompile.compiler.platforms import NUMPY, Platform
from bncompile.compiler.query_groups import query_variants
from bncompile.compiler.request import Request
from bncompile.compiler.subject import Subject
from bncompile.ir import Network
from bncompile.planner import Plan
from bncompile.runtime.circuit import Circuit
from bncompile.runtime.compiled import UTILITY, Compiled, Variant

if TYPE_CHECKING:
    from bncompile.logic import Product


class Compilation:
    """One request, with what each pass made of it. A pass runs when its result is first needed.

    `source` is a network in any form with its `options`, or a `Request` that already holds both.
    """

    def __init__(self, source: Any, options: Options | None = None, platform: Platform = NUMPY) -> None:
        if not isinstance(source, Request):
            source = affordable(Request.of(Subject.read(source, options or Options())))
        if source.subject.network.is_diagram:
            from bncompile.compiler.decisions.policies import with_policies

            source = with_policies(source)
        self.request: Request = source
        self.subject = self.request.subject
        self.network, self.queries, self.options = self.subject.network, self.subject.queries, self.subject.options
        self.whole = self.network
        """The network as it was given. Of a temporal one, `network` is a single slice."""
        self.platform = platform._replace(costs=self.options.tuning.costs or platform.costs)
        self.products: dict[tuple[str, ...], Product | Plan] = {}
        """The tree of each circuit with queries that has been built."""

    @cached_property
    def factors(self) -> FactorGraph:
        """The first pass lowers the network to the factors that the request needs."""
        return self._lower(self.network)

    @cached_property
    def plan(self) -> Plan:
        """The second plans the order of their products. Meeting a memory budget takes the third, which builds them."""
        return self._built.plan if self.options.budget else self._fitting.unbudgeted_plan

    @property
    def variant(self) -> Variant:
        """The circuit of the network alone."""
        return self._variant(self._built.circuit, self.factors)

    @cached_property
    def compiled(self) -> Compiled:
        """The last packages the network's circuit with one for each group of queries, and one for marginal MAP."""
        variants = [self.variant]
        variants += query_variants(self.request, self._query_variant)
        if self.request.maximised:
            variants.append(self._map_variant())
        if self.request.decisions:
            variants.append(self._utility_variant())
        return packaged(self.request, variants, self.plan, self.platform.costs)

    def plans(self) -> list[Plan]:
        """Return what each planner offers, the chosen one first and that for marginal MAP last."""
        chosen = self.plan if self.options.budget else self._fitting.likely_plan()
        plans = [chosen, *(plan for plan in self._fitting.alternatives() if plan.planner != chosen.planner)]
        if self.request.maximised:
            constrained = self._map_fitting.likely_plan()
            plans.append(replace(constrained, planner=f"{constrained.planner}, for --map"))
        return plans

    @cached_property
    def variable_names(self) -> list[str]:
        """A name for each variable of the factors, hidden ones included."""
        names = list(self.network.positions)
        return names + [f"(hidden {i + 1})" for i in range(len(self.factors.sizes) - len(names))]

    def _lower(self, network: Network, gates: Iterable[int] = (), read: frozenset[int] = frozenset()) -> FactorGraph:
        """Hidden `gates` are exposed too. The variables that an automaton must `read` keep all their states."""
        request, options = self.request, self.options
        tunable, maximised = request.positions(request.tunable), request.positions(request.maximised)
        chooser = None
        if network.gates and options.chooses_method:
            from bncompile.compiler.gates.choice import Chooser

            chooser = Chooser(request.cases, options)
        return lower(network, read.union(request.exposed, gates), tunable, read, request.findings, maximised, chooser)

    @cached_property
    def _fitting(self) -> Fitting:
        problem = self.factors.problem()
        if self.subject.decomposition is not None:
            self.subject.check_decomposition(problem, self.variable_names)
        return Fitting(self.request, self.platform, problem)

    @cached_property
    def _map_fitting(self) -> Fitting:
        maximised = self.request.positions(self.request.maximised)
        return Fitting(self.request, self.platform, self.factors.problem(maximised))

    @cached_property
    def _built(self) -> Fitted:
        return self._fitting.fit(partial(network_circuit, self.request, self.factors, self.platform.costs))

    def _map_variant(self) -> Variant:
        built = self._map_fitting.fit(partial(network_circuit, self.request, self.factors, self.platform.costs))
        names = tuple(self.network.variables[v].name for v in self.request.positions(self.request.maximised))
        return self._variant(built.circuit, self.factors)._replace(maximised=names)

    def _query_variant(self, names: tuple[str, ...], max_states: int | None) -> Variant:
        if gates := self.subject.gates_of(names):
            return self._boolean_variant(gates)
        graph = self._lower(self.subject.extended_network, read=self.subject.group(names).variables)

        def build(plan: Plan | None, max_terms: int | None) -> Circuit:
            conditioned = plan.conditioned if plan else ()
            circuit, self.products[names] = query_circuit(
                self.request, graph, names, max_states, conditioned, max_terms
            )
            return circuit

        # A query's product has its own tree, so it needs a plan only to know what to condition on.
        if self.options.budget or self.plan.conditioned:
            circuit = Fitting(self.request, self.platform, graph.problem()).fit(build).circuit
        else:
            circuit = build(None, None)
        return self._variant(circuit, graph)._replace(queries=names)

    def _boolean_variant(self, gates: dict[int, str]) -> Variant:
        """Queries that are hidden gates need no automaton, and get a circuit like the network's own."""
        names, graph = tuple(gates.values()), self._lower(self.subject.extended_network, gates)
        build = partial(network_circuit, self.request, graph, self.platform.costs, queries=gates)
        self.products[names], circuit = Fitting(self.request, self.platform, graph.problem()).fit(build)
        return self._variant(circuit, graph)._replace(queries=names)

    def _utility_variant(self) -> Variant:
        from bncompile.compiler.decisions.utility import with_total

        parts = self.request.payoffs
        graph = with_total(self._lower(self.network, read=frozenset(v for part in parts for v in part.scope)), parts)
        build = partial(
            network_circuit, self.request, graph, self.platform.costs, queries={graph.variables[-1]: UTILITY}
        )
        # A user's decomposition has no place for the sums of utilities.
        planned = replace(self.request, subject=replace(self.subject, decomposition=None))
        circuit = Fitting(planned, self.platform, graph.problem()).fit(build).circuit
        return self._variant(circuit, graph)._replace(queries=(UTILITY,))

    def _variant(self, circuit: Circuit, graph: FactorGraph) -> Variant:
        return Variant(circuit, (), (), graph.is_spanned_by(self.request.exposed), graph.log_scale)
