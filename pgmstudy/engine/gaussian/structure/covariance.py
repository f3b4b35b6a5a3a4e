"""Family scores from covariances alone: the Gaussian likelihood of features (Andrews, Ramsey and Cooper 2019).

A family's likelihood is the log-determinant of its parents' covariance less that of the whole family's. Each is rounded
by itself, so that equivalent graphs tie.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmstudy.engine.gaussian.structure.moments import RIDGE, Moments
from pgmstudy.engine.gaussian.structure.shapes import CHILD, FIRST, SECOND, Shapes
from pgmstudy.engine.search.bits import flat_inner, flat_kernel
from pgmstudy.engine.search.scorer import SCALE, UNSCORED, require_scorable
from pgmstudy.limits import MAX_CASES

_STEPS_IN_A_NAT = 1024  # coarse enough that the order of a sum seldom shows
_MOST_SCRATCH = 2**23
_SMALL_SHARE = 0.02
_WIDEST_AT_MOST_CASES = 8  # features of one variable, each of which can gain 9.2 nats a case before RIDGE stops it


class Covariances(NamedTuple):
    matrices: np.ndarray  # groups x features x features
    n_cases: np.ndarray
    group_of: np.ndarray
    starts: np.ndarray
    most_features: np.ndarray  # in each variable's family
    terms: np.ndarray  # each child's further features, with their two factors, from `term_starts[child]` on
    term_starts: np.ndarray
    term_price: int  # for each of the child's own features
    is_parent: np.ndarray  # scratch
    members: np.ndarray  # scratch: the features that one further parent brings
    factor: np.ndarray  # scratch: the family's rows of a Cholesky factor, then two of variances left unexplained
    block: np.ndarray  # scratch: one further parent's covariance


def covariances_of(
    moments: Moments, required: np.ndarray, shapes: Shapes | None = None, price: float = 0
) -> Covariances:
    """A family may have half as many features as cases, beyond which a regression would fit noise.

    The features of any `shapes` are the last variables of the `moments`, and each costs that `price`.
    """
    widths, size = moments.features.widths, max(len(moments.features.states), 1)
    widest = max(int(widths.max()), _WIDEST_AT_MOST_CASES)
    require_scorable(moments.n_cases.max(), MAX_CASES * _WIDEST_AT_MOST_CASES // widest)
    most = np.clip(moments.n_cases[moments.group_of] // 2, 2, min(size, _MOST_SCRATCH // size)).astype(np.int64)
    n = len(required)
    most = np.maximum(most[:n], widths[:n] @ required + widths[:n])
    shapes = shapes or Shapes.none()
    features = n + shapes.features()[1]
    terms = np.column_stack([moments.features.starts[features], np.sort(shapes.terms[:, [FIRST, SECOND]])])
    children = np.where(widths[features] > 0, shapes.terms[:, CHILD], n)
    by_child = np.lexsort((terms[:, 1], children))
    n_terms = np.bincount(children, minlength=n + 1)[:n]
    widest = int(widths.max() + n_terms.max())
    return Covariances(
        moments.covariances,
        moments.n_cases.astype(np.float64),
        moments.group_of.astype(np.int64),
        moments.features.starts.astype(np.int64),
        most,
        np.ascontiguousarray(terms[by_child], np.int64),
        np.cumsum([0, *n_terms]),
        round(SCALE * price),
        np.zeros(n, np.bool_),
        np.empty(widest, np.int64),
        np.empty((most.max() + n_terms.max() + 2, size)),
        np.empty((widest, widest)),
    )


@flat_kernel
def likelihoods(data: Covariances, child: int, parents: np.ndarray, wanted: np.ndarray, scores: np.ndarray) -> int:
    """A scorer's sweep, without any constant or penalty but that of further terms. Returns its work."""
    matrix, n_cases = data.matrices[data.group_of[child]], data.n_cases[data.group_of[child]]
    starts, factor, size = data.starts, data.factor, data.matrices.shape[1]
    given_parents, given_family = factor[-2], factor[-1]
    for feature in range(size):
        given_family[feature] = matrix[feature, feature]
    of_parents, n_given = 0.0, 0
    for parent in parents:
        of_parents += _eliminate(matrix, factor, n_given, starts[parent], starts[parent + 1])
        n_given += starts[parent + 1] - starts[parent]
        data.is_parent[parent] = True
    terms, price, n_terms = data.terms, data.term_price * (starts[child + 1] - starts[child]), 0
    for term in range(data.term_starts[child], data.term_starts[child + 1]):
        if data.is_parent[terms[term, 1]] and data.is_parent[terms[term, 2]]:
            of_parents += _eliminate(matrix, factor, n_given + n_terms, terms[term, 0], terms[term, 0] + 1)
            n_terms += 1
    n_given += n_terms
    for feature in range(size):
        given_parents[feature] = given_family[feature]
    of_family = of_parents + _eliminate(matrix, factor, n_given, starts[child], starts[child + 1])
    n_members = n_given + starts[child + 1] - starts[child]
    own = _rounded(n_cases, of_parents) - _rounded(n_cases, of_family) - price * n_terms
    work = size * (n_members**2 // 4 + 20)
    for other in range(len(scores)):
        first, width = starts[other], starts[other + 1] - starts[other]
        if not wanted[other] or n_members - n_terms + width > data.most_features[child]:
            scores[other] = UNSCORED
            continue
        if width == 1:
            gain = _log_ratio(max(given_parents[first], RIDGE), max(given_family[first], RIDGE))
        else:
            _brought(data, child, other, 0)
            gain = _log_determinant(data, matrix, n_given, width) - _log_determinant(data, matrix, n_members, width)
            work += width**2 * (n_members + width)
        scores[other] = own + _rounded(n_cases, gain)
    previous = child
    for term in range(data.term_starts[child], data.term_starts[child + 1]):
        other = terms[term, 2] if data.is_parent[terms[term, 1]] else terms[term, 1]
        if other != previous and scores[other] != UNSCORED:
            width = _brought(data, child, other, data.term_starts[child + 1])
            gain = _log_determinant(data, matrix, n_given, width) - _log_determinant(data, matrix, n_members, width)
            scores[other] = own + _rounded(n_cases, gain) - price * (width - starts[other + 1] + starts[other])
            work += 4 * width**2 * (n_members + width)
        previous = other
    for parent in parents:
        data.is_parent[parent] = False
    scores[child] = own
    return work


@flat_inner
def _brought(data: Covariances, child: int, other: int, stop: int) -> int:
    """List a further parent's features, and those of the child's terms before `stop` that it completes."""
    width = data.starts[other + 1] - data.starts[other]
    for place in range(width):
        data.members[place] = data.starts[other] + place
    for term in range(data.term_starts[child], stop):
        first, second = data.terms[term, 1], data.terms[term, 2]
        if (first == other and (second == other or data.is_parent[second])) or (
            second == other and data.is_parent[first]
        ):
            data.members[width] = data.terms[term, 0]
            width += 1
    return width


@flat_inner
def _log_ratio(before: float, after: float) -> float:
    """Most further parents gain little, and a series is then exact enough, and far quicker."""
    share = 1 - after / before
    if share > _SMALL_SHARE:
        return math.log(before / after)
    return share * (1 + share * (1 / 2 + share * (1 / 3 + share * (1 / 4 + share / 5))))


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
def _log_determinant(data: Covariances, matrix: np.ndarray, n_given: int, width: int) -> float:
    """Of the covariance of the first `members`, given the first features of the family."""
    block, members, total = data.block, data.members, 0.0
    for a in range(width):
        for b in range(a + 1):
            value = matrix[members[a], members[b]]
            for done in range(n_given):
                value -= data.factor[done, members[a]] * data.factor[done, members[b]]
            for done in range(b):
                value -= block[a, done] * block[b, done]
            block[a, b] = math.sqrt(max(value, RIDGE)) if a == b else value / block[b, b]
        total += 2 * math.log(block[a, a])
    return total
