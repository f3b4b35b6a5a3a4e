"""A table as the array of numbers that scikit-learn's estimators take."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from pgmstudy.tables.cells import as_numbers, require_columns
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.unseen import without_unseen


class TableEncoder(TransformerMixin, BaseEstimator):
    """Fitted on a typed table, it takes new rows as users have them: the states first, and then the measurements.

    States become indicators, of which a missing or unseen cell sets none, or else codes. Gaps in numbers stay NaN.
    """

    def __init__(self, indicators: bool = True) -> None:
        self.indicators = indicators

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        named = X.select_dtypes("category")
        self.variables_ = Variables(tuple(named), tuple(tuple(named[name].cat.categories.tolist()) for name in named))
        self.measurements_ = [name for name in X if name not in named]
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        require_columns(X, [*self.variables_.names, *self.measurements_])
        named = zip(self.variables_.names, self.variables_.states, strict=True)
        known = {name: without_unseen(X[name], states, warn=True) for name, states in named}
        codes = self.variables_.encode(pd.DataFrame(known, X.index))
        numbers = np.array([_numbers(X[name]) for name in self.measurements_])
        numbers = np.where(np.isinf(numbers), np.nan, numbers).reshape(-1, len(X)).T
        if not self.indicators:
            return np.hstack([np.where(codes < 0, np.nan, codes), numbers])
        cards = self.variables_.cards
        return np.hstack([*(codes[:, [place]] == np.arange(card) for place, card in enumerate(cards)), numbers])


def _numbers(column: pd.Series) -> np.ndarray:
    """A word is an unseen value of the one bin that holds all numbers."""
    return as_numbers(without_unseen(column, ["(-inf, inf)"], warn=True)).to_numpy(np.float64, na_value=np.nan)
