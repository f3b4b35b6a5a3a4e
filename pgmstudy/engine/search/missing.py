"""Structural EM (Friedman 1997), with the missing cells drawn at random from the current model.

Families scored on different rows cannot be compared, so every score is taken on one completed table.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pgmstudy.engine.counts import count, normalise
from pgmstudy.engine.factor_graph import factor_graph
from pgmstudy.engine.gibbs import redraw
from pgmstudy.engine.search.problem import Problem


def filled_at_random(problem: Problem, rng: np.random.Generator) -> Problem:
    """Each missing cell takes the value of an observed cell in its column."""
    columns = problem.columns.copy()
    for column in columns:
        seen = column[column >= 0]
        column[column < 0] = rng.choice(seen, len(column) - len(seen)) if len(seen) else 0
    return replace(problem, columns=columns)


def refill(filled: Problem, hidden: np.ndarray, graph: np.ndarray, n_sweeps: int, rng: np.random.Generator) -> None:
    """Fit the graph's tables to the completed rows and draw the hidden cells anew, `n_sweeps` times, in place."""
    families = [(*np.flatnonzero(graph[:, child]).tolist(), child) for child in range(len(graph))]
    for _ in range(n_sweeps):
        tables = [count(filled.columns.T, filled.cards, family) for family in families]
        logs = [np.log(normalise(table + 1 / table.shape[-1])) for table in tables]
        redraw(factor_graph(filled.cards, families, logs), filled.columns, hidden, 1, rng)
