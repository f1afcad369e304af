"""Weights, likelihoods and noisy-MAX nodes at the edges of what a double can hold."""

import math

import numpy as np
import pytest

import bncompile
from bncompile import Network
from bncompile.ir import Factor, NoisyMax, Variable
from tests.networks import from_parents


def switches(count):
    return tuple(Variable(f"x{i}", ("on", "off")) for i in range(count))


def noisy_network(parents, stays_off):
    """Each parent leaves the child off with the same small chance, whatever its own state."""
    effect = np.array([[1 - stays_off, stays_off]] * 2)
    node = NoisyMax(tuple(range(parents + 1)), (effect,) * parents, np.array([0.0, 1.0]))
    return Network(switches(parents + 1), (*(Factor((v,), np.array([0.5, 0.5])) for v in range(parents)), node))


@pytest.mark.parametrize(("parents", "stays_off"), [(2, 1e-170), (3, 1e-107), (5, 1e-80)])
def test_a_small_noisy_max_does_not_underflow(parents, stays_off):
    network, evidence = noisy_network(parents, stays_off), {f"x{parents}": "off"}
    expected = pytest.approx(parents * math.log(stays_off), rel=1e-12)
    for options in {}, {"tunable": "all"}:
        assert bncompile.compile(network, **options).log_probability(evidence) == expected
    assert bncompile.infer(network, evidence=evidence, mpe=True).log_probability == expected
    with pytest.raises(bncompile.CompileError, match="too small for a double"):
        bncompile.compile(network, tunable=f"x{parents}")


@pytest.mark.parametrize("tunable", ["x11", "x12", "x11,x12"])
def test_tunable_tables_keep_their_scale_behind_a_noisy_max_chain(tunable):
    base = noisy_network(10, 0.9)
    later = Factor((10, 11), np.array([[0.400004, 0.6], [0.5, 0.5]])), Factor((12,), np.array([0.7, 0.300004]))
    network = Network(switches(13), (*base.factors, *later), normalised=False)
    total = 1.000004 * (1 + 0.000004 * (1 - 0.9**10))
    assert bncompile.compile(network, tunable=tunable).probability() == pytest.approx(total, rel=1e-12)


@pytest.mark.parametrize("weights", [(1, 1, 3e-313), (1e300, 1e-300, 1), (1e308, 5e-324, 0)])
def test_a_table_of_weights_may_span_every_magnitude(weights):
    network = Network((Variable("x", ("a", "b", "c")),), (Factor((0,), np.array(weights, float)),), "n", False, False)
    model = bncompile.compile(network)
    for state, weight in zip("abc", weights):
        expected = pytest.approx(math.log(weight) if weight else -math.inf, abs=1e-9)
        assert model.log_probability({"x": state}) == expected
        assert not weight or bncompile.infer(network, evidence={"x": state}).log_probability == expected


@pytest.mark.parametrize("weight", [1e-305, 1e-312, 5e-324])
def test_information_is_at_most_the_entropy_of_the_target(weight):
    network = Network.from_arrays({"h": ["a", "b"], "t": ["p", "n"]}, {"t": ["h"]}, {"h": [0.5, 0.5], "t": np.eye(2)})
    assert 0 <= bncompile.compile(network).rank_observations("h", {"h": {"a": 1, "b": weight}})["t"] < 1e-300


@pytest.mark.parametrize("planner", ["auto", "pearl"])
def test_no_question_minds_that_numpy_raises_on_underflow(planner):
    network = from_parents({"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"]})
    model = bncompile.compile(network, tunable="all", planner=planner)
    for tiny in 1e-160, 1e-300:
        evidence = {name: {"s0": tiny, "s1": 1} for name in "abc"}
        for scale in 1, tiny:
            evidence["d"] = {"s0": scale, "s1": scale}

            def answers(evidence=evidence):
                joint, samples = model.joint(list("abcd"), evidence), model.sample(3, evidence, seed=0)
                ranks, slopes = model.rank_observations("a", evidence), model.sensitivity("a", "s0", evidence)
                return joint, samples, ranks, slopes, model.map(list("ab"), evidence), model.mpe(evidence)

            expected = answers()
            with np.errstate(all="raise"):
                np.testing.assert_equal(answers(), expected)


def test_an_infinite_derivative_leaves_the_rest_of_its_row_alone():
    states = {"cause": ["a", "b", "never"], "x": ["on", "off"], "y": ["on", "off"]}
    seen = [[1e-200, 1], [1e-200, 1], [1, 0]]
    network = Network.from_arrays(
        states, {"x": ["cause"], "y": ["cause"]}, {"cause": [0.4, 0.6, 0], "x": seen, "y": seen}
    )
    slopes = bncompile.compile(network, tunable="cause").sensitivity("cause", "a", {"x": "on", "y": "on"})
    assert slopes["cause"] == pytest.approx([1, -1, -math.inf])


def test_compiling_does_not_mind_that_numpy_raises_on_underflow():
    factors = tuple(Factor((0, v), np.array([[1, 1e-200], [1e-200, 1e-200]])) for v in (1, 1, 1))
    with np.errstate(all="raise"):
        model = bncompile.compile(Network(switches(2), factors, directed=False, normalised=False))
    assert model.log_probability({"x0": "off"}) == pytest.approx(math.log(2) - 600 * math.log(10))


def test_more_variables_than_an_array_has_axes():
    states = {f"x{i}": ["only"] for i in range(70)} | {"x3": ["a", "b"], "x50": ["a", "b"], "seen": ["a", "b"]}
    tables = dict.fromkeys(states, (1,)) | {"x3": [0.3, 0.7], "x50": [0.6, 0.4], "seen": [[1, 0], [0, 1]]}
    model = bncompile.compile(bncompile.Network.from_arrays(states, {"seen": ["x3"]}, tables))
    names = list(states)[:70]
    best, log_posterior = model.map(names)
    assert list(best.items()) == list((dict.fromkeys(names, "only") | {"x3": "b", "x50": "a"}).items())
    assert np.exp(log_posterior) == pytest.approx(0.42)
    assert np.exp([log for _, log in model.explanations(9, variables=names)]) == pytest.approx([0.42, 0.28, 0.18, 0.12])
    assert model.rank_observations(names)["seen"] == pytest.approx(-0.3 * np.log2(0.3) - 0.7 * np.log2(0.7))
    joint = model.joint(names[:64])
    assert joint.ndim == 64 and joint.squeeze() == pytest.approx(np.outer([0.3, 0.7], [0.6, 0.4]))
    assert model.joint(names[:3]).tolist() == [[[1]]]
    with pytest.raises(ValueError, match="at most 64 axes, so leave out the variables that have one state"):
        model.joint(names)
