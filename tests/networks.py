"""Seeded random networks, and the joint distribution by enumeration to check answers against."""

import numpy as np

from bncompile.ir import Factor, Network, NoisyMax, Variable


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


def _random_tables(rng, states, parents):
    tables = {}
    for v in states:
        table = rng.random([len(states[u]) for u in (*parents.get(v, ()), v)]) + 0.05
        tables[v] = table / table.sum(-1, keepdims=True)
    return Network.from_arrays(states, parents, tables)


def from_parents(parents, states=2, seed=0):
    """Random tables on a given DAG."""
    names = [f"s{k}" for k in range(states)]
    return _random_tables(np.random.default_rng(seed), dict.fromkeys(parents, names), parents)


def chain(length, states=2):
    return from_parents({f"x{i}": [f"x{i - 1}"] if i else [] for i in range(length)}, states)


def star(children):
    return from_parents({"hub": []} | {f"x{i}": ["hub"] for i in range(children)})


def hidden_markov(steps, states=3):
    parents = {}
    for t in range(steps):
        parents |= {f"h{t}": [f"h{t - 1}"] if t else [], f"o{t}": [f"h{t}"]}
    return from_parents(parents, states)


def all_pairs(roots):
    """A child for every pair of roots, which puts all the roots in one bag."""
    pairs = {f"c{i}_{j}": [f"r{i}", f"r{j}"] for i in range(roots) for j in range(i)}
    return from_parents({f"r{i}": [] for i in range(roots)} | pairs)


def diagnosis(diseases, symptoms, causes, seed=0):
    """Two layers with noisy-OR symptoms, each caused by some of a run of neighbouring diseases."""
    rng = np.random.default_rng(seed)
    names = [f"d{i}" for i in range(diseases)] + [f"f{i}" for i in range(symptoms)]
    factors = [Factor((i,), np.array([p, 1 - p])) for i, p in enumerate(rng.uniform(0.01, 0.2, diseases))]
    for i in range(diseases, len(names)):
        window = min(causes + 4, diseases)
        parents = rng.integers(diseases - window + 1) + rng.permutation(window)[:causes]
        effects = tuple(np.array([[p, 1 - p], [0, 1]]) for p in rng.uniform(0.2, 0.9, causes))
        factors.append(NoisyMax((*parents.tolist(), i), effects, np.array([0.01, 0.99])))
    return Network(tuple(Variable(name, ("yes", "no")) for name in names), tuple(factors))


def bif_text(network):
    lines = ["network generated {}"]
    for v in network.variables:
        lines.append(f"variable {v.name} {{ type discrete [ {len(v.states)} ] {{ {', '.join(v.states)} }}; }}")
    for i, v in enumerate(network.variables):
        given = "".join(f" {network.variables[u].name}" for u in network.parents[i])
        entries = " ".join(map(repr, np.moveaxis(network.table(i), -1, 0).ravel().tolist()))
        lines.append(f"probability ( {v.name}{given} ) {{ table {entries}; }}")
    return "\n".join(lines) + "\n"
