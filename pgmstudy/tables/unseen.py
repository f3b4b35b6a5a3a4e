"""Values that a model has no state for. They are taken as missing, or a count stands in for the nearest one seen."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from pgmstudy import notes
from pgmstudy.errors import listing
from pgmstudy.limits import MAX_NUMBER
from pgmstudy.tables.bins import interval_positions, is_numeric, upper_edges
from pgmstudy.tables.cells import holds_single_values
from pgmstudy.tables.dates import as_measurement, days_if_dates
from pgmstudy.tables.states import Name, State, as_number, match_states, to_python

StateCounts: TypeAlias = Mapping[State, int]  # the training cases of each state, which is a number


def unseen_values(column: pd.Series, states: Sequence[State]) -> list[State]:
    """The column's values that name no state and, if the states are intervals, lie in none."""
    if upper_edges(states) is not None and is_numeric(days_if_dates(column)):
        return []
    values = list(column.dropna().unique())
    unmatched = [value for value, at in zip(values, match_states(values, states), strict=True) if at is None]
    numbers = np.array([as_measurement(value) for value in unmatched], dtype=float)
    return [value for value, at in zip(unmatched, interval_positions(numbers, states), strict=True) if at < 0]


def without_unseen(column: pd.Series, states: Sequence[State], *, warn: bool) -> pd.Series:
    """The column with its `unseen_values` missing."""
    if not (values := unseen_values(column, states)):
        return column
    unseen = column.isin(values)
    if warn:
        rows = "1 row" if unseen.sum() == 1 else f"{unseen.sum():,} rows"
        notes.warn(
            notes.note("unseen", [column.name], values=listing(map(to_python, values), 5), rows=rows), stacklevel=4
        )
    # As objects, because a gap would turn large integers into floats.
    return column.astype(object).mask(unseen)


def nearest_counts(name: Name, values: Sequence[State], counts: StateCounts) -> dict[State, State]:
    """The state that stands in for each value that is a count which training never saw, with a warning."""
    states = sorted(counts, key=as_number)  # type: ignore[arg-type]
    seen = np.array(states, np.float64)
    nearest = {
        value: states[np.abs(seen - number).argmin()]
        for value, position in zip(values, match_states(values, states), strict=True)
        if position is None and (number := as_number(value)) is not None and could_be_count(number, seen)
    }
    if nearest:
        unseen = listing(map(to_python, nearest), 5)
        stand_ins = listing(dict.fromkeys(nearest.values()), 5)
        notes.warn(notes.note("unseen_counts", [name], values=unseen, nearest=stand_ins))
    return nearest


def with_nearest_counts(column: pd.Series, counts: StateCounts) -> tuple[pd.Series, np.ndarray]:
    """The column with its `nearest_counts`; and each such cell's `log_share`, with NaN for all other cells."""
    log_shares = np.full(len(column), np.nan)
    if not counts or not holds_single_values(column):
        return column, log_shares
    value_of_row, values = pd.factorize(column)
    nearest = nearest_counts(column.name, list(values), counts)
    if not nearest:
        return column, log_shares
    shares = [log_share(value, nearest[value], counts) if value in nearest else np.nan for value in values]
    # A gap has the position -1, and so gets what comes last.
    cells = np.fromiter([*(nearest.get(value, value) for value in values), None], object)
    return pd.Series(cells[value_of_row], column.index, name=column.name), np.append(shares, np.nan)[value_of_row]


def log_share(count: State, nearest: State, counts: StateCounts) -> float:
    """ln of the part of its stand-in's probability that an unseen count gets.

    All the counts on one side share that of one more row: the next has a half, then a sixth, a twelfth and so on.
    """
    distance = max(abs(as_number(count) - as_number(nearest)), 1.0)  # type: ignore[operator]
    return -math.log(counts[nearest] + 1) - math.log(distance) - math.log(distance + 1)


def could_be_count(number: float, seen: np.ndarray) -> bool:
    """Not -99 among counts, 2.5 among whole numbers, or 9 for a yes or no: those are codes for a gap, or mistakes."""
    if not abs(number) < MAX_NUMBER or number < 0 <= seen.min():
        return False
    if len(seen) == 2 and np.ptp(seen) == 1:
        return bool(number == seen.max() + 1)
    return number.is_integer() or not np.array_equal(seen, seen.round())
