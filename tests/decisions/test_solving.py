"""Expected utilities, policies and posteriors, against backward induction over the joint table."""

import json
import math
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import bncompile
from bncompile.cli import main
from tests.decisions.diagrams import diagram, induction, maintenance, random_diagram
from tests.manual import ROOT

OVERHAUL = Path(__file__).parents[2] / "examples/overhaul.net"
COIN = [], [0.5, 0.5]


def close(value):
    return pytest.approx(value, rel=1e-10, abs=1e-10)


def random_evidence(network, rng):
    """Findings and likelihoods on any variables that depend on no open decision."""
    evidence, is_open = {}, set()
    for v, (name, states) in enumerate((variable.name, variable.states) for variable in network.variables):
        if v not in network.decisions and is_open.intersection(network.parents[v]):
            is_open.add(v)
        elif rng.random() < 0.3:
            is_soft = v not in network.decisions and rng.random() < 0.3
            evidence[name] = dict(zip(states, rng.random(len(states)))) if is_soft else str(rng.choice(states))
        elif v in network.decisions:
            is_open.add(v)
    return evidence


@pytest.mark.parametrize("seeds", [range(k, 120, 4) for k in range(4)])
def test_random_diagrams_agree_with_induction(seeds):
    for seed in seeds:
        network, rng = random_diagram(seed), np.random.default_rng(seed)
        model = bncompile.compile(network, planner="pearl" if seed % 10 == 0 else "auto")
        for evidence in {}, *(random_evidence(network, rng) for _ in range(5)):
            utility, joint = induction(network, evidence)
            if utility is None:
                with pytest.raises(bncompile.ImpossibleEvidence):
                    model.expected_utility(evidence)
                continue
            assert model.expected_utility(evidence) == close(utility)
            for v, posterior in enumerate(model.marginals(evidence).values()):
                assert list(posterior.values()) == close(joint.sum(tuple(set(range(joint.ndim)) - {v})).tolist())
            for decision in [name for name in model.DECISIONS if name not in evidence][-1:]:
                expected = {o: induction(network, evidence | {decision: o})[0] for o in model.DECISIONS[decision]}
                assert model.decide(decision, evidence) == close(expected)


def test_the_value_of_information_is_that_of_one_more_arc():
    for seed in range(25):
        network = random_diagram(seed)
        if network.decisions:
            first = min(network.decisions)
            arcs = {**network.decisions, first: tuple({0, *network.decisions[first]})}
            informed = bncompile.Network(
                network.variables, network.factors, decisions=arcs, utilities=network.utilities
            )
            gain = induction(informed, {})[0] - induction(network, {})[0]
            assert bncompile.compile(network).value_of_information("X0") == close(gain)


def test_following_the_listed_policies_earns_the_expected_utility():
    for seed in range(40):
        network = random_diagram(seed)
        model = bncompile.compile(network)
        evidence = {"X0": dict(zip(model.VARIABLES["X0"], [0.9, 0.3, 0.5]))} if seed % 2 else {}
        names = list(network.positions)
        nodes = {name: ([names[u] for u in network.parents[v]], network.table(v)) for v, name in enumerate(names)}
        for decision, options in model.DECISIONS.items():
            rows = model.policy(decision, evidence)
            table = np.full([len(model.VARIABLES[name]) for name in (*rows[0][0], decision)], 1 / len(options))
            for given, option in rows:
                table[tuple(int(state[1:]) for state in given.values())] = np.array(options) == option
            nodes[decision] = list(rows[0][0]), table
        followed = diagram(nodes, [([names[v] for v in part.scope], part.table) for part in network.utilities])
        assert induction(followed, evidence)[0] == close(induction(network, evidence)[0])


def test_each_row_of_a_batch_has_its_own_best_policy():
    model = bncompile.compile(OVERHAUL)
    rows = [{}, {"Bearing": "worn"}, {"Inspect": "no"}, {"Bearing": "good"}, {"Inspect": "yes", "Report": "clean"}] * 2
    columns = {name: [row.get(name) for row in rows] for name in ("Bearing", "Inspect", "Report")}
    joints = [induction(model.network, row)[1] for row in rows]
    assert model.predict_proba(columns)["Season"] == close(np.array([joint.sum((0, 1, 2, 3)) for joint in joints]))
    assert np.exp(model.score_samples(columns))[:5] == close([1, 0.2, 1, 0.8, 0.75])


def test_each_row_of_likelihoods_has_its_own_best_policy():
    model = bncompile.compile(OVERHAUL)
    weights = np.array([[1, 0], [0, 1], [1, 1], [0.2, 0.9], [1e-300, 1e-305], [1e300, 1e305]])
    expected = [model.posterior("Season", {"Bearing": dict(zip(model.VARIABLES["Bearing"], row))}) for row in weights]
    assert model.predict_proba({"Bearing": weights})["Season"] == close(np.array([list(p.values()) for p in expected]))
    with pytest.raises(ValueError, match="'Inspect' is a decision"):
        model.predict_proba({"Inspect": weights})


def test_remembering_everything_costs_nothing():
    network = maintenance(60)
    values = np.zeros(3)
    for t in reversed(range(60)):
        values = (network.utilities[t].table + network.table(f"X{t + 1}") @ values).max(1)
    model = bncompile.compile(network)
    assert model.expected_utility() == close(values.mean())
    assert [given for given, _ in model.policy("D50")] == [{"X50": state} for state in model.VARIABLES["X50"]]


def test_evidence_can_make_an_observation_requisite():
    nodes = {
        "Seen": COIN,
        "Hidden": COIN,
        "Same": (["Seen", "Hidden"], np.eye(2)[[[1, 0], [0, 1]]]),
        "D": (["Seen"], 2),
    }
    model = bncompile.compile(diagram(nodes, [(["Hidden", "D"], np.eye(2))]))
    assert (model.expected_utility(), model.policy("D")) == (close(0.5), [({}, "s0")])
    assert model.expected_utility({"Same": "s0"}) == close(1)
    assert model.policy("D", {"Same": "s0"}) == [({"Seen": "s0"}, "s1"), ({"Seen": "s1"}, "s0")]


@pytest.mark.parametrize("huge", [1e15, -1e15, 1e300, -1e300])
def test_huge_utilities_hide_no_small_ones(huge):
    avoided = bncompile.compile(diagram({"D": ([], 3)}, [(["D"], [-abs(huge), 1, 1.001])]))
    assert avoided.expected_utility() == close(1.001)
    fixed = bncompile.compile(diagram({"X": COIN, "D": ([], 2)}, [(["X"], [huge, huge]), (["D"], [1, 1.001])]))
    assert (fixed.expected_utility(), fixed.policy("D")) == (close(huge), [({}, "s1")])


def test_evidence_too_rare_for_doubles_still_gets_the_best_option():
    sensor = ["X"], [[1 - 1e-9, 1e-9], [1 - 2e-9, 2e-9]]
    nodes = {"X": COIN, **{f"S{i}": sensor for i in range(50)}, "D": ([], 2)}
    model = bncompile.compile(diagram(nodes, [(["X", "D"], [[5, -1], [0, 3]])]))
    assert model.policy("D") == [({}, "s0")]
    assert model.expected_utility({f"S{i}": "s1" for i in range(50)}) == close(3)


def test_a_forbidden_combination_is_avoided_at_any_price():
    nodes = {"A": ([], 2), "X": (["A"], [[0.999, 0.001], [1, 0]]), "B": (["A"], 2)}
    model = bncompile.compile(diagram(nodes, [(["X", "B"], [[1, 1e9], [0, -math.inf]]), (["A"], [0, -2e9])]))
    assert model.expected_utility() == close(0.999)
    assert model.policy("B") == [({"A": "s0"}, "s0"), ({"A": "s1"}, "s1")]
    assert model.decide("B", {"A": "s0"}) == {"s0": close(0.999), "s1": -math.inf}


def test_decisions_without_an_order_are_refused_only_where_it_matters():
    nodes = {"X": COIN, "Y": COIN, "A": (["X"], 2), "B": (["Y"], 2)}
    apart = [(["X", "A"], np.eye(2)), (["Y", "B"], np.eye(2)), (["A"], [0, 0])]
    assert bncompile.compile(diagram(nodes, apart)).expected_utility() == close(2)
    assert (
        bncompile.compile(diagram({"A": ([], 2), "B": ([], 2)}, [(["A", "B"], [[1, 0], [0, 2]])])).expected_utility()
        == 2
    )
    with pytest.raises(bncompile.CompileError, match=r"'B' and 'A' is taken first.*'A' could use 'Y'"):
        bncompile.compile(diagram(nodes, [(["Y", "A"], np.eye(2))]))
    assert bncompile.compile(diagram(nodes | {"A": (["X", "B"], 2)}, [(["Y", "A"], np.eye(2))])).expected_utility() == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.expected_utility({"Report": "clean"}), "'Report' depends on the decision 'Inspect'"),
        (lambda m: m.marginals({"Inspect": "no", "Season": "runs"}), "'Season' depends on the decision 'Overhaul'"),
        (lambda m: m.predict_proba({"Report": [None, "clean"]}), "'Report' depends on the decision 'Inspect'"),
        (lambda m: m.decide("Inspect", {"Inspect": "yes", "Report": "clean"}), "cannot be observed before"),
        (lambda m: m.value_of_information("Report"), "cannot be known before"),
        (lambda m: m.value_of_information("Inspect"), "no chance variable"),
        (lambda m: m.decide("Bearing"), "is no decision; the decisions are 'Inspect', 'Overhaul'"),
        (lambda m: m.expected_utility({"Inspect": {"yes", "no"}}), "give it one option"),
        (lambda m: m.intervene({"Inspect": "no"}), "give its option as evidence"),
        (lambda m: bncompile.infer(m, do={"Inspect": "no"}), "give its option as evidence"),
        (lambda m: bncompile.formula(m, "Season", "fails"), "cannot take decisions"),
    ],
)
def test_what_has_no_answer_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(bncompile.compile(OVERHAUL))


def test_tuning_a_table_changes_the_policy():
    model = bncompile.compile(OVERHAUL, tunable="Bearing")
    assert model.policy("Inspect") == [({}, "yes")]
    tuned = model.with_parameters({"Bearing": [0.99, 0.01]})
    assert tuned.policy("Inspect") == [({}, "no")]
    assert tuned.expected_utility() == close(induction(tuned.network, {})[0])
    assert list(model.sensitivity("Season", "fails")) == ["Bearing"]


def test_other_questions_are_answered_under_the_best_policy():
    model = bncompile.compile(OVERHAUL)
    joint = induction(model.network, {"Bearing": "worn"})[1]
    assert model.joint(model.VARIABLES, {"Bearing": "worn"}) == close(joint)
    assert math.exp(model.mpe({"Bearing": "worn"})[1]) == close(joint.max())
    assert set(model.sample(50, {"Bearing": "worn"}, 0)["Overhaul"]) == {"yes"}
    assert bncompile.infer(OVERHAUL, "Season", {"Bearing": "worn"}).marginals["Season"]["fails"] == close(0.02)
    explained = model.explain("Overhaul", {"Inspect": "no", "Bearing": "worn"})
    assert explained == {"Bearing": close(model.posterior("Overhaul", {"Inspect": "no"}))}


@pytest.mark.parametrize("form", ["model.py", "model.npz", "native", "targets", "query"])
def test_every_form_of_the_model_solves_it(form, tmp_path):
    if form == "native" and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    options = {"native": {"native": True}, "targets": {"targets": "Bearing", "observed": ()}}
    options["query"] = {"query": "q = exists v: value(v) = fails"}
    if form in options:
        model = bncompile.compile(OVERHAUL, **options[form])
    else:
        (path,) = bncompile.write(OVERHAUL, tmp_path / form)
        model = bncompile.load(path) if form == "model.npz" else runpy.run_path(str(path))["MODEL"]
    assert (
        dict.fromkeys(["Inspect", "Overhaul"], ("no", "yes")),
        ("q",) * (form == "query"),
    ) == (model.DECISIONS, model.QUERIES)
    for evidence in {}, {"Bearing": "worn"}, {"Overhaul": "no"}:
        assert model.expected_utility(evidence) == close(induction(bncompile.read_network(OVERHAUL), evidence)[0])


def test_the_total_utility_is_no_variable_of_the_users():
    model = bncompile.compile(ROOT / "examples/overhaul.net")
    with pytest.raises(ValueError, match=r"there is no variable .* 'Season'$"):
        model.posterior("(utility)")


def test_the_command_takes_a_list_of_variables_to_learn(capsys):
    path, taken = str(ROOT / "examples/overhaul.net"), ["-e", "Inspect=yes"]
    with pytest.raises(SystemExit, match="0"):
        main(["decide", path, *taken, "--value-of", "Bearing,Report", "--json"])
    worth = json.loads(capsys.readouterr().out)["value_of_information"]
    assert worth == pytest.approx({"Bearing": 413, "Report": 0}, abs=1e-9)


def test_a_decision_may_know_more_constants_than_an_array_has_axes(tmp_path):
    names = [f"setting{i}" for i in range(70)]
    nodes = [f'<cpt id="{name}"><state id="fixed"/><probabilities>1</probabilities></cpt>' for name in names]
    nodes.append(f'<decision id="Act"><state id="no"/><state id="yes"/><parents>{" ".join(names)}</parents></decision>')
    for name in names:
        nodes.append(f'<utility id="u_{name}"><parents>{name} Act</parents><utilities>0 1</utilities></utility>')
    (path := tmp_path / "constants.xdsl").write_text(f'<smile id="constants"><nodes>{"".join(nodes)}</nodes></smile>')
    model = bncompile.compile(path)
    assert (model.expected_utility(), model.policy("Act")) == (pytest.approx(70), [({}, "yes")])
