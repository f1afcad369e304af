"""Describes the circuits of the page: what their bags cost, how their nodes are wired, and code for their values."""

from collections import Counter
from typing import Any

import numpy as np

from bncompile.base.units import amount
from bncompile.circuit.public import ArithmeticCircuit
from bncompile.circuit.scalar import ScalarCircuit
from bncompile.codegen.javascript.data import program_data
from bncompile.codegen.javascript.literals import array, literal, packed_pairs, record
from bncompile.compiler.platforms import JAVASCRIPT_TUNING
from bncompile.planner import Plan
from bncompile.runtime.backends.native.bytecode import bytecode_of
from bncompile.runtime.backends.native.instructions import pairs, two_to_a_word
from bncompile.runtime.circuit import FIRST_INDICATOR, ONE, Circuit, Dense, Ints, Operand, Sparse, as_index
from bncompile.runtime.compiled import Variant
from bncompile.views.blocks import listed_operands, total_terms
from bncompile.views.circuit import is_drawn_as_scalars
from bncompile.views.inspection import Inspection

MAX_OPENED = 3_000_000
"""Blocks open only in circuits that together have no more slots and listed operands. Each takes a few bytes."""


def circuits_data(inspection: Inspection) -> str:
    """Return the source of a description of each circuit."""
    described, room = [], MAX_OPENED
    for circuit, query in inspection.circuits.items():
        fields = {name: literal(value) for name, value in _costs(inspection, query).items()}
        if is_drawn_as_scalars(circuit):
            fields |= _scalars(circuit.scalar, inspection)
        else:
            fields["blocks"] = literal(_blocks(circuit))
            if (size := circuit.sizes.slots + listed_operands(circuit.variant.circuit)) <= room:
                fields |= _opened(circuit.variant, inspection)
                room -= size
        described.append(record(**fields))
    return array(described)


def _costs(inspection: Inspection, query: str | None) -> dict[str, Any]:
    """Counts that grow with the pieces may be beyond the range of a double, so they are given as text and as shares."""
    tree, circuit, compilation = inspection.tree(query), inspection.circuit(query), inspection.compilation
    sizes, total = circuit.sizes, tree.terms
    blocks = Counter(block.bag for block in circuit.blocks)
    dense = Counter(block.bag for block in circuit.blocks if block.dense)
    bags = [
        {
            "variables": [f"v{v}" for v in bag.variables],
            "terms": amount(bag.terms),
            "share": bag.terms / max(total, 1),
            "states": bag.states,
            "blocks": blocks[number],
            "dense": dense[number],
        }
        for number, bag in enumerate(tree.bags)
    ]
    facts = {"terms": total}
    if sizes.pieces > 1:
        facts = {"terms in all pieces": total, "pieces": sizes.pieces, "terms in one piece": sizes.terms}
    if isinstance(plan := compilation.plan if query is None else compilation.products[circuit.queries], Plan):
        facts["terms that plan counts"] = plan.terms
    facts |= {"bags": len(bags), "width": tree.width, "values": sizes.slots, "levels": sizes.levels}
    facts |= {"sparse blocks": sizes.sparse_blocks, "dense blocks": sizes.dense_blocks}
    return {
        "queries": circuit.queries,
        "terms": amount(total),
        "facts": [[name, amount(count)] for name, count in facts.items()],
        "isInPieces": sizes.pieces > 1,
        "conditioned": [f"v{v}" for v in tree.conditioned],
        "bags": bags,
    }


def _blocks(circuit: ArithmeticCircuit) -> list[dict[str, Any]]:
    return [
        {
            "bag": block.bag,
            "first": block.slots.start,
            "size": len(block.slots),
            "terms": block.terms,
            "total": amount(total),
            "reads": block.reads,
        }
        for block, total in zip(circuit.blocks, total_terms(circuit))
    ]


def _opened(variant: Variant, inspection: Inspection) -> dict[str, str]:
    """Return the terms of every block, and the code that computes every slot."""
    circuit, sparse = variant.circuit, variant.circuit.sparse
    return {
        "dense": array(map(_dense, circuit.dense)),
        "fanIn": _packed(sparse.fan_in),
        "operands": packed_pairs(pairs(sparse.left, sparse.right)),
        "root": literal(circuit.root),
        **_evaluation(variant, np.arange(circuit.slots), inspection),
    }


def _dense(block: Dense) -> str:
    def operand(table: Operand) -> str:
        slots, axes = table
        where = {"first": literal(slots.start)} if isinstance(slots, range) else {"slots": _packed(slots)}
        return record(axes=literal(list(map(int, axes))), **where)

    sizes, axes = (literal(list(map(int, numbers))) for numbers in (block.sizes, block.axes))
    return record(sizes=sizes, axes=axes, left=operand(block.left), right=operand(block.right))


def _scalars(scalar: ScalarCircuit, inspection: Inspection) -> dict[str, str]:
    """Return the nodes as the picture has them, and the code that computes each."""
    bags = scalar.dag.origins[len(scalar.inputs) :].tolist()
    operations = [
        {"isSum": is_sum, "operands": operands, "bag": bag}
        for (is_sum, operands), bag in zip(scalar.operations(), bags)
    ]
    circuit, slots = _as_blocks(scalar)
    variant = Variant(circuit, (), (), False, scalar.log_scale)
    return {
        "inputs": literal(scalar.slots.tolist()),
        "operations": literal(operations),
        "root": literal(scalar.dag.root),
        **_evaluation(variant, slots, inspection),
    }


def _as_blocks(scalar: ScalarCircuit) -> tuple[Circuit, Ints]:
    """Return a circuit that the runtime can run, with a block for each step, and the slot of each scalar node."""
    original = scalar.compiled.variants[0].circuit
    slots: list[int] = scalar.slots.tolist()
    defaults = np.ones(max(original.inputs["parameters"].stop, max(slots) + 1))
    defaults[0], defaults[slots] = 0, scalar.inputs
    nodes: list[list[tuple[int, int]]] = []

    def add(terms: list[tuple[int, int]]) -> int:
        nodes.append(terms)
        return len(defaults) + len(nodes) - 1

    for is_sum, operands in scalar.operations():
        result, *others = (slots[operand] for operand in operands)
        if is_sum:
            result = add([(slot, ONE) for slot in (result, *others)])
        for factor in () if is_sum else others:
            result = add([(result, factor)])
        slots.append(result)
    root = add([(slots[scalar.dag.root], ONE)])
    left, right = np.array([term for terms in nodes for term in terms]).T
    ones, fan_in = np.ones(len(nodes), np.int32), np.array(list(map(len, nodes)))
    sparse = Sparse(ones, ones.cumsum(), 0 * ones, 0 * ones, fan_in, left, right)
    return Circuit(defaults, original.inputs, (), sparse, {"root": np.array([root])}), np.array(slots)


def _evaluation(variant: Variant, slots: Ints, inspection: Inspection) -> dict[str, str]:
    """Return a program for one piece of a circuit, and the `places` at which it leaves the values of some slots.

    It takes the parameters and the selectors as more indicators, so that the page can choose the piece.
    """
    circuit, engine = variant.circuit, inspection.model.engine
    defaults, parameters = circuit.defaults.copy(), circuit.inputs["parameters"]
    defaults[as_index(parameters)] = engine.encoder.case(None).parameters
    # Those of an influence diagram hold its best policies, which depend on the evidence.
    policies = engine.encoder.case(inspection.evidence).parameters.tolist() if inspection.network.is_diagram else []
    end = max([parameters.stop, *(selector.stop for selector in circuit.selectors)])
    inputs = {"indicators": range(FIRST_INDICATOR, end), "parameters": range(end, end)}
    one_piece = circuit._replace(defaults=defaults, inputs=inputs, selectors=())
    bytecode = bytecode_of(one_piece, JAVASCRIPT_TUNING)
    tunable = [[name, table.first, table.shape] for name, table in engine.compiled.tunable.items()]
    return {
        "tunable": literal(tunable),
        "selectors": literal([[selector.start, len(selector)] for selector in circuit.selectors]),
        "policies": record(first=literal(parameters.start), entries=literal(policies)),
        "firstConstant": literal(end),
        "places": _packed(bytecode.numbering.locate(slots)),
        "program": program_data(variant._replace(circuit=one_piece), bytecode),
    }


def _packed(numbers: Ints) -> str:
    """Return the string from which `unpackPairs` reads these numbers. An odd one out is paired with a zero."""
    return packed_pairs(two_to_a_word(numbers))
