"""Holds a source file as a syntax tree beside its lines, so that parts can be cut out and the rest keeps its form."""

import ast
from collections.abc import Iterable, Mapping

_INDENT = b"    "


class Listing:
    """An edit never moves a line, so the line numbers in the tree stay true. Lines count from 1, as they do there."""

    def __init__(self, source: bytes) -> None:
        self.tree = ast.parse(source)
        self._original = [b"", *source.splitlines()]
        self._lines: list[bytes | None] = list(self._original)

    def span(self, statement: ast.stmt) -> range:
        """Return the lines of a statement, with its decorators and the comments and blank lines above it."""
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        while first > 1 and self._original[first - 1].lstrip()[:1] in (b"", b"#"):
            first -= 1
        return range(first, (statement.end_lineno or statement.lineno) + 1)

    def extent(self, statements: list[ast.stmt]) -> range:
        """Return the lines of consecutive statements."""
        return range(self.span(statements[0]).start, self.span(statements[-1]).stop) if statements else range(0)

    def text(self, lines: range) -> str:
        """Return what is left of some lines."""
        return b"\n".join([line for line in self._lines[lines.start : lines.stop] if line is not None]).decode()

    def delete(self, lines: Iterable[int]) -> None:
        for number in lines:
            self._lines[number] = None

    def dedent(self, lines: Iterable[int]) -> None:
        for number in lines:
            if line := self._lines[number]:
                self._lines[number] = line.removeprefix(_INDENT)

    def prefix(self, names: Iterable[ast.Name], prefixes: Mapping[str, str]) -> None:
        """Put before each of some names the prefix that is listed for it, if there is one."""
        # Working from the left, no edit changes the distance from a later name to the end of its line.
        for name in sorted((name for name in names if name.id in prefixes), key=lambda name: name.col_offset):
            from_end = name.col_offset - len(self._original[name.lineno])
            if line := self._lines[name.lineno]:
                self._lines[name.lineno] = line[:from_end] + prefixes[name.id].encode() + line[from_end:]
