"""Reads the model format of the UAI inference competitions. Its tables are weights, and stay as written."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from bncompile.base.progress import track
from bncompile.errors import CompileError
from bncompile.frontend.builder import NetworkBuilder, reverse_parents
from bncompile.frontend.decimals import parse_numbers
from bncompile.frontend.scanner import C_COMMENT, COMMENT_LINE
from bncompile.frontend.uai_names import with_names
from bncompile.ir import Factor, Floats, Network, Scope, Variable
from bncompile.ir.factors import table_size
from bncompile.ir.validate import InvalidFactor
from bncompile.runtime.distributions import ROW_TOLERANCE

_COMMENT = re.compile(rf"{C_COMMENT}|[#%][^\n]*+|(?m:^)[ \t]*+{COMMENT_LINE}")


class Words:
    """A cursor over the words of a UAI file, whose line ends mean nothing."""

    def __init__(self, text: str) -> None:
        self._text = _without_comments(text)
        self.words, self.position = self._text.split(), 0

    def line(self, position: int) -> int:
        """Finds the line of a word. This takes a pass over the text, so it is for errors only."""
        word = next(islice(re.finditer(r"\S+", self._text), max(min(position, len(self.words) - 1), 0), None), None)
        return self._text.count("\n", 0, word.start() if word else 0) + 1

    def fault(self, cause: str) -> CompileError:
        """Makes an error at the word taken last."""
        return CompileError(cause, line=self.line(self.position - 1))

    def take(self, count: int, what: str) -> list[str]:
        """Returns the next `count` words. `what` describes them in the error if the file ends first."""
        self.position += count
        if self.position > len(self.words):
            raise self.fault(f"the file ends before {what}; is it cut short?")
        return self.words[self.position - count : self.position]

    def integer(self, what: str) -> int:
        """Returns the next word as a whole number."""
        word = self.words[self.position] if self.position < len(self.words) else ""
        if word.isascii() and word.isdigit() and len(word) < 19:
            self.position += 1
            return int(word)
        self.take(1, what)
        raise self.fault(f"expected {what}, a whole number, but found {word[:40]!r}")

    def integers(self, count: int, what: str) -> list[int]:
        """Returns the next `count` words as whole numbers. `what` describes each of them in an error."""
        return [self.integer(what) for _ in range(count)]


def _without_comments(text: str) -> str:
    """Blanks out the comments, but keeps their line ends, so that errors name the right line."""
    if not any(mark in text for mark in "#%/cC"):
        return text
    return _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)


def parse_uai(text: str) -> Network:
    words, builder = Words(text), NetworkBuilder()
    kind = words.take(1, "BAYES or MARKOV")[0].upper()
    if kind not in ("BAYES", "MARKOV"):
        raise words.fault(f"expected BAYES or MARKOV, but found {kind[:40]!r}")
    sizes = words.integers(words.integer("the number of variables"), "a number of states")
    variables = tuple(Variable(str(v), tuple(builder.numbered(size, None))) for v, size in enumerate(sizes))
    scopes = [_scope(words, len(sizes)) for _ in range(words.integer("the number of tables"))]
    starts, factors = [], []
    for i, scope in enumerate(track(scopes, "Building tables", len(scopes))):
        starts.append(words.position)
        factors.append(_factor(words, f"table {i}", scope, [sizes[v] for v in scope]))
    if words.position < len(words.words):
        raise CompileError("the file goes on after the last table", line=words.line(words.position))
    directed = kind == "BAYES"
    order = _by_child(scopes, len(sizes)) if directed else range(len(scopes))
    try:
        network = Network(variables, tuple(factors[i] for i in order), directed=directed, normalised=False)
    except InvalidFactor as error:
        error.line = words.line(starts[order[error.position]])
        raise
    if (named := with_names(network, text)) is not None:
        return named
    _refuse_agrum(network, text)
    if directed:
        _refuse_pgmpy(network)
    return network


def _scope(words: Words, variables: int) -> Scope:
    scope = tuple(words.integers(words.integer("the size of a scope"), "a variable of a scope"))
    if scope and max(scope) >= variables:
        raise words.fault(f"a scope names variable {max(scope)}, but the {variables} variables count from 0")
    return scope


def _factor(words: Words, title: str, scope: Scope, shape: Sequence[int]) -> Factor:
    size, start = table_size(shape, title), words.position
    if (count := words.integer(f"the size of {title}")) != size:
        raise words.fault(f"{title} is said to have {count:,} entries, but its scope needs {size:,}")
    entries = " ".join(words.take(size, f"the end of {title}"))
    if "," in entries:
        raise words.fault(f"{title} holds a comma; decimals take a point, and spaces separate them")
    try:
        return Factor(scope, np.asarray(parse_numbers(entries, title, None)).reshape(shape))
    except CompileError as error:
        error.line = words.line(start)
        raise


def _by_child(scopes: Sequence[Scope], variables: int) -> list[int]:
    """Returns the position in the file of each variable's table."""
    tables: list[list[int]] = [[] for _ in range(variables)]
    for i, scope in enumerate(scopes):
        if not scope:
            raise CompileError(f"table {i} has an empty scope, which only a MARKOV file may have")
        tables[scope[-1]].append(i)
    for v, own in enumerate(tables):
        if len(own) != 1:
            raise CompileError(
                f"variable {v} is last in {len(own)} scopes, but BAYES needs exactly one; "
                "if the tables are not conditional, write MARKOV"
            )
    return [own[0] for own in tables]


def _refuse_agrum(network: Network, text: str) -> None:
    """Refuses a file from aGrUM if its order of variables, which is not UAI's, changes any table.

    aGrUM does not sign its files, but it alone puts comments after the numbers of the preamble.
    """
    if "#" not in text or not re.search(r"(?m)^[\d \t]*\d[ \t]++#" if network.directed else "# nbr Nodes", text):
        return
    for i in range(len(network.factors)):
        table = network.table(i)
        same = np.array_equal(table, reverse_parents(table)) if network.directed else table.ndim < 2
        if not same:
            raise CompileError(
                "the '#' comments mark a file written by aGrUM, whose tables have their variables reversed "
                "or shuffled; save the network as BIF or, if the order is UAI's, delete the comments"
            )


def _refuse_pgmpy(network: Network) -> None:
    """Refuses a file from pgmpy, which writes the child slowest. That shows only in the sums of the rows."""
    tables = [network.table(v) for v in range(len(network.variables))]
    transposed = 0.0
    for table in tables:
        transposed = max(transposed, _row_error(table.reshape(table.shape[-1], -1).T))
        if transposed > ROW_TOLERANCE:
            return
    for v, table in enumerate(tables):
        if _row_error(table) > 10 * transposed + 1e-6:
            raise CompileError(
                f"the BAYES table of variable {v} sums to one only when transposed, as pgmpy writes it; "
                "save the network as BIF or, if the tables are meant as weights, write MARKOV"
            )


def _row_error(table: Floats) -> float:
    """Returns how far from one the sum of the table's worst row is."""
    with np.errstate(over="ignore"):
        return float(np.abs(table.sum(axis=-1) - 1).max())
