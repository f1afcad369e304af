"""The generated module: standalone, lean, reproducible, and safe whatever the names in the network."""

import ast
import importlib
import os
import pickle
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import bncompile
from bncompile.codegen.guards import remove_dead_branches
from bncompile.codegen.listing import Listing
from bncompile.codegen.python import CALLS, facts_about
from bncompile.codegen.reachability import RuntimeFile
from tests.networks import bif_text, random_network

EXAMPLES = Path(__file__).parents[1] / "examples"
PUMP = EXAMPLES / "pump.bif"
QUERY = "q = exists x: value(x) = s2"


def grid(side, states):
    """Returns a network in which each variable depends on those above it and to its left."""
    rng, labels = np.random.default_rng(0), [f"s{k}" for k in range(states)]
    parents = {
        f"g{i}_{j}": [f"g{a}_{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        for i in range(side)
        for j in range(side)
    }
    tables = {name: rng.dirichlet(np.ones(states), (states,) * len(own)) for name, own in parents.items()}
    return bncompile.Network.from_arrays(dict.fromkeys(parents, labels), parents, tables)


GATES = bncompile.Network.from_arrays(
    dict.fromkeys(["a", "b", "both"], ("no", "yes")),
    {"both": ["a", "b"]},
    {"a": [0.9, 0.1], "b": [0.8, 0.2], "both": np.eye(2)[[[0, 0], [0, 1]]]},
)
MANY_STATES = bncompile.Network.from_arrays(
    {name: [f"s{k}" for k in range(300)] for name in "abc"}, {}, dict.fromkeys("abc", np.full(300, 1 / 300))
)
INTERVALS = bncompile.Network.from_arrays(dict.fromkeys("abc", ("<5", "5+")), {}, dict.fromkeys("abc", (0.3, 0.7)))
LACKS = ("has no mean", "has no cut sets", "this model has none")
KINDS = {
    "plain": (PUMP, {}),
    "tiny": (grid(2, 2), {}),
    "tunable": (PUMP, {"tunable": "all"}),
    "dense": (grid(5, 5), {}),
    "many states": (MANY_STATES, {}),
    "conditioned": (grid(4, 3), {"planner": "pearl"}),
    "query": (grid(2, 3), {"query": QUERY, "tunable": "all"}),
    "gates": (GATES, {"tunable": "a"}),
    "intervals": (INTERVALS, {}),
    "native": (PUMP, {"native": True}),
}


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    """The path of a module of each kind that this machine can make."""
    folder = tmp_path_factory.mktemp("modules")
    return {
        kind: bncompile.write(network, folder / f"{kind}_model.py", **options)[0]
        for kind, (network, options) in KINDS.items()
        if kind != "native" or shutil.which("cc")
    }


@pytest.fixture(params=KINDS)
def kind(request, modules):
    if request.param not in modules:
        pytest.skip("needs a C compiler")
    return request.param


def test_it_imports_only_numpy_and_the_standard_library(modules, kind):
    nodes = list(ast.walk(ast.parse(modules[kind].read_bytes())))
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += ["." * node.level + node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"numpy"}


def test_no_name_in_the_bundle_hides_another(modules, kind):
    names = []
    body = ast.parse(modules[kind].read_bytes()).body
    (typed,) = (node for node in body if isinstance(node, ast.If))
    for node in (*body, *typed.body):
        if node is typed:
            continue
        if isinstance(node, ast.Import | ast.ImportFrom):
            names += [alias.asname or alias.name for alias in node.names]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        else:
            names += [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_no_two_files_of_the_runtime_define_the_same_name():
    runtime = Path(bncompile.__file__).parent / "runtime"
    modules = [".".join(path.relative_to(runtime).with_suffix("").parts) for path in runtime.rglob("*.py")]
    counts = Counter(name for module in modules for name in RuntimeFile(f"bncompile.runtime.{module}").definitions)
    assert [name for name, count in counts.items() if count > 1] == []


def outcome(call, *arguments):
    """Returns what a call gives or refuses with, in a form that does not depend on whose classes it uses."""
    try:
        result = call(*arguments)
    except ValueError as error:
        return f"refused: {error}"
    return repr(result.marginals() if hasattr(result, "marginals") else result)


def test_every_call_gives_what_the_model_in_process_gives(modules, kind, monkeypatch):
    monkeypatch.syspath_prepend(modules[kind].parent)
    module, model = importlib.import_module(modules[kind].stem), bncompile.compile(KINDS[kind][0], **KINDS[kind][1])
    first, second, *_, last = model.VARIABLES
    states, seen = model.VARIABLES[first], model.VARIABLES[last][0]
    evidence, batch = {last: seen}, {last: [seen, None] * 20}
    arguments = {
        "posterior": ([first, *model.QUERIES][-1], evidence),
        "predict_proba": (batch,),
        "score_samples": (batch,),
        "predict": (batch,),
        "expected_counts": (batch,),
        "explain": (first, evidence),
        "explanations": (3, evidence),
        "joint": ([first, second], evidence),
        "map": ([first, second], evidence),
        "sample": (5, evidence, 0),
        "sensitivity": (first, states[0], evidence),
        "importance": (first, states[0], evidence),
        "cut_sets": (last, model.VARIABLES[last][-1], 5),
        "expectation": (first, evidence),
        "rank_observations": (first, evidence),
        "with_parameters": ({first: dict.fromkeys(states, 1 / len(states))},),
        "intervene": ({first: states[0]},),
    }
    for name in CALLS:
        given = arguments.get(name, (evidence,))
        answer = outcome(getattr(module, name), *given)
        assert answer == outcome(getattr(model, name), *given)
        needs_tuning = name in ("sensitivity", "expected_counts", "with_parameters", "intervene")
        is_refused = needs_tuning and "tunable" not in KINDS[kind][1]
        assert ("--tunable" in answer) == is_refused
        assert answer.startswith("refused") == (is_refused or any(lack in answer for lack in LACKS))
    faint = {last: {state: 1e-305 * (k + 1) for k, state in enumerate(model.VARIABLES[last])}}
    for given in faint, {last: "no such state"}, {"no such variable": 1}:
        assert outcome(module.marginals, given) == outcome(model.marginals, given)
    assert module.VARIABLES == model.VARIABLES
    assert pickle.loads(pickle.dumps(module.MODEL)).marginals(evidence) == model.marginals(evidence)


def test_its_docstring_has_the_command(modules):
    assert "bncompile pump.bif --tunable all -o tunable_model.py" in runpy.run_path(modules["tunable"])["__doc__"]


@pytest.mark.parametrize(
    ("code", "needed_by", "left_out_of"),
    [
        ("def aligned_table(", "tunable", "plain"),
        ("def _covarying(", "tunable", "plain"),
        ("class Shortcut:", "dense", "plain"),
        ("def place_tables(", "dense", "plain"),
        ("def result_axes(", "dense", "plain"),
        ("def selector_values(", "conditioned", "plain"),
        ("class MinimalSets:", "gates", "plain"),
        ("class Intervals:", "intervals", "plain"),
        ("def unrolled(", "tiny", "dense"),
        ("exec(", "tiny", "many states"),
        ("class NumpyRunner(", "plain", "native"),
        ("import ctypes", "native", "plain"),
    ],
)
def test_it_holds_only_what_its_model_can_do(modules, code, needed_by, left_out_of):
    if not {needed_by, left_out_of} <= modules.keys():
        pytest.skip("needs a C compiler")
    assert code in modules[needed_by].read_text("utf-8")
    assert code not in modules[left_out_of].read_text("utf-8")


def test_each_fact_is_one_that_the_runtime_tests_for():
    runtime = "".join(file.read_text("utf-8") for file in Path(bncompile.__file__).parent.glob("runtime/**/*.py"))
    facts = facts_about(bncompile.compile(grid(3, 3)).compiled)
    assert len(facts) == 10
    assert [subject for subject in facts if subject not in runtime] == []


@pytest.mark.parametrize(
    ("body", "reduced"),
    [
        ("if not a.empty:\n    # Why.\n    return 1\n# Gone.\nreturn 2", "# Why.\nreturn 1"),
        ("if self.a.empty and f():\n    g()\nreturn 2", "return 2"),
        ("if a.empty:\n    g()\nelse:\n    h()\nreturn 2", "h()\nreturn 2"),
        ("for x in y:\n    if a.none is None:\n        g()\n    h()", "for x in y:\n    g()\n    h()"),
        ("if f() and a.empty:\n    g()\nreturn 2", None),
        ("if a.empty is None:\n    g()\nreturn 2", None),
        ("if b.empty:\n    g()\nreturn a.empty", None),
        ("if a.empty:\n    g()", None),
        ("if f():\n    g()\nelif not a.empty:\n    h()", None),
        ("if not a.empty:\n    return\nyield 1", None),
    ],
)
def test_only_branches_that_the_facts_decide_are_removed(body, reduced):
    def function(lines):
        return "def function():\n    " + lines.replace("\n", "\n    ")

    listing = Listing(function(body).encode())
    (definition,) = listing.tree.body
    remove_dead_branches(definition, listing, {"a.empty": False, "a.none": None})
    assert listing.text(listing.span(definition)) == function(reduced or body)
    assert ast.dump(listing.tree) == ast.dump(ast.parse(function(reduced or body)))


@pytest.mark.parametrize("command", ["ruff check --isolated", "mypy --strict", "pyright"])
def test_checkers_find_no_fault(modules, command):
    tool, *options = command.split()
    folder = modules["plain"].parent
    # Pyright needs Node, and fetches its own package when it is first used.
    if subprocess.run([sys.executable, "-m", tool, "--version"], capture_output=True).returncode:
        pytest.skip(f"needs {tool}")
    # A type checker takes seconds for each module, so it gets those that between them hold every part of the runtime.
    kinds = KINDS if tool == "ruff" else ["dense", "gates", "intervals", "native"]
    options += ["--pythonpath", sys.executable] if tool == "pyright" else []
    paths = [modules[kind] for kind in kinds if kind in modules]
    paths += bncompile.write(EXAMPLES / "bearing.xdsl", folder / "temporal_model.py")
    paths += bncompile.write(
        EXAMPLES / "overhaul.net", folder / "diagram_model.py", query="q = exists v: value(v) = no"
    )
    result = subprocess.run([sys.executable, "-m", tool, *options, *paths], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_output_is_the_same_from_any_folder_under_any_hash_seed(tmp_path):
    (tmp_path / "net.bif").write_text(bif_text(random_network(0, 30, zeros=0.2)))
    outputs = set()
    for seed, folder, network in ("1", tmp_path, "net.bif"), ("2", EXAMPLES, tmp_path / "net.bif"):
        command = ["-m", "bncompile", network, "--query", QUERY, "-o", tmp_path / "model.py"]
        subprocess.run([sys.executable, *command], cwd=folder, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        outputs.add((tmp_path / "model.py").read_bytes())
    assert len(outputs) == 1


def test_names_stay_text(tmp_path):
    odd = ['"""', "'''", "\\", "a\nb", "{0}", "\\N{x", "天气", '"; raise SystemExit #', "\x00"]
    network = bncompile.Network.from_arrays(dict.fromkeys(odd, odd), {}, {n: [1 / 9] * 9 for n in odd}, name='"""\\')
    module = runpy.run_path(bncompile.write(network, tmp_path / "model.py", targets=odd)[0])
    assert module["VARIABLES"] == dict.fromkeys(odd, tuple(odd))
    assert module["marginals"]({"\\": '"""'})["\\"]['"""'] == 1


def test_the_example_app_diagnoses_the_pump(tmp_path):
    (source,) = bncompile.write(PUMP, tmp_path / "model.py")
    command = [sys.executable, EXAMPLES / "pump_app.py", "Alarm=yes", "Flow=low"]
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(source.parent)}, capture_output=True, text=True
    )
    expected = bncompile.compile(PUMP).posterior("Blockage", {"Alarm": "yes", "Flow": "low"})["partial"]
    assert f"{expected:6.1%}  Blockage is partial" in result.stdout


def test_the_docstring_gives_the_states_of_a_numeric_query(tmp_path):
    (module,) = bncompile.write(EXAMPLES / "pump.bif", tmp_path / "m.py", query="hot = count({v | value(v) = hot})")
    assert "'hot': '0', '1'\n" in ast.get_docstring(ast.parse(module.read_text()))
