"""Compiling, importing and growing: `python -m tests.bench.scale [networks] [growth] [uai]`.

`networks` times whole processes. `growth` compiles each family at two sizes, ten times apart. `uai` gives all
marginals of the published instances under their evidence, beside pyAgrum's engine for Markov networks.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import bncompile
from tests import networks
from tests.bench.memory import peak_of
from tests.bench.timing import HUGE, LARGE, SMALL, header, path, row, seconds
from tests.corpus import CORPUS

IMPORT = """
import time, numpy
start = time.perf_counter(); import model; imported = time.perf_counter(); model.marginals()
print(imported - start, time.perf_counter() - imported)
"""


def compiled(file, folder):
    """Seconds and peak MB to compile; the module's kB; seconds to import it from its .pyc, and for a first call."""
    start = time.perf_counter()
    peak = peak_of([file, "-o", "model.py"], folder)
    elapsed = time.perf_counter() - start
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    for _ in range(2):
        times = subprocess.check_output([sys.executable, "-c", IMPORT], cwd=folder, env=environment)
    return elapsed, peak / 2**20, (folder / "model.py").stat().st_size / 1024, *(1e3 * float(t) for t in times.split())


COSTS = "compile, s", "compiler's MB", "module, kB", "import, ms", "first call, ms"


def real_networks(folder):
    header("network", *COSTS)
    for name in SMALL + LARGE + HUGE:
        row(name, *compiled(path(name), folder))


def growth(folder):
    header("network", *COSTS)
    families = [("chain", networks.chain, 100_000), ("children", networks.star, 50_000)]
    for title, family, largest in [*families, ("HMM steps", networks.hidden_markov, 10_000)]:
        for size in largest // 10, largest:
            (folder / "net.bif").write_text(networks.bif_text(family(size)))
            row(f"{title}: {size:,}", *compiled("net.bif", folder))


def pyagrum_field(network):
    import pyagrum

    field = pyagrum.MarkovRandomField()
    for variable in network.variables:
        field.add(pyagrum.LabelizedVariable(variable.name, "", list(variable.states)))
    merged = {}
    for factor in network.factors:
        table = pyagrum.Tensor()
        for v in reversed(factor.scope):
            table.add(field.variable(v))
        table.fillWith(factor.table.ravel().tolist())
        key = frozenset(factor.scope)
        merged[key] = merged[key] * table if key in merged else table
    field.beginTopologyTransformation()
    for table in merged.values():
        field.addFactor(table)
    field.endTopologyTransformation()
    return field


def pyagrum_marginals(field, evidence):
    import pyagrum

    engine = pyagrum.ShaferShenoyMRFInference(field)
    engine.setEvidence(evidence)
    engine.makeInference()
    return [engine.posterior(node) for node in field.nodes()]


def uai(_):
    header("instance", "pyAgrum, ms", "NumPy, ms", "ratio")
    for solution in sorted((CORPUS / "formats" / "uai").glob("*.MAR")):
        network = bncompile.read_network(solution.with_suffix(""))
        evidence = [bncompile.read_evidence(solution.with_suffix(".evid"))]
        ours = seconds(bncompile.compile(network).marginals, evidence)
        theirs = seconds(partial(pyagrum_marginals, pyagrum_field(network)), evidence)
        row(solution.name.split(".")[0], theirs * 1e3, ours * 1e3, theirs / ours)


if __name__ == "__main__":
    parts = {"networks": real_networks, "growth": growth, "uai": uai}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
