"""A binary tree over tables and leaves, and its improvement by simulated annealing on rotations."""

from collections.abc import Iterable
from copy import copy
from random import Random

from bncompile.logic.product.costs import CostModel, Holders

Pair = tuple[int, int]


class Tree:
    """Nodes are numbered inputs first, and the last is the root."""

    def __init__(self, model: CostModel, joins: Iterable[Pair]) -> None:
        self.model, self.inputs = model, len(model.scopes)
        self.parts = model.inputs()
        self.children: list[Pair] = [(-1, -1)] * self.inputs
        self.costs = [0.0] * self.inputs
        holders = Holders(model.scopes)
        for pair in joins:
            left, right = (self.parts[child] for child in pair)
            self.children.append(pair)
            self.parts.append(model.join(left, right, holders.join(left.open, right.open)))
            self.costs.append(model.terms(left, right))

    @property
    def cost(self) -> float:
        return sum(self.costs)

    def copy(self) -> "Tree":
        twin = copy(self)
        twin.parts, twin.children, twin.costs = self.parts[:], self.children[:], self.costs[:]
        return twin

    def upwards(self) -> list[int]:
        """The joins, each after its children."""
        order, pending = [], [len(self.parts) - 1]
        while pending:
            if (node := pending.pop()) >= self.inputs:
                order.append(node)
                pending += self.children[node]
        return order[::-1]

    def renumbered(self) -> "Tree":
        """The same tree with its joins numbered upwards."""
        order = self.upwards()
        number = list(range(len(self.parts)))
        for position, node in enumerate(order, self.inputs):
            number[node] = position
        return Tree(self.model, ((number[a], number[b]) for a, b in map(self.children.__getitem__, order)))

    def anneal(self, temperature: float, floor: float, random: Random) -> int:
        """Try rotations at each join that costs more than `floor`, and return how many were tried."""
        model, parts, children, costs = self.model, self.parts, self.children, self.costs
        tried = 0
        for node in range(self.inputs, len(parts)):
            for side in (0, 1):
                inner, lowered = children[node][side], children[node][1 - side]
                before = costs[inner] + costs[node]
                if inner < self.inputs or before < floor:
                    continue
                tried += 1
                kept, raised = children[inner][:: random.choice((1, -1))]
                a, b, c = parts[kept], parts[lowered], parts[raised]
                joined = model.join(a, b, (a.open | b.open) & (c.open | parts[node].open))
                lower, upper = model.terms(a, b), model.terms(joined, c)
                if lower + upper <= before * (1 - random.random()) ** -temperature:
                    children[inner], children[node] = (kept, lowered), (inner, raised)
                    parts[inner], costs[inner], costs[node] = joined, lower, upper
        return tried
