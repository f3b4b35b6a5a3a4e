"""The conditional Gaussian likelihood: a regression of its own for each combination of the discrete parents' states."""

import math
from typing import NamedTuple

import numpy as np

from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.engine.search.bits import flat_inner

MOST_STRATA, MOST_SLOPES = 128, 8
_ROWS_FOR_A_PARAMETER = 4  # in every stratum
_LEAST_VARIANCE = 1e-6  # below this a stratum holds ties, which would gain without bound


class Strata(NamedTuple):
    """Complete rows."""

    columns: np.ndarray
    cards: np.ndarray
    counted: np.ndarray  # variables x rows: false where an experiment set the value
    stratum: np.ndarray  # scratch, as are the rest
    members: np.ndarray  # the measurements of a family, child last
    sums: np.ndarray  # strata x products of a 1 and the members


def strata_of(problem: ValueProblem) -> Strata:
    return Strata(
        np.ascontiguousarray(problem.columns),
        problem.cards,
        np.ones(problem.columns.shape, np.bool_) if problem.intervened is None else ~problem.intervened,
        np.empty(problem.columns.shape[1], np.int64),
        np.empty(MOST_SLOPES + 1, np.int64),
        np.empty((MOST_STRATA + 1, MOST_SLOPES + 2, MOST_SLOPES + 2)),
    )


@flat_inner
def stratified(data: Strata, child: int, parents: np.ndarray, further: int, work: np.ndarray) -> tuple[float, int]:
    """The log-likelihood without its constant, and its parameters beyond those of one regression on the same parents.

    `further` is one more parent, or the child for none. The likelihood is minus infinity if a stratum cannot be fitted.
    """
    stratum, members, sums = data.stratum, data.members, data.sums
    n_strata, n_slopes, n_shifts = 1, 0, 0
    for place in range(len(parents) + (further != child)):
        parent = parents[place] if place < len(parents) else further
        if data.cards[parent]:
            n_strata = min(n_strata * data.cards[parent], MOST_STRATA + 1)
            n_shifts += data.cards[parent] - 1
        else:
            members[min(n_slopes, MOST_SLOPES)] = parent
            n_slopes += 1
    if not 1 < n_strata <= MOST_STRATA or n_slopes > MOST_SLOPES:
        return -math.inf, 0
    members[n_slopes], size = child, n_slopes + 2
    _assign(data, child, parents, further, n_strata)
    sums[: n_strata + 1, :size, :size] = 0
    for row in range(len(stratum)):
        sums[np.uint64(stratum[row]), 0, 0] += 1
    work[0] += 3 * len(stratum)
    for own in range(n_strata):
        if 0 < sums[own, 0, 0] < _ROWS_FOR_A_PARAMETER * size:
            return -math.inf, 0
    for row in range(len(stratum)):
        cell = np.uint64(stratum[row])
        for a in range(1, size):
            value = data.columns[np.uint64(members[a - 1]), row]
            sums[cell, a, 0] += value
            for b in range(1, a + 1):
                sums[cell, a, b] += value * data.columns[np.uint64(members[b - 1]), row]
    work[0] += size**2 * len(stratum)
    total, n_filled = 0.0, 0
    for own in range(n_strata):
        n_rows = sums[own, 0, 0]
        if n_rows:
            variance = _residual_squares(sums[own], size) / n_rows
            if variance < _LEAST_VARIANCE:
                return -math.inf, 0
            total -= n_rows / 2 * math.log(variance)
            n_filled += 1
    return total, max(n_filled * size - size - min(n_shifts, n_filled - 1), 0)


@flat_inner
def _assign(data: Strata, child: int, parents: np.ndarray, further: int, n_strata: int) -> None:
    """Rows that do not count go to a spare stratum."""
    stratum, counted = data.stratum, data.counted[child]
    stratum[:] = 0
    for place in range(len(parents) + 1):
        parent = parents[place] if place < len(parents) else further
        column, card = data.columns[parent], data.cards[parent]
        for row in range(len(stratum) if card else 0):
            stratum[row] = stratum[row] * card + np.int32(column[row])
    for row in range(len(stratum)):
        stratum[row] = stratum[row] if counted[row] else n_strata


@flat_inner
def _residual_squares(sums: np.ndarray, size: int) -> float:
    """Of the last member on the others, by elimination in the lower triangle. A redundant member is passed over."""
    for pivot in range(size - 1):
        if sums[pivot, pivot] > 1e-9 * sums[0, 0]:
            for a in range(pivot + 1, size):
                for b in range(pivot + 1, a + 1):
                    sums[a, b] -= sums[a, pivot] * sums[b, pivot] / sums[pivot, pivot]
    return sums[size - 1, size - 1]
