"""From a table in time to one whose rows also hold their past: how many lags, and which trends and seasons.

The lags reach to the deepest at which some series tells more of another, by BIC with a price for the number of pairs,
and there is at least one.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from pgmstudy.errors import DataError, listing
from pgmstudy.limits import MAX_TABLE_CELLS, require_within
from pgmstudy.notes import Note, note
from pgmstudy.tables.clock import previous_rows, repeated_times, repeats_a_time
from pgmstudy.tables.column import Column
from pgmstudy.tables.intraclass import residuals
from pgmstudy.tables.past import ELAPSED, TREND, Past, earlier_rows, last_known, season_columns, trend_column
from pgmstudy.tables.serial import spline_basis
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

_MOST_CHOSEN_LAGS = 8
_MOST_LAGGED_FEATURES = 200
_ROWS_FOR_A_FEATURE = 4
_FEWEST_CHANGES = 5  # of a series
_MOST_ROWS = 20_000
_SEASON_LEVEL = 1e-3
_MOST_STRAY_SHARE = 0.05
# In nats. A random walk seems to have a trend far more often than a chi-square test allows (Dickey and Fuller 1981).
_CLEAR_TREND = 6.0
_CLEAR_CURVE = 20.0


def with_past(table: Table, learn_from: np.ndarray | None = None) -> Table:
    """The rows whose past is known, with it as further columns. Those to `learn_from` choose the columns."""
    if table.times is None or table.clock is None:
        return table
    past = choose_past(table, np.ones(len(table), np.bool_) if learn_from is None else learn_from)
    return with_columns_of(past, table)


def with_columns_of(past: Past, table: Table) -> Table:
    assert table.times is not None
    if taken := [name for name in past.roots if name in table.columns]:
        raise DataError(f"The table already has {listing(taken)}, which time would add. Leave it out, or time.")
    require_within("The table with its lags", len(table) * len(past.roots), MAX_TABLE_CELLS, "cells", "Use fewer lags.")
    earlier = earlier_rows(past.clock, table.times, table.group_of, past.lags)
    known = _carried_forward(table)
    columns: dict[Name, Column] = dict(past.calendar_columns(table.times, table.group_of).items())
    columns |= {
        name: known[series].take(earlier[lag]) for name, (series, lag) in past.lagged.items() if series in known
    }
    rows = np.flatnonzero(earlier[-1] >= 0)
    if len(rows) < 2:
        raise DataError(f"Fewer than two rows have {past.lags} periods before them. Give fewer lags, or lags=0.")
    notes = (*table.notes, *_notes(past, len(table) - len(rows)))
    schema = replace(table.schema, lags=past.lags)
    return replace(table.with_columns(columns), past=past, schema=schema, notes=notes).take(rows)


def choose_past(table: Table, learn_from: np.ndarray) -> Past:
    assert table.times is not None and table.clock is not None
    lags = table.schema.lags
    if table.counts is not None or repeats_a_time(table.times, table.group_of):
        if lags is None and table.counts is None:
            require_no_stray_repeat(table)
        if lags:
            raise DataError(
                "Lags need one row for each time, but some times have several. If the table holds several series, "
                "name their column in --groups (groups= in Python)."
            )
        lags = 0
    known = _carried_forward(table)
    steady = _steady(table, known) if lags != 0 else ()
    features = {name: np.nan_to_num(column.features) for name, column in known.items() if name not in steady}
    if not features:
        return Past(table.clock, 0, (), (), {})
    earlier = earlier_rows(table.clock, table.times, table.group_of, _MOST_CHOSEN_LAGS if lags is None else lags)
    earlier = earlier[:, np.flatnonzero(learn_from)[:_MOST_ROWS]]
    # A lag that most rows lack is not worth their loss.
    n_usable = max(int(((earlier >= 0).sum(axis=1) >= earlier.shape[1] / 2).sum()), 2)
    own_lags = _having_all(earlier[: min(n_usable, 3)])
    calendar, is_curved = _calendar(table, features, own_lags)
    past = Past(table.clock, 0, tuple(features), steady, calendar, is_curved)
    if lags is None:
        lags = _number_of_lags(np.hstack(list(features.values())), _calendar_terms(past, table), earlier[:n_usable])
    if lags and not table.clock.is_even:
        calendar = {**calendar, ELAPSED: ()}
    return replace(past, lags=lags, calendar=calendar)


def stray_repeats(table: Table) -> np.ndarray:
    """The rows that repeat the time of the row before them, if they are so few that they look like a slip."""
    assert table.times is not None
    repeats = repeated_times(table.times, table.group_of)
    return repeats if len(repeats) <= _MOST_STRAY_SHARE * len(table) else repeats[:0]


def require_no_stray_repeat(table: Table) -> None:
    if len(repeats := stray_repeats(table)):
        raise DataError(
            f"The rows are a series, but row {table.index[repeats[0]]} has the time of another, so it is unclear which "
            "came first. Keep one row for each time, or give --lags 0 (lags=0 in Python)."
        )


def without_curved_trend(table: Table) -> Table:
    """With the bends of a smooth trend taken from every measurement, or each would stand in for them in the others."""
    if table.past is None or not table.past.has_curved_trend:
        return table
    assert table.times is not None
    line = np.column_stack([np.ones(len(table)), table.times - table.times.mean()])
    bends = residuals(spline_basis(table.times), line)
    columns = {}
    for name in (name for name in table.measurements if name not in (*table.past.calendar, *table.past.steady)):
        values = table.columns[name].values
        seen = ~np.isnan(values)
        slopes = np.linalg.lstsq(np.hstack([bends, line])[seen], values[seen], rcond=1e-10)[0]
        columns[name] = Column(numbers=values - bends @ slopes[: bends.shape[1]])
    return table.with_columns(columns)


def _carried_forward(table: Table) -> dict[Name, Column]:
    """Each column with its last known value in each gap."""
    assert table.times is not None
    before = previous_rows(table.times, table.group_of)
    return {name: column.take(last_known(np.isnan(column.values), before)) for name, column in table.columns.items()}


def _steady(table: Table, known: Mapping[Name, Column]) -> tuple[Name, ...]:
    """The columns that hardly ever change, such as a subject's sex or a new law, and the time itself."""
    assert table.times is not None
    before = previous_rows(table.times, table.group_of)
    fewest = min(_FEWEST_CHANGES, (before >= 0).sum() / 10)

    def n_changes(column: Column) -> int:
        return int((np.abs(column.values - column.values[before]) > 0)[before >= 0].sum())

    roles = table.schema.roles.values()
    return tuple(name for name, column in known.items() if name in roles or n_changes(column) <= fewest)


def _having_all(earlier: np.ndarray) -> np.ndarray:
    return earlier[:, earlier[-1] >= 0]


def _calendar(
    table: Table, features: Mapping[Name, np.ndarray], earlier: np.ndarray
) -> tuple[dict[str, tuple[Name, ...]], bool]:
    """The series that each calendar column helps to predict beyond their own past, and whether some trend is curved."""
    assert table.times is not None and table.clock is not None
    rows = earlier[0]
    if len(np.unique(table.times[rows])) < 3:
        return {}, False
    times = table.times[rows]
    trend = trend_column(table.clock, times).features
    seasons = [season_columns(table.clock, cycle, times) for cycle in table.clock.cycles(np.ptp(times))]
    followers: dict[str, list[Name]] = {}
    is_curved = False
    for name, own in features.items():
        terms = np.column_stack([np.ones(len(rows)), *(own[lagged] for lagged in earlier[1:])])
        followed: list[str] = []
        untried = list(seasons)
        while untried:
            p_values = [_p_value(own[rows], np.hstack([terms, trend]), _terms(each)) for each in untried]
            if min(p_values) > _SEASON_LEVEL:
                break
            season = untried.pop(int(np.argmin(p_values)))
            terms = np.hstack([terms, _terms(season)])
            followed += season
        bends = _gain(own[rows], np.hstack([terms, trend]), spline_basis(times))[0] > _CLEAR_CURVE * own.shape[1]
        is_curved |= bends
        if bends or _gain(own[rows], terms, trend)[0] > _CLEAR_TREND * own.shape[1]:
            followed.append(TREND)
        for column in followed:
            followers.setdefault(column, []).append(name)
    return {column: tuple(names) for column, names in followers.items()}, bool(is_curved)


def _terms(columns: Mapping[str, Column]) -> np.ndarray:
    """Rows x terms of a regression on these calendar columns."""
    return np.column_stack(
        [np.eye(len(column.states))[column.codes] if column.states else column.features for column in columns.values()]
    )


def _calendar_terms(past: Past, table: Table) -> np.ndarray:
    assert table.times is not None
    terms = [spline_basis(table.times) if past.has_curved_trend else np.ones((len(table), 1))]
    if past.calendar:
        terms.append(_terms(past.calendar_columns(table.times, table.group_of)))
    return np.hstack(terms)


def _number_of_lags(features: np.ndarray, calendar: np.ndarray, earlier: np.ndarray) -> int:
    """The last lag at which some series tells more of another, by BIC with a price for the number of such pairs."""
    width = features.shape[1]
    lags = 1
    for lag in range(2, min(len(earlier) - 1, _MOST_LAGGED_FEATURES // width) + 1):
        rows = _having_all(earlier[: lag + 1])
        n_rows = rows.shape[1]
        if n_rows < _ROWS_FOR_A_FEATURE * width * lag + calendar.shape[1]:
            break
        terms = np.hstack([calendar[rows[0]], *(features[nearer] for nearer in rows[1:-1])])
        now = residuals(features[rows[0]], terms)
        then = residuals(features[rows[-1]], terms)
        lengths = np.outer(np.linalg.norm(now, axis=0), np.linalg.norm(then, axis=0))
        is_left = np.outer(now.std(axis=0) > 1e-6, then.std(axis=0) > 1e-6)
        strongest = np.max((now.T @ then)[is_left] ** 2 / lengths[is_left] ** 2, initial=0)
        gain = -(n_rows - terms.shape[1]) / 2 * math.log(max(1 - strongest, 1e-12))
        if gain > math.log(n_rows) / 2 + math.log(width**2 * _MOST_CHOSEN_LAGS):
            lags = lag
    return lags


def _gain(values: np.ndarray, terms: np.ndarray, further: np.ndarray) -> tuple[float, int]:
    """The nats that `further` terms add to a regression, and the parameters that they take."""
    both = np.hstack([terms, further])
    rank = np.linalg.matrix_rank(both, rtol=1e-10)
    n_parameters = int(rank - np.linalg.matrix_rank(terms, rtol=1e-10)) * values.shape[1]
    before, after = (np.square(residuals(values, own)).sum(axis=0) + 1e-9 for own in (terms, both))
    return float(max(len(values) - rank, 0) / 2 * np.log(before / after).sum()), n_parameters


def _p_value(values: np.ndarray, terms: np.ndarray, further: np.ndarray) -> float:
    gain, n_parameters = _gain(values, terms, further)
    return float(chdtrc(n_parameters, max(2 * gain, 0))) if n_parameters else 1.0


def _notes(past: Past, n_lost: int) -> list[Note]:
    notes = [note("lags", lags=past.lags, n_lost=n_lost) if past.lags else note("no_lags")]
    notes += [note("calendar", series, term=column) for column, series in past.calendar.items() if series]
    if past.steady:
        notes.append(note("steady", past.steady))
    if ELAPSED in past.calendar:
        notes.append(note("uneven_steps"))
    return notes
