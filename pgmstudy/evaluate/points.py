"""Rows over which to take expectations under a network of regressions: weighted and exact if possible, or drawn."""

import math
from dataclasses import dataclass

import numpy as np

from pgmstudy.infer import solving
from pgmstudy.infer.mixed.answers import completions_of
from pgmstudy.infer.mixed.blocks import draw_forward
from pgmstudy.networks.regressions import AnyNetwork, Regressions

_MOST_LISTED = 2**16
_BYTES_PER_CELL = 128


@dataclass(frozen=True, eq=False)
class Points:
    """Drawn rows have no `weights`."""

    rows: np.ndarray
    weights: np.ndarray | None = None


def exact_points(truth: AnyNetwork, memory_budget: float) -> Points | None:
    """Rows whose weighted sum is the expectation of any function that, given the states, is quadratic in the numbers.

    They are each combination of states, with two rows for each measurement that match its normal's covariance.
    """
    n_numbers, n_combinations = int((truth.cards == 0).sum()), math.prod(np.maximum(truth.cards, 1).tolist())
    cells = n_combinations * max(2 * n_numbers, 1) * len(truth.names)
    if n_combinations > _MOST_LISTED or cells * _BYTES_PER_CELL > memory_budget or not is_conditional_gaussian(truth):
        return None
    nothing = truth.encode_evidence(None)
    if not n_numbers:
        rows = np.indices(truth.cards.tolist(), nothing.dtype).reshape(len(nothing), -1).T.copy()
        logs = solving.log_weights(truth, rows, memory_budget, 0)[0]
        weights = np.exp(logs - logs.max())
        return Points(rows[weights > 0], weights[weights > 0] / weights.sum())
    assert isinstance(truth, Regressions)
    (found,) = completions_of(truth, nothing[None], range(len(nothing)), memory_budget)
    if found.root is None or found.plan.n_draws:
        return None
    possible = found.weights[0] > 0
    steps = math.sqrt(n_numbers) * found.root[0, possible].mT
    rows = np.repeat(found.values[0].T[possible, None], 2 * n_numbers, axis=1)
    rows[..., :n_numbers] += np.concatenate([steps, -steps], axis=1)
    weights = np.repeat(found.weights[0, possible], 2 * n_numbers) / (2 * n_numbers)
    return Points(rows.reshape(len(weights), -1)[:, found.slot[0]], weights)


def drawn_points(truth: Regressions, n: int, seed: int) -> Points:
    nothing = np.full((n, len(truth.names)), np.nan)
    return Points(draw_forward(truth, nothing, np.random.default_rng(seed), within_cells=True))


def is_conditional_gaussian(network: AnyNetwork) -> bool:
    """Whether, given the states, the log density is quadratic in the measurements."""
    if not isinstance(network, Regressions):
        return True
    return not any(local.grid for local in network.gaussians.values()) and all(
        term.n_states or (term.is_linear and not local.states) for local in network.models for term in local.terms
    )
