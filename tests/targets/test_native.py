"""What only the native target promises: the whole Python API, and a safe build."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bncompile
from bncompile.codegen.native import native_backend
from bncompile.runtime.backends.native import library
from bncompile.runtime.backends.native.library import compiler_words
from bncompile.runtime.backends.native.tuning import NativeTuning
from bncompile.runtime.backends.threads import Threaded
from bncompile.runtime.engine import Engine
from tests.targets.harness import imported, needs_cc
from tests.targets.test_c import PUMP

pytestmark = needs_cc

EVIDENCE = {"Alarm": "yes", "Flow": {"low", "zero"}}


def in_short_calls(compiled, terms):
    backend = replace(native_backend(), tuning=NativeTuning(call_terms=terms))
    return bncompile.Model(Engine(compiled, Threaded(backend, share_terms=terms, threads=3)))


@pytest.mark.parametrize("planner", ["auto", "pearl"])
def test_every_call_agrees_with_numpy(planner, tmp_path):
    options = {"tunable": "Age,Silt", "map": "Age,Power", "planner": planner}
    plain = bncompile.compile(PUMP, **options)
    calls = [
        lambda m: m.joint(["Age", "Silt"], EVIDENCE),
        lambda m: m.mpe(EVIDENCE)[1],
        lambda m: m.map(["Age", "Power"], EVIDENCE)[1],
        lambda m: m.sample(50, EVIDENCE, seed=0)["Alarm"] == "yes",
        lambda m: m.sensitivity("Age", "new", EVIDENCE)["Silt"],
        lambda m: list(m.rank_observations("Age", EVIDENCE).values()),
        lambda m: m.intervene({"Silt": "yes"}).marginals(EVIDENCE)["Age"]["new"],
        lambda m: m.with_parameters({"Age": [0.1, 0.9]}).log_probability(EVIDENCE),
        lambda m: m.score_samples(np.zeros((0, 10), int)),
    ]
    with imported(bncompile.write(PUMP, tmp_path / "pump.py", native=True, **options)[0]) as module:
        for model in module.MODEL, bncompile.compile(PUMP, native=True, **options), in_short_calls(plain.compiled, 1):
            copy = pickle.loads(pickle.dumps(model.intervene({})))
            assert type(copy.engine.backend.inner).__name__ == "NativeBackend"
            for call in calls:
                assert_allclose(call(copy), call(plain), 1e-10, 1e-14)


def test_threads_share_a_model_and_a_batch():
    model = in_short_calls(bncompile.compile(PUMP).compiled, 1000)
    cases = np.random.default_rng(0).integers(-1, 2, (501, 10))
    expected = bncompile.compile(PUMP).score_samples(cases)
    assert_allclose(model.score_samples(cases), expected, 1e-12, 1e-14)

    def score(row):
        return model.log_probability({v: s[i] for (v, s), i in zip(model.VARIABLES.items(), row) if i >= 0})

    with ThreadPoolExecutor(4) as threads:
        assert_allclose(list(threads.map(score, cases)), expected, 1e-12, 1e-14)


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false", "cc -include no-such-file.h", "'cc"])
def test_a_missing_or_failing_compiler_is_explained(compiler, tmp_path, monkeypatch):
    path, shipped = bncompile.write(PUMP, tmp_path / "pump.py", native=True)
    shipped.unlink()
    before = path.read_bytes()
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(bncompile.CompileError, match="name one in CC"):
        bncompile.write(PUMP, path, native=True, targets="Age")
    with pytest.raises(ImportError, match="name one in CC"), imported(path):
        pass
    assert path.read_bytes() == before


def test_the_cache_survives_a_race_and_a_damaged_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    script = f"import runpy; build = runpy.run_path({library.__file__!r})['native_library']\n"
    script += "assert build('int f(void){return 7;}').f() == 7"
    racers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [racer.wait(60) for racer in racers] == [0] * 3
    (kept,) = (tmp_path / "bncompile").iterdir()
    assert kept.parent.stat().st_mode & 0o777 == 0o700
    os.truncate(kept, 2000)
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_cache_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "bncompile").mkdir()
    (tmp_path / "bncompile").chmod(0o777)
    assert library.native_library("int f(void){return 8;}").f() == 8
    assert not list((tmp_path / "bncompile").iterdir())


def test_native_needs_a_python_output(tmp_path):
    with pytest.raises(bncompile.CompileError, match=r"must end in \.py"):
        bncompile.write(PUMP, tmp_path / "pump.c", native=True)


@pytest.mark.parametrize(
    ("named", "windows", "words"),
    [
        (r"C:\msys64\bin\gcc.exe -m64", True, [r"C:\msys64\bin\gcc.exe", "-m64"]),
        (r'"C:\Program Files\cc.exe" -I"D:\a b\"', True, [r"C:\Program Files\cc.exe", "-ID:\\a b\\"]),
        (r"C:\O'Hara\#1\gcc", True, [r"C:\O'Hara\#1\gcc"]),
        (r"ccache my\ gcc '-DA=b c'", False, ["ccache", "my gcc", "-DA=b c"]),
    ],
)
def test_cc_is_split_as_its_system_would(named, windows, words):
    assert compiler_words(named, windows) == words


def test_cc_may_be_a_bare_path_with_spaces(tmp_path):
    (program := tmp_path / "my cc").touch(0o755)
    assert compiler_words(str(program), windows=False) == [str(program)]
