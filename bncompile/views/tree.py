"""Draws the tree of bags, with what each one costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bncompile.base.units import counted
from bncompile.ir import Scope
from bncompile.planner import Plan
from bncompile.views import theme
from bncompile.views.picture import Picture
from bncompile.views.theme import Key, name, small

_LINE_LENGTH = 24
"""The most characters on one line of a bag, unless two of its names need more."""


@dataclass(frozen=True)
class Bag:
    """A node of the tree: its variables, and the number of terms that it costs over all pieces."""

    variables: Scope
    terms: int
    vertices: tuple[str, ...] = ()
    """The vertices of a query's graph that its automaton keeps track of in this bag."""
    states: int | None = None
    """The number of states that the query's automaton has in this bag, or None without a query."""


@dataclass(frozen=True)
class BagTree:
    """A tree decomposition as it is drawn. `names` are those of the variables, and `conditioned` is the cutset."""

    bags: tuple[Bag, ...]
    edges: tuple[tuple[int, int], ...]
    names: Sequence[str]
    conditioned: Scope = ()
    pieces: int = 1

    @classmethod
    def of_plan(cls, plan: Plan, names: Sequence[str], terms: Sequence[int] | None = None) -> "BagTree":
        """Return a plan's tree. Without the `terms` of a circuit, each bag costs what its steps would in full."""
        tree = plan.decomposition
        if terms is None:
            terms = [0] * len(tree.bags)
            for bag, own in zip(plan.bag_of_step, plan.step_terms):
                terms[bag] += own
        bags = (tuple(v for v in bag if plan.problem.sizes[v] > 1) for bag in tree.bags)
        return cls(tuple(map(Bag, bags, terms)), tree.edges, names, plan.conditioned, plan.pieces)

    @property
    def terms(self) -> int:
        return sum(bag.terms for bag in self.bags)

    @property
    def width(self) -> int:
        return max(1, *(len(bag.variables) for bag in self.bags)) - 1


def tree_picture(tree: BagTree, title: str) -> Picture:
    """Draw the tree, with each bag coloured by its cost."""
    has_states = any(bag.states for bag in tree.bags)
    keys = [
        Key("cheap", theme.LINE, theme.HEAT[0]),
        Key("costly", theme.LINE, theme.HEAT[-1]),
        *[Key("conditioned on", theme.BLUE, theme.BLUE)] * bool(tree.conditioned),
        *[Key("the query's vertices and states", theme.PURPLE, theme.PURPLE)] * has_states,
    ]
    caption = f"{title} · {counted(len(tree.bags), 'bag')} · width {tree.width} · {counted(tree.terms, 'term')}"
    caption += f" in {counted(tree.pieces, 'piece')}" * (tree.pieces > 1)
    picture = theme.canvas(len(tree.bags), caption, keys, nodesep="0.18", ranksep="0.35")
    if len(tree.bags) > 40:
        picture.graph_attr.update(rankdir="LR", nodesep="0.1", ranksep=theme.rank_gap(len(tree.bags)))
    picture.node_attr.update(margin="0.08,0.04", height="0.3")
    picture.edge_attr.update(dir="none", penwidth="1.4")
    greatest = max(bag.terms for bag in tree.bags)
    for number, bag in enumerate(tree.bags):
        fill = theme.heat(bag.terms, greatest)
        picture.node(f"b{number}", _label(tree, number), fillcolor=fill)
    picture.edges((f"b{parent}", f"b{child}") for parent, child in _from_centre(tree))
    return picture


def _label(tree: BagTree, number: int) -> str:
    """Return the label of a bag: its variables, the query's vertices, and its cost."""
    bag = tree.bags[number]

    def marked(v: int) -> str:
        markup = name(tree.names[v])
        return f'<font color="{theme.BLUE}">{markup}</font>' if v in tree.conditioned else markup

    rows = list(_wrapped([marked(v) for v in bag.variables], [tree.names[v] for v in bag.variables]))
    rows += (small(row, theme.PURPLE) for row in _wrapped(list(map(name, bag.vertices)), bag.vertices))
    rows.append(small(f"bag {number} · {counted(bag.terms, 'term')}", "#475569"))
    if bag.states is not None:
        rows.append(small(f"<b>{counted(bag.states, 'automaton state')}</b>", theme.PURPLE))
    return theme.lines(*rows)


def _wrapped(markups: Sequence[str], names: Sequence[str]) -> Iterator[str]:
    """Yield lines of `markups` with commas between them. The plain `names` give their lengths."""
    line: list[str] = []
    length, limit = 0, max(_LINE_LENGTH, 2 * max(map(len, names), default=0) + 2)
    for markup, plain in zip(markups, names):
        if line and length + len(plain) > limit:
            yield ", ".join(line) + ","
            line, length = [], 0
        line.append(markup)
        length += len(plain) + 2
    if line:
        yield ", ".join(line)


def _from_centre(tree: BagTree) -> list[tuple[int, int]]:
    """Return the edges, pointing away from the centre of the tree. No other root makes it as shallow."""
    neighbours: list[set[int]] = [set() for _ in tree.bags]
    for i, j in tree.edges:
        neighbours[i].add(j)
        neighbours[j].add(i)
    edges, leaves = [], [i for i, around in enumerate(neighbours) if len(around) == 1]
    for leaf in leaves:
        for parent in neighbours[leaf]:
            edges.append((parent, leaf))
            neighbours[parent].remove(leaf)
            if len(neighbours[parent]) == 1:
                leaves.append(parent)
    return edges[::-1]
