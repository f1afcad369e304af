"""The undirected graph properties. Their states say which boundary vertices the part connects.

A partition is a row that names each position's block by its last position. The forgotten positions come first,
so a block is lost exactly when its name is forgotten, and the names of the others need no repair.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bncompile.logic.arrays import Ints
from bncompile.logic.automata.base import Automaton, Step
from bncompile.logic.automata.scene import Scene
from bncompile.logic.formula import Term
from bncompile.logic.graph import Bools
from bncompile.logic.syntax.tree import Span

Blocks = NDArray[np.uint8]
"""Partitions, with a row for each position and a column for each partition."""


def _apart(width: int, count: int) -> Blocks:
    return np.arange(width, dtype=np.uint8)[:, None].repeat(count, axis=1)


def _merge(blocks: Blocks, a: Blocks, b: Blocks) -> None:
    """Unite the blocks named a and b, in each partition."""
    low = np.minimum(a, b)
    blocks += (blocks == low) * (np.maximum(a, b) - low)


def _join(left: Blocks, at_left: Sequence[int], right: Blocks, at_right: Sequence[int], width: int) -> Blocks:
    """The finest partitions of all the positions that keep together what either side does."""
    if len(at_left) < len(at_right):
        left, at_left, right, at_right = right, at_right, left, at_left
    blocks, each = _apart(width, left.shape[1]), np.arange(left.shape[1])
    blocks[list(at_left)] = np.array(at_left, np.uint8)[left]
    for i, names in enumerate(right):
        if (names != i).any():
            _merge(blocks, blocks[at_right[i]], blocks[np.array(at_right)[names], each])
    return blocks


def _names(blocks: Blocks) -> Bools:
    """Whether each position is the name of a block."""
    return np.asarray(blocks == np.arange(len(blocks))[:, None])


class _Partitions(Automaton):
    def __init__(self, origin: Span) -> None:
        super().__init__(origin=origin, has_boundary=True, dtype=np.uint8)

    def _of_leaf(self, scene: Scene, extra: int = 0) -> Blocks:
        blocks = _apart(len(scene.boundary) + extra, scene.rows)
        if len(scene.boundary) == 2:
            blocks[0] = scene.holds(self)
        return blocks


class Linked(_Partitions):
    """Two more positions, which are never forgotten, are tied to the terminals."""

    def __init__(self, terminals: Sequence[Term], origin: Span) -> None:
        super().__init__(origin)
        self._terminals = terminals

    def leaf(self, scene: Scene) -> Ints:
        blocks = self._of_leaf(scene, extra=2)
        for i, terminal in enumerate(self._terminals, len(scene.boundary)):
            for position, vertex in enumerate(scene.boundary):
                _merge(blocks, blocks[i], np.where(scene.is_at(terminal, vertex), blocks[position], blocks[i]))
        return self._intern(blocks.T, accepted=blocks[-2] == blocks[-1])

    def _glue(self, step: Step, left: Ints, right: Ints) -> Ints:
        ties, gone = (step.width, step.width + 1), step.forgotten
        blocks = _join(
            self.store.get(left).T,
            step.left + ties,
            self.store.get(right).T,
            step.right + ties,
            step.width + 2,
        )
        stranded = np.zeros(len(left), dtype=bool)
        for tie in ties:
            stranded |= (blocks[:gone] == tie).any(axis=0) & ~(blocks[gone:-2] == tie).any(axis=0)
        return self._intern(blocks[gone:].T - gone, accepted=blocks[-2] == blocks[-1], rejected=stranded)


class Acyclic(_Partitions):
    """Two forests make a forest if and only if their ranks add up."""

    def leaf(self, scene: Scene) -> Ints:
        return self._intern(self._of_leaf(scene).T, rejected=scene.holds(self) & (len(scene.boundary) == 1))

    def _glue(self, step: Step, left: Ints, right: Ints) -> Ints:
        a, b = self.store.get(left).T, self.store.get(right).T
        blocks = _join(a, step.left, b, step.right, step.width)
        rank_a, rank_b, rank = ((~_names(partitions)).sum(axis=0) for partitions in (a, b, blocks))
        return self._intern(blocks[step.forgotten :].T - step.forgotten, rejected=rank < rank_a + rank_b)

    def _accepts(self, states: Ints) -> Bools:
        return np.ones(len(states), dtype=bool)


class Connected(_Partitions):
    """After the partition come whether each vertex is known to be present, and whether a component is complete."""

    def leaf(self, scene: Scene) -> Ints:
        present = [scene.holds(self)] * len(scene.boundary)
        return self._intern(np.vstack([self._of_leaf(scene), *present, np.zeros(scene.rows, np.uint8)]).T)

    def _glue(self, step: Step, left: Ints, right: Ints) -> Ints:
        a, b, gone = self.store.get(left).T, self.store.get(right).T, step.forgotten
        blocks = _join(a[: len(step.left)], step.left, b[: len(step.right)], step.right, step.width)
        present = np.zeros_like(blocks)
        for rows, positions in (a, step.left), (b, step.right):
            present[list(positions)] |= rows[len(positions) : -1]
        complete = a[-1] + b[-1] + (_names(blocks[:gone]) * present[:gone]).sum(axis=0, dtype=np.uint8)
        rows = np.vstack([blocks[gone:] - gone, present[gone:], complete]).T
        return self._intern(rows, rejected=complete + present[gone:].any(axis=0) > 1)

    def _accepts(self, states: Ints) -> Bools:
        return np.ones(len(states), dtype=bool)
