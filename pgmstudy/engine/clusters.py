"""How much less than independent rows the rows of groups tell, and how alike the rows of one group are."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

_STEPS = 32  # a correlation is rounded to these, so that products are exact and equivalent graphs still tie


@dataclass(frozen=True, eq=False)
class Clustering:
    """Each variable's intraclass correlation, and the size of the group that a typical row is in.

    Chance joins two variables as it would in n / (1 + (size - 1) * r_x * r_y) independent rows (Kloek 1981).
    """

    size: float
    correlations: np.ndarray

    @classmethod
    def of(cls, size: float, correlations: np.ndarray) -> Self:
        return cls(size, np.ceil(np.clip(correlations, 0, 1) * _STEPS - 0.25) / _STEPS + 0.0)

    @property
    def design_effects(self) -> np.ndarray:
        """Variables x variables: the rows that tell as much of a pair as one independent row does."""
        return 1 + (self.size - 1) * np.outer(self.correlations, self.correlations)

    def variables(self, picks: np.ndarray) -> Self:
        return replace(self, correlations=self.correlations[picks])

    def extra_penalty(self, n_cases: float, is_aic: bool) -> float:
        """What a parameter of variables that are constant within groups pays beyond any other, in nats."""
        if is_aic:
            return self.size - 1
        return max(self.size * math.log(max(n_cases / self.size, 2)) - math.log(max(n_cases, 2)), 0) / 2


def typical_size(group_of: np.ndarray, weights: np.ndarray, are_counts: bool) -> float:
    """With survey weights, in the effective rows of Kish (1965)."""
    totals = np.bincount(group_of, weights)
    return float(totals @ totals / (weights.sum() if are_counts else weights @ weights))


def intraclass_correlation(values: np.ndarray, group_of: np.ndarray, weights: np.ndarray | None = None) -> float:
    """One less the share of the variance that is within groups. `values` is rows x features, with NaN for a gap."""
    seen = ~np.isnan(values).any(axis=1)
    values = values[seen]
    group_of = group_of[seen]
    weights = np.ones(len(values)) if weights is None else weights[seen]
    sizes = np.bincount(group_of, weights)
    freedom = weights.sum() - np.count_nonzero(sizes)
    if freedom < 1 or not np.ptp(values, axis=0).any():
        return 0.0
    centred = values - np.average(values, axis=0, weights=weights)
    total = (weights @ centred**2).sum()
    sums = np.array([np.bincount(group_of, weights * feature) for feature in centred.T])
    within = total - (sums**2 / np.maximum(sizes, 1e-300)).sum()
    return float(1 - within / freedom / (total / (weights.sum() - 1)))
