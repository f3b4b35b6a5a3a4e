"""Weighted completions of a group of gaps, whose weights sum to the density of the known cells that touch it.

Missing states are enumerated, and missing measurements integrated in closed form, or else importance sampled.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from pgmstudy.engine.gaussian.conditioning import condition, log_normal
from pgmstudy.infer.mixed.particles import Linearisation, Particles

_WIDE_SHARE = 0.375


@dataclass(frozen=True)
class Plan:
    """`n_enumerated` combinations of the states of the `enumerated` variables, each with `n_draws` draws or none."""

    enumerated: tuple[int, ...]
    n_enumerated: int
    n_draws: int
    linear: bool
    has_proposal: bool  # measurements are drawn near their posterior, which needs every missing state enumerated

    @property
    def n_replicates(self) -> int:
        """Independent sets of draws, whose disagreement gives the standard error."""
        if not self.n_draws:
            return 0
        return 4 if self.n_draws < 512 else 16


@dataclass(frozen=True, eq=False)
class Completions:
    """`values` is groups x slots x completions, and `slot` is groups x variables.

    With a `root` (groups x completions x measurements x measurements) a completion's measurements are not numbers but
    normal scores, of mean `values` and covariance root @ root.T.
    """

    rows: np.ndarray
    slot: np.ndarray
    values: np.ndarray
    log_weights: np.ndarray
    root: np.ndarray | None
    plan: Plan

    @cached_property
    def log_total(self) -> np.ndarray:
        return log_sum(self.log_weights)

    @cached_property
    def weights(self) -> np.ndarray:
        """They sum to one, or in an impossible row to zero."""
        return np.exp(self.log_weights - np.nan_to_num(self.log_total, neginf=0)[:, None])

    @cached_property
    def stderr(self) -> np.ndarray:
        """Of `log_total`."""
        if not self.plan.n_replicates:
            return np.zeros(len(self.rows))
        return self._by_replicate(self.weights).std(axis=1, ddof=1) * math.sqrt(self.plan.n_replicates)

    def stderr_of_mean(self, values: np.ndarray) -> np.ndarray:
        if not (n := self.plan.n_replicates):
            return np.zeros(len(self.rows))
        deviations = self.weights * (values - (self.weights * values).sum(axis=1, keepdims=True))
        return np.sqrt((self._by_replicate(deviations) ** 2).sum(axis=1) * n / (n - 1))

    def column(self, variable: int) -> np.ndarray:
        """Groups x completions, for a variable that every group lacks."""
        return self.values[np.arange(len(self.rows)), self.slot[:, variable]]

    def part(self, kept: np.ndarray) -> "Completions":
        arrays = {name: value[kept] for name in _ARRAYS if (value := getattr(self, name)) is not None}
        return replace(self, **arrays)

    def _by_replicate(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(values), self.plan.n_enumerated, self.plan.n_replicates, -1).sum(axis=(1, 3))


_ARRAYS = ("rows", "slot", "values", "log_weights", "root")


def complete(particles: Particles, plan: Plan, linearisation: Linearisation, rng: np.random.Generator) -> Completions:
    """Without a proposal each gap is drawn from its own local model, which is likelihood weighting."""
    network = particles.network
    n_draws = max(plan.n_draws, 1)
    enumerated = set(plan.enumerated) & particles.hidden
    particles.enumerate_states([variable for variable in plan.enumerated if variable in enumerated], plan.n_enumerated)
    proposal = _Proposal(particles, plan, linearisation, rng) if plan.has_proposal else None
    particles.values = particles.values.repeat(n_draws, axis=2)
    log_weights = np.full(particles.values.shape[::2], -math.log(n_draws))
    integrates = plan.linear and particles.n_numbers > 0
    for variable in particles.variables:
        local = network.models[variable]
        member = particles.member[variable]
        if integrates:
            member = member & ~particles.with_numbers(variable)
        to_draw = member & (particles.slot[variable] >= 0) & (variable not in enumerated)
        if len(at := np.flatnonzero(member & ~to_draw)):
            log_weights[at] += local.log_density(particles.column(variable, at), particles.inputs(variable, at))
        if len(at := np.flatnonzero(to_draw)):
            columns = particles.inputs(variable, at)
            slot = particles.slot[variable, at]
            if proposal is None:
                particles.values[at, slot] = local.draw(columns, (len(at), particles.values.shape[2]), rng)
            else:
                own = network.normals[variable]
                particles.values[at, slot] = own.numbers(proposal.draw(at, slot, *own.moments(columns)))
    if proposal is not None:
        log_weights += proposal.log_ratio()
    root = None
    if integrates:
        slopes, offsets, constant = particles.residuals(linearisation)
        normal, log_integral = condition(slopes, offsets)
        particles.values[:, : particles.n_numbers] = normal.mean.mT
        root = normal.root
        log_weights += constant + log_integral
    return Completions(particles.rows, particles.slot.T, particles.values, log_weights, root, plan)


def log_sum(logs: np.ndarray) -> np.ndarray:
    """Over the last axis. SciPy's takes several times as long."""
    top = np.nan_to_num(logs.max(axis=-1), neginf=0)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(logs - top[..., None]).sum(axis=-1))


class _Proposal:
    """A defensive mixture for importance sampling of the scores: mostly the posterior of the linearised model.

    The rest come from the measurements' own regressions, widened, so that a line that fits badly cannot hide a region.
    """

    def __init__(
        self, particles: Particles, plan: Plan, linearisation: Linearisation, rng: np.random.Generator
    ) -> None:
        n = len(particles.rows)
        d = particles.n_numbers
        slopes, offsets, _ = particles.residuals(linearisation)
        self.posterior = condition(slopes, offsets)[0]
        self.widening = 1 + 0.8 / d
        size = plan.n_draws // plan.n_replicates
        n_wide = round(size * _WIDE_SHARE)
        parts = [_latin_hypercube((n, 1, d, plan.n_replicates), own, rng) for own in (n_wide, size - n_wide)]
        noise = np.concatenate(parts, axis=-1).reshape(n, 1, d, -1)
        is_wide = np.arange(plan.n_draws) % size < n_wide
        # A wide draw stays noise until its parents are drawn.
        self.scores = np.where(is_wide, noise, self.posterior.from_noise(noise)).transpose(0, 2, 1, 3).reshape(n, d, -1)
        self.is_wide = np.tile(is_wide, plan.n_enumerated)
        self.log_prior, self.log_wide = np.zeros((2, n, len(self.is_wide)))

    def draw(self, at: np.ndarray, slot: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
        widened = deviation * self.widening
        scores = self.scores[at, slot]
        scores = np.where(self.is_wide, mean + widened * scores, scores)
        self.scores[at, slot] = scores
        self.log_prior[at] += log_normal(scores, mean, deviation)
        self.log_wide[at] += log_normal(scores, mean, widened)
        return scores

    def log_ratio(self) -> np.ndarray:
        """The density that the model gives the draws, over that which they were drawn from."""
        n, n_enumerated, d = self.posterior.mean.shape
        scores = self.scores.reshape(n, d, n_enumerated, -1).transpose(0, 2, 1, 3)
        log_near = self.posterior.log_density(scores).reshape(n, -1) + math.log1p(-_WIDE_SHARE)
        return self.log_prior - np.logaddexp(log_near, self.log_wide + math.log(_WIDE_SHARE))


def _latin_hypercube(shape: tuple[int, ...], size: int, rng: np.random.Generator) -> np.ndarray:
    """Sets of `size` standard normal draws with one in each equal slice."""
    shares = (np.arange(size) + rng.uniform(1e-12, 1 - 1e-9, (*shape, 1))) / size
    return ndtri(shares if shape[2] == 1 else rng.permuted(shares, axis=-1))
