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
        second: The score to subtract, for the same rows in the same order. Two Series or scores must have the same
            index.
        groups: A label for each row, if rows with the same label are not independent.

    Returns:
        The difference with its standard error, over the rows that have both scores. It is a mean even if the
        scores are totals: for pedigrees, it is per family.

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
    is_labelled = all(isinstance(score, Estimate | pd.Series) for score in (first, second))
    if is_labelled and not ahead.index.equals(behind.index):
        raise DataError("A paired difference needs the same rows in the same order: the scores' indexes differ.")
    if (np.isinf(ahead) & (ahead == behind.to_numpy())).any():
        raise DataError("Both scores are infinite on some row, so they have no difference.")
    gaps = ahead - behind.to_numpy()
    if gaps.isna().all():
        raise DataError("No row has both scores.")
    found = mean_estimate(gaps, units.pop() if units else "", exact=all(score.exact for score in scores))
    if groups is None or not np.isfinite(found.value):
        return found
    totals = gaps.groupby(np.asarray(groups), dropna=False).agg(["sum", "count"]).query("count > 0")
    stderr = (totals["sum"] - found.value * totals["count"]).sem() / totals["count"].mean()
    return replace(found, stderr=float(stderr), _n_groups=len(totals))


def _rows(score: Estimate | ArrayLike) -> pd.Series:
    rows = score.pointwise if isinstance(score, Estimate) else score
    if rows is None or np.ndim(rows) != 1:
        raise DataError("A score needs one value for each row to be paired.")
    return pd.Series(rows, dtype=float)
