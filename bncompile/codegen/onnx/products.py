"""Writes a dense block as operators. Its operands and its result have a row for each cell and a lane for each case."""

import math

from bncompile.codegen.onnx.arithmetic import Linear
from bncompile.codegen.onnx.graph import Graph, Tensor
from bncompile.codegen.onnx.program import Product, Table
from bncompile.runtime.circuit import Axes, Dense

_CACHE_WAY, _CACHE_WAYS = 512, 8
"""Doubles that lie a multiple of the first number apart share a set of the cache, which holds about the second."""
_RUN = 32


def product(arithmetic: Linear, step: Product, left: Tensor, right: Tensor, lanes: int) -> Tensor:
    """Return the result of a block by the quickest of three methods, given its operands in up to so many lanes."""
    graph, block = arithmetic.graph, step.block
    stack, rows, inner, columns = map(block.entries, (step.stack, step.rows, step.inner, step.columns))

    def arranged(cells: Tensor, table: Table, axes: Axes, *shape: int) -> Tensor:
        return graph.reshape(_transposed(graph, cells, block, table.axes, axes), *shape)

    def by_case(cells: Tensor, table: Table, first: Axes, second: Axes) -> Tensor:
        shape = block.entries(first), block.entries(second)
        matrices = _transposed(graph, cells, block, table.axes, step.stack + first + second)
        return graph.reshape(_lanes_first(graph, matrices, stack, math.prod(shape), lanes), -1, *shape)

    if inner > 1 and step.left.is_fixed:
        # All cases share the left matrices, so the lanes are only more columns.
        lefts = arranged(left, step.left, step.stack + step.rows + step.inner, stack, rows, inner)
        rights = arranged(right, step.right, step.stack + step.inner + step.columns, stack, inner, -1)
        cells = arithmetic.matmul(lefts, rights, rows, None)
    elif inner > 1 and min(rows, columns) > 1 and rows * inner * columns > arithmetic.tuning.matrix_terms:
        lefts = by_case(left, step.left, step.rows, step.inner)
        rights = by_case(right, step.right, step.inner, step.columns)
        matrices = graph.reshape(arithmetic.matmul(lefts, rights, rows, columns), stack, -1, rows * columns)
        cells = graph.add("Transpose", matrices, perm=[0, 2, 1])
    else:
        lefts = arranged(left, step.left, step.inner + step.stack + step.rows, inner * stack, rows, 1, -1)
        rights = arranged(right, step.right, step.inner + step.stack + step.columns, inner * stack, 1, columns, -1)
        cells = arithmetic.sum(arithmetic.times(lefts, rights), inner)
    return graph.reshape(cells, stack * rows * columns, -1)


def _transposed(graph: Graph, table: Tensor, block: Dense, axes: Axes, wanted: Axes) -> Tensor:
    """Put the axes of a table in another order. Those that stay neighbours move as one, and the lanes stay last."""
    positions = [axes.index(axis) for axis in wanted]
    starts = [position for position, last in zip(positions, [-2, *positions]) if position != last + 1]
    if len(starts) <= 1:
        return table
    edges = sorted(starts)
    shape = [block.entries(axes[start:stop]) for start, stop in zip(edges, [*edges[1:], len(axes)])]
    return graph.add("Transpose", graph.reshape(table, *shape, -1), perm=[*map(edges.index, starts), len(starts)])


def _lanes_first(graph: Graph, table: Tensor, stack: int, cells: int, lanes: int) -> Tensor:
    """Reorder a table from (stack, cells, lanes) to (stack, lanes, cells).

    Lanes that lie a power of two apart evict one another from the cache, and take ten times as long to write. There
    they are first brought to the front of short runs of cells, and then those move whole.
    """
    if cells % (2 * _RUN) or lanes * math.gcd(cells, _CACHE_WAY) <= _CACHE_WAYS * _CACHE_WAY:
        return graph.add("Transpose", graph.reshape(table, stack, cells, -1), perm=[0, 2, 1])
    runs = graph.add("Transpose", graph.reshape(table, stack * cells // _RUN, _RUN, -1), perm=[0, 2, 1])
    return graph.add("Transpose", graph.reshape(runs, stack, cells // _RUN, -1, _RUN), perm=[0, 2, 1, 3])
