"""Whether things that are given a probability happen that often."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from pgmstudy.errors import DataError, require_at_least
from pgmstudy.evaluate.prediction import in_name_order, most_probable_column
from pgmstudy.infer.queries import predict_proba
from pgmstudy.networks.arrays import Model
from pgmstudy.tables.coding import Name, encode_column
from pgmstudy.tables.schema import require_columns
from pgmstudy.tables.states import State


def calibration_curve(
    model: Model, data: pd.DataFrame, target: Name, *, state: State | None = None, n_bins: int = 10
) -> pd.DataFrame:
    """`calibration_table` for the model's predictions of the target."""
    probabilities = predict_proba(model, data, target)
    require_columns(data, [target], "target")
    return calibration_table(probabilities, data[target], state=state, n_bins=n_bins)


def calibration_table(
    probabilities: pd.DataFrame, outcomes: pd.Series | Sequence[State], *, state: State | None = None, n_bins: int = 10
) -> pd.DataFrame:
    """Group any classifier's probabilities (rows x states) into equal ranges, and compare them with what happened.

    The `event` is `state`. By default it is the later by name of two states, or else that the likeliest state is right.
    Each range has its mean `predicted` probability, the `observed` share, an exact 95% interval and its `rows`.
    """
    require_at_least("n_bins", n_bins, 1)
    if len(outcomes) != len(probabilities):
        raise DataError(f"There are {len(probabilities):,} rows of probabilities but {len(outcomes):,} outcomes.")
    probabilities = in_name_order(probabilities)
    states = probabilities.columns.tolist()
    truth = encode_column(pd.Series(outcomes), states)
    table, truth = probabilities.to_numpy()[truth >= 0], truth[truth >= 0]
    if state is None and len(states) != 2:
        chosen, event = most_probable_column(table), "the likeliest state"
    else:
        position = 1 if state is None else encode_column(pd.Series([state], name=probabilities.columns.name), states)[0]
        chosen, event = np.full(len(table), position), str(states[position])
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
