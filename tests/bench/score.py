"""Times `bncompile score` on alarm beside a pyAgrum loop: `python -m tests.bench.score [ROWS ...]`.

Every variable but the target has a column, with a fifth of its cells empty. Our time is that of the whole process.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import bncompile
from bncompile.frontend import read_text
from tests.corpus import CORPUS

TARGET = "HYPOVOLEMIA"
_DISTINCT = 20_000


def write_cases(network, path, rows, target):
    """Samples of the network, repeated up to `rows`. Returns the distinct cases."""
    rng, count = np.random.default_rng(0), min(rows, _DISTINCT)
    columns = bncompile.compile(network).sample(count, seed=0)
    del columns[target]
    cells = list(zip(*(np.where(rng.random(count) < 0.2, "", column) for column in columns.values())))
    lines = list(map(",".join, cells))
    with path.open("w") as file:
        file.write(f"row,{','.join(columns)}\n")
        file.writelines(f"{i},{lines[i % count]}\n" for i in range(rows))
    return [{name: cell for name, cell in zip(columns, row) if cell} for row in cells[:2000]]


def pyagrum_rate(network, cases):
    import pyagrum

    rates, loaded = [], pyagrum.loadBN(str(network))
    for engine in pyagrum.LazyPropagation(loaded), pyagrum.ShaferShenoyInference(loaded):
        engine.addTarget(TARGET)
        start = time.process_time()
        for case in cases:
            engine.setEvidence(case)
            engine.posterior(TARGET).tolist()
            engine.evidenceProbability()
        rates.append(len(cases) / (time.process_time() - start))
    return max(rates)


def main():
    with tempfile.TemporaryDirectory() as name:
        network, cases, out = (Path(name, file) for file in ("alarm.bif", "cases.csv", "out.csv"))
        network.write_text(read_text(CORPUS / "networks/alarm.bif.gz"))
        theirs = pyagrum_rate(network, write_cases(network, cases, 2000, TARGET))
        print(f"pyAgrum: {theirs:,.0f} rows/s")
        for rows in map(int, sys.argv[1:] or [1_000_000]):
            write_cases(network, cases, rows, TARGET)
            start = time.perf_counter()
            command = [sys.executable, "-m", "bncompile", "score", network, cases, "--targets", TARGET, "-o", out]
            _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
            seconds = time.perf_counter() - start
            assert status == 0
            print(
                f"{rows:,} rows: {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
                f"{usage.ru_maxrss >> 10} MB, {rows / seconds:,.0f} rows/s, {rows / seconds / theirs:.0f}x pyAgrum",
                flush=True,
            )


if __name__ == "__main__":
    main()
