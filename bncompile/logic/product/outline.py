"""The tree as the automaton sees it: only the leaves and the joins between them, with what is open at each."""

from dataclasses import dataclass

from bncompile.ir import Scope
from bncompile.logic.product.costs import Holders
from bncompile.logic.product.leaves import Leaf, Reading
from bncompile.logic.product.tree import Tree


@dataclass(frozen=True)
class Node:
    leaf: Leaf | None
    children: tuple[int, ...]
    scope: Scope
    """The variables that leaves read both inside and outside."""
    vertices: Scope
    """Those on the boundary of either child, in the order in which they are forgotten."""
    forgotten: int
    closed: frozenset[object]
    """The counters whose last leaf comes in here."""

    @property
    def boundary(self) -> Scope:
        return self.vertices[self.forgotten :]


@dataclass(frozen=True)
class Outline:
    nodes: dict[int, Node]
    """By their number in the tree, each after its children."""
    top: int


@dataclass(frozen=True)
class _Open:
    variables: frozenset[int] = frozenset()
    vertices: frozenset[int] = frozenset()
    counters: frozenset[object] = frozenset()


def outline_of(tree: Tree, reading: Reading) -> Outline:
    automaton = reading.automaton
    leaves = dict(enumerate(reading.leaves, tree.model.tables))
    sides = {
        number: (
            _Open(
                frozenset(leaf.variables),
                frozenset(leaf.vertices if automaton.has_boundary else ()),
                automaton.watches.intersection(gate.automaton for gate in leaf.gates),
            ),
            _Open(),
        )
        for number, leaf in leaves.items()
    }
    variables = Holders(held.variables for held, _ in sides.values())
    vertices = Holders(held.vertices for held, _ in sides.values())
    counters = Holders(held.counters for held, _ in sides.values())

    # A join with tables alone on one side leaves the automaton where it was.
    standing = {number: number for number in leaves}
    children: dict[int, tuple[int, ...]] = dict.fromkeys(leaves, ())
    for number in tree.upwards():
        below = tuple(standing.pop(child) for child in tree.children[number] if child in standing)
        if len(below) == 2:
            standing[number], children[number] = number, below
        elif below:
            standing[number] = below[0]

    still_open: dict[int, _Open] = {}
    forgetting: dict[int, int] = {}
    for number, below in children.items():
        left, right = sides[number] = sides.get(number) or (still_open[below[0]], still_open[below[1]])
        still_open[number] = _Open(
            variables.join(left.variables, right.variables),
            vertices.join(left.vertices, right.vertices),
            counters.join(left.counters, right.counters),
        )
        for vertex in sorted((left.vertices | right.vertices) - still_open[number].vertices):
            forgetting[vertex] = len(forgetting)

    nodes = {}
    for number, (left, right) in sides.items():
        after = still_open[number]
        here = tuple(sorted(left.vertices | right.vertices, key=forgetting.__getitem__))
        closed = (left.counters | right.counters) - after.counters
        scope, forgotten = tuple(sorted(after.variables)), len(here) - len(after.vertices)
        nodes[number] = Node(leaves.get(number), children[number], scope, here, forgotten, closed)
    return Outline(nodes, next(reversed(nodes)))
