"""Graphs whose links or sites fail independently."""

import networkx as nx
import numpy as np

from bncompile.ir import Network


def independent(chances):
    """A network of unrelated variables, each true with its chance."""
    tables = {name: [p, 1 - p] for name, p in chances.items()}
    return Network.from_arrays(dict.fromkeys(chances, ("true", "false")), {}, tables)


def grid(rows, columns):
    """`first` and `last` are opposite corners."""
    graph = nx.grid_2d_graph(rows, columns)
    names = {(r, c): f"r{r}c{c}" for r, c in graph} | {min(graph): "first", max(graph): "last"}
    return nx.relabel_nodes(graph, names)


def with_random_links(graph, chances=0.5):
    """Puts a variable on each edge, and returns their network."""
    names = [f"L{i}" for i in range(graph.number_of_edges())]
    for name, (*_, attributes) in zip(names, graph.edges(data=True)):
        attributes["variable"] = name
    return independent(dict(zip(names, np.broadcast_to(chances, len(names)))))


def with_random_sites(graph, chance=0.5):
    return independent(dict.fromkeys(graph, chance))
