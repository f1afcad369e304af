"""Prints the size of our scalar circuits beside that of Ace's: python -m tests.bench.edges [network ...]"""

import sys
import time

import bncompile
from tests.corpus import CORPUS

ACE_EDGES = {
    "alarm": 2_830,
    "pathfinder": 37_146,
    "water": 55_184,
    "pigs": 1_240_000,
    "munin2": 4_120_000,
    "munin4": 4_100_000,
}
"""Recorded from Ace 3.0, which this script does not run. The last three are rounded."""


def main(names):
    print(f"{'network':<12}{'terms':>12}{'nodes':>12}{'edges':>12}{'Ace':>12}{'ratio':>8}{'seconds':>9}")
    for name in names:
        circuit = bncompile.compile(CORPUS / "networks" / f"{name}.bif.gz").circuit
        start = time.process_time()
        scalar = circuit.scalar
        seconds, ace = time.process_time() - start, ACE_EDGES.get(name)
        beside = f"{ace:>12,}{scalar.edges / ace:>8.2f}" if ace else " " * 20
        print(f"{name:<12}{circuit.sizes.terms:>12,}{scalar.nodes:>12,}{scalar.edges:>12,}{beside}{seconds:>9.2f}")


if __name__ == "__main__":
    main(sys.argv[1:] or ACE_EDGES)
