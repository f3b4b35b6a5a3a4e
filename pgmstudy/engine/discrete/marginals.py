"""The marginals of many sets of variables, sharing work between them where that is cheaper."""

from collections.abc import Sequence

import numpy as np

from pgmstudy.engine.discrete.contraction import Contraction, over_budget
from pgmstudy.engine.discrete.factor_graph import FactorGraph, Scope, unobserved
from pgmstudy.engine.discrete.rows import posteriors
from pgmstudy.limits import MEMORY_BUDGET

_CELLS_PER_PLAN = 300_000  # making a plan takes about as long as working through this many cells


def scope_marginals(
    graph: FactorGraph, scopes: Sequence[Scope], row: np.ndarray | None = None, memory_budget: float = MEMORY_BUDGET
) -> list[np.ndarray]:
    """The joint distribution of each scope given `row`; zeros if the row is impossible.

    One pass answers all scopes, but each scope ties its variables together and stops its ancestors being dropped. So
    the scopes are halved for as long as the halves are cheaper apart.
    """
    row = unobserved(graph) if row is None else row
    distinct = list(dict.fromkeys(tuple(sorted(scope)) for scope in scopes))
    if not distinct:
        return []
    _, batches = _cheapest_batches(graph, distinct, row, memory_budget)
    found: dict[tuple[int, ...], np.ndarray] = {}
    for batch in batches:
        _, tables = posteriors(graph, row[None], batch, memory_budget)
        found.update(zip(batch, tables, strict=True))
    return [found[tuple(sorted(scope))][0].transpose(np.argsort(np.argsort(scope))) for scope in scopes]


def _cheapest_batches(
    graph: FactorGraph, scopes: list[tuple[int, ...]], row: np.ndarray, memory_budget: float
) -> tuple[float, list[list[tuple[int, ...]]]]:
    together = Contraction(graph.with_scopes(scopes), row, memory_budget=memory_budget)
    cost = together.plan.cells + _CELLS_PER_PLAN
    if len(scopes) == 1 and not together.fits:
        raise over_budget(together.plan.cells, memory_budget)
    if together.fits and (len(scopes) == 1 or together.plan.cells <= _CELLS_PER_PLAN * len(scopes)):
        return cost, [scopes]
    middle = len(scopes) // 2
    left_cost, left = _cheapest_batches(graph, scopes[:middle], row, memory_budget)
    right_cost, right = _cheapest_batches(graph, scopes[middle:], row, memory_budget)
    if together.fits and cost <= left_cost + right_cost:
        return cost, [scopes]
    return left_cost + right_cost, left + right
