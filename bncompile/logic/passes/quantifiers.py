"""Moves quantifiers inward and removes them where it can, since each one left costs a subset construction.

The goal is a count of elements with a local predicate, whose automaton is a plain counter.
"""

from collections.abc import Sequence
from itertools import product

from bncompile.logic.algebra import (
    conjoin,
    conjuncts,
    count,
    disjoin,
    disjuncts,
    ends,
    equal,
    guess,
    look_up,
    negate,
    rebuild,
    substitute,
)
from bncompile.logic.formula import (
    SOME,
    TRUE,
    Adjacent,
    Count,
    Counter,
    Element,
    End,
    Formula,
    Guess,
    Term,
    Var,
)
from bncompile.logic.graph import EdgeDomain
from bncompile.logic.passes.analysis import MAX_COPIED, by_cases, candidates, foreign_parts, is_local, pins, split

_FEW_ELEMENTS = 4


def simplify_count(var: Var, body: Formula, counter: Counter = SOME) -> Formula:
    body, outside = split(body, lambda part: var in part.free)
    result = count(var, body, counter)
    if isinstance(result, Count):
        rules = _EXISTS_RULES if counter == SOME else _COUNT_RULES
        result = next((better for rule in rules if (better := rule(result)) is not None), result)
    if counter.accepts(0):
        return disjoin(negate(outside), result)
    return conjoin(outside, result)


def simplify_guess(colourings: Sequence[Var], body: Formula) -> Formula:
    body, outside = split(body, lambda part: not part.free.isdisjoint(colourings))
    if isinstance(body, Guess):
        inside = guess((*colourings, *body.colourings), body.body)
    elif len(options := disjuncts(body)) > 1:
        inside = disjoin(*(simplify_guess(colourings, option) for option in options))
    else:
        inside = guess(colourings, body)
    return conjoin(outside, inside)


def _one_point(node: Count) -> Formula | None:
    """`exists x: x = t and p(x)` is `p(t)`."""
    terms = pins(node.body, node.var)
    return None if terms is None else _try_each(node, terms)


def _keep_if_local(node: Count) -> Formula | None:
    return node if is_local(node.body, node.var) and not foreign_parts(node) else None


def _distribute(node: Count) -> Formula | None:
    """`exists` distributes over `or`. Beneath an `and`, that pays only if each option then has a guard."""
    for part in conjuncts(node.body):
        options = disjuncts(part)
        rest = conjoin(*(other for other in conjuncts(node.body) if other is not part))
        if len(options) > 1 and (rest is TRUE or _all_guarded(options, node)):
            return disjoin(*(simplify_count(node.var, conjoin(option, rest)) for option in options))
    return None


def _all_guarded(options: Sequence[Formula], node: Count) -> bool:
    return len(options) * node.size <= MAX_COPIED and all(
        pins(option, node.var) or any(_guard(part, node) for part in conjuncts(option)) for option in options
    )


def _over_edges(node: Count) -> Formula | None:
    """A vertex that must lie on an edge is an end of that edge, so range over the edges.

    `exists y: adj(x, y) and p(x, y)` is `exists edge e: x = tail e and p(tail e, head e) or ...`.
    """
    if 4 * node.size > MAX_COPIED:
        return None
    for part in conjuncts(node.body):
        if guard := _guard(part, node):
            rest = conjoin(*(other for other in conjuncts(node.body) if other is not part))
            on_edge = [v for v in sorted(guard.free, key=lambda v: v.serial) if _is_end(v, guard)][-3:]
            cases = []
            for chosen in product(ends(guard.var), repeat=len(on_edge)):
                values: dict[Var, Term] = dict(zip(on_edge, chosen))
                others = (equal(v, end) for v, end in values.items() if v is not node.var)
                cases.append(conjoin(*others, _substitute_outside_binders(conjoin(guard.body, rest), values)))
            body = disjoin(*cases)
            if node.var not in body.free and _is_evaluable(body):
                return simplify_count(guard.var, body, node.counter)
    return None


def _guard(part: Formula, node: Count) -> Count | None:
    """The formula as a search for an edge, with a new variable, if that edge has the counted vertex as an end.

    Only adjacency pairs vertices with edges one to one, as counting needs.
    """
    if isinstance(part, Adjacent) and node.var in part.terms:
        return edge_between(part, Var(part.edges, node.var.origin))
    if isinstance(part, Count) and part.counter == node.counter == SOME and _is_end(node.var, part):
        edge = Var(part.var.domain, node.var.origin)
        return Count(edge, substitute(part.body, {part.var: edge}))
    return None


def edge_between(atom: Adjacent, edge: Var) -> Count:
    """Adjacency as the existence of an edge, of which there is then just one."""
    tail, head = ends(edge)
    ways = [(tail, head)] if atom.directed else [(tail, head), (head, tail)]
    joins = disjoin(*(conjoin(equal(atom.tail, start), equal(atom.head, end)) for start, end in ways))
    return Count(edge, conjoin(look_up(edge, atom.edges.representatives(atom.directed)), joins))


def _is_end(vertex: Var, search: Count) -> bool:
    terms = pins(search.body, vertex)
    return isinstance(search.var.domain, EdgeDomain) and bool(terms) and set(terms or ()) <= {*ends(search.var)}


def _by_cases(node: Count) -> Formula | None:
    """Expanding pays if it leaves a local predicate."""
    if _is_quantified_over(node.body, node.var):
        return None
    return by_cases(node, _simplify_again)


def unroll(node: Count) -> Formula | None:
    """A quantifier over a few named elements is a disjunction, whose options the other rules can then prune."""
    if node.counter != SOME or is_local(node.body, node.var):
        return None
    elements = candidates(node.body, node.var)
    if len(elements) > _FEW_ELEMENTS or len(elements) == len(node.var.domain):
        return None
    return _try_each(node, [Element(node.var.domain, element) for element in elements])


def _try_each(node: Count, terms: Sequence[Term]) -> Formula | None:
    if len(terms) * node.size > MAX_COPIED:
        return None
    if any(isinstance(term, End) for term in terms) and _is_quantified_over(node.body, node.var):
        return None
    result = disjoin(*(substitute(node.body, {node.var: term}) for term in terms))
    return result if _is_evaluable(result) else None


def _simplify_again(formula: Formula) -> Formula:
    return simplify_count(formula.var, formula.body, formula.counter) if isinstance(formula, Count) else formula


def _is_quantified_over(formula: Formula, var: Var) -> bool:
    """Whether the variable occurs beneath a binder of the formula."""
    return any(part.bound and var in part.free for part in formula.walk())


def _substitute_outside_binders(formula: Formula, values: dict[Var, Term]) -> Formula:
    if not formula.quantified:
        return substitute(formula, values)
    return formula if formula.bound else rebuild(formula, lambda part: _substitute_outside_binders(part, values))


def _is_evaluable(formula: Formula) -> bool:
    """The end of an edge is known only at that edge, so an atom about it must be decidable there."""
    return all(is_local(part, term.edge) for part in formula.walk() for term in part.terms if isinstance(term, End))


_COUNT_RULES = (_keep_if_local, _over_edges, _by_cases)
_EXISTS_RULES = (_one_point, _keep_if_local, _distribute, _over_edges, _by_cases)
