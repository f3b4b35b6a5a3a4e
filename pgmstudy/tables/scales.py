"""How finely a measurement is recorded, and the monotone transform that makes it about normal.

Both move with the column's unit, so nothing that is built on them depends on it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri

from pgmstudy.limits import FEWEST_SHARING
from pgmstudy.tables.bins import tally

_FINEST = 1e-3  # of the spread: finer digits would only let exact ties and copied columns earn without bound
_TAIL_ROWS, _TAIL_SHARE = 4, 1e-4  # beyond the outer knots, so that an outlier cannot stretch the scale over itself
_TIE_ROWS, _TIE_EXCESS, _MOST_TIES = 8, 3, 150
_MOST_LOSS = 20.0  # nats in one row, which would otherwise let a wild number veto the scale

CLEAR_GAIN = 3.0  # nats, on top of any penalty, before a less plain model is taken


@dataclass(frozen=True)
class Grid:
    """A recorded number stands for the cell of width `step` around the nearest of origin + k * step."""

    origin: float
    step: float

    def numbers(self, values: np.ndarray) -> np.ndarray:
        """Each value's k. One on the edge of two cells goes up, however the floats of its unit round."""
        return np.floor((values - self.origin) / self.step + 0.500001)

    def snapped(self, values: np.ndarray) -> np.ndarray:
        """The cells' centres, in few digits: 5 must not come back as 5.000000000000001, beyond a cut point at 5."""
        numbers = self.numbers(values)
        centres, unit = self.origin + self.step * numbers, 10.0 ** np.ceil(1.99 - np.log10(self.step))
        with np.errstate(over="ignore"):
            short = np.round(centres * unit) / unit if unit >= 1 else np.round(centres * unit) * round(1 / unit)
        return np.where((numbers == 0) | np.isinf(short), centres, short)

    def cells(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        numbers = self.numbers(values)
        return self.origin + self.step * (numbers - 0.5), self.origin + self.step * (numbers + 0.5)


@dataclass(frozen=True, eq=False)
class Scale:
    """Rising from all numbers to all scores: straight between knots, and with exponential tails for a normal score."""

    knots: np.ndarray
    scores: np.ndarray
    rates: np.ndarray  # the slopes at which the lower and the upper tail start

    def __call__(self, values: np.ndarray) -> np.ndarray:
        below, above = np.maximum(self.knots[0] - values, 0), np.maximum(values - self.knots[-1], 0)
        tails = np.sqrt(4 + 4 * self.rates[1] * above) - np.sqrt(4 + 4 * self.rates[0] * below)
        return np.interp(values, self.knots, self.scores) + tails

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        below, above = np.maximum(self.scores[0] - scores, 0), np.maximum(scores - self.scores[-1], 0)
        tails = above * (1 + above / 4) / self.rates[1] - below * (1 + below / 4) / self.rates[0]
        return np.interp(scores, self.scores, self.knots) + tails


def learn_grid(values: np.ndarray, counts: np.ndarray | None = None) -> Grid:
    """From the smallest gap between the numbers, through the commonest one. NaN is left out."""
    distinct, repeats = tally(values, counts)
    if len(distinct) < 2:
        origin = float(distinct[0]) if len(distinct) else 0.0
        return Grid(origin, abs(origin) or 1.0)
    finest, gaps = _FINEST * float(np.ptp(np.quantile(distinct, [0.25, 0.75]))), np.diff(distinct)
    step = float(gaps[gaps > 1e-6 * finest].min())  # below that is a float's rounding
    commonest = int(repeats.argmax())
    steps = (distinct - distinct[commonest]) / step
    if repeats.max() >= FEWEST_SHARING and (repeats[np.isclose(np.abs(steps), 1)] < FEWEST_SHARING).any():
        # The way from a heap, such as zero, to one row's amount is no step unless the others keep to it too.
        step = step if np.allclose(steps, steps.round(), 0, 0.01) else 1 / float((1 / gaps[gaps >= step]).sum())
    # Whole multiples keep the recorded numbers off the cells' edges.
    grid = Grid(float(distinct[commonest]), step * (2 * np.ceil((finest / step - 1) / 2 - 1e-9) + 1))
    return grid if repeats.max() >= FEWEST_SHARING else _through_an_empty_cell(grid, distinct)


def learn_scale(values: np.ndarray, grid: Grid) -> Scale:
    """Normal scores at a few quantiles, and at both edges of each number that is much commoner than its neighbours."""
    numbers, repeats = np.unique(grid.numbers(values[~np.isnan(values)]), return_counts=True)
    centres, n, half = grid.origin + grid.step * numbers, int(repeats.sum()), grid.step / 2
    if len(centres) < 2:
        return Scale(grid.origin + np.array([-half, half]), np.array([-2.0, 2.0]), np.full(2, 2 / half))
    through = np.cumsum(repeats)
    reach = -ndtri(min(max(_TAIL_ROWS / n, _TAIL_SHARE), 0.2))
    shares = np.exp(log_ndtr(np.linspace(-reach, reach, max(round(n ** (1 / 3)), 3))))
    # Each knot goes in the gap on the inner side of its quantile: the outer one may be the gap to an outlier.
    at = np.clip(np.searchsorted(through, shares * n) - (shares > 0.5), 0, len(centres) - 2)
    ties = _ties(centres, repeats, grid.step)
    # Ties to which the first knots would otherwise spread, such as a mass at the least value, get knots of their own.
    ties = np.union1d(ties, np.flatnonzero(repeats > n / 4))
    places = np.concatenate([(centres[at] + centres[at + 1]) / 2, centres[ties] - half, centres[ties] + half])
    knots = grid.origin + half + grid.step * np.unique(np.round((places - grid.origin - half) / grid.step + 1e-6))
    if len(knots) < 2:
        knots = np.array([centres[0] - half, centres[-1] + half])
    # Half a row in every stretch keeps the scale rising where there are no rows.
    rows_below = np.append(0, through)[np.searchsorted(centres, knots)] + (np.arange(len(knots)) + 1) / 2
    scores = ndtri(rows_below / (n + (len(knots) + 1) / 2))
    rates = [_tail_rate(side * (centres - knots[end]), repeats, side * scores[end], grid.step) for end, side in _ENDS]
    return Scale(knots, scores, np.array(rates))


def scale_if_needed(values: np.ndarray, grid: Grid) -> Scale | None:
    """The learned scale, if it describes the numbers clearly better than a normal distribution does."""
    values = values[~np.isnan(values)]
    if len(values) < 2 or np.ptp(values) == 0:
        return None
    scale, gain = scale_and_gain(values, grid)
    return scale if gain > 0 else None


def scale_and_gain(values: np.ndarray, grid: Grid) -> tuple[Scale, float]:
    """The gain is in log-likelihood over a normal distribution, less the scale's penalty."""
    values = values[~np.isnan(values)]
    scale, (low, high) = learn_scale(values, grid), grid.cells(values)
    plain = log_normal_mass((low - values.mean()) / values.std(), (high - values.mean()) / values.std())
    gain = np.maximum(log_normal_mass(scale(low), scale(high)) - plain, -_MOST_LOSS).sum()
    return scale, float(gain - scale_penalty(scale, len(values)))


def scale_penalty(scale: Scale, n_rows: int) -> float:
    """What a scale must gain in log-likelihood to be worth its knots."""
    return len(scale.knots) * np.log(n_rows) / 2 + CLEAR_GAIN


def log_normal_mass(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """ln P(low < Z < high) for a standard normal Z, however narrow the interval or far out in a tail."""
    # Mirrored to the side where the CDF is precise.
    low, high = np.asarray(np.minimum(low, -high)), np.asarray(np.minimum(high, -low))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        middle, half = (low + high) / 2, np.maximum((high - low) / 2, 1e-300)
        logs = np.array(np.log(2 * half) - (middle**2 + np.log(2 * np.pi)) / 2)
        is_narrow = half * (1 - middle) < 0.005  # then this series is exact to ten digits, and much the quicker
        logs += np.where(is_narrow, half**2 * (middle**2 - 1) / 6, 0)
        upper = log_ndtr(high[~is_narrow])
        wide = upper + np.log(-np.expm1(log_ndtr(low[~is_narrow]) - upper))
        logs[~is_narrow] = np.where(wide == -np.inf, logs[~is_narrow], wide)
    return logs


_ENDS = ((0, -1), (-1, 1))


def _through_an_empty_cell(grid: Grid, distinct: np.ndarray) -> Grid:
    """The same cells, counted from the first empty one above the middle, so that the origin is no one's number."""
    taken = np.unique(grid.numbers(distinct[len(distinct) // 2 :]))
    last_taken = taken[np.argmax(np.diff(taken, append=np.inf) > 1)]
    return Grid(float(grid.origin + grid.step * (last_taken + 1)), grid.step)


def _ties(centres: np.ndarray, repeats: np.ndarray, step: float) -> np.ndarray:
    """The positions of the numbers that have many times the rows of a typical cell around them."""
    places, through = np.arange(len(centres)), np.append(0, np.cumsum(repeats))
    first, last = np.maximum(places - 3, 0), np.minimum(places + 3, len(centres) - 1)
    around = (through[last + 1] - through[first] - repeats) / np.round((centres[last] - centres[first]) / step)
    found = np.flatnonzero((repeats >= _TIE_ROWS) & (repeats > _TIE_EXCESS * around + 3 * np.sqrt(around)))
    return found[np.argsort(-repeats[found], kind="stable")[:_MOST_TIES]]


def _tail_rate(distances: np.ndarray, repeats: np.ndarray, score: float, step: float) -> float:
    """From the median distance of the rows beyond the knot, drawn towards that of the outermost rows within it."""
    beyond = np.repeat(distances[distances > 0], repeats[distances > 0])
    within = np.sort(-distances[distances < 0])[:_TAIL_ROWS]
    typical = np.median(np.concatenate([beyond, within[-1:], within[-1:]]))
    halfway = -ndtri(np.exp(log_ndtr(-score)) / 2) - score
    return float(halfway * (1 + halfway / 4) / max(typical, step))
