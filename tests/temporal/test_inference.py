"""Filtering, smoothing and decoding, against the unrolled network and against SMILE."""

import copy
import json
import math
import pickle
import runpy
import shutil
import tracemalloc

import numpy as np
import pytest

import bncompile
from bncompile import CompileError, ImpossibleEvidence, Network, TooLarge
from bncompile.runtime.errors import InputError
from tests.corpus import CORPUS, needs_corpus
from tests.temporal.models import coin, name_at, random_sequence, random_temporal, unrolled_evidence

NATIVE = [False, pytest.param(True, marks=pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler"))]


def check_against_unrolled(seed, **options):
    network, length = random_temporal(seed), 1 + seed % 6
    model, whole = bncompile.compile(network, **options), bncompile.compile(network, unroll=length)
    rows = random_sequence(whole, network, length, seed)
    evidence, stream = unrolled_evidence(rows), model.filter()
    expected = whole.marginals(evidence)
    for name, posteriors in model.smooth(rows).items():
        np.testing.assert_allclose(
            posteriors, [[*expected[name_at(name, t)].values()] for t in range(length)], 0, 1e-12
        )

    path, log_posterior = model.decode(rows)
    world = {name_at(name, t): state for name, states in path.items() for t, state in enumerate(states)}
    assert evidence.items() <= world.items()
    assert log_posterior == pytest.approx(whole.mpe(evidence)[1], abs=1e-10)
    assert log_posterior == pytest.approx(whole.log_probability(world) - whole.log_probability(evidence), abs=1e-10)

    for number, row in enumerate(rows):
        ahead = stream.predict(length - number)
        for name, posterior in ahead.items():
            known = unrolled_evidence(rows[:number])
            assert posterior == pytest.approx(whole.posterior(name_at(name, length - 1), known), abs=1e-12)
        stream.step(row)
    assert stream.log_probability == pytest.approx(whole.log_probability(evidence), abs=1e-10)
    for name in network.positions:
        assert stream.marginals()[name] == pytest.approx(expected[name_at(name, length - 1)], abs=1e-12)


@pytest.mark.parametrize("seed", range(24))
def test_random_models_agree_with_their_unrolled_networks(seed):
    check_against_unrolled(seed)


@needs_corpus
@pytest.mark.parametrize("name", ["wear", "wear-lag2"])
def test_smiles_answers(name):
    path = CORPUS / "temporal" / f"{name}.xdsl"
    known = json.loads(path.with_suffix(".json").read_text())
    smoothed = bncompile.compile(path).smooth(known["sequence"])
    findings = {f"Noise[{t}]": state for t, state in enumerate(known["sequence"]["Noise"])}
    unrolled = bncompile.infer(path, (), findings, unroll=6).marginals
    for variable, rows in known["smoothed"].items():
        np.testing.assert_allclose(smoothed[variable], rows, atol=1e-12)
        np.testing.assert_allclose([*(unrolled.get(variable) or unrolled[f"{variable}[2]"]).values()], rows[2])


@pytest.mark.parametrize("native", NATIVE)
def test_a_belief_comes_back_from_beyond_the_range_of_a_double(native):
    model, tosses = bncompile.compile(coin(), slices="0,t", native=native), ["h"] * 500 + ["t"] * 501
    stream = model.filter()
    for number, toss in enumerate(tosses):
        stream.step({"Toss": toss})
        if number == 499:
            stream = model.filter(json.loads(json.dumps(stream.state(), allow_nan=False)))
    heads = 0.3 * 0.1 / (0.3 * 0.1 + 0.7 * 0.9)
    assert stream.marginals()["Coin"]["h"] == pytest.approx(heads, rel=1e-9)
    assert stream.log_probability == pytest.approx(500 * math.log(0.09) + math.log(0.66), rel=1e-12)
    np.testing.assert_allclose(model.smooth({"Toss": tosses})["Coin"][:, 0], heads, rtol=1e-9)
    path, log_posterior = model.decode({"Toss": tosses})
    assert (set(path["Coin"]), log_posterior) == ({"t"}, pytest.approx(math.log(1 - heads), abs=1e-8))


@pytest.mark.parametrize("weight", [1e-320, 1e-170, 1e170])
def test_extreme_likelihoods_lose_nothing(weight):
    stream = bncompile.compile(coin(), slices="0,t").filter()
    with np.errstate(all="raise"):
        for side, other in ["ht"] * 3 + ["th"] * 3:
            stream.step({"Coin": {side: weight, other: 1}})
    assert stream.marginals()["Coin"]["h"] == pytest.approx(0.3)
    assert stream.log_probability == pytest.approx(3 * math.log(weight))


def test_a_filter_is_the_callers_own():
    model = bncompile.compile(coin(0.8), slices=(0, "t"))
    stream = model.filter()
    stream.step({"Toss": "h"})
    twins = [stream.copy(), copy.copy(stream), copy.deepcopy(stream), pickle.loads(pickle.dumps(stream))]
    stream.step({"Toss": "t"})
    for twin in twins:
        assert twin.slices == 1
        twin.step({"Toss": "t"})
        assert twin.state() == stream.state()
    assert model.filter().marginals(["Coin"]) == {"Coin": pytest.approx({"h": 0.3, "t": 0.7})}
    for state in {}, stream.state() | {"belief": [0.5, 0.6]}, stream.state() | {"carried": ["Toss"]}, "text":
        with pytest.raises(InputError, match="not the state"):
            model.filter(state)


def test_a_step_that_fails_changes_nothing():
    model = bncompile.compile(coin(), slices="0,t")
    stream = model.filter()
    stream.step({"Coin": "h"})
    before = stream.state()
    with pytest.raises(ImpossibleEvidence, match="slice 1"):
        stream.step({"Coin": "t"})
    with pytest.raises(InputError, match="no state"):
        stream.step({"Coin": "edge"})
    assert stream.state() == before
    for question in model.smooth, model.decode:
        with pytest.raises(ImpossibleEvidence, match="slice 2"):
            question({"Coin": ["h", None, "t"]})


def test_memory_does_not_grow():
    stream = bncompile.compile(coin(0.8), slices="0,t").filter()
    stream.predict(3)
    tracemalloc.start()
    for _ in range(3000):
        stream.step({"Toss": "h"})
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 20_000


def test_static_variables_that_would_widen_the_belief_stay_in_the_first_slice():
    small, signs = coin(0.8), [f"Sign{i}x" for i in range(12)]
    states = {variable.name: variable.states for variable in small.variables} | dict.fromkeys(["Maker", *signs], "ab")
    parents = {"Coin0": ["Maker"], "Toss0": ["Coin0"], "Coint": ["Coin0"], "Tosst": ["Coint"]}
    tables = {name: small.table(name) for name in small.positions} | {"Maker": [0.4, 0.6]}
    tables |= dict.fromkeys(["Coin0", *signs], ((0.2, 0.8), (0.7, 0.3)))
    network = Network.from_arrays(
        {k: list(v) for k, v in states.items()}, parents | {s: ["Maker"] for s in signs}, tables
    )
    model, last = bncompile.compile(network, slices="0,t"), signs[-1]
    whole = bncompile.compile(network, slices="0,t", unroll=2)
    expected = whole.marginals({"Toss[1]": "h", last: "a"})
    smoothed = model.smooth({"Toss": [None, "h"], last: [None, "a"]})
    np.testing.assert_allclose(smoothed[signs[-2]], [[*expected[signs[-2]].values()]] * 2)
    stream = model.filter()
    stream.step({last: "a"})
    with pytest.raises(InputError, match=r"only in slice 0.*--targets"):
        stream.step({last: "a"})
    stream.step({"Toss": "h"})
    assert last not in stream.marginals()
    stream = bncompile.compile(network, slices="0,t", targets=[last]).filter()
    stream.step()
    stream.step({"Toss": "h"})
    assert stream.marginals()[last] == pytest.approx(whole.posterior(last, {"Toss[1]": "h"}))


def test_a_pruned_model():
    network = next(net for net in map(random_temporal, range(99)) if net.variables[0].name.startswith("static"))
    stream = bncompile.compile(network, targets="static0", observed=[]).filter()
    assert [*stream.predict(3)["static0"].values()] == pytest.approx(network.table(0))
    model = bncompile.compile(coin(0.8), slices="0,t", targets="Toss", observed="Toss")
    whole = bncompile.compile(coin(0.8), slices="0,t", unroll=2)
    assert model.smooth({"Toss": [None, "h"]})["Toss"][0, 0] == pytest.approx(
        whole.posterior("Toss[0]", {"Toss[1]": "h"})["h"]
    )
    with pytest.raises(InputError, match="sums over some variables"):
        model.decode({"Toss": [None, "h"]})


def test_a_noisy_or_stays_exact():
    causes = [f"Cause{i}x" for i in range(3)]
    states = dict.fromkeys([*causes, "Fault0", "Faultt", "Alarm0", "Alarmt"], ("yes", "no"))
    tables = dict.fromkeys([*causes, "Fault0"], (0.2, 0.8)) | {"Faultt": bncompile.noisy_or({"Fault0": 0.9}, 0.1)}
    tables |= {f"Alarm{end}": bncompile.noisy_or(dict.fromkeys([*causes, f"Fault{end}"], 0.4)) for end in "0t"}
    network = Network.from_arrays(states, {}, tables)
    _, log_posterior = bncompile.compile(network, slices="0,t").decode({"Alarm": ["yes", None, "yes"]})
    whole = bncompile.compile(network, slices="0,t", unroll=3)
    assert log_posterior == pytest.approx(whole.mpe({"Alarm[0]": "yes", "Alarm[2]": "yes"})[1])


def test_a_terminal_ends_the_stream():
    network = next(net for net in map(random_temporal, range(99)) if net.variables[-1].name.startswith("terminal"))
    stream, name = bncompile.compile(network).filter(), network.variables[-1].name
    posterior = stream.marginals()[name]
    stream.step({name: max(posterior, key=posterior.get)})
    with pytest.raises(InputError, match="was the last"):
        stream.step()


def test_modules_and_stored_models(tmp_path):
    network = random_temporal(5)
    model = bncompile.compile(network)
    rows = random_sequence(bncompile.compile(network, unroll=5), network, 5, 0)
    bncompile.write(network, tmp_path / "model.py")
    model.save(tmp_path / "model.npz")
    for other in runpy.run_path(str(tmp_path / "model.py"))["MODEL"], bncompile.load(tmp_path / "model.npz"):
        assert {variable.name: variable.states for variable in network.variables} == other.VARIABLES
        np.testing.assert_equal(other.smooth(rows), model.smooth(rows))
        np.testing.assert_equal(other.decode(rows), model.decode(rows))
        assert other.filter(other.filter().copy().state()).predict(4) == model.filter().predict(4)
    with np.load(tmp_path / "model.npz") as file:
        assert json.loads(file["header"].tobytes())["version"] > 1
    bncompile.write(network, tmp_path / "plain.py", unroll=2)
    assert "Filter" not in (tmp_path / "plain.py").read_text()


def test_nothing_is_answered_from_one_slice(tmp_path):
    network = bncompile.read_network(coin(), slices="0,t")
    model = bncompile.compile(network)
    for call in (
        model.marginals,
        model.mpe,
        lambda: model.posterior("Coin"),
        lambda: model.score_samples({"Coin": ["h"]}),
        lambda: bncompile.infer(network),
        lambda: bncompile.formula(network, "Coin", "h"),
        lambda: bncompile.compile(network, query="q = true"),
        lambda: bncompile.compile(network, tunable="all"),
        lambda: bncompile.write(network, tmp_path / "model.bif"),
        lambda: bncompile.write(network, tmp_path / "model.ac"),
    ):
        with pytest.raises((InputError, CompileError), match="--unroll N"):
            call()
    with pytest.raises(InputError, match="not temporal"):
        bncompile.compile(network, unroll=3).filter()
    with pytest.raises(TooLarge):
        bncompile.compile(network, unroll=10**9)


def test_likelihoods_on_a_terminal_never_multiply_to_zero():
    networks = (random_temporal(seed) for seed in range(50))
    model = next(m for m in map(bncompile.compile, networks) if m.compiled.timeline.terminals)
    last = model.compiled.timeline.terminals[0]
    with pytest.raises(InputError, match="multiply out of range"):
        model.smooth({last: np.full((200, len(model.VARIABLES[last])), 0.01)})


def test_a_saved_filter_is_refused_by_a_model_that_orders_the_states_otherwise():
    def model(states, table):
        network = Network.from_arrays({"X0": states, "Xt": states}, {"Xt": ["X0"]}, {"X0": table, "Xt": np.eye(2)})
        return bncompile.compile(network, slices="0,t")

    stream = model(["good", "bad"], [0.9, 0.1]).filter()
    stream.step({"X": "bad"})
    saved = json.loads(json.dumps(stream.state()))
    assert model(["good", "bad"], [0.5, 0.5]).filter(saved).predict() == {"X": {"good": 0, "bad": 1}}
    with pytest.raises(InputError, match="not the state"):
        model(["bad", "good"], [0.1, 0.9]).filter(saved)


def test_a_belief_may_carry_more_constants_than_an_array_has_axes():
    constants = {f"setting{i}": ["fixed"] for i in range(70)}
    states = constants | {"X0": ["a", "b"], "Xt": ["a", "b"]}
    tables = dict.fromkeys(constants, (1,)) | {"X0": [0.5, 0.5], "Xt": [[0.9, 0.1], [0.2, 0.8]]}
    model = bncompile.compile(Network.from_arrays(states, {"Xt": ["X0"]}, tables), slices="0,t")
    expected = {"X": pytest.approx({"a": 0.55, "b": 0.45}), "setting9": pytest.approx({"fixed": 1})}
    assert model.filter().predict(2, ["X", "setting9"]) == expected
    assert model.decode({"X": ["a", None]})[1] == pytest.approx(math.log(0.9))
