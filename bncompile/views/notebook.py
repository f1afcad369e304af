"""How networks, plans and circuits show themselves in Jupyter: as a picture, or as a line that says why not."""

import html
from collections.abc import Callable

from bncompile.base.display import Bundle
from bncompile.base.units import counted
from bncompile.circuit.public import ArithmeticCircuit
from bncompile.errors import CompileError, TooLarge
from bncompile.ir import Network
from bncompile.planner import Plan
from bncompile.views.circuit import circuit_picture
from bncompile.views.network import Beliefs, network_picture
from bncompile.views.picture import Picture
from bncompile.views.rendering import inline_svg
from bncompile.views.risk import Risks
from bncompile.views.temporal import temporal_picture
from bncompile.views.topology import topology_picture
from bncompile.views.tree import BagTree, tree_picture

_MAX_NODES = 1500
"""A larger picture is not drawn unasked, since showing a value should never keep a notebook waiting."""


def bundle_of(value: Network | Plan | ArithmeticCircuit) -> Bundle:
    """Return the forms in which a notebook may show a value, by their MIME types."""
    if isinstance(value, Network):
        return _network_bundle(value)
    return _plan_bundle(value) if isinstance(value, Plan) else _circuit_bundle(value)


def _network_bundle(network: Network) -> Bundle:
    """Show the structure alone, since posteriors would need a compilation."""
    shown = range(len(network.variables))
    summary = f"<Network {network.name!r}: {counted(len(shown), 'variable')}>"
    if (temporal := network.temporal) is not None:
        return _bundle(summary, len(shown), lambda: temporal_picture(network, temporal, network.name))
    if (topology := network.topology) is not None:
        risks = Risks(counted(len(topology.edges), "edge"), {})
        return _bundle(summary, len(topology.vertices), lambda: topology_picture(topology, risks, network.name))
    return _bundle(summary, len(shown), lambda: network_picture(network, shown, (), Beliefs(), network.name))


def _plan_bundle(plan: Plan) -> Bundle:
    tree = BagTree.of_plan(plan, plan.names or [str(v) for v in range(len(plan.problem.sizes))])
    summary = f"<Plan by {plan.planner}: {counted(len(tree.bags), 'bag')}, width {plan.width}>"
    return _bundle(summary, len(tree.bags), lambda: tree_picture(tree, plan.planner))


def _circuit_bundle(circuit: ArithmeticCircuit) -> Bundle:
    title, blocks = ", ".join(circuit.queries) or circuit.compiled.name, len(circuit.variant.circuit.sparse.sizes)
    return _bundle(repr(circuit), blocks, lambda: circuit_picture(circuit, title))


def _bundle(summary: str, nodes: int, picture: Callable[[], Picture]) -> Bundle:
    """Return a summary with the picture, or with the reason why there is none."""
    try:
        if nodes > _MAX_NODES:
            raise TooLarge("it is too large to draw unasked; use bncompile.draw")
        return {"text/plain": summary, "image/svg+xml": inline_svg(picture())}
    except CompileError as error:
        note = f"<code>{html.escape(summary)}</code><br><small>No picture: {html.escape(str(error))}</small>"
        return {"text/plain": summary, "text/html": note}
