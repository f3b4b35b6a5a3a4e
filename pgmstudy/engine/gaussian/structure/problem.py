"""What a search for a regression network is given: the rows, and what is known about the graph."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pgmstudy.engine.search.constraints import Constraints


@dataclass(frozen=True, eq=False)
class ValueProblem(Constraints):
    columns: np.ndarray  # variables x rows of standardised numbers and of codes, NaN where missing
    cards: np.ndarray  # 0 for a measurement
    intervened: np.ndarray | None = None  # variables x rows

    @cached_property
    def varies(self) -> np.ndarray:
        """Whether each variable is seen with more than one value. One that is not can have no edge."""
        return np.fmin.reduce(self.columns, axis=1) < np.fmax.reduce(self.columns, axis=1)

    @cached_property
    def hidden(self) -> np.ndarray:
        return np.isnan(self.columns)

    def rows(self, picks: np.ndarray) -> ValueProblem:
        intervened = None if self.intervened is None else self.intervened.take(picks, axis=1)
        return replace(self, columns=self.columns.take(picks, axis=1), intervened=intervened)

    def at_most(self, n_rows: int, rng: np.random.Generator) -> ValueProblem:
        """Itself, or a sample of its rows if it has more."""
        length = self.columns.shape[1]
        return self if length <= n_rows else self.rows(np.sort(rng.choice(length, n_rows, replace=False)))

    def variables(self, picks: np.ndarray) -> ValueProblem:
        pairs = np.ix_(picks, picks)
        intervened = None if self.intervened is None else self.intervened[picks]
        allowed, required = self.allowed[pairs], self.required[pairs]
        return ValueProblem(allowed, required, self.max_parents, self.columns[picks], self.cards[picks], intervened)


def standardised(values: np.ndarray) -> np.ndarray:
    """With mean 0 and variance 1, however large the numbers or their offset. A constant becomes 0, and NaN stays."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not low < high:
        return values * 0
    values = (values / 2 - low / 2) / (high / 2 - low / 2)
    seen = values[~np.isnan(values)]
    values -= seen.mean()
    return values / seen.std()
