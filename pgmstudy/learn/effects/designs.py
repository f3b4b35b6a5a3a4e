"""The terms of the regression that an effect is read from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array

from pgmstudy.engine.strata import indicators, strata_of
from pgmstudy.limits import MEMORY_BUDGET, require_within

SATURATED = "saturated"

_ROWS_FOR_A_TERM, _MOST_TERMS = 10, 120  # of a model with interactions

Design = Callable[[np.ndarray], np.ndarray]
"""From each row's value of the cause to the regression's terms."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Complete rows. States are codes, and `states` and `numbers` are rows x adjusted variables."""

    cause: np.ndarray
    cause_is_number: bool
    states: np.ndarray
    numbers: np.ndarray
    weights: np.ndarray  # the cases that each row stands for, or survey weights with a mean of 1
    cluster_of: np.ndarray | None = None  # from 0. With survey weights and no groups, each row is a cluster
    are_counts: bool = True
    within: np.ndarray | None = None  # the groups, from 0, if each has a level of its own

    @property
    def n_cases(self) -> int:
        return round(self.weights.sum())

    def mean(self, by_row: np.ndarray) -> np.ndarray:
        """Over the cases, of an array whose first axis is the rows."""
        return np.asarray(self.weights @ by_row / self.n_cases)

    def group_levels(self, by_row: np.ndarray) -> np.ndarray:
        """For each row, how far the mean of its group is above that of all rows."""
        assert self.within is not None
        members = csr_array((self.weights, (self.within, np.arange(len(self.weights)))))
        means = (members @ by_row).T / members.sum(axis=1)
        return np.asarray(means.T[self.within] - self.mean(by_row))

    def overlap(self, group: np.ndarray) -> float:
        """The share of rows each of whose adjusted values is among, or between, those of the `group` of rows."""
        lowest, highest = self.numbers[group].min(axis=0, initial=np.inf), self.numbers[group].max(0, initial=-np.inf)
        within = [*((self.numbers >= lowest) & (self.numbers <= highest)).T]
        among = [np.isin(own, own[group]) for own in self.states.T]
        return float(self.mean(np.all([np.ones(len(group)), *within, *among], axis=0)))


def designs(sample: Sample, strata: np.ndarray) -> Iterator[tuple[str, Design]]:
    """The additive model, and those with interactions for which there are rows enough."""
    n_rows, levels = len(strata), np.unique(sample.cause)[1:]
    n_own = 1 if sample.cause_is_number else len(levels)
    n_terms = n_own + sum(len(np.unique(own)) for own in sample.states.T) + sample.numbers.shape[1]
    require_within("The regression", n_rows * n_terms, MEMORY_BUDGET // 16, "cells", "Use a sample of the rows.")
    numbers = (sample.numbers - sample.numbers.mean(axis=0)) / np.maximum(sample.numbers.std(axis=0), 1e-300)
    line = np.column_stack([np.ones(n_rows), numbers])
    additive = np.column_stack([line, *(indicators(own)[:, 1:] for own in sample.states.T)])
    centre, spread = sample.cause.mean(), sample.cause.std()

    def design(others: np.ndarray, modifiers: np.ndarray) -> Design:
        def terms(cause: np.ndarray) -> np.ndarray:
            own = [(cause - centre) / spread] if sample.cause_is_number else [cause == level for level in levels]
            return np.hstack([others, *(each[:, None] * modifiers for each in own)])

        return terms

    room = min(sample.n_cases / _ROWS_FOR_A_TERM, _MOST_TERMS, MEMORY_BUDGET / 16 / n_rows)
    if sample.within is not None:
        yield "fixed effects", _within_groups(design(additive, line[:, :1]), sample)
        return
    if _fills_all_cells(sample, strata, room):
        yield SATURATED, design(indicators(strata), indicators(strata))
        return
    yield "additive", design(additive, line[:, :1])
    richer = [(additive, additive)] * (additive.shape[1] > 1)
    if additive.shape[1] < (strata.max() + 1) * line.shape[1] <= room:
        cells = indicators(strata)
        within = (cells[:, :, None] * line[:, None]).reshape(n_rows, -1)
        richer += [(within, line[:, :1]), (within, additive), (within, cells), (within, within)]
    for others, modifiers in richer:
        if others.shape[1] + n_own * modifiers.shape[1] <= room:
            yield "interactions", design(others, modifiers)


def _fills_all_cells(sample: Sample, strata: np.ndarray, room: float) -> bool:
    """Whether clustered rows allow a mean for each combination of states, which takes two clusters in each."""
    if sample.cluster_of is None or sample.cause_is_number or sample.numbers.size:
        return False
    cells = strata_of(np.column_stack([strata, sample.cause]))
    n_clusters = np.bincount(np.unique(np.column_stack([cells, sample.cluster_of]), axis=0)[:, 0])
    return bool(len(n_clusters) == (strata.max() + 1) * len(np.unique(sample.cause)) <= room and n_clusters.min() > 1)


def _within_groups(design: Design, sample: Sample) -> Design:
    """Its terms without what the groups' own levels account for."""
    levels = sample.group_levels(design(sample.cause))
    return lambda cause: design(cause) - levels


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    design: Design
    independent: np.ndarray  # the terms that do not repeat others
    estimable: np.ndarray  # for each setting, whether the rows determine its mean
    slopes: np.ndarray  # by least squares
    bic: float

    @classmethod
    def of(cls, name: str, design: Design, sample: Sample, outcome: np.ndarray, settings: np.ndarray) -> "Candidate":
        terms = design(sample.cause)
        weighted = terms.T * sample.weights / sample.n_cases
        gram = weighted @ terms
        basis, triangle, order = qr(gram, pivoting=True)
        rank = int((np.abs(triangle.diagonal()) > 1e-10).sum())
        centres = np.array([sample.mean(design(setting)) for setting in settings])
        estimable = (np.abs(centres @ basis[:, rank:]) < 1e-6).all(axis=1)
        independent = np.sort(order[:rank])
        slopes = np.linalg.solve(gram[np.ix_(independent, independent)], (weighted @ outcome)[independent])
        residuals = outcome - terms[:, independent] @ slopes
        variance = max(sample.mean((residuals - sample.mean(residuals)) ** 2), 1e-16 * outcome.var())
        bic = sample.n_cases * np.log(variance) + rank * np.log(sample.n_cases)
        return cls(name, design, independent, estimable, slopes, bic)
