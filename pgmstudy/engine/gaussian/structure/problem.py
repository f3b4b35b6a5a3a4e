"""What a search for a regression network is given: the rows, and what is known about the graph."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pgmstudy.engine.cases import Cases, at_rows


@dataclass(frozen=True, eq=False)
class ValueProblem(Cases):
    """The columns hold standardised numbers and codes, and NaN where missing. A measurement has 0 in `cards`."""

    is_rating: np.ndarray | None = None  # ordered states that are taken as numbers, and have 0 in `cards` too
    terms: np.ndarray | None = None  # those of `Shapes`, if they are settled and a search is to look for no others

    def variables(self, picks: np.ndarray) -> Self:
        """Only another order of all variables keeps the `terms`."""
        problem = replace(super().variables(picks), is_rating=at_rows(self.is_rating, picks))
        if self.terms is None or len(picks) != len(self.cards):
            return replace(problem, terms=None)
        return replace(problem, terms=np.column_stack([np.argsort(picks)[self.terms[:, :-1]], self.terms[:, -1]]))

    @cached_property
    def varies(self) -> np.ndarray:
        """Whether each variable is seen with more than one value. One that is not can have no edge."""
        return np.fmin.reduce(self.columns, axis=1) < np.fmax.reduce(self.columns, axis=1)

    @property
    def is_measurement(self) -> np.ndarray:
        return np.asarray((self.cards == 0) & (True if self.is_rating is None else ~self.is_rating))

    @cached_property
    def hidden(self) -> np.ndarray:
        return np.isnan(self.columns)


def standardised(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """With mean 0 and variance 1, however large the numbers or their offset. A constant becomes 0, and NaN stays."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not low < high:
        return values * 0
    values = (values / 2 - low / 2) / (high / 2 - low / 2)
    seen = ~np.isnan(values)
    weights = at_rows(weights, seen)
    values -= np.average(values[seen], weights=weights)
    variance = np.average(values[seen] ** 2, weights=weights)
    return np.asarray(values / np.sqrt(variance))
