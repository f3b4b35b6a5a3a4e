"""Which rows each fold holds out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing, require_whole
from pgmstudy.learn.learner import Task
from pgmstudy.notes import Note, note
from pgmstudy.tables.bins import is_numeric
from pgmstudy.tables.column import Column
from pgmstudy.tables.schema import states_in
from pgmstudy.tables.states import as_number, to_python
from pgmstudy.tables.suspects import suspect_cells, suspect_counts, suspect_note
from pgmstudy.tables.table import Table, declared_column
from pgmstudy.tables.unseen import could_be_count, unseen_values

TRAINING_ONLY = -1  # the fold of the training table's rows when there is a test table

_FAR_COUNT = 100.0  # times the usual counts. A nearer one that only the test table has is scored


@dataclass(frozen=True, eq=False)
class Split:
    """The training rows and then any test rows, with the fold that holds out each, and its group."""

    table: Table
    fold_of: np.ndarray
    group_of: np.ndarray | None


def split_by_folds(table: Table, task: Task, groups: pd.Series | np.ndarray | None, n_folds: int) -> Split:
    classes = class_codes(table, task)
    strata = np.unique(np.column_stack(classes), axis=0, return_inverse=True)[1].ravel() if classes else None
    if groups is None:
        return Split(table, assign_folds(len(table), n_folds, task.seed, strata), None)
    group_of = group_codes(groups) if isinstance(groups, pd.Series) else groups
    return Split(table, assign_group_folds(group_of, n_folds, task.seed, strata), group_of)


def split_by_test(table: Table, test: pd.DataFrame, groups: pd.Series | None, notes: list[Note]) -> Split:
    columns = {}
    for name, column in table.columns.items():
        cells = test[name] if name in table.schema.declared else _without_suspects(column, test[name], notes)
        columns[name] = _extended(column, cells, notes)
    joined = replace(table, columns=columns, index=table.index.append(test.index))
    group_of = None if groups is None else np.append(np.zeros(len(table), np.int64), group_codes(groups))
    return Split(joined, np.repeat([TRAINING_ONLY, 0], [len(table), len(test)]), group_of)


def class_codes(table: Table, task: Task) -> list[np.ndarray]:
    """Of each target that has states."""
    return [codes for target in task.targets if (codes := table.columns[target].codes) is not None]


def _without_suspects(column: Column, cells: pd.Series, notes: list[Note]) -> pd.Series:
    """A test table's cells, which are judged together with the training column's."""
    if not column.states:
        suspects = suspect_cells(np.append(declared_column(cells, ()).values, column.values))
    elif column.is_count and is_numeric(cells):
        trained = pd.Series(column.typed).astype(np.float64)
        suspects = suspect_counts(np.append(cells.to_numpy(np.float64, na_value=np.nan), trained), far=_FAR_COUNT)
    else:
        return cells
    if not len(suspects := suspects[suspects < len(cells)]):
        return cells
    notes.append(suspect_note(cells, suspects, "test"))
    return cells.mask(np.isin(np.arange(len(cells)), suspects))


def _extended(column: Column, cells: pd.Series, notes: list[Note]) -> Column:
    """With a test table's cells after its own. A count that only those have becomes a state without training rows."""
    numbers = map(as_number, unseen_values(cells, column.states) if column.is_count else ())
    seen = np.array(column.states, float) if column.is_count else np.empty(0)
    if unseen := [to_python(number) for number in numbers if number is not None and could_be_count(number, seen)]:
        notes.append(note("counts_only_in_test", [cells.name], values=listing(unseen, 5)))
        states = states_in(pd.Series([*column.states, *unseen], name=cells.name))
        column = replace(declared_column(pd.Series(column.typed), states), is_count=True)
    return column.followed_by(declared_column(cells, column.states))


def assign_folds(n_rows: int, n_folds: int, seed: int, strata: np.ndarray | None = None) -> np.ndarray:
    """Each row's fold. Rows are dealt out stratum by stratum, so even a class of two rows lands in two folds."""
    _require_enough(n_rows, n_folds, "rows")
    order = np.random.default_rng(seed).permutation(n_rows)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    fold_of = np.empty(n_rows, dtype=np.int64)
    fold_of[order] = np.arange(n_rows) % n_folds
    return fold_of


def assign_group_folds(group_of: np.ndarray, n_folds: int, seed: int, strata: np.ndarray | None = None) -> np.ndarray:
    """Each row's fold. Groups go whole, largest first, to the fold where their commonest class is rarest."""
    sizes = np.bincount(group_of)
    _require_enough(len(sizes), n_folds, "groups")
    strata = np.zeros(len(group_of), dtype=np.int64) if strata is None else pd.factorize(strata, sort=True)[0]
    pairs = pd.DataFrame({"group": group_of, "stratum": strata}).value_counts(sort=False).sort_index()
    commonest = pairs.sort_values(kind="stable").reset_index().groupby("group")["stratum"].last().to_numpy()
    order = np.random.default_rng(seed).permutation(len(sizes))
    filled = [[0] * n_folds for _ in range(strata.max() + 1)]
    totals, fold_of_group = [0] * n_folds, np.empty(len(sizes), dtype=np.int64)
    for group in order[np.argsort(-sizes[order], kind="stable")].tolist():
        own = filled[commonest[group]]
        fold = min(zip(own, totals, range(n_folds), strict=True))[2]
        fold_of_group[group] = fold
        own[fold] += sizes[group]
        totals[fold] += sizes[group]
    return fold_of_group[group_of]


def crossed_folds(
    fold_of: np.ndarray, seed: int, strata: Sequence[np.ndarray] = (), group_of: np.ndarray | None = None
) -> np.ndarray:
    """A second split that differs from the first as much as can be: each fold's rows, or groups, are dealt to all."""
    unit_of = np.arange(len(fold_of)) if group_of is None else group_of
    first_rows = np.unique(unit_of, return_index=True)[1]
    cells = np.unique(np.column_stack([*strata, fold_of])[first_rows], axis=0, return_inverse=True)[1].ravel()
    return assign_folds(len(first_rows), int(fold_of.max()) + 1, seed, cells)[unit_of]


def table_order(fold_of: np.ndarray) -> np.ndarray:
    """The index that takes rows listed fold by fold back to the table's order."""
    return np.argsort(np.argsort(fold_of, kind="stable"))


def group_codes(column: pd.Series) -> np.ndarray:
    if column.isna().any():
        raise DataError(
            f"The group column {str(column.name)!r} is missing in {column.isna().sum():,} rows, "
            f"first in row {column.index[column.isna()][0]}. Give every row its group."
        )
    return pd.factorize(column)[0]


def _require_enough(amount: int, n_folds: int, what: str) -> None:
    require_whole("The number of folds", n_folds, 2)
    if amount < n_folds:
        raise DataError(f"{n_folds} folds need at least {n_folds} {what}, but the table has {amount}.")
