"""Predictions for each row: the best guess, an interval for a measurement, and log-probabilities to score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.errors import DataError, require_probability
from pgmstudy.infer import solving
from pgmstudy.infer.mixed.answers import possible_rows
from pgmstudy.infer.mixed.summaries import row_summaries
from pgmstudy.infer.queries import feature_rows, predict_proba, predicting, rows_with_shares, target_positions
from pgmstudy.infer.unbinning import beyond_training, is_binned, required_ranges
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.history import given_past
from pgmstudy.networks.memory import ranges_of
from pgmstudy.networks.regressions import Regressions, as_any_network
from pgmstudy.notes import warn
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.states import Name, State, sort_key

_TIE = 1e-12


def predict(
    model: Model,
    data: pd.DataFrame,
    target: Name,
    *,
    numbers: bool = False,
    unseen: str = "error",
    memory_budget: float = MEMORY_BUDGET,
) -> pd.Series:
    """The target's most probable state in each row, or its mean if it is a measurement.

    Args:
        model: A discrete or linear-Gaussian pgmpy network, or a `MixedNetwork`.
        data: The rows. Missing cells and absent columns are summed out, raw numbers fall into the model's bins, and the
            target's own column is not read.
        target: The one variable to predict.
        numbers: Whether a binned target gets a mean in place of its most probable bin. That is the bins' own means,
            weighted by their probabilities.
        unseen: A value that is none of the model's states is refused (`"error"`), or counts as missing, with a warning
            (`"ignore"`). With `"error"`, a count that training never saw is not refused: the nearest one that it saw
            stands in, with a warning.
        memory_budget: The most bytes of working tables; 1 GiB by default.

    Returns:
        A Series with the index of `data`. It holds floats, or dates or durations that are rounded as in training, or is
        a categorical in which a tie goes to the first state by name. `attrs["exact"]` is False, with a warning, if the
        answer is approximate.

    Raises:
        ImpossibleEvidenceError: If a row has probability zero. The message names it.

    Examples:
        >>> import pandas as pd
        >>> from pgmstudy.models import sinus_network
        >>> predict(sinus_network(), pd.DataFrame({"Flu": ["yes", "no"]}), "Sinus").tolist()
        ['yes', 'no']
    """
    network = as_any_network(model)
    data = given_past(model, data)
    variable, *others = target_positions(network, target)
    if others:
        raise DataError("predict takes one target. Call it for each, or use predict_proba.")
    name = network.names[variable]
    if states := network.states[variable]:
        table = predict_proba(model, data, name, unseen=unseen, memory_budget=memory_budget)
        if numbers and is_binned(network, variable):
            own = required_ranges(model, network, [variable])[variable]
            values = own.dated(table.to_numpy() @ own.bin_means(states))
        else:
            values = pd.Categorical.from_codes(most_probable_state(table.to_numpy(), states), state_index(states))
    else:
        table = possible_forecasts(model, data, name, unseen=unseen, memory_budget=memory_budget)
        values = table["mean"].array
    predicted = pd.Series(values, data.index, name=name)
    predicted.attrs.update(table.attrs)
    return predicted


def possible_forecasts(
    model: Model, data: pd.DataFrame, target: Name, *, unseen: str, memory_budget: float = MEMORY_BUDGET
) -> pd.DataFrame:
    """`forecast_numbers` with dates in place of days, and an impossible row refused as `predict_proba` refuses it."""
    table = forecast_numbers(model, data, target, unseen=unseen, memory_budget=memory_budget)
    for at in np.flatnonzero(table["mean"].isna())[:1]:
        network = as_any_network(model)
        (row,) = feature_rows(network, data.iloc[[at]], network.positions([target]), unseen)
        raise solving.impossible_evidence(network, row, f"Row {data.index[at]}")
    if own := ranges_of(model).get(target):
        for column in table:
            table[column] = own.dated(table[column].to_numpy())
    return table


def forecast_numbers(
    model: Model,
    features: pd.DataFrame,
    target: Name,
    level: float = 0.95,
    *,
    unseen: str = "error",
    memory_budget: float = MEMORY_BUDGET,
    seed: int = 0,
) -> pd.DataFrame:
    """The target's predictive `mean` in each row, and the `lower` and `upper` ends of an equal-tailed interval.

    Gaps are integrated out, and the target's own column is not read. A row that is impossible has NaN. `attrs` says
    whether it is `exact`, and if not has the largest `stderr` of a mean. `conditional_log_density` scores outcomes.
    """
    require_probability("level", level)
    features = given_past(model, features)
    network, variable = _measurement(model, target)
    values = feature_rows(network, features, [variable], unseen)
    table, method = row_summaries(network, values, variable, level, memory_budget, seed)
    table[~possible_rows(network, values, memory_budget)] = np.nan
    if own := ranges_of(model).get(network.names[variable]):
        measured = {v: values[:, v] for v in np.flatnonzero(network.cards == 0).tolist()}
        table = own.clipped(table, beyond_training(model, network, measured)[:, None])
    return solving.marked(pd.DataFrame(table, features.index, ["mean", "lower", "upper"]), method)


def conditional_log_density(model: Model, data: pd.DataFrame, target: Name, *, seed: int = 0) -> np.ndarray:
    """ln p(target | the row's other cells), or NaN in a row without it.

    On a grid that is the cell's mass over its step. It warns if gaps had to be sampled.
    """
    network, variable = _measurement(model, target)
    values, _ = rows_with_shares(network, data)
    logs = np.full(len(values), np.nan)
    known = network.known(values[:, variable])
    logs[known], method = solving.log_conditionals(network, values[known], [variable], MEMORY_BUDGET, seed)
    if method != solving.EXACT:
        warn(solving.method_note(method))
    return logs


def _measurement(model: Model, target: Name) -> tuple[Regressions, int]:
    network = as_any_network(model)
    (variable,) = network.positions([target], "target")
    if network.states[variable]:
        raise DataError(
            f"The target {str(target)!r} has states in this model. predict_proba gives their probabilities."
        )
    assert isinstance(network, Regressions)
    return network, variable


def log_posteriors(model: Model, features: pd.DataFrame, target: Name) -> pd.DataFrame:
    """ln P(target | row) as rows x states, all minus infinity in a row that is impossible.

    A probability too small for a float still has its logarithm, so that it does not make a score infinite.
    """
    network = as_any_network(model)
    (variable,) = network.positions([target], "target")
    network = predicting(network, features, [variable])
    codes = feature_rows(network, features, [variable], "error")
    logs, method = solving.row_log_posteriors(network, codes, variable)
    table = pd.DataFrame(logs, features.index, state_index(network.states[variable], target))
    return solving.marked(table, str(method))  # without its standard error, so that every fold gives the same warning


def in_name_order(probabilities: pd.DataFrame) -> pd.DataFrame:
    """Rows x states with the states sorted, so that a tie goes to the same one however the model lists them."""
    return probabilities.iloc[:, _by_name(probabilities.columns.tolist())]


def most_probable_state(probabilities: np.ndarray, states: Sequence[State]) -> np.ndarray:
    """Each row's position in `states`, with a tie going to the first by name."""
    order = np.array(_by_name(states))
    return order[most_probable_column(probabilities[:, order])]


def _by_name(states: Sequence[State]) -> list[int]:
    return sorted(range(len(states)), key=lambda position: sort_key(states[position]))


def most_probable_column(probabilities: np.ndarray) -> np.ndarray:
    """For each row, the first column that ties for the highest probability, so that rounding breaks no tie."""
    logs = log_of(probabilities)
    return (logs >= logs.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
