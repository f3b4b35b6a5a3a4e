"""The two score-based searches, over any scorer."""

from dataclasses import dataclass

import numpy as np

from pgmstudy.engine.cases import Constraints
from pgmstudy.engine.search.families import graph_of, make_families, numbers_of
from pgmstudy.engine.search.hill_climb import hill_climb
from pgmstudy.engine.search.order import search_orders
from pgmstudy.engine.search.scorer import Scorer

_KICKS_PER_VARIABLE = 10  # in a row and in vain, before the search gives up
_FAMILIES_PER_VARIABLE, _MOST_FAMILIES = 500, 2_000_000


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
    n, work = len(constraints.allowed), int(budget.effort * budget.work)
    capacity = _FAMILIES_PER_VARIABLE * n + min(work // budget.work_per_family, _MOST_FAMILIES)
    families = make_families(scorer, constraints, capacity)
    current = np.arange(n) if start is None else numbers_of(families, start)
    order = hill_climb(families, current)
    if budget.effort:
        current = search_orders(families, current, order, rng, round(budget.effort * _KICKS_PER_VARIABLE * n), work)
        hill_climb(families, current)
    return graph_of(families, current)
