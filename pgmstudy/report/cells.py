"""Tables as people read them, on a page or in a terminal."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import pandas as pd

from pgmstudy.tables.bins import is_numeric


@dataclass(frozen=True)
class Score:
    """A number as it is to be shown, and the mark of its verdict."""

    text: str
    mark: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.mark}".strip()


def holds_numbers(column: pd.Series) -> bool:
    return is_numeric(column) or (column.dtype == object and any(isinstance(cell, Score) for cell in column))


def with_named_index(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its index as columns, if the index has a name."""
    named = any(level is not None for level in table.index.names)
    return table.reset_index(allow_duplicates=True) if named else table


def cell_text(value: object) -> str:
    """A value as a reader wants it: four significant digits, and nothing for a gap."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}" if abs(int(value)) >= 10_000 else str(value)
    if isinstance(value, Real):
        number = float(value) + 0.0
        if math.isinf(number):
            return "∞" if number > 0 else "-∞"
        return f"{number:,.0f}" if 1000 <= abs(number) < 1e12 else f"{number:.4g}"
    return str(value)
