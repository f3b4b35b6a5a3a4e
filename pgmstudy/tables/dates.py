"""Dates as people write them, without guessing which number is the day."""

from typing import Any

import pandas as pd

from pgmstudy.errors import DataError, PgmStudyError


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
