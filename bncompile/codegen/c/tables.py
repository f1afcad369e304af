"""Writes the names and the programs of a model as the constants of `tables.c`."""

from collections.abc import Iterator

from bncompile.codegen.c.literals import array, code_table, name_literal, word_array
from bncompile.codegen.programs import Lowered
from bncompile.runtime.backends.native.bytecode import runs_as_words
from bncompile.runtime.backends.native.tuning import NativeTuning
from bncompile.runtime.circuit import FIRST_INDICATOR
from bncompile.runtime.compiled import Compiled

_NOT_FOUND = -2


def table_definitions(compiled: Compiled, variants: list[Lowered], prefix: str, tuning: NativeTuning) -> Iterator[str]:
    """Yield the definition of each table, and last that of `bn_model`, which points to them all."""
    states = compiled.own_states()
    names, texts = list(states), "const char *const"
    yield array(texts, f"{prefix}_variable_names", map(name_literal, names), 4)
    yield array(texts, f"{prefix}_state_names", (", ".join(map(name_literal, own)) for own in states.values()), 1)
    yield array("const int", f"{prefix}_by_name", sorted(range(len(names)), key=lambda i: names[i].encode()), 16)
    yield word_array(
        prefix, "columns", runs_as_words(list(compiled.indicators().values())[: len(names)], FIRST_INDICATOR)
    )
    entries = []
    for number, lowered in enumerate(variants):
        variant, bytecode, circuit = lowered.variant, lowered.bytecode, lowered.variant.circuit
        definition, code = code_table(prefix, f"code_{number}", bytecode.code, tuning.packed_words)
        yield definition
        yield array("const double", f"{prefix}_inputs_{number}", circuit.defaults.tolist(), 5)
        yield word_array(prefix, f"selectors_{number}", bytecode.selectors)
        yield word_array(prefix, f"ratios_{number}", bytecode.ratios)
        yield array("const int", f"{prefix}_offsets_{number}", (lowered.offsets.get(n, _NOT_FOUND) for n in names), 16)
        entries.append(
            f"{{{{{code}, {{{', '.join(map(str, bytecode.sections))}}},\n"
            f"      {prefix}_inputs_{number}, {len(circuit.defaults)}, {len(circuit.inputs['indicators'])}, "
            f"{prefix}_selectors_{number}, {len(bytecode.selectors)}, {circuit.pieces},\n"
            f"      {bytecode.outputs[0]}, {prefix}_ratios_{number}, {float(variant.log_scale)!r}, "
            f"{bytecode.scratch.start}}},\n"
            f"     {lowered.lanes}, {prefix}_offsets_{number}}}"
        )
    yield array(f"const {prefix}_variant", f"{prefix}_variants", entries, 1)
    members = [f"{prefix}_{member}" for member in ("variable_names", "state_names", "by_name", "columns", "variants")]
    yield f"static const {prefix}_tables {prefix}_model = {{\n    {', '.join(members)}, {len(variants)}\n}};\n"
