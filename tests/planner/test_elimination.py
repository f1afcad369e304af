"""The incremental scores of the greedy orders, against scores computed afresh at each step."""

from itertools import combinations
from math import prod
from random import Random

import networkx as nx
import pytest

from bncompile.planner import Problem, moral_graph, plan
from bncompile.planner.elimination import MIN_DEGREE, MIN_FILL, MIN_WEIGHT, WEIGHTED_FILL, greedy_order
from tests.planner.families import problem_of, random_dag


def missing(graph, v):
    return [pair for pair in combinations(graph[v], 2) if not graph.has_edge(*pair)]


SCORES = {
    MIN_FILL: lambda graph, sizes, v: len(missing(graph, v)),
    WEIGHTED_FILL: lambda graph, sizes, v: sum(sizes[a] * sizes[b] for a, b in missing(graph, v)),
    MIN_DEGREE: lambda graph, sizes, v: len(graph[v]),
    MIN_WEIGHT: lambda graph, sizes, v: prod(sizes[u] for u in (v, *graph[v])),
}


@pytest.mark.parametrize("heuristic", SCORES)
@pytest.mark.parametrize("seed", range(5))
def test_each_choice_has_the_least_score(heuristic, seed):
    sizes = Random(seed).choices((2, 4, 8), k=30)
    adjacency = moral_graph(problem_of(random_dag(seed, 30, 3), sizes))
    graph, score = nx.Graph(adjacency), SCORES[heuristic]
    for v in greedy_order(adjacency, sizes, heuristic):
        assert score(graph, sizes, v) == min(score(graph, sizes, u) for u in graph)
        graph.add_edges_from(missing(graph, v))
        graph.remove_node(v)
    assert not graph


@pytest.mark.parametrize("seed", range(5))
def test_the_moral_graph_is_that_of_networkx(seed):
    parents = random_dag(seed, 20, 3)
    expected = nx.moral_graph(nx.DiGraph(dict(enumerate(parents))).reverse())
    assert moral_graph(problem_of(parents)) == {v: set(expected[v]) for v in expected}


@pytest.mark.parametrize("planner", ["min-fill", "mcs"])
@pytest.mark.parametrize("seed", range(5))
def test_a_chordal_graph_gets_its_own_cliques(planner, seed):
    graph, _ = nx.complete_to_chordal_graph(nx.gnm_random_graph(15, 25, seed))
    cliques = {tuple(sorted(clique)) for clique in nx.find_cliques(graph)}
    problem = Problem((2,) * 15, (*sorted(cliques), *((v,) for v in range(15))))
    assert set(plan(problem, planner).decomposition.bags) == cliques
