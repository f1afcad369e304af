"""Pearl's conditioning against clique trees, after van der Gaag and Bodlaender, "Comparing Loop Cutsets and Clique
Trees in Probabilistic Inference". Usage: python compare.py [NETWORK ...] [-o cutsets.png]
"""

import argparse
import math
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import bncompile

PLANNERS = {
    "pearl": ("Pearl's conditioning", "#d55e00", "o"),
    "cutset": ("clique tree from the cutset", "#0072b2", "s"),
    "min-fill": ("clique tree by min-fill", "#999999", "x"),
    "auto": ("the default planner", "#009e73", "^"),
}


def binary_network(parents):
    rng = np.random.default_rng(0)
    tables = {v: rng.dirichlet([1, 1], (2,) * len(above)) for v, above in parents.items()}
    return bncompile.Network.from_arrays(dict.fromkeys(parents, ("no", "yes")), parents, tables)


def parallel_loops(count):
    """As many loops as each side of a loop is long, all through one vertex, which is a loop cutset by itself."""
    parents = {"top": []}
    for loop in range(count):
        sides = [["top", *(f"{side}{loop}_{step}" for step in range(count))] for side in "ab"]
        parents |= {below: [above] for side in sides for above, below in pairwise(side)}
        parents[f"end{loop}"] = [side[-1] for side in sides]
    return binary_network(parents)


def diamonds(count):
    """Small loops in series: cliques of three, but a loop cutset of (n - 1) / 3."""
    parents = {"v0": []}
    for i in range(count):
        parents |= {f"a{i}": [f"v{i}"], f"b{i}": [f"v{i}"], f"v{i + 1}": [f"a{i}", f"b{i}"]}
    return binary_network(parents)


def measure(name, network):
    """The log10 of each planner's work. Where Pearl's algorithm is quick enough to run, its answer is checked."""
    plans = {plan.planner: plan for plan in bncompile.Compilation(network, bncompile.Options(effort=1)).plans()}
    if plans["pearl"].terms < 1e6:
        pearl, tree = (bncompile.infer(network, planner=planner).marginals for planner in ("pearl", "cutset"))
        assert all(math.isclose(p, tree[v][state], abs_tol=1e-9) for v in pearl for state, p in pearl[v].items())
    work = {planner: math.log10(plans[planner].terms) for planner in PLANNERS}
    sizes = len(network.variables), len(plans["pearl"].cutset), plans["cutset"].width + 1, plans["min-fill"].width + 1
    print(f"{name:<16}", *(f"{size:>9}" for size in sizes), *(f"{value:>8.1f}" for value in work.values()))
    return work


def plot(axes, title, places, works, line):
    for planner, (label, colour, marker) in PLANNERS.items():
        values = [work[planner] for work in works]
        axes.plot(places, values, color=colour, marker=marker, linestyle=line, fillstyle="none", label=label)
    axes.set_title(title)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.yaxis.set_major_formatter("$10^{{{x:g}}}$")
    axes.grid(alpha=0.25)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", type=Path)
    parser.add_argument("-o", "--output", default="cutsets.png")
    arguments = parser.parse_args()

    figure = Figure(figsize=(12 if arguments.networks else 9, 4.2), layout="constrained")
    panels = figure.subplots(1, 3 if arguments.networks else 2)
    print(f"{'':<37}{'largest clique':>19}{'log10 of the products':>36}")
    headings = (f"{heading:>9}" for heading in ("variables", "|cutset|", "cutset", "min-fill"))
    print(f"{'':<16}", *headings, *(f"{planner:>8}" for planner in PLANNERS))
    families = ("Parallel loops", parallel_loops, range(2, 13, 2)), ("Diamonds in series", diamonds, range(2, 33, 6))
    for axes, (title, family, counts) in zip(panels, families):
        networks = [family(count) for count in counts]
        works = [measure(family.__name__, network) for network in networks]
        plot(axes, title, [len(network.variables) for network in networks], works, "-")
        axes.set_xlabel("variables")
    if arguments.networks:
        names = [path.name.partition(".")[0] for path in arguments.networks]
        works = [measure(name, bncompile.read_network(path)) for name, path in zip(names, arguments.networks)]
        plot(panels[2], "Real networks", range(len(names)), works, "")
        panels[2].set_xticks(range(len(names)), names, rotation=45, ha="right")
    panels[0].set_ylabel("products for one case")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(arguments.output, dpi=110)


if __name__ == "__main__":
    main()
