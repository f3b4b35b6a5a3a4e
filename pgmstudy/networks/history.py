"""A user's rows as a dynamic network takes them: each with its past."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, ModelError
from pgmstudy.networks.memory import provenance_of
from pgmstudy.notes import note, warn
from pgmstudy.tables.cells import require_columns, require_table
from pgmstudy.tables.clock import has_dated_index, previous_rows, repeats_a_time, time_cells
from pgmstudy.tables.past import ELAPSED, Past, earlier_rows, last_known
from pgmstudy.tables.states import Name
from pgmstudy.tables.subjects import group_codes


def given_past(model: object, data: pd.DataFrame, whole_only: bool = False) -> pd.DataFrame:
    """With the further columns of a dynamic network, if the rows have their times and not those columns.

    Where a series starts or skips a period they have gaps. `whole_only` leaves those rows out.
    """
    provenance = provenance_of(model)
    if provenance is None or (past := provenance.past) is None:
        return data
    require_table(data)
    time = provenance.schema.roles.get("time")
    if data.empty or not past.roots or any(name in data for name in past.roots):
        return data
    if time is not None and time not in data:
        if not has_dated_index(data):
            warn(note("no_time_column", [time]))
            return data
        return given_past(model, pd.concat([data, data.index.to_series(name=time)], axis=1), whole_only)
    rows = History.of(model, data)
    earlier = earlier_rows(past.clock, rows.times, rows.group_of, past.lags)
    columns = {name: column.typed for name, column in past.calendar_columns(rows.times, rows.group_of).items()}
    if ELAPSED in columns:
        columns[ELAPSED] = np.where(earlier[1] < 0, np.nan, columns[ELAPSED])
    for name, (series, lag) in past.lagged.items():
        if series in rows.known:
            columns[name] = rows.known[series].array.take(earlier[lag], allow_fill=True)
    lagged = data.assign(**columns)
    return lagged[earlier[-1] >= 0] if whole_only else lagged


@dataclass(frozen=True, eq=False)
class History:
    past: Past
    groups: list[Name]  # the column, if there is one
    group_of: np.ndarray | None
    cells: pd.Series  # of the time
    times: np.ndarray
    known: pd.DataFrame  # the series and the steady columns, with the last value before it in each gap

    @classmethod
    def of(cls, model: object, data: pd.DataFrame) -> History:
        provenance = provenance_of(model)
        if provenance is None or (past := provenance.past) is None:
            raise ModelError("This is no dynamic network. Learn one with time= (--time), naming the column of dates.")
        require_table(data)
        schema = provenance.schema
        groups = [name for keyword, name in schema.roles.items() if keyword == "groups" and name in data]
        require_columns(data, {schema.roles.get("time")} - {None})
        if data.empty:
            raise DataError("The table has no rows, so there is no past to start from.")
        group_of = group_codes(data[groups[0]]) if groups else None
        cells = time_cells(data, schema.time, group_of)
        times = past.clock.times(cells)
        if past.lags and repeats_a_time(times, group_of):
            raise DataError("Some times have several rows in one series, so it is unclear which came before.")
        before = previous_rows(times, group_of)
        known = {
            name: data[name].array.take(last_known(data[name].isna().to_numpy(), before))
            for name in (*past.series, *past.steady)
            if name in data
        }
        return cls(past, groups, group_of, cells, times, pd.DataFrame(known, range(len(data))))
