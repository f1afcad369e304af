"""A cursor over text, for the formats made of braces and semicolons.

Readers take a whole statement with each regular expression, so Python runs per statement and not per token.
Repetitions are possessive, which keeps a match, and a failure to match, linear in the text.
"""

import re
from collections.abc import Iterator

from bncompile.errors import CompileError, TooLarge

MAX_NESTING = 100

C_COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/|\Z)"
COMMENT_LINE = r"[cC](?!\S)[^\n]*+"
"""Solvers of UAI files that also read DIMACS take a line that starts with the word "c" for a comment."""
STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'


class Scanner:
    """A position in a text, which always moves on past spaces and comments. `line` is the line that it is on."""

    def __init__(self, text: str, comment: str) -> None:
        self.text, self.offset, self.line = text, 0, 1
        self._gap = re.compile(rf"(?:\s++|{comment})*+").match
        self.move(0)

    def move(self, offset: int) -> None:
        """Moves forward to `offset`, and on past any spaces and comments there."""
        gap = self._gap(self.text, offset)
        assert gap is not None
        end = gap.end()
        self.line += self.text.count("\n", self.offset, end)
        self.offset = end

    def before(self, literal: str) -> str:
        """Returns the text from here to the next `literal`, without moving. It is empty if there is none."""
        end = self.text.find(literal, self.offset)
        return self.text[self.offset : end] if end >= 0 else ""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past `pattern`, if it is next."""
        match = pattern.match(self.text, self.offset)
        if match:
            self.move(match.end())
        return match

    def skip(self, literal: str) -> bool:
        """Moves past `literal`, if it is next."""
        found = self.text.startswith(literal, self.offset)
        if found:
            self.move(self.offset + len(literal))
        return found

    def expect(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        """Moves past `pattern`, which must be next. `what` describes it in the error."""
        match = self.take(pattern)
        if match is None:
            raise self.unexpected(what)
        return match

    def unexpected(self, what: str) -> CompileError:
        """Makes the error for finding the text that is next in place of `what`."""
        rest = self.text[self.offset : self.offset + 50].partition("\n")[0].rstrip()
        found = repr(rest) if rest else "the end of the file; is it cut short?"
        return CompileError(f"expected {what}, but found {found}", line=self.line)

    def statements(self, closer: str | None = None) -> Iterator[int]:
        """Yields the line of each statement up to `closer` or the end of the text. The caller consumes each."""
        end = closer or ""
        while True:
            following = self.text[self.offset : self.offset + 1]
            if following == ";":
                self.skip(";")
            elif following == end:
                self.skip(following)
                return
            else:
                yield self.line


def check_nesting(depth: int, line: int) -> None:
    if depth > MAX_NESTING:
        raise TooLarge(f"the file is nested past the limit of {MAX_NESTING} levels", line=line)


def uncomment(text: str, comment: str, string: str = STRING) -> str:
    """Replaces each match of the pattern `comment` with a space, unless it is inside a match of `string`."""
    if "/" not in text and "%" not in text:
        return text
    if '"' not in text:
        return re.sub(comment, " ", text)
    return re.sub(f"({string})|{comment}", lambda match: match[1] or " ", text)


def unquote(token: str) -> str:
    """Returns the text of a string token, or a bare word as it is."""
    if len(token) < 2 or token[0] != '"' or token[-1] != '"':
        return token
    return re.sub(r'\\(["\\])', r"\1", token[1:-1]) if "\\" in token else token[1:-1]
