"""scikit-learn's estimators on a table: what they are given, and the two that serve as yardsticks."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from pgmstudy.engine.cases import at_rows
from pgmstudy.learn.learner import Task
from pgmstudy.tables.cells import as_numbers, require_columns, state_index
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.dates import days_if_dates
from pgmstudy.tables.repeats import in_proportion
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table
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
    return as_numbers(without_unseen(days_if_dates(column), ["(-inf, inf)"], warn=True)).to_numpy(
        np.float64, na_value=np.nan
    )


def after_encoding(estimator: Any) -> Pipeline:
    """It gets states as indicators, and numbers scaled and with the median for gaps."""
    scaler = MinMaxScaler(clip=True) if get_tags(estimator).input_tags.positive_only else StandardScaler()
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    return make_pipeline(TableEncoder(), imputer, scaler, estimator)


def known_outcomes(table: Table, target: Name) -> tuple[np.ndarray, pd.Series]:
    """Which rows have the target, and its numbers or labels there. scikit-learn takes no fraction for a label."""
    column = table.columns[target]
    known = ~np.isnan(column.values)
    outcomes = column.values[known]
    if column.states:
        states = state_index(column.states)
        labels = states if states.inferred_type in ("string", "integer", "boolean") else states.map(str)
        outcomes = np.array(labels.tolist())[outcomes.astype(np.intp)]
    return known, pd.Series(outcomes, table.index[known], name=target)


def fit_weighted(estimator: Any, features: Any, outcomes: pd.Series, weights: np.ndarray | None) -> Any:
    """One that takes no weights gets rows in proportion to them."""
    if weights is None:
        return estimator.fit(features, outcomes)
    name, last = estimator.steps[-1] if isinstance(estimator, Pipeline) else ("", estimator)
    if has_fit_parameter(last, "sample_weight"):
        return estimator.fit(features, outcomes, **{f"{name}__sample_weight".removeprefix("__"): weights})
    rows = in_proportion(weights)
    return estimator.fit(features.iloc[rows], outcomes.iloc[rows])


def least_squares(table: Table, task: Task) -> Pipeline:
    return fit_weighted(after_encoding(LinearRegression()), *_training_rows(table, task))


def boosted_trees(table: Table, task: Task) -> Any:
    features, outcomes, weights = _training_rows(table, task)
    if not table.columns[task.target].states:
        if len(outcomes) < 2 or features.empty:
            return DummyRegressor().fit(features, outcomes, weights)
        return _boosted(HistGradientBoostingRegressor, features, outcomes, weights, 1, task.seed)
    # Early stopping holds out a tenth of each class, so a class of one row is left out.
    is_repeated = outcomes.duplicated(keep=False).to_numpy()
    n_classes = outcomes[is_repeated].nunique()
    if n_classes < 2 or features.empty:
        return DummyClassifier().fit(features, outcomes, weights)
    repeated = features[is_repeated], outcomes[is_repeated], at_rows(weights, is_repeated)
    return _boosted(HistGradientBoostingClassifier, *repeated, n_classes, task.seed)


def _training_rows(table: Table, task: Task) -> tuple[pd.DataFrame, pd.Series, np.ndarray | None]:
    table = table.cases()
    known, outcomes = known_outcomes(table, task.target)
    return table.frame.drop(columns=list(task.targets))[known], outcomes, at_rows(table.fit_weights, known)


def _boosted(
    kind: Any, features: pd.DataFrame, outcomes: pd.Series, weights: np.ndarray | None, fewest_held_out: int, seed: int
) -> Pipeline:
    features = features.loc[:, features.notna().any() | (features.dtypes == "category")]  # it cannot bin no numbers
    trees = kind(
        max_iter=500,
        early_stopping=True,
        validation_fraction=int(max(len(outcomes) // 10, fewest_held_out)),
        categorical_features=np.flatnonzero(TableEncoder().fit(features).variables_.cards <= 255),
        random_state=seed % 2**32,
    )
    return fit_weighted(make_pipeline(TableEncoder(indicators=False), trees), features, outcomes, weights)
