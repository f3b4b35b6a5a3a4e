"""Ancestral sampling from a product of conditional tables."""

from graphlib import TopologicalSorter

import numpy as np

from pgmstudy.engine.discrete.factor_graph import CODE, MISSING, FactorGraph


def sample_rows(graph: FactorGraph, n: int, rng: np.random.Generator, known: np.ndarray | None = None) -> np.ndarray:
    """Draw n rows from conditional factors. Columns already filled in `known` stay, as do those with no factor."""
    scopes = graph.scopes()
    factor_of = {scope[-1]: factor for factor, scope in enumerate(scopes)}
    columns = np.full((len(graph.cards), n), MISSING, dtype=CODE) if known is None else known.T.copy()
    for variable in TopologicalSorter({scope[-1]: scope[:-1] for scope in scopes}).static_order():
        if (columns[variable, :1] >= 0).all():
            continue
        factor = factor_of[variable]
        cumulative = np.exp(graph.table(factor)).reshape(-1, graph.cards[variable]).cumsum(axis=1)
        configuration = np.zeros(n, dtype=np.int64)
        for parent in scopes[factor][:-1]:
            configuration = configuration * graph.cards[parent] + columns[parent]
        # Scaling by the total keeps rounding from ever landing on a last state of probability zero.
        draws = rng.random(n) * cumulative[configuration, -1]
        columns[variable] = 0
        for threshold in cumulative.T[:-1]:
            columns[variable] += threshold[configuration] <= draws
    return np.ascontiguousarray(columns.T)
