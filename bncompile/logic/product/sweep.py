"""Path-like trees: one part grows across the graph, always by the piece that widens its frontier least."""

import heapq
from collections import defaultdict
from itertools import count

from bncompile.logic.product.tree import Pair, Tree


class Sweeper:
    """The pieces are the largest subtrees of a given tree that have at most one leaf.

    So whatever the queries do not touch is contracted just as that tree does it.
    """

    def __init__(self, tree: Tree) -> None:
        self._model = tree.model
        self._joins: list[Pair] = []
        number = {node: node for node in range(tree.inputs)}
        pieces = []
        for node in tree.upwards():
            left, right = tree.children[node]
            if tree.parts[node].leaves <= 1:
                number[node] = tree.inputs + len(self._joins)
                self._joins.append((number[left], number[right]))
            else:
                pieces += [child for child in (left, right) if child in number]
        self._scopes = {number[piece]: tree.parts[piece].open for piece in pieces}
        self.pieces = list(self._scopes)
        self._bits = [sum(bits) for bits in zip(tree.model.value_bits, tree.model.state_bits)]

    def order(self, start: int) -> list[int]:
        """The pieces from one of them on. Ties go to the longest waiting, which keeps the front straight."""
        waiting: dict[int, dict[int, None]] = defaultdict(dict)
        for piece, scope in self._scopes.items():
            for index in scope:
                waiting[index][piece] = None
        growth = {piece: sum(self._bits[index] for index in scope) for piece, scope in self._scopes.items()}
        clock, opened, order = count(), set(), []
        queue: list[tuple[float, int, int]] = []
        for seed in start, *self.pieces:
            queue.append((0.0, 0, seed))
            while queue:
                if growth.pop(piece := heapq.heappop(queue)[-1], None) is None:
                    continue
                order.append(piece)
                for index in sorted(self._scopes[piece]):
                    del waiting[index][piece]
                    # A piece no longer pays for an index once it is open, and gains if it is the last to hold it.
                    if discount := (index not in opened) + (len(waiting[index]) == 1):
                        for other in waiting[index]:
                            growth[other] -= discount * self._bits[index]
                            heapq.heappush(queue, (round(growth[other], 6), next(clock), other))
                    opened.add(index)
        return order

    def tree(self, order: list[int]) -> Tree:
        joins, grown = self._joins[:], order[0]
        for piece in order[1:]:
            joins.append((grown, piece))
            grown = len(self._model.scopes) + len(joins) - 1
        return Tree(self._model, joins)
