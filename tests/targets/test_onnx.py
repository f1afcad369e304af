"""What is special to ONNX: chunks, the second pass in logarithms, names, limits, and the operators that it uses."""

import math
import sys
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession

import bncompile
from bncompile import Compilation, Network, Options
from bncompile.codegen.onnx import model as writer
from bncompile.codegen.onnx.arithmetic import Logarithmic
from bncompile.codegen.onnx.graph import Graph, Port
from bncompile.codegen.onnx.tuning import OnnxTuning
from bncompile.compiler.platforms import ONNX
from bncompile.compiler.tuning import Tuning
from bncompile.runtime.backends.costs import Costs
from tests.networks import chain, random_network
from tests.targets.onnx_runtime import OnnxModel

EXAMPLES = Path(__file__).parents[2] / "examples"
PUMP, RISKS = EXAMPLES / "pump.bif", EXAMPLES / "reliability/risks.csv"
ALL_DENSE = Tuning(costs=Costs(0, 1, 0, 0, 0), small_step=0)
SOME_DENSE = Tuning(costs=Costs(0, 1, 0, 0, 0), small_step=12)
FINE = {"max_lanes": 7, "tile_cells": 200, "padding_cells": 0, "matrix_terms": 0}
LADDERS = {"max_lanes": 7, "least_rungs": 2}


def written(source, folder, **options):
    return OnnxModel(bncompile.write(source, folder / "model.onnx", **options)[0].read_bytes())


def random_cases(sizes, rows, seed=0, share=0.5):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((rows, len(sizes))) < share, rng.integers(sizes, size=(rows, len(sizes))), -1)


def assert_agrees(model, reference, cases):
    assert_allclose(model.score_samples(cases), reference.score_samples(cases), 1e-12, 1e-12)
    expected = reference.predict_proba(cases, reference.compiled.targets)
    assert list(model.outputs) == list(expected)
    for name, values in model.predict_proba(cases).items():
        assert_allclose(values, expected[name], 1e-10, 1e-15, strict=True)


def extreme_network(seed, power):
    """A network with zeros, and with its other entries spread over hundreds of magnitudes."""
    network = random_network(seed, 8, max_parents=4, zeros=0.1)
    tables = {name: network.table(name) for name in network.positions}
    tables = {name: (table / table.max(-1, keepdims=True)) ** power for name, table in tables.items()}
    return Network.from_arrays(
        {variable.name: variable.states for variable in network.variables},
        {name: [network.variables[u].name for u in network.parents[v]] for name, v in network.positions.items()},
        {name: table / table.sum(-1, keepdims=True) for name, table in tables.items()},
    )


def enumerated_in_logs(network, row):
    worlds = np.indices(network.sizes).reshape(len(row), -1)
    worlds = worlds[:, ((row == worlds.T) | (row < 0)).all(1)]
    with np.errstate(all="ignore"):
        logs = sum(np.log(factor.table[tuple(worlds[list(factor.scope)])]) for factor in network.factors)
        total = np.logaddexp.reduce(logs)
        shares = np.exp(logs - total)
    posteriors = [np.bincount(own, shares, size) for own, size in zip(worlds, network.sizes)]
    return total, np.concatenate(posteriors) + (math.nan if total == -math.inf else 0)


@pytest.mark.parametrize("tuning", [{}, FINE, LADDERS], ids=["usual", "fine", "ladders"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tuning": ALL_DENSE},
        {"tuning": SOME_DENSE},
        {"planner": "pearl"},
        {"planner": "pearl", "tuning": ALL_DENSE},
    ],
    ids=["sparse", "dense", "mixed", "pieces", "dense pieces"],
)
def test_trusted_rare_and_impossible_rows_match_enumeration(options, tuning):
    network = extreme_network(4, 400)
    compiled = Compilation(network, Options(effort=0, **options), ONNX).compiled
    circuit = compiled.variants[0].circuit
    assert (bool(circuit.dense), circuit.pieces > 1) == ("tuning" in options, "planner" in options)
    model, cases = OnnxModel.of(compiled, **tuning), random_cases(network.sizes, 60, share=0.6)
    totals, posteriors = map(np.array, zip(*(enumerated_in_logs(network, row) for row in cases)))
    assert (totals > -400).any() and (np.isfinite(totals) & (totals < -800)).any() and np.isinf(totals).any()
    assert_allclose(model.score_samples(cases), totals, 1e-12, 1e-12)
    assert_allclose(np.hstack(list(model.predict_proba(cases).values())), posteriors, 1e-9, 1e-80)


@pytest.mark.parametrize("seed", range(16))
def test_pruned_models_agree_with_python_though_some_of_their_steps_read_no_evidence(seed):
    rng, network = np.random.default_rng(seed), extreme_network(seed, [1, 400][seed % 2])
    target, *observed = rng.permutation(list(network.positions))[:4].tolist()
    options = {"planner": rng.choice(["auto", "pearl"]), "tuning": [ALL_DENSE, SOME_DENSE][seed // 8]}
    reference = bncompile.compile(network, targets=target, observed=observed, effort=0, **options)
    cases = random_cases(list(map(len, reference.VARIABLES.values())), 20)
    assert_agrees(OnnxModel.of(reference.compiled, **[FINE, LADDERS][seed // 2 % 2]), reference, cases)


@pytest.mark.parametrize("shape", [(2, 3, 5), (5, 3, 2)])
@pytest.mark.parametrize("span", [100, 2000])
def test_matrices_of_logarithms_multiply_over_any_span(shape, span):
    rows, inner, columns = shape
    rng, graph = np.random.default_rng(0), Graph((), 1 << 20)
    left, right = -span * rng.random((4, rows, inner)), -span * rng.random((4, inner, columns))
    product = Port(Logarithmic(graph, OnnxTuning()).matmul("left", "right", rows, columns))
    session = InferenceSession(graph.serialised([Port("left"), Port("right")], [product], "", {}))
    expected = np.logaddexp.reduce(left[..., None] + right[:, None], axis=2)
    assert_allclose(session.run(None, {"left": left, "right": right})[0], expected, 1e-13)


def test_tables_whose_size_is_a_power_of_two_agree_with_python():
    rng, names = np.random.default_rng(0), "abcdefg"
    parents = {name: list(names[:i][-3:]) for i, name in enumerate(names)}
    tables = {name: rng.dirichlet(np.ones(8), [8] * len(parents[name])) for name in names}
    network = Network.from_arrays(dict.fromkeys(names, range(8)), parents | {"g": ["a", "b", "f"]}, tables)
    compiled = Compilation(network, Options(effort=0, tuning=ALL_DENSE), ONNX).compiled
    assert_agrees(OnnxModel.of(compiled), bncompile.compile(network), random_cases(network.sizes, 30))


@cache
def pump():
    reference = bncompile.compile(PUMP)
    return OnnxModel.of(reference.compiled, max_lanes=4), reference


@pytest.mark.parametrize("rows", [0, 1, 2, 4, 5, 7, 8, 9, 101])
def test_any_number_of_rows(rows):
    model, reference = pump()
    assert_agrees(model, reference, random_cases(reference.network.sizes, rows))


@pytest.mark.parametrize("position", [-2, 3, 1 << 32, -(1 << 63), (1 << 63) - 1])
def test_a_position_out_of_range_makes_its_row_nan_and_no_other(position):
    model, reference = pump()
    width = len(model.columns)
    cases = np.vstack([np.where(np.eye(width, dtype=bool), position, -1), np.full((1, width), -1)])
    assert_allclose(model.score_samples(cases), [math.nan] * width + [0], atol=1e-14)
    for name, values in model.predict_proba(cases).items():
        assert np.isnan(values[:-1]).all()
        assert_allclose(values[-1], list(reference.posterior(name).values()))


def test_a_variable_with_one_state_or_an_impossible_one_is_checked_too(tmp_path):
    network = Network.from_arrays({"a": ["x"], "b": ["x", "y"]}, {}, {"a": [1.0], "b": [1.0, 0.0]})
    cases = np.array([[0, 0], [1, 0], [0, 1], [-1, 2]])
    assert_array_equal(written(network, tmp_path).score_samples(cases), [0, math.nan, -math.inf, math.nan])


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("pump.bif", {"query": EXAMPLES / "pump.mso"}),
        ("pump.bif", {"query": EXAMPLES / "pump.mso", "targets": "several", "observed": []}),
        ("pump.bif", {"targets": "Bearing", "observed": "Alarm,Flow"}),
        ("reliability/cooling.xml", {}),
        ("reliability/island.csv", {"query": "n = count({edge e | true(e)})", "availability": 0.9, "risks": RISKS}),
    ],
)
def test_each_kind_of_model_has_the_columns_and_the_answers_of_predict_proba(source, options, tmp_path):
    model, reference = written(EXAMPLES / source, tmp_path, **options), bncompile.compile(EXAMPLES / source, **options)
    assert {name: tuple(model.states[name]) for name in model.columns} == reference.VARIABLES
    assert model.columns == list(reference.VARIABLES)
    assert_agrees(model, reference, random_cases(np.array(list(map(len, reference.VARIABLES.values())), int), 20))


def test_a_markov_network_may_weigh_more_than_a_double_holds(tmp_path):
    (tmp_path / "net.uai").write_text("MARKOV 2 2 2 2 1 0 2 0 1 2 1e200 3e200 4 1e200 2e200 3e200 4e200")
    model, cases = written(tmp_path / "net.uai", tmp_path), np.array([[-1, -1], [-1, 1]])
    assert_allclose(model.score_samples(cases), np.log([24, 14]) + 400 * math.log(10))
    assert_allclose(model.predict_proba(cases)[model.columns[0]][:, 0], [3 / 24, 2 / 14])


def test_a_query_that_observed_names_has_a_column_after_the_variables(tmp_path):
    options = {"query": EXAMPLES / "pump.mso", "targets": "Bearing", "observed": "several,Alarm"}
    model, reference = written(PUMP, tmp_path, **options), bncompile.compile(PUMP, **options)
    assert model.columns == [*reference.VARIABLES, "several"]
    assert_agrees(model, reference, {"several": ["true", "false", None], "Alarm": ["yes", None, "no"]})


def test_names_stay_text_and_only_those_that_onnx_cannot_hold_change(tmp_path):
    kept = ["_0", "_1", "_a", "cases_", "rows", "model", " ", "é温\n😀", "a/b:0", "a_b"]
    changed = {"cases": "cases__", "log_probability": "log_probability_", "a\0b": "a_b_"}
    names = [*changed, *kept]
    tables = {name: [i / 20, 1 - i / 20] for i, name in enumerate(names, 1)}
    model = written(Network.from_arrays(dict.fromkeys(names, ('"\\', "\0é")), {}, tables), tmp_path)
    assert model.outputs == changed | dict(zip(kept, kept))
    assert [output.name for output in model.session.get_outputs()] == ["log_probability", *model.outputs.values()]
    assert model.states == {name: ['"\\', "\0é"] for name in names}
    for name, values in model.predict_proba(np.full((1, len(names)), -1)).items():
        assert_allclose(values[0], tables[name])


def test_the_file_says_how_it_was_made_and_needs_only_old_standard_operators(tmp_path):
    model = written(PUMP, tmp_path, targets="Bearing")
    assert model.metadata["command"] == "bncompile pump.bif --targets Bearing -o model.onnx"
    assert bncompile.stale(PUMP, tmp_path / "model.onnx", targets="Bearing") == []
    file = onnx.load(tmp_path / "model.onnx")
    assert (file.ir_version, [(own.domain, own.version) for own in file.opset_import]) == (7, [("", 13)])


def test_pieces_take_a_loop_and_no_room_in_the_file():
    network = random_network(1, 40, max_states=2)
    cut, whole = (Compilation(network, Options(planner=own, effort=0), ONNX).compiled for own in ("pearl", "auto"))
    assert cut.variants[0].circuit.pieces >= 32
    assert len(writer.onnx_model(cut, (), "")) < 4 * len(writer.onnx_model(whole, (), ""))


def test_a_deep_circuit_takes_loops_and_few_operators():
    def operators(graph):
        return sum(1 + sum(operators(attribute.g) for attribute in node.attribute) for node in graph.node)

    reference = bncompile.compile(chain(1200), planner="pearl")
    data = writer.onnx_model(reference.compiled, (), "")
    assert len(list(reference.compiled.variants[0].circuit.levels())) >= 1200
    assert operators(onnx.load_from_string(data).graph) < 1200
    cases = np.vstack([random_cases(reference.network.sizes, 3, share=share) for share in (0.1, 1)])
    assert reference.score_samples(cases).min() < -800
    assert_agrees(OnnxModel(data), reference, cases)


def test_a_model_past_the_limit_is_refused_however_late_that_shows(monkeypatch):
    compiled = pump()[1].compiled
    size = len(writer.onnx_model(compiled, (), ""))
    for limit in size - 1, size // 10:
        with pytest.raises(bncompile.TooLarge, match=r"2 GB.*--targets"):
            writer.onnx_model(compiled, (), "", OnnxTuning(max_bytes=limit))
    monkeypatch.delattr(writer, "differentiate")
    with pytest.raises(bncompile.TooLarge):
        writer.onnx_model(compiled, (), "", OnnxTuning(max_bytes=100))


def test_time_and_decisions_are_refused_with_advice_that_works(tmp_path):
    with pytest.raises(bncompile.CompileError, match="ONNX needs an ordinary one; --unroll"):
        written(EXAMPLES / "bearing.xdsl", tmp_path)
    with pytest.raises(bncompile.CompileError, match=r"ONNX cannot take decisions.*\.py or \.npz"):
        written(EXAMPLES / "overhaul.net", tmp_path)
    assert not list(tmp_path.iterdir())
    reference = bncompile.compile(EXAMPLES / "bearing.xdsl", unroll=3)
    model = written(EXAMPLES / "bearing.xdsl", tmp_path, unroll=3)
    assert_agrees(model, reference, random_cases(reference.network.sizes, 5))


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch, tmp_path):
    for name in [name for name in sys.modules if name.startswith("bncompile.codegen.onnx.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(bncompile.CompileError, match=r"pip install '\.\[onnx\]'"):
        bncompile.write(PUMP, tmp_path / "model.onnx")
