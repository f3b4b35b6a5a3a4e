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
    """Complete rows, of one case each."""

    columns: np.ndarray
    cards: np.ndarray
    counted: np.ndarray  # variables x rows: false where an experiment set the value
    stratum: np.ndarray  # scratch, as are the rest
    members: np.ndarray  # the measurements of a family, child last
    sums: np.ndarray  # strata x products of a 1 and the members
    residuals: np.ndarray
    work: np.ndarray


def strata_of(problem: ValueProblem, work: np.ndarray) -> Strata:
    return Strata(
        np.ascontiguousarray(problem.columns),
        problem.cards,
        np.ones(problem.columns.shape, np.bool_) if problem.intervened is None else ~problem.intervened,
        np.empty(problem.columns.shape[1], np.int64),
        np.empty(MOST_SLOPES + 1, np.int64),
        np.empty((MOST_STRATA + 1, MOST_SLOPES + 2, MOST_SLOPES + 2)),
        np.empty(MOST_SLOPES + 2),
        work,
    )


@flat_inner
def strata_gain(data: Strata, child: int, parents: np.ndarray, further: int, pooled: float, penalty: float) -> float:
    """The nats by which strata beat `pooled`, one regression's log-likelihood, after a `penalty` for each parameter.

    `further` is one more parent, or the child for none. The gain is 0 if there is none, or a stratum cannot be fitted.
    """
    stratum, members, sums, work = data.stratum, data.members, data.sums, data.work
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
        return 0.0
    members[n_slopes], size = child, n_slopes + 2
    _assign(data, child, parents, further, n_strata)
    sums[: n_strata + 1, :size, :size] = 0
    for row in range(len(stratum)):
        sums[np.uint64(stratum[row]), 0, 0] += 1
    work[0] += 3 * len(stratum)
    for own in range(n_strata):
        if 0 < sums[own, 0, 0] < _ROWS_FOR_A_PARAMETER * size:
            return 0.0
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
                return 0.0
            total -= n_rows / 2 * math.log(variance)
            n_filled += 1
    cost = penalty * ((n_filled - 1) * size - min(n_shifts, n_filled - 1))
    if n_filled < 2 or total - pooled <= cost:
        return 0.0
    # Heavy tails make variances differ more by chance (Box 1953).
    return max(total - pooled - cost * max((_kurtosis(data, n_strata, size) - 1) / 2, 1), 0.0)


@flat_inner
def _kurtosis(data: Strata, n_strata: int, size: int) -> float:
    """Of the residuals, each in its own stratum's deviations."""
    residuals, total, n_rows = data.residuals, 0.0, 0
    residuals[0] = 1
    for row in range(len(data.stratum)):
        if data.stratum[row] < n_strata:
            sums = data.sums[data.stratum[row]]
            for a in range(1, size):
                residuals[a] = data.columns[data.members[a - 1], row]
                for b in range(a):
                    residuals[a] -= sums[b, a] * residuals[b]
            total += (residuals[size - 1] ** 2 * sums[0, 0] / sums[size - 1, size - 1]) ** 2
            n_rows += 1
    data.work[0] += size**2 * n_rows
    return total / n_rows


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
    """Of the last member on the others, by elimination in the lower triangle. The upper one takes the slopes."""
    for pivot in range(size - 1):
        is_redundant = sums[pivot, pivot] <= 1e-9 * sums[0, 0]
        for a in range(pivot + 1, size):
            sums[pivot, a] = 0 if is_redundant else sums[a, pivot] / sums[pivot, pivot]
            for b in range(pivot + 1, a + 1):
                sums[a, b] -= sums[pivot, a] * sums[b, pivot]
    return sums[size - 1, size - 1]
