"""Times the readers: `python -m tests.bench.readers [BIF ...]`.

Each format is read at two sizes ten times apart, as a chain of small tables and as a few large ones, so a
linear reader takes ten times as long. BIF files are then read beside pyAgrum.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyagrum

from bncompile.frontend import read_network, read_text
from bncompile.ir import Network
from tests.corpus import CORPUS
from tests.frontend.writers import WRITERS, write


def ladder(length, states, parents):
    """Each variable depends on the `parents` before it."""
    rng, names = np.random.default_rng(0), [f"v{i}" for i in range(length)]
    before = {v: names[max(i - parents, 0) : i] for i, v in enumerate(names)}
    tables = {v: rng.dirichlet(np.ones(states), (states,) * len(before[v])).round(6) for v in names}
    return Network.from_arrays({v: [f"s{k}" for k in range(states)] for v in names}, before, tables)


def seconds(read, path, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        read(str(path))
        times.append(time.process_time() - start)
    return min(times)


def scaling(folder, title, small, large):
    print(f"\n{title:<34}{'MB':>6}{'seconds':>9}{'ratio':>7}")
    for name in WRITERS:
        path, times = folder / name, []
        for network, repeats in ((small, 3), (large, 1)):
            path.write_text(write(name, network))
            times.append(seconds(read_network, path, repeats))
        print(f"{name:<34}{path.stat().st_size / 1e6:6.1f}{times[1]:9.2f}{times[1] / times[0]:7.1f}", flush=True)


def beside_pyagrum(folder, files):
    print(f"\n{'seconds to read':<34}{'MB':>6}{'ours':>9}{'pyAgrum':>9}")
    for file in files:
        path = folder / "plain.bif"
        path.write_text(read_text(file))
        ours, theirs = seconds(read_network, path, 3), seconds(pyagrum.loadBN, path, 3)
        print(f"{Path(file).name:<34}{path.stat().st_size / 1e6:6.1f}{ours:9.3f}{theirs:9.3f}")


def main():
    defaults = [CORPUS / f"networks/{name}.bif.gz" for name in ("alarm", "munin4", "barley", "diabetes")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        beside_pyagrum(folder, sys.argv[1:] or [path for path in defaults if path.exists()])
        scaling(folder, "a chain of 100,000 variables", ladder(10_000, 2, 1), ladder(100_000, 2, 1))
        scaling(folder, "100 tables of 10,000 entries", ladder(13, 10, 3), ladder(103, 10, 3))


if __name__ == "__main__":
    main()
