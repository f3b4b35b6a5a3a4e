"""Values that are not what they seem: a code for no answer, and the target under another name."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, first_few
from pgmstudy.limits import FEWEST_SHARING
from pgmstudy.tables.bins import tally
from pgmstudy.tables.column import Column
from pgmstudy.tables.states import Name

_CODE = re.compile(r"-?(9+[5-9]|7{2,}|8{2,}|6{3,})(\.9+)?|-[1-9]")
_EDGE = 5  # the outermost ordinary numbers, whose spacing a gap is judged by
_GAP_IN_STEPS = 5.0
_GAP_IN_RANGES = 0.25
_FEWEST_COPIED_ROWS = 30
_ONE_LINE = 1 - 1e-6  # a correlation
_FEWEST_COPIED_NUMBERS = 10
_FIRST_ROWS = 5_000  # in which most columns show that they are no copy


def require_no_codes(columns: Mapping[Name, Column], counts: np.ndarray | None) -> None:
    """Refuse a repeated 999, -9 or the like that stands far from the other numbers of its column."""
    found = {name: codes for name, column in columns.items() if (codes := _codes_in(column, counts))}
    if not found:
        return
    where = first_few([f"{' and '.join(codes)} in {str(name)!r}" for name, codes in found.items()], 6)
    name, (code, *_) = next(iter(found.items()))
    raise DataError(
        f"The table repeats {where}, far from the other numbers there. If that stands for no answer, mark it as "
        f"missing, as in --missing '{name}={code}' (missing= in read_table, or NaN in a DataFrame). If it is real, "
        f"name the column in --numeric (numeric= in Python)."
    )


def recoded_copies(columns: Mapping[Name, Column], target: Column) -> list[Name]:
    """The columns that say the same as the target in other words, or in another unit."""
    first = slice(_FIRST_ROWS)
    suspects = [name for name, column in columns.items() if _keeps_step(column.take(first), target.take(first))]
    return [name for name in suspects if _is_copy(columns[name], target)]


def _codes_in(column: Column, counts: np.ndarray | None) -> list[str]:
    if column.is_count and column.codes is not None:
        if not any(_CODE.fullmatch(_written(state)) for state in column.states):
            return []
        numbers = np.append(np.array(column.states, np.float64), np.nan)[
            column.codes
        ]  # the code of a gap, -1, picks the NaN
    elif column.states or column.dates is not None:
        return []
    else:
        numbers = column.values
        if not any(_CODE.fullmatch(_written(end.reduce(numbers))) for end in (np.fmin, np.fmax)):
            return []
    values, cases = tally(numbers, counts)
    n_low = _n_codes(values)
    n_high = _n_codes(values[::-1])
    # The codes at one end must not widen the range by which those at the other are judged.
    low = _far_codes(-values[: len(values) - n_high], cases[: len(values) - n_high], n_low)
    high = _far_codes(values[n_low:][::-1], cases[n_low:][::-1], n_high)
    return [_written(value) for value in (*values[:low], *values[len(values) - high :])]


def _n_codes(outermost_first: Sequence[float] | np.ndarray) -> int:
    """How many of the outermost numbers look like codes. Two numbers are always left."""
    looks = (bool(_CODE.fullmatch(_written(value))) for value in outermost_first[:-2])
    return next((place for place, is_code in enumerate(looks) if not is_code), max(len(outermost_first) - 2, 0))


def _far_codes(falling: np.ndarray, cases: np.ndarray, most: int) -> int:
    """How many of the first numbers, and `most` at most, are repeated and set off from the rest."""
    for n_codes in range(min(most, len(falling) - 2), 0, -1):
        rest = falling[n_codes:]
        gap = falling[n_codes - 1] - rest[0]
        step = -np.diff(rest[: _EDGE + 1]).mean()
        changes_sign = rest[0] <= 0 < falling[n_codes - 1]
        is_far = gap > _GAP_IN_STEPS * step and (changes_sign or gap > _GAP_IN_RANGES * np.ptp(rest))
        if is_far and cases[:n_codes].max() >= FEWEST_SHARING:
            return n_codes
    return 0


def _written(number: object) -> str:
    return f"{number:.12g}"


def _is_copy(column: Column, target: Column) -> bool:
    pairs = _pairs(column, target)
    distinct = pairs.drop_duplicates()
    n_values = distinct.nunique()
    if len(pairs) < max(_FEWEST_COPIED_ROWS, target.n_distinct / 2) or n_values.min() < 2:
        return False
    if not _keeps_step(column, target):
        return False
    if column.states and target.states:
        outside_commonest = len(pairs) - pairs["target"].value_counts().max()
        return bool(min(outside_commonest, len(pairs) - len(distinct)) >= _FEWEST_COPIED_NUMBERS)
    if pairs["target"].is_monotonic_increasing and abs(pairs["own"].corr(pairs["target"])) < _ONE_LINE:
        return False  # any two running totals keep each other's order
    return bool(n_values.min() >= _FEWEST_COPIED_NUMBERS)


def _keeps_step(column: Column, target: Column) -> bool:
    """States pair off one to one. Rounding may join a few numbers, but never changes their order."""
    distinct = _pairs(column, target).drop_duplicates()
    if column.states and target.states:
        return bool((distinct.nunique() == len(distinct)).all())
    steps = np.diff(distinct.sort_values(["target", "own"])["own"])
    reverse_steps = np.diff(distinct.sort_values(["target", "own"], ascending=[True, False])["own"])
    return bool((steps >= 0).all() or (reverse_steps <= 0).all())


def _pairs(column: Column, target: Column) -> pd.DataFrame:
    return pd.DataFrame({"own": column.values, "target": target.values}).dropna()
