"""Values that a model has no state for, taken as missing."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pgmstudy.errors import PgmStudyWarning, listing
from pgmstudy.tables.bins import interval_positions, is_numeric, upper_edges
from pgmstudy.tables.states import State, as_number, match_states, plain


def unseen_values(column: pd.Series, states: Sequence[State]) -> list[State]:
    """The column's values that name no state and, if the states are intervals, lie in none."""
    if upper_edges(states) is not None and is_numeric(column):
        return []
    values = list(column.dropna().unique())
    unmatched = [value for value, at in zip(values, match_states(values, states), strict=True) if at is None]
    numbers = np.array([as_number(value) for value in unmatched], dtype=float)
    return [value for value, at in zip(unmatched, interval_positions(numbers, states), strict=True) if at < 0]


def without_unseen(column: pd.Series, states: Sequence[State], *, warn: bool) -> pd.Series:
    """The column with its `unseen_values` missing."""
    if not (values := unseen_values(column, states)):
        return column
    unseen = column.isin(values)
    if warn:
        rows = "1 row" if unseen.sum() == 1 else f"{unseen.sum():,} rows"
        warnings.warn(
            f"Column {str(column.name)!r} has {listing(map(plain, values), 5)} in {rows}. "
            "The model has no such state, so it counts as missing.",
            PgmStudyWarning,
            stacklevel=3,
        )
    # As objects, because a gap would turn large integers into floats.
    return column.astype(object).mask(unseen)
