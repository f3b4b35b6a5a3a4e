"""Scores of any predictor's probabilities for one target, row by row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError
from pgmstudy.estimate import Estimate, log_unit, mean_estimate
from pgmstudy.infer.predictions import in_name_order, most_probable_column
from pgmstudy.tables.cells import encode_column
from pgmstudy.tables.unseen import StateCounts, with_nearest_counts


@dataclass(frozen=True, eq=False)
class Forecast:
    """`logs` is rows x states, and `truth` the position of what happened. A row without that scores NaN.

    Where a count happened that training never saw, `truth` is the nearest one, of which it has its `log_shares`.
    """

    logs: pd.DataFrame
    truth: np.ndarray
    log_shares: np.ndarray  # NaN in all other rows

    @classmethod
    def of(cls, logs: pd.DataFrame, outcomes: pd.Series, state_counts: StateCounts | None = None) -> Self:
        """`state_counts` is for a target that is a count."""
        logs = in_name_order(logs)
        outcomes, log_shares = with_nearest_counts(outcomes, state_counts or {})
        return cls(logs, encode_column(outcomes, logs.columns.tolist()), log_shares)

    @property
    def outcomes(self) -> np.ndarray:
        """`truth`, with a position past all states for an unseen count."""
        return np.where(np.isnan(self.log_shares), self.truth, self.logs.shape[1])

    @property
    def probabilities(self) -> np.ndarray:
        return np.exp(self.logs.to_numpy())

    def log_scores(self) -> np.ndarray:
        logs = self.logs.to_numpy()[np.arange(len(self.truth)), self.truth]
        return self._where_known(logs + np.nan_to_num(self.log_shares))

    def mistakes(self) -> np.ndarray:
        """A row that the model holds impossible has no prediction, which counts as wrong."""
        table = self.probabilities
        return self._where_known((most_probable_column(table) != self.outcomes) | ~table.any(axis=1))

    def brier_scores(self) -> np.ndarray:
        """Summed over the states, but for two states of one alone, as is the custom."""
        table = self.probabilities
        happened = self.outcomes[:, None] == np.arange(table.shape[1])
        squares = ((table - happened) ** 2).sum(axis=1) + ~happened.any(axis=1)
        return self._where_known(squares / 2 if table.shape[1] == 2 else squares)

    def auc_shares(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The AUC plus each row's influence on it, so that their mean is the AUC and their spread DeLong's.

        With more than two states it is the mean over those that occur, each against the rest.
        """
        known = self.truth >= 0
        truth = self.outcomes[known]
        logs = self.logs.to_numpy()[known].round(11)  # rounding errors must break no tie
        states = np.unique(truth[truth < logs.shape[1]])
        shares = np.full(len(known), np.nan)
        if len(states) > 1:
            own = np.ones(len(truth)) if weights is None else weights[known]
            shares[known] = np.mean([_auc_shares(logs[:, state], truth == state, own) for state in states], axis=0)
        return shares

    def _where_known(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.truth < 0, np.nan, values)


def classifier_scores(logs: pd.DataFrame, labels: pd.Series, base: float | None = None) -> dict[str, Estimate]:
    """`conditional_log_likelihood` and `classification_error` of rows x classes of log-probabilities."""
    divisor, unit = log_unit(base)
    forecast = Forecast.of(logs, labels)
    if labels.isna().all():
        raise DataError(f"The table has no values for the target {str(labels.name)!r}, so it cannot be scored.")
    note = f"Rows left out for lack of a target: {labels.isna().sum():,}." if labels.hasnans else ""
    scores = pd.Series(forecast.log_scores() / divisor)
    cause = zero_probability_note(scores) if np.isinf(scores).any() else note
    return {
        "conditional_log_likelihood": mean_estimate(scores, unit, cause),
        "classification_error": mean_estimate(pd.Series(forecast.mistakes()), "error rate", note),
    }


def zero_probability_note(log_scores: pd.Series) -> str:
    count = np.isinf(log_scores).sum()
    return f"It gives probability zero to the true label of {count:,} rows, so its log score is infinite."


def _auc_shares(scores: np.ndarray, is_case: np.ndarray, weights: np.ndarray) -> np.ndarray:
    _, level = np.unique(scores, return_inverse=True)

    def share_below(side: np.ndarray) -> np.ndarray:
        at_level = np.bincount(level, weights * side)
        return ((at_level.cumsum() - at_level / 2) / at_level.sum())[level]

    # The share of the other side that each row is ordered rightly against.
    placed = np.where(is_case, share_below(~is_case), 1 - share_below(is_case))
    auc = np.average(placed, weights=weights * is_case)
    share_of_cases = np.average(is_case, weights=weights)
    return auc + (placed - auc) / np.where(is_case, share_of_cases, 1 - share_of_cases)
