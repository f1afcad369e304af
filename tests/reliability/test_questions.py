"""Importances and cut sets, against enumeration and against published values."""

import json
import math
import shutil
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import bncompile
from bncompile import CompileError, ImpossibleEvidence, Network
from bncompile.cli import main
from bncompile.runtime import minimal_sets
from bncompile.runtime.errors import InputError
from tests.corpus import CORPUS, needs_corpus
from tests.fault_trees import trees
from tests.fault_trees.test_methods import METHODS
from tests.inference.oracle import enumerate_joint
from tests.manual import ROOT
from tests.networks import random_network
from tests.reliability.systems import random_fault_tree, random_topology

SPLIT = "split = not connected(vertices, {edge e | true(e)})"


def tree_file(folder, events, **gates):
    return trees.Tree(events, {name: (tag, [], inputs) for name, (tag, *inputs) in gates.items()}).write(folder)


def pumps(folder):
    """Two trains, of which one must work. Each has a pump and a valve."""
    events = {"pump1": 0.6, "pump2": 0.7, "valve1": 0.4, "valve2": 0.5}
    return tree_file(folder, events, a=("or", "pump1", "valve1"), b=("or", "pump2", "valve2"), top=("and", "a", "b"))


def run(capsys, *words):
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, words)))
    return capsys.readouterr().out


def measures(worlds):
    """The four measures by their definitions. A world is whether the component failed, the top, and its weight."""

    def top_given(*states):
        chosen = [(top, Fraction(weight)) for failed, top, weight in worlds if failed in states]
        return sum(weight for top, weight in chosen if top) / sum(weight for _, weight in chosen)

    failed, works, top = top_given(True), top_given(False), top_given(True, False)
    values = failed - works, 1 - works / top, failed / top, top / works if works else math.inf
    return dict(zip(("birnbaum", "fussell_vesely", "raw", "rrw"), map(float, values)))


def check_cut_sets(system, ask):
    minimal = []
    for cut in sorted((events for events, _ in system.worlds() if system.has_failed(events)), key=len):
        if not any(map(cut.issuperset, minimal)):
            minimal.append(cut)
    expected = {cut: math.prod(system.chances[name] for name in cut) for cut in minimal}
    for k in 3, 10_000:
        found = ask(k)
        assert [p for _, p in found] == pytest.approx(sorted(expected.values(), reverse=True)[:k], rel=1e-9, abs=0)
        assert len({frozenset(names) for names, _ in found}) == len(found)
        for names, chance in found:
            assert chance == pytest.approx(expected[frozenset(names)], rel=1e-9, abs=0)


@pytest.fixture(params=[(kind, seed) for kind in ("tree", "topology") for seed in range(20)], ids=str)
def system(request, tmp_path):
    kind, seed = request.param
    return random_topology(seed) if kind == "topology" else random_fault_tree(seed, tmp_path)


def test_cut_sets_against_enumeration(system):
    model = bncompile.compile(system.source, **system.options)
    check_cut_sets(system, lambda k: model.cut_sets(system.top, "true", k))
    check_cut_sets(system, lambda k: bncompile.cut_sets(system.source, system.top, k=k, **system.options))


def test_importances_against_enumeration(system):
    model = bncompile.compile(system.source, **system.options)
    worlds = [(system.down(events), system.has_failed(events), weight) for events, weight in system.worlds()]
    if not any(top for _, top, _ in worlds):
        with pytest.raises(InputError, match="cannot happen"):
            model.importance(system.top, "true")
        return
    for found in (
        model.importance(system.top, "true"),
        bncompile.importance(system.source, system.top, **system.options),
    ):
        assert found.keys() == system.down(frozenset(system.chances))
        for name, values in found.items():
            expected = measures([(name in down, top, weight) for down, top, weight in worlds])
            assert values == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("options", [{"planner": "pearl"}, {"native": True}, {"tunable": "all"}], ids=str)
def test_cut_sets_on_other_circuits(tmp_path, seed, options):
    if "native" in options and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    for system in random_fault_tree(seed, tmp_path), random_topology(seed):
        model = bncompile.compile(system.source, **system.options, **options)
        check_cut_sets(system, lambda k: model.cut_sets(system.top, "true", k))  # noqa: B023


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", METHODS)
def test_cut_sets_by_each_method_for_gates(tmp_path, seed, method):
    system = random_fault_tree(seed, tmp_path)
    check_cut_sets(system, lambda k: bncompile.cut_sets(system.source, system.top, k=k, tuning=METHODS[method]))


@pytest.mark.parametrize("seed", range(9))
def test_importances_in_any_network_under_evidence(seed):
    network = random_network(seed, variables=7)
    joint, (first, *others, last) = enumerate_joint(network), network.variables
    seen = int(joint.sum(tuple(range(1, joint.ndim))).argmax())
    top = int(joint[seen].sum(tuple(range(joint.ndim - 2))).argmax())
    expected = {}
    for v, variable in enumerate(others, 1):
        prior = np.moveaxis(joint, v, 0).reshape(len(variable.states), -1).sum(1)
        if len(prior) == 2 and np.take(joint[seen], 0, v - 1).any() and np.take(joint[seen], 1, v - 1).any():
            cells = np.ndenumerate(joint[seen])
            expected[variable.name] = measures([(at[v - 1] == prior.argmin(), at[-1] == top, p) for at, p in cells])
    found = bncompile.compile(network).importance(last.name, last.states[top], {first.name: first.states[seen]})
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, rel=1e-9, abs=1e-12)


def test_rare_events_keep_their_precision(tmp_path):
    model = bncompile.compile(tree_file(tmp_path, {"a": 1e-20, "b": 3e-20}, top=("or", "a", "b")))
    assert model.importance("top", "true")["a"] == pytest.approx(
        {"birnbaum": 1, "fussell_vesely": 0.25, "raw": 2.5e19, "rrw": 4 / 3}, rel=1e-12
    )
    model = bncompile.compile(tree_file(tmp_path, {"a": 1e-20, "b": 3e-20}, top=("and", "a", "b")))
    assert model.importance("top", "false")["a"]["birnbaum"] == pytest.approx(-3e-20, rel=1e-12, abs=0)
    model = bncompile.compile(tree_file(tmp_path, {"a": 1e-200, "b": 1e-200}, top=("and", "a", "b")))
    assert model.importance("top", "true")["a"]["raw"] == pytest.approx(1e200)
    assert [sorted(names) for names, _ in model.cut_sets("top", "true")] == [["a", "b"]]


def test_the_importances_that_scram_publishes(tmp_path):
    found = bncompile.importance(pumps(tmp_path), "top")
    assert list(found) == ["pump1", "pump2", "valve1", "valve2"]
    assert list(found["pump1"].values()) == pytest.approx([0.51, 0.4737, 1.316, 1.9], rel=1e-3)
    assert list(found["valve2"].values()) == pytest.approx([0.228, 0.1765, 1.176, 1.214], rel=1e-3)


@needs_corpus
@pytest.mark.parametrize(
    ("name", "orders"),
    [("chinese", {2: 12, 4: 24, 5: 188, 6: 168}), ("baobab2", {2: 6, 3: 121, 4: 268, 5: 630, 6: 3780})],
)
def test_the_counts_of_cut_sets_that_scram_publishes(name, orders):
    found = bncompile.cut_sets(CORPUS / "fault-trees" / f"{name}.xml.gz", "r1", k=10_000)
    assert Counter(len(names) for names, _ in found) == orders


def test_few_cut_sets_or_very_many_are_both_quick(tmp_path):
    """A search that splits the space at each cut set would take 2**60 steps to find that the first has no more."""
    events = {f"{side}{i}": 0.01 for i in range(60) for side in "ab"}
    for inner, outer, count in ("and", "or", 60), ("or", "and", 100):
        gates = {f"g{i}": (inner, f"a{i}", f"b{i}") for i in range(60)}
        assert len(bncompile.cut_sets(tree_file(tmp_path, events, **gates, top=(outer, *gates)), "top", k=100)) == count


def test_evidence_and_new_tables_change_the_cut_sets(tmp_path):
    model = bncompile.compile(pumps(tmp_path), tunable="a,pump1")
    expected = [(("pump2",), pytest.approx(0.7)), (("valve2",), pytest.approx(0.5))]
    assert model.cut_sets("top", True, 9, {"pump1": True}) == model.intervene({"a": True}).cut_sets("top", True)
    assert model.cut_sets("top", True, 9, {"pump1": True}) == expected
    assert model.with_parameters({"pump1": [0.9, 0.1]}).cut_sets("top", True, 1)[0][1] == pytest.approx(0.28)
    assert model.cut_sets("top", False) == [((), 1.0)]
    assert "pump1" not in model.importance("top", True, {"pump1": True})
    with pytest.raises(InputError, match="no cut sets"):
        model.with_parameters({"a": np.full((2, 2, 2), 0.5)}).cut_sets("top", True)
    with pytest.raises(InputError, match="evidence on 'a' would make events dependent"):
        model.cut_sets("top", True, 9, {"a": True})
    with pytest.raises(ImpossibleEvidence):
        model.importance("top", True, {"a": False, "pump1": True})


def test_what_has_no_cut_sets_is_refused(tmp_path, monkeypatch):
    noisy = Network.from_arrays(
        dict.fromkeys("ab", ("no", "yes")), {"b": ["a"]}, {"a": [0.9, 0.1], "b": [[0.9, 0.1]] * 2}
    )
    with pytest.raises(CompileError, match="'b' depends on its parents by chance"):
        bncompile.cut_sets(noisy, "b")
    with pytest.raises(InputError, match="no cut sets"):
        bncompile.compile(noisy).cut_sets("b", "yes")
    with pytest.raises(InputError, match="must keep them all"):
        bncompile.compile(pumps(tmp_path), targets="top", observed="pump1").cut_sets("top", True)
    monkeypatch.setattr(minimal_sets, "MAX_SEARCH_STEPS", 2)
    with pytest.raises(InputError, match="past 2 steps"):
        bncompile.cut_sets(pumps(tmp_path), "top")


def test_a_stored_model_knows_what_has_failed(tmp_path):
    (tmp_path / "g.csv").write_text("source,target,id,availability,risks\na,b,x,0.4,duct\na,b,y,0.3,duct\n")
    bncompile.write(tmp_path / "g.csv", tmp_path / "m.npz", risks={"duct": 0.1}, query=SPLIT)
    model = bncompile.load(tmp_path / "m.npz")
    assert model.cut_sets("split", "true") == [(("x", "y"), pytest.approx(0.42)), (("duct",), pytest.approx(0.1))]
    assert model.cut_sets("split", "true", 1, {"x.own": "false"}) == [(("y",), pytest.approx(0.7))]
    assert all(values["birnbaum"] > 0 for values in model.importance("split", "true").values())


def test_commands(tmp_path, capsys):
    path = tree_file(tmp_path, {"a": 0.1, "b": 0.2, "c": 0.3}, g=("or", "b", "c"), top=("and", "a", "g"))
    found = json.loads(run(capsys, "importance", path, "top", "--json"), parse_constant=pytest.fail)
    assert found["a"] == pytest.approx({"birnbaum": 0.44, "fussell_vesely": 1, "raw": 10, "rrw": "inf"})
    assert run(capsys, "importance", path, "top=true").splitlines()[1].split()[:5] == ["a", "0.44", "1", "10", "inf"]
    ((names, chance),) = json.loads(run(capsys, "cut-sets", path, "top", "-k", 1, "--json"))
    assert (sorted(names), chance) == (["a", "c"], pytest.approx(0.03))
    assert "P(top = true | evidence) = 0.44" in run(capsys, "cut-sets", path, "top", "-e", "a=true")
    assert "with no further failure" in run(capsys, "cut-sets", path, "top=false")


def test_a_house_event_is_switched_for_either_question(capsys):
    path, action = ROOT / "examples/reliability/trains.xml", ("--do", "Maintenance=true")
    model = bncompile.compile(path, tunable="Maintenance").intervene({"Maintenance": True})
    listed = json.loads(run(capsys, "cut-sets", path, "NoCooling", *action, "--json"))
    found = bncompile.cut_sets(path, "NoCooling", do={"Maintenance": True})
    assert [tuple(names) for names, _ in listed] == [names for names, _ in found]
    assert ("Pumps[PumpA]",) in dict(found) and ("Pumps[PumpA]",) not in dict(bncompile.cut_sets(path, "NoCooling"))
    expected = model.importance("NoCooling", True)["Grid"]
    assert json.loads(run(capsys, "importance", path, "NoCooling", *action, "--json"))["Grid"] == pytest.approx(
        expected
    )
    assert bncompile.importance(path, "NoCooling", do={"Maintenance": True})["Grid"] == pytest.approx(expected)


def test_the_least_importances_are_in_order_too(tmp_path):
    path = tree_file(tmp_path, {"a": 1e-70, "b": 1e-50, "c": 1e-60, "d": 0.1}, top=("or", "a", "b", "c", "d"))
    assert list(bncompile.importance(path, "top")) == ["d", "b", "c", "a"]
