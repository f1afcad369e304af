"""Stored models: old files keep loading, and damaged ones are refused.

The samples are in format version 1, and must never be made again. One is `wide_network(7)` with QUERY, `a` tunable
and a budget of 200kB. The other is `wide_network(3)` with its own tables and a circuit for the MAP of `a` and `g`.
"""

import io
import json
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import bncompile
from bncompile import CompileError, ImpossibleEvidence, TooLarge
from bncompile.circuit import loading
from bncompile.runtime.circuit import Sparse
from bncompile.runtime.storage import from_bytes, to_bytes
from tests.circuits.subjects import QUERY, likelihoods, markov_network, same_mask, weighted_joint, wide_network
from tests.corpus import CORPUS, needs_corpus
from tests.manual import ROOT
from tests.networks import random_network

SAMPLE, WITH_TABLES = (Path(__file__).with_name(name) for name in ("sample-v1.npz", "sample-v1-tables.npz"))
DIAGRAM, TEMPORAL = (Path(__file__).with_name(name) for name in ("sample-v2-decisions.npz", "sample-v2-time.npz"))
"""These come from examples/overhaul.net, with `--tunable Bearing`, and examples/bearing.xdsl. Never remake them."""


@pytest.fixture
def load(tmp_path):
    def from_data(data):
        (tmp_path / "model.npz").write_bytes(data)
        return bncompile.load(tmp_path / "model.npz")

    return from_data


def members(path):
    with np.load(path) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("header").tobytes()), arrays


def archive(header, arrays):
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return file.getvalue()


def test_the_sample_answers_right():
    model, network = bncompile.load(SAMPLE), wide_network(7)
    assert model.circuit.sizes.dense_blocks and model.circuit.sizes.pieces > 1
    assert (model.network, model.plan, model.QUERIES) == (None, None, ("same",))
    evidence = likelihoods(network, 0)
    joint = weighted_joint(network, evidence)
    assert model.probability(evidence) == pytest.approx(joint.sum(), rel=1e-12)
    assert list(model.marginals(evidence)["g"].values()) == pytest.approx(joint.reshape(-1, 2).sum(0) / joint.sum())
    same = joint * same_mask(network)
    assert model.posterior("same", evidence)["true"] == pytest.approx(same.sum() / joint.sum())
    forced = model.intervene({"a": "s1"})
    assert forced.posterior("same", evidence)["true"] == pytest.approx(same[1].sum() / joint[1].sum())


def test_the_sample_with_tables_answers_right():
    model, joint = bncompile.load(WITH_TABLES), weighted_joint(wide_network(3), {})
    assert model.compiled.tables is not None
    assert model.posterior("a", {"b": "s2"})["s0"] == pytest.approx(joint[0, 2].sum() / joint[:, 2].sum())
    assert np.exp(model.map(["a", "g"])[1]) == pytest.approx(joint.sum((1, 2, 3, 4, 5)).max())


def test_the_sample_of_a_diagram_answers_right():
    model = bncompile.load(DIAGRAM)
    assert members(DIAGRAM)[0]["version"] == 2
    assert model.expected_utility() == pytest.approx(-1453)
    assert model.decide("Overhaul", {"Inspect": "yes", "Report": "suspect"}) == pytest.approx(
        {"no": -7164, "yes": -3136}
    )
    assert model.policy("Overhaul")[-1] == ({"Inspect": "yes", "Report": "suspect"}, "yes")
    assert model.value_of_information("Bearing") == pytest.approx(713)
    assert model.with_parameters({"Bearing": [0, 1]}).expected_utility() == pytest.approx(-2900)
    with pytest.raises(ValueError, match="depends on the decision 'Inspect'"):
        model.marginals({"Report": "clean"})


def test_the_sample_of_a_temporal_network_answers_right():
    model, unrolled = bncompile.load(TEMPORAL), bncompile.compile(ROOT / "examples/bearing.xdsl", unroll=3)
    assert members(TEMPORAL)[0]["version"] == 2
    days, stream = ["low", "high", "high"], model.filter()
    evidence = {f"Vibration[{day}]": vibration for day, vibration in enumerate(days)}
    for vibration in days:
        stream.step({"Vibration": vibration})
    assert stream.log_probability == pytest.approx(unrolled.log_probability(evidence))
    assert stream.marginals()["Wear"] == pytest.approx(unrolled.posterior("Wear[2]", evidence))
    smoothed = model.smooth({"Vibration": days})["Wear"][0]
    assert smoothed == pytest.approx(list(unrolled.posterior("Wear[0]", evidence).values()))
    assert model.decode({"Vibration": days})[1] == pytest.approx(unrolled.mpe(evidence)[1])


OPTIONS = [{}, {"tunable": "all"}, {"planner": "pearl", "map": "v1,v2"}, {"targets": "v0", "observed": "v3"}]


@pytest.mark.parametrize("options", [*OPTIONS, {"query": "q = value(v1) = s0 or value(v2) = s1"}], ids=str)
def test_whatever_is_compiled_loads(options, tmp_path):
    for seed in range(6):
        model = bncompile.compile(random_network(seed, zeros=0.15 * seed, ties=seed % 2), effort=0, **options)
        model.circuit.save(tmp_path / "model.npz")
        assert bncompile.load(tmp_path / "model.npz").marginals() == model.marginals()


def test_weights_and_dense_blocks_load(load):
    for network, options in (markov_network(0), {}), (wide_network(8), {"query": QUERY, "map": "a,e"}):
        model = bncompile.compile(network, effort=1, **options)
        assert load(to_bytes(model.compiled)).log_probability() == model.log_probability()


@needs_corpus
def test_a_large_network_loads(load):
    model = bncompile.compile(CORPUS / "networks" / "pigs.bif.gz", effort=0)
    assert load(to_bytes(model.compiled)).marginals() == model.marginals()


def test_other_files_are_named_for_what_they_are(load, tmp_path):
    header, arrays = members(WITH_TABLES)
    other = io.BytesIO()
    np.savez(other, x=np.zeros(3))
    for data, message in (
        (b"", "not a .npz"),
        (b"network x {}", "use bncompile.compile"),
        (other.getvalue(), "bncompile did not write it"),
        (archive({"format": "bncompile", "version": 3}, {}), "version 3.*upgrade bncompile"),
        (archive(header, arrays | {"0/inputs": np.array([print], object)}), "wrong type"),
    ):
        with pytest.raises(CompileError, match=f"model.npz: .*{message}"):
            load(data)
    for path in tmp_path / "absent.npz", tmp_path:
        with pytest.raises(CompileError, match="cannot read"):
            bncompile.load(path)


def test_sizes_are_checked_before_memory_is_taken(load):
    file, claim = io.BytesIO(WITH_TABLES.read_bytes()), io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": (1 << 45,)})
    with zipfile.ZipFile(file, "a") as zipped:
        zipped.writestr("9/inputs.npy", claim.getvalue())
    with pytest.raises(CompileError, match="wrong type or size"):
        load(file.getvalue())
    with pytest.raises(TooLarge, match="its content takes"):
        loading.read_compiled(SAMPLE, max_bytes=SAMPLE.stat().st_size)


def test_a_circuit_that_would_never_finish_is_refused(load):
    """Squaring a value 60 times makes a walk down the circuit take 2**60 steps."""
    compiled = from_bytes(WITH_TABLES.read_bytes())
    variant, count = compiled.variants[0], 60
    circuit, ones = variant.circuit, np.ones(count, int)
    left = np.array([1, *range(circuit.slots, circuit.slots + count - 1)])
    squares = Sparse(ones, 1000 + np.arange(count), ones, 0 * ones, ones, left, left)
    longer = circuit._replace(sparse=Sparse(*map(np.concatenate, zip(circuit.sparse, squares))))
    with pytest.raises(CompileError, match="again and again"):
        load(to_bytes(compiled._replace(variants=(variant._replace(circuit=longer),))))


def test_damaged_bytes_are_refused_or_do_not_matter(load):
    data, rng = WITH_TABLES.read_bytes(), random.Random(0)
    expected = to_bytes(from_bytes(data))
    for _ in range(40):
        with pytest.raises(CompileError):
            load(data[: rng.randrange(len(data))])
    for _ in range(200):
        damaged = bytearray(data)
        damaged[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        with suppress(CompileError):
            assert to_bytes(load(damaged).compiled) == expected


def places(value):
    """Every container within some JSON, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(path, rng):
    """A well-formed archive with one thing wrong in its header or its arrays."""
    header, arrays = members(path)
    if rng.random() < 0.6:
        container, key = rng.choice(list(places(header)))
        old = container[key]
        near = [old + 1, old - 1, 2 * old] * 3 if type(old) is int else []
        near += [old[1:], old + old[:1], old[::-1]] * 2 if type(old) is list else []
        container[key] = rng.choice([None, -1, 0, 1 << 40, 0.5, "a", [], {}, True, *near])
        if rng.random() < 0.1:
            del container[key]
    else:
        name = rng.choice([name for name, array in arrays.items() if array.size])
        array = arrays[name]
        if rng.random() < 0.2:
            arrays[name] = rng.choice([array[..., 1:], array[..., :0], array.T, array.astype(np.float32)])
        elif array.dtype.kind == "f":
            array[rng.randrange(len(array))] = rng.choice([np.nan, np.inf, -1.0, 0.0])
        else:
            array[rng.choice([0, 0, 0, 1, 3]), rng.randrange(array.shape[1])] ^= 1 << rng.randrange(8)
    return archive(header, arrays)


def use(model):
    """Whatever loads is some well-formed circuit, on which every call ends with an answer."""
    with suppress(ImpossibleEvidence):
        for posterior in model.marginals(None, [*model.VARIABLES, *model.QUERIES]).values():
            assert sum(posterior.values()) == pytest.approx(1)
        assert model.mpe()[0].keys() == model.sample(3, seed=0).keys() == model.VARIABLES.keys()
        assert sum(block.terms for block in model.circuit.blocks) == model.circuit.sizes.terms


@pytest.mark.parametrize("path", [SAMPLE, WITH_TABLES], ids=lambda path: path.stem)
def test_wrong_contents_are_refused_or_safe(path, load):
    rng, refused = random.Random(1), 0
    for _ in range(120):
        try:
            model = load(mutated(path, rng))
        except CompileError:
            refused += 1
        else:
            use(model)
    assert refused > 80


def test_save_refuses_the_suffix_of_another_format(tmp_path):
    model = bncompile.compile(random_network(0))
    for name in ("model.py", "model.c", "model.npz.gz"):
        with pytest.raises(CompileError, match=r"end the name in \.npz"):
            model.save(tmp_path / name)
    assert not list(tmp_path.iterdir())
    for name in ("model", "MODEL.NPZ"):
        model.save(tmp_path / name)
        assert bncompile.load(tmp_path / name).marginals() == model.marginals()
