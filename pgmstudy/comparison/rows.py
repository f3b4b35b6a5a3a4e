"""A fold's rows, in each form that a learner may ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from pgmstudy.learn.regressions.training import some_rows
from pgmstudy.tables.cells import is_wild
from pgmstudy.tables.coding import Name
from pgmstudy.tables.prepared import as_categorical, with_states
from pgmstudy.tables.scales import Grid, Scale, learn_grid, learn_scale
from pgmstudy.tables.states import State
from pgmstudy.tables.values import ValueTable, value_table
from pgmstudy.tables.within_bins import log_within_bins

View = Literal["raw", "typed", "binned", "numbered"]

_MOST_VALUES = 16_000_000


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a table, with the bins that the fold's training rows gave. Fold None holds nothing out."""

    whole: pd.DataFrame
    as_given: pd.DataFrame
    positions: np.ndarray
    bins: Mapping[Name, Sequence[State]]
    fold: int | None
    training: np.ndarray  # the positions of the fold's training rows
    shuffled: tuple[Name, np.ndarray] | None = None  # a column, and the order in which these rows get its cells
    _recordings: dict[Name, tuple[Grid, Scale]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    def at_most(self, n_rows: int) -> Self:
        return self if len(self) < n_rows else replace(self, positions=self.positions[:: len(self) // n_rows + 1])

    @property
    def raw(self) -> pd.DataFrame:
        """The user's own columns, but for the ignored ones and the groups."""
        return self._of(self.as_given)

    @cached_property
    def typed(self) -> pd.DataFrame:
        """States as categoricals, and measurements as floats, of which an infinite one counts as missing."""
        rows = self._of(self.whole)
        if wild := {name: rows[name].mask(is_wild(rows[name])) for name in self.bins if is_wild(rows[name]).any()}:
            return pd.DataFrame({name: wild.get(name, column) for name, column in rows.items()})
        return rows

    @cached_property
    def binned(self) -> pd.DataFrame:
        return with_states(self._of(self.whole), self.bins)

    @property
    def values(self) -> ValueTable:
        """Of a huge table only a sample, since floats take several times the memory of bins."""
        rows = replace(self, positions=self.positions[some_rows(len(self), _MOST_VALUES // self.whole.shape[1])])
        states = {name: () if name in self.bins else own.cat.categories.tolist() for name, own in self.whole.items()}
        return value_table(rows.typed, states)

    @cached_property
    def snapped(self) -> pd.DataFrame:
        """`binned` itself, unless a number's cell has its centre in another bin."""
        centres = {name: self.recording(name)[0].snapped(self.typed[name].to_numpy()) for name in self.bins}
        moved = {
            name: as_categorical(pd.Series(own, self.typed.index), self.bins[name]) for name, own in centres.items()
        }
        if all(column.equals(self.binned[name]) for name, column in moved.items()):
            return self.binned
        return pd.DataFrame({name: moved.get(name, column).array for name, column in self.binned.items()})

    @cached_property
    def log_within_bins(self) -> np.ndarray:
        """What turns the log-probability of each `snapped` row into the log density of its numbers."""
        return sum(map(self.log_within_bin, self.bins), np.zeros(len(self)))

    def log_within_bin(self, name: Name) -> np.ndarray:
        return log_within_bins(self.typed[name].to_numpy(), self.bins[name], *self.recording(name))

    @cached_property
    def log_marginals(self) -> np.ndarray:
        """The log density of each row if its columns were independent."""
        return sum(map(self.log_marginal, self.whole.columns), np.zeros(len(self)))

    def log_marginal(self, name: Name) -> np.ndarray:
        if name in self.bins:
            return log_within_bins(self.typed[name].to_numpy(), ["(-inf, inf)"], *self.recording(name))
        known = self.whole[name].cat
        counts = np.bincount(known.codes.to_numpy()[self.training] + 1, minlength=len(known.categories) + 1)[1:] + 1
        return np.append(np.log(counts / counts.sum()), 0)[self.typed[name].cat.codes]

    def recording(self, name: Name) -> tuple[Grid, Scale]:
        """How finely the training rows record a measurement, and how they are spread."""
        if name not in self._recordings:
            grid = learn_grid(values := self.training_values(name))
            self._recordings[name] = grid, learn_scale(values, grid)
        return self._recordings[name]

    def training_values(self, name: Name) -> np.ndarray:
        values = self.whole[name].to_numpy()[self.training]
        return values[~np.isnan(values) & ~is_wild(values)]

    @property
    def numbered(self) -> pd.DataFrame:
        """No columns, and each row's position in the table as its index."""
        return pd.DataFrame(index=self.positions)

    def _of(self, table: pd.DataFrame) -> pd.DataFrame:
        rows = table.iloc[self.positions]
        if self.shuffled is not None:
            (name, order), rows = self.shuffled, rows.copy()
            rows[name] = rows[name].array.take(order)
        return rows
