"""The manual: its examples run and print what it shows, its links lead somewhere, and released names still work."""

import inspect
import pkgutil
import re
import runpy
import shutil
import sys

import pytest

import bncompile
from tests.manual import BLOCK, ROOT, agrees, blocks, run_command, run_examples

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
PUMP = ROOT / "examples/pump.bif"
NEEDS_DOT = re.compile(r"\.(svg|png|pdf|html)\b")
NEEDS_CC = re.compile(r"\bcc |--native|native=True")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Works in a folder with a copy of the examples. The pump stands in for the reader's own `net.bif`."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("model.py"))
    shutil.copy(PUMP, tmp_path / "net.bif")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_and_print_what_is_shown(page, scratch):
    found = list(blocks((ROOT / page).read_text(encoding="utf-8"), page))
    if not shutil.which("cc") and any(block.is_example and NEEDS_CC.search(block.text) for block in found):
        pytest.skip("this page needs a C compiler")
    if not shutil.which("node"):
        found = [block for block in found if "$ node " not in block.text]
    if not shutil.which("dot"):
        found = [block for block in found if not NEEDS_DOT.search(block.text)]
    run_examples(found)


@pytest.mark.parametrize(
    "example",
    [
        "```python\n>>> 1 / 3\n0.334\n```",
        "```python\n>>> int('1')\nTraceback (most recent call last):\nValueError: ...\n```",
        "```python\nassert False\n```",
        "```sh\nbncompile missing.bif -o model.py\n```",
        "```\nbncompile net.bif -o model.py && false\n```",
        "- A list:\n\n  ```console\n  $ echo 0.25\n  0.26\n  ```",
        "```console\n$ bncompile infer net.bif Age --json\n... 0.6, ...\n```",
    ],
)
def test_a_wrong_example_fails_unless_it_is_a_sketch(example, scratch):
    with pytest.raises(AssertionError):
        run_examples(list(blocks(example, "page")))
    run_examples(list(blocks(re.sub(r" *```", r"<!-- sketch: wrong -->\n\g<0>", example, count=1), "page")))


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("p = 0.66 of 12", True),
        ("p = 0.65... of\n12", True),
        ("p ... 12", True),
        ("p = 6.57e-01 of 12", True),
        ("p = 0.65 of 12", False),
        ("p = 0.66... of 12", False),
        ("p = -0.66 of 12", False),
        ("p = 0.66 of 1", False),
    ],
)
def test_output_is_compared_to_the_digits_shown(shown, is_right):
    assert agrees(shown, "p = 0.6571 of 12\n") == is_right


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "examples/cutsets/README.md"])
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(ROOT / page)):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], file


# What the manual of version 0.1.0 names. A program that follows it must keep working.
SHAPING = "targets observed tunable map query graph max_states planner effort seed decomposition max_memory encoding"
RELEASED_PARAMETERS = {
    "bncompile.Compilation": "source options",
    "bncompile.Network.from_arrays": "states parents tables",
    "bncompile.Options": SHAPING,
    "bncompile.cluster.distribute": "model client",
    "bncompile.compile": "source native options",
    "bncompile.draw": "show",
    "bncompile.formula": "parameters options",
    "bncompile.frontend.as_network": "source encoding",
    "bncompile.frontend.read_evidence": "path encoding",
    "bncompile.frontend.read_network": "path encoding",
    "bncompile.infer": "source variables evidence do mpe client options",
    "bncompile.ir.Network.table": "",
    "bncompile.load": "path native",
    "bncompile.planner.Problem": "sizes scopes",
    "bncompile.planner.plan": "problem",
    "bncompile.score": "ignore missing keep_empty_rows cases_encoding client options",
    "bncompile.stale": "source options",
    "bncompile.write": "source options",
}
RELEASED_CALLS = """VARIABLES QUERIES ImpossibleEvidence posterior marginals probability log_probability predict_proba
    score_samples joint mpe map sample rank_observations sensitivity with_parameters intervene"""
RELEASED_FLAGS = {
    "compile": "-o --check --native",
    "infer": "-e --evidence-file --do --mpe --workers --scheduler --json",
    "plan": "-o",
    "score": "-o --ignore --missing --keep-empty-rows --cases-encoding --workers --scheduler",
    "draw": "-o -e --show --of",
    "formula": "-e -p --parameter --digits --latex",
}


@pytest.mark.parametrize("name", RELEASED_PARAMETERS)
def test_released_functions_keep_their_parameters(name):
    assert set(RELEASED_PARAMETERS[name].split()) <= set(inspect.signature(pkgutil.resolve_name(name)).parameters)


@pytest.mark.parametrize(
    "name",
    [
        "bncompile.CompileError",
        "bncompile.TooLarge",
        "bncompile.errors.TooLarge",
    ],
)
def test_released_errors_are_caught_as_before(name):
    assert issubclass(pkgutil.resolve_name(name), bncompile.CompileError)
    assert issubclass(pkgutil.resolve_name(name), ValueError)


def test_released_objects_keep_their_attributes(scratch):
    model = bncompile.compile(PUMP, query="silted = true(Silt)")
    compilation = bncompile.Compilation(PUMP, bncompile.Options())
    released = [
        (model, f"{RELEASED_CALLS} network plan circuit query_circuits save"),
        (model.circuit, "sizes blocks to_networkx scalar save"),
        (model.circuit.sizes, "inputs slots terms dense_blocks sparse_blocks levels pieces"),
        (model.circuit.blocks[0], "dense level bag slots terms shape reads"),
        (model.circuit.scalar, "nodes edges kinds starts children inputs indicators parameters"),
        (model.circuit.scalar, "values log_scale to_networkx"),
        (compilation.plans()[0], "terms height decomposition"),
        (model.plan.decomposition, "bags"),
        (bncompile.score(PUMP, "examples/pump_cases.csv", "out.csv"), "rows impossible observed"),
    ]
    assert [name for value, names in released for name in names.split() if not hasattr(value, name)] == []
    assert model.circuit.scalar.to_networkx(max_edges=1000).number_of_edges() == model.circuit.scalar.edges


def test_a_generated_module_keeps_the_released_calls(scratch):
    module = runpy.run_path(bncompile.write(PUMP, "model.py")[0])
    assert {*RELEASED_CALLS.split(), "MODEL"} <= set(module)
    for call in ("marginals", "predict_proba", "sample"):
        assert "variables" in inspect.signature(module[call]).parameters


def test_a_generated_header_keeps_the_released_names(scratch):
    names = """workspace batch_workspace evidence variable state variable_name state_name state_count clear observe
        observe_any weigh probability log_probability posterior marginals offset batch_log_probability batch_posterior
        batch_marginals OK IMPOSSIBLE BAD_ARGUMENT NOT_COMPILED NOT_FOUND MISSING"""
    header = next(file for file in bncompile.write(PUMP, "pump.c") if file.suffix == ".h")
    assert set(names.split()) <= set(re.findall(r"\b(?:pump|PUMP)_(\w+)", header.read_text()))


@pytest.mark.parametrize("command", RELEASED_FLAGS)
def test_commands_keep_the_released_options(command):
    released = RELEASED_FLAGS[command].split() + ["--" + name.replace("_", "-") for name in SHAPING.split()]
    _, usage = run_command(f"bncompile {command} --help")
    assert set(released) <= set(re.findall(r"-[-\w]+", usage))
