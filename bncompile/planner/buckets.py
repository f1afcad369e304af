"""Turns an elimination order into a contraction tree, by Dechter's bucket elimination."""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import heapify, heappop, heappush

from bncompile.planner.problem import Problem
from bncompile.planner.tree import PIECE, Tree

PARTNERS = 8
"""How many of a bucket's smallest operands are tried as the partner of the smallest."""


def build_tree(problem: Problem, order: Iterable[int], conditioned: Iterable[int] = ()) -> Tree:
    """The tree that eliminates the variables in this order, except that the maximised ones go last."""
    tree = Tree(problem, conditioned)
    order = [v for v in order if v in tree.holders]
    summed = [v for v in order if v not in problem.maximised]
    order = [*summed, PIECE, *(v for v in order if v in problem.maximised)]
    position = {v: k for k, v in enumerate(order)}
    buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]
    heights = [0] * tree.inputs

    def place(node: int, after: int) -> None:
        later = [k for v in tree.scopes[node] if (k := position[v]) > after]
        buckets[min(later, default=len(order))].append(node)

    unary = _set_aside_unary(tree, heights)
    placed = [node for node, scope in enumerate(tree.scopes) if len(scope) != 1 or min(scope) not in unary]
    for node in placed:
        place(node, -1)
    first_step = len(tree.scopes)
    for k, bucket in enumerate(buckets):
        start = len(tree.scopes)
        if bucket:
            tree.root = _join_all(tree, bucket, heights)
            if k < len(order):
                place(tree.root, k)
        if k > len(summed) and len(order) > len(summed) + 1:
            tree.maximising.update(range(start, len(tree.scopes)))
    _graft_unary(tree, unary, [*placed, *range(first_step, len(tree.scopes))], heights)
    return tree


def _set_aside_unary(tree: Tree, heights: list[int]) -> dict[int, int]:
    """The product of the unary inputs of each variable that other inputs are enough to sum out.

    Left in its bucket, an indicator would be multiplied into whatever large table arrives there.
    """
    shared = Counter(v for scope in tree.scopes if len(scope) > 1 for v in scope)
    groups: dict[int, list[int]] = {}
    for node, scope in enumerate(tree.scopes):
        if len(scope) == 1 and shared[v := min(scope)] > 1 and v != PIECE and v not in tree.problem.maximised:
            groups.setdefault(v, []).append(node)
    products = {v: _join_all(tree, group, heights) for v, group in groups.items()}
    tree.holders.subtract(products.keys())
    return products


def _graft_unary(tree: Tree, unary: dict[int, int], used: Iterable[int], heights: list[int]) -> None:
    """Multiply each operand that was set aside into the smallest used one over its variable."""
    for host in sorted(used, key=lambda node: (tree.entries[tree.scopes[node]], heights[node])):
        for v in sorted(tree.scopes[host]):
            if v in unary:
                tree.graft(unary.pop(v), host)


def _join_all(tree: Tree, operands: Sequence[int], heights: list[int]) -> int:
    """Multiply the operands, small ones first. Those of one scope make a tree of the least height."""
    scopes, entries = tree.scopes, tree.entries

    def join(left: int, right: int) -> int:
        heights.append(1 + max(heights[left], heights[right]))
        return tree.join(left, right)

    def rank(node: int) -> tuple[int, list[int], int, int]:
        return entries[scopes[node]], sorted(scopes[node]), heights[node], node

    if len(operands) <= 2:
        return join(*operands) if len(operands) == 2 else operands[0]
    queue = [rank(node) for node in operands]
    heapify(queue)
    while len(queue) > 1:
        smallest = heappop(queue)[-1]
        same = scopes[queue[0][-1]] == scopes[smallest]
        partners = [heappop(queue) for _ in range(1 if same else min(PARTNERS, len(queue)))]
        partner = min(partners, key=lambda ranked: entries[scopes[smallest] | scopes[ranked[-1]]])
        partners.remove(partner)
        for ranked in (*partners, rank(join(smallest, partner[-1]))):
            heappush(queue, ranked)
    return queue[0][-1]
