"""Gathers what the pictures show from a compilation, building no more than each of them needs."""

import math
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from bncompile.base.units import probability_from_log
from bncompile.circuit.public import ArithmeticCircuit
from bncompile.compiler.lowering import relevant
from bncompile.compiler.pipeline import Compilation
from bncompile.compiler.request import Request, resolved_evidence
from bncompile.errors import CompileError, TooLarge
from bncompile.ir import Network, Scope
from bncompile.planner import Plan, loop_cutset
from bncompile.runtime.backends.costs import Costs
from bncompile.runtime.backends.numpy.backend import NumpyBackend
from bncompile.runtime.backends.numpy.tuning import NUMPY_COSTS
from bncompile.runtime.engine import Engine
from bncompile.runtime.evidence import Evidence
from bncompile.runtime.model import Model
from bncompile.runtime.names import suggestion
from bncompile.views.blocks import total_terms
from bncompile.views.circuit import circuit_picture
from bncompile.views.network import Beliefs, moral_picture, network_picture
from bncompile.views.picture import Picture
from bncompile.views.tree import Bag, BagTree, tree_picture

VIEWS = ("network", "moral", "tree", "circuit")
_PATIENCE = 30
"""The seconds that the posteriors of a page may be expected to take."""


def title_of(source: Any, network: Network) -> str:
    """Return the network's name or, as many tools save every network as "unknown", that of its file."""
    is_nameless = network.name.lower() in ("unknown", "network", "") and isinstance(source, str | os.PathLike)
    return Path(source).name.split(".")[0] if is_nameless else network.name


def drawn_variables(network: Network, request: Request) -> list[int]:
    """Return the network's variables that the request does not prune. An influence diagram is drawn whole."""
    if network.is_diagram:
        return list(range(len(network.variables)))
    return relevant(network, request.subject.variables_read(*request.queries).union(request.exposed))


class Inspection:
    """A compilation, ready to be drawn. Where a method takes a `query`, None stands for the network alone."""

    def __init__(self, compilation: Compilation, evidence: Evidence = None, title: str = "") -> None:
        self.compilation, self.network = compilation, compilation.network
        self.title = title or title_of(compilation.subject.source, self.network)
        findings = resolved_evidence(compilation.subject, evidence, "evidence")
        self.evidence = {name: finding for name, finding in findings.items() if finding is not None}
        self._circuits: dict[tuple[str, ...], ArithmeticCircuit] = {}

    @cached_property
    def model(self) -> Model:
        return Model(Engine(self.compilation.compiled, NumpyBackend()))

    @cached_property
    def shown(self) -> list[int]:
        return drawn_variables(self.network, self.compilation.request)

    @cached_property
    def cutset(self) -> Scope:
        """A loop cutset, without any hidden variables that it has."""
        return tuple(v for v in loop_cutset(self.compilation.factors.problem()) if v < len(self.network.variables))

    @cached_property
    def refusal(self) -> TooLarge | None:
        """Why the network cannot be compiled. It is still drawn, unless evidence, queries or a budget were given."""
        try:
            self.compilation.compiled  # noqa: B018
        except TooLarge as refusal:
            if self.evidence or self.compilation.queries or self.compilation.options.budget:
                raise
            return refusal
        return None

    @cached_property
    def beliefs(self) -> Beliefs:
        """The posteriors under the evidence."""
        return self.beliefs_under(self.evidence)

    def beliefs_under(self, evidence: dict[str, Any]) -> Beliefs:
        if self.refusal is not None:
            return Beliefs(remark="too wide for posteriors")
        model = self.model
        # A plan that was made to be kept, and not for this one case, may take years over it.
        if self.compilation.request.cases is None and self.seconds(NUMPY_COSTS) > _PATIENCE:
            return Beliefs(observed=evidence.keys(), remark="too slow for posteriors")
        posteriors, log = model.marginals(evidence, [*model.VARIABLES, *model.QUERIES]), model.log_probability(evidence)
        if self.network.is_diagram:
            utility = model.expected_utility(evidence)
            remark = f"expected utility {utility:.6g} under the best policy"
            return Beliefs(posteriors, evidence.keys(), remark, log, utility)
        total = f"{'P' if self.network.normalised else 'Z'}(evidence) = {probability_from_log(log, '.4g')}"
        return Beliefs(posteriors, evidence.keys(), total if evidence else "", log)

    def seconds(self, costs: Costs) -> float:
        """Return about how long all posteriors take: the circuit of the network, and that of each query."""
        circuits = [circuit.variant.circuit for circuit in self.circuits]
        return math.inf if any(c.pieces.bit_length() > 900 for c in circuits) else sum(map(costs.seconds, circuits))

    def circuit(self, query: str | None) -> ArithmeticCircuit:
        """Return the smallest circuit that knows a query. Queries that share a circuit get the same object."""
        circuit = ArithmeticCircuit.of(self.compilation.compiled, query)
        return self._circuits.setdefault(circuit.queries, circuit)

    @cached_property
    def circuits(self) -> dict[ArithmeticCircuit, str | None]:
        """The circuit of the network alone, and then those of the queries, each with the first query that has it."""
        firsts: dict[ArithmeticCircuit, str | None] = {}
        for query in (None, *self.compilation.request.queries) if self.refusal is None else ():
            firsts.setdefault(self.circuit(query), query)
        return firsts

    def tree(self, query: str | None) -> BagTree:
        """Return the tree of bags, each with the number of terms that it has in the circuit over all pieces."""
        circuit, compilation = self.circuit(query), self.compilation
        product = compilation.plan if query is None else compilation.products[circuit.queries]
        terms = [0] * len(product.decomposition.bags if isinstance(product, Plan) else product.bags)
        for block, cost in zip(circuit.blocks, total_terms(circuit)):
            terms[block.bag] += cost
        names = compilation.variable_names
        if isinstance(product, Plan):
            return BagTree.of_plan(product, names + ["(hidden)"] * (len(product.problem.sizes) - len(names)), terms)
        bags = (
            Bag(bag.variables, cost, bag.vertices, states)
            for bag, cost, states in zip(product.bags, terms, product.states)
        )
        # A query may bring back pruned tables, and with them hidden variables that the network's circuit lacks.
        count = max((v + 1 for bag in product.bags for v in bag.variables), default=0)
        return BagTree(
            tuple(bags), product.edges, names + ["(hidden)"] * (count - len(names)), pieces=circuit.sizes.pieces
        )

    def picture(self, view: str, query: str | None = None, is_live: bool = False) -> Picture:
        """Return one of the `VIEWS`. A live picture of a circuit leaves its values to the page."""
        compilation, title = self.compilation, query or self.title
        if view not in VIEWS:
            raise CompileError(f"there is no view {view!r}; choose from {', '.join(VIEWS)}, risk")
        if query is not None and query not in compilation.request.queries:
            raise CompileError(f"--of: there is no query {query!r}; {suggestion(query, compilation.request.queries)}")
        if self.evidence:
            self.model.engine.encoder.case(self.evidence)  # Mistyped evidence is an error even where it is not shown.
        if view == "network":
            return network_picture(self.network, self.shown, self.cutset, self.beliefs, self.title)
        if view == "moral":
            names, shown = compilation.variable_names, compilation.factors.variables
            return moral_picture(compilation.plan, names, shown, self.cutset, self.title)
        tree = self.tree(query)
        if view == "tree":
            return tree_picture(tree, title)
        bags = [[tree.names[v] for v in bag.variables] for bag in tree.bags]
        return circuit_picture(self.circuit(query), title, self.evidence, bags, is_live)
