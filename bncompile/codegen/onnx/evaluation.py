"""Writes the operators that run a program on one chunk of cases, in one arithmetic."""

import numpy as np

from bncompile.codegen.onnx.arithmetic import Linear
from bncompile.codegen.onnx.graph import DOUBLE, Tensor
from bncompile.codegen.onnx.products import product
from bncompile.codegen.onnx.program import CONSTANTS, INDICATORS, SELECTORS, Climb, Pool, Program, Rows, Sums
from bncompile.runtime.backends.phases import Phase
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
        self._run(Phase.FIXED)
        self._run(Phase.CASE)
        if program.circuit.selectors:
            self._tensors[program.summed] = self._sum_of_pieces()
        self._run(Phase.FINAL)
        root, weights, totals = map(self._rows, (program.root, program.weights, program.totals))
        return self._graph.concat([arithmetic.logarithm(root), arithmetic.quotient(weights, totals)])

    def _sum_of_pieces(self) -> Tensor:
        graph, arithmetic, program = self._graph, self._arithmetic, self._program
        sizes = np.array([len(selector) for selector in program.circuit.selectors], np.int64)
        strides = np.cumprod(sizes) // sizes
        states = runs(0 * sizes, sizes).astype(np.int64)

        def add_piece(number: Tensor, total: Tensor) -> Tensor:
            chosen = graph.add("Mod", graph.add("Div", number, strides.repeat(sizes)), sizes.repeat(sizes))
            selectors = graph.reshape(graph.add("Cast", graph.add("Equal", chosen, states), to=DOUBLE), -1, 1)
            self._tensors[SELECTORS] = self._in_all_lanes(arithmetic.lift(selectors))
            self._run(Phase.PIECE)
            return arithmetic.plus(total, self._rows(program.carried))

        zeros = self._lifted(np.zeros_like(program.carried.at, float)[:, None])
        return graph.fold(program.circuit.pieces, self._in_all_lanes(zeros), add_piece)

    def _run(self, phase: Phase) -> None:
        for step in self._program.phases[phase]:
            if isinstance(step, Pool):
                result = self._pool(step)
            elif isinstance(step, Sums):
                result = self._sums(step)
            elif isinstance(step, Climb):
                result = self._climb(step)
            else:
                left, right = self._rows(step.left.cells), self._rows(step.right.cells)
                result = product(self._arithmetic, step, left, right, self._program.lanes)
            self._tensors[step.out] = result

    def _pool(self, step: Pool) -> Tensor:
        fixed, parts = self._program.fixed, []
        for part in step.parts:
            rows = self._rows(part)
            parts.append(self._in_all_lanes(rows) if part.tensor in fixed and step.out not in fixed else rows)
        return self._graph.concat(parts)

    def _sums(self, step: Sums) -> Tensor:
        graph, arithmetic, sums = self._graph, self._arithmetic, []
        for fan_in, left, right in step.plain:
            sums.append(arithmetic.sum(arithmetic.times(self._rows(left), self._rows(right)), fan_in))
        for weights, values in step.weighted:
            sums.append(graph.reshape(arithmetic.small_matmul(self._lifted(weights), self._rows(values)), 1, -1))
        return graph.reshape(graph.concat(sums, axis=1), step.nodes, -1)

    def _climb(self, step: Climb) -> Tensor:
        graph, arithmetic, ladder = self._graph, self._arithmetic, step.ladder
        _, rungs, terms, nodes = ladder.picks.shape
        source, fetched = self._rows(step.fetched._replace(at=None)), np.asarray(step.fetched.at)

        def rung(number: Tensor, window: Tensor) -> tuple[Tensor, Tensor]:
            known = graph.concat([window, graph.add("Gather", source, graph.add("Gather", fetched, number))])
            left, right = (graph.add("Gather", known, graph.add("Gather", picks, number)) for picks in ladder.picks)
            sums = graph.reshape(arithmetic.sum(arithmetic.times(left, right), terms), nodes, -1)
            return graph.add("Slice", graph.concat([window, sums]), [nodes], [nodes + ladder.window]), sums

        unread = graph.add("Gather", source, np.zeros(ladder.window, np.int32))
        return graph.reshape(graph.scan(rungs, unread, rung), rungs * nodes, -1)

    def _rows(self, rows: Rows) -> Tensor:
        if rows.tensor == CONSTANTS:
            constants = self._program.circuit.defaults[:, None]
            return self._lifted(constants if rows.at is None else constants[rows.at])
        tensor = self._tensors[rows.tensor]
        return tensor if rows.at is None else self._graph.add("Gather", tensor, rows.at)

    def _lifted(self, numbers: Floats) -> Tensor:
        return self._arithmetic.lift(self._graph.constant(numbers))

    def _in_all_lanes(self, column: Tensor) -> Tensor:
        """Repeat a column for each case. ONNX Runtime takes several times as long to `Expand` it."""
        return self._graph.add("MatMul", column, self._ones)
