"""Predictions of a measurement."""

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, PgmStudyError
from pgmstudy.infer import solving
from pgmstudy.infer.mixed.answers import possible_rows
from pgmstudy.infer.mixed.summaries import row_summaries
from pgmstudy.infer.queries import feature_rows
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.regressions import Regressions, as_any_network
from pgmstudy.tables.coding import Name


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
    if not 0 < level < 1:
        raise PgmStudyError(f"level must be between 0 and 1, not {level}.")
    network, variable = _measurement(model, target)
    values = feature_rows(network, features, [variable], unseen)
    table, method = row_summaries(network, values, variable, level, memory_budget, seed)
    table[~possible_rows(network, values, memory_budget)] = np.nan
    return solving.marked(pd.DataFrame(table[:, [0, 2, 3]], features.index, ["mean", "lower", "upper"]), method)


def conditional_log_density(model: Model, data: pd.DataFrame, target: Name, *, seed: int = 0) -> np.ndarray:
    """ln p(target | the row's other cells), or NaN in a row without it.

    On a grid that is the cell's mass over its step. It warns if gaps had to be sampled.
    """
    network, variable = _measurement(model, target)
    values = network.encode(data)
    logs, known = np.full(len(values), np.nan), network.known(values[:, variable])
    logs[known], method = solving.log_conditionals(network, values[known], [variable], MEMORY_BUDGET, seed)
    if method != solving.EXACT:
        solving.warn(solving.method_note(method))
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
