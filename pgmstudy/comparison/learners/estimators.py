"""scikit-learn's classifiers as learners."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import get_tags

from pgmstudy.comparison.learners.learner import Learner, Options
from pgmstudy.comparison.rows import Rows, View
from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.errors import PgmStudyWarning
from pgmstudy.models.classifier import ScoringClassifier
from pgmstudy.models.encoding import TableEncoder
from pgmstudy.tables.coding import Name, encode_column

Train = Callable[[Any, pd.Series, int], Any]
"""From features, labels and a seed to a fitted estimator."""


@dataclass(frozen=True, eq=False)
class FittedClassifiers:
    """A classifier for each target, with the target's states and the number of its training rows."""

    by_target: Mapping[Name, tuple[Any, pd.Index, int]]
    features: Any  # a list of columns, or the one with the text

    @property
    def model(self) -> Any:
        fitted = {target: classifier for target, (classifier, *_) in self.by_target.items()}
        return fitted if len(fitted) > 1 else fitted.popitem()[1]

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


def classifier_learner(estimator: Any, is_text: bool) -> Learner:
    """A pipeline gets the raw columns and ours the typed ones. Any other gets them encoded, imputed and scaled."""
    parts = [estimator, *estimator.get_params().values()]
    is_pipeline, is_ours = (any(isinstance(part, kind) for part in parts) for kind in (Pipeline, ScoringClassifier))
    labels_only = not hasattr(estimator, "predict_proba")
    if not (is_pipeline or is_ours):
        scaler = MinMaxScaler(clip=True) if get_tags(estimator).input_tags.positive_only else StandardScaler()
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        estimator = make_pipeline(*([TfidfVectorizer()] if is_text else [TableEncoder(), imputer, scaler]), estimator)
    view: View = "raw" if is_pipeline or is_text else "typed"
    fit = partial(fit_each_target, partial(_fit_clone, estimator), view)
    return Learner(fit, view, fewest_targets=1, labels_only=labels_only)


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


def boosted_trees(features: pd.DataFrame, labels: pd.Series, seed: int) -> Any:
    """Early stopping holds out a tenth of each class, so a class of one row is left out."""
    kept = labels.duplicated(keep=False).to_numpy()
    n_classes = labels[kept].nunique()
    if n_classes < 2 or features.empty:
        return DummyClassifier().fit(features, labels)
    cards = TableEncoder().fit(features).variables_.cards
    trees = HistGradientBoostingClassifier(
        max_iter=500,
        early_stopping=True,
        validation_fraction=int(max(kept.sum() // 10, n_classes)),
        categorical_features=np.flatnonzero(cards <= 255),
        random_state=seed % 2**32,
    )
    return make_pipeline(TableEncoder(indicators=False), trees).fit(features[kept], labels[kept])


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
