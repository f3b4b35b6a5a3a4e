"""Density estimation, scored on data."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing
from pgmstudy.estimate import Estimate, log_unit, mean_estimate
from pgmstudy.infer import solving
from pgmstudy.infer.methods import joined_notes
from pgmstudy.infer.queries import rows_with_shares
from pgmstudy.infer.size import count_free
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.history import given_past
from pgmstudy.networks.memory import past_of
from pgmstudy.networks.regressions import AnyNetwork, as_any_network
from pgmstudy.notes import warn


def log_likelihood(
    model: Model, data: pd.DataFrame, *, base: float | None = None, memory_budget: float = MEMORY_BUDGET, seed: int = 0
) -> Estimate:
    """The mean log-probability that a model gives a row's observed cells, in nats per row. Higher is better.

    For states it is at most 0. With measurements it is a log density, which depends on their units and can have either
    sign; gaps that have no closed form are then sampled, and `note` says so. A dynamic network scores each row given
    its past.

    Args:
        model: Any Bayesian or Markov network with its tables or regressions.
        data: The rows to score, best held out from fitting. Missing cells, and variables without a column, are summed
            out, which takes them to be missing at random. Other columns are ignored. Values match states by name, and
            one that matches none is an error. But a count that training never saw gets the share of one more row, with
            a warning: the probability of the nearest count that it saw, divided by one more than that count's cases.
        base: The base of the logarithm: None for nats, 2 for bits.
        memory_budget: The bytes that exact inference may use. Past that, a Bayesian network of tables is refused, and a
            Markov network is approximated by annealed importance sampling.
        seed: Fixes the sampling, where there is any.

    Returns:
        The mean with its standard error for independent rows, and each row's score in `pointwise`. Nothing is clipped,
        so a row of probability zero makes it minus infinity, and `note` names the states to blame.

    Examples:
        Two fair coins give a full row the probability 1/4, and a row with one gap 1/2.

        >>> import pandas as pd
        >>> from pgmstudy.models import network_from_tables
        >>> coins = network_from_tables({"A": 0.5, "B": 0.5})
        >>> score = log_likelihood(coins, pd.DataFrame({"A": ["yes", "no"], "B": ["yes", None]}), base=2)
        >>> print(score, score.pointwise.round(3).tolist())
        -1.5 ± 0.5 bits [-2.0, -1.0]
    """
    divisor, unit = log_unit(base)
    network = as_any_network(model)
    data = given_past(model, data)
    codes, log_shares = scored_rows(network, data)
    normaliser = solving.log_normaliser(network, memory_budget, seed)
    weights, errors, method = solving.log_weights(network, codes, memory_budget, seed)
    weights = weights + np.nansum(list(log_shares.values()), axis=0)
    if (past := past_of(model)) is not None:
        only_past = np.where([name in past.roots for name in network.names], codes, network.gap).astype(codes.dtype)
        of_past = solving.log_weights(network, only_past, memory_budget, seed)[0] - normaliser.value
        weights = weights - np.where(np.isfinite(of_past), of_past, 0)
    present = network.columns_in(data)
    absent = [name for position, name in enumerate(network.names) if position not in present]
    notes = [
        zero_note(network, codes, weights, data.index),
        f"Summed out for lack of a column: {listing(absent)}." if absent else "",
        normaliser.note or solving.method_note(method),
    ]
    pointwise = pd.Series((weights - normaliser.value) / divisor, data.index, name="log_likelihood")
    exact = normaliser.exact and method == solving.EXACT
    estimate = mean_estimate(pointwise, unit, joined_notes(*notes), exact)
    if errors.any():
        # Like rows have no spread in which the sampling error could show, and a sampled logarithm is low on average.
        sampling = np.hypot(np.linalg.norm(errors), (np.minimum(errors, 1) * errors).sum() / 2) / len(data) / divisor
        estimate = replace(estimate, stderr=float(np.fmax(estimate.stderr, sampling)))
    if normaliser.exact:
        return estimate
    # The partition function's error is common to all rows, so it does not show in their spread.
    return replace(estimate, stderr=math.hypot(np.nan_to_num(estimate.stderr), normaliser.stderr / divisor))


def log_loss(
    model: Model, data: pd.DataFrame, *, base: float | None = None, memory_budget: float = MEMORY_BUDGET, seed: int = 0
) -> Estimate:
    """Minus `log_likelihood`: how surprised a model is by a row on average, in nats per row. Lower is better.

    Args:
        model: Any Bayesian or Markov network with its tables or regressions.
        data: The rows to score, best held out from fitting. Missing cells, and variables without a column, are summed
            out. Other columns are ignored.
        base: The base of the logarithm: None for nats, 2 for bits.
        memory_budget: The bytes that exact inference may use. Past that, a Bayesian network of tables is refused, and a
            Markov network is approximated by annealed importance sampling.
        seed: Fixes the sampling, where there is any.

    Returns:
        The mean with its standard error, and each row's loss in `pointwise`. Nothing is clipped, so a row of
        probability zero makes it infinite, and `note` names the states to blame.

    Examples:
        >>> import pandas as pd
        >>> from pgmstudy.models import network_from_tables
        >>> print(log_loss(network_from_tables({"Heads": 0.25}), pd.DataFrame({"Heads": ["yes"]}), base=2))
        2 bits
    """
    score = log_likelihood(model, data, base=base, memory_budget=memory_budget, seed=seed)
    assert score.pointwise is not None
    return replace(score, value=-score.value, pointwise=-score.pointwise.rename("log_loss"))


def log_partition(
    model: Model, *, base: float | None = None, memory_budget: float = MEMORY_BUDGET, seed: int = 0
) -> Estimate:
    """`log Z` in nats, where Z is the sum over all assignments of the product of a model's tables.

    Dividing by Z turns a Markov network's weights into probabilities. It is no measure of fit and can have either sign.

    Args:
        model: A Markov network. Any Bayesian network gives 0.
        base: The base of the logarithm: None for nats, 2 for bits.
        memory_budget: The bytes that the exact sum may use. Past that, it is estimated by annealed importance sampling.
        seed: Fixes that sampling.

    Returns:
        The value. A sampled one has `exact` False and a standard error. Distrust an error above about 1 nat. A mode
        that the sampling never reaches makes the value too low, and cannot show in the error.

    Examples:
        The weights sum to 8.

        >>> from pgmpy.factors.discrete import DiscreteFactor
        >>> from pgmpy.models import DiscreteMarkovNetwork
        >>> model = DiscreteMarkovNetwork([("A", "B")])
        >>> model.add_factors(DiscreteFactor(["A", "B"], [2, 2], [3, 1, 1, 3]))
        >>> print(log_partition(model, base=2))
        3 bits
    """
    divisor, unit = log_unit(base)
    found = solving.log_normaliser(as_any_network(model), memory_budget, seed)
    return replace(found, value=found.value / divisor, stderr=found.stderr / divisor, unit=unit)


def aic(model: Model, data: pd.DataFrame) -> float:
    """Akaike's information criterion, `2 k - 2 ln L`. Lower is better.

    k is `parameter_count(model).free`, and ln L is the log-likelihood of all rows together, in nats. The `"aic"` of
    `structure_score` is on another scale: -1/2 times this.

    Args:
        model: Any Bayesian or Markov network with its tables or regressions.
        data: The rows that the model was fitted to. Missing cells are summed out.

    Returns:
        A total over the rows, to compare between models on the same rows. If it is infinite or approximate, a warning
        says why.

    Examples:
        One parameter, and two rows of probability 1/2, give 2 + 4 ln 2.

        >>> import pandas as pd
        >>> from pgmstudy.models import network_from_tables
        >>> print(round(aic(network_from_tables({"Heads": 0.5}), pd.DataFrame({"Heads": ["yes", "no"]})), 2))
        4.77
    """
    return 2 * count_free(as_any_network(model)) + _deviance(model, data)


def bic(model: Model, data: pd.DataFrame) -> float:
    """The Bayesian information criterion, `k ln M - 2 ln L`. Lower is better.

    k is `parameter_count(model).free`, M is the number of rows, and ln L is the log-likelihood of all rows
    together, in nats. The `"bic"` of `structure_score` is on another scale: -1/2 times this.

    Args:
        model: Any Bayesian or Markov network with its tables or regressions.
        data: The rows that the model was fitted to. Missing cells are summed out.

    Returns:
        A total over the rows, to compare between models on the same rows. If it is infinite or approximate, a warning
        says why.

    Examples:
        One parameter, and two rows of probability 1/2, give ln 2 + 4 ln 2.

        >>> import pandas as pd
        >>> from pgmstudy.models import network_from_tables
        >>> print(round(bic(network_from_tables({"Heads": 0.5}), pd.DataFrame({"Heads": ["yes", "no"]})), 2))
        3.47
    """
    return _deviance(model, data) + count_free(as_any_network(model)) * math.log(len(data))


def scored_rows(network: AnyNetwork, data: pd.DataFrame) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    codes, log_shares = rows_with_shares(network, data)
    if not network.known(codes).any():
        raise DataError("The table has no rows with a value for any of the model's variables, so none can be scored.")
    return codes, log_shares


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
        warn(score.note, stacklevel=4)  # a bare float has nowhere else to say so
    return -2 * score.value * len(data)
