"""The constants of a header: readable, stable, and free of clashes whatever the names."""

import random
import re
import shutil
from pathlib import Path

import pytest

import bncompile
from bncompile.codegen.c.enums import Enums, spelled
from bncompile.codegen.c.runtime import runtime_source
from tests.targets.harness import STRICT, run

PUMP = Path(__file__).parents[2] / "examples" / "pump.bif"
AWKWARD = [
    *("a", "A", "a b", "a_b", "a__b", "b", "b_a", "_", "__", "?", "<=5", ">=5", "le_5", "5", "-5", "é", "e", "天"),
    *("OK", "STATES", "int", "class", "*/", "??/", "a\\", "a\nb", "x" * 300, "x" * 301),
]


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("Flow", "Flow"),
        ("very  low", "very_low"),
        ("_x__y_", "x_y"),
        ("cut(Bonn)", "cut_Bonn"),
        ("<=5", "le_5"),
        ("≥ 5", "ge_5"),
        ("0.5-2", "0_5_2"),
        ("(-3, -.5]", "minus_3_minus_5"),
        ("12+", "12_plus"),
        ("--", "minus_minus"),
        ("Köln", "Koln"),
        ("天", "u5929"),
    ],
)
def test_spellings(name, spelling):
    assert spelled(name) == spelling


def test_constants_are_distinct_and_do_not_depend_on_order():
    rng = random.Random(0)
    names = list({"".join(rng.choices("ab_ -é", k=rng.randint(1, 5))) for _ in range(150)})
    pairs = [(name, state) for name in names for state in names]
    forward, backward = (Enums(dict.fromkeys(order, order), "m") for order in (names, names[::-1]))
    constants = [forward.state(*pair) for pair in pairs] + list(map(forward.variable, names))
    assert len(set(constants)) == len(constants)
    assert all(re.fullmatch(r"M(_[A-Za-z0-9]+)+", constant) for constant in constants)
    assert constants == [backward.state(*pair) for pair in pairs] + list(map(backward.variable, names))


def test_a_namesake_does_not_take_over_a_constant():
    alone, together = Enums({"a b": ["x"]}, "m"), Enums({"a_b": ["x"], "a b": ["x"]}, "m")
    assert alone.variable("a b") not in (together.variable("a_b"), together.variable("a b"))


@pytest.mark.parametrize("file", ["tables.c", "interface.c", "filter.c", "evidence.h", "interface.h", "filter.h"])
def test_the_runtime_leaves_their_prefixes_free(file):
    assert re.findall(r"\b(?:BN_VAR_|BN_STATE_|bn_states_of_|bn_var\b)", runtime_source(file)) == []


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "g++ -x c++ -std=c++20 -Wenum-conversion", "clang++ -x c++"])
def test_each_constant_is_the_number_of_its_name_with_two_models_in_a_program(compiler, tmp_path):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"{compiler.split()[0]} is not installed")
    states = dict.fromkeys(AWKWARD, AWKWARD)
    tables = dict.fromkeys(AWKWARD, [1 / len(AWKWARD)] * len(AWKWARD))
    bncompile.write(bncompile.Network.from_arrays(states, {}, tables), tmp_path / "odd.c")
    bncompile.write(PUMP, tmp_path / "pump.c", query=PUMP.with_suffix(".mso"))
    enums = Enums(states, "odd")
    pairs = ", ".join(f"{{{enums.variable(name)}, {enums.state(name, state)}}}" for name in states for state in AWKWARD)
    (tmp_path / "main.c").write_text(f"""
        #include <stdio.h>
        #include "odd.h"
        #include "pump.h"
        static const int pairs[][2] = {{{pairs}}};
        int main(int argc, char **argv) {{
            const enum pump_states_of_several holds = PUMP_STATE_several_true;
            const int gap = argc > 1 ? PUMP_STATE_Flow_low : PUMP_MISSING;
            for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
                printf("%s|%s|", odd_variable_name(pairs[i][0]), odd_state_name(pairs[i][0], pairs[i][1]));
            printf("%s|%d", pump_state_name(PUMP_VAR_several, holds), gap);
            return !argv;
        }}
    """)
    sources = [tmp_path / name for name in ("main.c", "odd.c", "pump.c")]
    run(*compiler.split(), *STRICT, "-DBNCOMPILE_PLAIN_C", *sources, "-lm", "-o", tmp_path / "main")
    expected = [text for name in states for state in AWKWARD for text in (name, state)]
    assert run(tmp_path / "main").split("|") == [*expected, "true", "-1"]
