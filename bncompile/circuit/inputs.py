"""Lays out a circuit's inputs, and turns the factors into tables of slots over them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bncompile.circuit.builder import ONE, Builder, Slots, Table
from bncompile.circuit.contraction import select
from bncompile.circuit.lowering import FactorGraph
from bncompile.ir import Network, Scope
from bncompile.roles import Roles
from bncompile.targets.numpy.circuit import boundaries


@dataclass(frozen=True)
class Inputs:
    """Every circuit of a model starts with the same indicators and parameters, in the same slots."""

    indicators: dict[int, Slots]
    queries: dict[str, Slots]
    parameters: dict[int, Slots]
    selectors: dict[int, Slots]


def allocate(builder: Builder, network: Network, roles: Roles, sizes: Sequence[int], conditioned: Scope) -> Inputs:
    ends = boundaries([sizes[v] for v in roles.exposed]).tolist()
    indicators = builder.variables(np.ones(ends[-1]))
    return Inputs(
        {v: indicators[start:stop] for v, start, stop in zip(roles.exposed, ends, ends[1:])},
        {name: builder.variables(np.ones(2)) for name in roles.queries},
        {v: builder.variables(network.table(v)) for v in roles.tunable},
        {v: builder.variables(np.zeros(sizes[v])) for v in conditioned},
    )


def tables(builder: Builder, graph: FactorGraph, inputs: Inputs, read: Collection[int] = ()) -> list[Table]:
    """A table per scope of the graph's problem, without the conditioned variables.

    A conditioned variable that a query must `read` stays in one table, which allows only its selected state.
    """
    entries = builder.constants(np.concatenate([factor.table.ravel() for factor in graph.factors]))
    ends = boundaries([factor.table.size for factor in graph.factors]).tolist()
    children = graph.children or [-1] * len(graph.factors)
    result = [
        Table(factor.scope, inputs.parameters.get(child, entries[start:stop]).reshape(factor.table.shape))
        for factor, child, start, stop in zip(graph.factors, children, ends, ends[1:])
    ]
    for v, scope in zip(graph.variables, graph.unary_scopes):
        slots = inputs.indicators[v] if v in inputs.indicators else np.full(graph.sizes[v], ONE)
        result.append(Table(scope, slots if scope else slots.reshape(())))
    if inputs.selectors:
        result = [select(builder, table, inputs.selectors, graph.sizes) for table in result]
        result += [Table((v,), slots) for v, slots in inputs.selectors.items() if v in read]
    return result
