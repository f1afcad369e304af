"""The scalar arithmetic circuit of the literature: indicators and numbers at the leaves, sums and products above.

After Darwiche, "A Differential Approach to Inference in Bayesian Networks".
"""

import enum
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bncompile.circuit.dag import Dag
from bncompile.circuit.expansion import expand
from bncompile.errors import TooLarge
from bncompile.runtime.backends.numpy.backend import NumpyBackend
from bncompile.runtime.circuit import FIRST_INDICATOR, Floats, Ints
from bncompile.runtime.compiled import Compiled, Variant
from bncompile.runtime.engine import Engine
from bncompile.runtime.evidence import Evidence

if TYPE_CHECKING:
    import networkx

MAX_NETWORKX_EDGES = 1_000_000


class Kind(enum.IntEnum):
    """What a node of a scalar circuit is. The first three kinds are inputs."""

    INDICATOR = 0
    PARAMETER = 1
    CONSTANT = 2
    SUM = 3
    PRODUCT = 4


@dataclass(frozen=True, eq=False, repr=False)
class ScalarCircuit:
    """A circuit of single sums and products. The inputs come first, each node after its operands, and the root last.

    Node `i` reads `children[starts[i] : starts[i + 1]]`. P(evidence) is `exp(log_scale)` times the root.
    """

    compiled: Compiled
    dag: Dag
    inputs: Floats
    """The value of each input node when nothing is observed."""
    log_scale: float

    @classmethod
    def of(cls, compiled: Compiled, variant: Variant) -> "ScalarCircuit":
        """Spell out one of a model's circuits."""
        dag, values = expand(variant.circuit)
        return cls(compiled, dag, values[dag.origins[dag.fan_in == 0]], variant.log_scale)

    def __repr__(self) -> str:
        return f"<ScalarCircuit {self.compiled.name!r}: {self.nodes:,} nodes, {self.edges:,} edges>"

    @property
    def nodes(self) -> int:
        return len(self.dag.fan_in)

    @property
    def edges(self) -> int:
        return len(self.dag.children)

    @property
    def starts(self) -> Ints:
        return self.dag.starts

    @property
    def children(self) -> Ints:
        return self.dag.children

    @property
    def slots(self) -> Ints:
        """For each input node, its slot. Indicators and parameters have the same slots as in the blocks."""
        return self.dag.origins[: len(self.inputs)]

    @cached_property
    def kinds(self) -> NDArray[np.uint8]:
        """The `Kind` of each node."""
        kinds = np.where(self.dag.is_sum, Kind.SUM, Kind.PRODUCT).astype(np.uint8)
        kinds[: len(self.inputs)] = Kind.CONSTANT
        kinds[list(self.indicators)], kinds[list(self.parameters)] = Kind.INDICATOR, Kind.PARAMETER
        return kinds

    @cached_property
    def indicators(self) -> dict[int, tuple[str, str]]:
        """The variable and the state of each indicator node."""
        states = self.compiled.states()
        return {
            node: (name, states[name][position])
            for name, slots in self.compiled.indicators().items()
            for node, position in self._within(slots.start, len(slots))
        }

    @cached_property
    def parameters(self) -> dict[int, tuple[str, int]]:
        """The tunable table of each parameter node, and its position there in C order."""
        return {
            node: (name, position)
            for name, table in self.compiled.tunable.items()
            for node, position in self._within(table.first, math.prod(table.shape))
        }

    def values(self, evidence: Evidence = None) -> Floats:
        """Return the value of every node under some evidence, in plain doubles.

        The parameters of an influence diagram hold its best policies for that evidence.
        """
        case = Engine(self.compiled, NumpyBackend()).encoder.case(evidence)
        values = np.empty(self.nodes)
        values[: len(self.inputs)] = self.inputs
        nodes = [*self.indicators, *self.parameters]
        values[nodes] = np.concatenate([case.weights, case.parameters])[self.slots[nodes] - FIRST_INDICATOR]
        return self.dag.evaluate(values)

    def operations(self) -> Iterator[tuple[bool, list[int]]]:
        """Yield, for each node above the inputs in order, whether it is a sum, and its operands."""
        starts, children = self.starts.data, self.children.data
        for node, is_sum in enumerate(self.dag.is_sum[len(self.inputs) :].tolist(), len(self.inputs)):
            yield is_sum, children[starts[node] : starts[node + 1]].tolist()

    def to_networkx(self, max_edges: int = MAX_NETWORKX_EDGES) -> "networkx.MultiDiGraph":
        """Return a graph with an edge from each node to each operand: a multigraph, as a product may be a square."""
        if self.edges > max_edges:
            raise TooLarge(
                f"the scalar circuit has {self.edges:,} edges, past the limit of {max_edges:,} for NetworkX; "
                "use its arrays or its blocks, or raise max_edges"
            )
        import networkx

        graph = networkx.MultiDiGraph(name=self.compiled.name, root=self.dag.root, log_scale=self.log_scale)
        graph.add_nodes_from((node, {"kind": Kind(kind).name.lower()}) for node, kind in enumerate(self.kinds.data))
        for node, value in enumerate(self.inputs.tolist()):
            graph.nodes[node]["value"] = value
        for node, (variable, state) in self.indicators.items():
            graph.nodes[node].update(variable=variable, state=state)
        for node, (variable, entry) in self.parameters.items():
            graph.nodes[node].update(variable=variable, entry=entry)
        graph.add_edges_from(zip(self.dag.parents.tolist(), self.children.tolist()))
        return graph

    def _within(self, first: int, count: int) -> Iterator[tuple[int, int]]:
        """Return the input nodes in a run of slots, each with its position in it. Inputs are in order of slot."""
        start, stop = self.slots.searchsorted(np.array([first, first + count], self.slots.dtype)).tolist()
        return enumerate((self.slots[start:stop] - first).tolist(), start)
