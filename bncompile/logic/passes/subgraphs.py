"""The edges that can decide a graph property, whichever of the others are present.

NetworkX has most of this, but takes longer to import than most queries take to compile.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping

Edges = Mapping[int, tuple[int, int]]
"""The ends of each edge."""


def _neighbours(arcs: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    found = defaultdict(list)
    for tail, head in arcs:
        found[tail].append(head)
    return found


def _both_ways(edges: Edges) -> dict[int, list[int]]:
    return _neighbours(arc for ends in edges.values() for arc in (ends, ends[::-1]))


def _reach(neighbours: Mapping[int, list[int]], start: int) -> set[int]:
    seen, pending = {start}, [start]
    while pending:
        unseen = set(neighbours[pending.pop()]) - seen
        seen |= unseen
        pending += unseen
    return seen


def _within(edges: Edges, vertices: set[int]) -> Edges:
    return {e: ends for e, ends in edges.items() if vertices.issuperset(ends)}


def core(edges: Edges, k: int) -> Edges:
    """What is left after deleting vertices with fewer than k edges, again and again."""
    neighbours = _both_ways(edges)
    degrees = {v: len(others) for v, others in neighbours.items()}
    deleted = [v for v, degree in degrees.items() if degree < k]
    for v in deleted:
        for u in neighbours[v]:
            degrees[u] -= 1
            if degrees[u] == k - 1:
                deleted.append(u)
    return _within(edges, set(degrees).difference(deleted))


def hard_to_colour(edges: Edges, k: int) -> Edges:
    """The loops, and the components of the k-core that Brélaz's greedy method fails to colour."""
    loops = {e: ends for e, ends in edges.items() if ends[0] == ends[1]}
    simple = dict(enumerate({(min(ends), max(ends)) for ends in edges.values() if ends[0] != ends[1]}))
    neighbours = _both_ways(core(simple, k))
    taken: dict[int, set[int]] = {v: set() for v in neighbours}
    queue = sorted((0, -len(others), v) for v, others in neighbours.items())
    hard: set[int] = set()
    while queue:
        v = heapq.heappop(queue)[-1]
        if (used := taken.pop(v, None)) is None or v in hard:
            continue
        colour = min(set(range(len(used) + 1)) - used)
        if colour == k:
            hard |= _reach(neighbours, v)
        for u in filter(taken.__contains__, neighbours[v]):
            taken[u].add(colour)
            heapq.heappush(queue, (-len(taken[u]), -len(neighbours[u]), u))
    return {**_within(edges, hard), **loops}


def on_walks(edges: Edges, source: int | None, target: int | None) -> Edges:
    """The arcs on directed walks from the source to the target. An end that is None may be anywhere."""
    edges = {e: (tail, head) for e, (tail, head) in edges.items() if head != source and tail != target}
    if source is not None:
        edges = _within(edges, _reach(_neighbours(edges.values()), source))
    if target is not None:
        edges = _within(edges, _reach(_neighbours(ends[::-1] for ends in edges.values()), target))
    return edges


def on_paths(edges: Edges, source: int, target: int) -> Edges:
    """The edges on simple undirected paths between two vertices.

    They are the block that would hold an edge between the two, which is found as by Hopcroft and Tarjan.
    """
    neighbours = _both_ways(edges)
    number, low = {source: 0, target: 1}, {target: 0}
    parent: dict[int, int] = {}
    stack = [(target, iter(neighbours[target]))]
    while stack:
        v, unexplored = stack[-1]
        u = next(unexplored, None)
        if u is None:
            stack.pop()
            if v in parent:
                low[parent[v]] = min(low[parent[v]], low[v])
        elif u in number:
            low[v] = min(low[v], number[u])
        else:
            number[u] = low[u] = len(number)
            parent[u] = v
            stack.append((u, iter(neighbours[u])))
    block = {source, target}
    for v, above in parent.items():
        if above in block and low[v] < number[above]:
            block.add(v)
    return _within(edges, block)
