"""The terms of the regression that an effect is read from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from pgmstudy.engine.strata import indicators
from pgmstudy.limits import MEMORY_BUDGET, require_within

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

    def overlap(self, group: np.ndarray) -> float:
        """The share of rows each of whose adjusted values is among, or between, those of the `group` of rows."""
        lowest, highest = self.numbers[group].min(axis=0, initial=np.inf), self.numbers[group].max(0, initial=-np.inf)
        within = [*((self.numbers >= lowest) & (self.numbers <= highest)).T]
        return float(np.all([*within, *(np.isin(own, own[group]) for own in self.states.T)], axis=0).mean())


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

    yield "additive", design(additive, line[:, :1])
    room = min(n_rows / _ROWS_FOR_A_TERM, _MOST_TERMS, MEMORY_BUDGET / 16 / n_rows)
    richer = [(additive, additive)] * (additive.shape[1] > 1)
    if additive.shape[1] < (strata.max() + 1) * line.shape[1] <= room:
        cells = indicators(strata)
        within = (cells[:, :, None] * line[:, None]).reshape(n_rows, -1)
        richer += [(within, line[:, :1]), (within, additive), (within, cells), (within, within)]
    for others, modifiers in richer:
        if others.shape[1] + n_own * modifiers.shape[1] <= room:
            yield "interactions", design(others, modifiers)


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    design: Design
    kept: np.ndarray  # the terms that do not repeat others
    estimable: np.ndarray  # for each setting, whether the rows determine its mean
    slopes: np.ndarray  # by least squares
    bic: float

    @classmethod
    def of(cls, name: str, design: Design, cause: np.ndarray, outcome: np.ndarray, settings: np.ndarray) -> "Candidate":
        terms, n_rows = design(cause), len(cause)
        gram = terms.T @ terms / n_rows
        basis, triangle, order = qr(gram, pivoting=True)
        rank = int((np.abs(triangle.diagonal()) > 1e-10).sum())
        centres = np.array([design(setting).mean(axis=0) for setting in settings])
        estimable = (np.abs(centres @ basis[:, rank:]) < 1e-6).all(axis=1)
        kept = np.sort(order[:rank])
        slopes = np.linalg.solve(gram[np.ix_(kept, kept)], (outcome @ terms)[kept] / n_rows)
        variance = max(np.var(outcome - terms[:, kept] @ slopes), 1e-16 * outcome.var())
        return cls(name, design, kept, estimable, slopes, n_rows * np.log(variance) + rank * np.log(n_rows))
