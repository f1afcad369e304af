"""Maps a function over a stream, in order. Placing tasks, and running them again after a failure, is left to Dask."""

from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
R = TypeVar("R")


def ordered_map(function: Callable[[T], R], items: Iterable[T], client: "Client | None") -> Generator[R, None, None]:
    """Like `map`, on the workers of `client` if there is one."""
    if client is None:
        yield from map(function, items)
        return
    from bncompile.cluster.resident import resident

    with resident(function, client) as remote:
        yield from remote.map(items)
