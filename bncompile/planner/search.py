"""Spends a budget of work on making a contraction tree cheaper: first in terms, then in height.

Work is counted in rotations tried, never in seconds, so that a plan is the same on every machine.
"""

from heapq import heappop, heappush
from random import Random

from bncompile.planner.annealing import Prices, anneal
from bncompile.planner.depth import centre, compress
from bncompile.planner.tree import Tree
from bncompile.progress import track

LEVEL_TERMS = 500
"""What the runtime pays for a level of the tree, in terms."""
LEVEL_SHARE = 0.025
"""The most of a plan's terms that is traded for a level. Batches and C pay for terms alone."""
HOPELESS_TERMS = 1 << 52
"""Months of arithmetic. No search is spent on such a tree, which also keeps its costs within floats."""
LARGEST_REGION = 4096
"""The annealer's bit masks grow with its region, so a larger tree is annealed in parts."""
PASS_WORK = 4
"""What a plain pass over a tree costs per node, in rotations."""


def worthwhile_work(tree: Tree, effort: int) -> int:
    """A budget that grows with what there is to gain."""
    terms = tree.terms()
    if terms > HOPELESS_TERMS:
        return 0
    return effort * int(min(500_000, 250 * terms**0.5, 20 * tree.inputs * terms**0.25))


def level_price(tree: Tree) -> float:
    return min(LEVEL_TERMS * tree.pieces, LEVEL_SHARE * min(tree.terms(), HOPELESS_TERMS))


def cost(tree: Tree) -> int:
    return tree.terms() + round(level_price(tree) * tree.height())


def improve(tree: Tree, work: int, rng: Random) -> Tree:
    """A tree that costs no more than this one, which is left as it is."""
    terms = tree.terms()
    if tree.inputs <= 2 or terms > HOPELESS_TERMS:
        return tree
    shallow = reduce_height(tree, 0, rng)
    if not work:
        return shallow
    for_height = int(work * min(0.7, 0.1 + 4 * (1 - shallow.terms() / cost(shallow))))
    lean = tree.copy()
    reduce_terms(lean, work - for_height, rng)
    return min(reduce_height(lean, for_height, rng), shallow, key=cost)


def reduce_terms(tree: Tree, work: int, rng: Random, entry_price: float = 0.0) -> None:
    """Anneal the whole tree, then reheat regions around costly steps. A region keeps only what is better."""
    prices, steps = Prices(entry=entry_price), range(tree.inputs, len(tree.scopes))
    if len(steps) < 2:
        return
    rounds = min(24, work // (4 * PASS_WORK * len(steps)))
    for turn in track(range(rounds), "Searching for a plan", rounds):
        terms = [0] * tree.inputs + [tree.entries[tree.bag(node)] for node in steps]
        (seed,) = rng.choices(range(len(terms)), terms)
        if turn == 0:
            size, share, heat = LARGEST_REGION, work // 4, 0.4
        else:
            size, share, heat = (
                rng.choice((64, 128, 256, 512)),
                3 * work // (4 * rounds),
                rng.uniform(0.3, 1.3),
            )
        region = _region_around(tree, seed, size, terms)
        anneal(tree, region, _cooling(heat, share // len(region)), prices, rng)


def reduce_height(tree: Tree, work: int, rng: Random, entry_price: float = 0.0) -> Tree:
    """Shorten the paths by parallel contraction; then anneal, which undoes that wherever it was no use."""
    best = tree.copy()
    centre(best)
    price = level_price(best)
    trials = [best]
    for allowance in (price / 2, price / 16):
        trials.append(best.copy())
        compress(trials[-1], allowance)
        centre(trials[-1])
        if trials[-1].height() <= 4 * tree.inputs.bit_length() and tree.inputs > LARGEST_REGION:
            break
    best = min(trials, key=cost)
    if not 2 < tree.inputs <= LARGEST_REGION:
        return best
    rounds = min(8, work // (20 * tree.inputs))
    for turn in track(range(rounds), "Balancing the plan", rounds):
        trial = best.copy()
        if turn % 2:
            compress(trial, rng.random() * price)
        temperatures = _cooling(rng.uniform(0.03, 0.3), work // (rounds * tree.inputs))
        anneal(trial, trial.upwards()[::-1], temperatures, Prices(price, entry_price), rng)
        best = min(trial, best, key=cost)
    return best


def _cooling(heat: float, sweeps: int) -> list[float]:
    """Most of the sweeps find the tree's shape, and the last fifth settle it."""
    settling = sweeps // 5
    return _geometric(heat, heat / 10, sweeps - settling) + _geometric(heat / 10, heat / 300, settling)


def _geometric(first: float, last: float, count: int) -> list[float]:
    return [first * (last / first) ** (k / count) for k in range(count)]


def _region_around(tree: Tree, seed: int, size: int, terms: list[int]) -> list[int]:
    """Connected steps, grown from the seed by the costliest neighbour, with the topmost one first."""
    region: dict[int, None] = {}
    frontier, top = [(0, seed)], seed
    while frontier and len(region) < size:
        _, node = heappop(frontier)
        region[node] = None
        if node == tree.parent[top]:
            top = node
        for neighbour in (tree.left[node], tree.right[node], tree.parent[node]):
            if neighbour >= tree.inputs and neighbour not in region:
                heappush(frontier, (-terms[neighbour], neighbour))
    return [top, *(node for node in region if node != top)]
