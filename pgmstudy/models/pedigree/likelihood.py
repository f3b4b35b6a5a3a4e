"""The likelihood that a fit maximises, and its maximisation."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pgmstudy.models.pedigree.peeling import Peeling
from pgmstudy.models.pedigree.weights import Angles, Weights

_EM_STEPS = 12
_ROUNDS = 5
_MOST_STEPS = 300
_SETTLED = 1e-6  # nats gained in a whole round


class LocalMaximum(NamedTuple):
    weights: np.ndarray
    log_likelihood: float
    converged: bool


class Likelihood:
    """P(records), or P(records) / P(the probands' phenotypes) if `probands` peels those alone."""

    def __init__(self, space: Weights, records: Peeling, probands: Peeling | None) -> None:
        self.space, self.records, self.probands = space, records, probands

    def expectation(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """EM's first step: the log-likelihood and each weight's expected count, less the probands' own."""
        model = self.space.model(weights)
        total, counts = self.records.expected_counts(model)
        if self.probands is not None:
            given, given_counts = self.probands.expected_counts(model)
            total, counts = total - given, counts - given_counts
        return total, self.space.counts(weights, counts)

    def with_gradient(self, chart: Angles, angles: np.ndarray) -> tuple[float, np.ndarray]:
        total, counts = self.expectation(chart.weights(angles))
        return total, chart.gradient(angles, counts)

    def maximise(self, weights: np.ndarray) -> LocalMaximum:
        """EM while it is fast, then quasi-Newton steps on the exact gradient that EM's counts give.

        Conditioning takes counts away and may leave them negative, so that EM's second step does not apply.
        """
        for _ in range(_EM_STEPS if self.probands is None else 0):
            weights = self.space.normalised(self.expectation(weights)[1] + 1e-9 * weights)
        reached = -np.inf
        for _ in range(_ROUNDS):
            before, (weights, reached) = reached, self._quasi_newton(weights)
            if reached - before < _SETTLED:
                return LocalMaximum(weights, reached, True)
        return LocalMaximum(weights, reached, False)

    def _quasi_newton(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        chart = Angles(self.space.used, weights)
        totals = self.space.counts(weights, self.records.expected_counts(self.space.model(weights))[1]).sum(axis=1)
        unit = 1 / np.sqrt(chart.rough_information(totals + 1))

        def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
            total, gradient = self.with_gradient(chart, chart.centre + unit * steps)
            return -total, -gradient * unit

        options = {"maxiter": _MOST_STEPS, "maxcor": 40, "ftol": 1e-13, "gtol": 1e-5}
        found = minimize(loss, np.zeros(len(unit)), jac=True, method="L-BFGS-B", options=options)
        return chart.weights(chart.centre + unit * found.x), -float(found.fun)
