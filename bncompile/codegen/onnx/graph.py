"""Builds an ONNX graph one operator at a time, and writes it as a model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count, filterfalse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from bncompile.errors import TooLarge

OPSET, IR_VERSION = 13, 7
"""Those of ONNX 1.8, which runtimes have read since 2020."""
BOOL, INT64, DOUBLE = TensorProto.BOOL, TensorProto.INT64, TensorProto.DOUBLE
_CONSTANT_HEADER = 64
"""More than the bytes that a constant's name and shape take."""

Tensor = str
"""A tensor is known by its name."""
Shape = Sequence[int | str | None]


class Port(NamedTuple):
    """An input or an output of a graph."""

    name: Tensor
    kind: int = DOUBLE
    shape: Shape | None = None


class Graph:
    """Operators go to the innermost body that is being built. Equal constants are stored once, for all bodies."""

    def __init__(self, reserved: Iterable[str], max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._names = filterfalse(frozenset(reserved).__contains__, (f"_{number:x}" for number in count()))
        self._outermost: list[NodeProto] = []
        self._nodes = self._outermost
        self._fixed: set[Tensor] = set()
        """The constants, and all that is computed from them alone."""
        self._constants: dict[tuple[str, tuple[int, ...], bytes], Tensor] = {}
        self._constant_bytes = 0

    def check_room(self, more_bytes: int) -> None:
        """Refuse to go on if the model could not hold so many bytes beside its constants."""
        if self._constant_bytes + more_bytes > self._max_bytes:
            raise TooLarge(
                "the model would pass the 2 GB that an ONNX file can hold; prune it with --targets and --observed, "
                "or compile it to .py or .npz"
            )

    def constant(self, values: ArrayLike) -> Tensor:
        array = np.asarray(values)
        key = array.dtype.str, array.shape, array.tobytes()
        if key not in self._constants:
            self.check_room(array.nbytes)
            self._constant_bytes += array.nbytes
            self._constants[key] = name = self.new_name()
            self._fixed.add(name)
        return self._constants[key]

    def add(self, operator: str, *inputs: Tensor | ArrayLike, **attributes: Any) -> Tensor:
        """Add an operator, and return its one result. An input that is no name becomes a constant."""
        result = self.new_name()
        self.define([result], operator, *inputs, **attributes)
        return result

    def define(self, results: Sequence[Tensor], operator: str, *inputs: Tensor | ArrayLike, **attributes: Any) -> None:
        """Add an operator whose results have given names. One that reads only constants goes before all loops."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        is_fixed = operator not in ("If", "Loop") and self._fixed.issuperset(names)
        self._fixed.update(results if is_fixed else ())
        (self._outermost if is_fixed else self._nodes).append(helper.make_node(operator, names, results, **attributes))

    def new_name(self) -> Tensor:
        return next(self._names)

    def reshape(self, tensor: Tensor, *shape: int) -> Tensor:
        return self.add("Reshape", tensor, shape)

    def concat(self, tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
        return tensors[0] if len(tensors) == 1 else self.add("Concat", *tensors, axis=axis)

    def length(self, tensor: Tensor) -> Tensor:
        """Return the size of a tensor's first axis, as a vector of one number."""
        return self.add("Gather", self.add("Shape", tensor), [0])

    def stack(self, steps: Tensor | int, shape: Shape, body: Callable[[Tensor], Tensor]) -> Tensor:
        """Add a loop that stacks, along a new first axis, the tensor of some shape that `body` gives for each step."""
        return self._loop(steps, [], lambda step: [Port(body(step), shape=shape)])

    def fold(self, steps: int, start: Tensor, body: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """Add a loop in which `body` takes the step and its own last result, which at first is `start`."""
        return self._loop(steps, [start], lambda step, last: [Port(body(step, last))])

    def scan(self, steps: int, start: Tensor, body: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]) -> Tensor:
        """Add a loop that does both: `body` gives what it takes at the next step, and then what is stacked."""
        return self._loop(steps, [start], lambda step, last: list(map(Port, body(step, last))))

    def choose(self, condition: Tensor, then: Callable[[], Tensor], otherwise: Callable[[], Tensor]) -> Tensor:
        """Add a branch, of which only one side runs."""
        first, second = self._body([], lambda: [Port(then())]), self._body([], lambda: [Port(otherwise())])
        return self.add("If", condition, then_branch=first, else_branch=second)

    def serialised(self, inputs: Sequence[Port], outputs: Sequence[Port], doc: str, facts: Mapping[str, str]) -> bytes:
        """Return the model's file, with `facts` as its metadata."""
        model = ModelProto(ir_version=IR_VERSION, producer_name="bncompile", doc_string=doc)
        model.opset_import.add(domain="", version=OPSET)
        model.graph.CopyFrom(helper.make_graph(self._nodes, "model", _declared(inputs), _declared(outputs)))
        helper.set_model_props(model, dict(facts))
        self.check_room(model.ByteSize() + _CONSTANT_HEADER * len(self._constants))
        for (dtype, shape, data), name in self._constants.items():
            values: NDArray[Any] = np.frombuffer(data, dtype).reshape(shape)
            model.graph.initializer.append(numpy_helper.from_array(values, name))
        return bytes(model.SerializeToString(deterministic=True))

    def _loop(self, steps: Tensor | int, starts: Sequence[Tensor], build: Callable[..., Sequence[Port]]) -> Tensor:
        """Add a loop whose body is built from the step and the carried tensors, and return its last result."""
        step, goes_on = Port(self.new_name(), INT64, ()), Port(self.new_name(), BOOL, ())
        carried = [self.new_name() for _ in starts]

        def outputs() -> list[Port]:
            return [goes_on._replace(name=self.add("Identity", goes_on.name)), *build(step.name, *carried)]

        body = self._body([step, goes_on, *map(Port, carried)], outputs)
        results = [self.new_name() for _ in body.output[1:]]
        self.define(results, "Loop", steps, True, *starts, body=body)
        return results[-1]

    def _body(self, inputs: Sequence[Port], build: Callable[[], Sequence[Port]]) -> GraphProto:
        outer, self._nodes = self._nodes, []
        outputs = [self._own(port) for port in build()]
        nodes, self._nodes = self._nodes, outer
        return helper.make_graph(nodes, self.new_name(), _declared(inputs), _declared(outputs))

    def _own(self, output: Port) -> Port:
        """Return an output that the body makes itself, as ONNX demands. A fixed one was made before it."""
        if output.name not in self._fixed:
            return output
        copy = output._replace(name=self.new_name())
        self._nodes.append(helper.make_node("Identity", [output.name], [copy.name]))
        return copy


def _declared(ports: Sequence[Port]) -> list[ValueInfoProto]:
    return [helper.make_tensor_value_info(*port) for port in ports]
