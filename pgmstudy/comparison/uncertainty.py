"""How far a score, or a paired difference of scores, would move on another data set. See docs/verdicts.md."""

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

    def margin(self, n_learners: int = 2) -> float:
        """The difference that chance exceeds, in any of all pairs of learners, in at most 5% of data sets.

        All pairs count because the best learner is picked after the scores are seen.
        """
        n_pairs = max(math.comb(n_learners, 2), 1)
        return self.stderr * float(stdtrit(min(self.degrees_of_freedom, 1e6), 1 - SIGNIFICANCE / (2 * n_pairs)))


UNKNOWN = Spread(math.nan)


def overlap_factor(n_folds: int) -> float:
    """How much shared training rows inflate the variance of a cross-validated mean (Nadeau and Bengio 2003)."""
    return 1 + n_folds / (n_folds - 1) if n_folds > 1 else 1.0


def held_out_spread(values: np.ndarray, fold_of: np.ndarray, group_of: np.ndarray | None = None) -> Spread:
    """The spread of the mean of per-row scores, from the rows (or their groups) and from the folds."""
    scored = ~np.isnan(values)
    if scored.sum() < 2 or np.isinf(values).any():
        return UNKNOWN
    shares = (values[scored] - values[scored].mean()) / scored.sum()
    rows = _clustered(shares, np.arange(len(shares)) if group_of is None else group_of[scored])
    n_folds = int(fold_of.max()) + 1
    both = _with_excess(rows, _clustered(shares, fold_of[scored]))
    return Spread(overlap_factor(n_folds) * both.variance, both.degrees_of_freedom)


def refit_spread(by_fold: np.ndarray, least_variance: float = 0.0) -> Spread:
    """The spread of a property of the model fitted on all rows, from its values with each fold left out.

    Such a property jumps as edges cross the threshold for being learned, and the variance of a count of crossings grows
    with the square root of the jackknife's factor. Without folds the fitted model is the subject, and nothing varies.
    """
    n_folds = len(by_fold)
    if n_folds < 2:
        return Spread(0.0)
    if not np.isfinite(by_fold).all():
        return UNKNOWN
    variance = max((n_folds - 1) / math.sqrt(n_folds), 1) * float(np.var(by_fold, ddof=1))
    return _with_excess(Spread(least_variance), Spread(variance, n_folds - 1))


def timing_spread(seconds: np.ndarray) -> Spread:
    """The spread of a median, by the median deviation, so that a first call that had to compile does not count."""
    if len(seconds) < 2:
        return UNKNOWN
    deviation = 1.4826 * float(np.median(np.abs(seconds - np.median(seconds))))
    return Spread(math.pi / 2 * deviation**2 / len(seconds), len(seconds) - 1)


def _clustered(shares: np.ndarray, cluster_of: np.ndarray) -> Spread:
    """The variance of a sum whose terms are independent between clusters."""
    totals = np.bincount(cluster_of, shares)[np.bincount(cluster_of) > 0]
    n = len(totals)
    return Spread(float(totals @ totals) * n / (n - 1), n - 1) if n > 1 else UNKNOWN


def _with_excess(base: Spread, folds: Spread) -> Spread:
    """Add what the folds show beyond `base`. That part rests on few folds, which Satterthwaite's rule allows for."""
    excess = folds.variance - base.variance
    if not excess > 0:
        return base
    weakness = excess**2 / folds.degrees_of_freedom + base.variance**2 / base.degrees_of_freedom
    return Spread(folds.variance, folds.variance**2 / weakness if weakness else math.inf)
