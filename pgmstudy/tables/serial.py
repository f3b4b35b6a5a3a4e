"""Whether rows follow the rows before them, as they do in time and do not when they are merely sorted."""

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline

from pgmstudy.tables.intraclass import residuals
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

_FEWEST_ROWS = 30
_MOST_ROWS = 2_000
_MOST_COLUMNS = 60
_CLEAR = 4.5  # standard errors
_WEAK, _STRONG = 0.15, 0.5  # correlations with the row before
_MOST_ONE_WAY = 0.9  # of a column's changes. A key that the rows are sorted by has more, even within another key
_JUMPS, _MOST_IN_JUMPS = 0.05, 0.6  # the largest changes, and their share of all squared ones where rows come in lots


def follows_in_time(table: Table, times: np.ndarray) -> bool:
    """For rows that have dates: whether any column is like the row before it, beyond a smooth trend."""
    groups = np.zeros(len(table), np.intp) if table.group_of is None else table.group_of
    rows = np.lexsort((times, groups))[:_MOST_ROWS]
    if len(rows) < _FEWEST_ROWS:
        return False
    features = np.hstack([column.take(rows).features for column in list(table.columns.values())[:_MOST_COLUMNS]])
    ranks = pd.DataFrame(features).rank()
    ranks = (ranks - ranks.groupby(groups[rows]).transform("mean")).fillna(0).to_numpy()
    is_key = _is_key(ranks)
    smooth = np.column_stack([spline_basis(times[rows]), ranks[:, is_key]])
    correlations = _with_previous(residuals(ranks[:, ~is_key], smooth))
    return bool((correlations > max(_WEAK, _CLEAR / np.sqrt(len(rows)))).any())


def wandering_columns(table: Table) -> list[Name]:
    """For rows in their own order: the measurements that drift step by step.

    Sorting puts like rows together too, but there a row is as like the next but one as the next. Its changes then have
    a correlation of -1/2 with the changes before them, where a series with the autocorrelation r has (r - 1) / 2.
    """
    names = table.measurements[:_MOST_COLUMNS]
    if len(table) < _FEWEST_ROWS or not names:
        return []
    values = np.array([table.columns[name].values[:_MOST_ROWS] for name in names]).T
    steps = np.nan_to_num(np.diff(values, axis=0))
    persistence = 1 + 2 * _with_previous(steps)
    is_suspect = persistence > max(_STRONG, _CLEAR * np.sqrt(2 / len(steps)))
    if not is_suspect.any():
        return []
    squares = np.sort(steps**2, axis=0)[::-1]
    is_jumpy = squares[: round(_JUMPS * len(steps))].sum(axis=0) > _MOST_IN_JUMPS * squares.sum(axis=0)
    ranks = pd.DataFrame(values).rank()
    is_like_previous = _with_previous(ranks.fillna(ranks.mean()).to_numpy()) > _STRONG
    wanders = is_suspect & is_like_previous & ~is_jumpy & ~_is_key(values)
    return [name for name, own in zip(names, wanders, strict=True) if own]


def spline_basis(times: np.ndarray, n_pieces: int = 4) -> np.ndarray:
    """Rows x cubic splines, which add up to one."""
    knots = np.pad(np.linspace(times.min(), times.max() + 1e-9 * (1 + abs(times.max())), n_pieces + 1), 3, "edge")
    return BSpline.design_matrix(times, knots, 3).toarray()


def _is_key(values: np.ndarray) -> np.ndarray:
    steps = np.diff(values, axis=0)
    rises = (steps > 0).sum(axis=0)
    falls = (steps < 0).sum(axis=0)
    return (np.maximum(rises, falls) >= _MOST_ONE_WAY * (rises + falls)) | (rises + falls < 10)


def _with_previous(values: np.ndarray) -> np.ndarray:
    """Each column's correlation with itself one row earlier, and -1 for a constant."""
    centred = values / np.maximum(np.abs(values).max(axis=0, initial=0), 1e-300)
    centred = centred - centred.mean(axis=0)
    squares = (centred**2).sum(axis=0)
    products = (centred[1:] * centred[:-1]).sum(axis=0)
    return np.divide(products, squares, out=np.full(len(squares), -1.0), where=squares > 1e-12)
