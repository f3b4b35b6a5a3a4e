"""When each row was recorded, on a scale whose steps are even if the calendar allows it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError
from pgmstudy.tables.bins import is_numeric
from pgmstudy.tables.cells import ordinary_column
from pgmstudy.tables.dates import as_dates, days_if_dates
from pgmstudy.tables.states import Name

UNITS = ("number", "day", "business day", "month")

_PERIODS = {"M": re.compile(r"\d{4}-(0[1-9]|1[0-2])"), "Q": re.compile(r"\d{4}-?Q[1-4]")}
_TOLERANCE = 0.2  # of a step
_LEAST_EVEN_SHARE = 0.6
_FEWEST_CYCLES = 2.5
_DAYS_IN_A_YEAR = 365.25


@dataclass(frozen=True)
class Cycle:
    """A season: a state for each of its `n_parts`, or without any, a sine and a cosine."""

    name: str
    length: float
    n_parts: int
    offset: float = 0.0  # so that its first part is January, or Monday


_CYCLES = {
    "month": (Cycle("month", 12, 12),),
    "day": (Cycle("hour", 1, 24), Cycle("weekday", 7, 7, 3), Cycle("year", _DAYS_IN_A_YEAR, 0)),
    "business day": (Cycle("weekday", 5, 5, 3), Cycle("year", _DAYS_IN_A_YEAR * 5 / 7, 0)),
}
_COMMON_CYCLES = {4: 4, 7: 7, 12: 12, 24: 24, 52: 0}  # in steps, where no date tells which, and their parts


@dataclass(frozen=True)
class Clock:
    """Times are counted in the `unit`. If most are one `step` apart it `is_even`, and longer ones skip periods."""

    unit: str
    step: float
    start: float
    is_even: bool

    @classmethod
    def of(cls, cells: pd.Series, group_of: np.ndarray | None) -> Clock:
        unit = _unit_of(cells)
        times = _times(cells, unit)
        before = previous_rows(times, group_of)
        steps = (times - times[before])[before >= 0]
        if not len(steps) or not steps.all():
            steps = np.diff(np.unique(times))
        if not len(steps):
            raise DataError(f"The time column {str(cells.name)!r} has only one value.")
        step = float(np.quantile(steps, 0.5, method="lower"))
        is_even = np.mean(np.abs(steps / step - 1) < _TOLERANCE) >= _LEAST_EVEN_SHARE
        return cls(unit, step, float(times.min()), bool(is_even))

    def times(self, cells: pd.Series) -> np.ndarray:
        return _times(cells, self.unit)

    def is_one_step(self, elapsed: np.ndarray) -> np.ndarray:
        """With uneven times, every row is one step after the row before it."""
        return np.abs(elapsed / self.step - 1) < _TOLERANCE if self.is_even else elapsed > 0

    def cycles(self, span: float = np.inf) -> list[Cycle]:
        """Those that are longer than two steps, and fit several times into the `span`."""
        common = [Cycle(f"cycle of {n}", n * self.step, n_parts) for n, n_parts in _COMMON_CYCLES.items()]
        cycles = _CYCLES.get(self.unit, common)
        return [cycle for cycle in cycles if 1.9 * self.step < cycle.length <= span / _FEWEST_CYCLES]

    def after(self, cells: pd.Series) -> pd.Series:
        """The times one step later, as dates or as numbers."""
        if self.unit == "number":
            return cells + (int(self.step) if self.step.is_integer() else self.step)
        dates: Any = as_moments(cells)
        if self.unit == "business day":
            return dates + pd.offsets.BDay(round(self.step))
        if self.unit == "month":
            later = dates + pd.DateOffset(months=round(self.step))
            return later.mask(dates.dt.is_month_end, later + pd.offsets.MonthEnd(0))
        step = pd.Timedelta(days=self.step).round("ms")
        on_the_wall = self.step.is_integer() and dates.dtype.kind == "M"
        return dates + (pd.DateOffset(days=step.days) if on_the_wall else step)


def time_cells(data: pd.DataFrame, time: Name, group_of: np.ndarray | None) -> pd.Series:
    """The column or, for True, the dates in the index or else each row's number in its group."""
    if time is not True:
        return ordinary_column(data[time]) if as_moments(data[time]) is None else data[time]
    if has_dated_index(data):
        return data.index.to_series(name="time")
    groups = np.zeros(len(data)) if group_of is None else group_of
    return pd.Series(groups, data.index).groupby(groups).cumcount().rename("time") + 1


def has_dated_index(data: pd.DataFrame) -> bool:
    return isinstance(data.index, pd.DatetimeIndex | pd.PeriodIndex)


def as_moments(cells: pd.Series) -> pd.Series | None:
    """`as_dates`, which here also takes months and quarters such as 2024-12 and 2024Q4."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    if (dates := as_dates(cells)) is not None:
        return dates
    if cells.dtype.kind not in "OU" or not len(present := cells.dropna()):
        return None
    for frequency, pattern in _PERIODS.items():
        if all(isinstance(cell, str) and pattern.fullmatch(cell) for cell in present):
            return pd.Series(pd.PeriodIndex(cells, freq=frequency).to_timestamp(), cells.index, name=cells.name)
    return None


def previous_rows(times: np.ndarray, group_of: np.ndarray | None) -> np.ndarray:
    """The row that comes before each in its group, or -1."""
    groups = np.zeros(len(times), np.intp) if group_of is None else group_of
    order = np.lexsort((times, groups))
    before = np.full(len(times), -1)
    before[order[1:]] = np.where(np.diff(groups[order]) == 0, order[:-1], -1)
    return before


def repeats_a_time(times: np.ndarray, group_of: np.ndarray | None) -> bool:
    before = previous_rows(times, group_of)
    return bool(((before >= 0) & (times == times[before])).any())


def _unit_of(cells: pd.Series) -> str:
    if (dates := as_moments(cells)) is None:
        return "number"
    if dates.dtype.kind == "m":
        return "day"
    moments = pd.DatetimeIndex(dates.dropna().unique())
    if moments.day.nunique() == 1 or moments.is_month_end.all():
        one_a_month = moments.tz_localize(None).to_period("M").is_unique
        return "month" if one_a_month else "day"
    weekdays = set(moments.day_of_week)
    is_daily = moments.normalize().is_unique
    return "business day" if is_daily and weekdays == set(range(5)) and len(moments) > 5 else "day"


def _times(cells: pd.Series, unit: str) -> np.ndarray:
    name = str(cells.name)
    if cells.isna().any():
        raise DataError(f"The time column {name!r} is missing in row {cells.index[cells.isna()][0]}.")
    dates = as_moments(cells)
    if dates is None and getattr(cells.dtype, "ordered", False):
        return cells.cat.codes.to_numpy(np.float64)
    if (dates is None) != (unit == "number") or (
        dates is None and not (is_numeric(cells) and np.isfinite(cells).all())
    ):
        raise DataError(
            f"The time column {name!r} has {str(cells.iloc[0])!r}. It needs numbers, or dates such as 2024-12-31, "
            "2024-12 or 2024Q4, and the same kind as in training."
        )
    if dates is None:
        return cells.to_numpy(np.float64)
    if unit == "month":
        return (12 * dates.dt.year + dates.dt.month - 1).to_numpy(np.float64)
    if unit == "business day":
        days = dates.dt.tz_localize(None).to_numpy("datetime64[D]")
        return np.busday_count(np.datetime64("1970-01-01"), days).astype(np.float64)
    return days_if_dates(dates).to_numpy(np.float64)
