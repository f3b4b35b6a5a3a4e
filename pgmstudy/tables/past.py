"""What a dynamic network is given at each step: earlier values as further columns, and the calendar."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pgmstudy.tables.clock import Clock, Cycle, previous_rows
from pgmstudy.tables.column import Column
from pgmstudy.tables.states import Name

TREND = "[trend]"
ELAPSED = "[elapsed]"

_LAGGED_NAME = re.compile(r"(.*)\[t-([1-9]\d*)\]", re.DOTALL)


@dataclass(frozen=True)
class Past:
    """The `series` have `lags`. The `steady` columns hardly change within a group, so they have none.

    `calendar` has, for each of its columns, the series that were seen to follow it.
    """

    clock: Clock
    lags: int
    series: tuple[Name, ...]
    steady: tuple[Name, ...]
    calendar: Mapping[str, tuple[Name, ...]]
    has_curved_trend: bool = False

    @property
    def lagged(self) -> dict[str, tuple[Name, int]]:
        """Each lagged column's series and lag."""
        return {lagged_name(name, lag): (name, lag) for lag in range(1, self.lags + 1) for name in self.series}

    @property
    def roots(self) -> tuple[Name, ...]:
        """The columns that nothing can cause."""
        return (*self.calendar, *self.lagged)

    @property
    def given(self) -> tuple[Name, ...]:
        """The columns that are known before a step is taken."""
        return (*self.roots, *self.steady)

    def calendar_columns(self, times: np.ndarray, group_of: np.ndarray | None) -> dict[str, Column]:
        columns = {
            TREND: trend_column(self.clock, times),
            ELAPSED: Column(numbers=(times - times[previous_rows(times, group_of)]) / self.clock.step),
        }
        for cycle in self.clock.cycles():
            columns |= season_columns(self.clock, cycle, times)
        return {name: columns[name] for name in self.calendar}


def lagged_name(name: Name, lag: int) -> str:
    return f"{name}[t-{lag}]"


def split_lag(name: Name) -> tuple[Name, int]:
    """A column's series, as text if it is lagged, and its lag."""
    match = _LAGGED_NAME.fullmatch(name) if isinstance(name, str) else None
    return (name, 0) if match is None else (match[1], int(match[2]))


def deepest_lag(names: Iterable[Name], columns: Collection[Name]) -> int:
    """Among those of a graph's variables that are no column, but the past of one."""
    texts = set(map(str, columns))
    lagged = (split_lag(name) for name in names if name not in columns)
    return max((lag for series, lag in lagged if series in texts), default=0)


def trend_column(clock: Clock, times: np.ndarray) -> Column:
    return Column(numbers=(times - clock.start) / clock.step)


def season_columns(clock: Clock, cycle: Cycle, times: np.ndarray) -> dict[str, Column]:
    phase = (clock.on_the_calendar(times) + cycle.offset + 1e-6 * cycle.length) / cycle.length % 1
    if cycle.n_parts:
        states = tuple(range(1, cycle.n_parts + 1))
        return {f"[{cycle.name}]": Column(states, (phase * cycle.n_parts).astype(np.int16))}
    angle = 2 * np.pi * phase
    return {
        f"[{cycle.name} sine]": Column(numbers=np.sin(angle)),
        f"[{cycle.name} cosine]": Column(numbers=np.cos(angle)),
    }


def earlier_rows(clock: Clock, times: np.ndarray, group_of: np.ndarray | None, lags: int) -> np.ndarray:
    """(1 + lags) x rows: the row so many steps before each. It is -1 before a series starts or skips a period."""
    before = previous_rows(times, group_of)
    before = np.append(np.where(clock.is_one_step(times - times[before]), before, -1), -1)  # -1 leads to itself
    rows = [np.arange(len(times))]
    for _ in range(lags):
        rows.append(before[rows[-1]])
    return np.array(rows)


def last_known(is_gap: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Each row itself or, for a gap, the latest row before it that has a value. `before` is from `previous_rows`."""
    rows = np.where(is_gap & (before >= 0), before, np.arange(len(before)))
    while not np.array_equal(further := rows[rows], rows):
        rows = further
    return rows
