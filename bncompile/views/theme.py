"""What the pictures share: colours, and labels in which users' names stay text."""

import html
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bncompile.base.units import distribution, probability
from bncompile.errors import TooLarge
from bncompile.views.picture import Picture

INK, MUTED, LINE, TRACK = "#1f2937", "#64748b", "#94a3b8", "#e8edf3"
BLUE, PALE_BLUE = "#3b76c4", "#e4eefa"
GREEN, PALE_GREEN = "#1f9169", "#d9f3e7"
ORANGE, PALE_ORANGE = "#dd6b14", "#fff0dc"
PURPLE, PALE_PURPLE = "#7c5cc4", "#eee8fb"
HEAT = ("#ffffff", "#fff8ea", "#feecc8", "#fdd5a0", "#fbb184")

MAX_NODES = 10_000
CROWDED = 150
"""With more nodes than this, a layout trades beauty for speed."""
SPREAD = {"layout": "sfdp", "overlap": "prism", "overlap_scaling": "-2.5", "sep": "+4"}
"""The layout of a large network, which ranks would stretch into a thin band."""
_LONGEST_NAME = 48
_STYLE = ".3g"


class Key(NamedTuple):
    """An entry of a legend: a swatch, or with no fill a line, and what it means."""

    meaning: str
    colour: str
    fill: str | None = None


def canvas(nodes: int, caption: str, keys: Sequence[Key], **attributes: Any) -> Picture:
    """Return an empty picture with its caption and legend, to which about this many nodes will be added."""
    if nodes > MAX_NODES:
        raise TooLarge(
            f"the picture would have {nodes:,} nodes, past the limit of {MAX_NODES:,}; "
            "draw the part that matters with --targets and --observed"
        )
    font = {"fontname": "Helvetica,Arial,sans-serif", "fontcolor": INK, "fontsize": "11"}
    graph = font | {"label": _legend(caption, keys), "pad": "0.2", "outputorder": "edgesfirst", "bgcolor": "white"}
    if nodes > CROWDED:
        graph |= {"nslimit": "3", "nslimit1": "3", "mclimit": "0.5", "splines": "line", "labelloc": "t"}
    return Picture(
        graph_attr=graph | attributes,
        node_attr=font | {"shape": "box", "style": "rounded,filled", "color": LINE, "fillcolor": "white"},
        edge_attr=font | {"color": LINE, "arrowsize": "0.7"},
    )


def rank_gap(nodes: int) -> str:
    """Return the gap between ranks, in inches. Long ranks need more room, or their edges run together."""
    return f"{0.35 + min(nodes / 500, 2):.2f}"


def text(words: str) -> str:
    """Return words escaped for an HTML-like label, in which Graphviz also gives backslashes a meaning."""
    printable = "".join(c if c.isprintable() else repr(c)[1:-1] for c in words)
    return html.escape(printable).replace("\\", "\\\\") or " "


def name(words: str) -> str:
    """Return a name escaped for a label, without its middle if it is very long."""
    half = _LONGEST_NAME // 2
    return text(words if len(words) <= _LONGEST_NAME else f"{words[:half]}…{words[-half:]}")


def small(markup: str, colour: str = MUTED) -> str:
    """Return markup in a small font."""
    return f'<font point-size="9" color="{colour}">{markup}</font>'


def table(rows: Sequence[str], padding: int = 1, attributes: str = "") -> str:
    """Return the markup of a table without borders. Each row is given as the markup of its cells."""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="{padding}" {attributes}>{body}</table>'


def lines(*markups: str) -> str:
    """Return a label of centred lines."""
    return f"<{table([f'<td>{markup}</td>' for markup in markups])}>"


def swatch(width: int, height: int, colour: str, attributes: str = "") -> str:
    """Return the markup of a cell that is filled with a colour."""
    return f'<td fixedsize="true" width="{width}" height="{height}" bgcolor="{colour}" {attributes}></td>'


def heat(cost: int, greatest: int) -> str:
    """Return the colour of a cost, which is a step paler for each factor of four below the greatest."""
    steps = int(math.log(greatest, 4) - math.log(cost, 4) + 0.5) if cost else len(HEAT)
    return HEAT[max(len(HEAT) - 1 - steps, 0)]


def number(value: float) -> str:
    """Return a number with three significant digits, or with more where it is close to one."""
    return probability(value, _STYLE).replace("e-0", "e-")


def numbers(posterior: Mapping[str, float]) -> dict[str, str]:
    """Return the probability of each state, written as `number` does."""
    return {state: figure.replace("e-0", "e-") for state, figure in distribution(posterior, _STYLE).items()}


def _legend(caption: str, keys: Sequence[Key]) -> str:
    """Return the label of a whole picture: its caption above a row of keys."""

    def cells(key: Key) -> str:
        mark, height = swatch(14, 2, key.colour), 2
        if key.fill is not None:
            mark, height = swatch(14, 10, key.fill, f'border="1" color="{key.colour}"'), 10
        held = table([mark], 0, f'align="right" fixedsize="true" width="14" height="{height}"')
        return f'<td>{held}</td><td align="left">{small(key.meaning)}</td>'

    legend = [table(['<td width="8"></td>'.join(map(cells, keys))], 2)] if keys else []
    return lines(" ", text(caption), *legend)
