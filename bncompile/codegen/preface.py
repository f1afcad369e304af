"""Writes the parts of the opening comment that generated files have in every language."""

from collections.abc import Callable, Mapping, Sequence

GENERATED = "Generated, with no licence obligation; do not edit. To make it again:"
_LISTED_VARIABLES = 200


def variable_list(states: Mapping[str, Sequence[str]], quoted: Callable[[str], str], numbered: bool) -> list[str]:
    """Return a line for each variable with its states, or for the first few of many. `quoted` makes a literal."""
    lines = []
    for number, name in zip(range(_LISTED_VARIABLES), states):
        margin = f"{number:5} " if numbered else "    "
        lines.append(f"{margin}{quoted(name)}: {', '.join(map(quoted, states[name]))}")
    if unlisted := len(states) - len(lines):
        lines.append(f"    ... and {unlisted:,} more")
    return lines


def provenance(command: str) -> list[str]:
    """Return the lines that say how a file was made. The command must already be safe to put in a comment."""
    return [GENERATED, f"    {command}"]
