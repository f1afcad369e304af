"""Draws a circuit: as single sums and products with their values when it is small, and as blocks when it is large."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bncompile.base.units import amount, counted
from bncompile.circuit.public import ArithmeticCircuit, Block
from bncompile.circuit.scalar import Kind, ScalarCircuit
from bncompile.runtime.evidence import Evidence
from bncompile.views import theme
from bncompile.views.blocks import indicators_read, total_terms
from bncompile.views.picture import Picture
from bncompile.views.theme import Key, name, number, small

MAX_SCALAR_TERMS = 150
"""A circuit with more terms is drawn as blocks."""

_INDICATOR = Key("indicator", theme.GREEN, theme.PALE_GREEN)
_PARAMETER = Key("parameter", theme.PURPLE, theme.PALE_PURPLE)
_PRODUCT = Key("product", theme.BLUE, theme.PALE_BLUE)
_SUM = Key("sum", theme.ORANGE, theme.PALE_ORANGE)
_ROOT_LABEL = "<b>root</b>"
_ROOM_FOR_VALUE = small("0" * 16, theme.INK)
_MOST_INDICATORS = 3
"""A block names the indicators of at most this many variables."""


def is_drawn_as_scalars(circuit: ArithmeticCircuit) -> bool:
    return circuit.sizes.terms * circuit.sizes.pieces <= MAX_SCALAR_TERMS


def circuit_picture(
    circuit: ArithmeticCircuit,
    title: str,
    evidence: Evidence = None,
    bags: Sequence[Sequence[str]] = (),
    is_live: bool = False,
) -> Picture:
    """Draw a circuit in the way that suits its size. `bags` has the names in each bag, where they are known.

    In a live picture, the last line of each node only keeps room for the value that the page writes there.
    """
    if is_drawn_as_scalars(circuit):
        return _scalar_picture(circuit.scalar, title, evidence, is_live)
    return _block_picture(circuit, title, bags, is_live)


def _scalar_picture(scalar: ScalarCircuit, title: str, evidence: Evidence, is_live: bool) -> Picture:
    """Draw each sum and product with its value under the evidence.

    A constant is written into each node that reads it, since edges to shared numbers would cross everything.
    """
    values, kinds, inputs = scalar.values(evidence), scalar.kinds, len(scalar.inputs)
    is_zero = (values == 0) & (not is_live)
    keys = [
        _INDICATOR,
        *[_PARAMETER] * bool(scalar.parameters),
        _PRODUCT,
        _SUM,
        *[Key("zero under the evidence", theme.TRACK, "white")] * bool(is_zero.any()),
    ]
    caption = f"{title} · {counted(scalar.nodes, 'node')} · {counted(scalar.edges, 'edge')}"
    caption += f" · the root times e^{scalar.log_scale:.6g} is the total" if scalar.log_scale else ""
    picture = theme.canvas(0, caption, keys, rankdir="LR", nodesep="0.12", ranksep="0.45")
    picture.node_attr.update(margin="0.07,0.02", height="0.25", width="0.3")
    picture.edge_attr.update(arrowsize="0.5")

    def add(node: int, label: str, key: Key, group: str = "") -> None:
        style = {"color": key.colour, "fillcolor": key.fill}
        if is_zero[node]:
            style = {"color": theme.TRACK, "fontcolor": theme.LINE}
        rows = [label, _ROOM_FOR_VALUE if is_live else small(number(values[node]))]
        if node == scalar.dag.root:
            rows, style = [_ROOT_LABEL, *rows], style | {"penwidth": "2.4"}
        picture.node(f"n{node}", theme.lines(*rows), **style, **{"class": group})

    position = {variable: i for i, variable in enumerate(scalar.compiled.states())}
    for node, (variable, state) in scalar.indicators.items():
        add(node, f"λ {name(variable)} = {name(state)}", _INDICATOR, f"i{position[variable]}")
    for node, (variable, entry) in scalar.parameters.items():
        cell = np.unravel_index(entry, scalar.compiled.tunable[variable].shape)
        add(node, f"θ {name(variable)}[{', '.join(map(str, cell))}]", _PARAMETER)
    if scalar.dag.root < inputs and kinds[0] == Kind.CONSTANT:
        add(0, "constant", Key("constant", theme.LINE, "white"))
    for node, (is_sum, operands) in enumerate(scalar.operations(), inputs):
        sign, key = ("+", _SUM) if is_sum else ("×", _PRODUCT)
        constants = [number(values[i]) for i in operands if kinds[i] == Kind.CONSTANT]
        add(node, f"<b>{' '.join(f'{sign} {c}' for c in constants) or sign}</b>", key, f"b{scalar.dag.origins[node]}")
        for operand in operands:
            if kinds[operand] != Kind.CONSTANT:
                picture.edge(f"n{operand}", f"n{node}", color=theme.TRACK if is_zero[operand] else theme.LINE)
    return picture


def _block_picture(circuit: ArithmeticCircuit, title: str, bags: Sequence[Sequence[str]], is_live: bool) -> Picture:
    """Draw each block, coloured by its cost, with an edge from each block that it reads."""
    blocks, sizes, costs = circuit.blocks, circuit.sizes, total_terms(circuit)
    keys = [
        Key("cheap", theme.LINE, theme.HEAT[0]),
        Key("costly", theme.LINE, theme.HEAT[-1]),
        *[Key("dense: a matrix product", theme.BLUE, "white")] * bool(sizes.dense_blocks),
    ]
    facts = [counted(len(blocks), "block"), counted(sizes.levels, "level"), counted(sum(costs), "term")]
    facts[-1] += f" in {counted(sizes.pieces, 'piece')}" * (sizes.pieces > 1)
    picture = theme.canvas(len(blocks), " · ".join([title, *facts]), keys, rankdir="LR", nodesep="0.1")
    picture.graph_attr.update(ranksep=theme.rank_gap(len(blocks)))
    picture.node_attr.update(margin="0.07,0.02", height="0.25")
    greatest, names = max(costs, default=0), list(circuit.compiled.states())
    holders = Counter(variable for bag in bags for variable in bag)
    for i, (block, cost, indicators) in enumerate(zip(blocks, costs, indicators_read(circuit))):
        style = {"color": theme.BLUE, "penwidth": "2.2", "style": "filled"} if block.dense else {}
        rows = [_ROOT_LABEL] * (circuit.variant.circuit.root in block.slots)
        rows += _block_rows(block, cost, sorted(bags[block.bag], key=holders.__getitem__) if bags else ())
        rows += _indicator_rows([names[position] for position in indicators]) + [_ROOM_FOR_VALUE] * is_live
        groups = " ".join([f"b{block.bag}", *(f"i{position}" for position in indicators)])
        picture.node(f"k{i}", theme.lines(*rows), fillcolor=theme.heat(cost, greatest), **style, **{"class": groups})
    picture.edges((f"k{read}", f"k{i}") for i, block in enumerate(blocks) for read in block.reads)
    return picture


def _block_rows(block: Block, cost: int, variables: Sequence[str]) -> list[str]:
    """Return a block's size and its bag, named by the first of `variables`, the one that fewest other bags hold."""
    bag = f"bag {block.bag}" + "".join(f" · {name(variable)}" for variable in variables[:1])
    result = " × ".join(map(str, block.shape)) if len(block.shape) > 1 else f"{len(block.slots):,}"
    repeats = [small(f"{amount(cost)} in all pieces", "#475569")] * (cost > block.terms)
    return [f"{counted(block.terms, 'term')} → {result}", *repeats, small(bag, "#475569")]


def _indicator_rows(variables: Sequence[str]) -> list[str]:
    named = [f"λ {name(variable)}" for variable in variables[:_MOST_INDICATORS]]
    others = [f"and {len(variables) - len(named):,} more"] * (len(variables) > len(named))
    return [small(row, theme.GREEN) for row in named + others]
