"""Dates as people write them, without guessing which number is the day, and as the days that a model sees."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from pgmstudy.errors import DataError, PgmStudyError
from pgmstudy.tables.states import as_number

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_DURATION = re.compile(r"-?\d+ days \+?\d\d:\d\d:\d\d(\.\d+)?")  # as pandas writes one
_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01")
_STEPS = ("D", "h", "min", "s", "ms")  # days as floats hold little more than that
_DAYS_IN_NANOSECONDS = (-106_000, 106_000)  # all that fit into 64 bits
_DAYS_OF_YEARS_1_TO_9999 = (-719_160, 2_932_896)


@dataclass(frozen=True)
class Dates:
    """The way back from days to dates or durations: their pandas `dtype`, and the `step` in which they are recorded."""

    dtype: str
    step: str = _STEPS[-1]

    def __post_init__(self) -> None:
        if self.step not in _STEPS or pd.api.types.pandas_dtype(self.dtype).kind not in "mM":
            raise ValueError(f"no dates have the type {self.dtype!r} and the step {self.step!r}")

    @classmethod
    def of(cls, dtype: Any, days: np.ndarray) -> Self:
        """With the longest step that changes none of the `days`."""
        if isinstance(dtype, pd.DatetimeTZDtype):
            zone = pa.timestamp("s", dtype.tz).tz  # a name, whichever library made the zone
            dtype = f"datetime64[{dtype.unit}, {zone}]"
        clock = _on_the_clock(cls(str(dtype))._exact(days))
        return cls(str(dtype), next(step for step in _STEPS if clock.round(step).equals(clock)))

    def finer(self, other: Self | None) -> Self:
        return other if other and _STEPS.index(other.step) > _STEPS.index(self.step) else self

    def from_days(self, days: np.ndarray) -> pd.Index:
        """Rounded on the zone's own clock, so that midnight stays midnight in summer time."""
        exact = self._exact(days)
        rounded = _on_the_clock(exact).round(self.step)
        if (zone := getattr(exact, "tz", None)) is not None:
            rounded = rounded.tz_localize(zone, ambiguous=np.ones(len(days), bool), nonexistent="shift_forward")
        return rounded.astype(self.dtype)

    def like(self, example: object, days: np.ndarray) -> np.ndarray:
        """As objects of the same type as a cell of the column that they are for: text, dates, periods or timestamps."""
        moments = self.from_days(days)
        if isinstance(moments, pd.TimedeltaIndex):
            return np.array(list(map(str, moments)) if isinstance(example, str) else moments.tolist(), object)
        if isinstance(example, pd.Period):
            return _on_the_clock(moments).to_period(example.freq).to_numpy(object)
        if isinstance(example, datetime):
            in_utc = moments if moments.tz else moments.tz_localize("UTC")
            return in_utc.tz_convert(example.tzinfo).to_numpy(object)
        if isinstance(example, date):
            return moments.date
        if isinstance(example, str) and (match := _ISO_DATE.fullmatch(example)):
            if time := match[1]:
                return np.array([own.isoformat(time[0]) for own in self.like(pd.Timestamp(example), days)], object)
            return np.array(list(map(str, moments.date)), object)
        return moments.to_numpy(object)

    def _exact(self, days: np.ndarray) -> pd.Index:
        days = np.clip(days, *(_DAYS_IN_NANOSECONDS if "[ns" in self.dtype else _DAYS_OF_YEARS_1_TO_9999))
        durations = np.round(days * (_DAY / np.timedelta64(1, "ms"))).astype("timedelta64[ms]")
        dtype = pd.api.types.pandas_dtype(self.dtype)
        if dtype.kind == "m":
            return pd.TimedeltaIndex(durations)
        return pd.DatetimeIndex(_EPOCH + durations, tz="UTC").tz_convert(getattr(dtype, "tz", None))


def parse_dates(dates: Any, date_format: str = "ISO8601") -> pd.DatetimeIndex:
    """Read dates without guessing which number is the day: 01/02/2024 is refused unless its format is given.

    Args:
        dates: Timestamps, or texts such as "2024-12-31" and "2024-12-31 18:00+01:00". None of them may be missing.
        date_format: How the texts are written, in `strftime`'s codes, such as "%d/%m/%Y".

    Returns:
        The timestamps, in the same order. They keep a time zone that all share, and mixed ones become UTC.

    Examples:
        >>> parse_dates(["01/02/2024"], "%d/%m/%Y")[0].month_name()
        'February'
    """
    cells = pd.Series(dates if isinstance(dates, pd.Series | pd.Index) else list(dates)).reset_index(drop=True)
    if cells.empty:
        raise DataError("There are no dates.")
    written = cells if pd.api.types.is_datetime64_any_dtype(cells) else cells.astype(str).str.strip()
    try:
        in_utc = pd.to_datetime(written, format=date_format, errors="coerce", utc=True)
    except ValueError as error:
        raise PgmStudyError(f"{date_format!r} is not a date format such as %d/%m/%Y: {error}") from None
    if in_utc.isna().any():
        at = int(in_utc.isna().argmax())
        raise DataError(
            f"Date number {at + 1:,} is {str(cells[at])!r}. Write dates as 2024-12-31 or 2024-12-31 18:00, "
            "or give their date format, such as %d/%m/%Y."
        )
    try:
        return pd.DatetimeIndex(pd.to_datetime(written, format=date_format))
    except (ValueError, TypeError):  # offsets differ, as they do across a change to summer time
        return pd.DatetimeIndex(in_utc)


def as_dates(column: pd.Series) -> pd.Series | None:
    """The column as dates or durations if it holds nothing else, be it as text such as 2024-12-31. Otherwise None."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(column.dtype, np.dtype | pd.DatetimeTZDtype) and column.dtype.kind in "mM":
        return column
    if column.dtype.kind not in "OUmM" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    present = column.notna().to_numpy()
    if not present.any() or not _is_date(first := column.iloc[present.argmax()]):
        return None
    cells = column.astype(object).where(present, None)
    if isinstance(first, timedelta | np.timedelta64) or _DURATION.fullmatch(str(first)):
        dates = pd.to_timedelta(cells, errors="coerce")
    elif all(map(_is_date, cells[present])):
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    else:
        return None
    return dates if dates.count() == present.sum() else None


def days_if_dates(column: pd.Series) -> pd.Series:
    """Dates as days since the start of 1970 in UTC, and durations as days. Any other column as it is."""
    if (dates := as_dates(column)) is None:
        return column
    if isinstance(dates.dtype, pd.DatetimeTZDtype):
        dates = dates.dt.tz_convert(None)
    cells = dates.to_numpy()
    durations = cells - _EPOCH if cells.dtype.kind == "M" else cells
    return pd.Series(durations / _DAY, column.index, name=column.name)


def as_measurement(value: object) -> float | None:
    """The number that a value is or spells, or the days of a date."""
    if _is_date(value) and (dates := as_dates(pd.Series([value]))) is not None:
        return float(days_if_dates(dates).iloc[0])
    return as_number(value)


def _on_the_clock(moments: pd.Index) -> pd.Index:
    return moments.tz_localize(None) if isinstance(moments, pd.DatetimeIndex) else moments


def _is_date(value: object) -> bool:
    if isinstance(value, str):
        return bool(_ISO_DATE.fullmatch(value) or _DURATION.fullmatch(value))
    return isinstance(value, date | timedelta | np.datetime64 | np.timedelta64)
