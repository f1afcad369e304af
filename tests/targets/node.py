"""Gives a JavaScript module, running under Node, the calls of a Python model."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import bncompile

ERRORS = {"ImpossibleEvidence": bncompile.ImpossibleEvidence, "RangeError": ValueError, "TypeError": TypeError}

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


def run_node(folder, script):
    """Run a script in a folder, with `assert` at hand."""
    (folder / "script.mjs").write_text(f'import assert from "node:assert/strict";\n{script}', encoding="utf-8")
    done = subprocess.run(["node", "script.mjs"], cwd=folder, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@contextmanager
def under_node(path, *flags):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    command, pipe = ["node", *flags, Path(__file__).with_name("driver.mjs"), path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as driver:
        yield NodeModel(driver)
        driver.stdin.close()
        assert driver.wait(60) == 0


class NodeModel:
    ImpossibleEvidence = bncompile.ImpossibleEvidence

    def __init__(self, driver):
        self._driver = driver

    def call(self, *words):
        line = json.dumps(words, default=lambda value: value.tolist() if hasattr(value, "tolist") else list(value))
        print(line, file=self._driver.stdin, flush=True)
        reply = json.loads(self._driver.stdout.readline())
        if "error" in reply:
            raise ERRORS[reply["error"]](reply["message"])
        return reply["result"]

    def posterior(self, *arguments):
        return self.call("posterior", *arguments)

    def marginals(self, *arguments):
        return self.call("marginals", *arguments)

    def probability(self, *arguments):
        return self.call("probability", *arguments)

    def log_probability(self, *arguments):
        return self.call("logProbability", *arguments)

    def predict_proba(self, *arguments):
        return {name: np.array(rows, float) for name, rows in self.call("predictProba", *arguments).items()}

    def score_samples(self, cases):
        return np.array(self.call("scoreSamples", cases), float)
