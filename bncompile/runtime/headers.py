"""Matches the columns of a file or a frame to variables, by their headers.

Letter case and padding do not matter. Other columns, such as an identifier, are ignored, unless one nearly names
a variable that has no column: it would count as unobserved, and every answer would be wrong without a sign.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache

from .errors import InputError
from .names import Resolver, fold, grouped_names, spelling

SAMPLE_CELLS = 200
"""How many of a column's cells are enough to tell whether it holds states."""
_ALIKE, _LOOSELY_ALIKE = 0.8, 0.6
"""How similar a header must be to a variable to raise doubt: by itself, and above that variable's states."""
_STATE_SHARE = 0.25
"""The share of a column's filled cells that must be states for it to hold states. The rest may be dirt."""

StateTest = Callable[[int, str], Sequence[bool]]
"""Given a column and a variable, says for each of the column's first filled cells whether it names a state."""


class DoubtfulColumn(InputError):
    """A column that may or may not be a variable's. The caller adds how to say which."""

    def __init__(self, doubt: str, column: int = 0, meant: str = "") -> None:
        super().__init__(doubt)
        self.column, self.meant = column, meant


class Namer:
    """Finds the variables that a header may stand for: one by its exact name, or any in another letter case."""

    def __init__(self, variables: Collection[str]) -> None:
        self.variables, self._resolver = variables, Resolver(variables)

    def __call__(self, header: object) -> list[str]:
        if (exact := self._resolver.find(header)) is not None:
            return [exact]
        text = spelling(header).strip()
        return [text] if text in self.variables else self._folded.get(fold(text), [])

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        return grouped_names(self.variables, fold)


def variable_columns(
    headers: Mapping[int, object], namer: Namer, wanted: Collection[str], are_states: StateTest
) -> dict[str, int]:
    """The column of each `wanted` variable that has one. `headers` has the header of each column to consider."""
    columns: dict[str, int] = {}
    others = []
    for column, header in headers.items():
        match meant := namer(header):
            case []:
                others.append(column)
            case [variable] if variable in columns:
                first = columns[variable]
                raise InputError(
                    f"columns {first + 1} ({headers[first]!r}) and {column + 1} ({header!r}) both name the variable "
                    f"{variable!r}; rename one of them"
                )
            case [variable] if variable in wanted:
                columns[variable] = column
            case _ if any(variable in wanted for variable in meant):
                raise DoubtfulColumn(f"could be the variable {' or '.join(map(repr, meant))}", column)
    absent = tuple(name for name in namer.variables if name in wanted and name not in columns) if others else ()
    for column in others:
        alike, loosely_alike = _lookalikes(spelling(headers[column])[:100], absent)
        if near := alike or [variable for variable in loosely_alike if _holds_states(are_states(column, variable))]:
            raise DoubtfulColumn(f"is nearly named like the variable {near[0]!r}", column, near[0])
    return columns


def _holds_states(are_states: Sequence[bool]) -> bool:
    return any(are_states) and sum(are_states) >= _STATE_SHARE * len(are_states)


@lru_cache(256)  # Rows that are given one at a time ask the same again and again.
def _lookalikes(header: str, variables: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The variables that a header is very like, and those that it is loosely like."""
    import difflib

    if not (name := _squashed(header)):
        return [], []
    squashed = {_squashed(variable): variable for variable in variables}
    alike = difflib.get_close_matches(name, squashed, 1, _ALIKE)
    loose = difflib.get_close_matches(name, squashed, 5, _LOOSELY_ALIKE)
    loose += [key for key in squashed if min(len(key), len(name)) > 2 and (key in name or name in key)]
    return [squashed[key] for key in alike], [squashed[key] for key in loose]


def _squashed(name: str) -> str:
    """The letters and digits of a name, without their accents."""
    import unicodedata

    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", fold(name)))


def some_names(names: Collection[object]) -> str:
    """The first few names, for a message."""
    return ", ".join(repr(spelling(name)[:40]) for name in list(names)[:5]) + (", ..." if len(names) > 5 else "")
