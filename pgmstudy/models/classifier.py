"""What the naive Bayes classifiers share: labels, and every prediction from one set of log scores."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pgmstudy.errors import DataError
from pgmstudy.limits import MAX_STATES, require_within
from pgmstudy.notes import warn
from pgmstudy.tables.states import sort_key, to_python


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier whose subclass gives each class a log score, up to a constant for each row."""

    classes_: np.ndarray

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """ln P(class | row), which stays finite where a probability is too small for a float.

        Args:
            X: The rows, with the columns that `fit` had, or for a text classifier the texts.

        Returns:
            An array of rows x `classes_`. It is -inf only where a model without smoothing rules a class out.
        """
        check_is_fitted(self)
        return log_softmax(self._log_scores(X), axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """P(class | row).

        Args:
            X: The rows, with the columns that `fit` had, or for a text classifier the texts.

        Returns:
            An array of rows x `classes_`, in which each row sums to 1.
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row. A tie goes to the first in `classes_`.

        Args:
            X: The rows, with the columns that `fit` had, or for a text classifier the texts.

        Returns:
            An array with a label for each row.
        """
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _log_scores(self, X: Any) -> np.ndarray:
        raise NotImplementedError


def code_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them: -1, with a warning, for a row without a label."""
    if y is None:
        raise DataError("A classifier requires y to be passed, but the target y is None.")
    cells = y.to_numpy(dtype=object) if isinstance(y, pd.Series) else np.array(y, dtype=object)
    labels = pd.Series(column_or_1d(cells, warn=True))
    if len(labels) != n_rows:
        raise DataError(f"There are {n_rows:,} rows but {len(labels):,} labels.")
    found = sorted(labels.dropna().unique(), key=_label_order)
    if not found:
        raise DataError("No row has a label: y is empty or all NaN.")
    classes = np.array(pd.Series(list(map(to_python, found))))
    if classes.dtype.kind == "f":
        check_classification_targets(classes)
    require_within("The target", len(classes), MAX_STATES, "different values", "Group its values.")
    if n_unlabelled := int(labels.isna().sum()):
        warn(f"{n_unlabelled:,} rows have no label and were left out.", stacklevel=4)
    return classes, pd.Index(found, dtype=object).get_indexer(labels)


def _label_order(label: Any) -> tuple[float, str]:
    # scikit-learn's metrics expect NumPy's order, in which the text "10" comes before "2".
    return (np.inf, label) if isinstance(label, str) else sort_key(label)
