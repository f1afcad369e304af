"""Gives each decision a table for its policy, and describes the diagram for the runtime."""

from dataclasses import replace

import numpy as np

from bncompile.compiler.decisions.information import Information
from bncompile.compiler.decisions.utility import Scaled, scaled_utilities
from bncompile.compiler.request import Request
from bncompile.errors import CompileError, TooLarge
from bncompile.ir import Factor, Network, Scope
from bncompile.runtime.compiled import UTILITY, Decisions

MAX_POLICY = 1 << 22
"""The most entries in the table of one policy."""


def with_policies(request: Request) -> Request:
    """Return the request for the network in which each decision can be observed, and has a tunable table."""
    subject, network = request.subject, request.subject.network
    if UTILITY in network.positions:
        raise CompileError(f"the name {UTILITY!r} is kept for the total utility; rename that variable")
    information, factors = Information(network), list(network.factors)
    for decision, needs in information.requisite(information.order, request.exposed).items():
        factors[decision] = _uniform_policy(network, decision, needs)
    names = tuple(network.variables[decision].name for decision in information.order)
    utilities = scaled_utilities(network.utilities)
    return replace(
        request,
        subject=replace(subject, network=replace(network, factors=tuple(factors))),
        observed=None if request.observed is None else tuple(dict.fromkeys(request.observed + names)),
        tunable=tuple(dict.fromkeys(request.tunable + names)),
        builds_in_findings=False,
        decisions=_described(request, information, utilities),
        payoffs=tuple(utilities.parts),
    )


def _uniform_policy(network: Network, decision: int, needs: Scope) -> Factor:
    shape = [network.sizes[v] for v in (*needs, decision)]
    if np.prod(shape, dtype=float) > MAX_POLICY:
        raise TooLarge(
            f"the best option for {network.variables[decision].name!r} can depend on {len(needs)} variables, and a "
            f"table over them is past the limit of {MAX_POLICY:,} entries; let a state variable sum up what is known"
        )
    return Factor((*needs, decision), np.full(shape, 1 / shape[-1]))


def _described(request: Request, information: Information, utilities: Scaled) -> Decisions:
    subject, network, order = request.subject, request.subject.network, information.order
    names, needs = list(network.positions), information.requisite(order)
    affected = information.consequences(order)
    causes = {names[v]: information.causes[v] for v in sorted(affected.difference(order))}
    causes |= {query: tuple(sorted(subject.variables_read(query))) for query in request.queries}
    return Decisions(
        requisite={names[decision]: tuple(names[v] for v in needs[decision]) for decision in order},
        first_known={names[v]: place for v, place in information.first_known(order).items()},
        causes={name: tuple(names[v] for v in own if v in affected) for name, own in causes.items()},
        payoffs=utilities.payoffs,
        offset=utilities.offset,
        scale=utilities.scale,
    )
