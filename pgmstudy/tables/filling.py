"""Fills written into a user's table, each in the type and the spelling of its column."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from pgmstudy.tables.cells import ordinary_column, state_index
from pgmstudy.tables.dates import Dates, as_dates, days_if_dates
from pgmstudy.tables.ranges import TrainingRange
from pgmstudy.tables.states import Name, State, as_number, match_states


def as_cells(fills: np.ndarray, states: Sequence[State], own: TrainingRange | None, column: pd.Series) -> np.ndarray:
    """From positions among the `states`, or from numbers if there are none."""
    return _as_spelled(states, column)[fills.astype(np.intp)] if states else _dated(fills, own, column)


def with_cells(
    data: pd.DataFrame, cells: Mapping[Name, tuple[np.ndarray, np.ndarray]], n_copies: int
) -> list[pd.DataFrame]:
    """`cells` has, by column, the positions of some rows, and copies x those rows of what to write there."""
    tables = [data.copy() for _ in range(n_copies)]
    for name, (rows, by_copy) in cells.items():
        for table, own in zip(tables, by_copy, strict=True):
            table.isetitem(data.columns.get_loc(name), _filled(data[name], rows, own))
    return tables


def integers_if_whole(numbers: np.ndarray) -> np.ndarray:
    are_whole = (np.abs(numbers) < 2**53).all() and (numbers == np.round(numbers)).all()
    return numbers.astype(np.int64) if are_whole else numbers


def values_of(column: pd.Series) -> Collection[State]:
    return (
        column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column.dropna().unique()
    ).tolist()


def _as_spelled(states: Sequence[State], column: pd.Series) -> np.ndarray:
    """The states as the column has them: `Yes` or 1 where the model has `yes` or "1"."""
    if pd.api.types.is_bool_dtype(column) and set(states) <= {0, 1}:
        return np.array(list(map(bool, states)), object)
    spelled = state_index(states).to_numpy(object, copy=True)
    values = list(values_of(column))
    for value, at in reversed(list(zip(values, match_states(values, states), strict=True))):
        if at is not None:
            spelled[at] = value
    return spelled


def _dated(fills: np.ndarray, own: TrainingRange | None, column: pd.Series) -> np.ndarray:
    """The numbers, or else the dates that they stand for, in the type that the column's other cells have."""
    present = column.dropna()
    example = present.iloc[0] if len(present) else None
    dates = own.dates if own else None
    if dates is None and (found := as_dates(present)) is not None:
        dates = Dates.of(found.dtype, days_if_dates(found).to_numpy())
    if dates is None or as_number(example) is not None:
        return fills
    return dates.like(example, fills.ravel()).reshape(fills.shape)


def _filled(column: pd.Series, at: np.ndarray, fills: np.ndarray) -> pd.api.extensions.ExtensionArray:
    """In the column's own type if that can hold the fills. Whole numbers stay whole."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = ordinary_column(column)
    if fills.dtype != object:
        fills = np.round(fills) if pd.api.types.is_integer_dtype(column) else fills
        fills = integers_if_whole(fills)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.add_categories([own for own in pd.unique(fills) if own not in column.cat.categories])
    elif isinstance(column.dtype, pd.StringDtype):
        fills = np.array(list(map(str, fills)), object)
    cells = column.to_numpy(object, copy=True)
    cells[at] = fills
    as_objects = pd.Series(cells, dtype=object)
    try:
        typed = as_objects.astype(column.dtype)
    except (TypeError, ValueError, OverflowError):
        return as_objects.infer_objects().array
    # A column of nothing but gaps is one of floats, whatever its states are.
    is_true_to_states = fills.dtype != object or (typed.iloc[at].to_numpy(object) == fills).all()
    return (typed if is_true_to_states else as_objects).array
