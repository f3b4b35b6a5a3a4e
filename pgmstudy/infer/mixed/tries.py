"""Many tries at filling each of a batch of groups. Only the terms that touch a gap are computed again."""

import numpy as np

from pgmstudy.engine.gaussian.conditioning import log_normal
from pgmstudy.infer.mixed.blocks import Block
from pgmstudy.infer.mixed.groups import Groups
from pgmstudy.infer.mixed.lines import Lines
from pgmstudy.networks.local import spans
from pgmstudy.tables.coding import Name


class Tries:
    """Groups with the same number of missing measurements, whichever variables those are.

    `values` is groups x slots x tries. `slot` is variables x groups, with -1 for what is no gap of the group, and gives
    the measurements the first slots.
    """

    def __init__(self, block: Block, groups: Groups, chosen: np.ndarray) -> None:
        self.block, self.network, self.rows = block, block.network, groups.row[chosen]
        self.member = groups.label[:, self.rows] == chosen
        gaps, is_number = self.member & block.missing[:, self.rows], (self.network.cards == 0)[:, None]
        self.n_numbers = int(groups.n_numbers[chosen[0]])
        among_numbers, among_others = np.cumsum(gaps & is_number, axis=0), np.cumsum(gaps & ~is_number, axis=0)
        self.slot = np.where(gaps, np.where(is_number, among_numbers, self.n_numbers + among_others) - 1, -1)
        self.values = np.zeros((len(chosen), self.slot.max() + 1, 1))
        self.hidden = set(np.flatnonzero(gaps.any(axis=1)).tolist())
        used = self.member.any(axis=1)
        self.variables = [variable for variable in self.network.order if used[variable]]

    def list_states(self, variables: list[int], n_combinations: int) -> None:
        """One try for each combination of the states of those of the `variables` that a group lacks."""
        self.values = self.values.repeat(n_combinations, axis=2)
        stride = np.ones(len(self.rows), dtype=np.int64)
        for variable in variables:
            at, card = np.flatnonzero(self.slot[variable] >= 0), len(self.network.states[variable])
            self.values[at, self.slot[variable, at]] = np.arange(n_combinations) // stride[at, None] % card
            stride[at] *= card

    def column(self, variable: int, at: np.ndarray) -> np.ndarray:
        known, slot = self.block.values[variable, self.rows[at], None], self.slot[variable, at]
        return np.where(slot[:, None] >= 0, self.values[at, slot], known) if variable in self.hidden else known

    def inputs(self, variable: int, at: np.ndarray, numbers: bool = True) -> tuple[dict[Name, np.ndarray], np.ndarray]:
        """What the variable's local model takes in the groups `at`; without `numbers`, missing ones add nothing."""
        local, position = self.network.models[variable], self.network.position
        predictor = self.block.predictor(variable)[:, self.rows[at], None].repeat(self.values.shape[2], axis=2)
        for term, weights in spans(local.terms, local.coefficients):
            if (parent := position[term.parent]) in self.hidden and (numbers or term.n_states):
                slot = self.slot[parent, at]
                if len(lacking := (slot >= 0).nonzero()[0]):
                    effect = term.effect({term.parent: self.values[at[lacking], slot[lacking]]}, weights)
                    predictor[:, lacking] += effect.transpose(2, 0, 1)
        return {name: self.column(position[name], at) for name in local.strata}, predictor.transpose(1, 2, 0)

    def with_numbers(self, variable: int) -> np.ndarray:
        """The groups in which the variable's local model touches a missing measurement."""
        slots = self.slot[np.append(self.network.parents[variable], variable)]
        return ((slots >= 0) & (slots < self.n_numbers)).any(axis=0) & self.member[variable]

    def residuals(self, lines: Lines) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The standardised residuals of the regressions with missing measurements, as straight lines in their scores.

        Gives slopes, offsets and the log of the densities' constants. The gaps' own regressions come first.
        """
        n_groups, _, n_tries = self.values.shape
        touching = {v: np.flatnonzero(self.with_numbers(v)) for v in self.variables if v in self.network.gaussians}
        n_residuals = np.bincount(np.concatenate(list(touching.values()))).max()
        slopes = np.zeros((n_groups, n_tries, n_residuals, self.n_numbers))
        offsets, constant = np.zeros(slopes.shape[:-1]), np.zeros(slopes.shape[:2])
        free = np.full(n_groups, self.n_numbers)
        for variable, at in touching.items():
            if len(at):
                own = self.slot[variable, at]
                place = np.where(own >= 0, own, free[at])
                free[at] += own < 0
                slope, offset, deviation = self._residual(variable, at, lines)
                slopes[at, :, place], offsets[at, :, place] = slope / deviation[..., None], offset / deviation
                constant[at] += log_normal(np.zeros(()), 0.0, deviation)
        return slopes, offsets, constant

    def _residual(self, variable: int, at: np.ndarray, lines: Lines) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        local, shape, own = self.network.gaussians[variable], (len(at), self.values.shape[2]), self.slot[variable, at]
        columns, predictor = self.inputs(variable, at, numbers=False)
        (mean, deviation), stratum = local.moments(columns, predictor), np.broadcast_to(local.stratum(columns), shape)
        low, high = local.cell_scores(np.nan_to_num(self.block.values[variable, self.rows[at]]))
        offset = np.where(own < 0, (low + high) / 2, 0)[:, None] - mean
        variance = np.where(own < 0, (high - low) ** 2 / 12, 0)[:, None] + np.broadcast_to(deviation**2, shape)
        slope = np.zeros((*shape, self.n_numbers))
        slope[own >= 0, :, own[own >= 0]] = 1
        for term, weights in spans(local.terms, local.coefficients):
            if not term.n_states and (parent := self.network.position[term.parent]) in self.hidden:
                slot = self.slot[parent, at]
                if len(lacking := (slot >= 0).nonzero()[0]):
                    level, rise, misfit = lines.through(term, weights)[:, stratum[lacking]]
                    offset[lacking] -= level
                    slope[lacking, :, slot[lacking]] -= rise
                    variance[lacking] += misfit
        return slope, offset, np.sqrt(variance)
