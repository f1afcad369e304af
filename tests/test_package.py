"""What can be imported as `bncompile`, and what importing it costs."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import bncompile

CHECKOUT = Path(__file__).parents[1]


def test_only_the_package_imports_under_its_name():
    assert [Path(folder) for folder in bncompile.__path__] == [CHECKOUT / "bncompile"]
    for name in "tests", "examples", "docs", "bncompile":
        assert find_spec(f"bncompile.{name}") is None
    # A wheel has `targets` inside the package, so a Python file there would become a module.
    assert list((CHECKOUT / "targets").rglob("*.py")) == []


def test_every_public_name_exists():
    assert all(callable(getattr(bncompile, name)) and name in dir(bncompile) for name in bncompile.__all__)
    with pytest.raises(AttributeError, match="no attribute 'scores'"):
        _ = bncompile.scores


LIBRARIES = "distributed graphviz lark networkx onnx oxidd pandas pyarrow rich sympy xml"
UNNEEDED = """learning logic scoring symbolic views cli.score api.reliability compiler.decisions compiler.gates
    ir.unrolling frontend.dsc frontend.graphs frontend.hugin frontend.live frontend.mef frontend.netica frontend.uai"""


def imported_by(statement, *arguments):
    script = f"import sys, atexit; atexit.register(lambda: print(*sys.modules)); {statement}"
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], encoding="utf-8", errors="replace")
    return set(output.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("command", "also_unneeded"), [("infer", "codegen api.compiling circuit.public compiler.temporal"), ("compile", "")]
)
def test_a_plain_command_imports_only_what_it_needs(command, also_unneeded, tmp_path):
    arguments = ["-e", "Alarm=yes"] if command == "infer" else ["-o", tmp_path / "model.py"]
    pump = CHECKOUT / "examples" / "pump.bif"
    imported = imported_by("from bncompile.cli import main; main()", command, pump, *arguments)
    assert f"bncompile.cli.{command}" in imported
    assert not imported.intersection(LIBRARIES.split())
    assert not imported.intersection(f"bncompile.{name}" for name in f"{UNNEEDED} {also_unneeded}".split())


def test_the_command_line_starts_before_numpy_and_public_modules_load_on_use():
    assert "numpy" not in imported_by("import bncompile.cli")
    assert "bncompile.cluster" in imported_by("import bncompile; bncompile.frontend.as_network; bncompile.cluster")
