"""Small DAGs and their equivalence classes by enumeration. Nothing here uses pgmstudy."""

import itertools
from collections import defaultdict
from functools import cache

import networkx as nx
import numpy as np


@cache
def all_dags(n):
    """Every DAG on nodes 0 to n - 1, as a frozenset of edges."""
    pairs = list(itertools.combinations(range(n), 2))
    choices = itertools.product(*([(), ((a, b),), ((b, a),)] for a, b in pairs))
    graphs = (frozenset(itertools.chain(*choice)) for choice in choices)
    return [edges for edges in graphs if nx.is_directed_acyclic_graph(nx.DiGraph(list(edges)))]


def skeleton(edges):
    return frozenset(map(frozenset, edges))


def colliders(edges):
    pairs = skeleton(edges)
    return frozenset(
        (frozenset((a, b)), child)
        for (a, child), (b, other) in itertools.combinations(edges, 2)
        if child == other and frozenset((a, b)) not in pairs
    )


def signature(edges, experiments=()):
    """Equal for equivalent DAGs: Verma and Pearl's rule, and the same skeleton under each experiment."""
    cut = tuple(skeleton(edge for edge in edges if edge[1] not in targets) for targets in experiments)
    return skeleton(edges), colliders(edges), cut


def classes(n, experiments=()):
    found = defaultdict(list)
    for edges in all_dags(n):
        found[signature(edges, experiments)].append(edges)
    return list(found.values())


def matrix(edges, n):
    adjacency = np.zeros((n, n), dtype=bool)
    for edge in edges:
        adjacency[edge] = True
    return adjacency


def random_dag(n, density, seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(n).tolist()
    return frozenset(pair for pair in itertools.combinations(order, 2) if rng.random() < density)


def digraph(edges, n):
    graph = nx.DiGraph()
    graph.add_nodes_from(range(n))
    graph.add_edges_from(sorted(edges))
    return graph
