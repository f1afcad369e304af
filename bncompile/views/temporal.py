"""Draws a temporal network as one slice, with an arc for each delay."""

from bncompile.base.units import counted
from bncompile.ir import Network
from bncompile.ir.temporal import Lagged, Role, Temporal
from bncompile.views import theme
from bncompile.views.picture import Picture
from bncompile.views.theme import Key, name, small

_KEYS = {
    Role.PLATE: Key("in every slice", theme.BLUE, theme.PALE_BLUE),
    Role.STATIC: Key("static", theme.LINE, "white"),
    Role.ANCHOR: Key("before the first slice", theme.GREEN, theme.PALE_GREEN),
    Role.TERMINAL: Key("after the last slice", theme.PURPLE, theme.PALE_PURPLE),
}
_DELAYED = Key("from an earlier slice", theme.ORANGE)


def temporal_picture(network: Network, temporal: Temporal, title: str) -> Picture:
    """Draw each variable once, and each arc that some slice has."""
    arcs = {(Lagged(parent, 0), child) for child, parents in enumerate(network.parents) for parent in parents}
    arcs |= {(parent, transition.child) for transition in temporal.transitions for parent in transition.parents}
    keys = [*(key for role, key in _KEYS.items() if role in temporal.roles), _DELAYED]
    count = len(network.variables)
    picture = theme.canvas(count, f"{title} · {counted(count, 'variable')}", keys, nodesep="0.4")
    for v, (variable, role) in enumerate(zip(network.variables, temporal.roles)):
        picture.node(f"v{v}", f"<{name(variable.name)}>", color=_KEYS[role].colour, fillcolor=_KEYS[role].fill)
    for (parent, delay), child in sorted(arcs):
        label = f"<{small(f' t-{delay} ', _DELAYED.colour)}>"
        style = {"label": label, "color": _DELAYED.colour, "style": "dashed"} if delay else {}
        picture.edge(f"v{parent}", f"v{child}", **style)
    return picture
