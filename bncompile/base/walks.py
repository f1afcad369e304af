"""The walk over a graph that every layer needs."""

from collections.abc import Callable, Iterable


def reached(starts: Iterable[int], neighbours: Callable[[int], Iterable[int]]) -> set[int]:
    """Return the starts, and all that can be reached from them."""
    found = set(starts)
    pending = list(found)
    while pending:
        for neighbour in neighbours(pending.pop()):
            if neighbour not in found:
                found.add(neighbour)
                pending.append(neighbour)
    return found
