"""A regression's terms as straight lines in their parents' scores: exactly, or near enough to aim draws with."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from pgmstudy.infer.mixed.blocks import draw_forward
from pgmstudy.networks.local import Term
from pgmstudy.networks.regressions import Regressions

_PILOT_ROWS = 400


class Lines:
    def __init__(self, network: Regressions) -> None:
        self.network = network
        self._fitted: dict[Hashable, tuple[np.ndarray, np.ndarray]] = {}

    def through(self, term: Term, weights: np.ndarray) -> np.ndarray:
        """The level, the slope, and the variance that the line leaves out, for each output."""
        parent = self.network.position[term.parent]
        local = self.network.gaussians[parent]
        if term.is_linear and local.grid is None:
            return np.array([[0.0], [1.0], [0.0]]) * weights
        if term.key not in self._fitted:
            scores = self._pilot_scores(parent)
            features, centred = term.features({term.parent: local.numbers(scores)}), scores - scores.mean()
            slope = centred @ features / (centred @ centred)
            level = features.mean(axis=0) - slope * scores.mean()
            left = features - level - np.outer(scores, slope)
            self._fitted[term.key] = np.array([level, slope]), left.T @ left / len(scores)
        line, covariance = self._fitted[term.key]
        return np.vstack([line @ weights, np.abs((covariance @ weights * weights).sum(axis=0))])

    def _pilot_scores(self, variable: int) -> np.ndarray:
        low, high = self.network.gaussians[variable].cell_scores(self._pilot[:, variable])
        return low + (high - low) * np.linspace(0.01, 0.99, _PILOT_ROWS)

    @cached_property
    def _pilot(self) -> np.ndarray:
        nothing = np.full((_PILOT_ROWS, len(self.network.names)), np.nan)
        return draw_forward(self.network, nothing, np.random.default_rng(0))
