"""Improves a contraction tree by simulated annealing over rotations.

After Kalachev, Panteleev and Yung, "Multi-tensor contraction for XEB verification of quantum circuits": a
rotation is judged by the ratio of the two steps' costs after and before, so that cheap and costly parts of
the tree anneal at one temperature.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from random import Random

from bncompile.planner.tree import PIECE, Tree, Variables

SHARPNESS = 5.0
"""Height has no slope, so the annealer follows log(sum over the inputs of base ** depth), to this base."""
CACHED_SIZES = 1 << 17


@dataclass(frozen=True)
class Prices:
    """What is minimised besides terms, in terms."""

    level: float = 0.0
    entry: float = 0.0
    """Of the result of a step, within one piece."""


def anneal(tree: Tree, region: Sequence[int], temperatures: Sequence[float], prices: Prices, rng: Random) -> None:
    """Sweep the region once at each temperature, and keep the best tree met.

    The region is a connected set of steps, with the topmost first. To price levels it must hold the root,
    and list each step after its parent.
    """
    annealer = _Annealer(tree, region, prices)
    least, best = annealer.measure(), annealer.snapshot()
    for temperature in temperatures:
        annealer.sweep(temperature, rng)
        if (cost := annealer.measure()) < least:
            least, best = cost, annealer.snapshot()
    annealer.write_back(*best)


class _Sizes(dict[int, float]):
    """The size of a table over each bit mask of variables."""

    def __init__(self, states: Sequence[int]) -> None:
        self.classes = [
            (float(count), sum(1 << bit for bit, other in enumerate(states) if other == count))
            for count in sorted(set(states))
        ]

    def __missing__(self, mask: int) -> float:
        size = 1.0
        for count, members in self.classes:
            if shared := mask & members:
                size *= count ** shared.bit_count()
        if len(self) > CACHED_SIZES:
            self.clear()
        self[mask] = size
        return size


class _Annealer:
    """The region renumbered: its own nodes from 0, the root, and then the subtrees that hang from it."""

    def __init__(self, tree: Tree, region: Sequence[int], prices: Prices) -> None:
        self.tree, self.prices, self.count = tree, prices, len(region)
        children = (child for node in region for child in (tree.left[node], tree.right[node]))
        self.nodes = list(dict.fromkeys([*region, *children]))
        number = {node: k for k, node in enumerate(self.nodes)}
        self.left = [number[tree.left[node]] for node in region]
        self.right = [number[tree.right[node]] for node in region]
        self.phase = [(node in tree.maximising) if k < self.count else None for k, node in enumerate(self.nodes)]
        self.order = list(range(self.count))

        self.variables = variables = sorted({PIECE}.union(*(tree.scopes[node] for node in self.nodes)))
        bit = {v: 1 << k for k, v in enumerate(variables)}
        self.masks = [sum(map(bit.__getitem__, tree.scopes[node])) for node in self.nodes]
        self.one_piece = ~bit[PIECE]
        self.sizes = _Sizes([tree.sizes[v] for v in variables])
        self.terms = [self.sizes[self.masks[a] | self.masks[b]] for a, b in zip(self.left, self.right)]

        heights = tree.heights() if prices.level else None
        self.heights = [heights[node] if heights else 1 for node in self.nodes]
        # A tall tree gets a smaller base, so that its powers stay within floats.
        self.base = min(SHARPNESS, 2 ** (300 / self.heights[0]))
        self.weights = [self.base**height for height in self.heights]

    def measure(self) -> float:
        """The cost of the region. Also brings the heights up to date."""
        cost = sum(self.terms)
        if self.prices.entry:
            masks = self.masks[: self.count]
            cost += self.prices.entry * sum([self.sizes[mask & self.one_piece] for mask in masks])
        if self.prices.level:
            left, right, heights, weights, base = self.left, self.right, self.heights, self.weights, self.base
            for node in reversed(self.order):
                a, b = left[node], right[node]
                heights[node] = 1 + (heights[a] if heights[a] > heights[b] else heights[b])
                weights[node] = base * (weights[a] + weights[b])
            cost += self.prices.level * heights[0]
        return cost

    def sweep(self, temperature: float, rng: Random) -> None:
        """From the root down, try one rotation below each node. This is the planner's hot loop."""
        left, right, masks, terms, phase = self.left, self.right, self.masks, self.terms, self.phase
        sizes, one_piece, count, random = self.sizes, self.one_piece, self.count, rng.random
        weights, base, total = self.weights, self.base, self.weights[0]
        level_price, entry_price = self.prices.level / log(base), self.prices.entry
        reach = [base] * len(masks)  # base ** depth of a node's children
        self.order = order = [0]
        for above in order:
            node, lowered = left[above], right[above]
            draw = random()
            if lowered < count and (node >= count or draw < 0.5):
                node, lowered = lowered, node
            if phase[node] is phase[above]:
                kept, raised = left[node], right[node]
                if 0.25 < draw < 0.75:
                    kept, raised = raised, kept
                bag = masks[kept] | masks[lowered]
                scope = bag & (masks[raised] | masks[above])
                lower, upper = sizes[bag], sizes[scope | masks[raised]]
                before, after = terms[node] + terms[above], lower + upper
                if entry_price:
                    before += entry_price * sizes[masks[node] & one_piece]
                    after += entry_price * sizes[scope & one_piece]
                if level_price:
                    growth = reach[above] * (base - 1) * (weights[lowered] - weights[raised])
                    after += level_price * growth / (total + growth / 2)
                if after <= before or random() < (before / after) ** (1 / temperature):
                    left[node], right[node], terms[node], masks[node] = kept, lowered, lower, scope
                    left[above], right[above], terms[above] = node, raised, upper
                    if level_price:
                        weights[node] = base * (weights[kept] + weights[lowered])
                        total += growth
                    lowered = raised
            if node < count:
                order.append(node)
                reach[node] = reach[above] * base
            if lowered < count:
                order.append(lowered)
                reach[lowered] = reach[above] * base

    def snapshot(self) -> tuple[list[int], list[int], list[int]]:
        return self.left[:], self.right[:], self.masks[: self.count]

    def write_back(self, left: list[int], right: list[int], masks: list[int]) -> None:
        for node, a, b, mask in zip(self.nodes, left, right, masks):
            self.tree.link(node, self.nodes[a], self.nodes[b])
            self.tree.scopes[node] = _members(mask, self.variables)


def _members(mask: int, variables: Sequence[int]) -> Variables:
    members = []
    while mask:
        top = mask.bit_length() - 1
        members.append(variables[top])
        mask ^= 1 << top
    return frozenset(members)
