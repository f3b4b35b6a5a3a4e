"""The optimiser for log-linear models: Markov networks and chains."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from pgmstudy.errors import PgmStudyWarning

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

_MOST_ITERATIONS = 2_000
_WINDOW = 5


def maximise(objective: Objective, start: np.ndarray, enough: float) -> np.ndarray:
    """Climb a function that returns its value and gradient, until five steps together gain less than `enough`."""
    if len(start) == 0:
        return start
    losses: list[float] = []

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(point)
        return -value, -gradient

    def stop_when_level(intermediate_result: OptimizeResult) -> None:
        losses.append(intermediate_result.fun)
        if len(losses) > _WINDOW and losses[-1 - _WINDOW] - losses[-1] < enough:
            raise StopIteration

    options = {"maxiter": _MOST_ITERATIONS, "maxcor": 20, "ftol": 0.0, "gtol": 1e-8}
    result = minimize(loss, start, jac=True, method="L-BFGS-B", callback=stop_when_level, options=options)
    if result.nit >= _MOST_ITERATIONS:
        message = f"The fit was still improving after {_MOST_ITERATIONS:,} steps. A larger penalty makes it settle."
        warnings.warn(message, PgmStudyWarning, stacklevel=4)
    return np.asarray(result.x)
