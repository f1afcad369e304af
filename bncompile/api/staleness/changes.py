"""Compares two manifests, and says what has changed in a user's words."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from bncompile.api.staleness.manifest import UNNAMED, Manifest, Section, without_names

_LISTED = 8
"""A message names no more things than this. A `Difference` has them all."""
_PLURALS = {"query": "queries", "utility": "utilities", "parents": "parents"}
_NUMBERS = ("table", "potential", "utility")
"""The sections that hold only numbers."""
_OF_VARIABLES = ("parents", "table", "gate")
"""The sections whose names come and go with the variables, and with the options that prune."""
_KINDS = {"option": "options", "name": "options", "variable": "variables", "query": "queries", "definition": "queries"}
"""The kind of difference for each section. That of any other is "structure"."""


class Difference(NamedTuple):
    """One reason why a file is stale. `names` are those of the options, variables or queries that it speaks of."""

    kind: str
    message: str
    names: tuple[str, ...] = ()
    line: int | None = None


def changes(old: Manifest, new: Manifest) -> list[Difference]:
    """Return what has changed since the `old` manifest was written."""
    found: list[Difference] = []
    for kind in "option", "name", "variable", "query", "definition", *_OF_VARIABLES, "potential", "utility", "part":
        before, now = old.get(kind, {}), new.get(kind, {})
        if UNNAMED not in before.keys() | now.keys():
            found += _COMPARERS.get(kind, _named_changes)(kind, before, now)
        elif without_names(before) != without_names(now):
            found.append(Difference(_kind_of_change(kind), f"some {_plural(kind)} have changed"))
    if found and all(difference.kind == "numbers" for difference in found):
        found[0] = found[0]._replace(message=f"only numbers differ: {found[0].message}")
    return found


def _option_changes(_: str, old: Section, new: Section) -> Iterator[Difference]:
    for flag in old | new:
        if old.get(flag) != new.get(flag):
            before, now = (_command(own[flag]) if flag in own else f"no {flag}" for own in (old, new))
            yield Difference("options", f"it was made with {before}, and this command has {now}", (flag,))


def _command(words: list[str]) -> str:
    command = shlex.join(words)
    return command if command.isprintable() else repr(command)


def _file_name_changes(_: str, old: Section, new: Section) -> Iterator[Difference]:
    for role in _changed(old, new):
        yield Difference("options", f"it names {_listed(old[role])} as its {role}, and not {_listed(new[role])}")


def _variable_changes(kind: str, old: Section, new: Section) -> Iterator[Difference]:
    yield from _comings_and_goings(kind, old, new)
    changed = _changed(old, new)
    for name in changed[:_LISTED]:
        message = f"the states of {name!r} were {_listed(old[name])}, and are now {_listed(new[name])}"
        if max(len(old[name]), len(new[name])) > _LISTED:
            edits = _comings_and_goings("state", dict.fromkeys(old[name]), dict.fromkeys(new[name]))
            message = f"in {name!r}, {'; '.join(edit.message for edit in edits)}"
        yield Difference("states", message, (name,))
    if rest := changed[_LISTED:]:
        yield Difference("states", f"the states of {_listed(rest)} have changed", tuple(rest))


def _part_changes(_: str, old: Section, new: Section) -> Iterator[Difference]:
    for part in old | new:
        if old.get(part) != new.get(part):
            yield Difference("structure", f"{part} has changed")


def _named_changes(kind: str, old: Section, new: Section) -> Iterator[Difference]:
    if kind not in _OF_VARIABLES:
        yield from _comings_and_goings(kind, old, new)
    if changed := _changed(old, new):
        yield Difference(_kind_of_change(kind), f"{_subject(kind, changed)} changed", tuple(changed))


def _comings_and_goings(kind: str, old: Collection[str], new: Collection[str]) -> Iterator[Difference]:
    added, removed = ([name for name in own if name not in other] for own, other in ((new, old), (old, new)))
    for names, event in (added, "added"), (removed, "removed"):
        if names:
            yield Difference(_KINDS.get(kind, "structure"), f"{_subject(kind, names)} been {event}", tuple(names))
    if [name for name in old if name in new] != [name for name in new if name in old]:
        yield Difference(_KINDS.get(kind, "structure"), f"the {_plural(kind)} are in another order")


_COMPARERS = {
    "option": _option_changes,
    "name": _file_name_changes,
    "variable": _variable_changes,
    "part": _part_changes,
}


def _changed(old: Section, new: Section) -> list[str]:
    return [name for name in new if name in old and old[name] != new[name]]


def _kind_of_change(kind: str) -> str:
    return "numbers" if kind in _NUMBERS else _KINDS.get(kind, "structure")


def _plural(kind: str) -> str:
    return _PLURALS.get(kind, f"{kind}s")


def _subject(kind: str, names: Sequence[str]) -> str:
    """Return the start of a sentence, such as "the table of 'Age' has" or "the queries 'a' and 'b' have"."""
    noun = kind if len(names) == 1 else _plural(kind)
    of = " of" if kind in ("parents", "table") else ""
    return f"the {noun}{of} {_listed(names)} {'have' if noun == _plural(kind) else 'has'}"


def _listed(names: Sequence[str]) -> str:
    words = [*map(repr, names[:_LISTED]), *([f"{len(names) - _LISTED:,} more"] if names[_LISTED:] else [])]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
