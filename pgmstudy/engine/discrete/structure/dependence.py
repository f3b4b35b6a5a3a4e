"""The G test of conditional independence."""

import math
from collections.abc import Sequence

import numpy as np

from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.engine.search.bits import flat_kernel


def g_statistic(
    columns: np.ndarray, cards: np.ndarray, x: int, y: int, given: tuple[int, ...], weights: np.ndarray | None = None
) -> tuple[float, int, float]:
    """G, its degrees of freedom, and the number of cases behind it: those that observe every variable involved.

    Within each configuration of `given`, only the states that occur there count towards the degrees of freedom.
    """
    members = np.array([*given, x, y])
    shape = math.prod(cards[members[:-2]].tolist()), cards[x] + 1, cards[y] + 1
    counts = np.zeros(shape, np.int64 if weights is None else np.float64)
    return _g_statistic(columns, weights, cards, members, np.zeros(columns.shape[1], np.int32), counts)


class GTest:
    """The G test on a problem's rows, as PC takes it."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.cards, self.work = problem, problem.cards.tolist(), problem.columns.shape[1]

    def statistic(self, x: int, y: int, given: tuple[int, ...]) -> tuple[float, int, float] | None:
        if math.prod(self.cards[member] for member in (x, y, *given)) > self.problem.largest_table:
            return None
        return g_statistic(self.problem.columns, self.problem.cards, x, y, given, self.problem.weights)

    def fits(self, family: Sequence[int]) -> bool:
        return math.prod(self.cards[member] for member in family) <= self.problem.largest_searched_table


@flat_kernel
def _g_statistic(
    columns: np.ndarray,
    weights: np.ndarray | None,
    cards: np.ndarray,
    members: np.ndarray,
    strata: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, int, float]:
    """The last row and column of each stratum in `counts` take its totals."""
    for member in members[:-2]:
        column, card = columns[member], np.int32(cards[member])
        for row in range(len(strata)):
            strata[row] = -1 if (strata[row] | column[row]) < 0 else strata[row] * card + column[row]
    xs, ys, n_x, n_y = columns[members[-2]], columns[members[-1]], cards[members[-2]], cards[members[-1]]
    for row in range(len(strata)):
        seen = (strata[row] | xs[row] | ys[row]) >= 0
        weight = 1 if weights is None else weights[row]
        counts[np.uint64(strata[row] * seen), np.uint64(xs[row] * seen), np.uint64(ys[row] * seen)] += seen * weight
    statistic, freedom, n_cases = 0.0, 0, 0
    for stratum in range(len(counts)):
        table, total, x_states, y_states = counts[stratum], 0, 0, 0
        for x in range(n_x):
            for y in range(n_y):
                x_states += table[x, y] > 0 and table[x, n_y] == 0
                y_states += table[x, y] > 0 and table[n_x, y] == 0
                table[x, n_y] += table[x, y]
                table[n_x, y] += table[x, y]
                total += table[x, y]
        for x in range(n_x if total else 0):
            for y in range(n_y):
                if table[x, y]:
                    statistic += 2 * table[x, y] * math.log(table[x, y] * total / (table[x, n_y] * table[n_x, y]))
        freedom += (x_states - 1) * (y_states - 1) if total else 0
        n_cases += total
    return max(statistic, 0.0), freedom, n_cases
