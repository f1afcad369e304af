"""Variables, the kinds of factor over them, and the limits on a table's size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bncompile.errors import TooLarge
from bncompile.ir.gates import Gate

Floats = NDArray[np.float64]
Scope = tuple[int, ...]
"""Variables, by their position in `Network.variables`."""

MAX_ENTRIES = 100_000_000
MAX_AXES = 64
"""The most that a NumPy array can have."""


@dataclass(frozen=True)
class Variable:
    """A discrete variable, with its states in the order of every table's axis for it."""

    name: str
    states: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Factor:
    """A table with an axis per variable of its scope. In a directed network: the parents, then the child."""

    scope: Scope
    table: Floats


@dataclass(frozen=True, eq=False)
class NoisyMax:
    """A child that takes the strongest of independent effects: one from each parent, and a leak.

    State 0 of the child is the strongest. `effects[i][s]` is the distribution of the effect of parent `i` in
    its state `s`. The scope lists the parents, then the child.
    """

    scope: Scope
    effects: tuple[Floats, ...]
    leak: Floats

    def expand(self) -> Floats:
        """The full table. Only products and sums are taken, so that a rare state keeps its precision."""
        table = self.leak
        for effect in self.effects:
            so_far = table[..., np.newaxis, :]
            table = so_far * (effect + _weaker(effect)) + _weaker(so_far) * effect
        return table


AnyFactor = Factor | NoisyMax | Gate


def _weaker(rows: Floats) -> Floats:
    """For each state, the probability of the states after it."""
    tails = np.zeros_like(rows)
    tails[..., :-1] = np.cumsum(rows[..., :0:-1], axis=-1)[..., ::-1]
    return tails


def table_size(shape: Sequence[int], title: str) -> int:
    """The number of entries in a table of this shape, which is refused if it is past the limits."""
    if len(shape) > MAX_AXES:
        raise TooLarge(f"{title} spans {len(shape):,} variables, past the limit of {MAX_AXES}")
    size = math.prod(shape)
    if size > MAX_ENTRIES:
        raise TooLarge(f"{title} has {size:,} entries, past the limit of {MAX_ENTRIES:,}")
    return size
