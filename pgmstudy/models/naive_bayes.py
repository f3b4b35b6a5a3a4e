"""Naive Bayes for tables of categories and measurements."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pgmstudy.engine.discrete.counts import count, normalise
from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.errors import (
    DataError,
    ImpossibleEvidenceError,
    ModelError,
    PgmStudyError,
    listing,
    require_choice,
    require_non_negative,
    suggestion,
)
from pgmstudy.models.classifier import ScoringClassifier, code_labels
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.notes import Note, warn
from pgmstudy.tables.bins import is_numeric
from pgmstudy.tables.cells import encode_column, finite_numbers, require_table
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.dates import as_dates
from pgmstudy.tables.schema import states_in, tidied
from pgmstudy.tables.states import Name, State, as_names, to_python
from pgmstudy.tables.unseen import without_unseen

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

_MOST_CODES = 10  # a Gaussian loses nothing to bins, so it takes over sooner than in a network
_VARIANCE_FLOOR = 1e-9  # as a share of the column's own variance, so that its unit does not matter


class NaiveBayes(ScoringClassifier):
    """A scikit-learn classifier whose features are independent given the class. A missing cell is summed out.

    Text, boolean and categorical columns get a table of states. So do integers with at most ten different values, even
    if gaps have made floats of them, and floats that are only 0 and 1. Other numbers, and dates, get a Gaussian for
    each class. Columns are matched by name, and extra ones are ignored.

    Args:
        pseudo_count: What is added to every count, the classes' too. A Gaussian's variance includes that many rows'
            worth of the variance pooled over classes. With 0, a row that every class rules out raises
            `ImpossibleEvidenceError`.
        categorical: Columns that get a table of states, whatever they hold.
        numeric: Columns that get Gaussians, whatever they hold.
        unseen: A category that training never saw counts as missing, with a warning (`"warn"`) or without
            (`"ignore"`), or is refused (`"error"`). One that the column's dtype declared in training is smoothed.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        class_prior_: Each class's smoothed share.
        numeric_columns_: The columns that got Gaussians.

    Examples:
        >>> import pandas as pd
        >>> patients = pd.DataFrame({"cough": ["yes", "yes", "no", None], "heat": [38.9, 39.4, 36.6, 36.9]})
        >>> model = NaiveBayes().fit(patients, ["flu", "flu", "well", "well"])
        >>> model.predict(pd.DataFrame({"cough": [None], "heat": [39.0]})).tolist()
        ['flu']
    """

    def __init__(
        self,
        *,
        pseudo_count: float = 1.0,
        categorical: Sequence[Name] = (),
        numeric: Sequence[Name] = (),
        unseen: str = "warn",
    ) -> None:
        self.pseudo_count = pseudo_count
        self.categorical = categorical
        self.numeric = numeric
        self.unseen = unseen

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows and their labels.

        Args:
            X: A DataFrame, or an array, whose columns are then named 0, 1 and so on. Cells may be missing.
            y: A label for each row. Rows without one are left out, with a warning.

        Returns:
            This classifier, fitted.
        """
        require_non_negative("pseudo_count", self.pseudo_count)
        require_choice("choice for unseen", self.unseen, ("warn", "ignore", "error"))
        table = self._training_table(X)
        classes, labels = code_labels(y, len(table))
        measured = self._measured_columns(table)
        table, labels = table[labels >= 0], labels[labels >= 0]
        self._features = {
            name: (_Gaussian if name in measured else _Categorical).fit(column, labels, self.pseudo_count)
            for name, column in table.items()
        }
        self._target = getattr(y, "name", None)
        self.classes_, self.class_prior_ = classes, normalise(np.bincount(labels) + self.pseudo_count)
        self.numeric_columns_ = [name for name in table.columns if name in measured]
        return self

    def to_network(self, target: Name = None) -> DiscreteBayesianNetwork:
        """The same model as a network, for `posterior` and the evaluators. No column may be Gaussian.

        Args:
            target: The name of the class variable. None takes the name of the labels' Series, or else `"class"`.

        Returns:
            A pgmpy `DiscreteBayesianNetwork` with an arrow from the class to each feature.
        """
        check_is_fitted(self)
        if self.numeric_columns_:
            raise ModelError(
                f"A discrete network cannot hold the Gaussians of {listing(self.numeric_columns_)}. "
                "Bin those columns, or name them in categorical=."
            )
        name = next(option for option in (target, self._target, "class") if option is not None)
        if name in self._features:
            raise ModelError(f"A feature is named {str(name)!r} too. Give the class another name with target=.")
        features = {key: own for key, own in self._features.items() if isinstance(own, _Categorical) and own.states}
        states = (tuple(map(to_python, self.classes_)), *(own.states for own in features.values()))
        families = [[0], *([0, position] for position in range(1, len(states)))]
        tables = [self.class_prior_, *(own.table for own in features.values())]
        return bayesian_network(Variables((name, *features), states), families, tables)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _log_scores(self, X: Any) -> np.ndarray:
        table = self._query_table(X)
        scores = np.tile(np.log(self.class_prior_), (len(table), 1))
        for name, feature in self._features.items():
            scores += feature.log_likelihoods(table[name], self.unseen)
        if len(impossible := np.flatnonzero(np.isneginf(scores).all(axis=1))):
            row = table.iloc[impossible[:1]]
            causes = [
                f"{name}={row[name].iloc[0]}"
                for name, feature in self._features.items()
                if np.isneginf(feature.log_likelihoods(row[name], "ignore")).any()
            ]
            raise ImpossibleEvidenceError(
                f"Row {row.index[0]} has probability zero in every class, because of {listing(causes)}. "
                "A pseudo_count above 0 makes every state possible."
            )
        return scores

    def _training_table(self, X: Any) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            return self._from_array(X, reset=True)
        require_table(X)
        if X.empty:
            raise DataError("The table has no rows or no columns, so there is nothing to learn from.")
        # scikit-learn keeps names only if all are text, and refuses a mixture.
        validate_data(self, X if len(set(map(type, X.columns))) == 1 else X.to_numpy(), skip_check_array=True)
        return X.infer_objects()

    def _query_table(self, X: Any) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            return self._from_array(X, reset=False).set_axis(list(self._features), axis=1)
        require_table(X)
        if lacking := [name for name in self._features if name not in X.columns]:
            spare = [name for name in X.columns if name not in self._features]
            advice = suggestion(lacking[0], spare) if spare else "If it was not observed, add it with missing cells."
            raise DataError(f"The table has no column {listing(lacking)}, which training had. {advice}")
        return X

    def _from_array(self, X: Any, reset: bool) -> pd.DataFrame:
        cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        return pd.DataFrame(
            validate_data(self, cells, reset=reset, dtype=None, ensure_all_finite=False)
        ).infer_objects()

    def _measured_columns(self, table: pd.DataFrame) -> set[Name]:
        categorical, numeric = as_names(self.categorical), as_names(self.numeric)
        for name in (*categorical, *numeric):
            require_choice("column", name, table.columns)
        if both := [name for name in categorical if name in numeric]:
            raise PgmStudyError(f"{listing(both)} cannot be both categorical and numeric.")
        found = {name for name, column in table.items() if _is_gaussian(column)}
        return (found | set(numeric)) - set(categorical)


def _is_gaussian(column: pd.Series) -> bool:
    """Dates, and any numbers but a few integer codes."""
    if not is_numeric(column):
        return as_dates(column) is not None
    values = column.dropna().unique()
    # A gap turns integers into floats, and indicator columns are often stored as floats.
    was_integer = pd.api.types.is_integer_dtype(column) or column.hasnans or set(values[:3]) <= {0, 1}
    return not (was_integer and len(values) <= _MOST_CODES and all(float(value).is_integer() for value in values))


@dataclass(frozen=True, eq=False)
class _Categorical:
    states: tuple[State, ...]
    table: np.ndarray  # classes x states

    @classmethod
    def fit(cls, column: pd.Series, labels: np.ndarray, pseudo_count: float) -> Self:
        n_classes = labels.max() + 1
        column = column.astype("category") if is_numeric(column) else column
        if len(column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column.dropna()) == 0:
            return cls((), np.zeros((n_classes, 0)))
        notes: list[Note] = []
        states = states_in(tidied(column, notes))
        warn(*notes)
        codes = np.column_stack([labels, encode_column(column, states)])
        return cls(states, normalise(count(codes, np.array([n_classes, len(states)]), (0, 1)) + pseudo_count))

    def log_likelihoods(self, column: pd.Series, unseen: str) -> np.ndarray:
        if not self.states:
            return np.zeros((len(column), len(self.table)))
        if unseen != "error":
            column = without_unseen(column, self.states, warn=unseen == "warn")
        try:
            codes = encode_column(column, self.states)
        except DataError as error:
            other = ", or numeric= if the column is a measurement" if is_numeric(column) else ""
            raise DataError(f"{error} Or use unseen='ignore' to take it as missing{other}.") from None
        # The code of a missing cell, -1, picks the added last row.
        return np.vstack([log_of(self.table.T), np.zeros(len(self.table))])[codes]


@dataclass(frozen=True, eq=False)
class _Gaussian:
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def fit(cls, column: pd.Series, labels: np.ndarray, pseudo_count: float) -> Self:
        n_classes, numbers = labels.max() + 1, finite_numbers(column)
        labels, numbers = labels[~np.isnan(numbers)], numbers[~np.isnan(numbers)]
        if len(numbers) == 0 or np.ptp(numbers) == 0:
            return cls(np.zeros(n_classes), np.ones(n_classes))
        sizes = np.bincount(labels, minlength=n_classes)
        means = np.bincount(labels, numbers, n_classes) / np.maximum(sizes, 1)
        squares = np.bincount(labels, (numbers - means[labels]) ** 2, n_classes)
        # The pseudo-count is that many rows' worth of the pooled variance, without which a class of one row is a spike.
        variances = (squares + pseudo_count * squares.sum() / len(numbers)) / np.maximum(sizes + pseudo_count, 1)
        variances = np.maximum(variances, _VARIANCE_FLOOR * numbers.var())
        return cls(np.where(sizes > 0, means, numbers.mean()), np.where(sizes > 0, variances, numbers.var()))

    def log_likelihoods(self, column: pd.Series, unseen: str) -> np.ndarray:
        numbers = finite_numbers(column)[:, None]
        found = -((numbers - self.means) ** 2 / self.variances + np.log(self.variances)) / 2
        # Only differences between classes matter, and a huge shared term would round the other columns away.
        return np.where(np.isnan(numbers), 0.0, found - found.max(axis=1, keepdims=True))
