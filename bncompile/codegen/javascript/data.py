"""Writes the data that the JavaScript runtime takes: a `ProgramData` for a circuit, and a `ModelData` for a model."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from bncompile.codegen.javascript.literals import (
    array,
    key,
    literal,
    packed_bytes,
    packed_doubles,
    packed_pairs,
    record,
)
from bncompile.codegen.programs import lower_variants
from bncompile.codegen.targets import target_source
from bncompile.compiler.platforms import JAVASCRIPT_TUNING
from bncompile.runtime.backends.native.bytecode import Bytecode
from bncompile.runtime.backends.native.tuning import NativeTuning
from bncompile.runtime.cache import DEFAULT_BUDGET
from bncompile.runtime.compiled import Compiled, Variant
from bncompile.runtime.errors import InputError
from bncompile.runtime.names import Domain, families
from bncompile.runtime.readings import observed_position


def program_data(variant: Variant, bytecode: Bytecode) -> str:
    """Return the source of what `Program` takes. The code must be made with `JAVASCRIPT_TUNING`."""
    circuit = variant.circuit
    return record(
        sections=literal(bytecode.sections),
        words=literal(len(bytecode.code)),
        slots=literal(int(bytecode.scratch.start)),
        scratch=literal(len(bytecode.scratch)),
        **({"kernels": _matrix_kernels()} if bytecode.scratch else {}),
        selectors=literal([[span.start, len(span)] for span in circuit.selectors]),
        root=literal(int(bytecode.outputs[0])),
        logScale=literal(float(variant.log_scale)),
        inputs=packed_doubles(circuit.defaults),
        ratios=packed_pairs(bytecode.ratios),
        code=packed_pairs(bytecode.code),
    )


@cache
def _matrix_kernels() -> str:
    from wasmtime import wat2wasm

    return packed_bytes(bytes(wat2wasm(target_source("javascript", "matrices.wat"))))


def model_data(compiled: Compiled, tuning: NativeTuning = JAVASCRIPT_TUNING) -> str:
    """Return the source of what `Model` takes."""
    states = compiled.states()
    numbers = {name: number for number, name in enumerate(states)}
    domains = {own: number for number, own in enumerate(dict.fromkeys(states.values()))}
    variants = lower_variants(compiled, tuning.within(compiled.max_memory or DEFAULT_BUDGET))
    targets = {name: offset for name, offset in variants[0].offsets.items() if name in compiled.variables}
    posteriors = (f"{key(name)}: {_posterior(states[name], first)}" for name, first in targets.items())
    return record(
        vocabulary=record(
            domains=array(map(_domain_data, domains)),
            variables=literal([[name, domains[own]] for name, own in states.items()]),
            queries=literal(len(compiled.queries)),
            families=literal(list(families(compiled.queries).items())),
            pruned=literal(compiled.pruned),
        ),
        targets=literal([numbers[name] for name in targets]),
        labelTargets=f"(p) => ({_object(posteriors)})",
        variants=array(
            record(
                queries=literal([numbers[name] for name in lowered.variant.queries]),
                program=program_data(lowered.variant, lowered.bytecode),
            )
            for lowered in variants
        ),
    )


def aliases(domain: Domain) -> list[tuple[bool | float, int]]:
    """Return each boolean and number that stands for a state in Python, with the position of that state."""
    numbers = {0.0, 1.0}
    for state in domain.states:
        with suppress(ValueError):
            numbers.add(float(state))
    # JavaScript has one kind of number, and spells a whole one without a point.
    spelled = [int(n) if n.is_integer() else n for n in sorted(n for n in numbers if not math.isnan(n))]
    found: list[tuple[bool | float, int]] = []
    for value in False, True, *spelled:
        with suppress(InputError):
            if domain.find(value) is not None:
                found.append((value, observed_position(domain, value)))
    return found


def _domain_data(states: tuple[str, ...]) -> str:
    domain = Domain("", states)
    labelled = _object(f"{key(state)}: p[i + {position}]" for position, state in enumerate(states))
    fields = {"states": literal(states), "label": f"(p, i) => ({labelled})"}
    if found := aliases(domain):
        fields["aliases"] = literal(found)
    if domain.intervals is not None:
        fields |= {"bounds": literal(domain.intervals.bounds), "owners": literal(domain.intervals.owners())}
    return record(**fields)


def _posterior(states: Sequence[str], first: int) -> str:
    """An object literal is several times as quick as filling an object in a loop."""
    return _object(f"{key(state)}: p[{place}]" for place, state in enumerate(states, first))


def _object(entries: Iterable[str]) -> str:
    return "{ " + ", ".join(entries) + " }"
