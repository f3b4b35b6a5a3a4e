"""A fold's rows, in each form that a learner or a metric may ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from pgmstudy.tables.scales import Grid, Scale, learn_grid, learn_scale
from pgmstudy.tables.states import Name, State
from pgmstudy.tables.table import Table
from pgmstudy.tables.within_bins import log_within_bins

View = Literal["raw", "typed", "binned", "numbered"]


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a table, with the bins that the fold's training rows gave. Fold None holds nothing out."""

    whole: Table
    as_given: pd.DataFrame
    positions: np.ndarray
    bins: Mapping[Name, Sequence[State]]
    fold: int | None
    training: np.ndarray  # the positions of the fold's training rows
    shuffled: tuple[Name, np.ndarray] | None = None  # a column, and the order in which these rows get its cells
    given: tuple[Name, ...] = ()  # the columns that a density is conditional on
    _recordings: dict[Name, tuple[Grid, Scale]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, positions=self.positions[rows])

    def at_most(self, n_rows: int) -> Self:
        return self if len(self) < n_rows else self.take(slice(None, None, len(self) // n_rows + 1))

    @cached_property
    def table(self) -> Table:
        table = self.whole.take(self.positions)
        if self.shuffled is None:
            return table
        name, order = self.shuffled
        return table.with_columns({name: table.columns[name].take(order)})

    @cached_property
    def binned_table(self) -> Table:
        return self.table.binned(self.bins)

    @property
    def typed(self) -> pd.DataFrame:
        return self.table.frame

    @property
    def binned(self) -> pd.DataFrame:
        return self.binned_table.frame

    @property
    def raw(self) -> pd.DataFrame:
        """The user's own columns, but for the ignored ones and the groups."""
        rows = self.as_given.iloc[self.positions]
        if self.shuffled is not None:
            name, order = self.shuffled
            rows = rows.copy()
            rows[name] = rows[name].array.take(order)
        return rows

    @property
    def numbered(self) -> pd.DataFrame:
        """No columns, and each row's position in the table as its index."""
        return pd.DataFrame(index=self.positions)

    @cached_property
    def snapped(self) -> pd.DataFrame:
        """`binned` itself, unless a number's cell has its centre in another bin."""
        moved = {}
        for name, bins in self.bins.items():
            column = self.table.columns[name]
            centred = replace(column, numbers=self.recording(name)[0].snapped(column.values)).binned(bins)
            if not np.array_equal(centred.values, self.binned_table.columns[name].values, equal_nan=True):
                moved[name] = centred
        return self.binned_table.with_columns(moved).frame

    @cached_property
    def log_within_bins(self) -> np.ndarray:
        """What turns the log-probability of each `snapped` row into the log density of its numbers."""
        return sum((self.log_within_bin(name) for name in self.bins if name not in self.given), np.zeros(len(self)))

    def log_within_bin(self, name: Name) -> np.ndarray:
        return log_within_bins(self.table.columns[name].values, self.bins[name], *self.recording(name))

    @cached_property
    def log_marginals(self) -> np.ndarray:
        """The log density of each row if its columns were independent."""
        return sum(
            (self.log_marginal(name) for name in self.whole.names if name not in self.given), np.zeros(len(self))
        )

    def log_marginal(self, name: Name) -> np.ndarray:
        column = self.table.columns[name]
        if column.codes is None:
            return log_within_bins(column.values, ["(-inf, inf)"], *self.recording(name))
        counts = np.bincount(self.training_values(name).astype(np.intp), minlength=len(column.states)) + 1
        return np.append(np.log(counts / counts.sum()), 0)[column.codes]  # the code of a gap, -1, picks the 0

    def recording(self, name: Name) -> tuple[Grid, Scale]:
        """How finely the training rows record a measurement, and how they are spread."""
        if name not in self._recordings:
            values = self.training_values(name)
            grid = learn_grid(values)
            self._recordings[name] = grid, learn_scale(values, grid)
        return self._recordings[name]

    def training_values(self, name: Name) -> np.ndarray:
        values = self.whole.columns[name].take(self.training).values
        return values[~np.isnan(values)]
