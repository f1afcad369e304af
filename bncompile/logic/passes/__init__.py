"""Rewrites a formula into an equivalent one whose automaton has fewer states."""

from dataclasses import replace
from functools import cache

from bncompile.logic.algebra import rebuild
from bncompile.logic.formula import Count, Formula, Guess, Property
from bncompile.logic.passes.properties import simplify_property
from bncompile.logic.passes.quantifiers import simplify_count, simplify_guess, unroll


def rewrite(formula: Formula) -> Formula:
    """Simplify each binder, innermost first. Afterwards every graph property has local predicates."""

    @cache
    def visit(part: Formula) -> Formula:
        if not part.quantified:
            return part
        match part:
            case Count() if (options := unroll(part)) is not None:
                return visit(options)
            case Count(var, body, counter):
                return simplify_count(var, visit(body), counter)
            case Guess(colourings, body):
                return simplify_guess(colourings, visit(body))
            case Property(vertices=vertices, edges=edges):
                return simplify_property(replace(part, vertices=visit(vertices), edges=visit(edges)))
        return rebuild(part, visit)

    return visit(formula)
