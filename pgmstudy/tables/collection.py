"""The door of the functions that need no option to be right: it finds how the rows were collected, or refuses."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing
from pgmstudy.notes import Note, note
from pgmstudy.tables.bins import is_numeric
from pgmstudy.tables.cells import holds_single_values, require_table
from pgmstudy.tables.clock import Clock, as_moments, has_dated_index, repeats_a_time, time_cells
from pgmstudy.tables.codes import recoded_copies, require_no_codes
from pgmstudy.tables.lagging import choose_past, stray_repeats
from pgmstudy.tables.past import TREND, deepest_lag
from pgmstudy.tables.schema import ROLES, Schema
from pgmstudy.tables.serial import follows_in_time, wandering_columns
from pgmstudy.tables.states import Name
from pgmstudy.tables.subjects import aliases, find_subjects, group_codes, has_period_name
from pgmstudy.tables.table import Table, as_table, was_typed

_FEWEST_PERIODS = 20  # of a subject, for its rows to be taken as a series without being told


def collected_table(
    data: pd.DataFrame,
    schema: Schema,
    keep: Collection[Name] = (),
    targets: Sequence[Name] = (),
    variables: Sequence[Name] | None = None,
) -> Table:
    """`as_table`, with the groups and times that the schema gives or leaves to the rows.

    The `targets` and the columns to `keep` are variables whatever they look like. So are all of the `variables`, if
    there are to be no others, but one of those may also be the groups or the time.
    """
    require_table(data)
    schema.check(data, variables or ())
    for keyword, name in schema.roles.items():
        if name in (*targets, *keep):
            use = "the target" if name in targets else "named in a graph or a constraint"
            raise DataError(f"{str(name)!r} cannot be both {use} and the {ROLES[keyword]}.")
    if deepest := deepest_lag(keep, data.columns):
        schema = replace(schema, lags=max(deepest, schema.lags or 0))
    is_open = schema.counts is None and not was_typed(data)
    taken = {*keep, *targets, *schema.declared, *schema.roles.values()}
    spare = [name for name in data.columns if name not in taken]
    notes: list[Note] = []
    if schema.groups is None and is_open:
        schema = _with_subjects(data, schema, spare, notes)
    elif "groups" in schema.roles and (n_gaps := data[schema.groups].isna().sum()):
        raise DataError(
            f"The group column {str(schema.groups)!r} is missing in {n_gaps:,} rows, "
            f"first in row {data.index[data[schema.groups].isna()][0]}. Give every row its group."
        )
    spare = [name for name in spare if name not in (*schema.roles.values(), *schema.ignore)]
    if "groups" in schema.roles and variables is None:
        others = aliases(data, spare, schema.groups)
        notes += [note("alias", [name]) for name in others]
        schema = replace(schema, ignore=(*schema.ignore, *others))

    table = as_table(data, schema, variables, keep=[*keep, *targets, *(variables or ())])
    if not was_typed(data):
        settled = {*schema.declared, *schema.roles.values()}
        require_no_codes({name: own for name, own in table.columns.items() if name not in settled}, table.counts)
    table = replace(table, notes=(*notes, *table.notes))
    rows = data if len(table) == len(data) else data.iloc[table.positions]
    if schema.time is None and (is_open or schema.lags):
        table = _with_found_time(table, rows, spare, variables or ())
    elif schema.time is not None and schema.time is not False:
        table = _in_time(table, rows, schema.time, spare if is_open else (), variables or ())
    return _without_copies(table, targets, taken) if variables is None else table


def _with_subjects(data: pd.DataFrame, schema: Schema, spare: list[Name], notes: list[Note]) -> Schema:
    """An ignored column may still be the subjects, but yields to any other."""
    for names in (
        [name for name in spare if name not in schema.ignore],
        [name for name in spare if name in schema.ignore],
    ):
        if (groups := find_subjects(data, names)) is not None:
            notes.append(note("subjects", [groups], n_groups=data[groups].nunique()))
            return replace(schema, groups=groups)
    return schema


def _in_time(table: Table, rows: pd.DataFrame, time: Name, spare: Collection[Name], stay: Collection[Name]) -> Table:
    """Where times repeat, a `spare` column that tells such rows apart is the groups."""
    cells = time_cells(rows, time, table.group_of)
    schema = replace(table.schema, time=time)
    clock = Clock.of(cells, table.group_of)
    times = clock.times(cells)
    if schema.groups is None and (series := _series_column(rows, times, spare)) is not None:
        schema = replace(schema, groups=series)
        found = note("subjects", [series], n_groups=rows[series].nunique())
        table = replace(table, group_of=group_codes(rows[series]), notes=(*table.notes, found))
        clock = Clock.of(cells, table.group_of)
    gone = {name for name in schema.roles.values() if name not in stay}
    notes = tuple(own for own in table.notes if own.kind == "subjects" or not (own.columns and gone >= {*own.columns}))
    table = table.select(name for name in table.names if name not in gone)
    if not table.columns:
        raise DataError("No column is left to model besides the time.")
    return replace(table, schema=schema, times=times, clock=clock, notes=notes)


def _series_column(rows: pd.DataFrame, times: np.ndarray, spare: Collection[Name]) -> Name | None:
    """The column with the fewest values that each have at most one row at any time, if most rows share their time."""
    rows_at_a_time = np.unique(times, return_counts=True)[1]
    if rows_at_a_time[rows_at_a_time > 1].sum() < len(times) / 2:
        return None
    most_values = 2 * rows_at_a_time.max()
    n_values = {name: rows[name].nunique() for name in spare if holds_single_values(rows[name])}
    few = sorted((name for name in n_values if n_values[name] <= most_values), key=n_values.__getitem__)
    return next((name for name in few if not repeats_a_time(times, group_codes(rows[name]))), None)


def _with_found_time(table: Table, rows: pd.DataFrame, spare: list[Name], stay: Collection[Name]) -> Table:
    is_told = bool(table.schema.lags)
    if table.group_of is not None and len(table) < _FEWEST_PERIODS * (table.group_of.max() + 1) and not is_told:
        return table
    dated = _time_columns(rows, spare)
    for name in dated if len(dated) == 1 or not is_told else ():
        if not set(table.names) - {name}:
            continue
        known = np.flatnonzero(rows.index.notna() if name is True else rows[name].notna())
        timed = _in_time(table.take(known), rows.iloc[known], name, [own for own in spare if own not in dated], stay)
        if not is_told and not _is_series(timed):
            continue
        where = "the dates in the index" if name is True else repr(str(name))
        if len(dated) == 1 and len(known) == len(table):
            return replace(timed, notes=(*timed.notes, note("time", where=where)))
        trouble = f"{listing(dated)} could each be the time" if len(dated) > 1 else "some rows have no time"
        raise DataError(
            f"By {where}, each row follows the row before it, as in a time series, but {trouble}. Name a column "
            "without gaps in --time (time= in Python). If the rows are independent, give --time none (time=False)."
        )
    if is_told:
        raise DataError("Lags need to know the time. Name its column in --time (time= in Python).")
    if table.group_of is None and len(wandering := wandering_columns(table)) > 1:
        raise DataError(
            f"In {listing(wandering, 4)}, each row follows the row before it, as in a time series. Name the column "
            f"of times in --time (time= in Python), or give --time rows (time=True) if the rows are in order. "
            "If they are independent, give --time none (time=False)."
        )
    return table


def _time_columns(rows: pd.DataFrame, spare: list[Name]) -> list[Name]:
    """The columns of dates; or else True for a dated index; or else the numbers that have a name such as year."""
    if dated := [name for name in spare if as_moments(rows[name]) is not None and rows[name].nunique() > 1]:
        return dated
    if has_dated_index(rows) and rows.index.nunique() > 1:
        return [True]
    numbers = [name for name in spare if has_period_name(name) and is_numeric(rows[name])]
    periods = [name for name in numbers if (rows[name] % 1 == 0).all() and rows[name].nunique() > 1]
    return periods if len(periods) == 1 else []


def _is_series(table: Table) -> bool:
    """Whether it has one row for each time, and follows its own past or a season."""
    table = table.take(np.delete(np.arange(len(table)), stray_repeats(table)))
    assert table.times is not None
    if repeats_a_time(table.times, table.group_of):
        return False
    if follows_in_time(table, table.times):
        return True
    unlagged = replace(table, schema=replace(table.schema, lags=0))
    calendar = choose_past(unlagged, np.ones(len(table), np.bool_)).calendar
    return any(len(series) > 1 for column, series in calendar.items() if column != TREND)


def _without_copies(table: Table, targets: Sequence[Name], taken: Collection[Name]) -> Table:
    for target in (target for target in targets if target in table.columns):
        others = {name: column for name, column in table.columns.items() if name not in taken}
        if copies := recoded_copies(others, table.columns[target]):
            table = table.select(name for name in table.names if name not in copies)
            table = replace(table, notes=(*table.notes, note("copy_of_target", copies, target=str(target))))
    return table
