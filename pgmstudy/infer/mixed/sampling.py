"""Sequential Monte Carlo: gaps are drawn in turn, weighted by the known cells, and resampled when few carry the weight.

Arrays are groups x particles. A group's particles are its enumerated combinations x replicates x the draws of one, and
replicates never mix, so that their disagreement is an honest error.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.infer.mixed.completions import Plan, normalised
from pgmstudy.infer.mixed.guide import Guide
from pgmstudy.infer.mixed.particles import Linearisation, Particles
from pgmstudy.local.states import pick

_OWN_SHARE = 0.2  # of draws that come from a gap's own local model, which bounds their weights
_OWN_SHARE_IF_NOT_NORMAL = 0.45  # only its own draws find the numbers that it heaps on
_WIDE_SHARE = 0.125  # in case the guide has found only one of several distant explanations
_EVEN_SHARE = 0.2  # of a state's draws, so that a rare one which the evidence favours is not missed
_FEWEST_RESAMPLED = 16
_LEAST_EFFECTIVE_SHARE = 0.4


class Sampler:
    """For `particles` that hold one of each enumerated combination. `centres` are those of an earlier run."""

    def __init__(
        self,
        particles: Particles,
        plan: Plan,
        linearisation: Linearisation,
        centres: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        self.particles = particles
        self.plan = plan
        self.normals = linearisation.normals
        self.rng = rng
        self.size = plan.n_draws // plan.n_replicates
        self.drawn = particles.hidden - set(plan.enumerated)
        self.guide = Guide(particles, linearisation, self.drawn, plan.n_draws, centres, rng)
        particles.values = particles.values.repeat(plan.n_draws, axis=2)
        self.log_weights = np.full(particles.values.shape[::2], -math.log(plan.n_draws))

    def run(self) -> np.ndarray:
        """Fill the particles, and give their log weights."""
        particles = self.particles
        n_drawn = np.zeros(len(particles.rows))
        n_to_draw = (particles.slot[list(self.drawn)] >= 0).sum(axis=0)
        resamples = (n_to_draw > 2) & (self.size >= _FEWEST_RESAMPLED)
        for variable in particles.variables:
            to_draw = (particles.slot[variable] >= 0) & (variable in self.drawn)
            if len(at := np.flatnonzero(particles.member[variable] & ~to_draw)):
                self.log_weights[at] += particles.log_density(variable, at)
            if len(at := np.flatnonzero(to_draw & resamples & (n_drawn > 0))):
                self._resample(at)
            if len(at := np.flatnonzero(to_draw)):
                draw = self._draw_states if particles.network.states[variable] else self._draw_numbers
                particles.values[at, particles.slot[variable, at]], log_ratios = draw(variable, at)
                self.log_weights[at] += log_ratios
            n_drawn += to_draw
            self.guide.passed(variable, resamples & (n_drawn < n_to_draw))
        return self.log_weights

    def centres(self) -> np.ndarray:
        """The posterior means of the scores. Replicates count alike, or one stray particle could decide them."""
        weights = normalised(self.log_weights.reshape(-1, self.size)).reshape(self.guide.look_ahead.shape)
        weights /= np.maximum(weights.sum(axis=-1, keepdims=True), 1)
        return self.guide.mean + (self.guide.away @ weights[..., None])[..., 0]

    def _draw_states(self, variable: int, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        local = self.particles.network.models[variable]
        states = np.arange(len(local.states), dtype=np.float64)[:, None, None]
        logs = np.moveaxis(local.log_density(states, self.particles.inputs(variable, at)), 0, -1)
        chances = (1 - _EVEN_SHARE) * np.exp(logs) + _EVEN_SHARE * normalised(np.where(logs > -np.inf, 0.0, logs))
        through = chances.cumsum(axis=-1)
        drawn = (self._uniform(len(at))[..., None] * through[..., -1:] >= through[..., :-1]).sum(axis=-1)
        return drawn, pick(logs, drawn) - np.log(pick(chances, drawn))

    def _draw_numbers(self, variable: int, at: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """From a defensive mixture of the local model, the guide's proposal, and a wide one around both."""
        particles = self.particles
        local = particles.network.models[variable]
        normal = self.normals[variable]
        is_normal = variable in particles.network.normals
        share = _OWN_SHARE if is_normal else _OWN_SHARE_IF_NOT_NORMAL
        has_children = particles.member[particles.network.children[variable]][:, at].any(axis=0)
        own_share = np.where(has_children, share, 1.0)[:, None]
        uniform = self._uniform(len(at))
        is_own = uniform < own_share
        columns = particles.inputs(variable, at)
        moments = normal.moments(columns if is_normal else particles.inputs(variable, at, normal))
        near = self.guide.proposal(variable, at, *moments)
        wide = replace(near, centre=moments[0], width=np.hypot(2 * moments[1], near.centre - moments[0]))
        near_share = 1 - share - _WIDE_SHARE
        scores = np.where(
            uniform < share + near_share,
            near.quantile((uniform - share) / near_share),
            wide.quantile((1 - uniform) / _WIDE_SHARE),
        )
        if is_normal:
            noise = ndtri(np.where(is_own, uniform / own_share, 0.5))
            numbers = normal.numbers(np.where(is_own, moments[0] + moments[1] * noise, scores))
        else:
            numbers = np.where(is_own, local.draw(columns, uniform.shape, self.rng), normal.numbers(scores))
        low, high = normal.cell_scores(numbers)
        self.guide.record(variable, at, (low + high) / 2)
        if not has_children.any():
            return numbers, 0.0
        log_own = local.log_density(numbers, columns)
        guided = near_share * near.density(low, high, normal.grid) + _WIDE_SHARE * wide.density(low, high, normal.grid)
        log_mixture = np.logaddexp(log_own + np.log(own_share), log_of(np.where(own_share < 1, guided, 0)))
        return numbers, log_own - np.nan_to_num(log_mixture, neginf=0)

    def _uniform(self, n_groups: int) -> np.ndarray:
        """A Latin hypercube: in each replicate, one draw falls in each equal slice.

        Enumerated combinations share it, so that much of their errors cancels in their ratios.
        """
        shape = (n_groups * self.plan.n_replicates, self.size)
        slices = self.rng.permuted(np.broadcast_to(np.arange(self.size), shape), axis=1)
        shares = (slices + self.rng.uniform(1e-9, 1 - 1e-9, shape)) / self.size
        return np.tile(shares.reshape(n_groups, -1), self.plan.n_enumerated)

    def _resample(self, at: np.ndarray) -> None:
        """Systematically, and mostly by how well the guide expects each particle to explain the cells to come."""
        logs = self.log_weights[at].reshape(-1, self.size)
        promise = normalised(logs + self.guide.look_ahead[at].reshape(logs.shape))
        uneven = np.flatnonzero((promise**2).sum(axis=1) * self.size * _LEAST_EFFECTIVE_SHARE > 1)
        if not len(uneven):
            return
        before = logs[uneven]
        # The guide may be wrong, and a light particle may yet be needed.
        chances = 0.7 * promise[uneven] + 0.2 * normalised(before) + 0.1 * normalised(before / 8)
        replicate = np.arange(len(uneven))[:, None]
        points = replicate + (np.arange(self.size) + self.rng.uniform(1e-4, 1 - 1e-4, replicate.shape)) / self.size
        picked = np.searchsorted((replicate + chances.cumsum(axis=1)).ravel(), points)
        logs[uneven] = before.ravel()[picked] - np.log(chances.ravel()[picked] * self.size)
        self.log_weights[at] = logs.reshape(len(at), -1)
        sources = np.arange(logs.size).reshape(logs.shape)
        sources[uneven] = uneven[:, None] * self.size + picked % self.size
        sources = sources.reshape(-1, self.plan.n_draws) % self.plan.n_draws
        values = self.particles.values.reshape(*self.particles.values.shape[:2], -1, self.plan.n_draws)
        for run in np.unique(uneven // self.plan.n_replicates).tolist():
            place, combination = divmod(run, self.plan.n_enumerated)
            own = (at[place], combination)
            for array in (values[at[place], :, combination], self.guide.away[own], self.guide.look_ahead[own]):
                array[...] = array.take(sources[run], axis=-1)
