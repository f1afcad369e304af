"""Lays out a circuit's inputs, and turns the factors into tables of slots over them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from bncompile.circuit.builder import DRAFT_ONE, CircuitBuilder, Slots, Table
from bncompile.compiler.lowering import FactorGraph
from bncompile.compiler.request import Request
from bncompile.compiler.states import restricted
from bncompile.ir import Scope
from bncompile.runtime.circuit import input_tables, spans


@dataclass(frozen=True)
class Inputs:
    """Every circuit of a model starts with the same indicators and parameters, in the same slots."""

    indicators: dict[int, Slots]
    queries: dict[str, Slots]
    parameters: dict[int, Slots]
    selectors: dict[int, Slots]

    def tables(self) -> dict[str, range]:
        """Return the input tables of the finished circuit."""
        indicators = sum(map(len, self.indicators.values())) + sum(map(len, self.queries.values()))
        return input_tables(indicators, sum(slots.size for slots in self.parameters.values()))


def allocate_inputs(builder: CircuitBuilder, request: Request, graph: FactorGraph, conditioned: Scope) -> Inputs:
    network = request.subject.network
    sizes = [network.sizes[v] for v in request.exposed]
    indicators = builder.variables(np.ones(sum(sizes)))
    return Inputs(
        {v: indicators[span] for v, span in zip(request.exposed, spans(sizes))},
        {name: builder.variables(np.ones(len(states))) for name, states in request.query_states.items()},
        {v: builder.variables(network.table(v)) for v in request.positions(request.tunable)},
        {v: builder.variables(np.zeros(graph.sizes[v])) for v in conditioned},
    )


def slot_tables(builder: CircuitBuilder, graph: FactorGraph, inputs: Inputs, read: Collection[int] = ()) -> list[Table]:
    """Return a table for each scope of the graph's problem, without variables that are conditioned or have one state.

    A conditioned variable that a query must `read` stays in one table, which allows only its selected state.
    """
    entries = builder.constants(np.concatenate([factor.table for factor in graph.factors], axis=None))
    result = []
    for factor, span in zip(graph.factors, spans([factor.table.size for factor in graph.factors])):
        if inputs.parameters and factor.scope[-1] in inputs.parameters:
            slots = restricted(inputs.parameters[factor.scope[-1]], factor.scope, graph.possible)
        else:
            slots = entries[span].reshape(factor.table.shape)
        result.append(Table(factor.scope, slots))
    for v in graph.variables:
        is_exposed = v in inputs.indicators
        slots = (
            restricted(inputs.indicators[v], (v,), graph.possible) if is_exposed else np.full(graph.sizes[v], DRAFT_ONE)
        )
        result.append(Table((v,), slots))
    for v, scope in graph.joints.items():
        result.append(Table(scope, inputs.indicators[v].reshape([graph.sizes[u] for u in scope])))
    if graph.diagrams:
        from bncompile.compiler.gates.diagrams import absorbed

        result = absorbed(builder, graph.diagrams, result)
    if inputs.selectors:
        result = [_selected(builder, table, inputs.selectors) for table in result]
        result += [Table((v,), slots) for v, slots in inputs.selectors.items() if v in read]
    return [_squeezed(table) if 1 in table.slots.shape else table for table in result]


def _selected(builder: CircuitBuilder, table: Table, selectors: Mapping[int, Slots]) -> Table:
    """Return the slice of a table that the selectors of its conditioned variables pick."""
    scope, slots = table
    for variable in filter(selectors.__contains__, table.scope):
        rows, selector = np.moveaxis(slots, scope.index(variable), -1), selectors[variable]
        count = rows.size // len(selector)
        sums = builder.sums(rows.ravel(), np.tile(selector, count), np.arange(count).repeat(len(selector)), count)
        scope, slots = tuple(v for v in scope if v != variable), sums.reshape(rows.shape[:-1])
    return Table(scope, slots)


def _squeezed(table: Table) -> Table:
    """Variables with one state cost a plan nothing, so a bag may hold more of them than NumPy has axes."""
    return Table(tuple([v for v, size in zip(table.scope, table.slots.shape) if size > 1]), table.slots.squeeze())
