"""The ONNX target: a model that takes rows of state positions, and gives their probabilities and posteriors."""

import json
import re
from collections.abc import Collection, Sequence

from bncompile.codegen.onnx.batches import Batches
from bncompile.codegen.onnx.graph import DOUBLE, INT64, Graph, Port
from bncompile.codegen.onnx.program import program_of
from bncompile.codegen.onnx.tuning import OnnxTuning
from bncompile.codegen.preface import provenance
from bncompile.compiler.platforms import ONNX
from bncompile.errors import TooLarge
from bncompile.runtime.backends.numpy.backend import NumpyBackend
from bncompile.runtime.cache import DEFAULT_BUDGET
from bncompile.runtime.circuit import Circuit
from bncompile.runtime.compiled import Compiled
from bncompile.runtime.derivative import differentiate
from bncompile.runtime.engine import Engine

CASES, LOG_PROBABILITY = "cases", "log_probability"
_TUNING = OnnxTuning()
_DOC = (
    "Exact inference in a Bayesian network. Each row of `cases` holds the position of a state, or -1 for none, for "
    "each of the `columns` in the metadata. An impossible row has a `log_probability` of minus infinity, and NaN for "
    "its posteriors. A row with a position out of range is NaN throughout."
)


def onnx_model(compiled: Compiled, observed: Collection[str], command: str, tuning: OnnxTuning = _TUNING) -> bytes:
    """Return the model's file. Its columns are the variables, and then the queries that are among the `observed`."""
    states, indicators, outputs = compiled.states(), compiled.indicators(), _output_names(compiled.targets)
    given = [name for name in compiled.queries if name in observed]
    columns = [*compiled.variables, *given]
    groups = _targets_by_variant(compiled, frozenset(given))
    graph = Graph(outputs.values(), tuning.max_bytes)
    graph.check_room(sum(_least_bytes(compiled.variants[number].circuit) for number in groups))
    batches = Batches(graph, [indicators[name] for name in columns], tuning)

    log_totals = []
    for number, targets in groups.items():
        variant = compiled.variants[number]
        if variant.circuit.pieces >> 63:
            raise TooLarge("the circuit has more pieces than ONNX can count; allow more with --max-memory")
        circuit = differentiate(variant.circuit, [indicators[name] for name in targets])
        graph.check_room(_least_bytes(circuit))
        program = program_of(circuit, _lanes(circuit, compiled.max_memory or DEFAULT_BUDGET, tuning), tuning)
        log_root, widths = graph.new_name(), [len(states[name]) for name in targets]
        answers = batches.answers(program, CASES)
        graph.define([log_root, *map(outputs.__getitem__, targets)], "Split", answers, [1, *widths], axis=1)
        log_totals.append((log_root, float(variant.log_scale)))
    log_root, log_scale = log_totals[0]
    graph.define([LOG_PROBABILITY], "Add", graph.reshape(log_root, -1), log_scale)

    posteriors = [Port(output, DOUBLE, ["rows", len(states[name])]) for name, output in outputs.items()]
    facts = {"columns": columns, "states": states, "outputs": outputs}
    return graph.serialised(
        [Port(CASES, INT64, ["rows", len(columns)])],
        [Port(LOG_PROBABILITY, DOUBLE, ["rows"]), *posteriors],
        "\n".join([_DOC, *provenance(command)]),
        {key: json.dumps(value) for key, value in facts.items()} | {"command": command},
    )


def _output_names(targets: Sequence[str]) -> dict[str, str]:
    """Return the output of each target. That is its name, with underscores where ONNX has no room for it as it is."""
    taken, outputs = {CASES, LOG_PROBABILITY, *targets}, {}
    for name in targets:
        output = re.sub("[\0\ud800-\udfff]", "_", name)
        if output != name or name in (CASES, LOG_PROBABILITY):
            while output in taken:
                output += "_"
            taken.add(output)
        outputs[name] = output
    return outputs


def _targets_by_variant(compiled: Compiled, given: frozenset[str]) -> dict[int, list[str]]:
    """Return the targets that each circuit answers, as a Python model would choose."""
    engine = Engine(compiled, NumpyBackend())
    groups: dict[int, list[str]] = {}
    for name in compiled.targets:
        groups.setdefault(engine.variant([name], given), []).append(name)
    return groups


def _least_bytes(circuit: Circuit) -> int:
    """Return about what the circuit's indices take in a file."""
    operands = [operand.slots for block in circuit.dense for operand in (block.left, block.right)]
    return 4 * (2 * len(circuit.sparse.left) + sum(len(slots) for slots in operands if not isinstance(slots, range)))


def _lanes(circuit: Circuit, budget: int, tuning: OnnxTuning) -> int:
    """Return the most cases that run side by side."""
    case_bytes = ONNX.footprint(circuit, budget).values
    wanted = min(max(tuning.chunk_bytes // case_bytes, tuning.usual_lanes), tuning.max_lanes)
    return max(min(wanted, budget // case_bytes), 1)
