"""Continuous columns as intervals.

A bin's name, such as `(2.5, 4]`, holds its exact edges. So the bins travel with a model through every copy and file
format, and whatever is given raw numbers for such a variable can bin them.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgmstudy.errors import PgmStudyError, require_whole
from pgmstudy.limits import FEWEST_SHARING, MAX_STATES
from pgmstudy.tables.dates import as_measurement
from pgmstudy.tables.states import Name, State, as_number

ColumnBins = int | Sequence[float]  # a number of bins, or cut points
Bins = int | Mapping[Name, ColumnBins]

DEFAULT_BINS = 4

_INTERVAL = re.compile(r"\((-inf|[-+.\de]+), (inf|[-+.\de]+)[\])]")
_ANY_INTERVAL = re.compile(r"([\[(])(-inf|[-+.\de]+), ?(inf|[-+.\de]+)([\])])")


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def named_bins(bins: Bins | None) -> dict[Name, ColumnBins]:
    """The checked bins of each column that `bins` names. A plain number names none."""
    if isinstance(bins, Mapping):
        return {name: _checked(own, f" for column {str(name)!r}") for name, own in bins.items()}
    if isinstance(bins, Iterable):
        raise PgmStudyError("bins is a number, or gives bins by column, as in {'age': [18, 65], 'weight': 3}.")
    if bins is not None:
        _checked(bins, "")
    return {}


def learn_bins(numbers: ArrayLike | None, bins: ColumnBins, counts: np.ndarray | None = None) -> tuple[str, ...]:
    """Names of intervals that cover all numbers: between cut points, or up to `bins` of about equal counts."""
    edges = bins if isinstance(bins, Iterable) else _equal_count_edges(np.asarray(numbers, np.float64), bins, counts)
    bounds = ["-inf", *(repr(float(edge)).removesuffix(".0") for edge in edges if math.isfinite(edge)), "inf"]
    return tuple(f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in pairwise(bounds))


def upper_edges(states: Sequence[State]) -> np.ndarray | None:
    """Each state's upper edge if the states are intervals that cover all numbers, in any order; otherwise None."""
    bounds = []
    for state in states:
        match = _INTERVAL.fullmatch(state) if isinstance(state, str) else None
        if not match or any("inf" not in edge and as_number(edge) is None for edge in match.groups()):
            return None
        bounds.append((float(match[1]), float(match[2])))
    lows, highs = zip(*sorted(bounds), strict=True) if bounds else ((), ())
    if (*lows, math.inf) != (-math.inf, *highs):
        return None
    return np.array([high for _, high in bounds])


def bin_positions(numbers: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The position of the state whose interval holds each number, given `upper_edges`."""
    order = np.argsort(edges)
    return order[np.searchsorted(edges[order], numbers)]


def interval_positions(numbers: np.ndarray, states: Sequence[State]) -> np.ndarray:
    """The position of the one state that is an interval around each number, else -1. Also for those of `pd.cut`."""
    if (edges := upper_edges(states)) is not None:
        return np.where(np.isnan(numbers), -1, bin_positions(np.nan_to_num(numbers), edges))
    positions, n_holding = np.full(len(numbers), -1), np.zeros(len(numbers), np.int64)
    for position, state in enumerate(states):
        match = _ANY_INTERVAL.fullmatch(str(state))
        if match and all("inf" in edge or as_number(edge) is not None for edge in (match[2], match[3])):
            low, high = float(match[2]), float(match[3])
            inside = (numbers >= low if match[1] == "[" else numbers > low) & (
                numbers <= high if match[4] == "]" else numbers < high
            )
            positions[inside] = position
            n_holding += inside
    return np.where(n_holding == 1, positions, -1)


def _checked(bins: ColumnBins, where: str) -> ColumnBins:
    if isinstance(bins, str) or not isinstance(bins, Iterable):
        require_whole(f"The number of bins{where}", bins, 2)
        checked: ColumnBins = int(bins)
        n_bins = int(bins)
    else:
        points = np.array([as_measurement(point) for point in bins], dtype=np.float64)
        if np.isnan(points).any() or not np.isfinite(points).any() or not (points[:-1] < points[1:]).all():
            raise PgmStudyError(f"The cut points{where} must be one or more numbers in rising order, not {bins!r}.")
        checked, n_bins = points.tolist(), int(np.isfinite(points).sum()) + 1
    if n_bins > MAX_STATES:
        raise PgmStudyError(f"The number of bins{where} must be at most {MAX_STATES:,}, not {n_bins:,}.")
    return checked


def tally(numbers: np.ndarray, counts: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The different numbers in rising order, without NaN, and the cases that have each."""
    present = ~np.isnan(numbers)
    if counts is None:
        return np.unique(numbers[present], return_counts=True)
    values, value_of_row = np.unique(numbers[present], return_inverse=True)
    return values, np.bincount(value_of_row, counts[present])


def _equal_count_edges(numbers: np.ndarray, n_bins: int, counts: np.ndarray | None) -> list[float]:
    values, repeats = tally(numbers, counts)
    share_below = np.cumsum(repeats)[:-1] / max(repeats.sum(), 1)
    gaps = {int(np.abs(share_below - k / n_bins).argmin()) for k in range(1, n_bins)} if len(values) > 1 else set()
    return [
        _roundest(float(values[gap]), float(values[gap + 1]), repeats[gap] < FEWEST_SHARING) for gap in sorted(gaps)
    ]


def _roundest(low: float, high: float, is_rare: bool) -> float:
    """The number with the fewest digits from `low`, or from above it if that `is_rare`, to less than `high`."""
    for digits in range(17):
        candidate = float(f"{(low + high) / 2:.{digits}e}")
        slack = 1e-6 * (high - low)  # not where an end is but for a float's rounding
        if low + is_rare * slack <= candidate < high - slack:
            return candidate
    return low
