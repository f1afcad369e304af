"""The atoms of the language, each lowered to the core logic: structure, values, counts and graph properties."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from bncompile.ir.validate import suggestion
from bncompile.logic import algebra
from bncompile.logic.algebra import among, conjoin, disjoin, ends, negate
from bncompile.logic.formula import FALSE, TRUE, Counter, Element, End, Formula, Kind, Property, Term, Var
from bncompile.logic.graph import EdgeDomain
from bncompile.logic.syntax.tree import Call, Comparison, Enumeration, Expression, Name, Span
from bncompile.logic.values import Wanted

if TYPE_CHECKING:
    from bncompile.logic.lowering import Lowering, Scope

NAMES = {
    "arc": "arc(x, y)",
    "adj": "adj(x, y)",
    "inc": "inc(x, e)",
    "tail": "tail(x, e)",
    "head": "head(x, e)",
    "label": "label(x, name)",
    "true": "true(x)",
    "false": "false(x)",
    "value": "value(x) = state",
    "count": "count(S) >= number",
    "path": "path(x, y, S, F)",
    "linked": "linked(x, y, S, F)",
    "connected": "connected(S, F)",
    "acyclic": "acyclic(S, F)",
    "colorable": "colorable(k, S, F)",
}
"""How each built-in is written. F may be left out."""
_MAX_DIGITS = 18


def call(context: Lowering, node: Call, scope: Scope) -> Formula:
    name, arguments = node.function, node.arguments
    if name in ("value", "count"):
        raise node.span.error(f"{node.span} is not a formula; compare it, as in {NAMES[name]}")
    _check_arity(node)
    match name:
        case "true" | "false":
            wanted = Wanted(frozenset([name]), frozenset([name == "true"]))
            return _has_value(context, arguments[0], scope, wanted, node.span)
        case "label":
            return _has_label(context, context.element(arguments[0], scope), _name(arguments[1], "a label"))
        case "arc" | "adj":
            tail, head = (context.element(argument, scope, context.vertices) for argument in arguments)
            return algebra.adjacent(tail, head, context.edges, name == "arc" and context.graph.directed)
        case "inc" | "tail" | "head":
            if name != "inc" and not context.graph.directed:
                raise node.span.error(f"the graph is undirected, so an edge has no {name}; use inc(x, e)")
            vertex = context.element(arguments[0], scope, context.vertices)
            tail, head = ends(context.element(arguments[1], scope, context.edges))
            sides = {"inc": (tail, head), "tail": (tail,), "head": (head,)}[name]
            return disjoin(*(same(vertex, side) for side in sides))
    return _property(context, node, scope)


def comparison(context: Lowering, node: Comparison, scope: Scope) -> Formula:
    left = node.left
    if isinstance(left, Call) and left.function == "count" and node.operator != "in":
        _check_arity(left)
        return _count(context, node, left.arguments[0], scope)
    if node.modulus or node.operator not in ("=", "!=", "in"):
        raise node.span.error("only a count is a number, as in count(S) >= 2 or count(S) mod 2 = 1")
    if isinstance(left, Call) and left.function == "value":
        _check_arity(left)
        wanted = context.vocabulary.wanted([_name(state, "a state") for state in _states(node)])
        holds = _has_value(context, left.arguments[0], scope, wanted, node.span)
    elif node.operator == "in":
        term = context.element(left, scope)
        holds = context.subset(node.right, scope, term.domain).contains(term)
    else:
        term = context.element(left, scope)
        holds = same(term, context.element(node.right, scope, term.domain))
    return negate(holds) if node.operator == "!=" else holds


def same(left: Term, right: Term) -> Formula:
    """Equality, as a look-up where one side has a name, so that it merges with other look-ups."""
    for named, other in (left, right), (right, left):
        if isinstance(named, Element) and isinstance(other, End):
            edges = other.edge.domain
            assert isinstance(edges, EdgeDomain)
            return among(other.edge, (e for e, on in enumerate(edges.ends) if on[other.side] == named.index))
        if isinstance(named, Element):
            return among(other, [named.index])
    return algebra.equal(left, right)


def _states(node: Comparison) -> tuple[Expression, ...]:
    if node.operator != "in":
        return (node.right,)
    if not isinstance(node.right, Enumeration):
        raise node.right.span.error("expected states in braces, as in value(x) in {low, high}")
    return node.right.members


def _has_value(context: Lowering, subject: Expression, scope: Scope, wanted: Wanted, span: Span) -> Formula:
    vocabulary, variables = context.vocabulary, context.network.positions
    is_free = isinstance(subject, Name) and (subject.quoted or subject.text not in scope)
    name = subject.text if isinstance(subject, Name) and is_free else None
    # A variable need not be on the graph to be tested by name.
    if name in variables and name not in context.graph.positions:
        variable: int | None = variables[name]
    elif isinstance(term := context.element(subject, scope), Element):
        variable = term.domain.variables[term.index]
    else:
        assert isinstance(term, Var)
        mask, unreadable = vocabulary.over(term.domain, wanted)
        context.doubt(term, unreadable, span)
        return algebra.look_up(term, mask)
    if not vocabulary.is_readable(variable, wanted):
        context.refuse_truth(variable, span)
    return algebra.fact(variable, wanted.mask(vocabulary.states(variable)))


def _has_label(context: Lowering, term: Term, label: Name) -> Formula:
    known = {*context.vertices.labels, *context.edges.labels} - {None}
    if label.text not in known:
        hint = suggestion(label.text, sorted(map(str, known))) if known else "; labels come from --graph"
        raise label.span.error(f"nothing in the graph has the label {label.text!r}{hint}")
    return among(term, (i for i, other in enumerate(term.domain.labels) if other == label.text))


def _count(context: Lowering, node: Comparison, counted: Expression, scope: Scope) -> Formula:
    subset = context.subset(counted, scope)
    var = Var(subset.domain, node.span)
    body, most, number = subset.contains(var), len(subset.domain), _number(node.right)
    period = None if node.modulus is None else _number(node.modulus)
    if node.modulus and period == 0:
        raise node.modulus.span.error("the modulus must be at least 1")
    low, high = {"=": (number, number), "!=": (number, number), ">": (number + 1, None)}.get(
        node.operator, (number + (node.operator == "<="), None)
    )
    if period is not None and period <= most:
        holds = algebra.count(var, body, Counter(low, period - 1 if high is None else high, period))
    elif low > most:
        holds = FALSE
    elif high == 0:
        holds = negate(algebra.count(var, body))
    else:
        holds = algebra.count(var, body, Counter(low, high))
    return negate(holds) if node.operator in ("!=", "<", "<=") else holds


def _property(context: Lowering, node: Call, scope: Scope) -> Formula:
    kind, arguments = node.function, list(node.arguments)
    terminals: tuple[Term, ...] = ()
    if kind in ("path", "linked"):
        terminals = tuple(context.element(arguments.pop(0), scope, context.vertices) for _ in range(2))
        kind = kind if context.graph.directed else "linked"
    colours = _number(arguments.pop(0)) if kind == "colorable" else 0
    vertex, edge = Var(context.vertices, node.span), Var(context.edges, node.span)
    in_vertices = context.subset(arguments[0], scope, context.vertices).contains
    edges = context.subset(arguments[1], scope, context.edges).contains(edge) if arguments[1:] else TRUE
    holds = Property(cast(Kind, kind), vertex, in_vertices(vertex), edge, edges, terminals, colours)
    return conjoin(*map(in_vertices, terminals), holds)


def _check_arity(node: Call) -> None:
    usage = NAMES[node.function]
    most = usage.count(",") + 1
    if not most - usage.endswith("F)") <= len(node.arguments) <= most:
        raise node.span.error(f"wrong number of arguments: it is written {usage}")


def _name(node: Expression, wanted: str) -> Name:
    if not isinstance(node, Name):
        raise node.span.error(f"expected the name of {wanted}, but found {node.span}")
    return node


def _number(node: Expression) -> int:
    if not isinstance(node, Name) or node.quoted or not node.text.isdecimal() or len(node.text) > _MAX_DIGITS:
        raise node.span.error(f"expected a whole number of up to {_MAX_DIGITS} digits, but found {node.span}")
    return int(node.text)
