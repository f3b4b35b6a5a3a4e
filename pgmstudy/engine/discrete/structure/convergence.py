"""Whether Markov chains agree, by the split R-hat and by batch means."""

from typing import NamedTuple

import numpy as np

from pgmstudy.engine.discrete.structure.parent_sets import ParentSets

BATCHES = 10  # in each chain


class EdgeDiagnostics(NamedTuple):
    """Each is a matrix over [parent, child]."""

    probability: np.ndarray
    stderr: np.ndarray
    r_hat: np.ndarray
    effective_draws: np.ndarray


def diagnose(sets: ParentSets, draws: np.ndarray) -> EdgeDiagnostics:
    """`draws` is chains x draws x variables of chosen sets, with a multiple of BATCHES draws in each chain."""
    n_chains, n_draws, n = draws.shape
    cells = (sets.parents[draws] * n + np.arange(n)[:, None]).reshape(n_chains * BATCHES, -1)
    seen = np.unique(cells)
    counts = np.array([np.bincount(np.searchsorted(seen, batch), minlength=len(seen)) for batch in cells])
    batches = counts[:, seen < n * n] / (n_draws // BATCHES)
    halves = batches.reshape(2 * n_chains, BATCHES // 2, -1).mean(axis=1)
    mean, between = halves.mean(axis=0), halves.var(axis=0, ddof=1)
    # The floor keeps an edge that a single chain held for a few draws from looking like a failure.
    within = (halves * (1 - halves)).mean(axis=0) + 0.01
    # Chains stuck in different places have steady batches, and only the halves show it.
    variance = np.maximum(batches.var(axis=0, ddof=1) / len(batches), between / len(halves))
    effective = np.minimum((mean * (1 - mean) + 1e-12) / (variance + 1e-24), n_chains * n_draws)

    def matrix(values: np.ndarray, elsewhere: float) -> np.ndarray:
        full = np.full(n * n, elsewhere)
        full[seen[seen < n * n]] = values
        return full.reshape(n, n)

    return EdgeDiagnostics(
        matrix(mean, 0.0),
        matrix(np.sqrt(variance), 0.0),
        matrix(np.sqrt(1 + between / within), 1.0),
        matrix(effective, float(n_chains * n_draws)),
    )
