"""Gathers the joins of the tree into the bags of a tree decomposition, for people to look at."""

from dataclasses import dataclass

from bncompile.ir import Scope
from bncompile.logic.graph import Graph
from bncompile.logic.product.tree import Tree


@dataclass(frozen=True)
class Bag:
    variables: Scope
    vertices: tuple[str, ...]

    @property
    def width(self) -> int:
        return max(len(self.variables), len(self.vertices), 2) - 1


@dataclass(frozen=True)
class Bags:
    bags: tuple[Bag, ...]
    edges: tuple[tuple[int, int], ...]
    origins: list[int]
    """The bag of each node of the tree."""


def gather(tree: Tree, graph: Graph) -> Bags:
    """A join gets a bag of its own only if neither it nor the bag above it holds all of the other."""
    model = tree.model
    origins = [0] * len(tree.parts)
    contents: list[frozenset[int]] = [frozenset()]
    edges = []
    for number in reversed(range(tree.inputs, len(tree.parts))):
        left, right = tree.children[number]
        held, above = (tree.parts[left].open | tree.parts[right].open) - model.gates, origins[number]
        if held >= contents[above]:
            contents[above] = held
        elif not held <= contents[above]:
            origins[number] = len(contents)
            edges.append((above, len(contents)))
            contents.append(held)
        origins[left] = origins[right] = origins[number]
    bags = (
        Bag(
            tuple(i for i in indices if i not in model.vertices),
            tuple(graph.vertices[model.vertices[i]].name for i in indices if i in model.vertices),
        )
        for indices in map(sorted, contents)
    )
    return Bags(tuple(bags), tuple(edges), origins)
