"""Products and sums as ONNX operators, in plain doubles and in logarithms."""

import math

import numpy as np

from bncompile.codegen.onnx.graph import Graph, Tensor
from bncompile.codegen.onnx.tuning import OnnxTuning
from bncompile.runtime.backends.numpy.arithmetic import SAFE_SPAN

_NOTHING = -1e100
"""Stands for the logarithm of zero. Unlike minus infinity it can be taken from itself, and no product overflows."""
_LEAST = -1e50
"""Any true logarithm is above this, and any difference that has `_NOTHING` in it is either zero or below."""
_LONG_SUM = 1024
"""ONNX Runtime adds fewer rows than this quicker by a matrix product."""


class Linear:
    """Arithmetic in plain doubles."""

    def __init__(self, graph: Graph, tuning: OnnxTuning) -> None:
        self.graph, self.tuning = graph, tuning

    def lift(self, numbers: Tensor) -> Tensor:
        """Return plain numbers as this arithmetic writes them."""
        return numbers

    def logarithm(self, values: Tensor) -> Tensor:
        """Return the logarithms of the plain numbers that some values stand for."""
        return self.graph.add("Log", values)

    def quotient(self, top: Tensor, bottom: Tensor) -> Tensor:
        """Return the quotients of values as plain numbers. Zero by zero is NaN."""
        return self.graph.add("Div", top, bottom)

    def times(self, left: Tensor, right: Tensor) -> Tensor:
        return self.graph.add("Mul", left, right)

    def plus(self, left: Tensor, right: Tensor) -> Tensor:
        return self.graph.add("Add", left, right)

    def sum(self, terms: Tensor, count: int) -> Tensor:
        """Add up a tensor along its first axis, which has `count` entries. The result has the others as one row."""
        matrix = self.graph.reshape(terms, count, -1)
        return matrix if count == 1 else self._row_sum(matrix, count)

    def matmul(self, left: Tensor, right: Tensor, rows: int, columns: int | None) -> Tensor:
        """Multiply stacks of matrices into matrices of so many rows and columns. None stands for very many."""
        return self.graph.add("MatMul", left, right)

    def small_matmul(self, left: Tensor, right: Tensor) -> Tensor:
        """Multiply stacks of matrices, all of whose terms may be held at once."""
        return self.graph.add("MatMul", left, right)

    def _row_sum(self, matrix: Tensor, rows: int) -> Tensor:
        if rows < _LONG_SUM:
            return self.graph.add("MatMul", np.ones((1, rows)), matrix)
        return self.graph.add("ReduceSum", matrix, [0])


class Logarithmic(Linear):
    """Arithmetic in logarithms. `ReduceLogSumExp` is of no use, since its definition lets it underflow."""

    def lift(self, numbers: Tensor) -> Tensor:
        return self.graph.add("Max", self.graph.add("Log", numbers), _NOTHING)

    def logarithm(self, values: Tensor) -> Tensor:
        return self.graph.add("Where", self.graph.add("Greater", values, _LEAST), values, -math.inf)

    def quotient(self, top: Tensor, bottom: Tensor) -> Tensor:
        return self.graph.add("Exp", self.graph.add("Sub", self.logarithm(top), self.logarithm(bottom)))

    def times(self, left: Tensor, right: Tensor) -> Tensor:
        return self.graph.add("Add", left, right)

    def plus(self, left: Tensor, right: Tensor) -> Tensor:
        add = self.graph.add
        peak = add("Max", left, right)
        shares = [add("Exp", add("Sub", term, peak)) for term in (left, right)]
        return add("Add", add("Log", add("Add", *shares)), peak)

    def matmul(self, left: Tensor, right: Tensor, rows: int, columns: int | None) -> Tensor:
        """A plain product does the work, unless the operands span so many magnitudes that a term would underflow."""
        add = self.graph.add
        peaks = add("ReduceMax", left, axes=[2]), add("ReduceMax", right, axes=[1])
        scaled = add("Sub", left, peaks[0]), add("Sub", right, peaks[1])
        lowest = [add("ReduceMin", add("Where", add("Greater", logs, _LEAST), logs, 0.0)) for logs in scaled]

        def in_doubles() -> Tensor:
            product = add("MatMul", add("Exp", scaled[0]), add("Exp", scaled[1]))
            return add("Add", add("Add", self.lift(product), peaks[0]), peaks[1])

        is_safe = add("Greater", add("Add", *lowest), -SAFE_SPAN)
        return self.graph.choose(is_safe, in_doubles, lambda: self._spelled_matmul(left, right, rows, columns))

    def small_matmul(self, left: Tensor, right: Tensor) -> Tensor:
        add = self.graph.add
        return self._log_sum(add("Add", add("Unsqueeze", left, [3]), add("Unsqueeze", right, [1])), 2)

    def _spelled_matmul(self, left: Tensor, right: Tensor, rows: int, columns: int | None) -> Tensor:
        """Multiply term by term, one row or one column at a time, so that the terms take no more than an operand."""
        add = self.graph.add

        def row(number: Tensor) -> Tensor:
            terms = add("Add", add("Unsqueeze", add("Gather", left, number, axis=1), [2]), right)
            return self._log_sum(terms, 1)

        def column(number: Tensor) -> Tensor:
            terms = add("Add", left, add("Unsqueeze", add("Gather", right, number, axis=2), [1]))
            return self._log_sum(terms, 2)

        if columns is None or rows <= columns:
            return add("Transpose", self.graph.stack(rows, [None, None], row), perm=[1, 0, 2])
        return add("Transpose", self.graph.stack(columns, [None, None], column), perm=[1, 2, 0])

    def _log_sum(self, terms: Tensor, axis: int) -> Tensor:
        add = self.graph.add
        peak = add("ReduceMax", terms, axes=[axis])
        total = add("ReduceSum", add("Exp", add("Sub", terms, peak)), [axis])
        return add("Squeeze", add("Add", add("Log", total), peak), [axis])

    def _row_sum(self, matrix: Tensor, rows: int) -> Tensor:
        add = self.graph.add
        peak = add("ReduceMax", matrix, axes=[0])
        return add("Add", add("Log", super()._row_sum(add("Exp", add("Sub", matrix, peak)), rows)), peak)
