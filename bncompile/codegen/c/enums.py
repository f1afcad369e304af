"""Gives each variable and state of a model a constant in its header.

A constant depends on its own names alone, unless another would be spelled the same. Then each of them gets a digest of
its names, so a change to the network may remove a constant, but does not hand it to a namesake that stands beside it.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from bncompile.codegen.c.literals import quoted

_SIGNS = {"<=": "le", "≤": "le", ">=": "ge", "≥": "ge", "<": "lt", ">": "gt", "=": "eq", "+": "plus", "%": "percent"}
# A hyphen is a minus sign only where it starts a number, or stands alone.
_PIECE = re.compile(r"(?P<word>[A-Za-z0-9]+)|(?P<minus>(?<![\w)\]])-(?=\.?\d|-*$))|[<>]=|[^\x00-\x7f]|[<>=+%]")
_LONGEST_SPELLING = 100
_DIGEST_DIGITS = 4

Names = tuple[str, ...]
"""The name of a variable, and then that of one of its states if it is the state that is meant."""


class Enums:
    """The constants of one model. No other symbol has `VAR_` or `STATE_` after the prefix, so none can clash."""

    def __init__(self, states: Mapping[str, Sequence[str]], prefix: str) -> None:
        self._states, self._prefix = states, prefix
        spell = cache(spelled)
        self._variables = _distinct({(name,): spell(name) for name in states})
        self._pairs = _distinct(
            {(name, state): f"{self._variables[name,]}_{spell(state)}" for name in states for state in states[name]}
        )

    def variable(self, name: str) -> str:
        return f"{self._prefix.upper()}_VAR_{self._variables[name,]}"

    def state(self, name: str, state: str) -> str:
        return f"{self._prefix.upper()}_STATE_{self._pairs[name, state]}"

    def definitions(self) -> Iterator[str]:
        """Yield an enum of the variables and queries, and then one for the states of each."""
        yield "/* The numbers of the variables and queries, and of their states. */\n"
        yield _enum(f"{self._prefix}_var", {self.variable(name): name for name in self._states})
        for name, states in self._states.items():
            tag = f"{self._prefix}_states_of_{self._variables[name,]}"
            yield _enum(tag, {self.state(name, state): state for state in states})


def spelled(name: str) -> str:
    """Return a name as ASCII words joined by single underscores, since C++ reserves two in a row."""
    if name.isascii() and name.isalnum():
        return name[:_LONGEST_SPELLING]
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    words = (
        piece["word"] or ("minus" if piece["minus"] else _SIGNS.get(piece[0]) or f"u{ord(piece[0]):04x}")
        for piece in _PIECE.finditer(unaccented)
    )
    return "_".join(words)[:_LONGEST_SPELLING].rstrip("_") or _digest((name,))


def _distinct(spellings: dict[Names, str]) -> dict[Names, str]:
    """Append a digest to all the spellings that are alike, until none are."""
    while len(counts := Counter(spellings.values())) < len(spellings):
        spellings = {
            names: f"{text}_{_digest((text, *names))}" if counts[text] > 1 else text
            for names, text in spellings.items()
        }
    return spellings


def _digest(names: Names) -> str:
    return hashlib.sha256("\0".join(names).encode()).hexdigest()[:_DIGEST_DIGITS]


def _enum(tag: str, names: Mapping[str, str]) -> str:
    """Return the definition of an enum, given the name behind each constant. One that was respelled is shown."""
    lines = (
        f"    {constant}," + ("" if constant.endswith(f"_{name}") else f" /* {quoted(name)} */")
        for constant, name in names.items()
    )
    return f"enum {tag} {{\n" + "\n".join(lines) + "\n};\n"
