"""Logistic regression on states, as the naive Bayes network that has the same conditional."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp, softmax

from pgmstudy.engine.discrete.counts import count, normalise
from pgmstudy.errors import PgmStudyWarning
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.tables.coding import Name, code_table

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def logistic_network(data: pd.DataFrame, target: Name) -> DiscreteBayesianNetwork:
    """Each feature's table is its frequencies tilted by its weights, and the target's table undoes the normalising."""
    table = code_table(data)
    (position,) = table.positions([target], "target")
    labelled = table.codes[table.codes[:, position] >= 0]
    features = [variable for variable in range(len(table.names)) if variable != position]
    cards = table.cards[features]
    log_prior, weights = _weights(labelled[:, features], cards, labelled[:, position], table.cards[position])
    tables = []
    for variable, own in zip(features, np.split(weights, np.cumsum(cards), axis=1), strict=False):
        tilted = np.log(normalise(count(labelled, table.cards, [variable]) + 1)) + own
        log_prior = log_prior + logsumexp(tilted, axis=1)
        tables.append(softmax(tilted, axis=1))
    families = [[position], *([position, variable] for variable in features)]
    return bayesian_network(table, families, [softmax(log_prior), *tables])


def _weights(codes: np.ndarray, cards: np.ndarray, labels: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each class's intercept, and its weight for every state. A missing cell sets no indicator."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    seen = codes >= 0
    columns = (codes + (np.cumsum(cards) - cards).astype(np.int32))[seen]
    # One featureless row of each class plays the pseudo-count's part: a class that these rows lack stays possible.
    starts = np.concatenate([[0], np.cumsum(seen.sum(axis=1)), np.full(n_classes, len(columns))])
    indicators = sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(starts) - 1, max(cards.sum(), 1)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(C=1.0, max_iter=1000).fit(indicators, np.append(labels, np.arange(n_classes)))
    if fitted.n_iter_.max() >= fitted.max_iter:
        warnings.warn("The fit stopped before it had converged.", PgmStudyWarning, stacklevel=1)
    if n_classes > 2:
        return fitted.intercept_, fitted.coef_
    return np.array([-0.5, 0.5]) * fitted.intercept_, np.array([[-0.5], [0.5]]) * fitted.coef_
