"""The two score-based searches, over any scorer."""

from dataclasses import dataclass

import numpy as np

from pgmstudy.engine.cases import Constraints
from pgmstudy.engine.search.families import N_PARENTS, Families, graph_of, has_room, make_families, numbers_of
from pgmstudy.engine.search.hill_climb import hill_climb
from pgmstudy.engine.search.order import search_orders
from pgmstudy.engine.search.scorer import Scorer

_KICKS_PER_VARIABLE = 10  # in a row and in vain, before the search gives up
_FAMILIES_PER_VARIABLE, _MOST_FAMILIES = 500, 2_000_000
_FEW_PARENTS = 3.4  # on average; chosen on random networks
_MOST_DENSE_WORK = 1e11


@dataclass(frozen=True)
class Budget:
    """How long the search over orderings may go on, never by a clock. Without `effort` there is none."""

    effort: float
    work: float  # in the scorer's steps, at an effort of 1
    work_per_family: int  # the least that scoring a family takes


def maximise(
    scorer: Scorer, constraints: Constraints, budget: Budget, rng: np.random.Generator, start: np.ndarray | None = None
) -> np.ndarray:
    """Climb from `start`, or from the required edges; then, given any effort, search over orderings."""
    n = len(constraints.allowed)
    families = _room_for(budget.effort * budget.work, scorer, constraints, budget)
    current = np.arange(n) if start is None else numbers_of(families, start)
    order = hill_climb(families, current)
    if not budget.effort:
        return graph_of(families, current)
    # Large families take longer to score, and a dense graph has far more local optima.
    density = max(families.records[current, N_PARENTS].mean() / _FEW_PARENTS, 1)
    work = budget.effort * min(budget.work * density**3, max(budget.work, _MOST_DENSE_WORK))
    patience = round(budget.effort * _KICKS_PER_VARIABLE * n * density**1.5)
    if density > 1:
        families, current = _afresh(families, current, _room_for(work, scorer, constraints, budget))
    deadline = int(scorer.work[0] + work)
    while True:
        current = search_orders(families, current, order, rng, patience, max(deadline - int(scorer.work[0]), 1))
        is_done = has_room(families) or scorer.work[0] >= deadline
        if not is_done:
            families, current = _afresh(families, current, _room_for(work, scorer, constraints, budget))
        order = hill_climb(families, current)
        if is_done:
            return graph_of(families, current)


def _afresh(families: Families, current: np.ndarray, empty: Families) -> tuple[Families, np.ndarray]:
    """The same graph, among families that have forgotten all others."""
    return empty, numbers_of(empty, graph_of(families, current))


def _room_for(work: float, scorer: Scorer, constraints: Constraints, budget: Budget) -> Families:
    capacity = _FAMILIES_PER_VARIABLE * len(constraints.allowed) + min(work // budget.work_per_family, _MOST_FAMILIES)
    return make_families(scorer, constraints, int(capacity))
