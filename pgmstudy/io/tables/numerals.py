"""Columns of text as numbers, whichever decimal mark and digit grouping they use."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgmstudy.errors import DataError
from pgmstudy.tables.states import GROUPING_SPACES, NUMBER_PATTERNS, OTHER_MARK

_GROUPED_BY_POINT = r"^[+-]?([1-9]\d{0,2}\.\d{3}|\d+)$"
_ADVICE = "You can give the decimal mark with --decimal (decimal= in Python)."
_SAMPLE = 50
_EXACT_WHOLE = 2.0**53


@dataclass(frozen=True, eq=False)
class Reading:
    """A column's texts as numbers under each decimal mark that fits them all. Null is missing."""

    texts: pa.Array
    by_mark: dict[str, pa.Array]
    settled: bool  # the decimal mark makes no difference


def read_numbers(texts: pa.Array, typed: bool) -> Reading:
    plain = _plain_numbers(texts)
    if plain is not None and (typed or not _any(texts, r"\.")):
        return Reading(texts, {".": plain}, True)
    if plain is not None and not _all(texts, _GROUPED_BY_POINT):
        return Reading(texts, {".": plain}, False)
    by_mark = {mark: _with_mark(texts, mark) for mark, pattern in NUMBER_PATTERNS.items() if _all(texts, pattern)}
    return Reading(texts, by_mark, bool(by_mark) and not _any(texts, "[.,]"))


def choose_numbers(
    readings: Mapping[str, Reading], decimal: str | None, separator: str | None, notes: list[str]
) -> dict[str, np.ndarray]:
    """The numbers of each column that holds only numbers, with NaN for missing ones.

    A column such as `1,234` is read as the file's other columns write their decimals. Without any, it is refused.
    """
    shown = {mark for r in readings.values() if len(r.by_mark) == 1 and not r.settled for mark in r.by_mark}
    chosen = {}
    for name, reading in readings.items():
        marks = list(reading.by_mark)
        if reading.settled:
            mark: str | None = marks[0]
        elif decimal or len(marks) < 2:
            mark = decimal or next(iter(marks), None)
        elif len(shown) == 1 and not (separator == "," and "," in shown and not _any(reading.texts, ",")):
            [mark] = shown
            if value := _first_with(reading.texts, f"[{OTHER_MARK[mark]}]"):
                notes.append(f"In column {name!r}, the mark in {value!r} was taken to set off thousands. {_ADVICE}")
        elif separator != ";" and not _any(reading.texts, ","):
            mark = "."
        else:
            raise DataError(
                f"Column {name!r} has the value {_first_with(reading.texts, '[.,]')!r}, in which the mark could set "
                f"off decimals or thousands. {_ADVICE}"
            )
        if mark in reading.by_mark:
            chosen[name] = reading.by_mark[mark].to_numpy(zero_copy_only=False)
    return chosen


def whole_numbers(texts: pa.Array, numbers: np.ndarray) -> np.ndarray | None:
    """The numbers as integers, with 0 for missing ones, if all are whole."""
    if (np.modf(numbers[:_SAMPLE])[0] > 0).any():
        return None
    known = np.where(np.isnan(numbers), 0, numbers)
    if not np.array_equal(known, np.trunc(known)):
        return None
    if np.abs(known).max(initial=0) < _EXACT_WHOLE:
        return known.astype(np.int64)
    try:
        return texts.cast(pa.int64()).fill_null(0).to_numpy()
    except pa.ArrowInvalid:
        return None


def are_codes(texts: pa.Array) -> bool:
    """Whether these are digits that a number would not keep: `007`, or an identifier too long for an integer."""
    return _all(texts, r"^\d+$") and _any(texts, r"^0\d|^\d{20}|^9[3-9]\d{17}$")


def _plain_numbers(texts: pa.Array) -> pa.Array | None:
    try:
        texts[:_SAMPLE].cast(pa.float64())  # a failing cast would otherwise go through every text
        numbers = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return None if pc.any(pc.is_nan(numbers)).as_py() else numbers


def _with_mark(texts: pa.Array, mark: str) -> pa.Array:
    texts = pc.replace_substring_regex(texts, f"^[+]|[{OTHER_MARK[mark]}{GROUPING_SPACES}]", "")
    return pc.replace_substring(pc.replace_substring(texts, "−", "-"), mark, ".").cast(pa.float64())


def _first_with(texts: pa.Array, pattern: str) -> str | None:
    return next(iter(texts.filter(pc.match_substring_regex(texts, pattern))[:1].to_pylist()), None)


def _all(texts: pa.Array, pattern: str) -> bool:
    parts = (texts[:_SAMPLE], texts[_SAMPLE:])
    return all(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py() for part in parts)


def _any(texts: pa.Array, pattern: str) -> bool:
    return any(pc.any(pc.match_substring_regex(part, pattern)).as_py() for part in (texts[:_SAMPLE], texts[_SAMPLE:]))
