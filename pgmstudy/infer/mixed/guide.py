"""Where the missing measurements probably lie: the normal posterior that straight lines would give.

It only steers the sampler. A poor guide costs draws, and biases nothing.
"""

from dataclasses import dataclass

import numpy as np

from pgmstudy.engine.gaussian.conditioning import condition
from pgmstudy.infer.mixed.particles import Linearisation, Particles
from pgmstudy.tables.scales import Grid

_TRIED_STATES = 16  # fillings of the states that are yet to be drawn, over which the lines are averaged


@dataclass(frozen=True, eq=False)
class Student:
    """Student's t with two degrees of freedom, kept between two bounds. Its tails reach what the lines miss."""

    centre: np.ndarray
    width: np.ndarray
    low: float
    high: float

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        below = self._cdf(self.low)
        centred = np.clip(2 * (below + shares * (self._cdf(self.high) - below)) - 1, -1 + 1e-15, 1 - 1e-15)
        return np.clip(self.centre + self.width * centred * np.sqrt(2 / (1 - centred**2)), self.low, self.high)

    def density(self, low: np.ndarray, high: np.ndarray, grid: Grid | None) -> np.ndarray:
        """Of the number whose cell lies between these scores. Without a grid, both are the number."""
        if grid is not None:
            low, high = np.clip([low, high], self.low, self.high)
            return np.maximum(self._cdf(high) - self._cdf(low), 0) / self._total / grid.step
        within = (low >= self.low) & (low <= self.high)
        squares = 2 + ((low - self.centre) / self.width) ** 2
        return within / (squares * np.sqrt(squares)) / self.width / self._total

    @property
    def _total(self) -> np.ndarray:
        return np.maximum(self._cdf(self.high) - self._cdf(self.low), 1e-16)

    def _cdf(self, scores: np.ndarray | float) -> np.ndarray:
        if isinstance(scores, float) and np.isinf(scores):
            return np.array(float(scores > 0))
        standard = (scores - self.centre) / self.width
        return 0.5 + standard / np.sqrt(2 + standard**2) / 2


class Guide:
    """Arrays start with groups x enumerated combinations. `away` is each drawn score less the `mean`, for each draw.

    With the `centres` of an earlier run the posterior is tilted to have those means, which leads to unlikely evidence
    that no line describes. `look_ahead` is the log density that the lines give to the known cells still to come.
    """

    def __init__(
        self,
        particles: Particles,
        linearisation: Linearisation,
        drawn: set[int],
        n_draws: int,
        centres: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        self.particles = particles
        self.normals = linearisation.normals
        n_groups, _, n_enumerated = particles.values.shape
        self.look_ahead = np.zeros((n_groups, n_enumerated, n_draws))
        self.away = np.zeros((n_groups, n_enumerated, particles.n_numbers, n_draws))
        self.mean = np.zeros(self.away.shape[:-1])
        self.places: dict[int, np.ndarray] = {}
        self.last_used_by: dict[int, list[int]] = {}
        if not particles.n_numbers:
            return
        states = [variable for variable in sorted(drawn) if particles.network.states[variable]]
        tried = particles.with_random_states(states, _TRIED_STATES if states else 1, rng)
        self.slopes, offsets, _, self.places = tried.residuals(linearisation, n_enumerated)
        posterior = condition(self.slopes, offsets)[0]
        self.whitener = posterior.whitener
        self.mean = posterior.mean if centres is None else centres
        self.offsets = offsets + (self.slopes @ self.mean[..., None])[..., 0]
        self.tilt = (self.whitener.mT @ (self.whitener @ (self.mean - posterior.mean)[..., None]))[..., 0]
        last = {parent: child for child in particles.variables for parent in particles.network.parents[child].tolist()}
        for variable in sorted(drawn.difference(states)):
            self.last_used_by.setdefault(last.get(variable, variable), []).append(variable)

    def proposal(self, variable: int, at: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> Student:
        """The score's own normal distribution, times what the lines say of it from below."""
        slot = self.particles.slot[variable, at]
        posterior_slope = self.whitener[at, :, slot, slot, None]
        own_slope = self.slopes[at, :, slot, slot, None]
        own_residual = self._times_away(self.slopes, at, slot) + self.offsets[at, :, slot, None]
        pull = own_slope * own_residual - posterior_slope * self._times_away(self.whitener, at, slot)
        precision = np.maximum(posterior_slope**2 - own_slope**2, 0)
        pull = (pull + precision * self.mean[at, :, slot, None]).reshape(len(at), -1)
        precision = precision.repeat(self.away.shape[-1], axis=2).reshape(pull.shape) + deviation**-2
        return Student((pull + mean / deviation**2) / precision, 0.85 / np.sqrt(precision), *self._bounds(variable))

    def record(self, variable: int, at: np.ndarray, scores: np.ndarray) -> None:
        slot = self.particles.slot[variable, at]
        self.away[at, :, slot] = scores.reshape(len(at), *self.look_ahead.shape[1:]) - self.mean[at, :, slot, None]

    def passed(self, variable: int, wanted: np.ndarray) -> None:
        """Bring `look_ahead` up to date in the `wanted` groups: the variable's local model is no longer to come."""
        slots = self.particles.slot
        if variable in self.places and len(at := np.flatnonzero(wanted & (self.places[variable] >= 0))):
            place = self.places[variable][at]
            self.look_ahead[at] += (
                self._times_away(self.slopes, at, place) + self.offsets[at, :, place, None]
            ) ** 2 / 2
            if len(at := at[slots[variable, at] >= 0]):
                self.look_ahead[at] -= self._times_away(self.whitener, at, slots[variable, at]) ** 2 / 2
        for used in self.last_used_by.get(variable, ()):
            at = np.flatnonzero(wanted & (slots[used] >= 0))
            self.look_ahead[at] -= self.tilt[at, :, slots[used, at], None] * self.away[at, :, slots[used, at]]

    def _times_away(self, matrix: np.ndarray, at: np.ndarray, row: np.ndarray) -> np.ndarray:
        away = self.away if len(at) == len(self.away) else self.away[at]
        return (matrix[at, :, row, None] @ away)[:, :, 0]

    def _bounds(self, variable: int) -> tuple[float, float]:
        """The scores between which evidence on a range keeps the variable."""
        network = self.particles.network
        for child in network.children[variable]:
            if (bounds := getattr(network.models[child], "bounds", None)) is not None:
                scale = self.normals[variable].scale
                low, high = (end if scale is None or np.isinf(end) else scale(np.array(end)) for end in bounds)
                return float(low), float(high)
        return -np.inf, np.inf
