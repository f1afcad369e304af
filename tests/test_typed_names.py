"""Type checkers accept the right uses of a generated module's names, and reject each misspelling."""

import ast
import inspect
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bncompile
from bncompile.codegen import typed_names
from bncompile.runtime.model import Model
from bncompile.runtime.temporal.filtering import Filter
from bncompile.runtime.temporal.temporal_model import TemporalModel

EXAMPLES = Path(__file__).parents[1] / "examples"
ODD = ['"""', "'", "\\", "a\nb", "$groups", "天气", "\x00", "Variable", "\u2028"]

RIGHT = """
import datetime
import enum
import sys

import numpy as np

import diagram
import model
import odd
import plain
import temporal


class Level(enum.Enum):
    low = 1


def risks(seen: model.Evidence) -> dict[str, float]:
    return model.posterior("Bearing", seen)


def everything() -> dict[str, dict[str, float]]:
    return model.marginals()


def first(name: model.Variable, state: model.State) -> float:
    return model.posterior(name)[state] + model.marginals(variables=[name])[name][state]


seen: model.Evidence = {"Alarm": "yes", "Flow": "low"}
seen["Silt"] = None
risks(seen | {"Vibration": "high"})
risks({**seen, "Vibration": "high"})
first("Bearing", "good")
model.posterior("Bearing", {"Alarm": "yes", "Flow": "low"})["failing"]
model.posterior(variable="several", evidence={"Flow": {"low", "zero"}, "Season": ["wet"], "Silt": ""})["true"]
model.marginals({"Vibration": {"low": 0.2, "high": 1}, "Alarm": True, "Flow": Level.low, "Age": np.nan})["Age"]["new"]
model.marginals({"Bearing": model.posterior("Bearing"), "Age": b"new"}, variables=["Bearing", "Power"])
model.marginals({"Flow": np.array(["low"])[0]})
for explanation, _ in model.explanations(2, seen):
    model.probability(explanation)
model.marginals(variables="Bearing")
model.marginals({}, model.VARIABLES)
model.probability(model.mpe({"several": "true"})[0])
model.probability(np.array([("yes",)], [("Alarm", "U3")]))
model.joint(("Bearing", "Blockage"), seen).round(2)
model.map(["Bearing"], seen)[0]["Bearing"].upper()
model.sample(3, seen, seed=0)["Bearing"].tolist()
model.predict_proba({"Alarm": ["yes", None], "id": [1, 2]}, variables=["Bearing"])["Bearing"].round(2)
model.rank_observations(["Bearing", "Blockage"], seen, among=["Silt", "Age"], costs={"Age": 40})["Age"]
model.explain("Bearing", seen)["Alarm"]["good"]
model.importance("Alarm", "yes")["Bearing"]["raw"]
model.importance("Alarm", True)
model.sensitivity("Bearing", "failing")["Age"].round(3)
model.with_parameters({"Age": [0.2, 0.8]}).intervene({"Silt": "no"}).posterior("Bearing")["failing"]
total = 0.0
for name in model.VARIABLES:
    if name == "Bearing" or name in ("Age", "Silt"):
        total += model.posterior(name)[model.VARIABLES[name][0]]
for name, states in model.VARIABLES.items():
    for state in states:
        total += model.marginals({name: state})[name][state] + model.sensitivity(name, state)["Age"].sum()
for query in model.QUERIES:
    model.importance(query, "true", {query: None})
checks: list[model.Variable] = ["Alarm", "Flow"]
model.marginals({check: model.VARIABLES[check][0] for check in checks}, checks)
model.with_parameters({name: [0.2, 0.8] for name in model.VARIABLES if name == "Age"})

text, read = "Bearing".strip(), dict(zip(sys.argv[9:], sys.argv[10:]))
model.MODEL.posterior(text, read)["good".strip()]
model.posterior(model.Name(text), {model.Name(key): value for key, value in read.items()})
model.marginals({"Alarm": model.Name("yes"), "Flow": "low"})

diagram.decide("Overhaul", {"Inspect": "yes", "Report": "suspect"})["yes"]
diagram.value_of_information("Bearing", {"Inspect": "yes", "Report": "suspect"})
for decision in diagram.DECISIONS:
    for situation, option in diagram.policy(decision):
        diagram.decide(decision, situation)[option]

stream = temporal.filter()
stream.step({"Vibration": "high", "Load": "light"})
stream.copy().predict(3, ["Wear"])["Wear"]["severe"]
temporal.filter(stream.state()).marginals()["Wear"]["none"]
temporal.smooth({"Vibration": ["low", None]})["Wear"].round(2)

odd.posterior("a\\nb", {"\\\\": "天气", "$groups": '\"\"\"', "Bar": 4.9})["Variable"]
odd.marginals({"Bar": {"<5", 7}, "0": datetime.date(2020, 1, 2)})
odd.posterior(0, {0: datetime.date(2020, 1, 2)})
odd.importance("0", "2020-01-02")
odd.importance("own59", "low59")
odd.posterior("own59")["low59"]
odd.posterior("0")["2020-01-02"]

kept: plain.Evidence = {"Alarm": "yes"}
names: list[plain.Variable] = [text]
plain.posterior(names[0], read | kept)
"""
WRONG = """
model.posterior("Bearnig")
model.posterior("Bearing", {"Alarm": "yse"})
model.posterior("Bearing", {"Alram": "yes"})
model.posterior("Bearing", {"Alarm": "low"})
model.posterior("Bearing")["god"]
model.posterior("Bearing", seen)["low"]
model.marginals({"Alram": "yes"})
model.marginals({"Alram": True})
model.marginals({"Alram": None})
model.marginals({"Alarm": "yes", "Flow": "yes"})
model.marginals({"Flow": {"low", "zreo"}})
model.marginals({"Flow": ["low", "high"]})
model.marginals({"Vibration": {"low": 0.2, "hihg": 0.9}})
model.marginals(variables=["Bearing", "Powre"])
model.marginals(variables="Powre")
model.marginals()["Bearnig"]
model.marginals()["Bearing"]["low"]
model.probability({"several": "yes"})
model.joint(["Bearnig"])
model.mpe()[0]["Bearnig"]
model.predict_proba({}, variables=["Bearnig"])
model.sample(3)["Bearnig"]
model.rank_observations("Bearing", costs={"Aeg": 2})
model.importance("Alarm", "low")
model.sensitivity("Bearnig", "good")
model.with_parameters({"Aeg": [0.2, 0.8]})
model.intervene({"Silt": "low"})
model.intervene({"Silt": "no"}).posterior("Bearnig")
model.VARIABLES["Folw"]
seen["Alarm"] = "yse"
other: model.Evidence = {"Alram": "yes"}
diagram.decide("Overhual")
diagram.decide("Overhaul")["suspect"]
diagram.expected_utility({"Inspect": "maybe"})
diagram.posterior("(utility)")
stream.step({"Vibration": "hihg"})
stream.copy().marginals()["Wear"]["sever"]
temporal.smooth({})["Waer"]
odd.marginals({"Bar": "<6"})
odd.marginals({"own59": "low58"})
odd.posterior("own59")["lwo59"]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder with the modules that the programs above import."""
    folder = tmp_path_factory.mktemp("typed")
    bncompile.write(EXAMPLES / "pump.bif", folder / "model.py", tunable="all", query=EXAMPLES / "pump.mso")
    bncompile.write(EXAMPLES / "overhaul.net", folder / "diagram.py")
    bncompile.write(EXAMPLES / "bearing.xdsl", folder / "temporal.py")
    states = dict.fromkeys(ODD, ODD) | {"Bar": ["<5", "5+"], "0": ["2020-01-01", "2020-01-02"]}
    states |= {f"own{k}": [f"low{k}", "high"] for k in range(60)}
    tables = {name: [1 / len(own)] * len(own) for name, own in states.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typed_names, "MOST_OVERLOADS", 55)
        bncompile.write(bncompile.Network.from_arrays(states, {}, tables), folder / "odd.py")
        patch.setattr(typed_names, "MOST_NAMES", 10)
        bncompile.write(EXAMPLES / "pump.bif", folder / "plain.py")
    shutil.copy(EXAMPLES / "pump_app.py", folder)
    (folder / "right.py").write_text(RIGHT, "utf-8")
    (folder / "both.py").write_text(RIGHT + WRONG, "utf-8")
    return folder


@pytest.mark.parametrize("command", ["mypy --strict", "pyright"])
def test_a_checker_rejects_the_wrong_lines_and_no_others(folder, command):
    tool, *options = command.split()
    if subprocess.run([sys.executable, "-m", tool, "--version"], capture_output=True).returncode:
        pytest.skip(f"needs {tool}")
    options += ["--pythonpath", sys.executable] if tool == "pyright" else []
    checked = subprocess.run(
        [sys.executable, "-m", tool, *options, "both.py", "pump_app.py"],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
    )
    faults = re.findall(r"(\w+)\.py:(\d+)(?::\d+ -|:) error", checked.stdout)
    assert {file for file, _ in faults} == {"both"}, checked.stdout + checked.stderr
    lines = (RIGHT + WRONG).split("\n")
    assert {lines[int(number) - 1] for _, number in faults} == set(WRONG.strip().split("\n")), checked.stdout


def test_the_right_uses_run(folder):
    subprocess.run([sys.executable, "right.py"], cwd=folder, check=True)


def test_the_functions_are_the_models_own_methods(folder):
    module = runpy.run_path(folder / "model.py")
    assert module["posterior"] == module["MODEL"].posterior
    assert module["Evidence"](Alarm=module["Name"]("yes")) == {"Alarm": "yes"}


@pytest.mark.parametrize("kind", [Model, TemporalModel, Filter])
def test_no_call_takes_or_gives_names_under_a_type_that_is_not_narrowed(kind):
    methods = [node for node in ast.parse(inspect.getsource(kind)).body[0].body if isinstance(node, ast.FunctionDef)]
    public = [method for method in methods if not method.name.startswith("_") and method.name != "state"]
    untyped = {a.arg for m in public for a in m.args.args if a.annotation and ast.unparse(a.annotation) == "Any"}
    assert untyped <= {"cases", "sequence", "seed"}
    assert [method.name for method in public if "str" in ast.unparse(method.returns)] == []
