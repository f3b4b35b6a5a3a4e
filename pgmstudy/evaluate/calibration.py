"""Whether things that are given a probability happen that often."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from pgmstudy.errors import DataError, require_at_least
from pgmstudy.infer.predictions import in_name_order, most_probable_column
from pgmstudy.infer.queries import predict_proba
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.memory import state_counts_of
from pgmstudy.tables.cells import encode_column, require_columns
from pgmstudy.tables.states import Name, State
from pgmstudy.tables.unseen import with_nearest_counts


def calibration_curve(
    model: Model, data: pd.DataFrame, target: Name, *, state: State | None = None, n_bins: int = 10
) -> pd.DataFrame:
    """Whether what a network predicts with some probability happens that often. `plot_calibration` draws it.

    Args:
        model: Any Bayesian or Markov network with its tables or regressions.
        data: The rows to check, best held out from fitting. The target is predicted from each row's other observed
            cells, and rows that lack it are left out. A row whose other cells the model holds impossible is an error.
        target: The variable to predict, which has states.
        state: The state whose probability is checked. With None, that is the later by name of two states; of more, it
            is each row's likeliest state.
        n_bins: The number of equal ranges into which the probabilities from 0 to 1 are grouped.

    Returns:
        The `calibration_table` of the model's predictions, with a row for each range that has any, the lowest first.

        - `predicted`: the mean probability given to the event.
        - `observed`: the share of rows in which it happened. A calibrated model has about `predicted`.
        - `lower`, `upper`: the ends of an exact (Clopper-Pearson) 95% interval for that share.
        - `rows`: how many rows fell into the range.
        - `event`: the state that was checked, or `the likeliest state`.

    Examples:
        The model says 80% for each of four rainy days, and three were wet.

        >>> import pandas as pd
        >>> from pgmstudy.models import network_from_tables
        >>> model = network_from_tables({"Rain": 0.5, "Wet | Rain": {"no": 0.2, "yes": 0.8}})
        >>> data = pd.DataFrame({"Rain": "yes", "Wet": ["yes", "yes", "yes", "no"]})
        >>> print(calibration_curve(model, data, "Wet", n_bins=2).round(2))
           predicted  observed  lower  upper  rows event
        0        0.8      0.75   0.19   0.99     4   yes
    """
    probabilities = predict_proba(model, data, target)
    require_columns(data, [target], "target")
    probabilities = in_name_order(probabilities)
    outcomes, log_shares = with_nearest_counts(data[target], state_counts_of(model).get(target, {}))
    truth = encode_column(outcomes, probabilities.columns.tolist())
    truth[~np.isnan(log_shares)] = probabilities.shape[1]  # an unseen count is none of the states
    return _calibration(probabilities, truth, state, n_bins)


def calibration_table(
    probabilities: pd.DataFrame, outcomes: pd.Series | Sequence[State], *, state: State | None = None, n_bins: int = 10
) -> pd.DataFrame:
    """Group any classifier's probabilities into equal ranges, and compare each with what happened.

    Args:
        probabilities: A row for each case and a column for each state, named by the state. Rows with NaN are left out.
        outcomes: The state that each case had, in the same order. Cases without one are left out.
        state: The state whose probability is checked. With None, that is the later by name of two states; of more, it
            is each row's likeliest state.
        n_bins: The number of equal ranges into which the probabilities from 0 to 1 are grouped.

    Returns:
        A table for `plot_calibration`, with a row for each range that has any cases, the lowest first.

        - `predicted`: the mean probability given to the event.
        - `observed`: the share of cases in which it happened. Below `predicted`, the classifier overrates it.
        - `lower`, `upper`: the ends of an exact (Clopper-Pearson) 95% interval for that share.
        - `rows`: how many cases fell into the range.
        - `event`: the state that was checked, or `the likeliest state`.

    Examples:
        A forecaster says 90% four times, and it rains twice.

        >>> import pandas as pd
        >>> forecasts = pd.DataFrame({"dry": [0.1] * 4, "rain": [0.9] * 4})
        >>> print(calibration_table(forecasts, ["rain", "dry", "rain", "dry"]).round(2))
           predicted  observed  lower  upper  rows event
        0        0.9       0.5   0.07   0.93     4  rain
    """
    if len(outcomes) != len(probabilities):
        raise DataError(f"There are {len(probabilities):,} rows of probabilities but {len(outcomes):,} outcomes.")
    probabilities = in_name_order(probabilities)
    truth = encode_column(pd.Series(outcomes), probabilities.columns.tolist())
    return _calibration(probabilities, truth, state, n_bins)


def _calibration(probabilities: pd.DataFrame, truth: np.ndarray, state: State | None, n_bins: int) -> pd.DataFrame:
    require_at_least("n_bins", n_bins, 1)
    states = probabilities.columns.tolist()
    table = probabilities.to_numpy(dtype=float, na_value=np.nan)
    if (outside := np.abs(table - 0.5) > 0.5 + 1e-6).any():
        raise DataError(f"Probabilities must be between 0 and 1, but one is {table[outside][0]:g}.")
    known = (truth >= 0) & ~np.isnan(table).any(axis=1)
    table, truth = table[known], truth[known]
    if state is None and len(states) != 2:
        chosen = most_probable_column(table)
        event = "the likeliest state"
    else:
        position = 1 if state is None else encode_column(pd.Series([state], name=probabilities.columns.name), states)[0]
        chosen = np.full(len(table), position)
        event = str(states[position])
    predicted = table[np.arange(len(table)), chosen]
    return _by_range(predicted, truth == chosen, np.ones(len(table), dtype=int), event, n_bins)


def pooled_calibration(tables: Sequence[pd.DataFrame], n_bins: int = 10) -> pd.DataFrame:
    """The calibration table of several sets of rows together."""
    parts = pd.concat(tables)
    predicted, observed, counts = (parts[name].to_numpy() for name in ("predicted", "observed", "rows"))
    return _by_range(predicted, observed, counts, parts["event"].iloc[0], n_bins)


def _by_range(predicted: np.ndarray, observed: np.ndarray, counts: np.ndarray, event: str, n_bins: int) -> pd.DataFrame:
    ranges = np.minimum((predicted * n_bins).astype(int), n_bins - 1)
    sums = (
        pd.DataFrame({"predicted": predicted * counts, "hits": observed * counts, "rows": counts}).groupby(ranges).sum()
    )
    rows, hits = sums["rows"], sums["hits"].round()
    return (
        pd.DataFrame({"predicted": sums["predicted"] / rows, "observed": hits / rows})
        .assign(
            lower=np.where(hits > 0, betaincinv(hits, rows - hits + 1, 0.025), 0.0),
            upper=np.where(hits < rows, betaincinv(hits + 1, rows - hits, 0.975), 1.0),
            rows=rows,
            event=event,
        )
        .reset_index(drop=True)
    )
