"""Decides which gates a model can afford to expose, where the user has not named them.

A gate that can be observed must be tracked in every world, even where it no longer matters to the top event. That
costs tables nothing, but it takes from a decision diagram all that makes it small.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from bncompile.base.progress import note, track
from bncompile.compiler.request import Request
from bncompile.ir import Network


def costly_gates(request: Request, spared: Collection[str] = ()) -> frozenset[int]:
    """Return the exposed gates that lie inside a module which is too wide for tables, apart from those `spared`.

    Top events and the outputs of modules are never among them.
    """
    network, options = request.subject.network, request.subject.options
    candidates = set(network.gates).intersection(request.exposed).difference(request.positions(spared))
    if len(candidates) <= options.tuning.few_gates or not options.chooses_method:
        return frozenset()
    from bncompile.compiler.gates.choice import TableCost
    from bncompile.compiler.gates.modules import modules
    from bncompile.compiler.gates.netlist import flattened, sinks

    sizes = list(network.sizes)
    netlist = flattened(network.gates.values(), sizes)
    candidates.difference_update(sinks(netlist))
    costly, enclosed, limit = set[int](), set[int](), options.tuning.max_exposing_terms
    for output, module in reversed(modules(netlist, sizes).items()):
        if output in enclosed or TableCost(module, options.effort).exceeds(limit, may_search=True):
            costly.update(module.nodes.keys() - {output})
            enclosed.update(module.leaves)
    return frozenset(costly & candidates)


def is_narrow(network: Network, terms: int) -> bool:
    """Return whether each module of gates can do with so many terms, whichever gates are exposed."""
    from bncompile.compiler.gates.choice import TableCost
    from bncompile.compiler.gates.modules import modules
    from bncompile.compiler.gates.netlist import flattened

    sizes = list(network.sizes)
    parts = modules(flattened(network.gates.values(), sizes), sizes).values()
    return not any(TableCost(module).exceeds(terms, may_search=False) for module in parts)


def without(request: Request, gates: frozenset[int]) -> Request:
    """Return the request with no indicators for these gates."""
    positions = request.subject.network.positions
    return replace(
        request, targets=tuple(name for name in request.targets if positions.get(name) not in gates), hidden=gates
    )


def in_parts(request: Request) -> Iterator[Request]:
    """Yield requests that share out the targets of one question. Each costly gate is asked for alone."""
    gates = costly_gates(request, request.evidence)
    if (rest := without(request, gates)).targets:
        yield rest
    for gate in track(sorted(gates), "Asking for each gate") if gates else ():
        yield replace(request, targets=(request.subject.network.variables[gate].name,))


def affordable(request: Request) -> Request:
    """Return the request without the costly gates that no option names, and tell the user if there are any."""
    named = [*(request.observed or ()), *request.maximised, *request.tunable]
    named += () if request.subject.options.targets is None else request.targets
    if not (gates := costly_gates(request, named)):
        return request
    note(
        f"this tree is too wide to keep every gate, so the model leaves out {len(gates):,} inner ones. It has all "
        "basic events and top events. Name any other gate that you need with --targets or --observed"
    )
    return without(request, gates)
