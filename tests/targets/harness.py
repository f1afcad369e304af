"""Gives every target the calls of a Python model, so that one suite can check them all."""

import importlib.util
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import bncompile
from bncompile.api.outputs import target_for
from bncompile.base.files import write_files
from bncompile.compiler.platforms import JAVASCRIPT, NATIVE, ONNX, C
from bncompile.runtime.backends.numpy.backend import NumpyBackend
from bncompile.runtime.engine import Engine
from bncompile.runtime.model import Model
from tests.targets.node import under_node
from tests.targets.onnx_runtime import OnnxModel

TARGETS = ("in-process", "module", "npz", "native", "c", "c-sanitized", "javascript", "onnx")
PLATFORMS = {"native": NATIVE, "c": C, "c-sanitized": C, "javascript": JAVASCRIPT, "onnx": ONNX}
BATCH_ONLY = ("onnx",)
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
SANITIZED = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
OK, IMPOSSIBLE, BAD_ARGUMENT, NOT_COMPILED = range(4)

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler named cc")


@cache
def has_sanitizers():
    return "/" in run("cc", "-print-file-name=libasan.so")


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def write(compilation, path, native=False):
    write_files(target_for(path, native).write(compilation, path))
    return path


@contextmanager
def imported(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        yield module
    finally:
        del sys.modules[path.stem]


@contextmanager
def built(target, compilation, folder):
    if target in ("native", "c", "c-sanitized") and not shutil.which("cc"):
        pytest.skip("there is no C compiler named cc")
    if target == "c-sanitized" and not has_sanitizers():
        pytest.skip("the C compiler has no sanitizers")
    with ExitStack() as stack:
        if target == "in-process":
            yield Model(Engine(compilation.compiled, NumpyBackend()))
        elif target == "npz":
            yield bncompile.load(write(compilation, folder / "model.npz"))
        elif target in ("module", "native"):
            yield stack.enter_context(imported(write(compilation, folder / "generated.py", target == "native")))
        elif target == "onnx":
            yield OnnxModel.of(compilation.compiled)
        elif target == "javascript":
            yield stack.enter_context(under_node(write(compilation, folder / "model.mjs")))
        else:
            sources = write(compilation, folder / "model.c"), Path(__file__).with_name("driver.c")
            flags = SANITIZED if target == "c-sanitized" else ["-O1"]
            run("cc", "-std=c99", *STRICT, *flags, "-I", folder, *sources, "-lm", "-o", folder / "driver")
            pipe = subprocess.PIPE
            driver = stack.enter_context(subprocess.Popen(folder / "driver", stdin=pipe, stdout=pipe, text=True))
            yield CModel(compilation.compiled, driver)
            driver.stdin.close()
            assert driver.wait(60) == 0


class CModel:
    """Finds every name through the C calls, and turns statuses into Python's errors."""

    ImpossibleEvidence = bncompile.ImpossibleEvidence

    def __init__(self, compiled, driver):
        self._driver, self._states = driver, compiled.states()
        self._targets = [name for name in compiled.targets if name in compiled.variables]
        self._marginals = sum(len(self._states[name]) for name in self._targets)
        self._number = cache(self._number)

    def call(self, *words):
        print(*words, file=self._driver.stdin, flush=True)
        status, *numbers = self._driver.stdout.readline().split()
        return int(status), np.array(numbers, float)

    def posterior(self, name, evidence=None):
        self._enter(evidence)
        return dict(zip(self._states[name], self._checked("p", self._number(name), len(self._states[name]))))

    def marginals(self, evidence=None):
        self._enter(evidence)
        values = self._by_name(self._checked("m", 0, self._marginals))
        return {name: dict(zip(self._states[name], values[name])) for name in values}

    def probability(self, evidence=None):
        self._enter(evidence)
        return self._checked("e", 0, 1, allowed=IMPOSSIBLE)[0]

    def log_probability(self, evidence=None):
        self._enter(evidence)
        return self._checked("l", 0, 1, allowed=IMPOSSIBLE)[0]

    def predict_proba(self, cases, variables=None):
        if variables is None:
            return self._by_name(self._batch("M", 0, self._marginals, cases))
        return {name: self._batch("P", self._number(name), len(self._states[name]), cases) for name in variables}

    def score_samples(self, cases):
        return self._batch("L", 0, 1, cases)[:, 0]

    def _number(self, name, variable=-1):
        return self.call("n", variable, len(name.encode()), *name.encode())[0]

    def _checked(self, *words, allowed=OK):
        status, numbers = self.call(*words)
        if status not in (OK, allowed):
            raise self.ImpossibleEvidence if status == IMPOSSIBLE else ValueError(status)
        return numbers

    def _enter(self, evidence):
        self.call("c")
        for name, value in (evidence or {}).items():
            variable = self._number(name)
            if isinstance(value, dict):
                self._checked("w", variable, len(value), *map(value.get, self._states[name]))
            elif isinstance(value, set):
                self._checked("a", variable, len(value), *(self._number(state, variable) for state in value))
            else:
                self._checked("o", variable, 1, -1 if value is None else self._number(value, variable))

    def _batch(self, kind, variable, count, cases):
        rows = np.full((len(next(iter(cases.values()))), len(self._states)), -1)
        for name, column in cases.items():
            number = self._number(name)
            rows[:, number] = [-1 if state is None else self._number(state, number) for state in column]
        return self._checked(kind, variable, count, len(rows), *rows.flat, allowed=IMPOSSIBLE).reshape(-1, count)

    def _by_name(self, values):
        offsets = {name: self.call("f", self._number(name))[0] for name in self._targets}
        return {name: values[..., at : at + len(self._states[name])] for name, at in offsets.items()}
