"""Which variables an experiment set in each row."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, PgmStudyError, suggestion
from pgmstudy.tables.cells import require_columns
from pgmstudy.tables.states import Name, as_number, sort_key, to_python

_OBSERVATIONAL = {"", "none", "obs", "observational", "observed", "control"}


@dataclass(frozen=True, eq=False)
class Experiments:
    """`targets` has the variables that each experiment sets, which for plain observation are none."""

    targets: tuple[tuple[Name, ...], ...]
    of_row: np.ndarray

    @property
    def observed(self) -> np.ndarray:
        """Whether nothing was set in each row."""
        return np.array([not own for own in self.targets])[self.of_row]

    def is_set(self, name: Name) -> np.ndarray:
        return np.array([name in own for own in self.targets])[self.of_row]

    def take(self, rows: np.ndarray | slice) -> Experiments:
        return replace(self, of_row=self.of_row[rows])


def read_experiments(data: pd.DataFrame, column: Name, read: Sequence[Name], variables: Sequence[Name]) -> Experiments:
    """From the column that names the targets. Of the columns that were `read`, only the `variables` are modelled."""
    require_columns(data, [column], "intervention column")
    cells = data[column]
    if cells.dtype == object:
        cells = cells.map(lambda cell: tuple(cell) if isinstance(cell, list | set | frozenset) else cell)
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    has_moved = list(read[: len(variables)]) != list(variables)
    named = [tuple(sorted(set(_targets(value, variables, column, has_moved)), key=sort_key)) for value in values]
    targets = sorted(set(named), key=lambda own: list(map(sort_key, own)))
    return Experiments(tuple(targets), np.array(list(map(targets.index, named)))[codes])


def _targets(cell: object, names: Sequence[Name], column: Name, has_moved: bool) -> list[Name]:
    """A cell may give a column's position, which is in doubt if a column `has_moved` for one that was left out."""
    if isinstance(cell, tuple) and cell not in names:
        return [name for part in cell for name in _targets(part, names, column, has_moved)]
    if pd.isna(cell) is True:
        return []
    text = str(to_python(cell)).strip()
    if matches := [name for name in names if str(name) == text]:
        return matches[:1]
    number = as_number(cell)
    if text.casefold() in _OBSERVATIONAL or number == 0:
        return []
    if number is not None and has_moved:
        raise PgmStudyError(
            f"Column {str(column)!r} gives a target as the position {text}, but columns were left out, so it is "
            "unclear which is meant. Write the targets' names, or remove those columns."
        )
    if number is not None and number in range(len(names) + 1):
        return [names[int(number) - 1]]
    if len(parts := re.split("[,;+|]", text)) > 1:
        return _targets(tuple(parts), names, column, has_moved)
    raise DataError(
        f"The intervention column {str(column)!r} holds {text!r}, which is not a column. {suggestion(text, names)} "
        "Each cell names the columns that were set in its row, and is empty if none was."
    )
