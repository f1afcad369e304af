"""What the pictures of topologies and fault trees share: figures of risk, and their colours."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bncompile.ir.topology import Item
from bncompile.views import theme
from bncompile.views.theme import Key


class Shade(NamedTuple):
    """How a line is drawn, and how a shape is filled."""

    colour: str
    width: float
    fill: str


SHADES = (
    Shade("#b91c1c", 4.5, "#f79b8d"),
    Shade("#e8611a", 3.5, "#fbbf94"),
    Shade("#eda12b", 2.6, "#fddfaa"),
    Shade("#d6c05c", 1.9, "#fef4d4"),
    Shade(theme.LINE, 1.2, "white"),
)
"""From the greatest risk to the least."""


@dataclass(frozen=True)
class Measure:
    """What the figures are: the importance of some `states` for a `top` event, or else their probability."""

    caption: str
    states: Mapping[str, str]
    """The state that counts, for each variable or query that gets a figure."""
    top: tuple[str, str] | None = None
    members: Mapping[str, str] = field(default_factory=dict)
    """Where a query is asked of each vertex or edge, that of each: by the vertex's id, or by the edge's variable."""
    is_of_vertices: bool = False

    def of_vertex(self, vertex: Item) -> str:
        """Return the name of the variable or the query whose figure a vertex shows."""
        return self.members.get(vertex.id, "") if self.is_of_vertices else vertex.attributes["variable"]


@dataclass(frozen=True)
class Risks:
    """A figure for some variables, by name, with a caption that says what the figures are."""

    caption: str
    figures: Mapping[str, float]
    vertex_figures: Mapping[str, float] = field(default_factory=dict)
    """A figure for some vertices of a topology, by id, where a query is asked of each."""
    chances: Mapping[str, str] = field(default_factory=dict)
    """The probability that each event or gate of a fault tree occurs, as it is written."""

    @cached_property
    def thresholds(self) -> list[float]:
        """The least figure of each shade but the last. They run 0.3, 0.1, 0.03 and so on, from below the greatest."""
        greatest = max([*self.figures.values(), *self.vertex_figures.values()], default=0.0)
        if greatest < 1e-300:
            return []
        exponent = math.ceil(math.log10(greatest))
        rounded = [float(f"{digit}e{power}") for power in range(exponent, exponent - 4, -1) for digit in (3, 1)]
        return [threshold for threshold in rounded if threshold < greatest][: len(SHADES) - 1]

    def shade(self, figure: float | None) -> Shade:
        """An element with no figure gets the palest shade. A figure that rounding leaves just short is not demoted."""
        reached = (shade for shade, least in zip(SHADES, self.thresholds) if (figure or 0) >= least * (1 - 1e-9))
        return next(reached, SHADES[-1])

    def keys(self) -> list[Key]:
        meanings = [*(f"≥ {theme.number(least)}" for least in self.thresholds), "less"]
        return [Key(meaning, shade.colour, shade.fill) for meaning, shade in zip(meanings, SHADES) if self.thresholds]
