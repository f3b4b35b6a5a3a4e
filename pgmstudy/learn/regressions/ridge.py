"""Linear and logistic regressions whose penalties are those under which the data are most probable.

scikit-learn has one penalty for all features and finds it by cross-validation, which takes tens of fits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from pgmstudy.learn.regressions.basis import Basis

_MOST_ROUNDS = 12
_SETTLED = 0.04  # the relative change in the weights' effective number and size at which the penalties are left alone
_IMAGINED_ROWS = 0.5  # of each state, spread over all rows: a state that they lack or that they separate stays possible
_MOST_CURVATURE_WORK = 1e9


@dataclass(frozen=True, eq=False)
class Solution:
    """`size` is the effective number of weights."""

    weights: np.ndarray
    size: float


class LeastSquares:
    """Regressions of one set of features. Without `basis`, which says how to penalise them, ordinary least squares."""

    def __init__(self, matrix: np.ndarray, basis: Basis | None) -> None:
        self.matrix, self.gram, self.basis = matrix, matrix.T @ matrix, basis
        # The tiny penalty picks the shortest of the solutions for collinear features.
        tiny = np.append(0, np.full(matrix.shape[1] - 1, 1e-12 * len(matrix)))
        self.least, self.penalties = tiny, tiny if basis is None else basis.first_penalties()

    def solve(
        self, response: np.ndarray, unexplained: float = 0.0, rounds: int = _MOST_ROUNDS
    ) -> tuple[Solution, float]:
        """Also the unbiased variance, to whose sum of squares `unexplained` is added."""
        centre, size = response.mean(), 0.0
        products, total = self.matrix.T @ (response - centre), np.square(response - centre).sum() + unexplained
        for _ in range(1 if self.basis is None else rounds):
            inverse = np.linalg.inv(self.gram + np.diag(self.penalties))
            weights, determined = inverse @ products, 1 - self.penalties * np.diag(inverse)
            before, size = size, float(determined.sum())
            squares = max(total - weights @ (2 * products - self.gram @ weights), 1e-14 * total, 1e-300)
            variance = squares / max(len(response) - size, 1)
            if self.basis is not None:
                self.penalties = self.basis.next_penalties(determined, weights**2 / variance) + self.least
            if abs(size - before) < _SETTLED * size / 3:
                break
        weights[0] += centre
        return Solution(weights, size), variance


def logistic_weights(basis: Basis, labels: np.ndarray, n_states: int) -> Solution:
    """Features x states, with each row summing to zero."""
    matrix, n_rows = basis.matrix, len(labels)
    shares = (np.eye(n_states)[:, labels] + _IMAGINED_ROWS / n_rows) / (1 + n_states * _IMAGINED_ROWS / n_rows)
    # Two states need one set of weights, their difference.
    to_states = np.array([[-0.5], [0.5]]) if n_states == 2 else np.eye(n_states) - 1 / n_states
    weights = np.zeros((to_states.shape[1], matrix.shape[1]))
    weights[:, 0] = np.linalg.pinv(to_states) @ np.log(shares.mean(axis=1))
    penalties, size = basis.first_penalties(), 0.0
    every = int(matrix.size * matrix.shape[1] * len(weights) // _MOST_CURVATURE_WORK) + 1
    for round_ in range(_MOST_ROUNDS):
        fitted = _softmax(to_states @ weights @ matrix[::every].T)[0][-len(weights) :]
        rooted = (matrix[::every] * np.sqrt(every * own * (1 - own))[:, None] for own in fitted)
        curvatures = np.array([each.T @ each for each in rooted]) + 1e-8 * np.eye(matrix.shape[1])
        before = size, np.square(weights[:, 1:]).sum()
        if round_:
            inverses = np.linalg.inv(curvatures + np.diag(penalties))
            determined = (1 - penalties * np.einsum("kii->ki", inverses)).mean(axis=0) * (n_states - 1)
            penalties, size = basis.next_penalties(determined, np.square(weights).sum(axis=0)), determined.sum()
        weights = _descend(matrix, shares, to_states, weights, penalties, curvatures)
        if round_ > 1 and np.allclose(before, (size, np.square(weights[:, 1:]).sum()), _SETTLED, 0.01):
            break
    return Solution((to_states @ weights).T, float(size))


def _descend(
    matrix: np.ndarray,
    shares: np.ndarray,
    to_states: np.ndarray,
    start: np.ndarray,
    penalties: np.ndarray,
    curvatures: np.ndarray,
) -> np.ndarray:
    """L-BFGS in coordinates in which each state's own curvature is one, so that a few steps are enough."""
    roots = np.linalg.inv(np.linalg.cholesky(curvatures + np.diag(penalties)))
    centring = to_states if len(start) > 1 else np.ones((1, 1))

    def moved(step: np.ndarray) -> np.ndarray:
        return start + centring @ np.einsum("kij,ki->kj", roots, step.reshape(start.shape))

    def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
        weights = moved(step)
        scores = to_states @ (weights @ matrix.T)
        fitted, log_totals = _softmax(scores)
        slope = centring @ (to_states.T @ (fitted - shares) @ matrix + penalties * weights)
        value = log_totals.sum() - np.vdot(shares, scores) + np.sum(penalties * weights**2) / 2
        return value, np.einsum("kij,kj->ki", roots, slope).ravel()

    options = {"maxiter": 12, "gtol": 0.02, "ftol": 1e-9}
    return moved(minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x)


def _softmax(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the first axis, with the logarithm of what was divided by."""
    top = scores.max(axis=0)
    raised = np.exp(scores - top)
    totals = raised.sum(axis=0)
    return raised / totals, top + np.log(totals)
