"""The options that say how a file becomes a network."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict

from bncompile.base.files import FilePath
from bncompile.errors import CompileError
from bncompile.runtime.names import is_single, spelling


class ReadingKeywords(TypedDict, total=False):
    """The fields of `Reading` other than the encoding, as keyword arguments."""

    availability: float | str | None
    risks: Any
    vertices: FilePath | None
    include: FilePath | Iterable[FilePath] | None
    mission_time: float | None
    slices: str | Iterable[Any] | None
    unroll: int | None


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of a reader. Each is None unless the user has set it."""

    encoding: str | None = None
    availability: float | str | None = None
    """The availability of each edge of a topology that has none, or the name of the attribute that holds them."""
    risks: Any = None
    """The shared risks of a topology: a CSV of `name,probability`, a mapping of the same, or a network in any form."""
    vertices: FilePath | None = None
    """A CSV of vertices and their attributes, for the topology or the graph."""
    include: FilePath | Iterable[FilePath] | None = None
    """The other files of a fault tree's model."""
    mission_time: float | None = None
    """The hours for which a fault tree's failure laws run. The default is 8,760."""
    slices: str | Iterable[Any] | None = None
    """The endings of the names in the first slice and in a later one, as in "0,t". They make a network temporal."""
    unroll: int | None = None
    """The number of slices in the ordinary network that a temporal one becomes."""

    @cached_property
    def endings(self) -> tuple[str, str] | None:
        """The two entries of `slices`."""
        if self.slices is None:
            return None
        given = spelling(self.slices).split(",") if is_single(self.slices) else map(spelling, self.slices)
        endings = [ending.strip() for ending in given]
        if len(endings) != 2 or endings[0] == endings[1]:
            raise CompileError("--slices takes the endings of the names in the first and a later slice, such as 0,t")
        return endings[0], endings[1]

    @cached_property
    def included(self) -> tuple[FilePath, ...]:
        """The entries of `include`."""
        return listed_files(self.include, "--include takes a file's path")


def listed_files(given: Any, rule: str) -> tuple[FilePath, ...]:
    """Return the entries of an option that takes one path or several. `rule` opens the error for anything else."""
    entries = () if given is None else (given,) if is_single(given) else tuple(given)
    for entry in entries:
        if not isinstance(entry, str | os.PathLike):
            raise CompileError(f"{rule}, and not {entry!r}")
    return entries


def whole_number(value: Any, option: str, least: int | None = None) -> int | None:
    if value is None:
        return None
    if not hasattr(value, "__float__") or value % 1 != 0:
        raise CompileError(f"{option} is {value!r}, but must be a whole number")
    if least is not None and value < least:
        raise CompileError(f"{option} is {value}, but must be {least} or more")
    return int(value)
