"""Resolves what callers write for a variable or a state, and says what they probably meant when it is unknown.

A network's names and states are strings. A string matches only itself. Any other value matches the name that
spells it, or else the one name that spells an equal value: `2.0` finds "2", and `(0.0, 1.0)` finds "(0, 1)".
"""

import numbers
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from enum import Enum
from functools import cached_property
from typing import Any, cast

import numpy as np

from .errors import InputError
from .intervals import Intervals, intervals_of

SPELLINGS = (("true", "false"), ("yes", "no"), ("present", "absent"), ("on", "off"), ("t", "f"), ("1", "0"))
"""The states that stand for true and false, in any letter case."""
_NEVER_COLLECTIONS = (str, int, float, bytes, Enum)
_PLAIN_TYPES = frozenset({str, int, float, bool, type(None)})
_LISTED = 12
_TYPED_CHARACTERS = 9
"""A double that prints no longer than this is taken as written, and not as a narrower float that was widened."""


def spelling(value: object) -> str:
    """The string that a value becomes as the name of a variable or a state."""
    if type(value) is str:
        return value
    value = unwrapped(value)
    if not isinstance(value, tuple):
        return str(value)
    parts = [repr(part) if isinstance(part, str) else spelling(part) for part in map(unwrapped, value)]
    return f"({', '.join(parts)}{',' if len(parts) == 1 else ''})"


def unwrapped(value: Any) -> Any:
    """The plain value inside an array of no axes, an Arrow scalar, bytes, or an enum that equals its value."""
    if type(value) in _PLAIN_TYPES:
        return value
    if isinstance(value, np.ndarray) and not value.ndim:
        value = None if getattr(value, "mask", False) else value[()]
    elif hasattr(type(value), "as_py"):
        value = cast(Any, value).as_py()
    if isinstance(value, Enum) and value == value.value:
        value = value.value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, str) else value


def fold(name: str) -> str:
    """A name without what people vary freely: letter case, padding, and the way that accents are encoded."""
    import unicodedata

    return unicodedata.normalize("NFKC", name).strip().casefold()


def is_missing(value: object) -> bool:
    """Whether a value means "not observed": None, NaN, the empty string, a masked cell, and pandas' NA and NaT."""
    if isinstance(value := unwrapped(value), str):
        return not value
    if isinstance(value, numbers.Number | np.datetime64):
        return bool(value != value)  # noqa: PLR0124 (only NaN and NaT differ from themselves)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_single(value: object) -> bool:
    """Whether a value is one thing and not a collection. A tuple may be either, and counts as a collection here."""
    if isinstance(value, _NEVER_COLLECTIONS) or not isinstance(value, Iterable):
        return True
    return isinstance(value, np.ndarray) and not value.ndim


class Resolver:
    """Finds which of some names a value stands for."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self._by_precision: dict[type, dict[float, list[str]]] = {}

    def find(self, value: object) -> str | None:
        """The name that the value stands for, or None if there is none or more than one."""
        if not isinstance(value, tuple) and not is_single(value):
            return None
        if (text := spelling(value)) in self.names:
            return text
        matches = next(filter(None, self._matches(unwrapped(value), text)), ())
        return matches[0] if len(matches) == 1 else None

    def find_equal(self, text: str) -> str | None:
        """The one name that spells the same number, date, tuple or interval as a text from a file does."""
        matches = self._by_meaning.get(_meaning(text), ())
        return matches[0] if len(matches) == 1 else None

    def listed(self, values: Any) -> list[Any]:
        """The entries of a collection, or a single value in a list. A tuple that is a name is a single value."""
        is_name = isinstance(values, tuple) and self._has_tuples and self.find(values) is not None
        return [values] if is_name or is_single(values) else list(values)

    def _matches(self, value: object, text: str) -> Iterator[Sequence[str]]:
        """The names that fit a value, by one rule after another, the strictest first."""
        if isinstance(value, Enum):
            yield list({name for name in (self.find(value.name), self.find(value.value)) if name is not None})
        elif isinstance(value, bool | np.bool_):
            words = [true if value else false for true, false in SPELLINGS]
            yield [name for name in self.names if name.lower() in words]
            if self._by_meaning.keys() == {0, 1}:
                yield self._by_meaning[int(value)]
        elif isinstance(value, np.timedelta64):
            yield self._by_meaning.get(_meaning(str(value.astype("m8[us]").item())), ())
        elif not isinstance(value, str):
            yield self._by_meaning.get(_meaning(text), ())
            if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
                yield from self._rounding_to(value if isinstance(value, np.floating) else np.float64(value))

    def _rounding_to(self, value: np.floating[Any]) -> Iterator[list[str]]:
        """The names that round to a float in its own precision, or in the one that it was widened from."""
        may_be_widened = len(str(value)) > _TYPED_CHARACTERS and not value.is_integer()
        for precision in (type(value), np.float32, np.float16) if may_be_widened else (type(value),):
            yield self._rounded(precision).get(float(value), [])

    def _rounded(self, precision: type[np.floating[Any]]) -> dict[float, list[str]]:
        """The names that are numbers, by the float that each becomes in this precision."""
        from decimal import Decimal

        if precision not in self._by_precision:
            rounded: dict[float, list[str]] = {}
            with np.errstate(over="ignore"):
                for meaning, names in self._by_meaning.items():
                    if isinstance(meaning, Decimal) and np.isfinite(number := precision(float(meaning))):
                        rounded.setdefault(float(number), []).extend(names)
            self._by_precision[precision] = rounded
        return self._by_precision[precision]

    @cached_property
    def _has_tuples(self) -> bool:
        return any(name.startswith("(") for name in self.names)

    @cached_property
    def _by_meaning(self) -> dict[Hashable, list[str]]:
        by_meaning: dict[Hashable, list[str]] = {}
        for name in self.names:
            by_meaning.setdefault(_meaning(name), []).append(name)
        return by_meaning


def _meaning(text: str) -> Hashable:
    """A key that is the same for all the spellings of one number, truth value, date, duration, tuple or interval."""
    from decimal import Decimal

    if text.startswith(("(", "[")):
        parts = filter(None, map(str.strip, re.findall(r"'[^']*'|[][(),]|[^][(),']+|'", text)))
        return tuple(part if part in "([" else _meaning(part) for part in parts)
    if text.lower() in SPELLINGS[0]:
        return int(text.lower() == "true")
    # Python reads "1_5" as fifteen, but as a state it is an interval.
    if "_" not in text:
        with suppress(ArithmeticError):
            return text if (number := Decimal(text)).is_nan() else number
    if re.match(r"\d{4}-\d\d-\d\d($|[T ])", text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if text and (span := re.fullmatch(r"(?:(-?\d{1,9}) days?,? ?\+?)?(?:(\d\d?):(\d\d):(\d\d(?:\.\d+)?))?", text)):
        days, hours, minutes, seconds = map(Decimal, span.groups("0"))
        return "seconds", ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return text


class Domain(Resolver):
    """The states of one variable. A number or a boolean names the state that spells it, and never a position."""

    def __init__(self, name: str, states: Sequence[str]) -> None:
        self.name, self.states = name, states
        self.positions = {state: position for position, state in enumerate(states)}
        super().__init__(self.positions)

    @cached_property
    def intervals(self) -> Intervals | None:
        return intervals_of(self.states)

    def position(self, value: object) -> int:
        """The position of the state that a value stands for. Any other value is refused."""
        if type(value) is str and value in self.positions:
            return self.positions[value]
        if (state := self.find(value)) is None:
            raise InputError(f"{self.name!r} has no state {quoted_value(value)}; {suggestion(value, self.states)}")
        return self.positions[state]


def families(queries: Iterable[str]) -> dict[str, list[str]]:
    """The queries that were written for each vertex or edge, such as `cut(Bonn)`, by their common name."""
    return grouped_names((name for name in queries if "(" in name), lambda name: name.partition("(")[0])


def grouped_names(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    """The names that have each key, in their order."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(key(name), []).append(name)
    return groups


def state_position(variable: str, states: Sequence[str], value: object) -> int:
    """`Domain.position`, for a single look-up."""
    return Domain(variable, states).position(value)


def quoted_value(value: object) -> str:
    """A value as an error message quotes it."""
    value = unwrapped(value)
    return (repr(value) if isinstance(value, str) else spelling(value))[:200]


def nearest_names(name: object, valid: Iterable[object], count: int) -> list[str]:
    import difflib

    lowered = {spelling(option).lower(): spelling(option) for option in valid}
    return [lowered[match] for match in difflib.get_close_matches(spelling(name)[:100].lower(), lowered, count)]


def suggestion(name: object, valid: Collection[str]) -> str:
    """The end of an error message: the nearest valid names, or all of them if they are few."""
    nearest = nearest_names(name, valid, 3)
    advice = [f"did you mean {' or '.join(map(repr, nearest))}?"] if nearest else []
    if len(valid) <= _LISTED or not nearest:
        listed = ", ".join(map(repr, list(valid)[:_LISTED])) + (", ..." if len(valid) > _LISTED else "")
        advice.append(f"valid names: {listed or 'none'}")
    return " ".join(advice)
