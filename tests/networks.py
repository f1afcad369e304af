"""Seeded random networks, and the joint distribution by enumeration to check answers against."""

import numpy as np

from bncompile.ir import Network


def random_network(seed, variables=7, max_parents=3, max_states=3, zeros=0.0, ties=False):
    """Variables v0, v1, ... in a shuffled order. `ties` draws table entries from very few values."""
    rng = np.random.default_rng(seed)
    names = [f"v{i}" for i in rng.permutation(variables)]
    states = {v: [f"s{k}" for k in range(rng.integers(2, max_states + 1))] for v in sorted(names)}
    parents, tables = {}, {}
    for i, v in enumerate(names):
        parents[v] = [names[j] for j in rng.permutation(i)[: rng.integers(max_parents + 1)]]
        shape = [len(states[u]) for u in (*parents[v], v)]
        table = rng.integers(1, 3, shape).astype(float) if ties else rng.random(shape) + 0.01
        table[rng.random(shape) < zeros] = 0
        table[..., 0] += table.sum(-1) == 0
        tables[v] = table / table.sum(-1, keepdims=True)
    return Network.from_arrays(states, parents, tables)


def enumerate_joint(network):
    """The weight of every world, with an axis per variable."""
    axes = list(range(len(network.variables)))
    joint = np.ones(network.sizes)
    for factor in network.factors:
        joint = np.einsum(joint, axes, factor.table, list(factor.scope), axes)
    return joint
