"""A fold's rows, in each form that a learner may ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from pgmstudy.tables.coding import Name
from pgmstudy.tables.schema import with_states
from pgmstudy.tables.states import State

View = Literal["raw", "typed", "binned", "numbered"]


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a table, with the bins that the fold's training rows gave. Fold None holds nothing out."""

    whole: pd.DataFrame
    as_given: pd.DataFrame
    positions: np.ndarray
    bins: Mapping[Name, Sequence[State]]
    fold: int | None

    def __len__(self) -> int:
        return len(self.positions)

    def at_most(self, n_rows: int) -> Self:
        return self if len(self) < n_rows else replace(self, positions=self.positions[:: len(self) // n_rows + 1])

    @property
    def raw(self) -> pd.DataFrame:
        """The user's own columns, but for the ignored ones and the groups."""
        return self.as_given.iloc[self.positions]

    @cached_property
    def typed(self) -> pd.DataFrame:
        """States as categoricals, and measurements as floats, of which an infinite one counts as missing."""
        rows = self.whole.iloc[self.positions]
        infinite = {name: [np.inf, -np.inf] for name in self.bins if np.isinf(rows[name]).any()}
        return rows.replace(infinite, np.nan) if infinite else rows

    @cached_property
    def binned(self) -> pd.DataFrame:
        return with_states(self.whole.iloc[self.positions], self.bins)

    @property
    def numbered(self) -> pd.DataFrame:
        """No columns, and each row's position in the table as its index."""
        return pd.DataFrame(index=self.positions)
