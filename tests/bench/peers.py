"""All marginals with the leaves observed, beside the peers: `python -m tests.bench.peers [--plot FILE] [NETWORK ...]`.

Ours go through `marginals` (names in, names out) and `predict_proba`. pyAgrum is the faster of its two exact engines,
reused. compiled-knowledge is given its own indicator objects, made beforehand, and its answers stay in its arrays.
"""

import argparse
import statistics

import numpy as np
import pyagrum

import bncompile
from tests.bench.timing import HUGE, LARGE, SMALL, header, leaf_cases, network, race, row
from tests.peers import forward_sample, leaves, to_compiled_knowledge, to_pyagrum

BATCH = 4096
COLUMNS = ["pyAgrum", "compiled-knowledge", "NumPy", "NumPy, batch", "native", "native, batch"]


def pyagrum_call(engine, variables):
    def marginals(evidence):
        engine.updateEvidence(evidence)
        engine.makeInference()
        return [engine.posterior(node) for node in range(variables)]

    return marginals


def compiled_knowledge_entrant(net, cases):
    from ck.pgm_circuit.marginals_program import MarginalsProgram
    from ck.pgm_compiler import DEFAULT_PGM_COMPILER

    peer = to_compiled_knowledge(net)
    program, variables = MarginalsProgram(DEFAULT_PGM_COMPILER(peer)), {rv.name: rv for rv in peer.rvs}
    conditions = [[variables[name](state) for name, state in case.items()] for case in cases]
    return lambda condition: program.compute_conditioned(*condition), conditions


def measure(name):
    net = network(name)
    cases, rows = leaf_cases(net), BATCH if name in SMALL else 128 if name in LARGE else 8
    batch = np.where(np.isin(list(net.positions), leaves(net)), forward_sample(net, rows), -1)
    entrants = {}
    if name not in HUGE:
        peer = to_pyagrum(net)
        for kind in pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference:
            entrants[kind] = pyagrum_call(kind(peer), len(net.variables)), cases
    if name in SMALL:
        entrants["compiled-knowledge"] = compiled_knowledge_entrant(net, cases)
    for label in "NumPy", "native":
        ours = bncompile.compile(net, native=label == "native")
        entrants |= {label: (ours.marginals, cases), f"{label}, batch": (ours.predict_proba, [batch])}
    times = race(entrants, rounds=5 if name in SMALL else 2)
    if name not in HUGE:
        times["pyAgrum"] = min(times[pyagrum.LazyPropagation], times[pyagrum.ShaferShenoyInference])
    return {label: times[label] / (rows if "batch" in label else 1) for label in COLUMNS if label in times}


def summarise(results):
    header("ours", "peer", "geometric mean", "worst network")
    for ours, peer in [("NumPy", "pyAgrum"), *((ours, "compiled-knowledge") for ours in COLUMNS[2:])]:
        ratios = {name: times[peer] / times[ours] for name, times in results.items() if peer in times}
        if ratios:
            worst = min(ratios, key=ratios.get)
            row(ours, peer, f"{statistics.geometric_mean(ratios.values()):.1f}×", f"{ratios[worst]:.1f}× ({worst})")


def plot(results, file):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(8, 5.5), layout="constrained")
    styles = zip(COLUMNS, "sDoooo", ["#999999", "#444444", "#1f77b4", "#1f77b4", "#d95f02", "#d95f02"])
    for column, marker, colour in styles:
        times = [times.get(column, np.nan) for times in results.values()]
        axes.plot(
            times, list(results), marker, color=colour, mfc="white" if "batch" in column else colour, label=column
        )
    axes.set(xscale="log", xlabel="seconds a case, for all marginals with the leaves observed")
    axes.invert_yaxis()
    axes.grid(color="#e5e5e5")
    axes.legend(frameon=False, loc="lower left")
    figure.savefig(file, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=SMALL + LARGE + HUGE)
    parser.add_argument("--plot")
    arguments = parser.parse_args()
    measured = {}
    header("µs a case", *COLUMNS)
    for chosen in arguments.networks:
        measured[chosen] = measure(chosen)
        row(chosen, *(measured[chosen][column] * 1e6 if column in measured[chosen] else "" for column in COLUMNS))
    summarise(measured)
    if arguments.plot:
        plot(measured, arguments.plot)
