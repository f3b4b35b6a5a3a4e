"""Multinomial regression of one column on others, with a group lasso penalty that drops whole columns."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from pgmstudy.engine.compiled import kernel
from pgmstudy.limits import require_within

_RIDGE = 0.05  # keeps the weights finite where one column decides another
_ENOUGH = 0.02  # nats over all rows; a parameter costs a hundred times that
_MOST_STEPS, _MOST_PASSES, _MOST_HALVINGS = 50, 100, 20
_MOST_CELLS = 50_000_000
_NARROW = 4  # features for each predictor


class LassoFit(NamedTuple):
    """The intercepts, each predictor's weights (its contrasts x the response's states) and the log-likelihood."""

    intercepts: np.ndarray
    weights: dict[int, np.ndarray]
    log_likelihood: float


class Regression:
    """Column `response` on `predictors`. `features[v]` has a row for each state of v, and a last one for a gap."""

    def __init__(
        self, codes: np.ndarray, repeats: np.ndarray, features: list[np.ndarray], response: int, predictors: list[int]
    ) -> None:
        n_states, widths = len(features[response]) - 1, [features[v].shape[1] for v in predictors]
        self.predictors, self.starts = predictors, np.cumsum([1, *widths], dtype=np.int64)
        # Rows that agree on the predictors are one row of the regression.
        self.pattern, n_patterns = np.zeros(len(codes), dtype=np.int64), 1
        for v in predictors:
            if n_patterns > 2**50:
                n_patterns = self._renumber()
            self.pattern = self.pattern * len(features[v]) + codes[:, v] + 1
            n_patterns *= len(features[v])
        n_patterns, width = self._renumber(), int(self.starts[-1])
        cells = width * max(n_patterns, width * n_states)
        require_within("A column's regression", cells, _MOST_CELLS, "cells", "Raise the penalty, or group rare states.")
        examples = np.empty(n_patterns, dtype=np.int64)
        examples[self.pattern] = np.arange(len(codes))
        self._blocks = [np.ones((1, 1)), *(features[v] for v in predictors)]
        states = [np.zeros(n_patterns, np.int64), *(codes[examples, v] % len(features[v]) for v in predictors)]
        self.design = np.vstack([block.T.take(own, axis=1) for block, own in zip(self._blocks, states, strict=True)])
        self._cells = np.column_stack(states) + np.cumsum([0, *map(len, self._blocks[:-1])])
        cell = (codes[:, response].astype(np.int64) + 1) * n_patterns + self.pattern
        self.counts = np.bincount(cell, repeats, (n_states + 1) * n_patterns).reshape(-1, n_patterns)[1:]
        self.totals = self.counts.sum(axis=0)

    def solve(self, start: LassoFit, strength: float, only: list[int] | None = None) -> LassoFit:
        """Proximal Newton steps from `start`. A predictor costs `strength` x its weights' norm x root of its width."""
        costs = strength * np.sqrt(np.diff(self.starts))
        if only is not None:
            costs[~np.isin(self.predictors, only)] = 1e100
            start = start._replace(weights={v: block for v, block in start.weights.items() if v in only})
        point = self._packed(start)
        log_shares, value = self._value(point, costs)
        # The curvature leaves out the terms between states. Doubling it is then exact for two states.
        inflation = 2.0 if len(point) == 2 else 1.5
        for _ in range(_MOST_STEPS):
            shares = np.exp(log_shares)
            gradient = (self.counts - self.totals * shares) @ self.design.T - _RIDGE * point
            spread = inflation * self.totals * shares * (1 - shares)
            curvature = self._grams(spread) + _RIDGE * np.eye(len(self.design))
            target = _minimise_quadratic(point, gradient, curvature, self.starts, costs)
            for _ in range(_MOST_HALVINGS):
                new_log_shares, new_value = self._value(target, costs)
                if new_value >= value:
                    break
                target = (point + target) / 2
            else:
                break
            point, log_shares, gain, value = target, new_log_shares, new_value - value, new_value
            if gain < _ENOUGH:
                break
        blocks = zip(self.predictors, np.split(point.T, self.starts)[1:-1], strict=True)
        return LassoFit(
            point[:, 0], {v: block for v, block in blocks if block.any()}, float(np.vdot(self.counts, log_shares))
        )

    def shares(self, fit: LassoFit) -> np.ndarray:
        """States x rows of the table: the fitted probabilities."""
        return np.exp(self._log_shares(self._packed(fit))).astype(np.float32).take(self.pattern, axis=1)

    def _grams(self, spread: np.ndarray) -> np.ndarray:
        """For each state, the design times its transpose, with the patterns weighted by that state's `spread`."""
        if len(spread) == 2:
            spread = spread[:1]  # both rows are the same
        if len(self.design) <= _NARROW * len(self._blocks):
            grams = np.array([scaled @ scaled.T for row in np.sqrt(spread) for scaled in [self.design * row]])
        else:
            # With many states it is far cheaper to add up the weight of each pair of them, and then change basis.
            basis = block_diag(*self._blocks)
            sums = np.zeros((len(basis), len(basis), len(spread)))
            _add_pairs(self._cells, np.ascontiguousarray(spread.T), sums)
            grams = basis.T @ np.ascontiguousarray((sums + sums.transpose(1, 0, 2)).T) @ basis
        return np.repeat(grams, len(self.counts) // len(grams), axis=0)

    def _renumber(self) -> int:
        distinct, self.pattern = np.unique(self.pattern, return_inverse=True)
        return len(distinct)

    def _packed(self, fit: LassoFit) -> np.ndarray:
        point = np.zeros((len(self.counts), len(self.design)))
        point[:, 0] = fit.intercepts
        for v, first, stop in zip(self.predictors, self.starts, self.starts[1:], strict=False):
            if v in fit.weights:
                point[:, first:stop] = fit.weights[v].T
        return point

    def _log_shares(self, point: np.ndarray) -> np.ndarray:
        logits = point @ self.design
        logits -= logits.max(axis=0)
        return logits - np.log(np.exp(logits).sum(axis=0))

    def _value(self, point: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, float]:
        log_shares, squares = self._log_shares(point), np.square(point).sum(axis=0)
        norms = np.sqrt(np.add.reduceat(squares, self.starts[:-1]))
        return log_shares, float(np.vdot(self.counts, log_shares) - costs @ norms - _RIDGE * squares.sum() / 2)


def _minimise_quadratic(
    point: np.ndarray, gradient: np.ndarray, curvature: np.ndarray, starts: np.ndarray, costs: np.ndarray
) -> np.ndarray:
    # The intercepts are solved for and substituted, which centres the predictors and so speeds the descent.
    pull = curvature[:, 0] / curvature[:, :1, 0]
    centred = curvature - pull[:, :, None] * curvature[:, :1]
    target = point.copy()
    _descend(target, gradient - pull * gradient[:, :1], centred, starts, costs)
    target[:, 0] += gradient[:, 0] / curvature[:, 0, 0] - ((target - point) * pull).sum(axis=1)
    return target - target.mean(axis=0)


@kernel
def _add_pairs(cells: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add each row's weights at every pair of its cells, in the lower triangle and by half on the diagonal."""
    for row in range(len(cells)):
        for i in range(cells.shape[1]):
            for j in range(i + 1):
                a, b, share = cells[row, i], cells[row, j], 0.5 if i == j else 1.0
                for state in range(weights.shape[1]):
                    sums[a, b, state] += share * weights[row, state]


@kernel
def _descend(
    point: np.ndarray, slope: np.ndarray, curvature: np.ndarray, starts: np.ndarray, costs: np.ndarray
) -> None:
    """Block coordinate descent on a quadratic plus the group penalty, each block's curvature bounded by row sums."""
    n_states, width = point.shape
    bounds = np.full(len(costs), 0.0, np.float64)
    for group in range(len(costs)):
        for state in range(n_states):
            for i in range(starts[group], starts[group + 1]):
                total = 0.0
                for j in range(starts[group], starts[group + 1]):
                    total += abs(curvature[state, i, j])
                bounds[group] = max(bounds[group], total)
    moved = np.empty((n_states, width), np.float64)
    for _ in range(_MOST_PASSES):
        gain = 0.0
        for group in range(len(costs)):
            bound, squares = bounds[group], 0.0
            for state in range(n_states):
                for i in range(starts[group], starts[group + 1]):
                    moved[state, i] = point[state, i] + slope[state, i] / bound
                    squares += moved[state, i] * moved[state, i]
            pull = bound * np.sqrt(squares)
            kept = 1.0 - costs[group] / pull if pull > costs[group] else 0.0
            for state in range(n_states):
                for i in range(starts[group], starts[group + 1]):
                    step = kept * moved[state, i] - point[state, i]
                    if step != 0.0:
                        point[state, i] = kept * moved[state, i]
                        gain += bound * step * step
                        for j in range(width):
                            slope[state, j] -= step * curvature[state, i, j]
        if gain < _ENOUGH / 100:
            break
