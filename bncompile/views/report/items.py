"""Describes the items of the page: the variables, the queries and the utilities."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bncompile.ir import Connective, Gate, Network
from bncompile.logic import Query
from bncompile.logic.syntax.parser import parse
from bncompile.logic.syntax.tree import Statement
from bncompile.views.inspection import Inspection

Item = dict[str, Any]

_MOST_ROWS = 10
"""In the network, the card of a variable with more states shows only its likeliest."""
_TITLE_HEIGHT, _ROW_HEIGHT, _FIGURES_WIDTH, _WIDEST_CARD = 26, 17, 104, 280
"""The measures of a card in pixels, as the style sheet lays it out."""
_LONGEST_GATE = 2000


def items_data(inspection: Inspection) -> list[Item]:
    """Return each item, with the id of its node in the pictures."""
    network = inspection.network
    items = [*_variables(inspection), *_queries(inspection)]
    if inspection.refusal is None:
        indicators = inspection.model.compiled.indicators()
        places = {name: {"number": i, "first": slots.start} for i, (name, slots) in enumerate(indicators.items())}
        items = [item | {"indicators": places.get(item["name"])} for item in items]
    for number, utility in enumerate(network.utilities):
        parents = [f"v{v}" for v in utility.scope]
        items.append({"id": f"u{number}", "kind": "utility", "name": utility.name, "states": [], "parents": parents})
    return [item | {"card": _card_size(item["name"], item["states"])} for item in items]


def _card_size(name: str, states: Sequence[str]) -> tuple[int, int]:
    """Return the width and the height of an item's card."""
    width = max(1.2 * _text_width(name) + 16, max(map(_text_width, states), default=0) + _FIGURES_WIDTH)
    return min(round(width), _WIDEST_CARD), _TITLE_HEIGHT + _ROW_HEIGHT * min(len(states), _MOST_ROWS)


def _text_width(text: str) -> float:
    """Return about how many pixels some text takes in a row of a card."""
    return sum(11 if unicodedata.east_asian_width(c) in "WF" else 7.8 if c.isupper() else 6 for c in text)


def _variables(inspection: Inspection) -> Iterator[Item]:
    network = inspection.network
    arcs = network.arcs
    for v in inspection.shown:
        variable = network.variables[v]
        kind = "decision" if v in network.decisions else "variable"
        item = {"id": f"v{v}", "kind": kind, "name": variable.name, "states": variable.states}
        item["parents"] = [f"v{parent}" for parent in arcs[v]] if network.directed else []
        if about := network.annotations.get(variable.name):
            item |= {"label": about.label, "description": about.description}
        if network.directed and isinstance(gate := network.factors[v], Gate):
            item["formula"] = _gate_text(network, gate.formula)
        yield item


def _gate_text(network: Network, formula: Connective) -> str:
    """Return a gate's formula in words, cut short if it is very long."""
    texts: dict[Connective, str] = {}
    for part in formula.walk():
        operands = [f"({texts[x]})" if isinstance(x, Connective) else network.variables[x].name for x in part.operands]
        if part.operator == "atleast":
            text = f"atleast({part.least}, {', '.join(operands)})"
        else:
            text = f" {part.operator} ".join(operands) or str(part.operator == "and").lower()
        if part.negated:
            text = f"not ({text})" if len(operands) > 1 else f"not {text}"
        texts[part] = text if len(text) <= _LONGEST_GATE else text[:_LONGEST_GATE] + "…"
    return texts[formula]


def _queries(inspection: Inspection) -> Iterator[Item]:
    queries = inspection.compilation.queries
    numbers = {circuit: number for number, circuit in enumerate(inspection.circuits)}
    sources = dict.fromkeys(query.span.source for query in queries.values())
    statements = {statement.name.text: statement for source in sources for statement in parse(source)}
    for number, name in enumerate(inspection.compilation.request.queries):
        query = queries[name]
        item: Item = {"id": f"q{number}", "kind": "query", "name": name, "states": query.states, "parents": []}
        yield item | {
            "formula": _query_text(query, statements),
            "circuit": numbers[inspection.circuit(name)],
        }


def _query_text(query: Query, statements: Mapping[str, Statement]) -> str:
    """Return a query as it was written, and below it the definitions and the other queries that it rests on."""
    names, texts = [query.name.partition("(")[0]], []
    for name in names:
        statement = statements[name]
        heading, body = statement.name.span, statement.body.span
        texts.append(f"{'query' if statement.is_query else 'def'} {heading.source.text[heading.start : body.end]}")
        words = dict.fromkeys(re.findall(r"\w+", body.source.text[body.start : body.end]))
        names += [word for word in words if word in statements and word not in names]
    return "\n\n".join(texts)
