"""Continuous columns as intervals.

A bin's name, such as `(2.5, 4]`, holds its exact edges. So the bins travel with a model through every copy and file
format, and whatever is given raw numbers for such a variable can bin them.
"""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from pgmstudy.tables.states import State, as_number

DEFAULT_BINS = 4
MOST_FRACTIONAL_STATES = 10  # doses such as 0.5, 1 and 2 are states; more different fractions are measurements

_INTERVAL = re.compile(r"\((-inf|[-+.\de]+), (inf|[-+.\de]+)[\])]")


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def is_continuous(column: pd.Series, most_whole_states: float = math.inf) -> bool:
    """Whether a column holds measurements. A categorical one never does."""
    column = column.infer_objects()
    if not is_numeric(column):
        return False
    values = column.dropna().unique().astype(np.float64)
    whole = bool(np.all(values == np.round(values)))
    return len(values) > (most_whole_states if whole else MOST_FRACTIONAL_STATES)


def learn_bins(column: pd.Series, n_bins: int = DEFAULT_BINS) -> tuple[str, ...]:
    """Names of up to `n_bins` intervals that hold about equally many of the column's values and cover all numbers."""
    values, repeats = np.unique(column.dropna().to_numpy(dtype=np.float64), return_counts=True)
    share_below = np.cumsum(repeats)[:-1] / max(repeats.sum(), 1)
    gaps = {int(np.abs(share_below - k / n_bins).argmin()) for k in range(1, n_bins)} if len(values) > 1 else set()
    edges = [_roundest(float(values[gap]), float(values[gap + 1])) for gap in sorted(gaps)]
    bounds = ["-inf", *(repr(edge).removesuffix(".0") for edge in edges if math.isfinite(edge)), "inf"]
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


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and less than `high`."""
    for digits in range(17):
        candidate = float(f"{(low + high) / 2:.{digits}e}")
        if low <= candidate < high:
            return candidate
    return low
