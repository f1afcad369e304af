"""Compares ONNX Runtime with the NumPy module on every corpus network: `python -m tests.bench.onnx_runtime [NAME ...]`.

Both give all posteriors of a batch of possible cases in which the leaves are observed, with their default threads.
"""

import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

from bncompile import Compilation, Options
from tests.bench.timing import header, network, race, row
from tests.corpus import CORPUS
from tests.peers import forward_sample, leaves
from tests.targets.harness import imported, write

TOLERANCE = 1e-9
BATCH_TERMS, LEAST_ROWS, MOST_ROWS = 2e8, 4, 100_000


def leaf_rows(net, count):
    return np.where(np.isin(list(net.positions), leaves(net)), forward_sample(net, count), -1)


def measure(name, folder):
    """Print one network's row, and return its largest difference. Both targets are written from one circuit."""
    net = network(name)
    compilation = Compilation(net, Options())
    cases = leaf_rows(
        net, int(np.clip(BATCH_TERMS / compilation.compiled.variants[0].circuit.terms, LEAST_ROWS, MOST_ROWS))
    )
    file = write(compilation, folder / "model.onnx")
    start = time.perf_counter()
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    opening = time.perf_counter() - start
    with imported(write(compilation, folder / f"{name}.py")) as module:
        expected = [module.score_samples(cases), *module.predict_proba(cases).values()]
        found = session.run(None, {"cases": cases})
        difference = np.max([np.abs(ours - theirs).max() for ours, theirs in zip(found, expected, strict=True)])
        del expected, found
        calls = {"onnx": lambda rows: session.run(None, {"cases": rows}), "numpy": module.predict_proba}
        seconds = race({label: (call, [cases]) for label, call in calls.items()}, rounds=1, budget=0.3)
    rates = [len(cases) / seconds[label] for label in calls]
    row(name, f"{len(cases):,}", f"{difference:.0e}", *rates, rates[0] / rates[1], file.stat().st_size / 1e6, opening)
    return difference


def main():
    logging.disable()
    names = sys.argv[1:] or sorted(path.name.partition(".")[0] for path in (CORPUS / "networks").glob("*.gz"))
    header("network", "rows", "difference", "ONNX rows/s", "NumPy rows/s", "ratio", "file, MB", "opening, s")
    with tempfile.TemporaryDirectory() as folder:
        wrong = [name for name in names if not measure(name, Path(folder)) <= TOLERANCE]
    if wrong:
        sys.exit(f"not within {TOLERANCE}: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
