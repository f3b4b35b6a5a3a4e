"""The penalised regression beneath the Gaussian and the logistic model.

scikit-learn has one penalty for all features and finds it by cross-validation, which takes tens of fits.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag, helmert
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize

from pgmstudy.local.terms import Term
from pgmstudy.local.training import Training

MOST_DESIGN_CELLS = 2e7  # a regression takes a sample of any more rows
MOST_ROUNDS = 12

_FIRST_PENALTY = 10.0
_FIRST_BEND_PENALTY = 30.0
_LEAST_PENALTY = 1e-8
_MOST_PENALTY = 1e7
_SLIGHT_PENALTY = 0.05
_SMALL_SQUARE = 0.05  # of one imagined coefficient, which keeps the usual size from zero
_LIKE_THE_OTHERS = 12.0  # imagined coefficients of the usual size in each group, or one would set its own penalty
_SETTLED = 0.04  # the relative change in the coefficients' effective number and size at which the rounds end
_IMAGINED_CASES = 0.5  # of each state, spread over all rows: a state that they lack or separate stays possible
_MOST_HESSIAN_WORK = 1e9
_STALE_GAIN = 0.003  # nats a case, by which a fit must improve before its Hessians are computed again


@dataclass(frozen=True, eq=False)
class Design:
    """`matrix` is a column of ones and centred features, and `to_terms` turns its coefficients into those of `terms`.

    A group of features is a main effect, or a bend away from one, which the data must earn by themselves.
    """

    terms: tuple[Term, ...]
    matrix: np.ndarray
    sample_weight: np.ndarray
    to_terms: np.ndarray
    group_of: np.ndarray
    is_bend: np.ndarray
    unbiased: bool

    @classmethod
    def of(cls, terms: Sequence[Term], rows: Training) -> Self:
        shares = rows.weights / rows.n_cases
        blocks = [np.ones((len(rows), 1))]
        maps = [np.ones((1, 1))]
        bends = []
        for term in terms:
            own_maps = []
            for contrasts, is_bend, is_indicators in _contrasts(term, rows.levels.get(term.parent)):
                block = term.effect(rows.columns, contrasts)
                spread = 1.0 if is_indicators else _total_deviation(block, shares)
                blocks.append(block / spread)
                own_maps.append(contrasts / spread)
                bends.append(is_bend)
            maps.append(np.hstack(own_maps))
        matrix = np.hstack(blocks)
        means = shares @ matrix[:, 1:]
        matrix[:, 1:] -= means
        to_terms = block_diag(*maps)
        to_terms[0, 1:] = -means
        group_of = np.repeat(np.arange(len(bends)), [block.shape[1] for block in blocks[1:]])
        return cls(
            tuple(terms), matrix, rows.weights, to_terms, group_of, np.array(bends, dtype=np.bool_), rows.unbiased
        )

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, matrix=self.matrix[rows], sample_weight=self.sample_weight[rows])


class PenalisedRegression:
    """A generalised linear model with a ridge penalty for each group of features. Its coefficients b minimise

        sum_i w_i * loss(y_i, x_i @ b) + 1/2 * sum_g penalty_g * |b_g|^2

    for rows x_i of weight w_i, where the loss is a negative log-likelihood and the intercept is free. Fits alternate
    with MacKay's step towards the penalties under which the data are most probable:

        penalty_g = sum_{j in g} determined_j / |b_g|^2,    determined_j = 1 - penalty_j * inverse(H)_jj

    with H the Hessian of the objective. The sum of `determined` is the fit's `degrees_of_freedom`.
    """

    coef: np.ndarray
    degrees_of_freedom = 0.0

    def __init__(self, design: Design) -> None:
        self.design = design
        self.n_cases = float(design.sample_weight.sum())
        self._least_penalty = self._penalty_against_interpolation()
        self._set_penalties(np.where(design.is_bend, _FIRST_BEND_PENALTY, _FIRST_PENALTY))

    def _penalty_against_interpolation(self) -> float:
        """With as many coefficients as cases, noise can be fitted exactly. Then they may explain about half of it."""
        is_main = ~self.design.is_bend
        coefficients_per_case = (1 + is_main[self.design.group_of].sum()) / max(self.n_cases, 1)
        return max(is_main.sum() * min(2 * coefficients_per_case - 1, 1), _LEAST_PENALTY)

    def _set_penalties(self, by_group: np.ndarray) -> None:
        if self.design.unbiased:
            by_group = np.where(self.design.is_bend, by_group, _SLIGHT_PENALTY)
        self.penalties = np.append(0.0, np.clip(by_group, self._least_penalty, _MOST_PENALTY)[self.design.group_of])

    def _update_penalties(self, determined: np.ndarray, squared_coef: np.ndarray) -> None:
        is_bend = self.design.is_bend
        counts = np.bincount(self.design.group_of, determined[1:], len(is_bend))
        squares = np.bincount(self.design.group_of, squared_coef[1:], len(is_bend))
        usual_square = (squares[~is_bend].sum() + _SMALL_SQUARE) / (counts[~is_bend].sum() + 1)
        for_main_effects = (counts + _LIKE_THE_OTHERS) / (squares + _LIKE_THE_OTHERS * usual_square)
        for_bends = (np.maximum(counts, 0) + 1e-6) / (squares + 1e-6 / _MOST_PENALTY)
        self._set_penalties(np.where(is_bend, for_bends, for_main_effects))


class NormalRegression(PenalisedRegression):
    """The loss is (y - x @ b)^2 / 2, and squared coefficients count in units of the unbiased `variance`."""

    variance = 1.0

    def __init__(self, design: Design, penalised: bool) -> None:
        super().__init__(design)
        self.penalised = penalised
        self.gram = _gram(design.matrix, design.sample_weight)
        # This picks the shortest of the solutions for collinear features.
        self.jitter = np.append(0, np.full(len(self.gram) - 1, 1e-12 * self.n_cases))
        if not penalised:
            self.penalties = self.jitter

    def fit(self, response: np.ndarray, unexplained: float = 0.0, n_rounds: int = MOST_ROUNDS) -> Self:
        """`unexplained` is added to the sum of squares. A second call goes on from the penalties of the first."""
        mean = self.design.sample_weight @ response / self.n_cases
        weighted = self.design.sample_weight * (response - mean)
        products = self.design.matrix.T @ weighted
        total_squares = weighted @ (response - mean) + unexplained
        previous = 0.0
        for _ in range(n_rounds):
            inverse_hessian = np.linalg.inv(self.gram + np.diag(self.penalties))
            self.coef = inverse_hessian @ products
            determined = 1 - self.penalties * np.diag(inverse_hessian)
            self.degrees_of_freedom = float(determined.sum())
            explained = self.coef @ (2 * products - self.gram @ self.coef)
            residual_squares = max(total_squares - explained, 1e-14 * total_squares, 1e-300)
            self.variance = residual_squares / max(self.n_cases - self.degrees_of_freedom, 1)
            if not self.penalised:
                break
            self._update_penalties(determined, self.coef**2 / self.variance)
            self.penalties += self.jitter
            if abs(self.degrees_of_freedom - previous) < _SETTLED * self.degrees_of_freedom / 3:
                break
            previous = self.degrees_of_freedom
        self.coef[0] += mean
        return self

    @property
    def predictive_variance(self) -> float:
        """New rows also meet the error of the coefficients. Least squares keeps the textbook variance."""
        inflation = self.n_cases / max(self.n_cases - self.degrees_of_freedom, 1)
        return self.variance * inflation if self.penalised and not self.design.unbiased else self.variance


class SoftmaxRegression(PenalisedRegression):
    """The loss is -ln softmax(x @ b)[y]. `coef` is features x states, and each of its rows sums to zero."""

    def fit(self, labels: np.ndarray, n_states: int) -> Self:
        imagined = (_SLIGHT_PENALTY if self.design.unbiased else _IMAGINED_CASES) / self.n_cases
        counts = (np.eye(n_states)[:, labels] + imagined) / (1 + n_states * imagined) * self.design.sample_weight
        # Two states need one set of free coefficients, their difference.
        self.to_states = np.array([[-0.5], [0.5]]) if n_states == 2 else np.eye(n_states) - 1 / n_states
        free = np.zeros((self.to_states.shape[1], self.design.matrix.shape[1]))
        free[:, 0] = np.linalg.pinv(self.to_states) @ np.log(counts.sum(axis=1) / self.n_cases)
        thinned = self._thinned(len(free))
        hessians = self._hessians(thinned, free)
        for _ in range(MOST_ROUNDS):
            whiteners = _whiteners(hessians + np.diag(self.penalties))
            before = self.degrees_of_freedom, np.square(free[:, 1:]).sum()
            free, gain = self._descend(counts, free, whiteners)
            if gain > _STALE_GAIN * self.n_cases:
                hessians = self._hessians(thinned, free)
                whiteners = _whiteners(hessians + np.diag(self.penalties))
            inverse_diagonal = np.square(whiteners).sum(axis=1).mean(axis=0)
            determined = (1 - self.penalties * inverse_diagonal) * (n_states - 1)
            self.degrees_of_freedom = float(determined.sum())
            if np.allclose(before, (self.degrees_of_freedom, np.square(free[:, 1:]).sum()), _SETTLED, 0.01):
                break
            self._update_penalties(determined, np.square(free).sum(axis=0))
        self.coef = (self.to_states @ free).T
        self.log_likelihood = self._log_likelihood(labels)
        return self

    def _log_likelihood(self, labels: np.ndarray) -> float:
        logits = self.coef.T @ self.design.matrix.T
        return float(self.design.sample_weight @ (logits[labels, np.arange(len(labels))] - _softmax(logits)[1]))

    def _thinned(self, n_hessians: int) -> Design:
        """Every k-th case with k times its weight, which is enough for the Hessians."""
        every = int(self.n_cases * self.design.matrix.shape[1] ** 2 * n_hessians // _MOST_HESSIAN_WORK) + 1
        if every == 1:
            return self.design
        n_kept = np.diff(np.ceil(self.design.sample_weight.cumsum() / every), prepend=0)
        return replace(self.design, sample_weight=every * n_kept).take(n_kept > 0)

    def _hessians(self, design: Design, free: np.ndarray) -> np.ndarray:
        """Of the loss, for each set of free coefficients by itself."""
        fitted = _softmax(self.to_states @ free @ design.matrix.T)[0][-len(free) :]
        variances = fitted * (1 - fitted)
        if free[:, 1:].any():
            hessians = np.array([_gram(design.matrix, design.sample_weight * own) for own in variances])
        else:  # all rows have the same variances
            hessians = variances[:, :1, None] * _gram(design.matrix, design.sample_weight)
        jitter = max(1e-8, 1e-15 * self.n_cases)  # more than rounding takes from a collinear direction
        return hessians + jitter * np.eye(free.shape[1])

    def _descend(self, counts: np.ndarray, start: np.ndarray, whiteners: np.ndarray) -> tuple[np.ndarray, float]:
        """L-BFGS in coordinates in which each Hessian is the identity, so that a few steps are enough.

        Also about how many nats it gained.
        """
        matrix = self.design.matrix
        sample_weight = self.design.sample_weight
        centring = self.to_states if len(start) > 1 else np.ones((1, 1))

        def moved(step: np.ndarray) -> np.ndarray:
            return start + centring @ np.einsum("kij,ki->kj", whiteners, step.reshape(start.shape))

        def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
            free = moved(step)
            logits = self.to_states @ (free @ matrix.T)
            fitted, log_totals = _softmax(logits)
            loss = sample_weight @ log_totals - np.vdot(counts, logits)
            penalty = np.sum(self.penalties * free**2) / 2
            fitted *= sample_weight
            gradient = centring @ (self.to_states.T @ (fitted - counts) @ matrix + self.penalties * free)
            return loss + penalty, np.einsum("kij,kj->ki", whiteners, gradient).ravel()

        options = {"maxiter": 12, "gtol": 0.02, "ftol": 1e-9}
        step = minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x
        return moved(step), step @ step / 2


def _contrasts(term: Term, levels: np.ndarray | None) -> Iterator[tuple[np.ndarray, bool, bool]]:
    """Combinations of a term's features, whether they are bends, and whether they stand for indicators of states.

    Helmert's contrasts are the indicators without their sum, so they give the same fit with one feature fewer.
    """
    if term.knots is not None:
        places = np.convolve(np.pad(term.knots, 2, "edge"), np.ones(3) / 3, "valid")  # these weights give a line
        yield places[:, None], False, False
        slopes = np.diff(np.eye(term.width), axis=0) / np.diff(places)[:, None]
        yield np.linalg.pinv(np.diff(slopes, axis=0)), True, False
    elif term.n_states < 2:
        yield np.eye(1), False, False
    elif levels is not None and len(levels) > 2:
        yield levels[:, None], False, False
        yield helmert(term.n_states).T, True, True
    else:
        yield helmert(term.n_states).T, False, True


def _total_deviation(features: np.ndarray, shares: np.ndarray) -> float:
    """The root of their summed variances, or one if they are constant."""
    if np.ptp(features, axis=0).max() == 0:
        return 1.0
    return float(np.sqrt((shares @ np.square(features - shares @ features)).sum()))


def _gram(matrix: np.ndarray, sample_weight: np.ndarray) -> np.ndarray:
    rooted = matrix if (sample_weight == 1).all() else matrix * np.sqrt(sample_weight)[:, None]
    return rooted.T @ rooted


def _whiteners(hessians: np.ndarray) -> np.ndarray:
    """The inverse of each one's Cholesky factor."""
    return np.array([dtrtri(factor, lower=True)[0] for factor in np.linalg.cholesky(hessians)])


def _softmax(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the first axis, with the logarithm of what was divided by."""
    top = logits.max(axis=0)
    raised = np.exp(logits - top)
    totals = raised.sum(axis=0)
    return raised / totals, top + np.log(totals)
