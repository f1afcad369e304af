"""The network: variables and the factors over them. Every front end builds one, and every pass trusts it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Scope = tuple[int, ...]
"""Variables, by their position in `Network.variables`."""


@dataclass(frozen=True)
class Variable:
    name: str
    states: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Factor:
    """A table with an axis per variable of its scope. In a directed network: the parents, then the child."""

    scope: Scope
    table: Floats


@dataclass(frozen=True, eq=False)
class NoisyMax:
    """A child that takes the strongest of independent effects: one from each parent, and a leak.

    State 0 of the child is the strongest. `effects[i][s]` is the distribution of the effect of parent `i` in
    its state `s`. The scope lists the parents, then the child.
    """

    scope: Scope
    effects: tuple[Floats, ...]
    leak: Floats


@dataclass(frozen=True, eq=False)
class Network:
    """A discrete graphical model, validated on construction.

    If it is `directed`, `factors[i]` belongs to `variables[i]`. If it is also `normalised`, each row of each
    table is a distribution; otherwise the tables are weights and their total may be anything.
    """

    variables: tuple[Variable, ...]
    factors: tuple[Factor | NoisyMax, ...]
    name: str = "network"
    directed: bool = True
    normalised: bool = True

    @classmethod
    def from_arrays(
        cls,
        states: Mapping[str, Sequence[str]],
        parents: Mapping[str, Sequence[str]],
        tables: Mapping[str, ArrayLike],
        name: str = "network",
    ) -> "Network":
        """A Bayesian network. Each table has an axis per parent, in order, and then one for its variable."""
        position = {variable: i for i, variable in enumerate(states)}
        variables = tuple(Variable(variable, tuple(names)) for variable, names in states.items())
        factors = tuple(
            Factor(tuple(position[u] for u in (*parents.get(v, ()), v)), np.asarray(tables[v], dtype=float))
            for v in states
        )
        return cls(variables, factors, name)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The number of states of each variable."""
        return tuple(len(variable.states) for variable in self.variables)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {variable.name: i for i, variable in enumerate(self.variables)}

    @cached_property
    def parents(self) -> tuple[Scope, ...]:
        """The parents of each variable. An undirected network has none."""
        if not self.directed:
            return ((),) * len(self.variables)
        return tuple(factor.scope[:-1] for factor in self.factors)
