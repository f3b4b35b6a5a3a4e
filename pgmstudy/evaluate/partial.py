"""How two variables go together given others, for any mix of numbers and states.

Each is regressed on the others, and what is left of them is correlated (Shah and Peters 2020).
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc, ndtri
from scipy.stats import rankdata

from pgmstudy.engine.cases import at_rows
from pgmstudy.engine.gaussian.structure.shapes import BENDS
from pgmstudy.engine.strata import indicators, strata_of

_MOST_STATES = 8  # of a variable that is tested; its rarest share one
_ROWS_FOR_A_TERM, _MOST_TERMS = 10, 80
_SKEWED = 1.0
_LEAST_FREEDOM = _LEAST_EXPECTED = 5
_MOST_KEPT = _MOST_FACTORS = 8
_CLEAR_CURVE = 1e-4  # a p-value


class Partial(NamedTuple):
    size: float = np.nan  # from 0 to 1: Cramér's V of two states given nothing, and the correlation's of two numbers
    p_value: float = np.nan
    correlation: float = np.nan
    trend_p_value: float = np.nan


class PartialTests:
    """On rows x variables of floats, with NaN for a gap. A variable `has_trend` if its order has a meaning."""

    def __init__(
        self,
        values: np.ndarray,
        has_states: Sequence[bool],
        has_trend: Sequence[bool],
        survey_weights: np.ndarray | None = None,
        cluster_of: np.ndarray | None = None,
        in_time: bool = False,
    ) -> None:
        self.in_time = in_time
        self.survey_weights = survey_weights
        self.cluster_of = cluster_of
        self.has_states, self.has_trend, self.gaps = has_states, has_trend, np.isnan(values)
        self.columns = [own if states else _tamed(own) for own, states in zip(values.T, has_states, strict=True)]
        self._adjustments: dict[tuple[tuple[int, ...], bytes], _Adjustment] = {}

    def test(self, x: int, y: int, given: tuple[int, ...]) -> Partial:
        """It counts only the rows that observe every variable involved.

        In time, y is the one whose past is given. What is left of its own bends would wander, and so is not tested.
        """
        rows = ~self.gaps[:, [x, y, *given]].any(axis=1)
        if rows.sum() <= _LEAST_FREEDOM:
            return Partial()
        adjustment = self._adjustment(given, rows)
        if adjustment.freedom < _LEAST_FREEDOM:
            return Partial()
        columns = [self.columns[each][rows] for each in (x, y)]
        features = [self._features(each, rows) for each in (x, y)]
        left, right = map(adjustment.residuals, features)
        if not left.size or not right.size:
            return Partial(0.0, 1.0)
        cluster_of = at_rows(self.cluster_of, rows)
        size, p_value = _dependence(left, right, adjustment.freedom, cluster_of)
        shapes = [
            (_bends(column), other)
            for each, column, other in zip((x, y), columns, (right, left), strict=True)
            if not self.has_states[each] and not (self.in_time and each == y)
        ]
        if given and not all(self.has_states[each] for each in (x, y, *given)):
            factors = np.hstack([self._features(each, rows) for each in given])[:, :_MOST_FACTORS]
            shapes.append((left[:, :1] / adjustment.roots * (factors - factors.mean(axis=0)), right))
        curved = [
            _dependence(adjustment.residuals(own), other, adjustment.freedom, cluster_of) for own, other in shapes
        ]
        if curved:  # half of the level goes to the straight line, and half to the curves and products
            curve_size, curve_p_value = min(curved, key=lambda found: found[1])
            size = max(size, curve_size) if curve_p_value < _CLEAR_CURVE else size
            p_value = min(2 * p_value, 2 * len(curved) * curve_p_value, 1.0)
        is_plain = self.survey_weights is None and cluster_of is None
        if given and is_plain and all(self.has_states[each] for each in (x, y, *given)):
            # The pooled test is blind to a dependence that differs between strata. Bonferroni pays for looking twice.
            p_value = min(2 * p_value, 2 * _within_strata(features[0], features[1], adjustment.strata), 1.0)
        if not (self.has_trend[x] and self.has_trend[y]):
            return Partial(size, p_value)
        left, right = (adjustment.residuals(column[:, None], signed=True) for column in columns)
        if not left.size or not right.size:
            return Partial(size, p_value)
        _, trend_p_value = _dependence(left, right, adjustment.freedom, cluster_of)
        return Partial(size, p_value, float(left[:, 0] @ right[:, 0]), trend_p_value)

    def _features(self, variable: int, rows: np.ndarray) -> np.ndarray:
        column = self.columns[variable][rows]
        return _lumped(column) if self.has_states[variable] else column[:, None]

    def _adjustment(self, given: tuple[int, ...], rows: np.ndarray) -> "_Adjustment":
        if (key := (given, rows.tobytes())) not in self._adjustments:
            if len(self._adjustments) == _MOST_KEPT:
                self._adjustments.clear()
            states, numbers = (
                np.array([self.columns[each][rows] for each in given if self.has_states[each] == kind])
                .reshape(-1, rows.sum())
                .T
                for kind in (True, False)
            )
            self._adjustments[key] = _Adjustment(states, numbers, at_rows(self.survey_weights, rows))
        return self._adjustments[key]


class _Adjustment:
    """A mean for each combination of the states, and curves and interactions in the numbers as far as rows allow."""

    def __init__(self, states: np.ndarray, numbers: np.ndarray, weights: np.ndarray | None) -> None:
        self.strata, n_rows = strata_of(states), len(states)
        weights = np.ones(n_rows) if weights is None else weights
        self.roots = np.sqrt(weights)[:, None]
        sizes = np.bincount(self.strata, weights)
        self.means = csr_array((weights / sizes[self.strata], (self.strata, np.arange(n_rows))))
        terms, room = list(numbers.T), min((n_rows - len(sizes)) / _ROWS_FOR_A_TERM, _MOST_TERMS)
        groups = [self.strata] if len(sizes) * numbers.shape[1] <= room / 2 else list(states.T)
        richer = [
            [own**2 for own in numbers.T],
            *([own * each for own in numbers.T for each in indicators(group).T[1:]] for group in groups if terms),
            [a * b for a, b in combinations(numbers.T, 2)],
            [np.abs(own - knot) ** 3 for own in numbers.T for knot in np.quantile(own, [0.2, 0.5, 0.8])],
        ]
        for more in richer:
            terms += more * (len(terms) + len(more) <= room)
        self.basis = _orthonormal(self._centred(np.array(terms).reshape(-1, n_rows).T))
        self.freedom = n_rows - len(sizes) - self.basis.shape[1]

    def residuals(self, features: np.ndarray, signed: bool = False) -> np.ndarray:
        """Orthonormal columns for what is left of the features. One that is `signed` keeps its direction."""
        left = self._centred(features)
        left -= self.basis @ (self.basis.T @ left)
        basis = _orthonormal(left)
        return basis * np.sign(left.T @ basis) if signed else basis

    def _centred(self, features: np.ndarray) -> np.ndarray:
        return self.roots * (features - (self.means @ features)[self.strata])


def _dependence(
    left: np.ndarray, right: np.ndarray, freedom: int, cluster_of: np.ndarray | None
) -> tuple[float, float]:
    """The size and the p-value. Of two statistics the smaller counts.

    Pillai's misleads where variances are unequal, and the robust one where rare states never meet.
    """
    if not left.size:
        return 0.0, 1.0
    sums = (left.T @ right).ravel()
    products = (left[:, :, None] * right[:, None]).reshape(len(left), -1)
    if cluster_of is not None:
        products = csr_array((np.ones(len(left)), (cluster_of, np.arange(len(left))))) @ products
    robust = sums @ np.linalg.lstsq(products.T @ products, sums)[0] * freedom / len(left)
    trace = float(sums @ sums)
    return min(trace / min(left.shape[1], right.shape[1]), 1) ** 0.5, chdtrc(len(sums), min(freedom * trace, robust))


def _within_strata(left: np.ndarray, right: np.ndarray, strata: np.ndarray) -> float:
    """The p-value of Pearson's chi-square, summed over the strata that are full enough for it."""
    codes = [(own @ np.arange(1, own.shape[1] + 1)).astype(np.int64) for own in (left, right)]
    shape = (strata.max() + 1, left.shape[1] + 1, right.shape[1] + 1)
    counts = np.bincount(np.ravel_multi_index((strata, *codes), shape), minlength=np.prod(shape)).reshape(shape)
    across, down = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    expected = np.where(across * down > 0, across * down / down.sum(axis=2, keepdims=True), np.inf)
    full = expected.min(axis=(1, 2)) >= _LEAST_EXPECTED
    statistic = (counts[full] ** 2 / expected[full]).sum() - counts[full].sum()
    freedom = (((across > 0).sum(axis=(1, 2)) - 1) * ((down > 0).sum(axis=(1, 2)) - 1))[full].sum()
    return float(chdtrc(freedom, max(statistic, 0))) if freedom else 1.0


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    squares, directions = np.linalg.eigh(columns.T @ columns)
    kept = squares > 1e-11 * max(len(columns), squares.max(initial=0))
    return columns @ (directions[:, kept] / np.sqrt(squares[kept]))


def _bends(column: np.ndarray) -> np.ndarray:
    """The smoothest of those that a search tries."""
    return np.column_stack([bend(column) for bend in BENDS[:3]])


def _lumped(codes: np.ndarray) -> np.ndarray:
    """Indicators of the commonest states, without one for the rest."""
    counts = np.bincount(codes.astype(np.int64))
    commonest = np.argsort(-counts, kind="stable")[: min(int(np.count_nonzero(counts)), _MOST_STATES) - 1]
    return (codes[:, None] == commonest).astype(np.float64)


def _tamed(values: np.ndarray) -> np.ndarray:
    """Standard scores, or normal scores if the numbers are skewed or wild, so that no few rows rule."""
    seen = values[~np.isnan(values)]
    if len(np.unique(seen)) < 2:
        return np.where(np.isnan(values), np.nan, 0.0)
    with np.errstate(all="ignore"):
        scores = (values - seen.mean()) / seen.std()
        if seen.std() < np.inf and abs(np.nanmean(scores**3)) < _SKEWED and np.nanmax(np.abs(scores)) < 6:
            return scores
    return ndtri((rankdata(values, nan_policy="omit") - 0.5) / len(seen))
