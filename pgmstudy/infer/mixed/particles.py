"""Particles: many fillings of each of a batch of groups. Only the terms that touch a gap are computed again."""

from collections.abc import Hashable, Iterator
from functools import cached_property

import numpy as np

from pgmstudy.engine.gaussian.conditioning import log_normal
from pgmstudy.infer.mixed.blocks import Block, draw_forward
from pgmstudy.infer.mixed.groups import Groups
from pgmstudy.local.protocol import Columns
from pgmstudy.local.terms import PREDICTOR, Term, spans
from pgmstudy.networks.regressions import Regressions

_PILOT_ROWS = 400


class Linearisation:
    """Terms as straight lines in their parents' scores: exactly, or by regression on draws from the prior."""

    def __init__(self, network: Regressions) -> None:
        self.network = network
        self._fitted: dict[Hashable, tuple[np.ndarray, np.ndarray]] = {}

    def of(self, term: Term, weights: np.ndarray) -> np.ndarray:
        """The intercept, the slope, and the variance that the line leaves out, for each output."""
        parent = self.network.position[term.parent]
        if term.is_linear and self.network.normals[parent].grid is None:
            return np.array([[0.0], [1.0], [0.0]]) * weights
        if term.key not in self._fitted:
            self._fitted[term.key] = self._fit(term, parent)
        line, covariance = self._fitted[term.key]
        return np.vstack([line @ weights, np.abs((covariance @ weights * weights).sum(axis=0))])

    def _fit(self, term: Term, parent: int) -> tuple[np.ndarray, np.ndarray]:
        local = self.network.normals[parent]
        low, high = local.cell_scores(self._pilot[:, parent])
        scores = low + (high - low) * np.linspace(0.01, 0.99, _PILOT_ROWS)
        features = term.features({term.parent: local.numbers(scores)})
        centred = scores - scores.mean()
        slope = centred @ features / (centred @ centred)
        intercept = features.mean(axis=0) - slope * scores.mean()
        residuals = features - intercept - np.outer(scores, slope)
        return np.array([intercept, slope]), residuals.T @ residuals / len(scores)

    @cached_property
    def _pilot(self) -> np.ndarray:
        nothing = np.full((_PILOT_ROWS, len(self.network.names)), np.nan)
        return draw_forward(self.network, nothing, np.random.default_rng(0))


class Particles:
    """For groups with the same number of missing measurements, whichever variables those are.

    `values` is groups x slots x particles. `slot` is variables x groups, with -1 for what is no gap of the group, and
    gives the measurements the first slots.
    """

    def __init__(self, block: Block, groups: Groups, chosen: np.ndarray) -> None:
        self.block = block
        self.network = block.network
        self.rows = groups.row[chosen]
        self.member = groups.label[:, self.rows] == chosen
        self.n_numbers = int(groups.n_numbers[chosen[0]])
        gaps = self.member & block.missing[:, self.rows]
        is_number = (self.network.cards == 0)[:, None]
        among_numbers = np.cumsum(gaps & is_number, axis=0) - 1
        among_states = np.cumsum(gaps & ~is_number, axis=0) - 1
        self.slot = np.where(gaps, np.where(is_number, among_numbers, self.n_numbers + among_states), -1)
        self.values = np.zeros((len(chosen), self.slot.max() + 1, 1))
        self.hidden = set(np.flatnonzero(gaps.any(axis=1)).tolist())
        used = self.member.any(axis=1)
        self.variables = [variable for variable in self.network.order if used[variable]]

    def enumerate_states(self, variables: list[int], n_combinations: int) -> None:
        """One particle for each combination of the states of those of the `variables` that a group lacks."""
        self.values = self.values.repeat(n_combinations, axis=2)
        stride = np.ones(len(self.rows), dtype=np.int64)
        for variable in variables:
            at = np.flatnonzero(self.slot[variable] >= 0)
            card = len(self.network.states[variable])
            self.values[at, self.slot[variable, at]] = np.arange(n_combinations) // stride[at, None] % card
            stride[at] *= card

    def column(self, variable: int, at: np.ndarray) -> np.ndarray:
        known = self.block.values[variable, self.rows[at], None]
        slot = self.slot[variable, at]
        return np.where(slot[:, None] >= 0, self.values[at, slot], known) if variable in self.hidden else known

    def inputs(self, variable: int, at: np.ndarray, numbers: bool = True) -> Columns:
        """What the local model takes in the groups `at`. Without `numbers`, missing ones add nothing to a predictor."""
        position = self.network.position
        if (local := self.network.with_predictor.get(variable)) is None:
            return {name: self.column(position[name], at) for name in self.network.models[variable].parents}
        predictor = self.block.predictor(variable)[:, self.rows[at], None].repeat(self.values.shape[2], axis=2)
        for term, weights, lacking, slot in self._terms_with_gaps(variable, at):
            if numbers or term.n_states:
                effect = term.effect({term.parent: self.values[at[lacking], slot]}, weights)
                predictor[:, lacking] += effect.transpose(2, 0, 1)
        strata = {name: self.column(position[name], at) for name in local.strata}
        return {**strata, PREDICTOR: predictor.transpose(1, 2, 0)}

    def with_numbers(self, variable: int) -> np.ndarray:
        """The groups in which the variable's local model touches a missing measurement."""
        slots = self.slot[np.append(self.network.parents[variable], variable)]
        return ((slots >= 0) & (slots < self.n_numbers)).any(axis=0) & self.member[variable]

    def residuals(self, linearisation: Linearisation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The standardised residuals of the normal models with missing measurements, as straight lines in their scores.

        Gives slopes, offsets and the log of the densities' constants. The gaps' own regressions come first.
        """
        n_groups, _, n_particles = self.values.shape
        touching = {v: np.flatnonzero(self.with_numbers(v)) for v in self.variables if v in self.network.normals}
        n_residuals = np.bincount(np.concatenate(list(touching.values()))).max()
        slopes = np.zeros((n_groups, n_particles, n_residuals, self.n_numbers))
        offsets = np.zeros(slopes.shape[:-1])
        constant = np.zeros(slopes.shape[:2])
        free = np.full(n_groups, self.n_numbers)
        for variable, at in touching.items():
            if len(at):
                own = self.slot[variable, at]
                place = np.where(own >= 0, own, free[at])
                free[at] += own < 0
                slope, offset, deviation = self._residual(variable, at, linearisation)
                slopes[at, :, place] = slope / deviation[..., None]
                offsets[at, :, place] = offset / deviation
                constant[at] += log_normal(np.zeros(()), 0.0, deviation)
        return slopes, offsets, constant

    def _residual(
        self, variable: int, at: np.ndarray, linearisation: Linearisation
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        local = self.network.normals[variable]
        shape = (len(at), self.values.shape[2])
        own = self.slot[variable, at]
        columns = self.inputs(variable, at, numbers=False)
        mean, deviation = local.moments(columns)
        stratum = np.broadcast_to(local.stratum(columns), shape)
        low, high = local.cell_scores(np.nan_to_num(self.block.values[variable, self.rows[at]]))
        offset = np.where(own < 0, (low + high) / 2, 0)[:, None] - mean
        variance = np.where(own < 0, (high - low) ** 2 / 12, 0)[:, None] + np.broadcast_to(deviation**2, shape)
        slope = np.zeros((*shape, self.n_numbers))
        slope[own >= 0, :, own[own >= 0]] = 1
        for term, weights, lacking, slot in self._terms_with_gaps(variable, at):
            if not term.n_states:
                intercept, rise, misfit = linearisation.of(term, weights)[:, stratum[lacking]]
                offset[lacking] -= intercept
                slope[lacking, :, slot] -= rise
                variance[lacking] += misfit
        return slope, offset, np.sqrt(variance)

    def _terms_with_gaps(
        self, variable: int, at: np.ndarray
    ) -> Iterator[tuple[Term, np.ndarray, np.ndarray, np.ndarray]]:
        """Each with its weights, those of the groups `at` that lack its parent, and the parent's slot in them."""
        local = self.network.with_predictor[variable]
        for term, weights in spans(local.terms, local.coefficients):
            if (parent := self.network.position[term.parent]) in self.hidden:
                slot = self.slot[parent, at]
                if len(lacking := (slot >= 0).nonzero()[0]):
                    yield term, weights, lacking, slot[lacking]
