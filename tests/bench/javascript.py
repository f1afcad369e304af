"""All marginals under Node, beside the C target: `python -m tests.bench.javascript [NETWORK ...]`.

Every leaf is observed, and the case changes with each call. JavaScript has names in and out. C has numbers in and an
array out, and is built twice: for any x86-64 or ARM processor, and for this one.
"""

import json
import sys
import tempfile
from pathlib import Path

import bncompile
from tests.bench.timing import HUGE, LARGE, SMALL, header, leaf_cases, network, row
from tests.targets.harness import run

HERE = Path(__file__).parent
BUILDS = {"C -O2": ["-O2"], "C -march=native": ["-O2", "-march=native"]}


def prepare(net, folder):
    """Return the command of each entrant. It prints the seconds that a case takes."""
    cases = leaf_cases(net)
    positions = [[v.states.index(case[v.name]) if v.name in case else -1 for v in net.variables] for case in cases]
    (folder / "cases.json").write_text(json.dumps(cases))
    (folder / "cases.txt").write_text("\n".join(" ".join(map(str, own)) for own in positions))
    bncompile.write(net, folder / "model.mjs")
    bncompile.write(net, folder / "model.c")
    commands = {"Node": ["node", HERE / "marginals.mjs", folder / "model.mjs", folder / "cases.json"]}
    for number, (label, flags) in enumerate(BUILDS.items()):
        program = folder / f"timed{number}"
        run("cc", *flags, "-I", folder, HERE / "marginals.c", folder / "model.c", "-lm", "-o", program)
        commands[label] = [program, folder / "cases.txt"]
    return commands


def main(names):
    beside = [title for label in BUILDS for title in (f"{label}, µs", "ratio")]
    header("network", "module, kB", "first answer, ms", "Node, µs", *beside)
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            commands = prepare(network(name), Path(scratch))
            rounds = [{label: run(*command).split() for label, command in commands.items()} for _ in range(3)]
            size = Path(scratch, "model.mjs").stat().st_size
        micros = {label: 1e6 * min(float(turn[label][0]) for turn in rounds) for label in commands}
        first = min(float(turn["Node"][1]) for turn in rounds)
        beside = [cell for label in BUILDS for cell in (micros[label], micros["Node"] / micros[label])]
        row(name, size / 1e3, first * 1e3, micros["Node"], *beside)


if __name__ == "__main__":
    main(sys.argv[1:] or SMALL + LARGE + HUGE)
