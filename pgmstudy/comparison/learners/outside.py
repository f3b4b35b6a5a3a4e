"""What another tool found on our folds: held-out probabilities, or a graph for each fold."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.comparison.learners.contender import Contender
from pgmstudy.comparison.rows import Rows
from pgmstudy.comparison.splits import Split
from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.errors import DataError, listing
from pgmstudy.learn.learner import Task
from pgmstudy.networks.patterns import MixedGraph
from pgmstudy.notes import warn
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.states import Name, match_states, to_python

_ALL_ROWS = "all"
_HEADINGS = ("row", "fold", "from", "to", "source", "target")
_ROUNDING = 0.02  # in a row's sum


@dataclass(frozen=True, eq=False)
class _HeldOut:
    logs: pd.DataFrame  # by position in the table
    model: None = None

    def log_probabilities(self, data: pd.DataFrame, target: Name) -> pd.DataFrame:
        return self.logs.loc[data.index]


def outside_learner(found: pd.DataFrame, split: Split, task: Task) -> Contender:
    table = split.table
    fold_of = split.fold_of
    found = found.rename(columns=lambda name: str(name).lower() if str(name).lower() in _HEADINGS else name)
    for ends in (["from", "to"], ["source", "target"]):
        if set(ends) <= set(found.columns):
            graphs = _graphs(found, ends, table.variables, int(fold_of.max()) + 1)
            has_final = _ALL_ROWS in graphs
            return Contender(partial(_graph_of_fold, graphs), searches=True, outside=True, fits_all_rows=has_final)
    if len(task.targets) != 1 or task.predicts_a_number(table):
        raise DataError(
            "Held-out probabilities need one target that has states. Graphs need the columns fold, from, to."
        )
    target = table.select(task.targets).frame[task.target]
    held_out = np.flatnonzero(fold_of >= 0)
    probabilities = _by_state(_in_row_order(found, split.row_numbers, fold_of[held_out]), target)
    logs = pd.DataFrame(log_of(probabilities), held_out, target.cat.categories)
    return Contender(lambda *_: _HeldOut(logs), "numbered", outside=True, fits_all_rows=False)


def _graphs(found: pd.DataFrame, ends: list[str], variables: Variables, n_folds: int) -> dict[str, Any]:
    """By the fold that was held out. An edge that is listed both ways is undirected."""
    folds = found["fold"].map(lambda fold: str(to_python(fold)).casefold()) if "fold" in found else pd.Series()
    wanted = {str(fold + 1) for fold in range(n_folds)}
    if set(folds) - {_ALL_ROWS} != wanted:
        raise DataError(
            f"The column 'fold' must hold each of 1 to {n_folds}, and may hold {_ALL_ROWS!r} for all rows, "
            f"but has {listing(folds.unique()) or 'nothing'}. A fold without edges needs one row with empty ends."
        )
    by_text, graphs = {str(name): name for name in variables.names}, {}
    for fold, edges in found[ends].groupby(folds.to_numpy()):
        named = [by_text.get(str(to_python(end)), end) for end in edges.dropna(how="all").to_numpy().ravel()]
        places, adjacency = variables.positions(named, "column"), np.zeros((len(by_text),) * 2, np.bool_)
        adjacency[places[::2], places[1::2]] = True
        graphs[str(fold)] = MixedGraph(variables.names, adjacency).to_pdag()
    return graphs


def _graph_of_fold(graphs: Mapping[str, Any], train: Rows, task: Task) -> Any:
    warn("Graphs cannot be checked against the folds. They are flattered unless made on this run's folds.csv.")
    return graphs[_ALL_ROWS if train.fold is None else str(train.fold + 1)]


def _in_row_order(found: pd.DataFrame, row_numbers: np.ndarray, fold_of: np.ndarray) -> pd.DataFrame:
    if not {"row", "fold"} <= set(found.columns):
        raise DataError(
            "Held-out probabilities need the columns row and fold, as in folds.csv, and one for each state."
        )
    found = found.sort_values("row")
    if found["row"].tolist() != row_numbers.tolist():
        raise DataError(f"The column 'row' must hold each of the {len(fold_of):,} rows of folds.csv once.")
    if found["fold"].tolist() != (fold_of + 1).tolist():
        raise DataError("They were made on other folds. Use the table, target, folds, groups and seed of that run.")
    return found.drop(columns=["row", "fold"])


def _by_state(found: pd.DataFrame, target: pd.Series) -> np.ndarray:
    """Of two states, one column is enough."""
    states = target.cat.categories.tolist()
    headings = [re.sub(rf"^P\({re.escape(str(target.name))}=(.*)\)$", r"\1", str(name)) for name in found.columns]
    places = match_states(headings, states)
    named = {place: name for place, name in zip(places, found.columns, strict=True) if place is not None}
    if len(named) < len(states) - (len(states) == 2):
        raise DataError(f"Expected a column for each of the states {listing(states)}, not {listing(found.columns)}.")
    given = pd.DataFrame({place: pd.to_numeric(found[name], errors="coerce") for place, name in named.items()})
    table = given.reindex(columns=range(len(states))).to_numpy(dtype=float, na_value=np.nan, copy=True)
    if len(named) < len(states):
        table[:, 1 - min(named)] = 1 - table[:, min(named)]
    totals = table.sum(axis=1, keepdims=True)
    if np.isnan(totals).any():
        raise DataError(f"Row {np.isnan(totals).argmax() + 1:,} lacks a probability. Every row needs one.")
    if (wrong := ~((table >= 0).all(axis=1) & (abs(totals[:, 0] - 1) <= _ROUNDING))).any():
        raise DataError(f"Row {wrong.argmax() + 1:,} does not hold probabilities that sum to 1.")
    return table / totals
