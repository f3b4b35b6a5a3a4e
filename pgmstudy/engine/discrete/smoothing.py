"""Smoothing that each table chooses for itself, by how well it predicts each row from all the others.

A table is drawn towards a blend of the uniform distribution and the table without its weakest parent, which is smoothed
in the same way. Leaving a row out only lowers one count in each, so it takes no refitting.
"""

import math

import numpy as np
from scipy.special import expit, xlogy

_ROWS_PER_STATE = 2.0 ** np.arange(-7, 8)[:, None]  # the strengths on offer
_LOG_PRIOR = -((np.log(_ROWS_PER_STATE) / 1.5) ** 2) / 2  # a few rows say little, and then add-one is a fair guess
_BLENDS = np.array([0.0, 0.6, 0.999])  # the smaller table's share
_DOUBT = 1.5


def smoothed(counts: np.ndarray, n_variables: int) -> np.ndarray:
    """Positive probabilities from counts over parents and then the child, which may be EM's fractions.

    A parent that a search picked among `n_variables` flatters the rows that picked it. So it takes full effect only
    once it has gained more than luck would give the best of so many.
    """
    return _with_left_out(counts, _DOUBT * math.log(n_variables))[0]


def _with_left_out(counts: np.ndarray, doubt: float) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities, and each one as it would be with one of its rows left out."""
    uniform = 1 / counts.shape[-1]
    options = [counts.sum(axis, keepdims=True) for axis in range(counts.ndim - 1) if counts.shape[axis] > 1]
    smaller = np.array(_with_left_out(max(options, key=_aic), doubt)) if options else np.full(1, uniform)
    # Along a new first axis: with every row, and with one left out.
    both, totals = np.array([counts, np.maximum(counts - 1, 0)]), counts.sum(-1, keepdims=True)
    totals = totals - counts + both
    smaller, seen = np.broadcast_to(smaller, both.shape), counts > 0
    strength, blend = _settings(counts[seen], totals[1][seen], smaller[1][seen], uniform)
    tables = (both + strength * (uniform + blend * (smaller - uniform))) / (totals + strength)
    if options:
        gain = counts[seen] @ np.log(tables[1][seen] / smaller[1][seen])
        tables += expit(doubt - gain) * (smaller - tables)
    return tables[0], tables[1]


def _settings(cells: np.ndarray, others: np.ndarray, smaller: np.ndarray, uniform: float) -> tuple[float, float]:
    """The imagined rows per distribution, and the blend: averaged by their fit, which is steadier than the best."""
    strengths, targets = _ROWS_PER_STATE / uniform, uniform + np.outer(_BLENDS, smaller - uniform)
    fits = np.log(np.maximum(cells - 1, 0) + strengths[..., None] * targets) @ cells + _LOG_PRIOR
    fits -= np.log(others + strengths) @ cells[:, None]
    weights = np.exp(fits - fits.max())
    weights /= weights.sum()
    return math.exp((weights * np.log(strengths)).sum()), float((weights * _BLENDS).sum())


def _aic(counts: np.ndarray) -> float:
    totals = counts.sum(-1)
    return float(xlogy(counts, counts).sum() - xlogy(totals, totals).sum()) - (counts.size - totals.size)
