"""Values that a model has no state for, taken as missing."""

import warnings
from collections.abc import Sequence

import pandas as pd

from pgmstudy.errors import PgmStudyWarning, listing
from pgmstudy.tables.bins import is_numeric, upper_edges
from pgmstudy.tables.states import State, as_number, match_states, plain


def unseen_values(column: pd.Series, states: Sequence[State]) -> list[State]:
    """The column's values that name no state and, if the states are bins, are not numbers either."""
    binned = upper_edges(states) is not None
    if binned and is_numeric(column):
        return []
    values = list(column.dropna().unique())
    unmatched = [value for value, at in zip(values, match_states(values, states), strict=True) if at is None]
    return [value for value in unmatched if not binned or as_number(value) is None]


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
