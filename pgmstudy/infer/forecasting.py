"""A dynamic network, run forward from the last rows of its series."""

from __future__ import annotations

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, require_probability, require_whole
from pgmstudy.infer.imputation import impute
from pgmstudy.limits import MAX_EXPANDED_CELLS, require_within
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.graphs import states_of
from pgmstudy.networks.history import History
from pgmstudy.networks.memory import ranges_of
from pgmstudy.notes import note, warn
from pgmstudy.tables.bins import upper_edges
from pgmstudy.tables.cells import require_columns
from pgmstudy.tables.clock import previous_rows
from pgmstudy.tables.dates import days_if_dates
from pgmstudy.tables.past import ELAPSED, earlier_rows
from pgmstudy.tables.states import Name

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
    rows = History.of(model, history)
    past = rows.past
    require_columns(history, [*past.series, *past.steady])
    states = states_of(model)
    if binned := [name for name in past.series if upper_edges(states[name]) is not None]:
        warn(note("forecast_in_bins", binned))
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
