"""scikit-learn's classifiers as learners."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import get_tags

from pgmstudy.comparison.learners.learner import Learner, Options, Train
from pgmstudy.comparison.learners.regressors import FittedRegressor, fit_regressor
from pgmstudy.comparison.rows import Rows, View
from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.errors import PgmStudyWarning
from pgmstudy.models.classifier import ScoringClassifier
from pgmstudy.models.encoding import TableEncoder
from pgmstudy.tables.coding import Name, encode_column


@dataclass(frozen=True, eq=False)
class FittedClassifiers:
    """A classifier for each target, with the target's states and the number of its training rows."""

    by_target: Mapping[Name, tuple[Any, pd.Index, int]]
    features: Any  # a list of columns, or the one with the text

    @property
    def model(self) -> Any:
        fitted = {target: classifier for target, (classifier, *_) in self.by_target.items()}
        return fitted if len(fitted) > 1 else fitted.popitem()[1]

    @property
    def labels_only(self) -> bool:
        return not all(hasattr(classifier, "predict_proba") for classifier, *_ in self.by_target.values())

    def log_probabilities(self, data: pd.DataFrame, target: Name) -> pd.DataFrame:
        classifier, states, n_rows = self.by_target[target]
        features, seen = _features(data, self.features), encode_column(pd.Series(classifier.classes_), list(states))
        # As a pseudo-count would, give a class that the training rows lack the share of one row.
        logs = np.full((len(data), len(states)), -np.log(n_rows + len(states) - len(seen)))
        if isinstance(classifier, ScoringClassifier):
            logs[:, seen] += np.log(n_rows) + classifier.predict_log_proba(features)
        elif hasattr(classifier, "predict_proba"):
            logs[:, seen] += np.log(n_rows) + log_of(np.asarray(classifier.predict_proba(features), dtype=float))
        else:
            logs[:, seen] = np.where(classifier.predict(features)[:, None] == classifier.classes_, 0, -np.inf)
        return pd.DataFrame(logs, data.index, states)


def estimator_learner(estimator: Any, is_text: bool) -> Learner:
    """A pipeline gets the raw columns and ours the typed ones. Any other gets them encoded, imputed and scaled."""
    parts = [estimator, *estimator.get_params().values()]
    is_pipeline, is_ours = (any(isinstance(part, kind) for part in parts) for kind in (Pipeline, ScoringClassifier))
    if not (is_pipeline or is_ours):
        scaler = MinMaxScaler(clip=True) if get_tags(estimator).input_tags.positive_only else StandardScaler()
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        estimator = make_pipeline(*([TfidfVectorizer()] if is_text else [TableEncoder(), imputer, scaler]), estimator)
    view: View = "raw" if is_pipeline or is_text else "typed"
    if is_regressor(estimator):
        return Learner(partial(fit_regressor, partial(_fit_clone, estimator), view), view, 1, 1, for_numbers=True)
    fit = partial(fit_each_target, partial(_fit_clone, estimator), view)
    return Learner(fit, view, fewest_targets=1)


def seeded_clone(estimator: Any, seed: int) -> Any:
    """A seed that its owner set stays."""
    settings = estimator.get_params().items()
    unset = [key for key, value in settings if key.rpartition("__")[2] in ("random_state", "seed") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed % 2**32))


def fit_each_target(fit: Train, view: View, train: Rows, options: Options, seed: int) -> FittedClassifiers:
    table, by_target = getattr(train, view), {}
    features = [name for name in table if name not in options.targets] if options.text is None else options.text
    for target in options.targets:
        states, codes = train.binned[target].cat.categories, train.binned[target].cat.codes.to_numpy()
        labels = states if states.inferred_type in ("string", "integer", "boolean") else states.map(str)
        outcomes = pd.Series(np.array(labels.tolist())[codes[codes >= 0]], table.index[codes >= 0], name=target)
        by_target[target] = fit(_features(table, features)[codes >= 0], outcomes, seed), states, len(outcomes)
    return FittedClassifiers(by_target, features)


def boosted_trees(train: Rows, options: Options, seed: int) -> FittedClassifiers | FittedRegressor:
    if options.numeric_target:
        return fit_regressor(_boosted_regressor, "typed", train, options, seed)
    return fit_each_target(_boosted_classifier, "typed", train, options, seed)


def _boosted_classifier(features: pd.DataFrame, labels: pd.Series, seed: int) -> Any:
    """Early stopping holds out a tenth of each class, so a class of one row is left out."""
    kept = labels.duplicated(keep=False).to_numpy()
    n_classes = labels[kept].nunique()
    if n_classes < 2 or features.empty:
        return DummyClassifier().fit(features, labels)
    return _boosted(HistGradientBoostingClassifier, features[kept], labels[kept], n_classes, seed)


def _boosted_regressor(features: pd.DataFrame, outcomes: pd.Series, seed: int) -> Any:
    if len(outcomes) < 2 or features.empty:
        return DummyRegressor().fit(features, outcomes)
    return _boosted(HistGradientBoostingRegressor, features, outcomes, 1, seed)


def _boosted(kind: Any, features: pd.DataFrame, outcomes: pd.Series, fewest_held_out: int, seed: int) -> Any:
    features = features.loc[:, features.notna().any() | (features.dtypes == "category")]  # it cannot bin no numbers
    trees = kind(
        max_iter=500,
        early_stopping=True,
        validation_fraction=int(max(len(outcomes) // 10, fewest_held_out)),
        categorical_features=np.flatnonzero(TableEncoder().fit(features).variables_.cards <= 255),
        random_state=seed % 2**32,
    )
    return make_pipeline(TableEncoder(indicators=False), trees).fit(features, outcomes)


def _features(table: pd.DataFrame, columns: Any) -> Any:
    return table[columns] if isinstance(columns, list) else table[columns].astype(object).fillna("").map(str)


def _fit_clone(estimator: Any, features: Any, labels: pd.Series, seed: int) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted = seeded_clone(estimator, seed).fit(features, labels)
    for warning in caught:
        if issubclass(warning.category, ConvergenceWarning | PgmStudyWarning):
            warnings.warn(str(warning.message).splitlines()[0], PgmStudyWarning, stacklevel=1)
    return fitted
