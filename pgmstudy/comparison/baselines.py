"""Predictors that are not networks."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import log_softmax

from pgmstudy.errors import PgmStudyWarning
from pgmstudy.tables.coding import Name, code_table, encode_column


class LogisticBaseline:
    """Logistic regression on the same states and bins as the networks get. A missing cell sets no indicator."""

    def __init__(self, train: pd.DataFrame, target: Name) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        train = train[train[target].notna()]
        self.target, n_classes = target, len(train[target].cat.categories)
        features = self._indicators(train)
        # One featureless row of each class plays the pseudo-count's part: a class that this fold lacks stays possible.
        features.resize(len(train) + n_classes, features.shape[1])
        labels = np.append(train[target].cat.codes, np.arange(n_classes))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.regression = LogisticRegression(C=1.0, max_iter=1000).fit(features, labels)
        if self.regression.n_iter_.max() >= self.regression.max_iter:
            warnings.warn("The fit stopped before it had converged.", PgmStudyWarning, stacklevel=1)
        cards = code_table(train.head(1).drop(columns=[target])).cards
        self.n_parameters = (n_classes - 1) * (1 + int((cards - 1).sum()))

    def log_probabilities(self, data: pd.DataFrame) -> np.ndarray:
        scores = self.regression.decision_function(self._indicators(data))
        return log_softmax(np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores, axis=1)

    def _indicators(self, data: pd.DataFrame) -> sparse.csr_matrix:
        table = code_table(data.drop(columns=[self.target]))
        seen = table.codes >= 0
        columns = (table.codes + (np.cumsum(table.cards) - table.cards).astype(np.int32))[seen]
        starts = np.append(0, np.cumsum(seen.sum(axis=1)))
        return sparse.csr_matrix((np.ones(len(columns)), columns, starts), shape=(len(data), table.cards.sum()))


class TextBaseline:
    """A text classifier on one column. Its vocabulary comes from the training rows alone."""

    def __init__(self, train: pd.DataFrame, target: Name, text: Name, **options: Any) -> None:
        from pgmstudy.models.text import TextNaiveBayes

        train = train[train[target].notna()]
        self.text, self.states = text, list(train[target].cat.categories)
        self.classifier = TextNaiveBayes(**options).fit(train[text], train[target].astype(object))
        self.n_parameters = None

    def log_probabilities(self, data: pd.DataFrame) -> np.ndarray:
        table = np.full((len(data), len(self.states)), -np.inf)
        seen = encode_column(pd.Series(self.classifier.classes_), self.states)
        table[:, seen] = self.classifier.predict_log_proba(data[self.text])
        return table


Baseline = LogisticBaseline | TextBaseline
