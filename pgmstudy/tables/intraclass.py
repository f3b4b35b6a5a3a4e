"""How alike the rows of one group are in each column."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pgmstudy.engine.clusters import intraclass_correlation, typical_size
from pgmstudy.tables.column import Column
from pgmstudy.tables.states import Name

_MOST_ROWS = 50_000
_ROWS_FOR_A_FEATURE = 5
_RIDGE = 1e-6


def intraclass_correlations(
    columns: Mapping[Name, Column], group_of: np.ndarray, counts: np.ndarray | None, lagged: Collection[Name]
) -> np.ndarray:
    """That of the column or, if it is more, of what the others leave of it: noise may hide what subjects share.

    With `lagged` columns, it is that of what the past leaves of a column, since only that is left to explain.
    """
    rows = np.argsort(group_of, kind="stable")[:_MOST_ROWS]
    features = [column.take(rows).features for column in columns.values()]
    owners = np.repeat(np.arange(len(features)), [own.shape[1] for own in features])
    values = np.hstack(features)

    def correlations(of: np.ndarray) -> np.ndarray:
        cases = None if counts is None else counts[rows]
        each = [intraclass_correlation(of[:, owners == v], group_of[rows], cases) for v in range(len(features))]
        return np.array(each)

    plain = correlations(values)
    if len(rows) < _ROWS_FOR_A_FEATURE * len(owners):
        return plain
    filled = np.nan_to_num(values)
    is_past = np.array([name in lagged for name in columns])
    if is_past.any():
        past = filled[:, is_past[owners]]
        left = correlations(residuals(values, past))
        return np.where(is_past | np.isclose(plain, 1), plain, left)
    precision = np.linalg.inv(filled.T @ filled / len(rows) + _RIDGE * np.eye(len(owners)))
    return np.maximum(plain, correlations(np.where(np.isnan(values), np.nan, filled @ precision)))


def regression_design_effect(
    own: Column, parents: Sequence[Column], group_of: np.ndarray, weights: np.ndarray, are_counts: bool
) -> float:
    """The rows that tell as much of a regression's slopes as one independent row (Moulton 1986)."""
    rows = np.argsort(group_of, kind="stable")[:_MOST_ROWS]
    counts = weights[rows] if are_counts else None
    given = [parent.take(rows).features for parent in parents]
    terms = np.nan_to_num(np.hstack(given))
    left = own.take(rows).features
    if len(rows) >= _ROWS_FOR_A_FEATURE * terms.shape[1]:
        left = residuals(left, terms)
    correlations = np.clip([intraclass_correlation(each, group_of[rows], counts) for each in (left, *given)], 0, 1)
    return float(1 + (typical_size(group_of, weights, are_counts) - 1) * correlations[0] * correlations[1:].mean())


def residuals(values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Of least squares. Values with gaps must be centred, and keep them."""
    return values - terms @ np.linalg.lstsq(terms, np.nan_to_num(values), rcond=1e-10)[0]
