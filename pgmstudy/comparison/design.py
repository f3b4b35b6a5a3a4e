"""All that a comparison's tasks need, and each fold's rows."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from pgmstudy.comparison.learners.contender import Contender
from pgmstudy.comparison.rows import Rows
from pgmstudy.comparison.splits import TRAINING_ONLY, predicts_subjects
from pgmstudy.comparison.uncertainty import linearised
from pgmstudy.engine.cases import at_rows
from pgmstudy.learn.learner import Task
from pgmstudy.notes import Note
from pgmstudy.tables.repeats import in_proportion
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

Made = TypeVar("Made")


@dataclass(frozen=True, eq=False)
class Design:
    """Everything that a task needs. `table` has the training rows and then any test rows, and so has `as_given`."""

    table: Table
    as_given: pd.DataFrame  # without columns, unless a learner asks for them
    fold_of: np.ndarray
    group_of: np.ndarray | None
    row_numbers: np.ndarray  # of the held-out rows in the user's table
    learners: Mapping[str, Contender]
    task: Task
    text: Name | None
    truth: Any
    notes: tuple[Note, ...]
    _latest: dict[Hashable, Any] = field(default_factory=dict, init=False)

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

    def training_rows(self, fold: int | None) -> np.ndarray:
        """In time, only those before the fold."""
        table = self.table
        held_out = self.fold_of == fold
        if table.times is None or self.n_folds == 1 or fold is None:
            return np.flatnonzero(~held_out)
        is_usable = table.times < table.times[held_out].min()
        if table.group_of is not None and predicts_subjects(table, self.task):
            is_usable &= ~np.isin(table.group_of, table.group_of[held_out])
        return np.flatnonzero(is_usable)

    def as_sampled(self, scores: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Those rows' scores, changed so that their plain mean and its error are the weighted mean's."""
        weights = at_rows(self.table.survey_weights, positions)
        return scores if weights is None else linearised(scores, weights)

    def representative(self, positions: np.ndarray) -> np.ndarray:
        """Those rows, or with survey weights a choice of them that stands for the population."""
        weights = self.table.select([]).take(positions).fit_weights
        return positions if weights is None else positions[in_proportion(weights)]

    def split(self, fold: int | None, n_train: int | None = None) -> tuple[Rows, Rows]:
        """Training and held-out rows, binned by the training rows alone. Fold None holds nothing out."""
        return self.latest((fold, n_train), lambda: self._new_split(fold, n_train))

    def latest(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """What `make` gives, kept until another key is asked for: the learners of one split run one after another."""
        if key not in self._latest:
            self._latest.clear()
            self._latest[key] = make()
        return cast(Made, self._latest[key])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": {}}

    def _new_split(self, fold: int | None, n_train: int | None) -> tuple[Rows, Rows]:
        rows = self.training_rows(fold)
        if n_train is not None:
            rows = np.sort(np.random.default_rng([self.task.seed, fold or 0]).permutation(rows)[:n_train])
        bins = self.table.select(self.table.measurements).take(rows).learn_bins()
        given = tuple(name for name in self.table.given if name not in self.task.targets)
        train = Rows(self.table, self.as_given, rows, bins, fold, rows, given=given)
        return train, replace(train, positions=np.flatnonzero(self.fold_of == fold))
