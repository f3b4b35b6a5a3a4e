"""What each kind of score can show about how far one learner is behind another. See docs/methods/verdicts.md.

Scores come here as losses: lower is better.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pgmstudy.comparison.uncertainty import Spread, held_out_spread, refit_spread, sample_spread, timing_spread

# One split sees only part of the models' instability. Chosen on generated tables, none of them in the benchmark.
_ONE_SPLIT_CAUTION = 1.2
_MOST_FORGIVEN_ROWS, _MOST_FORGIVEN_SHARE = 10, 0.05

Shortfall = tuple[float, Spread]
"""An estimate that does not overstate a learner's expected gap to a rival, and the error of that estimate."""


class Evidence(Protocol):
    def spread(self, name: str, rival: str | None = None) -> Spread:
        """How a learner's loss, or its gap to a rival, would vary between data sets."""

    def shortfalls(self, name: str, rival: str) -> Iterator[Shortfall]:
        """The plain estimate first."""


@dataclass(frozen=True, eq=False)
class FromRows:
    """Each held-out row's loss, and for some learners its loss in a second split."""

    losses: Mapping[str, np.ndarray]
    fold_of: np.ndarray
    group_of: np.ndarray | None = None
    second_losses: Mapping[str, np.ndarray] = field(default_factory=dict)
    second_fold_of: np.ndarray | None = None

    def spread(self, name: str, rival: str | None = None) -> Spread:
        return held_out_spread(*self._by_split(name, rival), self.group_of)

    def shortfalls(self, name: str, rival: str) -> Iterator[Shortfall]:
        gaps, fold_of = self._by_split(name, rival)
        yield self._shortfall(gaps, fold_of)
        if np.isfinite(gaps[0]).any() and not np.isinf(gaps).any():
            yield self._shortfall(np.array(list(map(forgiven, gaps, fold_of))), fold_of)

    def _shortfall(self, gaps: np.ndarray, fold_of: np.ndarray) -> Shortfall:
        spread = held_out_spread(gaps, fold_of, self.group_of)
        if math.isnan(spread.variance):
            return math.nan, spread
        is_half_measured = len(gaps) == 1 and self.fold_of.any()
        return float(np.nanmean(gaps[0])), spread.times(_ONE_SPLIT_CAUTION**2 if is_half_measured else 1)

    def _by_split(self, name: str, rival: str | None) -> tuple[np.ndarray, np.ndarray]:
        first, second = _gaps(self.losses, name, rival), _gaps(self.second_losses, name, rival)
        if np.isfinite(second).any() and not np.isinf(second).any():
            return np.array([first, second]), np.array([self.fold_of, self.second_fold_of])
        return first[None], self.fold_of[None]


@dataclass(frozen=True, eq=False)
class FromModels:
    """Losses of whole models: those fitted to all rows, to each fold, and for some learners to fresh samples."""

    losses: Mapping[str, float]
    by_fold: Mapping[str, np.ndarray]
    fresh: Mapping[str, np.ndarray] = field(default_factory=dict)
    sampling_errors: Mapping[str, float] = field(default_factory=dict)  # of losses that are Monte Carlo estimates

    def spread(self, name: str, rival: str | None = None) -> Spread:
        if len(fresh := _gaps(self.fresh, name, rival)):
            return sample_spread(fresh)
        gap = self.losses[name] - (0 if rival is None else self.losses[rival])
        sampling = sum(error**2 for member, error in self.sampling_errors.items() if member in (name, rival))
        return refit_spread(_gaps(self.by_fold, name, rival), gap).plus(Spread(sampling))

    def shortfalls(self, name: str, rival: str) -> Iterator[Shortfall]:
        if not len(fresh := _gaps(self.fresh, name, rival)):
            yield self.losses[name] - self.losses[rival], self.spread(name, rival)
            return
        for gaps in (fresh, np.minimum(fresh, np.sort(fresh)[len(fresh) // 2])):
            yield sum(gaps.tolist()) / len(gaps), sample_spread(gaps).times(1 / len(gaps))


@dataclass(frozen=True, eq=False)
class FromTimes:
    by_fold: Mapping[str, np.ndarray]

    def spread(self, name: str, rival: str | None = None) -> Spread:
        return timing_spread(_gaps(self.by_fold, name, rival))

    def shortfalls(self, name: str, rival: str) -> Iterator[Shortfall]:
        yield float(np.median(self.by_fold[name]) - np.median(self.by_fold[rival])), self.spread(name, rival)


def forgiven(gaps: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """The gaps with the learner's worst rows and folds made ordinary.

    A disaster adds as much to the standard error as to the gap, so it would shield a learner that is behind anyway.
    """
    scored, found = ~np.isnan(gaps), gaps.copy()
    gaps, fold_of = gaps[scored], fold_of[scored]
    cap = -1 - min(_MOST_FORGIVEN_ROWS, int(_MOST_FORGIVEN_SHARE * len(gaps)))
    gaps = np.minimum(gaps, np.partition(gaps, cap)[cap])

    fold_of = np.cumsum(np.bincount(fold_of) > 0)[fold_of] - 1  # a fold may have no scored row
    sizes = np.bincount(fold_of)
    means = np.bincount(fold_of, gaps) / sizes
    deviations = gaps - means[fold_of]
    widths = np.sqrt(np.bincount(fold_of, deviations**2) / sizes)
    usual_mean, usual_width = np.median(means), np.median(widths)
    is_wild = (means > usual_mean) & (widths > usual_width)
    shrinkage = np.divide(usual_width, widths, out=np.ones(len(widths)), where=is_wild)
    found[scored] = np.minimum(means, usual_mean)[fold_of] + shrinkage[fold_of] * deviations
    return found


def _gaps(losses: Mapping[str, np.ndarray], name: str, rival: str | None) -> np.ndarray:
    """Empty unless there are losses for both."""
    if name not in losses or (rival is not None and rival not in losses):
        return np.empty(0)
    with np.errstate(invalid="ignore"):
        return losses[name] - (0 if rival is None else losses[rival])
