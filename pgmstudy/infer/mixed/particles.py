"""Particles: many fillings of each of a batch of groups. Only the terms that touch a gap are computed again."""

from collections.abc import Hashable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pgmstudy.engine.gaussian.conditioning import log_normal
from pgmstudy.infer.mixed.blocks import Block, draw_forward
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.protocol import Columns, HasPredictor, LinearNormal, grid_of, is_linear_normal
from pgmstudy.local.terms import PREDICTOR, Term, spans
from pgmstudy.networks.regressions import Regressions

_PILOT_ROWS = 400


class Linearisation:
    """Terms as straight lines in their parents' scores: exactly, or by regression on draws from the prior."""

    def __init__(self, network: Regressions) -> None:
        self.network = network
        self._fitted: dict[Hashable, tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def normals(self) -> dict[int, LinearNormal]:
        """For each measurement its own model, or else the `regression` that this offers, or else a plain normal."""
        found = dict(self.network.normals)
        for variable, local in enumerate(self.network.models):
            if not local.states and variable not in found:
                regression: Any = getattr(local, "regression", None)
                if not is_linear_normal(regression):
                    drawn = self.pilot[:, variable]
                    regression = Gaussian((), drawn.mean(keepdims=True), np.array(drawn.std() or 1.0))
                found[variable] = replace(regression, grid=grid_of(local))
        return found

    def spread_of(self, variable: int) -> tuple[float, float]:
        """The mean and the variance of its score, before any evidence."""
        scores = np.mean(self.normals[variable].cell_scores(self.pilot[:, variable]), axis=0)
        return scores.mean(), scores.var()

    def of(self, term: Term, weights: np.ndarray) -> np.ndarray:
        """The intercept, the slope, and the variance that the line leaves out, for each output."""
        parent = self.network.position[term.parent]
        if term.is_linear and self.normals[parent].grid is None:
            return np.array([[0.0], [1.0], [0.0]]) * weights
        if term.key not in self._fitted:
            self._fitted[term.key] = self._fit(term, parent)
        line, covariance = self._fitted[term.key]
        return np.vstack([line @ weights, np.abs((covariance @ weights * weights).sum(axis=0))])

    def _fit(self, term: Term, parent: int) -> tuple[np.ndarray, np.ndarray]:
        local = self.normals[parent]
        low, high = local.cell_scores(self.pilot[:, parent])
        scores = low + (high - low) * np.linspace(0.01, 0.99, _PILOT_ROWS)
        features = term.features({term.parent: local.numbers(scores)})
        centred = scores - scores.mean()
        slope = centred @ features / (centred @ centred or 1.0)
        intercept = features.mean(axis=0) - slope * scores.mean()
        residuals = features - intercept - np.outer(scores, slope)
        return np.array([intercept, slope]), residuals.T @ residuals / len(scores)

    @cached_property
    def pilot(self) -> np.ndarray:
        nothing = np.full((_PILOT_ROWS, len(self.network.names)), np.nan)
        return draw_forward(self.network, nothing, np.random.default_rng(0))


class Particles:
    """For groups with the same number of missing measurements, whichever variables those are.

    `member` and `gaps` are variables x groups, and so is `slot`, with -1 for what is no gap of the group. `values` is
    groups x slots x particles. The measurements have the first slots, in the reverse of the order of `variables`.
    """

    def __init__(self, block: Block, rows: np.ndarray, member: np.ndarray, gaps: np.ndarray) -> None:
        self.block = block
        self.network = block.network
        self.rows = rows
        self.member = member
        order = _evidence_first(self.network, (member & ~gaps).any(axis=1))
        is_number = (self.network.cards == 0)[:, None]
        self.n_numbers = int((gaps & is_number)[:, 0].sum())
        among_numbers = self.n_numbers - np.cumsum((gaps & is_number)[order], axis=0)[order.argsort()]
        among_states = np.cumsum(gaps & ~is_number, axis=0) - 1
        self.slot = np.where(gaps, np.where(is_number, among_numbers, self.n_numbers + among_states), -1)
        self.values = np.zeros((len(rows), max(self.slot.max() + 1, 1), 1))
        self.hidden = set(np.flatnonzero(gaps.any(axis=1)).tolist())
        self.variables = order[member[order].any(axis=1)].tolist()

    def enumerate_states(self, variables: list[int], n_combinations: int) -> None:
        """One particle for each combination of the states of those of the `variables` that a group lacks."""
        self.values = self.values.repeat(n_combinations, axis=2)
        stride = np.ones(len(self.rows), dtype=np.int64)
        for variable in variables:
            at = np.flatnonzero(self.slot[variable] >= 0)
            card = len(self.network.states[variable])
            self.values[at, self.slot[variable, at]] = np.arange(n_combinations) // stride[at, None] % card
            stride[at] *= card

    def with_random_states(self, variables: list[int], n: int, rng: np.random.Generator) -> Self:
        """A copy with n particles for each of these, in which the `variables` take their states equally often."""
        tried = copy(self)
        tried.values = self.values.repeat(n, axis=2)
        for variable in variables:
            at = np.flatnonzero(self.slot[variable] >= 0)
            card = len(self.network.states[variable])
            states = rng.permutation(max(n, card))[:n] % card
            tried.values[at, self.slot[variable, at]] = np.tile(states, self.values.shape[2])
        return tried

    def log_density(self, variable: int, at: np.ndarray) -> np.ndarray:
        return self.network.models[variable].log_density(self.column(variable, at), self.inputs(variable, at))

    def column(self, variable: int, at: np.ndarray) -> np.ndarray:
        known = self.block.values[variable, self.rows[at], None]
        slot = self.slot[variable, at]
        return np.where(slot[:, None] >= 0, self.values[at, slot], known) if variable in self.hidden else known

    def inputs(self, variable: int, at: np.ndarray, local: HasPredictor | None = None, numbers: bool = True) -> Columns:
        """What the local model takes in the groups `at`. Without `numbers`, missing ones add nothing to a predictor."""
        position = self.network.position
        if (local := local or self.network.with_predictor.get(variable)) is None:
            return {name: self.column(position[name], at) for name in self.network.models[variable].parents}
        predictor = self.block.predictor(local)[:, self.rows[at], None].repeat(self.values.shape[2], axis=2)
        for term, weights, lacking, slot in self._terms_with_gaps(local, at):
            if numbers or term.n_states:
                effect = term.effect({term.parent: self.values[at[lacking], slot]}, weights)
                predictor[:, lacking] += effect.transpose(2, 0, 1)
        strata = {name: self.column(position[name], at) for name in local.strata}
        return {**strata, PREDICTOR: predictor.transpose(1, 2, 0)}

    def with_numbers(self, variable: int) -> np.ndarray:
        """The groups in which the variable's local model touches a missing measurement."""
        slots = self.slot[np.append(self.network.parents[variable], variable)]
        return ((slots >= 0) & (slots < self.n_numbers)).any(axis=0) & self.member[variable]

    def residuals(
        self, linearisation: Linearisation, n_systems: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[int, np.ndarray]]:
        """The standardised residuals of the normal models with missing measurements, as straight lines in their scores.

        Gives slopes, offsets, the log of the densities' constants, and each variable's place among the residuals of
        each group, or -1. A gap's place is its slot. Each of the `n_systems` is averaged over a run of particles.
        """
        n_groups = len(self.rows)
        touching = {v: np.flatnonzero(self.with_numbers(v)) for v in self.variables if not self.network.states[v]}
        n_residuals = np.bincount(np.concatenate(list(touching.values()))).max()
        slopes = np.zeros((n_groups, n_systems, n_residuals, self.n_numbers))
        offsets = np.zeros(slopes.shape[:-1])
        constant = np.zeros(slopes.shape[:2])
        free = np.full(n_groups, self.n_numbers)
        places = {variable: np.full(n_groups, -1) for variable in touching}
        for variable, at in touching.items():
            if len(at):
                own = self.slot[variable, at]
                place = np.where(own >= 0, own, free[at])
                places[variable][at] = place
                free[at] += own < 0
                line = self._residual(variable, at, linearisation)
                if n_systems < self.values.shape[2]:
                    line = self._averaged(variable, at, linearisation, [_in_runs(part, n_systems) for part in line])
                slope, offset, variance = line
                deviation = np.sqrt(variance)
                slopes[at, :, place] = slope / deviation[..., None]
                offsets[at, :, place] = offset / deviation
                constant[at] += log_normal(np.zeros(()), 0.0, deviation)
        return slopes, offsets, constant, places

    def _averaged(
        self, variable: int, at: np.ndarray, linearisation: Linearisation, lines: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One line for several, whose variance takes in how much they differ where the parents usually are."""
        slope, offset, variance = lines
        means, variances = np.zeros((2, len(at), 1, 1, self.n_numbers))
        for parent in self.hidden.intersection(linearisation.normals, self.network.parents[variable].tolist()):
            lacking = np.flatnonzero(self.slot[parent, at] >= 0)
            cells = (lacking, 0, 0, self.slot[parent, at[lacking]])
            means[cells], variances[cells] = linearisation.spread_of(parent)
        between = (offset + (slope * means).sum(axis=-1)).var(axis=2) + (slope.var(axis=2) * variances[:, 0]).sum(-1)
        return slope.mean(axis=2), offset.mean(axis=2), variance.mean(axis=2) + between

    def _residual(
        self, variable: int, at: np.ndarray, linearisation: Linearisation
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        local = linearisation.normals[variable]
        shape = (len(at), self.values.shape[2])
        own = self.slot[variable, at]
        columns = self.inputs(variable, at, local, numbers=False)
        mean, deviation = local.moments(columns)
        stratum = np.broadcast_to(local.stratum(columns), shape)
        low, high = local.cell_scores(np.nan_to_num(self.block.values[variable, self.rows[at]]))
        offset = np.where(own < 0, (low + high) / 2, 0)[:, None] - mean
        variance = np.where(own < 0, (high - low) ** 2 / 12, 0)[:, None] + np.broadcast_to(deviation**2, shape)
        slope = np.zeros((*shape, self.n_numbers))
        slope[own >= 0, :, own[own >= 0]] = 1
        for term, weights, lacking, slot in self._terms_with_gaps(local, at):
            if not term.n_states:
                intercept, rise, misfit = linearisation.of(term, weights)[:, stratum[lacking]]
                offset[lacking] -= intercept
                slope[lacking, :, slot] -= rise
                variance[lacking] += misfit
        return slope, offset, variance

    def _terms_with_gaps(
        self, local: HasPredictor, at: np.ndarray
    ) -> Iterator[tuple[Term, np.ndarray, np.ndarray, np.ndarray]]:
        """Each with its weights, those of the groups `at` that lack its parent, and the parent's slot in them."""
        for term, weights in spans(local.terms, local.coefficients):
            if (parent := self.network.position[term.parent]) in self.hidden:
                slot = self.slot[parent, at]
                if len(lacking := (slot >= 0).nonzero()[0]):
                    yield term, weights, lacking, slot[lacking]


def _in_runs(array: np.ndarray, n_runs: int) -> np.ndarray:
    return array.reshape(len(array), n_runs, -1, *array.shape[2:])


def _evidence_first(network: Regressions, is_known: np.ndarray) -> np.ndarray:
    """Parents before children, and no gap before a known cell needs it, so that evidence weighs draws soon."""
    rank = np.argsort(np.argsort(network.depths, kind="stable"))
    due = np.where(is_known, rank, len(rank)).tolist()
    for variable in reversed(network.order):
        due[variable] = min([due[variable], *(due[child] for child in network.children[variable])])
    return np.lexsort((rank, due))
