"""A column's training range, and what else leads from a bin or a draw back to a number as it was recorded."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from pgmstudy.limits import FEWEST_SHARING, MAX_NUMBER
from pgmstudy.tables.bins import upper_edges
from pgmstudy.tables.dates import Dates
from pgmstudy.tables.repeats import some_cases
from pgmstudy.tables.scales import Grid, Scale, learn_grid, learn_scale
from pgmstudy.tables.states import State, to_python

MOST_DECIMALS = 300

_MOST_ROWS = 20_000
_DIGITS = 6  # of the range, for numbers that were recorded more finely
_FEWEST_FOR_A_STEP = 10
_FEWEST_IN_A_HEAP = 6
_MOST_OF_A_CELL = 0.7
_FAR = 0.1  # of the range
_SHARES = (np.arange(512) + 0.5) / 512


@dataclass(frozen=True, eq=False)
class TrainingRange:
    """The range, rounded outward, and the recorded decimals. A binned column also has a `grid` and a `scale`."""

    low: float
    high: float
    decimals: int
    grid: Grid | None = None
    scale: Scale | None = None
    dates: Dates | None = None  # if the numbers are days
    multiple: int = 1  # of the last decimal, as 5 is for prices in steps of 0.05
    heaps: tuple[float, ...] = ()  # rising: common numbers that a draw on a grid would just miss

    @property
    def step(self) -> float:
        """Between two numbers that could be recorded."""
        return self.multiple * 10.0**-self.decimals

    def widened(self, other: TrainingRange) -> TrainingRange:
        decimals = max(self.decimals, other.decimals)
        return replace(
            self,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            decimals=decimals,
            multiple=math.gcd(*(own.multiple * 10 ** (decimals - own.decimals) for own in (self, other))),
            dates=self.dates and self.dates.finer(other.dates),
        )

    def dated(self, numbers: np.ndarray) -> Any:
        """The dates or durations, if the numbers are days."""
        return numbers if self.dates is None else self.dates.from_days(numbers)

    def shown(self, number: float) -> str:
        return str(to_python(self.dated(np.array([number]))[0])).removesuffix(" 00:00:00")

    def is_far(self, number: float) -> bool:
        margin = _FAR * (self.high - self.low)
        return not self.low - margin <= number <= self.high + margin

    def clipped(self, numbers: np.ndarray, extrapolates: np.ndarray | bool = False) -> np.ndarray:
        """Within the range. Where a question `extrapolates`, they only keep a sign that all training numbers had."""
        least = np.where(extrapolates, 0 if self.low >= 0 else -np.inf, self.low)
        most = np.where(extrapolates, 0 if self.high <= 0 else np.inf, self.high)
        return np.clip(numbers, least, most)

    def rounded(self, numbers: np.ndarray) -> np.ndarray:
        steps = np.round(numbers / self.multiple, self.decimals)
        return np.round(steps * self.multiple, self.decimals) + 0.0  # no minus zero

    def recorded(self, numbers: np.ndarray, grid: Grid | None) -> np.ndarray:
        """`rounded`, but a number that was drawn on the `grid` becomes the heap in its cell, if there is one."""
        if grid is None or not self.heaps:
            return self.rounded(numbers)
        cells = grid.numbers(np.array(self.heaps))
        own = grid.numbers(numbers)
        place = np.minimum(np.searchsorted(cells, own), len(cells) - 1)
        return np.where(cells[place] == own, np.array(self.heaps)[place], self.rounded(numbers))

    def in_bins(self, states: Sequence[State], codes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """For each code, the number that has that share of its bin below it."""
        assert self.grid is not None and self.scale is not None
        lows, highs = bin_ends(states)
        # A cell belongs whole to the bin of its centre.
        first, last = (self._centre_below(np.clip(ends, -MAX_NUMBER, MAX_NUMBER)) for ends in (lows, highs))
        below, through = (ndtr(self.scale(centres + self.grid.step / 2)) for centres in (first, last))
        scores = ndtri(np.clip(below[codes] + shares * (through - below)[codes], 1e-12, 1 - 1e-12))
        numbers = self.recorded(self.clipped(self.grid.snapped(self.scale.inverse(scores))), self.grid)
        return self.clipped_to_bins(states, codes, numbers)

    def clipped_to_bins(self, states: Sequence[State], codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """A cut point need not be a recorded number, nor need a bin hold any."""
        lows, highs = (ends[codes] for ends in bin_ends(states))
        unit = self.step
        least, most = (self.rounded(np.floor(ends / unit + 1e-9) * unit) for ends in (lows + unit, highs))
        numbers = np.minimum(np.maximum(numbers, least), most)
        spare = np.where(np.isfinite(highs), highs, np.nextafter(lows, np.inf))
        return np.where((lows < numbers) & (numbers <= highs), numbers, spare)

    def bin_means(self, states: Sequence[State]) -> np.ndarray:
        codes = np.arange(len(states)).repeat(len(_SHARES))
        return self.in_bins(states, codes, np.tile(_SHARES, len(states))).reshape(len(states), -1).mean(axis=1)

    def _centre_below(self, numbers: np.ndarray) -> np.ndarray:
        assert self.grid is not None
        nearest = self.grid.snapped(numbers)
        return np.where(nearest <= numbers, nearest, nearest - self.grid.step)


def learn_range(
    values: np.ndarray, binned: bool, counts: np.ndarray | None = None, dates_dtype: Any = None, reach: float = 0.0
) -> TrainingRange | None:
    """None if there is no finite number. An end that few rows share moves outward, by at least the share `reach`."""
    is_finite = np.abs(values) < MAX_NUMBER
    if not is_finite.any():
        return None
    values = values[is_finite]
    low, high = float(values.min()), float(values.max())
    counts = None if counts is None else counts[is_finite]
    cases = np.ones(len(values)) if counts is None else counts
    n_lowest = cases[values == low].sum()
    n_highest = cases[values == high].sum()
    values = values[some_cases(len(values), counts, _MOST_ROWS)]
    quartile_distance = float(np.ptp(np.quantile(values, [0.25, 0.75])))
    finest = _finest(quartile_distance or high - low or abs(low))
    decimals = next((own for own in range(finest) if np.array_equal(np.round(values, own), values)), finest)
    # New rows pass the ends of a short table by more than those of a long one.
    margin = ((high - low) or abs(low) or 1.0) * max(0.5 / math.sqrt(cases.sum()), reach)
    if n_lowest < FEWEST_SHARING:
        low = 0.0 - _rounded_up(-low, margin, decimals, bounds=(-1.0, 0.0))
    if n_highest < FEWEST_SHARING:
        high = _rounded_up(high, margin, decimals, bounds=(0.0, 1.0, 100.0))
    dates = None if dates_dtype is None else Dates.of(dates_dtype, values)
    found = TrainingRange(low, high, decimals, dates=dates, multiple=_common_multiple(values, decimals))
    grid = learn_grid(values)
    heaps = _heaps(values, grid)
    found = replace(found, heaps=tuple(heaps[found.rounded(grid.snapped(heaps)) != heaps].tolist()))
    return replace(found, grid=grid, scale=learn_scale(values, grid)) if binned else found


def can_guess_range(states: Sequence[State]) -> bool:
    """Whether they are bins with a cut point, none of which is empty or too wide to measure."""
    edges = upper_edges(states)
    if edges is None or len(edges) < 2:
        return False
    cuts = np.sort(edges)[:-1]
    return bool((np.abs(cuts) < MAX_NUMBER).all() and (np.diff(cuts) > 0).all())


def guessed_range(states: Sequence[State]) -> TrainingRange:
    """From the cut points alone: even within each bin, with an outer one as wide as its neighbour."""
    cuts = np.sort(bin_ends(states)[1])[:-1]
    widths = np.diff(cuts) if len(cuts) > 1 else np.array([abs(cuts[0]) / 2 or 1.0])
    ends = np.array([cuts[0] - widths[0], *cuts, cuts[-1] + widths[-1]])
    # So many knots that the scale, which is straight between them, stands for an even spread.
    places = np.linspace(0, len(ends) - 1, 32 * (len(ends) - 1) + 1)
    knots = np.interp(places, np.arange(len(ends)), ends)
    scale = Scale(knots, ndtri((places + 1e-3) / (places[-1] + 2e-3)), np.full(2, 1e3 / widths.min()))
    decimals = _finest(float(widths.min()) * 1e3)
    return TrainingRange(float(ends[0]), float(ends[-1]), decimals, Grid(0.0, 10.0**-decimals), scale)


def bin_ends(states: Sequence[State]) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's lower and upper edge."""
    highs = upper_edges(states)
    assert highs is not None
    rising = np.sort(highs)
    return np.append(-np.inf, rising)[np.searchsorted(rising, highs)], highs


def _heaps(values: np.ndarray, grid: Grid) -> np.ndarray:
    """The numbers that many rows share, and that have most of the rows in their cell."""
    numbers, counts = np.unique(values, return_counts=True)
    cell = np.unique(grid.numbers(numbers), return_inverse=True)[1]
    return numbers[(counts >= _FEWEST_IN_A_HEAP) & (counts > _MOST_OF_A_CELL * np.bincount(cell, counts)[cell])]


def _common_multiple(values: np.ndarray, decimals: int) -> int:
    """Of the last decimal. A few numbers may have one by chance."""
    units = np.unique(np.round(values * 10.0**decimals))
    if len(units) < _FEWEST_FOR_A_STEP or not np.abs(units).max() < 2**53:
        return 1
    return int(np.gcd.reduce(units.astype(np.int64)))


def _rounded_up(end: float, margin: float, decimals: int, bounds: Sequence[float]) -> float:
    """A round number at least the `margin` above, but past none of the `bounds` that counts and shares often have."""
    digits = min(-math.floor(math.log10(margin)), decimals)
    rounded = round(math.ceil((end + margin) * 10.0**digits) / 10.0**digits, digits)
    return min([max(rounded, end), *(bound for bound in bounds if bound >= end)])


def _finest(width: float) -> int:
    return int(np.clip(_DIGITS - math.floor(math.log10(width or 1.0)), 0, MOST_DECIMALS))
