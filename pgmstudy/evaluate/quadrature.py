"""Rows over which to take expectations under a network of regressions: exact sigma points, or Monte Carlo draws."""

import math
from dataclasses import dataclass

import numpy as np

from pgmstudy.infer import solving
from pgmstudy.infer.mixed.answers import completions_of
from pgmstudy.infer.mixed.blocks import draw_forward
from pgmstudy.local.protocol import is_linear_normal
from pgmstudy.networks.regressions import AnyNetwork, Regressions

_MOST_COMBINATIONS = 2**16
_BYTES_PER_CELL = 128


@dataclass(frozen=True, eq=False)
class Quadrature:
    """Drawn rows have no `weights`."""

    rows: np.ndarray
    weights: np.ndarray | None = None


def sigma_points(truth: AnyNetwork, memory_budget: float) -> Quadrature | None:
    """Rows whose weighted sum is the expectation of any function that, given the states, is quadratic in the numbers.

    They are each combination of states, with two rows for each measurement that match its normal's covariance.
    """
    n_numbers = int((truth.cards == 0).sum())
    n_combinations = math.prod(np.maximum(truth.cards, 1).tolist())
    cells = n_combinations * max(2 * n_numbers, 1) * len(truth.names)
    if (
        n_combinations > _MOST_COMBINATIONS
        or cells * _BYTES_PER_CELL > memory_budget
        or not is_conditional_gaussian(truth)
    ):
        return None
    nothing = truth.encode_evidence(None)
    if not n_numbers:
        rows = np.indices(truth.cards.tolist(), nothing.dtype).reshape(len(nothing), -1).T.copy()
        logs = solving.log_weights(truth, rows, memory_budget, 0)[0]
        weights = np.exp(logs - logs.max())
        return Quadrature(rows[weights > 0], weights[weights > 0] / weights.sum())
    assert isinstance(truth, Regressions)
    (found,) = completions_of(truth, nothing[None], range(len(nothing)), memory_budget)
    if found.root is None or found.plan.n_draws:
        return None
    possible = found.weights[0] > 0
    steps = math.sqrt(n_numbers) * found.root[0, possible].mT
    rows = np.repeat(found.values[0].T[possible, None], 2 * n_numbers, axis=1)
    rows[..., :n_numbers] += np.concatenate([steps, -steps], axis=1)
    weights = np.repeat(found.weights[0, possible], 2 * n_numbers) / (2 * n_numbers)
    return Quadrature(rows.reshape(len(weights), -1)[:, found.slot[0]], weights)


def monte_carlo_points(truth: Regressions, n: int, seed: int) -> Quadrature:
    nothing = np.full((n, len(truth.names)), np.nan)
    return Quadrature(draw_forward(truth, nothing, np.random.default_rng(seed), within_cells=True))


def is_conditional_gaussian(network: AnyNetwork) -> bool:
    """Whether, given the states, the log density is quadratic in the measurements."""
    if not isinstance(network, Regressions):
        return True
    for local in network.models:
        if is_linear_normal(local):
            if local.grid or not all(term.n_states or term.is_linear for term in local.terms):
                return False
        elif not local.states or not all(network.states[network.position[parent]] for parent in local.parents):
            return False
    return True
