"""What a subject's other rows, or the rows before and after, say of each cell, as columns to fill gaps from."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgmstudy.tables.clock import previous_rows, repeats_a_time
from pgmstudy.tables.column import Column
from pgmstudy.tables.past import last_known, season_columns, trend_column
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table


@dataclass(frozen=True)
class Relative:
    """The name of a column that holds what other rows say of a column."""

    column: Name
    source: str


def first_in_group(values: np.ndarray, group_of: np.ndarray) -> np.ndarray:
    """For each row, the first value that its group has."""
    return pd.Series(values).groupby(group_of).transform("first").to_numpy()


def with_relatives(table: Table) -> Table:
    """With further columns for each that has gaps. One that is constant within groups gets its group's value."""
    columns: dict[Name, Column] = {}
    for name, column in table.columns.items():
        if not np.isnan(column.values).any():
            continue
        if table.group_of is not None and name in table.constant_in_groups:
            columns[name] = _with_values(column, first_in_group(column.values, table.group_of))
            continue
        if table.group_of is not None:
            for place, feature in enumerate(column.features.T):
                columns[Relative(name, f"group {place}")] = Column(numbers=_mean_of_others(feature, table.group_of))
        if table.times is not None and not repeats_a_time(table.times, table.group_of):
            columns |= _neighbours(name, column, table.times, table.group_of)
    if table.times is not None and table.clock is not None:
        columns[Relative(None, "trend")] = trend_column(table.clock, table.times)
        for cycle in table.clock.cycles(np.ptp(table.times)) if table.clock.unit != "number" else ():
            columns |= {
                Relative(None, name): own for name, own in season_columns(table.clock, cycle, table.times).items()
            }
    return table.with_columns(
        {name: own for name, own in columns.items() if name in table.columns or own.n_distinct > 1}
    )


def _with_values(column: Column, values: np.ndarray) -> Column:
    if column.codes is None:
        return replace(column, numbers=values)
    return replace(column, codes=np.nan_to_num(values, nan=-1).astype(column.codes.dtype))


def _mean_of_others(values: np.ndarray, group_of: np.ndarray) -> np.ndarray:
    is_known = ~np.isnan(values)
    values = np.nan_to_num(values)
    n_others = np.bincount(group_of, is_known)[group_of] - is_known
    totals = np.bincount(group_of, values)[group_of] - values
    return np.divide(totals, n_others, out=np.full(len(values), np.nan), where=n_others > 0)


def _neighbours(name: Name, column: Column, times: np.ndarray, group_of: np.ndarray | None) -> dict[Name, Column]:
    """The nearest known states before and after each row, or the straight line between the nearest numbers."""
    is_gap = np.isnan(column.values)
    sides = []
    for direction in (1, -1):
        next_to = previous_rows(direction * times, group_of)
        rows = last_known(is_gap, next_to)[next_to]
        sides.append(np.where((next_to < 0) | is_gap[rows], -1, rows))
    before, after = (np.where(own < 0, other, own) for own, other in (sides, sides[::-1]))
    first, last = (np.where(rows < 0, np.nan, column.values[rows]) for rows in (before, after))
    if column.states:
        return {
            Relative(name, "before"): _with_values(column, first),
            Relative(name, "after"): _with_values(column, last),
        }
    span = times[after] - times[before]
    share = np.divide(times - times[before], span, out=np.zeros(len(span)), where=span > 0)
    return {Relative(name, "between"): Column(numbers=first + share * (last - first))}
