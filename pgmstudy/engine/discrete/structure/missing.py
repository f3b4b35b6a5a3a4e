"""Structural EM (Friedman 1997), with the missing cells drawn at random from the current model.

Families scored on different rows cannot be compared, so every score is taken on one completed table.
"""

from dataclasses import replace

import numpy as np

from pgmstudy.engine.cases import at_rows, cases_per_piece, rows_of_cases
from pgmstudy.engine.discrete.counts import count, normalise
from pgmstudy.engine.discrete.factor_graph import factor_graph
from pgmstudy.engine.discrete.gibbs import redraw
from pgmstudy.engine.discrete.structure.problem import Problem

_CELLS_AT_ONCE = 2**20


def in_pieces(problem: Problem) -> Problem:
    """With each incomplete row split into pieces of at most one case, whose missing cells can be drawn one by one.

    If that would take too many, all weights are first scaled down. Otherwise a score would take the luck of one draw
    for the evidence of many cases, and join every pair of variables.
    """
    if problem.weights is None:
        return problem
    incomplete = problem.columns.min(axis=0) < 0
    weights = problem.weights / cases_per_piece(problem.n_cases_where(incomplete), problem.n_rows)
    n_pieces = np.where(incomplete, np.ceil(weights), 1).astype(np.int64)
    picks = np.repeat(np.arange(problem.n_rows), n_pieces)
    return replace(problem.rows(picks), weights=(weights / n_pieces)[picks])


def filled_at_random(problem: Problem, rng: np.random.Generator) -> Problem:
    """Each missing cell takes the value of an observed case in its column. Weighted rows should be `in_pieces`."""
    columns = problem.columns.copy()
    for column in columns:
        seen = column >= 0
        if not seen.any():
            column[:] = 0
            continue
        donors = rng.choice(max(round(problem.n_cases_where(seen)), 1), np.count_nonzero(~seen))
        column[~seen] = column[seen][rows_of_cases(at_rows(problem.weights, seen), donors)]
    return replace(problem, columns=columns)


def refill(
    filled: Problem,
    hidden: np.ndarray,
    graph: np.ndarray,
    n_sweeps: int,
    rng: np.random.Generator,
    teacher: Problem | None = None,
) -> None:
    """Fit the graph's tables to the completed rows, or to the `teacher`'s, and draw the hidden cells anew, in place."""
    families = [(*np.flatnonzero(graph[:, child]).tolist(), child) for child in range(len(graph))]
    source, block = teacher or filled, max(256, _CELLS_AT_ONCE // len(graph))
    outcomes = source.outcomes
    tables = []
    for *parents, child in families:
        # Rows in which an intervention set the child say nothing about its table.
        members = np.vstack([source.columns[parents], outcomes[child]]).T
        table = count(members, source.cards[[*parents, child]], range(len(parents) + 1), source.weights)
        tables.append(np.log(normalise(table + 1 / table.shape[-1])))
    for rows, is_set in filled.experiments():
        rows = np.arange(filled.n_rows) if rows is None else rows
        own = [np.zeros_like(table) if free else table for table, free in zip(tables, is_set, strict=True)]
        model = factor_graph(filled.cards, families, own)
        for start in range(0, len(rows), block):
            picks = rows[start : start + block]
            states = filled.columns.take(picks, axis=1)
            redraw(model, states, hidden.take(picks, axis=1), n_sweeps, rng)
            filled.columns[:, picks] = states
