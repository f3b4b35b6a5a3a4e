"""Random networks whose links are straight or curved, with normal noise or not, and ratings that are cut from them."""

import networkx as nx
import numpy as np
import pandas as pd

KINDS = ("linear", "linear, skewed noise", "linear, flat noise", "curved", "ratings")

_CURVES = (
    lambda x: x**2 / np.sqrt(2),
    lambda x: 1.3 * np.tanh(2 * x),
    lambda x: 1.4 * np.sin(1.5 * x),
    lambda x: 1.6 * np.abs(x),
    lambda x: np.exp(np.minimum(x, 3) / 1.5),
    lambda x: x,
)


def random_network(
    rng: np.random.Generator, kind: str, n_columns: int, n_rows: int, n_neighbours: float
) -> tuple[nx.DiGraph, pd.DataFrame]:
    names = [f"V{number}" for number in rng.permutation(n_columns)]
    graph = nx.empty_graph(names, create_using=nx.DiGraph)
    values = np.empty((n_columns, n_rows))
    for child in range(n_columns):
        column = _noise(rng, kind, n_rows)
        for parent in np.flatnonzero(rng.random(child) < n_neighbours / (n_columns - 1)):
            curve = _CURVES[rng.integers(len(_CURVES)) if kind == "curved" else -1]
            column += rng.uniform(0.4, 1) * rng.choice([-1, 1]) * curve(values[parent])
            graph.add_edge(names[parent], names[child])
        values[child] = (column - column.mean()) / column.std()
    if kind == "ratings":
        values = np.array([1 + np.digitize(own, np.linspace(-1.3, 1.3, 5) + rng.normal(0, 0.4)) for own in values])
    return graph, pd.DataFrame(dict(sorted(zip(names, values, strict=True))))


def _noise(rng: np.random.Generator, kind: str, n_rows: int) -> np.ndarray:
    if "skewed" in kind:
        return rng.exponential(size=n_rows)
    return rng.uniform(-1.73, 1.73, n_rows) if "flat" in kind else rng.normal(size=n_rows)
