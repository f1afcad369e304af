"""Records what an output was made from, in enough detail to say later what has changed."""

import hashlib
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from bncompile.compiler.lowering import relevant
from bncompile.compiler.pipeline import Compilation
from bncompile.compiler.subject import Subject
from bncompile.ir import Factor, Gate, Network
from bncompile.ir.factors import AnyFactor
from bncompile.ir.gates import Connective
from bncompile.ir.temporal import Transition

Section = dict[str, list[str]]
"""The things of one kind by name, each with its words or its digest."""
Manifest = dict[str, Section]
"""A section for each kind of thing, such as "variable" or "option"."""

UNNAMED = ""
"""The only name in a section that has been reduced to one digest."""


def digest(*parts: object) -> list[str]:
    """Return a short digest of arrays, bytes and plain values. It explains a difference, and never detects one."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(np.ascontiguousarray(part, "<f8").data)
        else:
            hashed.update(part if isinstance(part, bytes) else ascii(part).encode())
    return [hashed.hexdigest()[:8]]


def without_names(section: Section) -> Section:
    """Return a section as one digest, for a file that has no room for all of it."""
    return section if section.keys() == {UNNAMED} else {UNNAMED: digest(section)}


def compilation_manifest(compilation: Compilation, has_labels: bool) -> Manifest:
    """Describe the network, the queries and the decomposition. Tables that no answer depends on are left out."""
    network, subject = compilation.whole, compilation.subject
    is_plain = not (subject.queries or network.temporal or network.is_diagram)
    manifest = network_manifest(network, set(relevant(network, compilation.request.exposed)) if is_plain else None)
    if has_labels:
        manifest["part"]["a label, a description or a position"] = digest(network.about, dict(network.annotations))
    if subject.decomposition is not None:
        manifest["part"]["the decomposition"] = digest(subject.decomposition)
    if subject.queries:
        manifest |= _statements(subject)
        graph = next(iter(subject.queries.values())).graph
        if not graph.is_own:
            names: dict[int | None, str] = dict(enumerate(network.positions))
            elements: list[Any] = [*graph.vertices, *graph.edges]
            named = [vars(element) | {"variable": names.get(element.variable)} for element in elements]
            manifest["part"]["the graph"] = digest(named, graph.directed)
    return manifest


def network_manifest(network: Network, needed: Collection[int] | None = None) -> Manifest:
    """Describe a network, with the tables of the `needed` variables or of all."""
    names = list(network.positions)
    later: dict[int, list[Transition]] = {}
    for transition in network.temporal.transitions if network.temporal else ():
        later.setdefault(transition.child, []).append(transition)
    manifest: Manifest = {
        "variable": {variable.name: list(variable.states) for variable in network.variables},
        "parents": {},
        "table": {},
        "gate": {},
        "potential": {},
        "utility": {own.name: digest([names[v] for v in own.scope], own.table) for own in network.utilities},
        "part": {"the network's name": digest(network.name)},
    }
    if network.failed:
        manifest["part"]["the set of components"] = digest(dict(network.failed))
    for v, factor in enumerate(network.factors):
        if not network.directed:
            manifest["potential"][f"{v + 1} ({', '.join(names[u] for u in factor.scope)})"] = digest(*_numbers(factor))
        elif needed is None or v in needed:
            transitions = later.get(v, [])
            past = [(own.start, [parent.name(network.variables) for parent in own.parents]) for own in transitions]
            role = network.temporal and network.temporal.roles[v].value, v in network.decisions
            manifest["parents"][names[v]] = digest([names[u] for u in network.arcs[v]], past, role)
            if isinstance(factor, Gate):
                manifest["gate"][names[v]] = digest(*_steps(factor.formula, names))
                manifest["table"][names[v]] = []  # So it shows when a table and a gate take each other's place.
            else:
                manifest["table"][names[v]] = digest(*_numbers(factor), *(own.table for own in transitions))
    return manifest


def _numbers(factor: AnyFactor) -> list[Any]:
    if isinstance(factor, Gate):
        return [factor.expand()]
    return [factor.table] if isinstance(factor, Factor) else [*factor.effects, factor.leak]


def _steps(formula: Connective, names: list[str]) -> Iterator[object]:
    """Yield each part of a formula after its operands, which are names or the numbers of earlier parts."""
    numbers: dict[Connective, int] = {}
    for part in formula.walk():
        operands = [numbers[own] if isinstance(own, Connective) else names[own] for own in part.operands]
        numbers[part] = len(numbers)
        yield part.operator, part.least, part.negated, operands


def _statements(subject: Subject) -> Manifest:
    """Describe each query and each definition by its text, however that is spaced."""
    from bncompile.logic.syntax.parser import parse

    manifest: Manifest = {"query": {}, "definition": {}}
    for source in subject.query_sources:
        for statement in parse(source):
            text = source.text[statement.name.span.start : statement.body.span.end]
            manifest["query" if statement.is_query else "definition"][statement.name.text] = digest(text.split())
    return manifest
