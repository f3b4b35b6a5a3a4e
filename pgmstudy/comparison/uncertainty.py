"""How far a score, or a paired difference of scores, would move on another data set. See docs/methods/verdicts.md."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Spread:
    variance: float
    degrees_of_freedom: float = math.inf

    @property
    def stderr(self) -> float:
        return math.sqrt(self.variance)

    def margin(self, n_rivals: int = 1) -> float:
        """The lead that chance gives any of so many rivals in at most 5% of data sets.

        A lone rival counts as two, since either of a pair may come out ahead.
        """
        level = SIGNIFICANCE / max(n_rivals, 2)
        return self.stderr * float(stdtrit(min(self.degrees_of_freedom, 1e6), 1 - level))

    def times(self, factor: float) -> "Spread":
        return Spread(self.variance * factor, self.degrees_of_freedom)

    def plus(self, other: "Spread") -> "Spread":
        """A part that rests on few folds makes the sum less certain, which Satterthwaite's rule allows for."""
        total = self.variance + other.variance
        weakness = sum((part.variance / total) ** 2 / part.degrees_of_freedom for part in (self, other) if total)
        return Spread(total, 1 / weakness if weakness else math.inf)


UNKNOWN = Spread(math.nan)


def held_out_spread(values: np.ndarray, fold_of: np.ndarray, group_of: np.ndarray | None = None) -> Spread:
    """The spread of a mean of per-row scores: that of the rows, or their groups, plus that of the fitted models.

    `values` and `fold_of` have a line for each way in which the rows were split into folds, of which there may be two.
    """
    values, fold_of = np.atleast_2d(values, fold_of)
    if np.isinf(values).any() or math.isnan((rows := _mean_spread(values[0], group_of)).variance):
        return UNKNOWN
    if len(values) == 1:
        folds = _mean_spread(values[0], fold_of[0])
        excess = folds.variance - rows.variance
        return rows.plus(Spread(excess, folds.degrees_of_freedom)) if excess > 0 else rows
    # A row's own difficulty cancels between its two scores, which leaves only how the folds' models differ.
    first, second = (_mean_spread(values[0] - values[1], folds) for folds in fold_of)
    return rows.plus(first.plus(second).times(0.5))


def linearised(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean plus each row's influence on it, which takes no weight for a count. NaN stays."""
    scored = ~np.isnan(values)
    if not scored.any() or np.isinf(values).any():
        return values
    mean = np.average(values[scored], weights=weights[scored])
    return np.asarray(mean + (values - mean) * weights / weights[scored].mean())


def sample_spread(values: np.ndarray) -> Spread:
    """The spread of one of several independent values."""
    if len(values) < 2 or not np.isfinite(values).all():
        return UNKNOWN
    return Spread(float(np.var(values, ddof=1)), len(values) - 1)


def refit_spread(by_fold: np.ndarray, on_all_rows: float) -> Spread:
    """The spread of a property of the model fitted on all rows, from its values with each fold left out.

    Such a property jumps as edges cross the threshold for being learned, and the variance of a count of crossings grows
    with the square root of the jackknife's factor. Without folds the fitted model is the subject, and nothing varies.
    """
    n_folds = len(by_fold)
    if n_folds < 2:
        return Spread(0.0)
    return sample_spread(np.append(by_fold, on_all_rows)).times(max((n_folds - 1) / math.sqrt(n_folds), 1))


def timing_spread(seconds: np.ndarray) -> Spread:
    """The spread of a median, by the median deviation, so that a first call that had to compile does not count."""
    if len(seconds) < 2:
        return UNKNOWN
    deviation = 1.4826 * float(np.median(np.abs(seconds - np.median(seconds))))
    return Spread(math.pi / 2 * deviation**2 / len(seconds), len(seconds) - 1)


def _mean_spread(values: np.ndarray, cluster_of: np.ndarray | None) -> Spread:
    """The spread of a mean whose terms are independent between clusters. NaN marks a row that was not scored."""
    scored = ~np.isnan(values)
    if not scored.any():
        return UNKNOWN
    totals = (values[scored] - values[scored].mean()) / scored.sum()
    if cluster_of is not None:
        totals = np.bincount(cluster_of[scored], totals)[np.bincount(cluster_of[scored]) > 0]
    return sample_spread(totals).times(len(totals))
