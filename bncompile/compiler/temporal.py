"""Compiles a temporal network as one slice, whatever the length of its sequences.

A slice is an ordinary network, with copies of what it reads from the past, and with two more variables whose
indicators are tables: the belief that comes in and the belief that goes out. The first few slices have other tables
than the rest, and so circuits of their own.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bncompile.compiler.exposure import affordable
from bncompile.compiler.lowering import FactorGraph, ancestral, lower
from bncompile.compiler.noisy_max import is_factored
from bncompile.compiler.options import Options
from bncompile.compiler.packaging import packaged
from bncompile.compiler.pipeline import Compilation
from bncompile.compiler.platforms import NUMPY, Platform
from bncompile.compiler.request import Request
from bncompile.compiler.subject import Subject
from bncompile.errors import TooLarge
from bncompile.ir import Factor, Network, Variable
from bncompile.ir.factors import AnyFactor
from bncompile.ir.temporal import Lagged, Role, Temporal, Transition, needs_unrolling
from bncompile.runtime.compiled import Compiled, Timeline

MAX_BELIEF = 1 << 20
"""The most cells in a belief."""
_SMALL_BELIEF, _SMALL_GROWTH = 256, 4
"""Static variables and anchors that no later slice reads are carried along while the belief has no more cells than
the first of these, or grows by no more than the second."""
_MAX_EXPANDED = 1 << 16
"""A noisy-MAX node up to this size becomes a table, since hidden variables would stand in the way of decoding."""
_BEFORE, _AFTER = "(belief before)", "(belief after)"


def compilation_of(source: Any, options: Options, platform: Platform = NUMPY) -> Compilation:
    """Return the compilation of a network that may be temporal."""
    subject = Subject.read(source, options)
    if subject.network.temporal is None:
        return Compilation(affordable(Request.of(subject)), platform=platform)
    return TemporalCompilation(Interface.of(subject), platform)


@dataclass(frozen=True)
class Interface:
    """What passes from one slice to the next. `request` is for the network's first slice, as an ordinary network."""

    request: Request
    temporal: Temporal
    carries_targets: bool
    """Whether the targets were asked for by name, and so must be known in every slice whatever that costs."""
    fitted: frozenset[int] = frozenset()
    """The variables whose tables are parameters. Each slice's circuit then has its own, so such a model is not kept."""

    @classmethod
    def of(cls, subject: Subject) -> "Interface":
        options, temporal = subject.options, subject.network.temporal
        assert temporal is not None
        for option in "query", "tunable", "map", "decomposition":
            if getattr(options, option):
                raise needs_unrolling(f"--{option}")
        return cls(
            Request.of(replace(subject, network=replace(subject.network, temporal=None))),
            temporal,
            options.targets is not None,
        )

    @property
    def network(self) -> Network:
        return self.request.subject.network

    @cached_property
    def needed(self) -> list[int]:
        """The exposed variables, and their ancestors in any slice."""
        found = ancestral(self.network, self.request.exposed)
        while True:
            known = set(found)
            read = {v for own in self.temporal.transitions if own.child in known for v, _ in own.parents}
            if read <= known:
                return found
            found = ancestral(self.network, known | read)

    @cached_property
    def carried(self) -> list[Lagged]:
        """The axes of the belief, as seen from the slice that puts it out."""
        roles, needed, reach = self.temporal.roles, set(self.needed), dict[int, int]()
        replaced = self.temporal.in_force(1)
        read = [parent for own in self.temporal.transitions if own.child in needed for parent in own.parents]
        for v in needed.intersection(self.temporal.having(Role.PLATE, Role.TERMINAL)).difference(replaced):
            read += [Lagged(parent, 0) for parent in self.network.parents[v]]
        for v, delay in read:
            reach[v] = max(reach.get(v, 0), delay, roles[v] in (Role.STATIC, Role.ANCHOR))
        named = self.request.positions(self.request.targets) if self.carries_targets else ()
        sizes = self.network.sizes
        optional = [v for v in self.request.exposed if roles[v] in (Role.STATIC, Role.ANCHOR) and v not in reach]
        reach |= dict.fromkeys(set(named).intersection(optional), 1)
        bits = sum(count * math.log2(max(sizes[v], 2)) for v, count in reach.items() if sizes[v] > 1 or count > 1)
        if bits > math.log2(MAX_BELIEF):
            raise TooLarge(
                f"what a slice passes on to the next has about 2^{bits:.0f} joint states, past the limit of "
                f"{MAX_BELIEF:,}; prune with --targets and --observed, or take a few slices with --unroll N"
            )
        room = math.log2(min(max(_SMALL_BELIEF, _SMALL_GROWTH * 2**bits), MAX_BELIEF))
        for v in optional:
            if v not in reach and bits + math.log2(sizes[v]) <= room:
                reach[v], bits = 1, bits + math.log2(sizes[v])
        return [Lagged(v, age) for v, count in sorted(reach.items()) for age in range(count)]

    @cached_property
    def first_only(self) -> set[int]:
        """The static variables and anchors that are not carried."""
        return set(self.temporal.having(Role.STATIC, Role.ANCHOR)).difference(v for v, _ in self.carried)


class SliceCompilation(Compilation):
    """The circuit of slice `number`. Its variables are the network's, the two beliefs, and the past in that order."""

    def __init__(self, interface: Interface, number: int, platform: Platform, has_terminals: bool = True) -> None:
        self._interface, self._number = interface, number
        network, temporal, request = interface.network, interface.temporal, interface.request
        count, carried = len(network.variables), interface.carried
        past = {Lagged(v, age + 1): count + 2 + i for i, (v, age) in enumerate(carried)}
        self._positions = past | {Lagged(v, 0): v for v in range(count)}
        # After slice 0, a variable that does not change is itself an axis of the belief that comes in.
        before = [
            v if number and temporal.roles[v] is not Role.PLATE else past[Lagged(v, age + 1)] for v, age in carried
        ]
        self._joints = {count: tuple(before), count + 1: tuple(self._positions[axis] for axis in carried)}
        self._absent = (interface.first_only if number else set()).union(
            () if has_terminals else temporal.having(Role.TERMINAL)
        )

        cells = tuple(map(str, range(math.prod(network.sizes[v] for v, _ in carried))))
        variables = [*network.variables, Variable(_BEFORE, cells), Variable(_AFTER, cells)]
        variables += [Variable(axis.name(network.variables), network.variables[axis.variable].states) for axis in past]
        factors = tuple(self._factor(v, len(variable.states)) for v, variable in enumerate(variables))
        subject = replace(request.subject, network=Network(tuple(variables), factors, network.name))
        observed = (*(network.variables[v].name for v in request.exposed), _BEFORE)
        self.tuned = sorted(interface.fitted - self._given - self._absent)
        tunable = tuple(network.variables[v].name for v in self.tuned)
        super().__init__(Request(subject, (*request.targets, _AFTER), observed, tunable, ()), platform=platform)

    def _factor(self, v: int, size: int) -> AnyFactor:
        """A variable that the slice lacks is certain, and so weighs nothing. Those of a belief get a placeholder."""
        network = self._interface.network
        if v >= len(network.variables) or v in self._given:
            return Factor((v,), np.full(size, 1 / size))
        if v in self._absent:
            return Factor((v,), np.eye(1, size)[0])
        if transition := self._transitions.get(v):
            return Factor((*(self._positions[parent] for parent in transition.parents), v), transition.table)
        factor = network.factors[v]
        return factor if is_factored(factor, _MAX_EXPANDED) else Factor(factor.scope, network.table(v))

    @cached_property
    def _transitions(self) -> dict[int, Transition]:
        in_force = self._interface.temporal.in_force(self._number)
        return {v: in_force[v] for v in self._interface.needed if v in in_force}

    @cached_property
    def _given(self) -> frozenset[int]:
        """The variables whose joint is the belief that comes in."""
        before, _ = self._joints.values()
        return frozenset(before)

    @cached_property
    def factors(self) -> FactorGraph:
        """The beliefs take the place of the placeholders."""
        axes = {v for scope in self._joints.values() for v in scope}
        graph = lower(self.network, axes.union(self.request.exposed), self.tuned, whole=axes)
        placeholders = self._given.union(self._joints)
        factors = [factor for factor in graph.factors if factor.scope[-1] not in placeholders]
        # A slice may only pass a belief on, but a circuit is built from at least one table.
        factors = factors or [Factor((v,), np.ones(graph.sizes[v])) for v in self._given]
        past = range(max(self._joints) + 1, len(self.network.variables))
        return replace(
            graph,
            variables=tuple(v for v in graph.variables if v not in self._joints),
            factors=tuple(factors),
            directed=False,
            determined=graph.determined.union(past),
            joints={belief: tuple(v for v in own if graph.sizes[v] > 1) for belief, own in self._joints.items()},
        )

    @property
    def lightest(self) -> float:
        """A bound on the log of the least weight, other than zero, that the fixed tables give to a world."""
        tables = (factor.table for factor in self.factors.factors if factor.scope[-1] not in self.tuned)
        return math.fsum(math.log(table[table > 0].min(initial=1)) for table in tables)


class TemporalCompilation(SliceCompilation):
    """Its plan is that of the slice which repeats, and its model has the circuits of the earlier ones too."""

    def __init__(self, interface: Interface, platform: Platform = NUMPY) -> None:
        super().__init__(interface, interface.temporal.starts[-1], platform)
        self.whole = replace(interface.network, temporal=interface.temporal)

    @cached_property
    def stages(self) -> list[SliceCompilation]:
        """One for each slice at which something changes."""
        early = self._interface.temporal.starts[:-1]
        return [*(SliceCompilation(self._interface, number, self.platform) for number in early), self]

    @cached_property
    def compiled(self) -> Compiled:
        interface, temporal = self._interface, self._interface.temporal
        variables, exposed = interface.network.variables, interface.request.exposed
        terminals = tuple(variables[v].name for v in exposed if temporal.roles[v] is Role.TERMINAL)
        # Summed over, a terminal that is not observed changes nothing. Maximised over, it would.
        unfinished = [
            SliceCompilation(interface, number, self.platform, False) for number in temporal.starts if terminals
        ]
        timeline = Timeline(
            starts=temporal.starts,
            lightest=tuple(stage.lightest for stage in self.stages),
            carried=tuple(axis.name(variables) for axis in interface.carried),
            first_only=tuple(variables[v].name for v in exposed if v in interface.first_only),
            terminals=terminals,
        )
        variants = tuple(stage.variant for stage in (*self.stages, *unfinished))
        pruned = tuple(variables[v].name for v in sorted(set(range(len(variables))).difference(exposed)))
        compiled = packaged(self.request, variants, self.plan, self.platform.costs)
        return compiled._replace(pruned=pruned, tables=None, failures=None, timeline=timeline)
