"""Weighted completions of a group of gaps, whose weights sum to the density of the known cells that touch it.

Missing states are enumerated or summed out, and missing measurements integrated in closed form. The rest is sampled.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pgmstudy.engine.gaussian.conditioning import condition
from pgmstudy.infer.mixed.elimination import Elimination
from pgmstudy.infer.mixed.particles import Linearisation, Particles

_MOST_TRUSTED_STDERR = 0.4  # past this a few replicates carry the weight, and their spread says little
_FEWEST_TRUSTED = 8  # effective particles


@dataclass(frozen=True)
class Plan:
    """`n_enumerated` combinations of the states of the `enumerated` variables, each with `n_draws` draws or none.

    The other missing states are summed out by the `elimination`, or else drawn.
    """

    enumerated: tuple[int, ...]
    n_enumerated: int
    n_draws: int
    elimination: Elimination | None = None

    @property
    def n_replicates(self) -> int:
        """Independent sets of draws, whose disagreement gives the standard error."""
        if not self.n_draws:
            return 0
        return 8 if self.n_draws < 512 else 16


@dataclass(frozen=True, eq=False)
class Completions:
    """`values` is groups x slots x completions, and `slot` is groups x variables.

    With a `root` (groups x completions x measurements x measurements) a completion's measurements are not numbers but
    normal scores, of mean `values` and covariance root @ root.T. `log_tables` are those of the plan's elimination.
    """

    rows: np.ndarray
    slot: np.ndarray
    values: np.ndarray
    log_weights: np.ndarray
    root: np.ndarray | None
    log_tables: np.ndarray | None
    plan: Plan

    @cached_property
    def log_total(self) -> np.ndarray:
        return log_sum(self.log_weights)

    @cached_property
    def weights(self) -> np.ndarray:
        """They sum to one, or in an impossible row to zero."""
        return normalised(self.log_weights)

    @cached_property
    def n_effective(self) -> np.ndarray:
        """The number of equal weights that would be worth as much."""
        return 1 / np.maximum((self.weights**2).sum(axis=1), 1 / self.weights.shape[1])

    @cached_property
    def is_trusted(self) -> np.ndarray:
        if not self.plan.n_draws:
            return np.ones(len(self.rows), np.bool_)
        agree = self._spread(self.weights) <= _MOST_TRUSTED_STDERR
        return agree & (self.n_effective >= _FEWEST_TRUSTED) & (self.log_total > -np.inf)

    @cached_property
    def stderr(self) -> np.ndarray:
        """Of `log_total`. If the replicates disagree, it includes the bias that log-normal totals would leave."""
        if not self.plan.n_draws:
            return np.zeros(len(self.rows))
        variance = np.log(np.maximum(self._by_replicate(self.weights), 1e-300)).var(axis=1, ddof=1)
        return np.where(self.is_trusted, self._spread(self.weights), 1 + variance / 2) * (self.log_total > -np.inf)

    @property
    def stderr_of_shares(self) -> np.ndarray:
        """Of the enumerated combinations' probabilities, as the length of their vector."""
        parts = self.weights.reshape(len(self.rows), self.plan.n_enumerated, self.plan.n_replicates, -1).sum(axis=3)
        deviations = parts - parts.sum(axis=2, keepdims=True) * parts.sum(axis=1, keepdims=True)
        return np.sqrt((deviations**2).sum(axis=(1, 2)))

    def stderr_of_mean(self, values: np.ndarray) -> np.ndarray:
        """Infinite if the replicates disagree too much to tell."""
        if not self.plan.n_draws:
            return np.zeros(len(self.rows))
        deviations = self.weights * (values - (self.weights * values).sum(axis=1, keepdims=True))
        return np.where(self.is_trusted | np.isneginf(self.log_total), self._spread(deviations), np.inf)

    def column(self, variable: int) -> np.ndarray:
        """Groups x completions, for a variable that every group lacks."""
        return self.values[np.arange(len(self.rows)), self.slot[:, variable]]

    def part(self, kept: np.ndarray) -> "Completions":
        arrays = {name: value[kept] for name in _ARRAYS if (value := getattr(self, name)) is not None}
        return replace(self, **arrays)

    def _spread(self, terms: np.ndarray) -> np.ndarray:
        """The error of their sum, widened because the replicates are few and skewed.

        Stratified replicates can all agree by chance, so it is never less than the largest term.
        """
        n = self.plan.n_replicates
        between = self._by_replicate(terms).std(axis=1, ddof=1) * math.sqrt(n) * (1.2 + 2 / n)
        return np.maximum(between, np.abs(terms).max(axis=1))

    def _by_replicate(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(values), self.plan.n_enumerated, self.plan.n_replicates, -1).sum(axis=(1, 3))


_ARRAYS = ("rows", "slot", "values", "log_weights", "root", "log_tables")


def integrate(particles: Particles, linearisation: Linearisation) -> tuple[np.ndarray, np.ndarray | None]:
    """The exact log weights of enumerated states, and the `root` of the measurements, whose means are filled in."""
    log_weights = np.zeros(particles.values.shape[::2])
    for variable in particles.variables:
        member = particles.member[variable]
        if len(at := np.flatnonzero(member & ~particles.with_numbers(variable) if particles.n_numbers else member)):
            log_weights[at] += particles.log_density(variable, at)
    if not particles.n_numbers:
        return log_weights, None
    slopes, offsets, constant, _ = particles.residuals(linearisation, log_weights.shape[1])
    normal, log_integral = condition(slopes, offsets)
    particles.values[:, : particles.n_numbers] = normal.mean.mT
    return log_weights + constant + log_integral, normal.root


def log_sum(logs: np.ndarray) -> np.ndarray:
    """Over the last axis. SciPy's takes several times as long."""
    top = np.nan_to_num(logs.max(axis=-1), neginf=0)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(logs - top[..., None]).sum(axis=-1))


def normalised(logs: np.ndarray) -> np.ndarray:
    """Weights that sum to one over the last axis, or else are all zero."""
    weights = np.exp(logs - np.nan_to_num(logs.max(axis=-1, keepdims=True), neginf=0))
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1)
