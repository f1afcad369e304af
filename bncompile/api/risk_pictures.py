"""Works out the risks that the picture of a topology or a fault tree shows."""

from dataclasses import replace
from typing import Any

from bncompile.api.reliability import TopEvent, model_for
from bncompile.compiler.exposure import costly_gates
from bncompile.compiler.lowering import ancestral
from bncompile.compiler.request import Request, variables_named
from bncompile.errors import CompileError, TooLarge
from bncompile.ir import Network, Scope
from bncompile.runtime.compiled import TRUTH_STATES
from bncompile.views.fault_tree import fault_tree_picture
from bncompile.views.picture import Picture
from bncompile.views.risk import Risks
from bncompile.views.theme import numbers
from bncompile.views.topology import topology_picture


def risk_picture(request: Request, of: Any, title: str) -> Picture:
    """Draw the risks to a top event, which is `of` or else the first query or the top gate.

    A topology with no query shows how likely each part is to be down.
    """
    subject, network = request.subject, request.subject.network
    tops = variables_named([of], subject, "--of") if of is not None else _default_tops(request)
    request = replace(request, targets=tuple(subject.states))  # Targets pick the top, and all below it is coloured.
    if any(subject.states[top] != TRUTH_STATES for top in tops):
        raise CompileError(f"--of: the view 'risk' needs a gate or a query that is true or false, and not {of!r}")
    if network.topology is not None:
        return topology_picture(network.topology, _topology_risks(request, tops), title)
    if not network.is_fault_tree:
        raise CompileError("the view 'risk' is of a topology or a fault tree; for this network, use --show network")
    shown = ancestral(network, subject.variables_read(tops[0]))
    return fault_tree_picture(network, shown, _tree_risks(request, tops[0], shown), title)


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
    if tops:
        return _family_risks(request, tops)
    failed = request.subject.network.failed
    posteriors = model_for(request, failed).marginals(request.evidence, failed)
    return Risks("probability of being down", {name: posteriors[name][state] for name, state in failed.items()})


def _family_risks(request: Request, members: tuple[str, ...]) -> Risks:
    """Colour each element by its own member of a family of queries, such as `cut(Bonn)`, in the rarer state."""
    posteriors = model_for(request, members).marginals(request.evidence, members)
    state = min(posteriors[members[0]], key=lambda state: sum(posterior[state] for posterior in posteriors.values()))
    figures = {name.partition("(")[2][:-1]: posterior[state] for name, posterior in posteriors.items()}
    caption, topology = f"probability that {members[0].partition('(')[0]} = {state}", request.subject.network.topology
    is_of_vertices = topology is not None and figures.keys() <= {vertex.id for vertex in topology.vertices}
    return Risks(caption, {}, figures) if is_of_vertices else Risks(caption, figures)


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
    return Risks(
        f"Fussell-Vesely importance for {event.name} = {event.state}, p = {numbers(posterior)[event.state]}", figures
    )
