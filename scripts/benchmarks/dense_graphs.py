"""Search on random linear graphs, from sparse to dense, beside FLOP (pip install flopsearch)."""

from importlib.util import find_spec

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks.measure import show, timed
from pgmstudy.evaluate import compare_structures
from pgmstudy.learn import learn_structure
from pgmstudy.networks.patterns import MixedGraph

N_ROWS = 1_000
SIZES = [(25, 4, 10), (25, 8, 10), (25, 16, 5), (50, 4, 5), (50, 8, 5), (50, 16, 3)]  # nodes, neighbours, tables
SIZES += [(100, 4, 3), (100, 8, 2), (100, 16, 1), (200, 4, 2), (200, 8, 1), (200, 16, 1)]


def linear_table(rng: np.random.Generator, n_nodes: int, n_neighbours: int) -> tuple[nx.DiGraph, pd.DataFrame]:
    """With the slopes and the noise of FLOP's paper."""
    shape = (n_nodes, n_nodes)
    is_edge = np.triu(rng.random(shape) < n_neighbours / (n_nodes - 1), 1)
    slopes = is_edge * rng.uniform(0.25, 1, shape) * rng.choice([-1, 1], shape)
    noise = rng.normal(size=(N_ROWS, n_nodes)) * np.sqrt(rng.uniform(0.5, 2, n_nodes))
    values = np.linalg.solve((np.eye(n_nodes) - slopes).T, noise.T).T
    names = [f"V{number}" for number in rng.permutation(n_nodes)]
    truth = nx.relabel_nodes(nx.from_numpy_array(is_edge, create_using=nx.DiGraph), dict(enumerate(names)))
    return truth, pd.DataFrame(values / values.std(axis=0), columns=names).sort_index(axis=1)


def flop(data: pd.DataFrame) -> object:
    import flopsearch

    values = (data - data.mean()) / data.std()
    return MixedGraph(tuple(data), flopsearch.flop(values.to_numpy(), 2.0, restarts=20) > 0).to_pdag()


def run(quick: bool) -> None:
    methods = {"order": learn_structure, **({"FLOP": flop} if find_spec("flopsearch") else {})}
    learn_structure(linear_table(np.random.default_rng(0), 5, 2)[1])
    rows = []
    for n_nodes, n_neighbours, n_tables in [(25, 4, 1)] if quick else SIZES:
        for seed in range(n_tables):
            truth, data = linear_table(np.random.default_rng([5, seed]), n_nodes, n_neighbours)
            for name, method in methods.items():
                graph, seconds = timed(lambda method=method, data=data: method(data))
                rows.append((n_nodes, n_neighbours, name, compare_structures(truth, graph).shd, seconds))
    results = pd.DataFrame(rows, columns=["nodes", "neighbours", "method", "SHD", "seconds"])
    means = results.groupby(["nodes", "neighbours", "method"], sort=False).mean()
    show(f"Linear graphs on {N_ROWS:,} rows", means)
    show("Totals of the means (targets: FLOP's SHD in twice its time)", means.groupby("method").sum())
