"""Constructors of formulas that fold constants and merge look-ups, and substitution on top of them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from bncompile.logic.formula import (
    FALSE,
    SOME,
    TRUE,
    Adjacent,
    And,
    Count,
    Counter,
    Element,
    End,
    Equal,
    Fact,
    Formula,
    Guess,
    Iff,
    Member,
    Not,
    Property,
    Term,
    Test,
    Var,
)
from bncompile.logic.graph import EdgeDomain, Mask, truths

_FLIP = bytes.maketrans(b"\0\1", b"\1\0")


def constant(value: bool) -> Formula:
    return TRUE if value else FALSE


def fact(variable: int | None, mask: Mask) -> Formula:
    if variable is None or 0 not in mask or 1 not in mask:
        return constant(1 in mask)
    return Fact(variable, mask)


def look_up(term: Term, mask: Mask) -> Formula:
    if isinstance(term, Element):
        return fact(term.domain.variables[term.index], term.domain.row(mask, term.index))
    return Test(term, mask) if 0 in mask and 1 in mask else constant(1 in mask)


def among(term: Term, elements: Iterable[int]) -> Formula:
    return look_up(term, term.domain.only(elements))


def ends(edge: Term) -> tuple[Term, Term]:
    domain = edge.domain
    assert isinstance(domain, EdgeDomain) and not isinstance(edge, End)
    if isinstance(edge, Element):
        tail, head = domain.ends[edge.index]
        return Element(domain.vertices, tail), Element(domain.vertices, head)
    return End(edge, 0, domain.vertices), End(edge, 1, domain.vertices)


def equal(left: Term, right: Term) -> Formula:
    if left == right or (isinstance(left, Element) and isinstance(right, Element)):
        return constant(left == right)
    if isinstance(left, End) and isinstance(right, End) and left.edge is right.edge:
        assert isinstance(left.edge.domain, EdgeDomain)
        return look_up(left.edge, left.edge.domain.loops)
    return Equal(left, right)


def adjacent(tail: Term, head: Term, edges: EdgeDomain, directed: bool) -> Formula:
    """Adjacency to a named vertex, or between the ends of an edge, is known without looking at the world."""
    on_one_edge = isinstance(tail, End) and isinstance(head, End) and tail.edge is head.edge
    if not (on_one_edge or tail == head or isinstance(tail, Element) or isinstance(head, Element)):
        return Adjacent(tail, head, edges, directed)
    arcs = set(edges.ends) if directed else {*edges.ends, *(pair[::-1] for pair in edges.ends)}
    if isinstance(tail, Element):
        return among(head, (v for u, v in arcs if u == tail.index))
    if isinstance(head, Element):
        return among(tail, (u for u, v in arcs if v == head.index))
    if isinstance(tail, End) and isinstance(head, End):
        return among(tail.edge, (e for e, on in enumerate(edges.ends) if (on[tail.side], on[head.side]) in arcs))
    return among(tail, (u for u, v in arcs if u == v))


def negate(formula: Formula) -> Formula:
    if isinstance(formula, Test | Fact):
        return replace(formula, mask=formula.mask.translate(_FLIP))
    if isinstance(formula, Not):
        return formula.operand
    return FALSE if formula is TRUE else Not(formula)


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.operands if isinstance(formula, And) else (formula,)


def disjuncts(formula: Formula) -> tuple[Formula, ...]:
    return tuple(map(negate, conjuncts(negate(formula))))


def conjoin(*formulas: Formula) -> Formula:
    found: dict[object, Formula] = {}
    for operand in (operand for formula in formulas for operand in conjuncts(formula)):
        key = _subject(operand)
        if key in found and isinstance(operand, Test | Fact):
            operand = _merge(np.logical_and, found[key], operand)
        if operand is FALSE:
            return FALSE
        found[key] = operand
    if any(isinstance(operand, Not) and operand.operand in found for operand in found.values()):
        return FALSE
    operands = tuple(found.values())
    return And(operands) if len(operands) > 1 else operands[0] if operands else TRUE


def disjoin(*formulas: Formula) -> Formula:
    return negate(conjoin(*map(negate, formulas)))


def iff(left: Formula, right: Formula) -> Formula:
    for known, other in (left, right), (right, left):
        if known is TRUE or known is FALSE:
            return other if known is TRUE else negate(other)
    if isinstance(right, Test | Fact) and _subject(left) == _subject(right):
        return _merge(np.equal, left, right)
    return Iff(left, right)


def _subject(formula: Formula) -> object:
    """Look-ups with the same subject can be merged."""
    if isinstance(formula, Test):
        return formula.term
    return formula.variable if isinstance(formula, Fact) else formula


def _merge(operation: np.ufunc, left: Formula, right: Test | Fact) -> Formula:
    assert isinstance(left, Test | Fact)
    mask = operation(truths(left.mask), truths(right.mask)).tobytes()
    return look_up(right.term, mask) if isinstance(right, Test) else fact(right.variable, mask)


def count(var: Var, body: Formula, counter: Counter = SOME) -> Formula:
    if body is FALSE or not len(var.domain) or counter == Counter(0):
        return constant(counter.accepts(0))
    if body is TRUE:
        return constant(counter.accepts(counter.reduce(np.array(len(var.domain)))))
    return Count(var, body, counter)


def guess(colourings: Iterable[Var], body: Formula) -> Formula:
    used = tuple(var for var in colourings if var in body.free)
    return Guess(used, body) if used else body


def rebuild(formula: Formula, change: Callable[[Formula], Formula]) -> Formula:
    """The same connective or binder over changed parts."""
    match formula:
        case Not(operand):
            return negate(change(operand))
        case And(operands):
            return conjoin(*map(change, operands))
        case Iff(left, right):
            return iff(change(left), change(right))
        case Count(var, body, counter):
            return count(var, change(body), counter)
        case Guess(colourings, body):
            return guess(colourings, change(body))
        case Property():
            return replace(formula, vertices=change(formula.vertices), edges=change(formula.edges))
    return formula


def substitute(formula: Formula, values: Mapping[Var, Term]) -> Formula:
    """Put terms for free variables. No term may hold a variable that is bound where it lands."""

    def put(term: Term) -> Term:
        if isinstance(term, End):
            return ends(values[term.edge])[term.side] if term.edge in values else term
        return values.get(term, term) if isinstance(term, Var) else term

    def visit(part: Formula) -> Formula:
        if part.free.isdisjoint(values):
            return part
        match part:
            case Test(term, mask):
                return look_up(put(term), mask)
            case Equal(left, right):
                return equal(put(left), put(right))
            case Member(term, colouring, colour):
                return Member(put(term), colouring, colour)
            case Adjacent(tail, head, edges, directed):
                return adjacent(put(tail), put(head), edges, directed)
            case Property():
                part = replace(part, terminals=tuple(map(put, part.terminals)))
        return rebuild(part, visit)

    return visit(formula)
