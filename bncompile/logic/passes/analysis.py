"""What the passes ask about a formula: what can be checked at one element, and where a variable can lie."""

from collections.abc import Callable, Iterator, Sequence

from bncompile.logic.algebra import conjoin, conjuncts, disjoin, negate, rebuild, substitute
from bncompile.logic.formula import (
    FALSE,
    TRUE,
    Adjacent,
    And,
    Element,
    End,
    Equal,
    Fact,
    Formula,
    Not,
    Term,
    Test,
    Var,
)

_FEW_FACTS = 6
"""The size up to which a formula about named variables is read again at every element that needs it."""
_FEW_CASES = 3
MAX_COPIED = 2_000
"""A rule that copies a formula gives up if the copies would be larger than this."""


def is_local(formula: Formula, var: Var) -> bool:
    """Whether the formula can be decided at the element `var`, knowing only what lies on that element."""
    return not formula.quantified and all(_is_local_atom(part, var) for part in formula.walk() if not part.parts)


def _is_local_atom(atom: Formula, var: Var) -> bool:
    if isinstance(atom, Adjacent):
        return False
    if any(isinstance(term, End) and term.edge is not var for term in atom.terms):
        return False
    return var in atom.free or isinstance(atom, Fact) or atom is TRUE


def pins(formula: Formula, var: Var) -> tuple[Term, ...] | None:
    """Terms of which `var` must equal one if the formula holds, or None if it does not say."""
    if var not in formula.free:
        return None
    match formula:
        case Equal(left, right) if var in (left, right):
            return (right if left is var else left,)
        case And(operands):
            return min(filter(None, (pins(operand, var) for operand in operands)), key=len, default=None)
        case Not(And(operands)):
            each = [pins(negate(operand), var) for operand in operands]
            if None not in each:
                return tuple(dict.fromkeys(term for terms in each for term in terms or ()))
    return None


def candidates(formula: Formula, var: Var) -> Sequence[int]:
    """The elements that the formula's look-up leaves open for `var`."""
    for part in conjuncts(formula):
        if isinstance(part, Test) and part.term is var:
            return var.domain.possible(part.mask)
    return range(len(var.domain))


def instances(formula: Formula, var: Var) -> Iterator[tuple[int, Formula]]:
    """Each element that may satisfy the formula, with the formula as it reads there."""
    for element in candidates(formula, var):
        if (instance := substitute(formula, {var: Element(var.domain, element)})) is not FALSE:
            yield element, instance


def split(formula: Formula, belongs: Callable[[Formula], bool]) -> tuple[Formula, Formula]:
    """The conjuncts that belong, and the rest."""
    sides: dict[bool, list[Formula]] = {True: [], False: []}
    for part in conjuncts(formula):
        sides[belongs(part)].append(part)
    return conjoin(*sides[True]), conjoin(*sides[False])


def foreign_parts(binder: Formula) -> list[Formula]:
    """The largest parts of a binder's body that ignore its variables, other than a few facts."""
    foreign: dict[Formula, None] = {}
    pending = list(binder.parts)
    while pending:
        part = pending.pop()
        if part.free.isdisjoint(binder.bound):
            if part.free or part.quantified or part.size > _FEW_FACTS:
                foreign[part.operand if isinstance(part, Not) else part] = None
        elif not part.bound:
            pending += part.parts
    return list(foreign)


def by_cases(binder: Formula, simplify: Callable[[Formula], Formula]) -> Formula | None:
    """Shannon's expansion of a binder on a foreign part, if it has just a few."""
    foreign = foreign_parts(binder)
    if binder.size > MAX_COPIED or not 0 < len(foreign) <= _FEW_CASES:
        return None
    pivot = foreign[0]

    def given(value: Formula) -> Formula:
        def visit(part: Formula) -> Formula:
            if part == pivot:
                return value
            is_opaque = part.bound or (part.free.isdisjoint(binder.bound) and not isinstance(part, Not))
            return part if is_opaque else rebuild(part, visit)

        return simplify(rebuild(binder, visit))

    return disjoin(conjoin(pivot, given(TRUE)), conjoin(negate(pivot), given(FALSE)))
