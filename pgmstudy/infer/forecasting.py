"""A dynamic network, run forward from the last rows of its series."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, ModelError, require_probability, require_whole
from pgmstudy.infer.imputation import impute
from pgmstudy.limits import MAX_EXPANDED_CELLS, require_within
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.graphs import Structure
from pgmstudy.networks.memory import provenance_of, ranges_of
from pgmstudy.tables.cells import require_columns, require_table
from pgmstudy.tables.clock import previous_rows, repeats_a_time, time_cells
from pgmstudy.tables.dates import days_if_dates
from pgmstudy.tables.past import ELAPSED, Past, earlier_rows, last_known
from pgmstudy.tables.states import Name
from pgmstudy.tables.subjects import group_codes

_FEWEST_PATHS, _MOST_PATHS, _PATHS_IN_ALL = 200, 2_000, 50_000


def forecast(
    model: Model,
    history: pd.DataFrame,
    steps: int = 1,
    *,
    draws: int | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """What a dynamic network expects in the periods after the last row of each series.

    It draws paths forward, each step given those before it: 2,000 for one series, and at least 200 for each of many.
    The intervals take the model as right, and so leave out the error of its parameters and any change of its trend.

    Args:
        model: A network that was learned from rows in time, by `learn_network`, `compare` or `discover`.
        history: Rows with the columns that it was learned from, the time and any groups included. The last periods of
            each series are enough. A gap takes the last value before it, and a column that was steady stays as it is.
        steps: The number of periods. If times were uneven, each has the median length.
        draws: With a number, that many paths are returned in place of their summary.
        confidence: The share of the paths that each interval holds.
        seed: Fixes the paths.

    Returns:
        A table that starts with any group column, the time and the `step`, from 1. With `draws`, each series follows,
        and then the number of the `draw`. Otherwise it has a row for each `variable`, with its `mean` and the `lower`
        and `upper` ends of an interval. A variable of states has a row for each, as in `sky = clear`, whose `mean` is
        its probability.

    Examples:
        >>> import numpy as np, pandas as pd
        >>> from pgmstudy.learn import learn_network
        >>> days = pd.DataFrame({"day": range(300), "level": np.random.default_rng(0).normal(size=300).cumsum()})
        >>> ahead = forecast(learn_network(days, time="day"), days, steps=3)
        >>> ahead["day"].tolist(), (ahead["upper"] - ahead["lower"]).is_monotonic_increasing
        ([300, 301, 302], True)
    """
    require_whole("steps", steps, 1)
    require_whole("seed", seed, 0)
    require_probability("confidence", confidence)
    rows = _History.of(model, history)
    past = rows.past
    last = np.setdiff1d(np.arange(len(history)), previous_rows(rows.times, rows.group_of))
    if draws is not None:
        require_whole("draws", draws, 1)
    n_paths = draws or int(np.clip(_PATHS_IN_ALL // len(last), _FEWEST_PATHS, _MOST_PATHS))
    n_cells = len(last) * n_paths * steps * len(model.nodes)
    require_within("The forecast", n_cells, MAX_EXPANDED_CELLS, "cells", "Use fewer steps, draws or series.")
    earlier = earlier_rows(past.clock, rows.times, rows.group_of, max(past.lags - 1, 0))[:, last]
    for at in last[earlier[-1] < 0][:1]:
        raise DataError(
            f"A forecast needs the last {past.lags} periods, but the series of row {history.index[at]} lacks one."
        )

    starts = np.repeat(last, n_paths)
    recent = [rows.known.iloc[np.repeat(own, n_paths)].reset_index(drop=True) for own in earlier]
    unknown = pd.DataFrame(np.nan, recent[0].index, list(past.series), object)
    labels = history[rows.groups].iloc[starts].reset_index(drop=True)
    when = rows.cells.iloc[starts].reset_index(drop=True)
    paths = []
    for step, own_seed in enumerate(np.random.default_rng(seed).integers(2**31, size=steps).tolist(), 1):
        when = past.clock.after(when)
        calendar = past.calendar_columns(past.clock.times(when), None)
        given = {name: 1.0 if name == ELAPSED else column.typed for name, column in calendar.items()}
        given |= {name: recent[lag - 1][series] for name, (series, lag) in past.lagged.items()}
        row = pd.concat([rows.known[list(past.steady)].iloc[starts].reset_index(drop=True), unknown], axis=1)
        drawn = impute(model, row.assign(**given), draws=1, seed=own_seed)[0][list(past.series)]
        recent = [drawn.infer_objects(), *recent[:-1]]
        paths.append(pd.concat([labels, when, pd.Series(step, when.index, name="step"), recent[0]], axis=1))
    if draws is not None:
        numbers = pd.Series(np.arange(len(starts)) % draws + 1, name="draw")
        return pd.concat([pd.concat([own, numbers], axis=1) for own in paths], ignore_index=True)
    summaries = [_summary(own, len(past.series), n_paths, set(ranges_of(model)), confidence) for own in paths]
    return pd.concat(summaries, ignore_index=True)


def with_lags(model: Structure, data: pd.DataFrame) -> pd.DataFrame:
    """The rows as a dynamic network takes them, for `predict`, `log_likelihood`, `fit_parameters` and the like.

    Args:
        model: A network or a graph that was learned from rows in time.
        data: Rows with the columns that it was learned from, the time and any groups included.

    Returns:
        The rows whose earlier periods are there, with further columns such as `x[t-1]` and `[trend]`.

    Examples:
        >>> import pandas as pd
        >>> from pgmstudy.learn import learn_structure
        >>> days = pd.DataFrame({"day": [1, 2, 3, 5, 6], "sky": ["sun", "rain", "sun", "sun", "rain"]})
        >>> with_lags(learn_structure(days, time="day", lags=1), days)[["day", "sky", "sky[t-1]"]]
           day   sky sky[t-1]
        1    2  rain      sun
        2    3   sun     rain
        4    6  rain      sun
    """
    rows = _History.of(model, data)
    past = rows.past
    earlier = earlier_rows(past.clock, rows.times, rows.group_of, past.lags)
    calendar = {name: column.typed for name, column in past.calendar_columns(rows.times, rows.group_of).items()}
    lagged = {name: rows.known[series].array.take(earlier[lag]) for name, (series, lag) in past.lagged.items()}
    return data.assign(**calendar, **lagged)[earlier[-1] >= 0]


@dataclass(frozen=True, eq=False)
class _History:
    past: Past
    groups: list[Name]  # the column, if there is one
    group_of: np.ndarray | None
    cells: pd.Series  # of the time
    times: np.ndarray
    known: pd.DataFrame  # the series and the steady columns, with the last value before it in each gap

    @classmethod
    def of(cls, model: Structure, data: pd.DataFrame) -> _History:
        provenance = provenance_of(model)
        if provenance is None or (past := provenance.past) is None:
            raise ModelError("This is no dynamic network. Learn one with time= (--time), naming the column of dates.")
        require_table(data)
        schema = provenance.schema
        groups = [name for keyword, name in schema.roles.items() if keyword == "groups" and name in data]
        require_columns(data, [*past.series, *past.steady, *({schema.roles.get("time")} - {None})])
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
        }
        return cls(past, groups, group_of, cells, times, pd.DataFrame(known, range(len(data))))


def _summary(paths: pd.DataFrame, n_series: int, n_paths: int, numeric: set[Name], confidence: float) -> pd.DataFrame:
    """Of one step. The series are the last columns, and the paths of one group are neighbours."""
    labels = paths.iloc[::n_paths, :-n_series]
    parts = []
    for name, cells in paths.iloc[:, -n_series:].items():
        if name in numeric:
            values = days_if_dates(cells).to_numpy(np.float64).reshape(-1, n_paths)
            lower, upper = np.quantile(values, [0.5 - confidence / 2, 0.5 + confidence / 2], axis=1)
            parts.append(labels.assign(variable=name, mean=values.mean(axis=1), lower=lower, upper=upper))
            continue
        for state, is_drawn in pd.get_dummies(cells).items():
            shares = is_drawn.to_numpy(np.float64).reshape(-1, n_paths).mean(axis=1)
            parts.append(labels.assign(variable=f"{name} = {state}", mean=shares, lower=np.nan, upper=np.nan))
    return pd.concat(parts).sort_index(kind="stable")
