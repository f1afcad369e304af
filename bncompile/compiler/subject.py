"""Reads all that a compilation takes from files. Each is read once, so any of them may be a pipe."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from bncompile.compiler.options import Options
from bncompile.errors import CompileError
from bncompile.frontend import read_text
from bncompile.frontend.formats import network_from
from bncompile.frontend.text import reading
from bncompile.ir import Network
from bncompile.planner import Decomposition, Problem, read_td, validate
from bncompile.runtime.vocabulary import Vocabulary

if TYPE_CHECKING:
    from bncompile.logic import Gating, Group, Query, Source


@dataclass(frozen=True)
class Subject:
    """A network with its queries and its options. `source` is what the caller gave for the network."""

    source: Any
    options: Options
    network: Network
    queries: "dict[str, Query]"
    decomposition: Decomposition | None
    gating: "Gating | None" = None
    """The hidden gates that parts of the queries have become."""
    query_sources: "Sequence[Source]" = ()

    @classmethod
    def read(cls, source: Any, options: Options) -> "Subject":
        network = network_from(source, options.reading)
        if network.is_structure:
            raise CompileError("this network is a structure without tables; give it some, or fit them to cases")
        queries, gating, query_sources = _read_queries(network, options)
        return cls(source, options, network, queries, _read_decomposition(options), gating, query_sources)

    @cached_property
    def states(self) -> dict[str, tuple[str, ...]]:
        """The states of each variable, and then of each query."""
        variables = {variable.name: variable.states for variable in self.network.variables}
        return variables | {name: query.states for name, query in self.queries.items()}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.states, queries=self.queries)

    def variables_read(self, *names: str) -> frozenset[int]:
        """Return the network variables on which some variables or queries directly depend."""
        queries = tuple(name for name in names if name in self.queries)
        variables = frozenset(self.network.positions[name] for name in names if name not in self.queries)
        if not queries:
            return variables
        read = self.gates_of(queries) or self.group(queries).variables
        return variables.union(self.gating.visible(read) if self.gating else read)

    def gates_of(self, queries: Sequence[str]) -> dict[int, str]:
        """Return the queries by their hidden gates if they all have one, and otherwise nothing."""
        gates = {gate: name for name in queries if (gate := self.queries[name].gate) is not None}
        return gates if len(gates) == len(queries) else {}

    @cached_property
    def extended_network(self) -> Network:
        """The network with the hidden gates of its queries."""
        return self.gating.extended(self.network) if self.gating else self.network

    @cached_property
    def group(self) -> "Callable[[tuple[str, ...]], Group]":
        """Returns the queries with these names, translated together. It remembers the last group."""
        from bncompile.logic import Group

        return lru_cache(1)(lambda names: Group([self.queries[name] for name in names]))

    def check_decomposition(self, problem: Problem, names: Sequence[str]) -> None:
        """Check a decomposition that came from a file, so that an error can name the file and the variables."""
        if self.decomposition is not None and isinstance(path := self.options.decomposition, str | os.PathLike):
            with reading(path):
                validate(self.decomposition, problem, names)


def _read_queries(network: Network, options: Options) -> "tuple[dict[str, Query], Gating | None, list[Source]]":
    if not options.queries:
        if options.graph is not None:
            raise CompileError("--graph says what queries speak of, so it needs a --query")
        return {}, None, []
    from bncompile import logic

    sources = [
        logic.Source(entry, None)
        if isinstance(entry, str) and "=" in entry and not os.path.exists(entry)
        else logic.Source(read_text(entry, options.encoding), os.fspath(entry))
        for entry in options.queries
    ]
    graph = logic.load_graph(options.graph, network, options.encoding, options.vertices)
    # Gates need tables of probabilities, and a user's decomposition would have no place for them.
    may_have_gates = network.directed and network.normalised and options.decomposition is None
    gating = logic.Gating(network) if may_have_gates else None
    return logic.parse_queries(sources, network, graph, gating), gating, sources


def _read_decomposition(options: Options) -> Decomposition | None:
    given = options.decomposition
    if given is None or isinstance(given, Decomposition):
        return given
    return read_td(read_text(given, options.encoding), os.fspath(given))
