"""Reads the temporal part of a Netica network: the `delays` of each node's links, and its `persist`.

The file has one table for each node, and none for the first slices. There, a parent from before slice 0 is taken to be
in each of its states with equal probability.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from bncompile.base.walks import reached
from bncompile.errors import CompileError
from bncompile.frontend.attributes import Attribute
from bncompile.frontend.builder import Family
from bncompile.ir import Floats, Network
from bncompile.ir.temporal import Lagged, Role, Temporal, Transition

_DURATION = re.compile(r"(?:\d{1,9}\.?\d{0,20}|\.\d{1,20})(?:[eE][+-]?\d\d?)?")


class Delays:
    """Collects the tables of the later slices, while the reader builds the first. `persists` has one for each node."""

    def __init__(self, persists: Sequence[Attribute]) -> None:
        lasting = {v: persist for v, persist in enumerate(persists) if persist.text.strip("() ").upper() != "INFINITY"}
        durations = {v: _durations(persist, "persist") for v, persist in lasting.items() if persist.items()}
        distinct = {duration for own in durations.values() for duration in own}
        if len(distinct) > 1 or 0 in distinct:
            cause = "the nodes must all persist for the same time, which is one slice; expand the network in Netica"
            raise CompileError(cause, line=persists[max(durations)].line)
        self._slice = distinct.pop() if distinct else Fraction(1)
        self._changing = set(durations)
        self._transitions: list[Transition] = []

    def first_slice(self, family: Family, delays: Attribute, table: Floats) -> tuple[Family, Floats]:
        """Returns a node's family and table in slice 0, and keeps those of the later slices."""
        slices = [duration / self._slice for duration in _durations(delays, "delay")]
        if not any(slices):
            return family, table
        if len(slices) != len(family.parents) or any(count.denominator != 1 for count in slices):
            raise family.fault("needs one delay for each parent, each a whole number of temporal slices", delays.line)
        *scope, child = family.scope
        parents = [Lagged(v, int(count)) for v, count in zip(scope, slices)]
        self._changing.update([child], (v for v, delay in parents if delay))

        def from_slice(start: int) -> Transition:
            missing = tuple(axis for axis, parent in enumerate(parents) if parent.delay > start)
            return Transition(child, start, tuple(p for p in parents if p.delay <= start), table.mean(missing))

        self._transitions += map(from_slice, {delay for _, delay in parents if delay})
        first = from_slice(0)
        return replace(family, scope=(*(v for v, _ in first.parents), child)), first.table

    def applied(self, network: Network) -> Network:
        """Returns the temporal network. A node is static unless it, or an ancestor, persists or has a delayed link."""
        if not self._changing:
            return network
        children: list[list[int]] = [[] for _ in network.variables]
        for child, parents in enumerate(network.parents):
            for parent in parents:
                children[parent].append(child)
        plate = reached(self._changing, children.__getitem__)
        roles = tuple(Role.PLATE if v in plate else Role.STATIC for v in range(len(children)))
        return replace(network, temporal=Temporal(roles, tuple(self._transitions)))


def _durations(field: Attribute, what: str) -> list[Fraction]:
    for item in field.items():
        if not _DURATION.fullmatch(item):
            raise CompileError(f"the temporal {what} {item[:50]!r} must be written as a number", line=field.line)
    return list(map(Fraction, field.items()))
