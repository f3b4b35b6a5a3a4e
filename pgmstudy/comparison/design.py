"""All that a comparison's tasks need, and each fold's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.comparison.learners.contender import Contender
from pgmstudy.comparison.rows import Rows
from pgmstudy.comparison.splits import TRAINING_ONLY
from pgmstudy.learn.learner import Task
from pgmstudy.notes import Note
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table


@dataclass(frozen=True, eq=False)
class Design:
    """Everything that a task needs. `table` has the training rows and then any test rows, and so has `as_given`."""

    table: Table
    as_given: pd.DataFrame  # without columns, unless a learner asks for them
    fold_of: np.ndarray
    group_of: np.ndarray | None
    learners: Mapping[str, Contender]
    task: Task
    text: Name | None
    truth: Any
    notes: tuple[Note, ...]
    _last_split: dict[object, tuple[Rows, Rows]] = field(default_factory=dict)

    @property
    def n_folds(self) -> int:
        return int(self.fold_of.max()) + 1

    @property
    def held_out(self) -> np.ndarray:
        """Whether each row is held out by some fold."""
        return self.fold_of != TRAINING_ONLY

    @property
    def n_cells(self) -> int:
        return len(self.table) * len(self.table.columns)

    def split(self, fold: int | None, n_train: int | None = None) -> tuple[Rows, Rows]:
        """Training and held-out rows, binned by the training rows alone. Fold None holds nothing out."""
        if (fold, n_train) not in self._last_split:  # the learners of one split run one after another
            self._last_split.clear()
            self._last_split[fold, n_train] = self._new_split(fold, n_train)
        return self._last_split[fold, n_train]

    def _new_split(self, fold: int | None, n_train: int | None) -> tuple[Rows, Rows]:
        held_out = np.zeros(len(self.fold_of), dtype=np.bool_) if fold is None else self.fold_of == fold
        rows = np.flatnonzero(~held_out)
        if n_train is not None:
            rows = np.sort(np.random.default_rng([self.task.seed, fold or 0]).permutation(rows)[:n_train])
        bins = self.table.select(self.table.measurements).take(rows).learn_bins()
        train = Rows(self.table, self.as_given, rows, bins, fold, rows)
        return train, replace(train, positions=np.flatnonzero(held_out))
