"""One prediction for each row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.errors import DataError
from pgmstudy.infer import solving
from pgmstudy.infer.numbers import forecast_numbers
from pgmstudy.infer.queries import feature_rows, predict_proba, target_positions
from pgmstudy.infer.unbinning import is_binned, spreads_for
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.regressions import as_any_network
from pgmstudy.tables.coding import Name, state_index
from pgmstudy.tables.states import State, sort_key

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
            (`"ignore"`).
        memory_budget: The most bytes of working tables; 1 GiB by default.

    Returns:
        A Series with the index of `data`. It holds floats, or is a categorical in which a tie goes to the first state
        by name. `attrs["exact"]` is False, with a warning, if the answer is approximate.

    Raises:
        ImpossibleEvidenceError: If a row has probability zero. The message names it.

    Examples:
        >>> import pandas as pd
        >>> from pgmstudy.models import sinus_network
        >>> predict(sinus_network(), pd.DataFrame({"Flu": ["yes", "no"]}), "Sinus").tolist()
        ['yes', 'no']
    """
    network = as_any_network(model)
    variable, *others = target_positions(network, target)
    if others:
        raise DataError("predict takes one target. Call it for each, or use predict_proba.")
    name = network.names[variable]
    if states := network.states[variable]:
        table = predict_proba(model, data, name, unseen=unseen, memory_budget=memory_budget)
        if numbers and is_binned(network, variable):
            values = table.to_numpy() @ spreads_for(model, network, [variable])[variable].bin_means(states)
        else:
            values = pd.Categorical.from_codes(most_probable_state(table.to_numpy(), states), state_index(states))
        predicted = pd.Series(values, data.index, name=name)
    else:
        table = possible_forecasts(model, data, name, unseen=unseen, memory_budget=memory_budget)
        predicted = pd.Series(table["mean"].to_numpy(), data.index, name=name)
    predicted.attrs.update(table.attrs)
    return predicted


def possible_forecasts(
    model: Model, data: pd.DataFrame, target: Name, *, unseen: str, memory_budget: float = MEMORY_BUDGET
) -> pd.DataFrame:
    """`forecast_numbers`, with a row that is impossible refused as `predict_proba` refuses it."""
    table = forecast_numbers(model, data, target, unseen=unseen, memory_budget=memory_budget)
    for at in np.flatnonzero(table["mean"].isna())[:1]:
        network = as_any_network(model)
        (row,) = feature_rows(network, data.iloc[[at]], network.positions([target]), unseen)
        raise solving.impossible_evidence(network, row, f"Row {data.index[at]}")
    return table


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
