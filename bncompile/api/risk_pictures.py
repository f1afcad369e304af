"""Works out the risks that the picture of a topology or a fault tree shows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bncompile.api.reliability import TopEvent, model_for
from bncompile.compiler.exposure import costly_gates
from bncompile.compiler.lowering import ancestral
from bncompile.compiler.request import Request, variables_named
from bncompile.errors import CompileError, TooLarge
from bncompile.ir import Network, Scope
from bncompile.runtime.compiled import TRUTH_STATES
from bncompile.runtime.labels import Marginals
from bncompile.views.fault_tree import fault_tree_picture
from bncompile.views.picture import Picture
from bncompile.views.risk import Measure, Risks
from bncompile.views.theme import numbers
from bncompile.views.topology import topology_picture

_IMPORTANCE = "Fussell-Vesely importance for {} = {}"


def is_system(network: Network) -> bool:
    return network.topology is not None or network.is_fault_tree


def risk_picture(request: Request, of: Any, title: str) -> Picture:
    """Draw the risks to a top event, which is `of` or else the first query or the top gate.

    A topology with no query shows how likely each part is to be down.
    """
    request, tops = _with_tops(request, of)
    network = request.subject.network
    if network.topology is not None:
        return topology_picture(network.topology, _topology_risks(request, tops), title)
    shown = ancestral(network, request.subject.variables_read(tops[0]))
    return fault_tree_picture(network, shown, _tree_risks(request, tops[0], shown), title)


def risk_measure(request: Request, of: Any) -> Measure:
    """Return what that picture measures, for the page, which works out the figures itself under any findings."""
    request, tops = _with_tops(replace(request, evidence={}), of)
    network = request.subject.network
    components = {name: state for name, state in network.failed.items() if name not in network.own_failures}
    if network.topology is None:
        gates = {network.variables[v].name: "true" for v in network.gates}
        return _importance_measure(tops[0], "true", components | gates)
    if len(tops) == 1:
        return _importance_measure(tops[0], _bad_state(request, tops[0]).state, components)
    return _probability_measure(request, tops)[0]


def _with_tops(request: Request, of: Any) -> tuple[Request, tuple[str, ...]]:
    """Return the top events, and the request with every target. Targets pick the top, and all below it is coloured."""
    subject = request.subject
    tops = variables_named([of], subject, "--of") if of is not None else _default_tops(request)
    if any(subject.states[top] != TRUTH_STATES for top in tops):
        raise CompileError(f"--of: the view 'risk' needs a gate or a query that is true or false, and not {of!r}")
    if not is_system(subject.network):
        raise CompileError("the view 'risk' is of a topology or a fault tree; for this network, use --show network")
    return replace(request, targets=tuple(subject.states)), tops


def _default_tops(request: Request) -> tuple[str, ...]:
    subject, network = request.subject, request.subject.network
    if network.is_fault_tree:
        return (network.variables[_top_gate(network, request.positions(request.targets))].name,)
    pairs = [name for name in request.targets if name in subject.queries and subject.states[name] == TRUTH_STATES]
    families = (members for members in subject.vocabulary.families.values() if pairs and pairs[0] in members)
    return tuple(next(families, pairs[:1]))


def _top_gate(network: Network, targets: Scope) -> int:
    """Return the variable with the most below it, among the targets that no other target reads."""
    candidates = targets or range(len(network.variables))
    inputs = {parent for v in candidates for parent in network.parents[v]}
    return max(sorted(set(candidates) - inputs), key=lambda v: len(ancestral(network, [v])))


def _topology_risks(request: Request, tops: tuple[str, ...]) -> Risks:
    if len(tops) == 1:
        return _importances(_bad_state(request, tops[0]))
    measure, posteriors = _probability_measure(request, tops)
    figures = {name: posteriors[name][state] for name, state in measure.states.items()}
    by_element = {element: figures[member] for element, member in measure.members.items()}
    return (
        Risks(measure.caption, {}, by_element)
        if measure.is_of_vertices
        else Risks(measure.caption, by_element or figures)
    )


def _probability_measure(request: Request, members: tuple[str, ...]) -> tuple[Measure, Marginals]:
    """Measure each element by its own member of a family of queries, such as `cut(Bonn)`, in the rarer state.

    With no such `members`, measure how likely it is to be down. Returns the posteriors too.
    """
    network = request.subject.network
    names = members or tuple(network.failed)
    posteriors = model_for(request, names).marginals(request.evidence, names)
    if not members:
        return Measure("probability of being down", network.failed), posteriors
    state = min(posteriors[members[0]], key=lambda state: sum(posterior[state] for posterior in posteriors.values()))
    caption = f"probability that {members[0].partition('(')[0]} = {state}"
    elements = {name.partition("(")[2][:-1]: name for name in members}
    vertices = {vertex.id for vertex in network.topology.vertices} if network.topology else set()
    return Measure(caption, dict.fromkeys(members, state), None, elements, elements.keys() <= vertices), posteriors


def _importance_measure(top: str, state: str, failed: Mapping[str, str]) -> Measure:
    return Measure(_IMPORTANCE.format(top, state), failed, (top, state))


def _tree_risks(request: Request, top: str, shown: list[int]) -> Risks:
    """Gates that are cheap to keep are ranked as components too. A tree that is too hard is drawn without figures."""
    network, names = request.subject.network, list(request.subject.network.positions)
    request = replace(request, targets=tuple(names[v] for v in shown))
    gates = set(network.gates).intersection(shown) - costly_gates(request, [top, *request.evidence])
    failed = {**network.failed, **{names[v]: "true" for v in sorted(gates)}}
    subject = replace(request.subject, network=replace(network, failed=failed))
    try:
        event = TopEvent.for_importance(replace(request, subject=subject), top, None)
        risks = _importances(event)
    except TooLarge:
        return Risks("too large for probabilities", {})
    chances = {name: numbers(posterior)["true"] for name, posterior in event.model.marginals(request.evidence).items()}
    return replace(risks, figures={**risks.figures, top: 1.0} if risks.figures else {}, chances=chances)


def _bad_state(request: Request, top: str) -> TopEvent:
    """Return the event that a query has the state which failures make likelier. It may say "works" or "is cut"."""
    event = TopEvent.for_importance(request, top, "true")
    rise = sum(measures["birnbaum"] for measures in event.importance().values()) if event.probability() else 0
    return event if rise >= 0 else replace(event, state="false")


def _importances(event: TopEvent) -> Risks:
    posterior = event.posterior()
    if not posterior[event.state]:
        return Risks(f"{event.name} = {event.state} cannot happen", {})
    figures = {name: measures["fussell_vesely"] for name, measures in event.importance().items()}
    return Risks(f"{_IMPORTANCE.format(event.name, event.state)}, p = {numbers(posterior)[event.state]}", figures)
