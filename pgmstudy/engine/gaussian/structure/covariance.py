"""Family scores from covariances alone: the Gaussian likelihood of features (Andrews, Ramsey and Cooper 2019).

A family's likelihood is the log-determinant of its parents' covariance less that of the whole family's. Each is rounded
by itself, so that equivalent graphs tie.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmstudy.engine.gaussian.structure.moments import RIDGE, Moments
from pgmstudy.engine.search.bits import flat_inner, flat_kernel
from pgmstudy.engine.search.scorer import SCALE, UNSCORED, require_scorable
from pgmstudy.limits import MAX_CASES

_STEPS_IN_A_NAT = 1024  # coarse enough that the order of a sum seldom shows
_MOST_SCRATCH = 2**23
_WIDEST_AT_MOST_CASES = 8  # features of one variable, each of which can gain 9.2 nats a case before RIDGE stops it


class Covariances(NamedTuple):
    matrices: np.ndarray  # groups x features x features
    n_cases: np.ndarray
    group_of: np.ndarray
    starts: np.ndarray
    most_features: np.ndarray  # in each variable's family
    factor: np.ndarray  # scratch: the family's rows of a Cholesky factor, then two of variances left unexplained
    block: np.ndarray  # scratch: one further parent's covariance


def covariances_of(moments: Moments, required: np.ndarray) -> Covariances:
    """A family may have half as many features as cases, beyond which a regression would fit noise."""
    widths, size = moments.features.widths, max(len(moments.features.states), 1)
    widest = max(int(widths.max()), _WIDEST_AT_MOST_CASES)
    require_scorable(moments.n_cases.max(), MAX_CASES * _WIDEST_AT_MOST_CASES // widest)
    most = np.clip(moments.n_cases[moments.group_of] // 2, 2, min(size, _MOST_SCRATCH // size)).astype(np.int64)
    most = np.maximum(most, widths @ required + widths)
    return Covariances(
        moments.covariances,
        moments.n_cases.astype(np.float64),
        moments.group_of.astype(np.int64),
        moments.features.starts.astype(np.int64),
        most,
        np.empty((most.max() + 2, size)),
        np.empty((widths.max(), widths.max())),
    )


@flat_kernel
def likelihoods(data: Covariances, child: int, parents: np.ndarray, wanted: np.ndarray, scores: np.ndarray) -> int:
    """A scorer's sweep, without any penalty or constant. Returns its work."""
    matrix, n_cases = data.matrices[data.group_of[child]], data.n_cases[data.group_of[child]]
    starts, factor, size = data.starts, data.factor, data.matrices.shape[1]
    given_parents, given_family = factor[-2], factor[-1]
    for feature in range(size):
        given_family[feature] = matrix[feature, feature]
    of_parents, n_given = 0.0, 0
    for parent in parents:
        of_parents += _eliminate(matrix, factor, n_given, starts[parent], starts[parent + 1])
        n_given += starts[parent + 1] - starts[parent]
    for feature in range(size):
        given_parents[feature] = given_family[feature]
    of_family = of_parents + _eliminate(matrix, factor, n_given, starts[child], starts[child + 1])
    n_members = n_given + starts[child + 1] - starts[child]
    work = size * (n_members**2 // 4 + 20)
    for other in range(len(scores)):
        first, width = starts[other], starts[other + 1] - starts[other]
        if not wanted[other] or n_members + width > data.most_features[child]:
            scores[other] = UNSCORED
            continue
        if width == 1:
            before, after = math.log(max(given_parents[first], RIDGE)), math.log(max(given_family[first], RIDGE))
        else:
            before = _log_determinant(data, matrix, n_given, first, width)
            after = _log_determinant(data, matrix, n_members, first, width)
            work += width**2 * (n_members + width)
        scores[other] = _rounded(n_cases, of_parents + before) - _rounded(n_cases, of_family + after)
    scores[child] = _rounded(n_cases, of_parents) - _rounded(n_cases, of_family)
    return work


@flat_inner
def _rounded(n_cases: float, log_determinant: float) -> int:
    return math.floor(n_cases * log_determinant * (_STEPS_IN_A_NAT / 2) + 0.5) * (SCALE // _STEPS_IN_A_NAT)


@flat_inner
def _eliminate(matrix: np.ndarray, factor: np.ndarray, n_done: int, start: int, stop: int) -> float:
    """Regress every feature on those from `start` to `stop` too. Returns what they add to the log-determinant."""
    total, unexplained = 0.0, factor[-1]
    for pivot in range(start, stop):
        row, source, variance = factor[n_done], matrix[pivot], max(unexplained[pivot], RIDGE)
        for feature in range(len(row)):
            row[feature] = source[feature]
        for done in range(n_done):
            earlier = factor[done]
            weight = earlier[pivot]
            for feature in range(len(row)):
                row[feature] -= weight * earlier[feature]
        shrink = 1 / math.sqrt(variance)
        for feature in range(len(row)):
            row[feature] *= shrink
            unexplained[feature] -= row[feature] ** 2
        total += math.log(variance)
        n_done += 1
    return total


@flat_inner
def _log_determinant(data: Covariances, matrix: np.ndarray, n_given: int, first: int, width: int) -> float:
    """Of one variable's covariance given the first features of the family."""
    block, total = data.block, 0.0
    for a in range(width):
        for b in range(a + 1):
            value = matrix[first + a, first + b]
            for done in range(n_given):
                value -= data.factor[done, first + a] * data.factor[done, first + b]
            for done in range(b):
                value -= block[a, done] * block[b, done]
            block[a, b] = math.sqrt(max(value, RIDGE)) if a == b else value / block[b, b]
        total += 2 * math.log(block[a, a])
    return total
