"""Weighted completions of a group of gaps, whose weights sum to the density of the known cells that touch it.

Missing states are listed, and missing measurements integrated in closed form. Where that cannot be done they are drawn.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from pgmstudy.engine.gaussian.conditioning import condition, log_normal
from pgmstudy.infer.mixed.lines import Lines
from pgmstudy.infer.mixed.tries import Tries

_WIDE_SHARE = 0.375


@dataclass(frozen=True)
class Plan:
    """`n_listed` combinations of the states of the `listed` variables, each with `n_draws` draws if any are needed."""

    listed: tuple[int, ...]
    n_listed: int
    n_draws: int
    linear: bool
    aimed: bool  # measurements are drawn near their posterior, which needs every missing state to be listed

    @property
    def n_replicates(self) -> int:
        """Independent sets of draws, whose disagreement gives the standard error."""
        return 0 if not self.n_draws else 4 if self.n_draws < 512 else 16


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
        return values.reshape(len(values), self.plan.n_listed, self.plan.n_replicates, -1).sum(axis=(1, 3))


_ARRAYS = ("rows", "slot", "values", "log_weights", "root")


def complete(tries: Tries, plan: Plan, lines: Lines, rng: np.random.Generator) -> Completions:
    network, n_draws = tries.network, max(plan.n_draws, 1)
    tries.list_states([variable for variable in plan.listed if variable in tries.hidden], plan.n_listed)
    aim = _Aim(tries, plan, lines, rng) if plan.aimed else None
    tries.values = tries.values.repeat(n_draws, axis=2)
    log_weights = np.full(tries.values.shape[::2], -math.log(n_draws))
    listed = set(plan.listed)
    for variable in tries.variables:
        local, member = network.models[variable], tries.member[variable]
        member = member & ~tries.with_numbers(variable) if plan.linear and tries.n_numbers else member
        unfilled = member & (tries.slot[variable] >= 0) & (variable not in listed)
        if len(at := np.flatnonzero(member & ~unfilled)):
            log_weights[at] += local.log_density(tries.column(variable, at), *tries.inputs(variable, at))
        if len(at := np.flatnonzero(unfilled)):
            (columns, predictor), slot = tries.inputs(variable, at), tries.slot[variable, at]
            if aim is None:
                tries.values[at, slot] = local.draw(columns, predictor.shape[:2], rng, predictor)
            else:
                gaussian = network.gaussians[variable]
                tries.values[at, slot] = gaussian.numbers(aim.draw(at, slot, *gaussian.moments(columns, predictor)))
    if aim is not None:
        log_weights += aim.log_correction()
    root = None
    if plan.linear and tries.n_numbers:
        slopes, offsets, constant = tries.residuals(lines)
        normal, log_integral = condition(slopes, offsets)
        tries.values[:, : tries.n_numbers], root = normal.mean.mT, normal.root
        log_weights += constant + log_integral
    return Completions(tries.rows, tries.slot.T, tries.values, log_weights, root, plan)


def log_sum(logs: np.ndarray) -> np.ndarray:
    """Over the last axis. SciPy's takes several times as long."""
    top = np.nan_to_num(logs.max(axis=-1), neginf=0)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(logs - top[..., None]).sum(axis=-1))


class _Aim:
    """Draws of the scores, mostly from the posterior that straight lines would give.

    The rest come from the measurements' own regressions, widened, so that a line that fits badly cannot hide a region.
    """

    def __init__(self, tries: Tries, plan: Plan, lines: Lines, rng: np.random.Generator) -> None:
        n, d, size = len(tries.rows), tries.n_numbers, plan.n_draws // plan.n_replicates
        self.near, self.widening = condition(*tries.residuals(lines)[:2])[0], 1 + 0.8 / d
        n_wide = round(size * _WIDE_SHARE)
        parts = [_even_noise((n, 1, d, plan.n_replicates), own, rng) for own in (n_wide, size - n_wide)]
        noise = np.concatenate(parts, axis=-1).reshape(n, 1, d, -1)
        is_wide = np.arange(plan.n_draws) % size < n_wide
        # A wide draw stays noise until its parents are drawn.
        self.scores = np.where(is_wide, noise, self.near.points(noise)).transpose(0, 2, 1, 3).reshape(n, d, -1)
        self.is_wide = np.tile(is_wide, plan.n_listed)
        self.log_own, self.log_wide = np.zeros((2, n, len(self.is_wide)))

    def draw(self, at: np.ndarray, slot: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
        drawn, wide = self.scores[at, slot], deviation * self.widening
        self.scores[at, slot] = drawn = np.where(self.is_wide, mean + wide * drawn, drawn)
        self.log_own[at] += log_normal(drawn, mean, deviation)
        self.log_wide[at] += log_normal(drawn, mean, wide)
        return drawn

    def log_correction(self) -> np.ndarray:
        """The density that the model gives the draws, over that which they were drawn from."""
        n, n_listed, d = self.near.mean.shape
        near = self.near.log_density(self.scores.reshape(n, d, n_listed, -1).transpose(0, 2, 1, 3)).reshape(n, -1)
        return self.log_own - np.logaddexp(near + math.log1p(-_WIDE_SHARE), self.log_wide + math.log(_WIDE_SHARE))


def _even_noise(shape: tuple[int, ...], size: int, rng: np.random.Generator) -> np.ndarray:
    """Sets of `size` standard normal draws with one in each equal slice: a Latin hypercube."""
    shares = (np.arange(size) + rng.uniform(1e-12, 1 - 1e-9, (*shape, 1))) / size
    return ndtri(shares if shape[2] == 1 else rng.permuted(shares, axis=-1))
