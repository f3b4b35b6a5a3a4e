"""Numbers that lie so far from all the others that they are probably mistyped."""

import numpy as np
import pandas as pd

from pgmstudy.limits import FEWEST_SHARING
from pgmstudy.notes import Note, note
from pgmstudy.tables.bins import tally
from pgmstudy.tables.states import to_python

_FEWEST_NUMBERS = 12
_MOST_SUSPECTS = 5  # on each side
_MOST_SHARE = 0.05
_TAIL = 30  # the numbers after the suspects, which show how heavy the tail is
_FEWEST_IN_TAIL = 4
_LEAST_RATIO = 2.5
_FAR = 5.0  # times the distance that holds four fifths of the numbers: 6.4 standard deviations of normal ones
_SURPRISE = 4.5  # a Pareto tail passes it in about 2% of long columns, and a lighter one hardly ever
_MIDDLE_ROWS = 400


def suspect_cells(numbers: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """The positions of up to five rare numbers on each side that are set off from the rest by a great gap.

    Let d_1 > d_2 > ... be the distances from the median. In a Pareto tail, each k * ln(d_k / d_(k+1)) is exponential
    with the same mean (Hill 1975). So a gap is judged against those after it, and a heavy tail is no suspect.
    """
    present = numbers[np.isfinite(numbers)]
    if len(present) < _FEWEST_NUMBERS:
        return np.zeros(0, np.intp)
    spaced = np.sort(present[:: len(present) // _MIDDLE_ROWS + 1])
    median = spaced[len(spaced) // 2]
    far = _FAR * np.sort(np.abs(spaced - median))[len(spaced) * 4 // 5]
    if median - far <= present.min() and present.max() <= median + far:
        return np.zeros(0, np.intp)
    most_rows = min(_MOST_SUSPECTS * (FEWEST_SHARING - 1), len(present) // 4)
    ends = np.partition(present, [most_rows, len(present) - 1 - most_rows]) - median
    suspects = []
    for side, outer in ((-1, ends[: most_rows + 1]), (1, ends[-most_rows - 1 :])):
        if (side * outer).max() > max(_LEAST_RATIO * (side * outer).min(), far):
            values, cases = tally(np.where(np.isfinite(numbers), side * numbers, np.nan), counts)
            beyond = values > side * median
            n_suspects = _n_suspects(values[beyond][::-1] - side * median, cases[beyond][::-1], far)
            suspects += (side * values[::-1][:n_suspects]).tolist()
    return np.flatnonzero(np.isin(numbers, suspects)) if suspects else np.zeros(0, np.intp)


def suspect_counts(numbers: np.ndarray, counts: np.ndarray | None = None, far: float = _FAR) -> np.ndarray:
    """The same for a few different numbers, which show no tail: rare ones far beyond those that several cases share."""
    values, cases = tally(numbers, counts)
    shared = values[cases >= FEWEST_SHARING]
    if len(shared) == 0 or not np.isfinite(values).all():
        return np.zeros(0, np.intp)
    reach = far * max(np.ptp(shared), np.abs(shared).max(), 1)
    is_far = (values < shared[0] - reach) | (values > shared[-1] + reach)
    are_few = cases[is_far].sum() <= _MOST_SHARE * cases.sum()
    return np.flatnonzero(np.isin(numbers, values[is_far]) & are_few)


def suspect_note(cells: pd.Series, suspects: np.ndarray, table: str = "data") -> Note:
    rows = zip(map(to_python, cells.iloc[suspects]), suspects + 1, cells.index[suspects], strict=True)
    places = ", ".join(f"{value} in {table} row {row:,} (index {label})" for value, row, label in rows)
    return note("suspect_cells", [cells.name], places=places)


def _n_suspects(distances: np.ndarray, cases: np.ndarray, far: float) -> int:
    """For falling distances. A number that several cases share is no slip."""
    gaps = -np.diff(np.log(distances))
    for n_suspects in range(min(_MOST_SUSPECTS, len(gaps) - _FEWEST_IN_TAIL, (distances > far).sum()), 0, -1):
        n_tail = int(np.clip((len(gaps) - n_suspects) // 3, _FEWEST_IN_TAIL, _TAIL))
        heaviness = np.mean(np.arange(1, n_tail + 1) * gaps[n_suspects : n_suspects + n_tail])
        is_set_off = gaps[n_suspects - 1] > max(_SURPRISE * heaviness, np.log(_LEAST_RATIO))
        if is_set_off and cases[:n_suspects].max() < FEWEST_SHARING and n_suspects <= max(_MOST_SHARE * cases.sum(), 1):
            return n_suspects
    return 0
