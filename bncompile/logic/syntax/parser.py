"""Parses the text of queries into the syntax tree, with Lark."""

import re
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, Literal, cast

from lark import Lark, Token, UnexpectedInput, UnexpectedToken
from lark.visitors import Transformer_NonRecursive, v_args

from bncompile.errors import CompileError, TooLarge
from bncompile.logic.syntax import tree
from bncompile.logic.syntax.tree import Binder, Expression, Name, Sort, Source, Span, Statement

MAX_SOURCE_CHARACTERS = 2_000_000

_EXPECTED = {
    "WORD": "a name",
    "RPAR": "')'",
    "RBRACE": "'}'",
    "COLON": "':'",
    "VBAR": "'|'",
    "COMMA": "','",
    "EQUAL": "'='",
    "_AND": "a connective",
    "_QUERY": "the next 'query' or 'def'",
}
"""Messages call the grammar's tokens by these words."""
_ADVICE_BY_SYMBOL = {
    "&": "write 'and'",
    "|": "write 'or'",
    "!": "write 'not'",
    "~": "write 'not'",
    "=": "write '=' to compare, '->' for implication and '<->' for equivalence",
    ">": "write '->' for implication",
    "%": "write 'mod'",
    **dict.fromkeys("-[", tree.QUOTING_ADVICE),
    "/": "a comment starts with '#'",
    '"': "close the quotes on the same line",
    **dict.fromkeys("'“”‘’", 'put names in plain double quotes, like "this"'),
}
"""People bring these symbols from other languages."""


def parse(source: Source) -> list[Statement]:
    """Return the statements of a source, or raise an error that gives the line, the column and some advice."""
    if len(source.text) > MAX_SOURCE_CHARACTERS:
        raise TooLarge(f"queries are limited to {MAX_SOURCE_CHARACTERS:,} characters", file=source.file)
    try:
        parsed = _parser().parse(source.text)
    except UnexpectedInput as error:
        raise _explain(error, source) from None
    return _TreeBuilder(source).transform(parsed)


@cache
def _parser() -> Lark:
    return Lark(files(__package__).joinpath("grammar.lark").read_text("utf-8"), parser="lalr")


def _explain(error: UnexpectedInput, source: Source) -> CompileError:
    """Turn Lark's error into one that says what was found, and what to write in its place."""
    start = error.pos_in_stream or 0
    found = source.text[start : start + 1]
    expected: set[str] = getattr(error, "allowed", set())
    if isinstance(error, UnexpectedToken):
        found, expected = str(error.token), error.accepts or error.expected
        if error.token.type == "$END":
            start = error.token.end_pos or 0
    wanted = ["a formula"] if "NOT" in expected else [text for token, text in _EXPECTED.items() if token in expected]
    advice = _ADVICE_BY_SYMBOL.get(found) or "expected " + (" or ".join(wanted) or "a comparison")
    if found.isupper() and found.lower() in ("and", "or", "xor", "subset", "in", "mod", "query", "def"):
        advice = "keywords are in lower case"
    what = f"unexpected {found[:40]!r}" if found else "the query ends too early"
    return Span(source, start, start).error(f"{what}; {advice}")


@v_args(inline=True)
class _TreeBuilder(Transformer_NonRecursive[Token, list[Statement]]):
    """Turns Lark's parse tree into the syntax tree. Each method is named after a rule of the grammar."""

    def __init__(self, source: Source) -> None:
        super().__init__(visit_tokens=False)
        self.source = source

    def _span(self, first: Token, last: Token | Span) -> Span:
        end = last.end if isinstance(last, Span) else last.end_pos
        return Span(self.source, first.start_pos or 0, end or 0)

    def _sequence(self, *items: Any) -> tuple[Any, ...]:
        return items

    terms = arguments = binders = _sequence

    def start(self, *statements: Statement) -> list[Statement]:
        return list(statements)

    def query(self, name: Token, parameters: tuple[Binder, ...] | None, body: Expression) -> Statement:
        return Statement(self.word(name), parameters or (), body, is_query=True)

    unmarked = query

    def definition(self, name: Token, parameters: tuple[Binder, ...] | None, body: Expression) -> Statement:
        return Statement(self.word(name), parameters or (), body, is_query=False)

    def parameters(self, binders: tuple[Binder, ...] | None) -> tuple[Binder, ...] | None:
        return binders

    def binder(self, sort: Token | None, name: Token, within: Expression | None) -> Binder:
        return Binder(self.word(name), cast(Sort, str(sort)) if sort else None, within)

    def formula(self, *operands: Expression) -> Expression:
        return _chain("<->", operands)

    def implication(self, *operands: Expression) -> Expression:
        return _chain("->", operands)

    def disjunction(self, *operands: Expression) -> Expression:
        return _chain("or", operands)

    def exclusion(self, *operands: Expression) -> Expression:
        return _chain("xor", operands)

    def conjunction(self, *operands: Expression) -> Expression:
        return _chain("and", operands)

    def negation(self, keyword: Token, operand: Expression) -> Expression:
        return tree.Negation(self._span(keyword, operand.span), operand)

    def quantifier(self, keyword: Token, binders: tuple[Binder, ...], body: Expression) -> Expression:
        return tree.Quantifier(
            self._span(keyword, body.span), keyword == "forall", _share_sorts_and_ranges(binders), body
        )

    def group(self, opening: Token, inner: Expression, closing: Token) -> Expression:
        return replace(inner, span=self._span(opening, closing))

    def comparison(
        self, left: Expression, modulus: Expression | None, operator: Token, right: Expression
    ) -> Expression:
        return tree.Comparison(left.span.through(right.span), str(operator), left, right, modulus)

    def membership(self, left: Expression, right: Expression) -> Expression:
        return tree.Comparison(left.span.through(right.span), "in", left, right)

    def absence(self, left: Expression, right: Expression) -> Expression:
        return tree.Negation(left.span.through(right.span), self.membership(left, right))

    def inclusion(self, left: Expression, keyword: Token, right: Expression) -> Expression:
        return tree.Comparison(left.span.through(right.span), str(keyword), left, right)

    def term(self, *items: Any) -> Expression:
        return tree.Arithmetic(items[0].span.through(items[-1].span), items[::2], tuple(map(str, items[1::2])))

    product = term

    def minus(self, sign: Token, operand: Expression) -> Expression:
        zero = Name(self._span(sign, sign), "0")
        return tree.Arithmetic(self._span(sign, operand.span), (zero, operand), ("-",))

    def word(self, token: Token) -> Name:
        return Name(self._span(token, token), str(token))

    def string(self, token: Token) -> Name:
        return Name(self._span(token, token), re.sub(r'\\(["\\])', r"\1", token[1:-1]), quoted=True)

    def call(self, name: Token, arguments: tuple[Expression, ...] | None, closing: Token) -> Expression:
        return tree.Call(self._span(name, closing), str(name), arguments or ())

    def comprehension(self, opening: Token, binder: Binder, body: Expression, closing: Token) -> Expression:
        return tree.Comprehension(self._span(opening, closing), binder, body)

    def enumeration(self, opening: Token, members: tuple[Expression, ...] | None, closing: Token) -> Expression:
        return tree.Enumeration(self._span(opening, closing), members or ())


def _chain(operator: Literal["and", "or", "xor", "->", "<->"], operands: tuple[Expression, ...]) -> Expression:
    return tree.Connective(operands[0].span.through(operands[-1].span), operator, operands)


def _share_sorts_and_ranges(binders: tuple[Binder, ...]) -> tuple[Binder, ...]:
    """In `edge e, f in F` the sort holds for the names after it, and the range for those before it."""
    groups: list[list[Binder]] = []
    for binder in binders:
        if binder.sort or not groups or groups[-1][-1].within:
            groups.append([])
        groups[-1].append(binder)
    return tuple(Binder(binder.name, group[0].sort, group[-1].within) for group in groups for binder in group)
