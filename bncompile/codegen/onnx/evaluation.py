"""Writes the operators that run a program on one chunk of cases, in one arithmetic."""

from collections.abc import Sequence

import numpy as np

from bncompile.codegen.onnx.arithmetic import Linear
from bncompile.codegen.onnx.graph import DOUBLE, Tensor
from bncompile.codegen.onnx.products import product
from bncompile.codegen.onnx.program import CONSTANTS, INDICATORS, SELECTORS, Pool, Program, Rows, Step, Sums, Table
from bncompile.runtime.circuit import Floats, runs


def evaluate(program: Program, arithmetic: Linear, indicators: Tensor, lanes: Tensor) -> Tensor:
    """Return the log of the root and then the posteriors, as rows. `lanes` holds the number of cases."""
    return _Evaluation(program, arithmetic, indicators, lanes).answers()


class _Evaluation:
    def __init__(self, program: Program, arithmetic: Linear, indicators: Tensor, lanes: Tensor) -> None:
        self._program, self._arithmetic, self._graph = program, arithmetic, arithmetic.graph
        self._tensors = {INDICATORS: arithmetic.lift(indicators)}
        self._ones = self._graph.add("Expand", [[1.0]], lanes)

    def answers(self) -> Tensor:
        program, arithmetic = self._program, self._arithmetic
        self._run(program.before)
        if program.carried is not None:
            self._tensors[program.summed] = self._sum_of_pieces(program.carried)
        self._run(program.after)
        parts = [arithmetic.logarithm(self._rows(program.root))]
        if "weights" in program.circuit.outputs:
            parts.append(arithmetic.quotient(self._rows(program.weights), self._rows(program.totals)))
        return self._graph.concat(parts)

    def _sum_of_pieces(self, carried: Rows) -> Tensor:
        graph, arithmetic, circuit = self._graph, self._arithmetic, self._program.circuit
        sizes = np.array([len(selector) for selector in circuit.selectors], np.int64)
        strides = np.cumprod(sizes) // sizes
        states = runs(0 * sizes, sizes).astype(np.int64)

        def add_piece(number: Tensor, total: Tensor) -> Tensor:
            chosen = graph.add("Mod", graph.add("Div", number, strides.repeat(sizes)), sizes.repeat(sizes))
            selectors = graph.reshape(graph.add("Cast", graph.add("Equal", chosen, states), to=DOUBLE), -1, 1)
            self._tensors[SELECTORS] = self._in_all_lanes(arithmetic.lift(selectors))
            self._run(self._program.piece)
            return arithmetic.plus(total, self._rows(carried))

        assert carried.at is not None
        zeros = self._lifted(np.zeros((len(carried.at), 1)))
        return graph.fold(circuit.pieces, self._in_all_lanes(zeros), add_piece)

    def _run(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if isinstance(step, Pool):
                result = self._graph.concat([self._rows(part) for part in step.parts])
            elif isinstance(step, Sums):
                result = self._sums(step)
            else:
                left, right = self._cells(step.left), self._cells(step.right)
                result = product(self._arithmetic, step, left, right, self._program.lanes)
            self._tensors[step.out] = result

    def _sums(self, step: Sums) -> Tensor:
        graph, arithmetic = self._graph, self._arithmetic
        sums, nodes = [], 0
        for left, right in step.plain:
            assert left.at is not None
            fan_in, count = left.at.shape
            sums.append(arithmetic.sum(arithmetic.times(self._rows(left), self._rows(right)), fan_in))
            nodes += count
        for weights, values in step.weighted:
            sums.append(graph.reshape(arithmetic.small_matmul(self._lifted(weights), self._rows(values)), 1, -1))
            nodes += weights[..., 0].size
        return graph.reshape(graph.concat(sums, axis=1), nodes, -1)

    def _cells(self, table: Table) -> Tensor:
        return self._rows(table.cells) if isinstance(table.cells, Rows) else self._lifted(table.cells)

    def _rows(self, rows: Rows) -> Tensor:
        if rows.tensor == CONSTANTS:
            return self._in_all_lanes(self._lifted(self._program.circuit.defaults[rows.at][:, None]))
        tensor = self._tensors[rows.tensor]
        return tensor if rows.at is None else self._graph.add("Gather", tensor, rows.at)

    def _lifted(self, numbers: Floats) -> Tensor:
        return self._arithmetic.lift(self._graph.constant(numbers))

    def _in_all_lanes(self, column: Tensor) -> Tensor:
        """Repeat a column for each case. ONNX Runtime takes several times as long to `Expand` it."""
        return self._graph.add("MatMul", column, self._ones)
