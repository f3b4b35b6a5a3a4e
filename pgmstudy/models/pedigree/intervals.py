"""Profile-likelihood intervals, which stay honest at a risk of 0 or 1 and along a ridge.

They hold all values that a likelihood-ratio test does not reject, as far as a local search finds them, and are
conservative where the truth is 0 or 1.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.stats import chi2

from pgmstudy.models.pedigree.likelihood import Likelihood, LocalMaximum
from pgmstudy.models.pedigree.weights import Angles

_STEP = 1e-5  # radians, for the curvature
_FLAT = 0.02  # information on an angle, of which one plain observation gives 4
_LEAST_INFORMATION = 10.0  # keeps the first step along a ridge within the angles' range
_SLACK = 5e-3  # nats by which a limit may lie outside the region
_HALVINGS = 12
_WIDE = 0.5


def profile_intervals(likelihood: Likelihood, maxima: Sequence[LocalMaximum], level: float) -> pd.DataFrame:
    """Each parameter's range over the models that a likelihood-ratio test would not reject; the best maximum is first.

    A parameter is `pinned` unless the likelihood is flat along it or its range is wider than a half.
    """
    space, best = likelihood.space, maxima[0]
    region = _Region(likelihood, best, chi2.ppf(level, 1) / 2)
    for maximum in maxima:
        region.visit(maximum.weights, maximum.log_likelihood)
    entries = list(space.reported.values())
    ends = [(entry, sign) for entry in entries for sign in (-1, 1)]
    reached = [region.push(entry, sign) for entry, sign in ends]
    if region.is_spike:
        for entry, sign in ends:
            region.push(entry, sign, np.mean(reached, axis=0))
    lower, upper = region.lower[entries], region.upper[entries]
    flat = np.array([region.is_flat(entry) for entry in entries]) & (upper - lower > 1e-6)
    return pd.DataFrame({"lower": lower, "upper": upper, "pinned": ~flat & (upper - lower <= _WIDE)}).round(8)


class _Region:
    """The models within `drop` nats of the maximum. Every one that is met on the way widens every interval."""

    def __init__(self, likelihood: Likelihood, maximum: LocalMaximum, drop: float) -> None:
        self.likelihood, self.space, self.drop = likelihood, likelihood.space, drop
        self.floor = maximum.log_likelihood - drop
        self.chart = Angles(self.space.used, maximum.weights)
        self.estimate = self.space.vector(maximum.weights)
        self.lower, self.upper = self.estimate.copy(), self.estimate.copy()
        information, axes = np.linalg.eigh(self._curvature())
        self.ridges = axes[:, information < _FLAT]
        # Given the probands, a vanishing allele may fit best. The maximum is then a spike, sharper than seeing every
        # allele could make it, which says nothing of the region's shape.
        sharpest = 4.0 * 2 * len(likelihood.records.kind)
        self.is_spike = information.max() > 10 * sharpest
        # In these units the region is nearly a ball, so that a few steps reach its edge.
        self.units = axes / np.sqrt(np.clip(information, _LEAST_INFORMATION, max(sharpest, _LEAST_INFORMATION)))

    def visit(self, weights: np.ndarray, log_likelihood: float) -> None:
        if log_likelihood >= self.floor - _SLACK:
            vector = self.space.vector(weights)
            self.lower, self.upper = np.minimum(self.lower, vector), np.maximum(self.upper, vector)

    def is_flat(self, entry: int) -> bool:
        return bool(np.linalg.norm(self._direction(entry) @ self.ridges) > 0.05)

    def push(self, entry: int, sign: int, origin: np.ndarray | None = None) -> np.ndarray:
        """Move one entry as far up or down as the region allows, from the maximum or `origin`. Return where it ends."""
        if self._left(entry, sign) < 1e-9:
            return np.zeros(len(self.units))
        radius = np.sqrt(2 * self.drop)
        direction = self._direction(entry) @ self.units
        start = sign * radius * direction / np.linalg.norm(direction)
        # The quadratic guess may have passed through 0 or 1 and come back.
        trials = [start * share for share in np.linspace(0.1, 1, 10)]
        start = max(trials, key=lambda steps: sign * self._entry(entry, self._angles(steps))[0])
        scale = radius / max(abs(self._entry(entry, self._angles(start))[0] - self.estimate[entry]), 1e-9)
        start = start if origin is None else origin

        def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._entry(entry, self._angles(steps))
            return -sign * scale * value, -sign * scale * gradient @ self.units

        @lru_cache(maxsize=1)
        def height(key: bytes) -> tuple[float, np.ndarray]:
            angles = self._angles(np.frombuffer(key))
            total, gradient = self.likelihood.with_gradient(self.chart, angles)
            self.visit(self.chart.weights(angles), total)
            return total - self.floor, gradient @ self.units

        inside = {"type": "ineq", "fun": lambda x: height(x.tobytes())[0], "jac": lambda x: height(x.tobytes())[1]}
        options = {"ftol": 1e-3, "maxiter": 40}
        steps = minimize(objective, start, jac=True, method="SLSQP", constraints=inside, options=options).x
        room = height(steps.tobytes())[0]
        if room > _SLACK and self._left(entry, sign) < 1e-3 * abs((sign > 0) - self.estimate[entry]):
            (self.upper if sign > 0 else self.lower)[entry] = sign > 0
        elif abs(room) > _SLACK:
            self._bisect(entry, sign, steps if room > 0 else start)
        return steps if room > -_SLACK else start

    def _bisect(self, entry: int, sign: int, steps: np.ndarray) -> None:
        """Slower, but sure along a curved valley: hold the entry by a stiff spring, and climb in everything else."""
        reached = (self.upper if sign > 0 else self.lower)[entry]
        inside, outside = 0.0, self._left(entry, sign)
        stride = 0.1 * abs(reached - self.estimate[entry]) + 1e-3 * outside

        def loss(steps: np.ndarray, target: float, stiffness: float) -> tuple[float, np.ndarray]:
            angles = self._angles(steps)
            total, gradient = self.likelihood.with_gradient(self.chart, angles)
            value, slope = self._entry(entry, angles)
            stretch = value - target
            return stiffness * stretch**2 / 2 - total, (stiffness * stretch * slope - gradient) @ self.units

        for _ in range(_HALVINGS if outside > 0 else 0):
            distance = min(2 * inside + stride, (inside + outside) / 2)
            target = reached + sign * distance
            spring = (target, 1e3 / (target - self.estimate[entry]) ** 2)
            found = minimize(loss, steps, spring, jac=True, method="L-BFGS-B", options={"gtol": 1e-3}).x
            weights = self.chart.weights(self._angles(found))
            self.visit(weights, total := self.likelihood.expectation(weights)[0])
            if abs(total - self.floor) < _SLACK:
                return
            if total > self.floor:
                inside, steps = distance, found
            else:
                outside = distance

    def _left(self, entry: int, sign: int) -> float:
        """How far an interval's end is from 0 or 1."""
        return float(1 - self.upper[entry] if sign > 0 else self.lower[entry])

    def _angles(self, steps: np.ndarray) -> np.ndarray:
        return self.chart.centre + self.units @ steps

    def _entry(self, entry: int, angles: np.ndarray) -> tuple[float, np.ndarray]:
        weights = self.chart.weights(angles)
        parts = weights * self.space.effects[entry].reshape(weights.shape)
        return parts.sum(), self.chart.gradient(angles, parts)

    def _direction(self, entry: int) -> np.ndarray:
        """The unit change of angles that raises an entry most, taken a little off the maximum, where 0 has no slope."""
        gradient = self._entry(entry, self.chart.centre + _STEP)[1]
        return gradient / np.linalg.norm(gradient)

    def _curvature(self) -> np.ndarray:
        def slope(shift: np.ndarray) -> np.ndarray:
            return self.likelihood.with_gradient(self.chart, self.chart.centre + shift)[1]

        rows = np.array([slope(-shift) - slope(shift) for shift in _STEP * np.eye(len(self.chart.centre))])
        return (rows + rows.T) / (4 * _STEP)
