"""The same checks on every target, against enumeration and closed forms."""

import math
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bncompile import Compilation, Network, Options
from bncompile.compiler.platforms import NUMPY
from tests.networks import enumerate_joint, random_network
from tests.targets.harness import BATCH_ONLY, PLATFORMS, TARGETS, built

pytestmark = pytest.mark.parametrize("target", TARGETS)

QUERIES = [
    "either = value(v0) = s0 or value(v3) = s1",
    "pair = exists x, y: arc(x, y) and value(x) = s1 and value(y) = s1",
]
ODD = ['a "b" \\', "*/ /* ??/", "é温\n1", "bn_model BN_OK", "%s\t'''", "??=", "__proto__", "</script>\u2028${x}`"]


def clique(states):
    """Every variable is a parent of all later ones, and has one child of its own."""
    rng, names = np.random.default_rng(1), [f"v{i}" for i in range(len(states))]
    sizes = dict(zip(names, states)) | {"leaf": 2}
    parents = {name: names[:i][-3:] for i, name in enumerate(names)} | {"leaf": [names[0], names[-1]]}
    tables = {v: rng.dirichlet(np.ones(sizes[v]), [sizes[u] for u in parents[v]]) for v in sizes}
    return Network.from_arrays({v: [f"s{k}" for k in range(size)] for v, size in sizes.items()}, parents, tables)


def oddly_named():
    tables = {name: np.random.default_rng(i).dirichlet(np.ones(3), [3][:i]) for i, name in enumerate(ODD)}
    states = {name: (ODD + ODD)[i : i + 3] for i, name in enumerate(ODD)}
    return Network.from_arrays(states, {name: ODD[:i][-1:] for i, name in enumerate(ODD)}, tables)


SCENARIOS = {
    "zeros and queries": lambda: (random_network(3, 8, zeros=0.3), Options(query=QUERIES, observed=None, effort=1)),
    "pearl and queries": lambda: (random_network(5, 8), Options(query=QUERIES, planner="pearl", effort=1)),
    "dense": lambda: (clique([9, 11, 10, 12, 9]), Options(effort=1)),
    "dense in pieces": lambda: (clique([9, 11, 10, 12, 9]), Options(effort=1, max_memory="600kB", tunable=["v1"])),
    "odd names": lambda: (oddly_named(), Options(effort=1, targets=[*ODD[1:4:2], "__proto__"])),
}


@cache
def scenario(name, platform=NUMPY):
    return Compilation(*SCENARIOS[name](), platform)


class Enumeration:
    def __init__(self, compilation):
        network = compilation.network
        self.states, self.joint = compilation.compiled.states(), enumerate_joint(network)
        self.values = dict(zip(network.positions, np.indices(network.sizes, sparse=True)))
        if compilation.queries:
            values = self.values
            arcs = [
                (network.variables[u].name, network.variables[f.scope[-1]].name)
                for f in network.factors
                for u in f.scope[:-1]
            ]
            values["either"] = ((values["v0"] == 0) | (values["v3"] == 1)).astype(int)
            values["pair"] = np.minimum(sum((values[u] == 1) & (values[v] == 1) for u, v in arcs), 1)

    def answer(self, evidence, names):
        """P(evidence), and each posterior. Weights are scaled so that the joint itself never underflows."""
        joint, log_scale = self.joint, 0.0
        for name, value in evidence.items():
            if value is not None:
                allowed = (
                    value if isinstance(value, dict) else dict.fromkeys(value if isinstance(value, set) else [value], 1)
                )
                weights = np.array([allowed.get(state, 0.0) for state in self.states[name]])
                joint = joint * (weights / weights.max())[self.values[name]]
                log_scale += math.log(weights.max())
        with np.errstate(all="ignore"):
            posteriors = {
                name: np.bincount(
                    np.broadcast_to(self.values[name], joint.shape).flat, joint.flat, len(self.states[name])
                )
                / joint.sum()
                for name in names
            }
            return np.log(joint.sum()) + log_scale, posteriors


def random_evidence(rng, states, scale):
    evidence = {}
    for name, own in states.items():
        first, second = (own[i] for i in rng.integers(len(own), size=2))
        soft = dict(zip(own, ((rng.random(len(own)) + 0.1) * scale).tolist()))
        evidence[name] = [first, {first, second}, soft, None, None][rng.integers(5)]
    return evidence


@pytest.mark.parametrize("name", SCENARIOS)
def test_answers_match_enumeration(target, name, tmp_path):
    compilation, rng = scenario(name, PLATFORMS.get(target, NUMPY)), np.random.default_rng(0)
    compiled, truth = compilation.compiled, Enumeration(compilation)
    circuit = compiled.variants[0].circuit
    assert ("dense" not in name or circuit.dense) and (circuit.pieces > 1) == ("pearl" in name or "pieces" in name)
    with built(target, compilation, tmp_path) as model:
        if target not in BATCH_ONLY:
            check_single_cases(model, compiled, truth, rng)
        check_batches(model, compiled, truth, rng, name)


def check_single_cases(model, compiled, truth, rng):
    circuit = compiled.variants[0].circuit
    network_targets = [name for name in compiled.targets if name in compiled.variables]
    # Tiny and huge likelihoods send every kind of block through the logarithms.
    for scale in [1, 1, 1, 1e-250, 1e250] * (1 if circuit.dense else 4):
        evidence = random_evidence(rng, truth.states, scale)
        log_total, posteriors = truth.answer(evidence, compiled.targets)
        assert_allclose(model.log_probability(evidence), log_total, 1e-11, 1e-11)
        if log_total == -math.inf:
            assert model.probability(evidence) == 0
            with pytest.raises(model.ImpossibleEvidence):
                model.marginals(evidence)
            continue
        if scale == 1:
            assert_allclose(model.probability(evidence), math.exp(log_total), 1e-11)
        marginals = model.marginals(evidence)
        assert list(marginals) == network_targets
        for variable, expected in posteriors.items():
            assert_allclose(list(model.posterior(variable, evidence).values()), expected, 1e-10)
            if variable in marginals:
                assert_allclose(list(marginals[variable].values()), expected, 1e-10)
            if isinstance(evidence[variable], str):
                assert model.posterior(variable, evidence)[evidence[variable]] == 1

    for wrong in {"no such variable": "s0"}, {network_targets[0]: "no such state"}:
        with pytest.raises(ValueError):
            model.marginals(wrong)
        with pytest.raises(ValueError):
            model.marginals({network_targets[0]: dict.fromkeys(truth.states[network_targets[0]], -1.0)})


def check_batches(model, compiled, truth, rng, name):
    circuit = compiled.variants[0].circuit
    network_targets = [name for name in compiled.targets if name in compiled.variables]
    for count in 1, 3 if circuit.dense else 43:
        cases = {v: [rng.choice([*own, *[None] * len(own)]) for _ in range(count)] for v, own in truth.states.items()}
        rows = [truth.answer(dict(zip(cases, row)), compiled.targets) for row in zip(*cases.values())]
        assert_allclose(model.score_samples(cases), [row[0] for row in rows], 1e-11, 1e-11)
        for answers in model.predict_proba(cases), model.predict_proba(cases, compiled.targets):
            assert set(answers) >= set(network_targets)
            for variable, values in answers.items():
                assert_allclose(values, [row[1][variable] for row in rows], 1e-10)
    assert "zeros" not in name or {row[0] == -math.inf for row in rows} == {True, False}


@cache
def many_sensors():
    sensors = [f"e{i}" for i in range(3000)]
    tables = {"h": np.array([0.3, 0.7])} | dict.fromkeys(sensors, np.array([[0.9, 0.1], [0.1, 0.9]]))
    network = Network.from_arrays(dict.fromkeys(tables, ("a", "b")), {"h": []} | {s: ["h"] for s in sensors}, tables)
    return sensors, Compilation(network, Options(effort=0))


def test_conflicting_findings_do_not_underflow(target, tmp_path):
    sensors, compilation = many_sensors()
    evidence = {name: "ab"[i >= 1500] for i, name in enumerate(sensors)}
    cases = {name: [state, None, state, None] for name, state in evidence.items()}
    with built(target, compilation, tmp_path) as model:
        if target not in BATCH_ONLY:
            assert_allclose(list(model.posterior("h", evidence).values()), [0.3, 0.7], 1e-9)
        assert_allclose(model.score_samples(cases), [1500 * math.log(0.09), 0] * 2, 1e-12, 1e-10)
        assert_allclose(model.predict_proba(cases, ["h"])["h"], [[0.3, 0.7]] * 4, 1e-9)


@cache
def counted_coins():
    coins = dict.fromkeys("abc", ("false", "true"))
    network = Network.from_arrays(coins, {}, dict.fromkeys(coins, (0.5, 0.5)))
    queries = ["heads = count({v | true(v)})", "none = count({v | true(v) and not true(v)})"]
    return Compilation(network, Options(query=queries, effort=0))


def test_a_finding_on_any_state_of_a_number_counts(target, tmp_path):
    with built(target, counted_coins(), tmp_path) as model:
        assert_allclose(np.exp(model.score_samples({"heads": ["0", "2", None]})), [1 / 8, 3 / 8, 1])
        if target not in BATCH_ONLY:
            at_most_one, mostly_three = {"heads": {"0", "1"}}, {"heads": {"0": 1, "1": 1, "2": 1, "3": 9}}
            assert_allclose([model.probability(at_most_one), model.probability(mostly_three)], [0.5, 2])
            assert_allclose(model.marginals(at_most_one)["a"]["true"], 0.25)
            assert_allclose(model.posterior("none", at_most_one)["0"], 1)
