"""What the benchmarks share: the networks, one way to time a call, and one way to print a table."""

import itertools
import statistics
import time
from functools import cache

import bncompile
from tests.corpus import CORPUS
from tests.peers import findings, forward_sample, leaves

SMALL = ["asia", "child", "alarm", "hepar2", "win95pts", "insurance", "pathfinder", "water"]
LARGE = ["andes", "pigs", "munin2", "diabetes", "munin4", "barley"]
HUGE = ["link", "munin1"]


def path(name):
    return CORPUS / "networks" / f"{name}.bif.gz"


@cache
def network(name):
    return bncompile.read_network(path(name))


def leaf_cases(net, count=16):
    """Different possible cases, each with every leaf observed."""
    names = leaves(net)
    return [findings(net, world, names) for world in forward_sample(net, count)]


def seconds(call, arguments, budget=0.4):
    """The median time of a call, after one to warm up. The argument changes each time, so nothing is reused."""
    rotating, times = itertools.cycle(arguments), []
    call(next(rotating))
    end = time.perf_counter() + budget
    while len(times) < 2 or time.perf_counter() < end:
        argument, start = next(rotating), time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def race(entrants, rounds=5, budget=0.1):
    """The best median of each `(call, arguments)`. They take turns, so that a slow spell falls on all alike."""
    times = [{label: seconds(*entrant, budget) for label, entrant in entrants.items()} for _ in range(rounds)]
    return {label: min(turn[label] for turn in times) for label in entrants}


def figure(value):
    """Three significant digits, without an exponent."""
    return "" if value is None else f"{float(f'{value:.3g}'):,.10f}".rstrip("0").rstrip(".")


def row(*cells):
    print("|", " | ".join(cell if isinstance(cell, str) else figure(cell) for cell in cells), "|", flush=True)


def header(*titles):
    print()
    row(*titles)
    row("---", *["--:"] * (len(titles) - 1))
