"""What the folds found about the held-out rows, gathered in the table's order."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pgmstudy.comparison.design import Design
from pgmstudy.comparison.metrics import METRICS
from pgmstudy.comparison.rows import Rows
from pgmstudy.comparison.splits import table_order
from pgmstudy.comparison.trials import Record
from pgmstudy.evaluate.calibration import calibration_table, pooled_calibration
from pgmstudy.notes import Note, note
from pgmstudy.tables.past import lagged_name
from pgmstudy.tables.states import Name


def pointwise_scores(design: Design, records: Mapping[str, Record]) -> pd.DataFrame:
    """Each held-out row's scores, with a column for each metric and learner."""
    in_table_order = table_order(design.fold_of[design.held_out])
    columns = {
        (metric, name): np.concatenate([outcome.rows[metric] for outcome in record.folds])[in_table_order]
        for metric in METRICS
        for name, record in records.items()
        if METRICS[metric].per_row and record.has(metric)
    }
    labels = pd.MultiIndex.from_tuples(columns, names=["metric", "learner"])
    return pd.DataFrame(columns, design.table.index[design.held_out], labels, copy=False)


def predictions(design: Design, records: Mapping[str, Record]) -> dict[str, pd.DataFrame]:
    """By learner, rows x states. With several targets the columns are (target, state).

    A numeric target has mean, lower and upper in place of states.
    """
    found, targets = {}, design.task.targets
    for name, record in records.items():
        by_fold = (fold.numbers or fold.predictions for fold in record.folds)
        by_target = [pd.concat(tables) for tables in zip(*by_fold, strict=False)]
        if by_target:
            table = by_target[0] if len(targets) == 1 else pd.concat(by_target, axis=1, keys=targets)
            table.columns.names = ["target", "state"][len(targets) == 1 :]
            found[name] = table.sort_index().set_axis(design.table.index[design.held_out])
    return found


def calibration(design: Design, records: Mapping[str, Record]) -> pd.DataFrame:
    curves = {}
    for name, record in records.items():
        if len(design.task.targets) == 1 and all(outcome.predictions for outcome in record.folds):
            outcomes = design.table.select(design.task.targets).frame[design.task.target]
            shown = [p.loc[design.representative(fold.positions)] for fold in record.folds for p in fold.predictions]
            tables = [calibration_table(p, outcomes.iloc[p.index]) for p in shown]
            curves[name] = pooled_calibration(tables, 10 if outcomes[design.held_out].count() >= 1000 else 5)
    if not curves:
        return pd.DataFrame(columns=["learner", "predicted", "observed", "lower", "upper", "rows", "event"])
    return pd.concat(curves, names=["learner"]).reset_index("learner").reset_index(drop=True)


def base_error(design: Design) -> float | None:
    """The classification error of always giving the labels that are commonest in the training rows."""
    targets = list(design.task.targets)
    wrong = []
    weights = []
    for fold in range(design.n_folds if targets else 0):
        rows = design.split(fold)
        train, test = (_target_codes(own, targets) for own in rows)
        train_weights, test_weights = (pd.Series(design.table.weights[own.positions]) for own in rows)
        totals = train_weights[(train >= 0).all(axis=1)].groupby([train[place] for place in train]).sum()
        commonest = np.ravel(totals.idxmax()) if len(totals) else np.zeros(len(targets))
        is_labelled = (test >= 0).any(axis=1)
        wrong.append(((test != commonest) & (test >= 0)).any(axis=1)[is_labelled])
        weights.append(test_weights[is_labelled])
    return float(np.concatenate(wrong) @ np.concatenate(weights) / np.concatenate(weights).sum()) if wrong else None


def last_value_notes(design: Design) -> list[Note]:
    """In time, the guess to beat is that nothing changes."""
    table, target = design.table, design.task.target
    if len(design.task.targets) != 1 or table.past is None or lagged_name(target, 1) not in table.past.lagged:
        return []
    change = table.columns[target].values - table.columns[lagged_name(target, 1)].values
    scored = design.held_out & ~np.isnan(change)
    if not scored.any():
        return []
    change, weights = change[scored], table.weights[scored]
    if table.columns[target].states:
        kind_of_error = "an error rate"
        error = np.average(change != 0, weights=weights)
    else:
        kind_of_error = "an RMS error"
        error = np.average(change**2, weights=weights) ** 0.5
    return [note("last_value", kind_of_error=kind_of_error, error=float(error))]


def _target_codes(rows: Rows, targets: list[Name]) -> pd.DataFrame:
    bins = {name: own for name, own in rows.bins.items() if name in targets}
    return pd.DataFrame(rows.whole.select(targets).take(rows.positions).binned(bins).codes)
