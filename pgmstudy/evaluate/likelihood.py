"""Density estimation, scored on data."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing
from pgmstudy.estimate import Estimate, log_unit, mean_estimate
from pgmstudy.infer import solving
from pgmstudy.infer.queries import encode_rows
from pgmstudy.infer.size import count_free
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.regressions import AnyNetwork, as_any_network


def log_likelihood(
    model: Model, data: pd.DataFrame, *, base: float | None = None, memory_budget: float = MEMORY_BUDGET, seed: int = 0
) -> Estimate:
    """The mean log-probability of a row. Missing cells, and variables without a column, are summed out.

    With measurements it is a log density. Any error of sampling the gaps shows in the spread over rows.
    """
    divisor, unit = log_unit(base)
    network = as_any_network(model)
    codes = scored_rows(network, data)
    normaliser = solving.log_normaliser(network, memory_budget, seed)
    weights, errors, method = solving.log_weights(network, codes, memory_budget, seed)
    present = network.columns_in(data)
    absent = [name for position, name in enumerate(network.names) if position not in present]
    notes = [
        zero_note(network, codes, weights, data.index),
        f"Summed out for lack of a column: {listing(absent)}." if absent else "",
        normaliser.note or solving.method_note(method),
    ]
    pointwise = pd.Series((weights - normaliser.value) / divisor, data.index, name="log_likelihood")
    exact = normaliser.exact and method == solving.EXACT
    estimate = mean_estimate(pointwise, unit, " ".join(filter(None, notes)), exact)
    if len(data) == 1 and errors[0]:
        estimate = replace(estimate, stderr=errors[0] / divisor)
    if normaliser.exact:
        return estimate
    # The partition function's error is common to all rows, so it does not show in their spread.
    return replace(estimate, stderr=math.hypot(np.nan_to_num(estimate.stderr), normaliser.stderr / divisor))


def log_loss(
    model: Model, data: pd.DataFrame, *, base: float | None = None, memory_budget: float = MEMORY_BUDGET, seed: int = 0
) -> Estimate:
    """Minus `log_likelihood`, so lower is better. Nothing is clipped."""
    score = log_likelihood(model, data, base=base, memory_budget=memory_budget, seed=seed)
    assert score.pointwise is not None
    return replace(score, value=-score.value, pointwise=-score.pointwise.rename("log_loss"))


def log_partition(
    model: Model, *, base: float | None = None, memory_budget: float = MEMORY_BUDGET, seed: int = 0
) -> Estimate:
    """The log of the sum over all assignments of the product of the model's tables; 0 for a Bayesian network."""
    divisor, unit = log_unit(base)
    found = solving.log_normaliser(as_any_network(model), memory_budget, seed)
    return replace(found, value=found.value / divisor, stderr=found.stderr / divisor, unit=unit)


def free_parameters(model: Model) -> int:
    """The number of parameters that can vary independently."""
    return count_free(as_any_network(model))


def aic(model: Model, data: pd.DataFrame) -> float:
    """2k - 2 ln L, for k free parameters. Lower is better."""
    return 2 * free_parameters(model) + _deviance(model, data)


def bic(model: Model, data: pd.DataFrame) -> float:
    """k ln M - 2 ln L, for k free parameters and M rows. Lower is better."""
    return _deviance(model, data) + free_parameters(model) * math.log(len(data))


def scored_rows(network: AnyNetwork, data: pd.DataFrame) -> np.ndarray:
    codes = encode_rows(network, data)
    if not network.known(codes).any():
        raise DataError("The table has no rows with a value for any of the model's variables, so none can be scored.")
    return codes


def zero_note(network: AnyNetwork, codes: np.ndarray, log_weights: np.ndarray, index: pd.Index) -> str:
    """Names the cause if any row has probability zero."""
    impossible = np.flatnonzero(log_weights == -np.inf)
    if len(impossible) == 0:
        return ""
    first = impossible[0]
    return (
        f"The model gives probability zero to {len(impossible):,} of {len(codes):,} rows; "
        f"in row {index[first]}, to {solving.conflict(network, codes[first])}."
    )


def _deviance(model: Model, data: pd.DataFrame) -> float:
    score = log_likelihood(model, data)
    if not score.exact or math.isinf(score.value):
        solving.warn(score.note)  # a bare float has nowhere else to say so
    return -2 * score.value * len(data)
