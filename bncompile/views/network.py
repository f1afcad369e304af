"""Draws the network with its posteriors and loop cutset, and its moral graph with the edges that a plan fills in."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import combinations

from bncompile.base.units import counted
from bncompile.ir import Network, Scope
from bncompile.planner import Plan
from bncompile.views import theme
from bncompile.views.picture import Picture
from bncompile.views.theme import Key, name, small, swatch, table

_BAR_WIDTH = 56
_MOST_STATES = 8
"""A variable with more states shows only its likeliest."""
_MOST_IN_RANK = 40
"""A network with more variables at one depth is spread over the plane, and not drawn in ranks."""
_CUTSET, _CUT = Key("loop cutset", theme.ORANGE, "white"), {"color": theme.ORANGE, "penwidth": "2.2"}


@dataclass(frozen=True)
class Beliefs:
    """What is known of the variables and the queries, by name."""

    posteriors: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    observed: Collection[str] = ()
    remark: str = ""
    log_total: float | None = None
    """The logarithm of the probability of the evidence."""
    utility: float | None = None
    """The expected utility of an influence diagram, under the best policy."""


def network_picture(network: Network, shown: Sequence[int], cutset: Scope, beliefs: Beliefs, title: str) -> Picture:
    """Draw the `shown` variables, which must include the parents of each. Queries stand apart, with no arcs."""
    queries = [query for query in beliefs.posteriors if query not in network.positions]
    keys = [
        *[Key("observed", theme.GREEN, theme.PALE_GREEN)] * bool(beliefs.observed),
        *[_CUTSET] * bool(cutset),
        *[Key("query", theme.LINE, theme.PALE_PURPLE)] * bool(queries),
        *[Key("decision", theme.BLUE, theme.PALE_BLUE)] * bool(network.decisions),
        *[Key("utility", theme.LINE, theme.PALE_ORANGE)] * bool(network.utilities),
    ]
    caption = " · ".join(filter(None, [title, counted(len(shown), "variable"), beliefs.remark]))
    picture, cut = _canvas(network, shown, caption, keys), set(cutset)
    for v in shown:
        style = _CUT if v in cut else {}
        if v in network.decisions:
            style = {"color": theme.BLUE, "fillcolor": theme.PALE_BLUE, "style": "filled"} | style
        _add_card(picture, f"v{v}", network.variables[v].name, beliefs, style)
    for number, query in enumerate(queries):
        _add_card(picture, f"q{number}", query, beliefs, {"fillcolor": theme.PALE_PURPLE})
    _add_arcs(picture, network, shown)
    return picture


def network_layout(network: Network, shown: Sequence[int], sizes: Mapping[str, tuple[float, float]]) -> Picture:
    """Draw the arcs between empty boxes, on which the page lays its cards. `sizes` has those of the cards, by node.

    Variables without any arc are left out, as queries are. The page puts those in rows.
    """
    scopes = [*(factor.scope for factor in network.factors), *((v, *known) for v, known in network.decisions.items())]
    joined = {v for scope in scopes if len(scope) > 1 and f"v{scope[-1]}" in sizes for v in scope}
    joined.update(v for utility in network.utilities for v in utility.scope)
    picture = _canvas(network, sorted(joined), "", [])
    picture.graph_attr.update(label="", pad="0.05")
    for v in sorted(joined):
        picture.box(f"v{v}", *sizes[f"v{v}"])
    _add_arcs(picture, network, shown)
    return picture


def _canvas(network: Network, shown: Sequence[int], caption: str, keys: Sequence[Key]) -> Picture:
    widest = _widest_rank(network, shown)
    picture = theme.canvas(len(shown), caption, keys, nodesep="0.25", ranksep=theme.rank_gap(8 * widest))
    if widest > _MOST_IN_RANK:
        picture.graph_attr.update(theme.SPREAD, sep="+14")
    picture.node_attr.update(margin="0.07,0.04", height="0.3")
    return picture


def _add_arcs(picture: Picture, network: Network, shown: Sequence[int]) -> None:
    if network.directed:
        picture.edges(
            (f"v{parent}", f"v{v}") for v in shown if v not in network.decisions for parent in network.parents[v]
        )
        _add_decision_arcs(picture, network)
    else:
        picture.edge_attr.update(dir="none")
        picture.edges((f"v{u}", f"v{v}") for u, v in sorted(_pairs(factor.scope for factor in network.factors)))


def _add_decision_arcs(picture: Picture, network: Network) -> None:
    """Add a dashed arc for what each decision knows, and the utilities. All of a diagram's variables are shown."""
    for decision, known in network.decisions.items():
        for v in known:
            picture.edge(f"v{v}", f"v{decision}", style="dashed")
    for number, utility in enumerate(network.utilities):
        label = f"<<b>{name(utility.name)}</b>>"
        picture.node(f"u{number}", label, shape="hexagon", style="filled", fillcolor=theme.PALE_ORANGE)
        picture.edges((f"v{v}", f"u{number}") for v in utility.scope)


def _widest_rank(network: Network, shown: Sequence[int]) -> int:
    """Return the greatest number of variables that lie at the same depth."""
    depths: dict[int, int] = {}
    for v in TopologicalSorter({v: network.parents[v] for v in shown}).static_order():
        depths[v] = max((depths[parent] + 1 for parent in network.parents[v]), default=0)
    return max(Counter(depths.values()).values(), default=0)


def _add_card(picture: Picture, node: str, variable: str, beliefs: Beliefs, style: dict[str, str]) -> None:
    """Add the node of a variable or a query: its name above a bar for each state."""
    colour = theme.BLUE
    if variable in beliefs.observed:
        colour, style = theme.GREEN, {"color": theme.GREEN} | style | {"fillcolor": theme.PALE_GREEN}
    posterior = beliefs.posteriors.get(variable, {})
    figures = theme.numbers(posterior)
    likeliest = set(sorted(posterior, key=lambda state: -posterior[state])[:_MOST_STATES])
    rows = [
        f'<td align="right">{small(name(state), theme.INK)}</td><td>{_bar(p, colour)}</td>'
        f'<td align="right">{small(figures[state])}</td>'
        for state, p in posterior.items()
        if state in likeliest
    ]
    if len(posterior) > len(rows):
        rows.append(f'<td colspan="3">{small(f"{len(posterior) - len(rows)} more, none likelier")}</td>')
    title = f'<td colspan="{3 if rows else 1}" cellpadding="2"><b>{name(variable)}</b></td>'
    picture.node(node, f"<{table([title, *rows])}>", **style)


def _bar(share: float, colour: str) -> str:
    """Return the markup of a bar of which this share is filled."""
    filled = round(share * _BAR_WIDTH)
    parts = (filled, colour), (_BAR_WIDTH - filled, theme.TRACK)
    return table(["".join(swatch(width, 8, fill) for width, fill in parts if width)], 0)


def moral_picture(plan: Plan, names: Sequence[str], shown: Sequence[int], cutset: Scope, title: str) -> Picture:
    """Draw the moral graph, with a colour each for the network's edges, married parents and the plan's fill edges."""
    moral = _pairs(plan.problem.scopes)
    # A variable with one possible state costs nothing, so a plan puts it in any bag. Its fill edges would be noise.
    sizes = plan.problem.sizes
    fill = _pairs(tuple(v for v in bag if sizes[v] > 1) for bag in plan.decomposition.bags) - moral
    parents = plan.problem.parents
    arcs = moral if parents is None else _pairs((u, v) for v, family in enumerate(parents) for u in family)
    kinds = [
        (fill, Key("fill edge", theme.ORANGE), {"style": "dashed", "len": "1.3", "weight": "0.3"}),
        (moral - arcs, Key("married parents", theme.BLUE), {}),
        (arcs, Key("edge of the network", theme.LINE), {}),
    ]
    caption = f"{title} · {counted(len(moral), 'edge')} and {counted(len(fill), 'fill edge')} · width {plan.width}"
    layout = theme.SPREAD if len(shown) > theme.CROWDED else {"layout": "neato", "overlap": "vpsc", "sep": "+8"}
    keys = [key for edges, key, _ in reversed(kinds) if edges] + [_CUTSET] * bool(cutset)
    picture = theme.canvas(len(shown), caption, keys, **layout, splines="line" if len(shown) > 60 else "true")
    picture.node_attr.update(margin="0.08,0.03", height="0.28", width="0.3", fillcolor=theme.PALE_BLUE)
    picture.edge_attr.update(dir="none", penwidth="1.2", len="1.1")
    if len(shown) > theme.CROWDED:
        picture.graph_attr.update(overlap_scaling="-6")
        picture.edge_attr.update(penwidth="0.6")
    cut = set(cutset)
    for v in shown:
        picture.node(f"v{v}", f"<{name(names[v])}>", **(_CUT if v in cut else {}))
    for edges, key, style in kinds:
        for u, v in sorted(edges):
            picture.edge(f"v{u}", f"v{v}", color=key.colour, **style)
    return picture


def _pairs(cliques: Iterable[Scope]) -> set[tuple[int, int]]:
    """Return the edges of some cliques, each with its lower end first."""
    return {pair for clique in cliques for pair in combinations(sorted(clique), 2)}
