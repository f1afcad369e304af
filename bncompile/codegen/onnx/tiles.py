"""Cuts a stage of sparse nodes into tiles, each of which takes a few operators.

Many nodes only weigh values by a table's constants, and the nodes of one table often weigh the same values. Those
become matrix products, which read each value once and run several times as fast.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bncompile.codegen.onnx.tuning import OnnxTuning
from bncompile.runtime.backends.numpy.schedule import Stage
from bncompile.runtime.circuit import Ints
from bncompile.runtime.derivative import Flags


class Terms(NamedTuple):
    """Nodes that each sum products. The slots of the factors have the shape (terms, nodes)."""

    out: Ints
    left: Ints
    right: Ints

    def of(self, nodes: Ints | Flags) -> "Terms":
        return Terms(self.out[nodes], self.left[:, nodes], self.right[:, nodes])


class Weighted(NamedTuple):
    """Groups of nodes: `out[group, node] = Σ weights[group, node, term] · values[group, term]`. All three are slots."""

    out: Ints
    weights: Ints
    values: Ints


def tiles_of(stage: Stage, is_constant: Flags, lanes: int, tuning: OnnxTuning) -> tuple[list[Terms], list[Weighted]]:
    """Return tiles that hold each node of a stage once. `is_constant` tells that of each slot."""
    plain: list[Terms] = []
    weighted: list[Weighted] = []
    for terms in rectangles(stage):
        is_plain = np.ones(len(terms.out), bool)
        for groups in _weighted(terms, is_constant, lanes, tuning):
            is_plain[groups.out - terms.out[0]] = False
            parts = _parts(len(groups.out), groups.weights.size * lanes, tuning)
            weighted += [Weighted(*(slots[part] for slots in groups)) for part in parts]
        rest = terms.of(is_plain)
        plain += map(rest.of, _parts(len(rest.out), rest.left.size * lanes, tuning))
    return plain, weighted


def rectangles(stage: Stage) -> Iterator[Terms]:
    """Yield the nodes that have one term, and then those of each of the stage's own tiles. Their slots are in a run."""
    lone = len(stage.products) - sum(tile.fan_in * len(tile.out) for tile in stage.tiles)
    operands = stage.operands.reshape(2, -1)
    for out, fan_in in [(stage.products[:lone], 1), *stage.tiles]:
        own, operands = np.split(operands, [fan_in * len(out)], axis=1)
        if out:
            yield Terms(np.arange(out.start, out.stop), *own.reshape(2, fan_in, -1))


def _weighted(terms: Terms, is_constant: Flags, lanes: int, tuning: OnnxTuning) -> Iterator[Weighted]:
    """Yield the groups of each size among the nodes that weigh the same values, where that is worth its while."""
    is_flipped = is_constant[terms.right]
    ordered = Terms(terms.out, *np.where(is_flipped, (terms.right, terms.left), (terms.left, terms.right)))
    out, weights, values = ordered.of(np.flatnonzero(is_constant[ordered.left].all(0)))
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True, axis=1)
    order = np.argsort(group.ravel(), kind="stable")
    sizes = counts[group.ravel()][order]
    for size in np.unique(counts).tolist():
        nodes = order[sizes == size].reshape(-1, size)
        if len(nodes) * (size * len(values) * lanes - tuning.matrix_terms) > tuning.padding_cells:
            yield Weighted(out[nodes], weights.T[nodes], values.T[nodes[:, 0]])


def _parts(count: int, cells: int, tuning: OnnxTuning) -> list[Ints]:
    """Cut some items, which have so many cells in all, into runs that stay in the cache."""
    return np.array_split(np.arange(count), min(-(-cells // tuning.tile_cells), count)) if count else []
