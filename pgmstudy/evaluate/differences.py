"""How far one score is ahead of another on the same rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgmstudy.errors import DataError
from pgmstudy.estimate import Estimate, mean_estimate


def paired_difference(
    first: Estimate | ArrayLike, second: Estimate | ArrayLike, *, groups: ArrayLike | None = None
) -> Estimate:
    """The mean of one score less another, row by row. Pairing removes the noise that the two share.

    The models are taken as fixed. `compare` also allows for the noise of learning them.

    Args:
        first: A score on data, such as that of `log_likelihood`, or one number for each row.
        second: The score to subtract, for the same rows in the same order.
        groups: A label for each row, if rows with the same label are not independent.

    Returns:
        The difference with its standard error, over the rows that have both scores.

    Examples:
        >>> print(paired_difference([3, 5, 9], [2, 3, 6]))
        2 ± 0.58
    """
    ahead, behind = _rows(first), _rows(second)
    if len(ahead) != len(behind) or (groups is not None and np.shape(groups) != (len(ahead),)):
        raise DataError("A paired difference needs both scores, and any groups, for the same rows: the lengths differ.")
    scores = [score for score in (first, second) if isinstance(score, Estimate)]
    if len(units := {score.unit for score in scores}) > 1:
        raise DataError(f"The two scores have different units: {' and '.join(sorted(units))}.")
    if len(scores) == 2 and not ahead.index.equals(behind.index):
        raise DataError("A paired difference needs both scores for the same rows in the same order.")
    if (np.isinf(ahead) & (ahead == behind.to_numpy())).any():
        raise DataError("Both scores are infinite on some row, so they have no difference.")
    gaps = ahead - behind.to_numpy()
    found = mean_estimate(gaps, units.pop() if units else "", exact=all(score.exact for score in scores))
    if groups is None or not np.isfinite(found.value):
        return found
    totals = gaps.groupby(np.asarray(groups), dropna=False).agg(["sum", "count"]).query("count > 0")
    return replace(found, stderr=float((totals["sum"] - found.value * totals["count"]).sem() / totals["count"].mean()))


def _rows(score: Estimate | ArrayLike) -> pd.Series:
    if not isinstance(score, Estimate):
        return pd.Series(score, dtype=float)
    if score.pointwise is None:
        raise DataError("This score has no value for each row, so it cannot be paired.")
    return score.pointwise
