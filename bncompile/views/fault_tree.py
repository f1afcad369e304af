"""Draws a fault tree from its top event down, with its gates and events coloured by risk."""

from collections.abc import Sequence

from bncompile.ir import Connective, Gate, Network
from bncompile.views import theme
from bncompile.views.picture import Picture
from bncompile.views.risk import Risks
from bncompile.views.theme import name, small

_MOST_ABREAST = 14
"""A tree with more events than this runs from left to right, since names stack better than they line up."""


def fault_tree_picture(network: Network, shown: Sequence[int], risks: Risks, title: str) -> Picture:
    """Draw the `shown` variables, which must include the inputs of each. What several gates share is drawn once."""
    is_wide = sum(not network.parents[v] for v in shown) > _MOST_ABREAST
    layout = {"rankdir": "LR", "nodesep": "0.1"} if is_wide else {"nodesep": "0.2"}
    gap = theme.rank_gap(len(shown) * (3 if is_wide else 1))
    picture = theme.canvas(len(shown), f"{title} · {risks.caption}", risks.keys(), ranksep=gap, **layout)
    picture.node_attr.update(margin="0.08,0.05", height="0.3")
    picture.edge_attr.update(dir="none")
    for v in shown:
        variable, factor = network.variables[v].name, network.factors[v]
        rows = [f"<b>{name(variable)}</b>"]
        if isinstance(factor, Gate):
            rows.append(small(_operator(factor.formula), theme.INK))
            _add_inputs(picture, network, v, factor.formula, risks)
        if variable in risks.chances:
            rows.append(small(f"p = {risks.chances[variable]}", theme.INK))
        shape = "box" if isinstance(factor, Gate) else "ellipse" if variable in network.failed else "house"
        shade = risks.shade(risks.figures.get(variable))
        style = {"shape": shape, "style": "filled", "color": shade.colour, "fillcolor": shade.fill}
        picture.node(f"v{v}", theme.lines(*rows), **style)
    return picture


def _add_inputs(picture: Picture, network: Network, gate: int, formula: Connective, risks: Risks) -> None:
    """Add the lines below a gate, and a small node for each formula that is nested in its own."""
    nodes = {part: f"v{gate}_{i}" for i, part in enumerate(formula.walk())} | {formula: f"v{gate}"}
    for part, node in nodes.items():
        if part is not formula:
            picture.node(node, f"<{small(_operator(part), theme.INK)}>", height="0.2", width="0.3")
        for operand in part.operands:
            if isinstance(operand, Connective):
                picture.edge(node, nodes[operand])
            else:
                shade = risks.shade(risks.figures.get(network.variables[operand].name))
                picture.edge(node, f"v{operand}", color=shade.colour, penwidth=f"{(shade.width + 1) / 2:.1f}")


def _operator(formula: Connective) -> str:
    inputs = len(formula.operands)
    if formula.operator == "atleast":
        return f"{'fewer than' if formula.negated else 'at least'} {formula.least} of {inputs}"
    if not inputs:
        return str(bool(formula.holds({}))).upper()
    if not formula.negated:
        return formula.operator.upper()
    return "NOT" if inputs == 1 else {"and": "NAND", "or": "NOR", "xor": "XNOR"}[formula.operator]
