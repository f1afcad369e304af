"""Time and memory under --max-memory: `python -m tests.bench.memory [NETWORK ...]`.

Each budget compiles a module, which a new process imports to give all marginals with the leaves observed.
Working memory is that process's peak, less what it held after the import. `bag32` has 32 binary variables in one
bag, and is checked against a sum that uses its symmetry.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import bncompile
from tests.bench.timing import header, leaf_cases, network, path, row
from tests.networks import all_pairs, bif_text

BUDGETS = {
    "munin1": [None, "256MB", "64MB", "16MB"],
    "link": [None, "64MB", "32MB", "16MB"],
    "barley": [None, "32MB", "16MB", "8MB"],
    "bag32": ["2GB"],
}

# The kernel's figure for this program alone: that of getrusage also counts the process that it was forked from.
PEAK = """
def peak(): return 1024 * next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line)
"""
COMPILE = PEAK + "import atexit, bncompile.cli; atexit.register(lambda: print(peak())); bncompile.cli.main()"
RUN = f"""{PEAK}
import json, sys, time, psutil, model
evidence, before = json.load(sys.stdin), psutil.Process().memory_info().rss
model.marginals(evidence)
start = time.perf_counter()
marginals = model.marginals(evidence)
pieces = model.MODEL.compiled.variants[0].circuit.pieces
print(json.dumps([pieces, time.perf_counter() - start, peak() - before, marginals]))
"""


def bag(roots=32):
    """Identical tables, so that the posterior of a root is a sum over how many roots are in their first state."""
    shape = all_pairs(roots)
    parents = {v.name: [shape.variables[u].name for u in shape.parents[i]] for i, v in enumerate(shape.variables)}
    pair = [[[0.52, 0.48], [0.5, 0.5]], [[0.5, 0.5], [0.51, 0.49]]]
    tables = {name: pair if given else [0.4, 0.6] for name, given in parents.items()}
    weights = [
        math.comb(roots, k) * 0.4**k * 0.6 ** (roots - k) * 1.04 ** math.comb(k, 2) * 1.02 ** math.comb(roots - k, 2)
        for k in range(roots + 1)
    ]
    first = sum(k / roots * weight for k, weight in enumerate(weights)) / sum(weights)
    net = bncompile.Network.from_arrays(dict.fromkeys(parents, ("s0", "s1")), parents, tables)
    return net, {name: "s0" for name, given in parents.items() if given}, {"r0": {"s0": first}, "r31": {"s0": first}}


def peak_of(command, folder):
    """The peak memory of a bncompile command."""
    return int(subprocess.check_output([sys.executable, "-c", COMPILE, *command], cwd=folder).split()[-1])


def measure(name, folder):
    file, expected = path(name), None
    if name == "bag32":
        net, evidence, expected = bag()
        (file := folder / "bag.bif").write_text(bif_text(net))
    else:
        evidence = leaf_cases(network(name), 1)[0]
    for budget in BUDGETS[name]:
        compiling = peak_of([file, "-o", "model.py", *(["--max-memory", budget] if budget else [])], folder)
        run = subprocess.run([sys.executable, "-c", RUN], cwd=folder, input=json.dumps(evidence).encode(), stdout=-1)
        pieces, seconds, working, marginals = json.loads(run.stdout)
        expected = expected or marginals
        error = max(abs(marginals[v][state] - p) for v in expected for state, p in expected[v].items())
        row(name, budget or "none", pieces, seconds * 1e3, working / 2**20, compiling / 2**20, f"{error:.0e}")


if __name__ == "__main__":
    header("network", "budget", "pieces", "ms a case", "working MB", "compiler's MB", "largest difference")
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or BUDGETS:
            measure(chosen, Path(scratch))
