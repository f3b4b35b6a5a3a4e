"""Dates as people write them, without guessing which number is the day, and as the days that a model sees."""

import re
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, PgmStudyError
from pgmstudy.tables.states import as_number

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01")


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
    if isinstance(first, timedelta):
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


def _is_date(value: object) -> bool:
    if isinstance(value, str):
        return bool(_ISO_DATE.fullmatch(value))
    return isinstance(value, date | timedelta | np.datetime64 | np.timedelta64)
