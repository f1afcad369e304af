"""Writes the operators that answer a batch of any length: a chunk of rows at a time, and by the underflow rule."""

import math
from collections.abc import Sequence

import numpy as np

from bncompile.codegen.onnx.arithmetic import Linear, Logarithmic
from bncompile.codegen.onnx.evaluation import evaluate
from bncompile.codegen.onnx.graph import DOUBLE, Graph, Tensor
from bncompile.codegen.onnx.program import Program
from bncompile.codegen.onnx.tuning import OnnxTuning
from bncompile.runtime.circuit import FIRST_INDICATOR, runs
from bncompile.runtime.columns import UNOBSERVED
from bncompile.runtime.underflow import FLOOR


class Batches:
    """Runs programs on rows of state positions. `columns` holds the indicators of the variable in each column."""

    def __init__(self, graph: Graph, columns: Sequence[range], tuning: OnnxTuning) -> None:
        self._graph, self._columns, self._tuning = graph, columns, tuning
        self._sizes = np.array([len(column) for column in columns], np.int64)

    def answers(self, program: Program, cases: Tensor) -> Tensor:
        """Return a row for each case: the log of its root, and then its posteriors.

        A position that is out of range allows no state, so its row is among those that run again, and is found there.
        """
        graph, add = self._graph, self._graph.add
        plain = self._in_chunks(program, Linear(graph, self._tuning), cases)
        is_trusted = add("Greater", add("Gather", plain, 0, axis=1), math.log(FLOOR))
        untrusted = graph.reshape(add("NonZero", add("Not", is_trusted)), -1)
        few = add("Gather", cases, untrusted)
        again = add("Add", self._in_chunks(program, Logarithmic(graph, self._tuning), few), self._faults(few))
        return add("ScatterND", plain, add("Unsqueeze", untrusted, [1]), again)

    def _faults(self, cases: Tensor) -> Tensor:
        """Return a column that is NaN for each row with a position out of range, and zero for the others."""
        add, cases = self._graph.add, self._widened(cases)
        is_wrong = add("Or", add("Less", cases, UNOBSERVED), add("Greater", cases, np.append(self._sizes, 0) - 1))
        return add("ReduceSum", add("Where", is_wrong, math.nan, 0.0), [1])

    def _in_chunks(self, program: Program, arithmetic: Linear, cases: Tensor) -> Tensor:
        """Cut the rows into equal chunks, as few as the program's lanes allow. The last row fills the last chunk."""
        graph, add = self._graph, self._graph.add
        width = 1 + len(program.circuit.outputs["weights"])
        rows = graph.length(cases)
        chunks = add("Div", add("Add", rows, program.lanes - 1), program.lanes)
        lanes = add("Div", add("Add", rows, add("Sub", chunks, 1)), add("Max", chunks, 1))
        offsets, last = add("Range", 0, add("Squeeze", lanes), 1), add("Sub", rows, 1)

        def chunk(number: Tensor) -> Tensor:
            own = add("Gather", cases, add("Min", add("Add", add("Mul", number, lanes), offsets), last))
            return add("Transpose", evaluate(program, arithmetic, self._indicators(program, own), lanes))

        answers = graph.reshape(graph.stack(add("Squeeze", chunks), [None, width], chunk), -1, width)
        return add("Slice", answers, [0], rows)

    def _indicators(self, program: Program, cases: Tensor) -> Tensor:
        """Return the indicators of some cases, a lane for each."""
        add, sizes = self._graph.add, self._sizes
        count = len(program.circuit.inputs["indicators"])
        indicators = runs(np.array([column.start - FIRST_INDICATOR for column in self._columns], np.intp), sizes)
        columns, states = np.full(count, len(sizes), np.int32), np.zeros((count, 1), np.int64)
        columns[indicators], states[indicators, 0] = np.arange(len(sizes)).repeat(sizes), runs(0 * sizes, sizes)
        found = add("Gather", add("Transpose", self._widened(cases)), columns)
        return add("Cast", add("Or", add("Equal", found, states), add("Equal", found, UNOBSERVED)), to=DOUBLE)

    def _widened(self, cases: Tensor) -> Tensor:
        """Add a column with no findings, which stands for each query that has none. So there is always a column."""
        return self._graph.add("Pad", cases, [0, 0, 0, 1], UNOBSERVED)
