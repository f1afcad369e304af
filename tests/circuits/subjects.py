"""Small models that between them have every feature of a circuit, and their answers by enumeration."""

import numpy as np

from bncompile.ir import Factor, Network, Variable
from tests.networks import enumerate_joint

QUERY = "same = value(a) = s0 <-> value(f) = s0"


def wide_network(size=6):
    """Five variables that all meet in one bag, which makes its block dense, and a loop through `a` beside them."""
    parents = {"a": "", "b": "a", "c": "a", "d": "abc", "e": "bcd", "f": "cde", "g": "bef"}
    states = {v: [f"s{k}" for k in range(2 if v in "ag" else size)] for v in parents}
    tables = {}
    for step, (v, family) in enumerate(parents.items(), 2):
        shape = [len(states[u]) for u in family + v]
        weights = (np.arange(np.prod(shape)) ** 2 * step % 101 + 1).reshape(shape)
        tables[v] = weights / weights.sum(-1, keepdims=True)
    return Network.from_arrays(states, {v: list(family) for v, family in parents.items()}, tables)


def markov_network(seed, magnitude=50.0):
    rng = np.random.default_rng(seed)
    variables = tuple(Variable(f"v{i}", ("s0", "s1", "s2")[: 1 + i % 3]) for i in range(5))
    scopes = (0, 1), (1, 2), (2, 4), (4, 1), (3,)
    factors = (Factor(s, magnitude * rng.random([len(variables[v].states) for v in s])) for s in scopes)
    return Network(variables, tuple(factors), directed=False, normalised=False)


def likelihoods(network, seed):
    """Soft evidence on every variable. Two polynomials that agree at such a point are the same."""
    rng = np.random.default_rng(seed)
    return {v.name: dict(zip(v.states, rng.random(len(v.states)) + 0.1)) for v in network.variables}


def weighted_joint(network, evidence):
    joint, axes = enumerate_joint(network), list(range(len(network.variables)))
    for name, weights in evidence.items():
        joint = np.einsum(joint, axes, list(weights.values()), [network.positions[name]], axes)
    return joint


def same_mask(network):
    """The worlds in which QUERY holds."""
    states = np.indices(network.sizes)
    return (states[network.positions["a"]] == 0) == (states[network.positions["f"]] == 0)
