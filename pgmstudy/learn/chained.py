"""Chained equations: each column's gaps are filled in turn from other columns, as is right if missing at random."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgmstudy.local.protocol import LocalModel
from pgmstudy.local.training import Training
from pgmstudy.tables.ranges import TrainingRange, learn_range
from pgmstudy.tables.states import Name

Fit = Callable[[Training, Name, Sequence[Name]], LocalModel]

_MOST_SWEEPS = 8


class Chain:
    """`columns` holds the latest fills, which start as draws from each column's own cells.

    The columns in `predictors` are filled again in each sweep, in that order.
    """

    def __init__(self, rows: Training, predictors: Mapping[Name, Sequence[Name]], rng: np.random.Generator) -> None:
        self.rows = replace(rows, shrunk=True)
        self.rng = rng
        self.gaps = {name: np.isnan(column) for name, column in rows.columns.items()}
        self.predictors = {name: own for name, own in predictors.items() if not self.gaps[name].all()}
        self.columns = dict(rows.columns)
        for name, gaps in self.gaps.items():
            if gaps.any():
                self.columns[name] = np.where(gaps, self._marginal_draws(name), self.columns[name])
        self.ranges = {name: self._range(name) for name in self.predictors if not rows.states[name]}

    def sweeps_to_leave(self, share_of_error: float) -> int:
        """One column's gaps depend on nothing that is drawn. With more, each sweep leaves about their share."""
        if len(self.predictors) <= 1:
            return 1
        share = max(np.average(self.gaps[name], weights=self.rows.weights) for name in self.predictors)
        return min(math.ceil(math.log(share_of_error) / math.log(min(share, 0.9))), _MOST_SWEEPS)

    def draw(self, fit: Fit, learn_from: np.ndarray | bool = True) -> None:
        """One sweep of random fills, by local models that are fitted on the rows to `learn_from`."""
        for name in self.predictors:
            model, given = self._fit(name, fit, learn_from)
            self._fill(name, model.draw(given.columns, (len(given),), self.rng))

    def guess(self, fit: Fit) -> None:
        """One sweep that gives each gap its mean, or its most probable state."""
        for name in self.predictors:
            model, given = self._fit(name, fit, True)
            self._fill(name, _best_guesses(model, given))

    def _fit(self, name: Name, fit: Fit, learn_from: np.ndarray | bool) -> tuple[LocalModel, Training]:
        """Also the rows that the model is to fill."""
        family = replace(self.rows, columns=self.columns).select([name, *self.predictors[name]])
        known = ~self.gaps[name]
        training = family.take(known & learn_from if (known & learn_from).sum() > 1 else known)
        return fit(training.for_family(name, self.predictors[name]), name, self.predictors[name]), family.take(~known)

    def _fill(self, name: Name, fills: np.ndarray) -> None:
        own = self.ranges.get(name)
        self.columns[name][self.gaps[name]] = fills if own is None else own.clipped(fills)

    def _range(self, name: Name) -> TrainingRange | None:
        """The gaps may be where the numbers are highest, so the more there are, the further a fill may reach."""
        reach = float(np.average(self.gaps[name], weights=self.rows.weights))
        return learn_range(self.rows.columns[name], False, np.ceil(self.rows.sharing), reach=reach)

    def _marginal_draws(self, name: Name) -> np.ndarray:
        known = ~self.gaps[name]
        if not known.any():
            return self.rng.choice(len(self.rows.states[name]), len(known))
        weights = self.rows.weights[known]
        chances = weights / weights.sum() if np.ptp(weights) else None
        return self.rng.choice(self.rows.columns[name][known], len(known), p=chances)


def _best_guesses(model: LocalModel, given: Training) -> np.ndarray:
    if not model.states:
        return model.mean(given.columns, len(given))  # type: ignore[attr-defined]
    by_row = {name: given.columns[name][:, None] for name in model.parents}
    logs = model.log_density(np.arange(len(model.states), dtype=np.float64)[None], by_row)
    return np.broadcast_to(logs.argmax(axis=1), len(given))
