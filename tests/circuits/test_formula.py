"""Formulas against a published polynomial, and against enumeration at other values of their symbols."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import sympy

import bncompile
from bncompile import CompileError, ImpossibleEvidence, Network, TooLarge
from bncompile.cli import main
from bncompile.ir import Factor
from bncompile.symbolic.derivation import derive
from bncompile.symbolic.parameters import choose
from tests.circuits.subjects import markov_network, weighted_joint
from tests.networks import random_network

PUMP = Path(__file__).parents[2] / "examples" / "pump.bif"
p = sympy.Symbol("p")


def coins(names, states=("true", "false"), table=(0.9, 0.1)):
    return Network.from_arrays(dict.fromkeys(names, states), {}, dict.fromkeys(names, table))


def test_the_bridge_has_its_reliability_polynomial(tmp_path):
    links = ["sa", "sb", "ab", "at", "bt"]
    graph = tmp_path / "bridge.csv"
    graph.write_text("source,target,variable\n" + "".join(f"{link[0]},{link[1]},{link}\n" for link in links))
    query = "works = linked(s, t, vertices, {edge e | true(e)})"
    for parameters in "p:all", {"p": links}, ["p: sa, sb, ab = true", "p:at,bt"]:
        expression = bncompile.formula(coins(links), "works", parameters=parameters, query=query, graph=graph)
        assert expression == 2 * p**2 + 2 * p**3 - 5 * p**4 + 2 * p**5


@pytest.mark.parametrize("seed", range(12))
def test_it_agrees_with_enumeration_elsewhere(seed):
    network, rng = random_network(seed, 6, 2, zeros=0.1 * (seed % 2)), np.random.default_rng(seed)
    evidence = {v.name: dict(zip(v.states, rng.integers(1, 9, 3) / 8)) for v in network.variables[3:]}
    options = {"planner": "pearl"} if seed % 3 == 0 else {}
    choices = ["v1", "p:v2,v4=s0"]
    expression = bncompile.formula(network, "v0", "s1", evidence, choices, **options)
    parameters = {sympy.Symbol(parameter.name): parameter for parameter in choose(network, choices, range(6))}
    tables = [factor.table.copy() for factor in network.factors]
    values = {symbol: rng.random() / 3 for symbol in parameters}
    chosen = {entry: values[s] for s, parameter in parameters.items() for entry in parameter.entries}
    for v, given in {(entry.variable, entry.cell[:-1]) for entry in chosen}:
        row = tables[v][given]
        new = {s: chosen[v, (*given, s)] for s in range(len(row)) if (v, (*given, s)) in chosen}
        row[list(new)] = 0
        row += not row.any()
        row[list(new)] = 0
        row *= (1 - sum(new.values())) / row.sum()
        row[list(new)] = list(new.values())
    moved = Network(network.variables, tuple(Factor(f.scope, table) for f, table in zip(network.factors, tables)))
    joint = weighted_joint(moved, evidence)
    assert float(expression.xreplace(values)) == pytest.approx(joint[1].sum() / joint.sum(), abs=1e-11)


def test_decimals_and_thirds_stay_exact():
    assert bncompile.formula(PUMP, "Silt", parameters=[]) == sympy.Rational(17, 100)
    assert bncompile.formula(PUMP, "Silt", parameters="p:Silt|Season=wet") == 2 * p / 5 + sympy.Rational(3, 100)
    assert bncompile.formula(coins("a", list("xyz"), [0.333] * 3), "a", "x", parameters=[]) == sympy.Rational(1, 3)
    assert bncompile.formula(coins("a", table=(1e-30, 1)), "a", parameters=[]) == sympy.Rational(1, 10**30 + 1)


def test_common_factors_cancel():
    assert bncompile.formula(coins("ab"), "a", evidence={"b": True}, parameters={"p": "a", "q": "b"}) == p


def test_names_are_never_evaluated():
    names = ["exit(1)", "a=b|c, d:e", "1 $_\\"]
    network = coins(names, ("x,y", "<z>"))
    for name in names:
        formula = derive(network, name, "<z>", {}, f"{name}=x,y", {})
        (symbol,) = formula.parameters
        assert symbol.name.isidentifier() and formula.expression == 1 - symbol
    assert formula.latex() == r"1 - P(\text{1 \$\_\textbackslash{}=x,y})"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("Slit", "did you mean 'Silt'"),
        ("Silt=maybe", "not a state"),
        ("Silt|Age=new", "no parent"),
        ("Silt|Season", "not a state of 'Season'"),
        ("p+1:Silt", "cannot name a symbol"),
        ("p:Season", "say which state"),
        (["p:Silt", "q:Silt"], "both p and q"),
        (["Silt=yes", "Silt=no"], "leave one state out"),
    ],
)
def test_wrong_choices_say_why(parameters, message):
    with pytest.raises(CompileError, match=message):
        bncompile.formula(PUMP, "Silt", parameters=parameters)


def test_questions_without_a_formula():
    with pytest.raises(ImpossibleEvidence):
        bncompile.formula(PUMP, "Silt", evidence={"Power": "off", "Flow": "low"})
    with pytest.raises(CompileError, match="weights"):
        bncompile.formula(markov_network(0), "v1", "s0")


def test_large_formulas_are_refused():
    names = [f"x{i}" for i in range(1000)]
    with pytest.raises(TooLarge, match="thousands of terms"):
        bncompile.formula(coins(names[:40]), "any", query="any = exists x: true(x)")
    with pytest.raises(TooLarge, match="symbols"):
        bncompile.formula(coins(names), "x0", evidence=dict.fromkeys(names, True), parameters="all")
    with pytest.raises(TooLarge, match="digits"):
        bncompile.formula(coins(names, table=(0.12347, 0.87653)), "x0", evidence=dict.fromkeys(names, True))
    pairs = {a + b: [a, b] for a, b in combinations(names[:22], 2)}
    tables = dict.fromkeys(names[:22], (0.5, 0.5)) | dict.fromkeys(pairs, np.full((2, 2, 2), 0.5))
    clique = Network.from_arrays(dict.fromkeys(tables, ("yes", "no")), pairs, tables)
    with pytest.raises(TooLarge, match="exact formulas"):
        bncompile.formula(clique, "x0", evidence=dict.fromkeys(pairs, True))


def test_the_command_prints_the_expression_alone(capsys):
    def run(*words):
        with pytest.raises(SystemExit, match="0"):
            main(["formula", str(PUMP), "Bearing=failing", "-e", "Alarm=yes", *words])
        return capsys.readouterr()

    printed = run()
    now = {line.split()[0]: float(line.split()[-1]) for line in printed.err.splitlines()}
    expected = bncompile.compile(PUMP).posterior("Bearing", {"Alarm": "yes"})["failing"]
    assert len(now) == 4 and float(sympy.sympify(printed.out).subs(now)) == pytest.approx(expected)
    assert float(sympy.sympify(run("--digits", "6").out).subs(now)) == pytest.approx(expected, rel=1e-3)
    assert r"P(\text{Bearing=good} \mid \text{Age=new, Silt=yes})" in run("--latex").out
