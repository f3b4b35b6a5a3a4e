"""What a search for a regression network is given: the rows, and what is known about the graph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgmstudy.engine.cases import Cases, at_rows


@dataclass(frozen=True, eq=False)
class ValueProblem(Cases):
    """The columns hold standardised numbers and codes, and NaN where missing. A measurement has 0 in `cards`."""

    @cached_property
    def varies(self) -> np.ndarray:
        """Whether each variable is seen with more than one value. One that is not can have no edge."""
        return np.fmin.reduce(self.columns, axis=1) < np.fmax.reduce(self.columns, axis=1)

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
