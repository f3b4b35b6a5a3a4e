"""Exact inference for many rows at once, each with its own missing cells."""

import math
from collections.abc import Sequence

import numpy as np

from pgmstudy.engine.discrete.contraction import BYTES_PER_CELL, over_budget, variable_mask
from pgmstudy.engine.discrete.elimination import run_rows
from pgmstudy.engine.discrete.factor_graph import CODE, FactorGraph, Scope
from pgmstudy.limits import MEMORY_BUDGET


def log_evidence(graph: FactorGraph, codes: np.ndarray, memory_budget: float = MEMORY_BUDGET) -> np.ndarray:
    """For each row, the log of the product of all factors, summed over the missing cells."""
    return _run(graph, codes, memory_budget)


def posteriors(
    graph: FactorGraph, codes: np.ndarray, scopes: Sequence[Scope], memory_budget: float = MEMORY_BUDGET
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each row's log evidence, and for each scope an array of rows x its joint posterior (zeros if impossible)."""
    sizes = [math.prod(graph.shape(scope)) for scope in scopes]
    if max(sizes) * BYTES_PER_CELL > memory_budget:
        raise over_budget(max(sizes), memory_budget)
    flat = np.zeros((len(codes), sum(sizes)))
    log_totals = _run(graph.with_scopes(scopes), codes, memory_budget, first_factor=graph.n_factors, out=flat)
    parts = np.split(flat, np.cumsum(sizes)[:-1], axis=1)
    return log_totals, [
        part.reshape(len(codes), *graph.shape(scope)) for part, scope in zip(parts, scopes, strict=True)
    ]


def expected_counts(
    graph: FactorGraph, codes: np.ndarray, weights: np.ndarray | None = None, memory_budget: float = MEMORY_BUDGET
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log evidence, and the weighted sum of every factor's posterior, laid out like `log_values`.

    A conditional table gets nothing from a row in which its variable and all that descend from it are missing. Such a
    row says nothing about the table, and leaving it out makes EM converge sooner to the same point.
    """
    counts = np.zeros((1, len(graph.log_values)))
    return _run(graph, codes, memory_budget, weights=weights, out=counts), counts[0]


def most_probable(
    graph: FactorGraph, codes: np.ndarray, variables: Scope, memory_budget: float = MEMORY_BUDGET
) -> tuple[np.ndarray, np.ndarray]:
    """The best joint state of `variables`, others summed out: its log weight, and each row with it filled in."""
    states = np.array(codes, dtype=CODE, order="C")
    return _run(graph, codes, memory_budget, maximised=variables, states=states), states


def _run(
    graph: FactorGraph,
    codes: np.ndarray,
    memory_budget: float,
    *,
    maximised: Scope = (),
    first_factor: int = 0,
    weights: np.ndarray | None = None,
    out: np.ndarray | None = None,
    states: np.ndarray | None = None,
) -> np.ndarray:
    # One exact array type for each argument, or Numba would compile the kernel again.
    codes = np.require(codes, CODE, ["C", "W", "E"])
    log_totals = np.zeros(len(codes))
    refused_cells = run_rows(
        graph.writable(),
        codes,
        _by_pattern(codes),
        variable_mask(graph, maximised),
        memory_budget / BYTES_PER_CELL,
        log_totals,
        first_factor,
        np.ones(len(codes)) if weights is None else np.array(weights, dtype=np.float64),
        np.zeros((0, 0)) if out is None else out,
        np.zeros((0, 0), dtype=CODE) if states is None else states,
    )
    if refused_cells:
        raise over_budget(refused_cells, memory_budget)
    return log_totals


def _by_pattern(codes: np.ndarray) -> np.ndarray:
    """An order of the rows in which those with the same missing cells are adjacent, and so share a plan."""
    if len(codes) < 2:
        return np.arange(len(codes))
    gaps = np.packbits(codes < 0, axis=1)
    return np.lexsort(gaps.T)
