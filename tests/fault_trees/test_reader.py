"""The reader of Open-PSA MEF: what each construct means, and how each fault is reported."""

import json
import math
import random
import re
from pathlib import Path

import numpy as np
import pytest

import bncompile
from bncompile import CompileError
from tests.fault_trees.trees import event, gate, model, number, random_tree
from tests.manual import ROOT, run_command

TIME = "<system-mission-time/>"


@pytest.fixture
def read(tmp_path):
    def run(*definitions, **options):
        (tmp_path / "tree.xml").write_text(model(*definitions))
        return bncompile.read_network(tmp_path / "tree.xml", **options)

    return run


def failure(source, name, **options):
    return bncompile.infer(source, name, **options).marginals[name]["true"]


def call(tag, *arguments):
    return f"<{tag}>{''.join(x if isinstance(x, str) else number(x) for x in arguments)}</{tag}>"


def parameter(name, expression, unit="float"):
    return f'<define-parameter name="{name}" unit="{unit}">{expression}</define-parameter>'


def use(name):
    return f'<parameter name="{name}"/>'


def group(kind, members, total, factors, name="G"):
    listed = "".join(f'<basic-event name="{member}"/>' for member in members)
    levels = "".join(f'<factor level="{level}">{number(factor)}</factor>' for level, factor in factors.items())
    body = call("members", listed) + call("distribution", total) + call("factors", levels)
    return f'<define-CCF-group name="{name}" model="{kind}">{body}</define-CCF-group>'


@pytest.mark.parametrize("seed", range(30))
def test_the_full_table_of_each_gate_is_its_formula(seed, tmp_path):
    tree = random_tree(seed)
    network, (columns, _) = bncompile.read_network(tree.write(tmp_path)), tree.worlds()
    assert network.is_fault_tree and sorted(network.positions) == sorted(tree.names)
    assert network.failed == dict.fromkeys(tree.events, "true")
    for v in map(network.positions.get, tree.gates):
        cells = tuple(columns[network.variables[u].name].astype(int) for u in network.factors[v].scope)
        assert network.table(v)[cells].all()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (call("exponential", 1e-5, TIME), 1 - math.exp(-0.0876)),
        (call("exponential", 1e-20, 1), 1e-20),
        (call("GLM", 0.1, 0.002, 0.006, 100), 0.25 - 0.15 * math.exp(-0.8)),
        (call("GLM", 0.1, 0, 0, 100), 0.1),
        (call("Weibull", 1000, 2, 100, 600), 1 - math.exp(-0.25)),
        (call("Weibull", 1000, 2, 100, 50), 0),
        (call("uniform-deviate", 0.1, 0.4), 0.25),
        (call("normal-deviate", 0.1, 0.01), 0.1),
        (call("lognormal-deviate", 0.001, 3, 0.95), 0.001),
        (call("gamma-deviate", 2, 0.1), 0.2),
        (call("beta-deviate", 1, 3), 0.25),
        (call("histogram", 10, call("bin", 11, 0.5), call("bin", 14, 0.1)), 0.2),
        (call("div", call("sub", 9, 2, 1), call("mul", 2, 3, 4), 2), 0.125),
        (call("add", call("neg", 0.5), call("pow", 0.5, 2), call("abs", -0.5)), 0.25),
        (call("mean", call("min", 0.2, 0.3), call("max", 0.2, 0.4)), 0.3),
        (call("sin", call("div", "<pi/>", 6)), 0.5),
        (call("ite", call("lt", 1, 2), 0.25, call("div", 1, 0)), 0.25),
        (call("switch", call("case", '<bool value="false"/>', 0.1), call("case", call("eq", 2, 2), 0.2), 0.3), 0.2),
    ],
)
def test_expressions(expression, expected, read):
    assert read(event("a", expression)).table(0)[1] == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("bins", "means"),
    [([(0.1, 3), (0.4, 1)], "mean 1.5 .* but 0.1 "), ([(0.2, 0.9), (1, 0.1)], "mean 0.26 .* but 0.15 ")],
)
def test_a_histogram_that_may_hold_weights_is_refused_with_both_means(bins, means, read):
    with pytest.raises(CompileError, match=means):
        read(event("a", call("histogram", 0, *(call("bin", *own) for own in bins))))


def test_parameters_come_in_any_order_and_to_any_depth(read):
    chain = [parameter(f"p{i}", call("add", use(f"p{i + 1}"), 1e-4)) for i in range(3000)]
    assert read(event("a", use("p0")), *chain, parameter("p3000", number(0))).table(0)[1] == pytest.approx(0.3)


def test_units_are_read_only_where_they_leave_no_doubt(read):
    rate = parameter("rate", number(0.5), "years-1")
    in_years = event("a", call("exponential", use("rate"), '<system-mission-time unit="years"/>'))
    assert read(rate, in_years).table(0)[1] == pytest.approx(1 - math.exp(-0.5))
    with pytest.raises(CompileError, match="whether years or fit are converted"):
        read(rate, event("a", call("exponential", use("rate"), TIME)))


def test_house_events_are_false_unless_they_are_set(read):
    on = '<define-house-event name="on"><constant value="true"/></define-house-event>'
    network = read(on, '<define-house-event name="off"><label>Off</label></define-house-event>')
    assert [network.table(v).tolist() for v in range(2)] == [[0, 1], [1, 0]]


def test_a_name_means_the_nearest_definition(read):
    inner = f'<define-component name="D">{gate("deep", "a")}</define-component>'
    component = f'<define-component name="C" role="private">{event("a", 0.2)}{inner}</define-component>'
    network = read(event("a", 0.1), component, gate("near", "a"), gate("local", "C.a"), gate("far", "T.C.D.deep"))
    assert list(network.positions) == ["a", "T.C.a", "T.C.D.deep", "near", "local", "far"]
    assert [failure(network, name) for name in ("near", "local", "far")] == pytest.approx([0.1, 0.2, 0.2])
    with pytest.raises(CompileError, match=r"private.*'T\.C\.D\.deep'"):
        read(component, gate("top", "deep"))


@pytest.mark.parametrize(
    ("kind", "factors", "shares"),
    [
        ("beta-factor", {3: 0.2}, [0.8, 0, 0.2]),
        ("MGL", {3: 0.25, 2: 0.2}, [0.8, 0.2 * 0.75 / 2, 0.2 * 0.25]),
        ("MGL", {2: 0.2}, [0.8, 0.1, 0]),
        ("alpha-factor", {1: 0.7, 2: 0.2, 3: 0.1}, [0.7 / 1.4, 0.2 / 1.4, 0.3 / 1.4]),
    ],
)
def test_common_causes(kind, factors, shares, read):
    network = read(group(kind, "abc", 0.1, factors), gate("any", ("or", (), "abc")), gate("all", ("and", (), "abc")))
    one, two, three = (1 - 0.1 * share for share in shares)
    first_works, two_work, all_work = one * two**2 * three, one**2 * two**3 * three, one**3 * two**3 * three
    assert failure(network, "a") == pytest.approx(1 - first_works)
    assert failure(network, "any") == pytest.approx(1 - all_work)
    assert failure(network, "all") == pytest.approx(1 - 3 * first_works + 3 * two_work - all_work)


def test_a_model_in_several_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tree.xml").write_text(model(gate("top", ("and", (), "ab")), event("a", ""), event("b", 0.5)))
    Path("data.xml").write_text(model(event("a", call("exponential", 0.01, TIME)), event("b", 0.5)))
    expected = pytest.approx((1 - math.exp(-1)) / 2)
    assert failure("tree.xml", "top", include="data.xml", mission_time=100) == expected
    options = "--include data.xml --mission-time 100"
    assert (
        json.loads(run_command(f"bncompile infer tree.xml top {options} --json")[1])["marginals"]["top"]["true"]
        == expected
    )
    run_command(f"bncompile tree.xml {options} -o model.py")
    assert options in Path("model.py").read_text()
    with pytest.raises(CompileError, match=r"tree.xml:4: 'a' has no probability.*--include"):
        bncompile.compile("tree.xml")
    Path("data.xml").write_text(model(event("a", 2)))
    with pytest.raises(CompileError, match=r"data.xml:3: 'a' needs a probability"):
        bncompile.compile("tree.xml", include=["data.xml"])


def test_options_that_cannot_apply_are_refused(read):
    for source in ROOT / "examples/pump.bif", read(event("a", 0.5)):
        with pytest.raises(CompileError, match="only while the file of a fault tree is read"):
            bncompile.compile(source, mission_time=10)
    for hours in -1, math.nan, "soon":
        with pytest.raises(CompileError, match="must be a number of hours"):
            read(event("a", 0.5), mission_time=hours)


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        ("", "defines no gate and no event"),
        (gate("top", "missing"), ":3: the event 'missing' is not defined"),
        (gate("g", "h") + gate("h", "g"), "cycle: g -> h -> g"),
        (gate("g", ("or", (), "g")), "own inputs"),
        (event("a", 0.1) + event("a", 0.2), ":4: 'a' is defined differently at"),
        (event("a", 0.1) + gate("g", ("pand", (), "a")), "<pand> is not supported"),
        (event("a", 0.1) + gate("g", ("not", (), "aa")), "<not> needs 1 argument"),
        (gate("g", ("and", (), "")), "<and> needs at least 1"),
        (event("a", 0.1) + gate("g", ("atleast", (2,), "a")), "asks for 2 inputs"),
        (event("a", call("periodic-test", 1, 2, 3, 4)), "<periodic-test> is not supported"),
        (event("a", '<float value="0,1"/>'), "must be a number"),
        (event("a", "0.1"), "stray text"),
        (event("a", call("log", 0)), "<log> has no value"),
        (event("a", call("exponential", -1, -1)), "<exponential> has no value"),
        (event("a", 0.1) + parameter("p", use("q")) + parameter("q", use("p")), "defined by itself"),
        ('<define-event-tree name="E"/>', "<define-event-tree> is not supported"),
        ("<define-substitution/>", "<define-substitution> is not supported"),
        ('<include file="other.xml"/>', "--include"),
        (group("phi-factor", "ab", 0.1, {1: 0.5, 2: 0.5}), "'phi-factor', which is not supported"),
        (group("MGL", "abc", 0.1, {3: 0.5}), "a factor for each level from 2"),
        (group("MGL", "ab", 0.1, {2: 0.5}) + group("MGL", "bc", 0.1, {2: 0.5}, "H"), "another common-cause group"),
        (group("MGL", "ab", 0.1, {2: 0.5}) + event("a", 0.1), "defined differently"),
        (group("MGL", [f"m{i}" for i in range(40)], 0.1, dict.fromkeys(range(2, 41), 0.5)), "more than 100,000"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named(definitions, message, read):
    with pytest.raises(CompileError, match=re.escape(message)):
        read(definitions)


def test_a_damaged_file_gives_a_network_or_a_message(tmp_path):
    rng, text = random.Random(0), (ROOT / "examples/reliability/trains.xml").read_text()
    pieces = re.findall(r'<[^<>]*/>|"[^"]*"|\s+|.', text, re.DOTALL)
    parts = [i for i, piece in enumerate(pieces) if len(piece.strip()) > 1]
    strangers = ['"-1"', '"1e999"', '"nan"', '""', '"private"', "<and/>", "<pi/>", "<members/>", "<factor/>", ""]
    outcomes = set()
    for _ in range(400):
        damaged = list(pieces)
        damaged[rng.choice(parts)] = rng.choice([pieces[rng.choice(parts)], rng.choice(strangers)])
        (tmp_path / "tree.xml").write_text("".join(damaged))
        try:
            network = bncompile.read_network(tmp_path / "tree.xml")
            outcomes.add(all(np.allclose(network.table(v).sum(-1), 1) for v in network.positions.values()))
        except CompileError as error:
            outcomes.add("refused" if error.line else str(error))
    assert outcomes == {True, "refused"}
