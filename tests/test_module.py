"""The generated module: standalone, reproducible, and safe whatever the names in the network."""

import ast
import os
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import bncompile
from bncompile.codegen.python import CALLS
from tests.networks import bif_text, random_network

EXAMPLES = Path(__file__).parents[1] / "examples"
PUMP = EXAMPLES / "pump.bif"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    (path,) = bncompile.write(PUMP, tmp_path_factory.mktemp("module") / "model.py", tunable="all")
    return path


def test_it_imports_only_numpy_and_the_standard_library(source):
    nodes = list(ast.walk(ast.parse(source.read_bytes())))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += ["." * node.level + node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"numpy"}


def test_no_name_in_the_bundle_hides_another(source):
    names = []
    for node in ast.parse(source.read_bytes()).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names += [alias.asname or alias.name for alias in node.names]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        else:
            names += [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_every_call_gives_what_the_model_in_process_gives(source):
    module, model, evidence = runpy.run_path(source), bncompile.compile(PUMP, tunable="all"), {"Alarm": True}
    calls = {
        "posterior": ("Bearing", evidence),
        "predict_proba": ({"Alarm": ["yes", None]},),
        "score_samples": ({"Alarm": ["yes", None]},),
        "joint": (["Silt", "Flow"], evidence),
        "map": (["Silt", "Flow"], evidence),
        "sample": (5, evidence, 0),
        "sensitivity": ("Bearing", "failing", evidence),
        "rank_observations": ("Bearing", evidence),
        "with_parameters": ({"Age": [0.5, 0.5]},),
        "intervene": ({"Silt": "no"},),
    }
    for name in CALLS:
        ours, theirs = (call(*calls.get(name, (evidence,))) for call in (module[name], getattr(model, name)))
        if name in ("with_parameters", "intervene"):
            ours, theirs = ours.marginals(), theirs.marginals()
        assert repr(ours) == repr(theirs)
    assert module["VARIABLES"] == model.VARIABLES
    assert "bncompile pump.bif --tunable all -o model.py" in module["__doc__"]


def test_output_is_the_same_from_any_folder_under_any_hash_seed(tmp_path):
    (tmp_path / "net.bif").write_text(bif_text(random_network(0, 30, zeros=0.2)))
    outputs = set()
    for seed, folder, network in ("1", tmp_path, "net.bif"), ("2", EXAMPLES, tmp_path / "net.bif"):
        command = ["-m", "bncompile", network, "--query", "q = exists x: value(x) = s2", "-o", tmp_path / "model.py"]
        subprocess.run([sys.executable, *command], cwd=folder, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        outputs.add((tmp_path / "model.py").read_bytes())
    assert len(outputs) == 1


def test_names_stay_text(tmp_path):
    odd = ['"""', "'''", "\\", "a\nb", "{0}", "\\N{x", "天气", '"; raise SystemExit #', "\x00"]
    network = bncompile.Network.from_arrays(dict.fromkeys(odd, odd), {}, {n: [1 / 9] * 9 for n in odd}, name='"""\\')
    module = runpy.run_path(bncompile.write(network, tmp_path / "model.py", targets=odd)[0])
    assert module["VARIABLES"] == dict.fromkeys(odd, tuple(odd))
    assert module["marginals"]({"\\": '"""'})["\\"]['"""'] == 1


def test_the_example_app_diagnoses_the_pump(source):
    command = [sys.executable, EXAMPLES / "pump_app.py", "Alarm=yes", "Flow=low"]
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(source.parent)}, capture_output=True, text=True
    )
    expected = bncompile.compile(PUMP).posterior("Blockage", {"Alarm": "yes", "Flow": "low"})["partial"]
    assert f"{expected:6.1%}  Blockage is partial" in result.stdout
