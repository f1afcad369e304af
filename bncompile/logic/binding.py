"""Decides which variable of the network each vertex and edge carries, by one rule for every format.

An element carries the variable that its attribute `variable` names, or else its id, or else its label or any other
attribute. Where that is in doubt, the element carries none and is marked `unclear`, which is an error only if a query
asks for its value.
"""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from bncompile.base.files import FilePath
from bncompile.base.walks import reached
from bncompile.errors import CompileError
from bncompile.frontend.graphs import from_networkx, parse_topology
from bncompile.frontend.graphs.tables import with_vertices
from bncompile.frontend.text import read_text, reading
from bncompile.ir import Network
from bncompile.ir.topology import Item, Topology
from bncompile.ir.validate import suggestion
from bncompile.logic.graph import Edge, Graph, Vertex, own_graph
from bncompile.runtime.names import fold

_MAX_COMPARED = 100
"""Names are compared for typing slips on this many characters."""


def load_graph(source: Any, network: Network, encoding: str | None = None, vertices: FilePath | None = None) -> Graph:
    """Return the graph in a file or a NetworkX object or, given None, the network's topology or else its DAG."""
    if source is None:
        return own_graph(network) if network.topology is None else bind(network.topology, network)
    if isinstance(source, str | os.PathLike):
        with reading(source):
            topology = parse_topology(read_text(source, encoding), network.positions)
            return bind(with_vertices(topology, vertices, encoding), network)
    if not hasattr(source, "is_multigraph"):
        raise CompileError(f"a graph is a file name or a NetworkX graph, not a {type(source).__name__}")
    return bind(with_vertices(from_networkx(source), vertices, encoding), network)


@dataclass
class _Binding:
    """What is known so far of the variable of one element."""

    item: Item
    variable: str | None = None
    unclear: str | None = None

    @property
    def is_open(self) -> bool:
        """Whether it may yet get a variable. An empty attribute `variable` says that the element has none."""
        return not (self.variable or self.unclear or "variable" in self.item.attributes)

    def doubt(self, why: str) -> None:
        self.variable, self.unclear = None, why


def bind(topology: Topology, network: Network) -> Graph:
    """Put the network's variables on the topology."""
    positions, variables = {vertex.id: i for i, vertex in enumerate(topology.vertices)}, network.positions
    vertices, edges = [_Binding(item) for item in topology.vertices], [_Binding(item) for item in topology.edges]
    for bindings in vertices, edges:
        _bind_by_name(bindings, variables)
    _bind_by_ends(edges, variables, topology)
    bound_by_name = _carried(vertices + edges)
    labels = {binding.item.label for binding in vertices + edges}
    for bindings in vertices, edges:
        _bind_by_description(bindings, network, bound_by_name, labels)
    carried = _carried(vertices + edges)
    unclaimed, stray = [name for name in variables if name not in carried], _stray_variables(network, carried)
    _mark_possible_sharing(edges)
    for bindings in vertices, edges:
        _mark_near_misses(bindings, unclaimed, stray)
    _mark_leftover_edges(edges, network, stray)

    def contents(binding: _Binding) -> tuple[int | None, str | None, str | None, Mapping[str, str]]:
        variable = variables[binding.variable] if binding.variable else None
        return variable, binding.item.label or None, binding.unclear, binding.item.attributes

    return Graph(
        tuple(Vertex(vertex.item.id, *contents(vertex)) for vertex in vertices),
        tuple(Edge(positions[e.item.ends[0]], positions[e.item.ends[1]], *contents(e), e.item.id) for e in edges),
        topology.directed,
        is_fully_bound=not stray or topology is network.topology,
    )


def _bind_by_name(bindings: Sequence[_Binding], variables: Collection[str]) -> None:
    """Bind elements by their attribute `variable`, or else by their ids."""
    label_counts = Counter(binding.item.label for binding in bindings)
    for binding in bindings:
        item = binding.item
        if stated := item.attributes.get("variable"):
            if stated not in variables and re.fullmatch(r"\d+\.0", stated):
                stated = stated.removesuffix(".0")  # pandas writes a column of whole numbers so if it has gaps.
            if stated not in variables:
                hint = suggestion(stated, variables) or "; leave it empty for an element that never fails"
                raise CompileError(f"the network has no variable {stated!r}{hint}", line=item.line)
            binding.variable = stated
        elif item.id in variables and not (item.ends and item.id.isdecimal()):
            # A label that several elements share is a class, and no rival to the id.
            if item.label != item.id and item.label in variables and label_counts[item.label] == 1:
                binding.doubt(_rivals([item.id, item.label]))
            else:
                binding.variable = item.id


def _bind_by_ends(edges: Sequence[_Binding], variables: Collection[str], topology: Topology) -> None:
    """Bind each edge to the variable `source-target`, unless a parallel edge could claim that too."""
    claims: dict[str, list[_Binding]] = {}
    carried = _carried(edges)
    labels = {vertex.id: vertex.label for vertex in topology.vertices}
    for edge in edges:
        pairs = [edge.item.ends, tuple(labels[end] for end in edge.item.ends)]
        if not topology.directed:
            pairs += [pair[::-1] for pair in pairs]
        for name in dict.fromkeys(map("-".join, pairs)):
            if edge.is_open and name in variables and name not in carried:
                claims.setdefault(name, []).append(edge)
    for name, claimants in claims.items():
        for edge in claimants:
            if len(claimants) > 1:
                edge.doubt(f"and a parallel edge could both carry {name!r}")
            elif edge.variable:
                edge.doubt(_rivals([edge.variable, name]))
            elif edge.is_open:
                edge.variable = name


def _bind_by_description(
    bindings: Sequence[_Binding], network: Network, carried: Collection[str], labels: Collection[str]
) -> None:
    """Bind elements by their labels and other attributes, to variables that are not yet `carried`.

    An attribute that holds one of the `labels` refers to the element with that label, and binds nothing.
    """
    unclaimed = {name for name in network.positions if name not in carried}
    # Beside elements that are bound by name, an attribute that names one of their causes may be a mere remark.
    certain = _stray_variables(network, carried) if _carried(bindings) else unclaimed
    open_bindings = [binding for binding in bindings if binding.is_open]
    binding_attributes: set[str] = set()
    for binding in open_bindings:
        naming = {
            key: text
            for key, text in _descriptions(binding.item).items()
            if text in unclaimed and (key == "label" or text not in labels)
        }
        binding_attributes.update(naming)
        names = sorted(set(naming.values()))
        if len(names) > 1:
            binding.doubt(_rivals(names))
        elif names and names[0] not in certain:
            binding.doubt(f"may or may not carry the variable {names[0]!r}, which it mentions")
        elif names:
            binding.variable = names[0]
    # Labels are free text, but any other attribute that holds variables should hold nothing else.
    for binding in open_bindings:
        for key, text in binding.item.attributes.items():
            if binding.is_open and text and key != "label" and key in binding_attributes:
                binding.doubt(f"has {key} = {text!r}, which is no variable that it could carry")


def _descriptions(item: Item) -> dict[str, str]:
    """Return the attributes that may name a variable. A number is a weight or a length, unless it labels a vertex."""
    return {
        key: text for key, text in item.attributes.items() if not text.isdecimal() or (key == "label" and not item.ends)
    }


def _mark_near_misses(bindings: Sequence[_Binding], unclaimed: Iterable[str], stray: Collection[str]) -> None:
    """Mark the elements that miss a variable by a hair, since they would silently never fail.

    A name is a near miss if it differs from an `unclaimed` variable only in case and punctuation or, beside elements
    that are bound, by one typing slip from a `stray` variable.
    """
    has_bound_peers = bool(_carried(bindings))
    spelled_alike = {_squash(name): name for name in unclaimed}
    one_slip_away = {slip: name for name in stray for slip in _slips(name)} if has_bound_peers else {}
    if not spelled_alike:
        return
    for binding in bindings:
        item = binding.item
        names = [item.id, *_descriptions(item).values(), "-".join(item.ends), "-".join(item.ends[::-1])]
        for name in names:
            if not binding.is_open or not _squash(name) or name.isdecimal():
                continue
            slips = _slips(name) if one_slip_away and name in (item.id, item.label) else []
            near = [spelled_alike.get(_squash(name)), *map(one_slip_away.get, slips)]
            if meant := next(filter(None, near), None):
                binding.doubt(f"may or may not carry the variable {meant!a}, since it goes by {name!a}")


def _mark_possible_sharing(edges: Sequence[_Binding]) -> None:
    """Mark the edges that mention the variable of another edge, since links that fail together do share one."""
    carried = _carried(edges)
    for edge in edges:
        for text in _descriptions(edge.item).values():
            if edge.is_open and text in carried:
                edge.doubt(f"may or may not carry the variable {text!r}, which it mentions")


def _mark_leftover_edges(edges: Sequence[_Binding], network: Network, stray: Iterable[str]) -> None:
    """Where edges are named after their variables, mark those that match none, if a variable is left over too."""
    states = {variable.name: variable.states for variable in network.variables}
    states_of_links = {states[name] for name in _carried(edges)}
    leftover = next((name for name in stray if states[name] in states_of_links), None)
    if leftover is None:
        return
    for name_of in attrgetter("item.id"), attrgetter("item.label"):
        if any(edge.variable == name_of(edge) for edge in edges):
            for edge in edges:
                if edge.is_open and name_of(edge):
                    edge.doubt(f"goes by {name_of(edge)!r}, which is no variable, while nothing carries {leftover!r}")


def _squash(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


def _slips(name: str) -> list[str]:
    """Return the name, whole and without each of its letters. Two names that are one slip apart share one of these."""
    letters = _squash(name)[:_MAX_COMPARED]
    return [letters[:i] + letters[i + 1 :] for i in range(len(letters) + 1)] if len(letters) > 1 else []


def _rivals(names: Iterable[str]) -> str:
    return f"could carry the variable {' or '.join(map(repr, names))}"


def _carried(bindings: Iterable[_Binding]) -> set[str]:
    return {binding.variable for binding in bindings if binding.variable}


def _stray_variables(network: Network, carried: Collection[str]) -> dict[str, None]:
    """Return, in order, the variables that are neither carried nor a cause of one that is."""
    starts = {network.positions[name] for name in carried}
    relevant = reached(starts, network.parents.__getitem__) if network.directed else starts
    return {name: None for name, position in network.positions.items() if position not in relevant}
