"""The rows that a model finds least probable, and the cell to blame in each."""

import warnings

import numpy as np
import pandas as pd

from pgmstudy.errors import ImpossibleEvidenceError, listing, require_whole
from pgmstudy.evaluate.likelihood import scored_rows
from pgmstudy.infer import solving
from pgmstudy.infer.imputation import impute
from pgmstudy.infer.methods import roughest
from pgmstudy.infer.unbinning import is_binned
from pgmstudy.limits import MAX_NUMBER, MEMORY_BUDGET
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.history import given_past
from pgmstudy.networks.memory import ranges_of
from pgmstudy.networks.regressions import AnyNetwork, as_any_network
from pgmstudy.notes import warn
from pgmstudy.tables.bins import is_numeric
from pgmstudy.tables.dates import days_if_dates
from pgmstudy.tables.within_bins import log_within_bins

_TYPICAL_ROWS = 200


def oddest_rows(model: Model, data: pd.DataFrame, n: int, seed: int = 0) -> pd.DataFrame:
    """The n oddest rows, by index: their `oddness`, the `column` to blame, its `value`, and what was `expected` there.

    Oddness is the nats by which a row is less probable than the median one. A missing cell is charged what a typical
    cell of its column costs, so that neither gaps nor units decide. The cell to blame is the one whose loss would leave
    the row least odd.
    """
    require_whole("The number of rows", n, 1)
    network = as_any_network(model)
    data = given_past(model, data)
    codes, log_shares = scored_rows(network, data)
    column_of = network.columns_in(data)
    known, within = network.known(codes), _log_within_bins(model, network, data)
    for variable, shares in log_shares.items():
        within[:, variable] = np.nan_to_num(shares)
    methods = []

    def log_density(rows: np.ndarray, without: int | None = None) -> np.ndarray:
        own, kept = codes[rows], np.arange(len(network.names)) != without
        own[:, ~kept] = network.gap
        logs, _, method = solving.log_weights(network, own, MEMORY_BUDGET, seed)
        methods.append(method)
        return logs + within[rows] @ kept

    logs, typical = log_density(np.arange(len(codes))), np.zeros(len(network.names))
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(logs > -np.inf))
    for v in column_of:
        if len(rows := shuffled[known[shuffled, v]][:_TYPICAL_ROWS]):
            typical[v] = np.median(logs[rows] - log_density(rows, v))
    logs += ~known @ typical
    listed = np.flatnonzero(known.any(axis=1))
    listed = listed[np.argsort(logs[listed], kind="stable")[:n]]
    relief = np.full((len(listed), len(network.names)), np.nan)
    for v in column_of:
        if len(at := np.flatnonzero(known[listed, v])):
            relief[at, v] = log_density(listed[at], v) + typical[v]
    blamed = np.nanargmax(np.maximum(relief, -1e300), axis=1)
    for place in np.flatnonzero(np.nanmax(relief, axis=1) == -np.inf):  # no one cell makes it possible
        blamed[place] = solving.conflicting(network, codes[listed[place]])[0]
    cells = [(row, column_of[v]) for row, v in zip(listed.tolist(), blamed.tolist(), strict=True)]
    table = {
        "oddness": (np.median(logs[shuffled]) if len(shuffled) else 0.0) - logs[listed],
        "column": [column for _, column in cells],
        "value": np.array([data[column].iloc[row] for row, column in cells], object),
        "expected": np.array([_expected(model, data.iloc[[row]], column) for row, column in cells], object),
    }
    return solving.marked(pd.DataFrame(table, data.index[listed]), str(roughest(*methods)))


def _log_within_bins(model: Model, network: AnyNetwork, data: pd.DataFrame) -> np.ndarray:
    """Rows x variables: how probable each number is within its bin. Without this, 400 years is as usual as 60."""
    logs, ranges, unknown = np.zeros((len(data), len(network.names))), ranges_of(model), []
    for v, column in network.columns_in(data).items():
        if is_binned(network, v) and is_numeric(numbers := days_if_dates(data[column])):
            if (own := ranges.get(network.names[v])) and own.grid and own.scale:
                values = np.clip(numbers.to_numpy(np.float64, na_value=np.nan), -MAX_NUMBER, MAX_NUMBER)
                logs[:, v] = log_within_bins(values, network.states[v], own.grid, own.scale)
            else:
                unknown.append(column)
    if unknown:
        message = f"The model lacks the training range of {listing(unknown)}, so a number is only as odd as its bin."
        warn(message, stacklevel=4)
    return logs


def _expected(model: Model, row: pd.DataFrame, column: object) -> object:
    """The best fill, if the cell were empty. None if the rest of the row is impossible too."""
    emptied = row.copy()
    emptied[column] = row[column].mask([True])
    try:
        with warnings.catch_warnings(action="ignore"):  # the ranking has said the same
            return impute(model, emptied)[column].iloc[0]
    except ImpossibleEvidenceError:
        return None
