"""Random linear Gaussian networks, on which the search's settings were chosen."""

import networkx as nx
import numpy as np
import pandas as pd


def random_table(n_columns: int, n_rows: int, n_parents: float, seed: int) -> tuple[nx.DiGraph, pd.DataFrame]:
    """A graph with `n_parents` a node on average, and rows from it. Odd seeds give graphs with hubs."""
    rng = np.random.default_rng(seed)
    names = [f"V{number}" for number in rng.permutation(n_columns)]
    graph, values = nx.empty_graph(names, create_using=nx.DiGraph), np.empty((n_columns, n_rows))
    appeal = np.ones(n_columns)
    for child in range(n_columns):
        size = min(rng.poisson(n_parents), child)
        parents = rng.choice(child, size, replace=False, p=appeal[:child] / appeal[:child].sum()) if size else []
        appeal[parents] += seed % 2
        weights = rng.uniform(0.1, 1, size) * rng.choice([-1, 1], size)
        column = weights @ values[parents] + rng.uniform(0.3, 1) * rng.standard_normal(n_rows)
        values[child] = column / column.std()
        graph.add_edges_from((names[parent], names[child]) for parent in parents)
    return graph, pd.DataFrame(dict(sorted(zip(names, values, strict=True))))
