"""Logistic regression on states, as the naive Bayes network that has the same conditional."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from pgmstudy.engine.discrete.counts import count, normalise
from pgmstudy.errors import PgmStudyWarning
from pgmstudy.learn.learner import Task
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.tables.table import Table

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def logistic_network(table: Table, task: Task) -> DiscreteBayesianNetwork:
    """Each feature's table is its frequencies tilted by its weights, and the target's table undoes the normalising."""
    position = table.names.index(task.target)
    features = [variable for variable in range(len(table.names)) if variable != position]
    cards = table.variables.cards
    labelled = table.take(table.codes[:, position] >= 0)
    log_prior, weights = _weights(labelled, features, position)
    tables = []
    for variable, own in zip(features, np.split(weights, np.cumsum(cards[features]), axis=1), strict=False):
        tilted = np.log(normalise(count(labelled.codes, cards, [variable], labelled.fit_weights) + 1)) + own
        log_prior = log_prior + logsumexp(tilted, axis=1)
        tables.append(softmax(tilted, axis=1))
    families = [[position], *([position, variable] for variable in features)]
    return bayesian_network(table.variables, families, [softmax(log_prior), *tables])


def _weights(table: Table, features: list[int], target: int) -> tuple[np.ndarray, np.ndarray]:
    """Each class's intercept, and its weight for every state. A missing cell sets no indicator."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    codes = table.codes[:, features]
    cards = table.variables.cards[features]
    n_classes = table.variables.cards[target]
    seen = codes >= 0
    columns = (codes + (np.cumsum(cards) - cards).astype(np.int32))[seen]
    # One featureless row of each class plays the pseudo-count's part: a class that these rows lack stays possible.
    starts = np.concatenate([[0], np.cumsum(seen.sum(axis=1)), np.full(n_classes, len(columns))])
    indicators = sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(starts) - 1, max(cards.sum(), 1)))
    labels = np.append(table.codes[:, target], np.arange(n_classes))
    cases = None if table.fit_weights is None else np.append(table.fit_weights, np.ones(n_classes))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(C=1.0, max_iter=1000).fit(indicators, labels, cases)
    if fitted.n_iter_.max() >= fitted.max_iter:
        warnings.warn("The fit stopped before it had converged.", PgmStudyWarning, stacklevel=1)
    if n_classes > 2:
        return fitted.intercept_, fitted.coef_
    return np.array([-0.5, 0.5]) * fitted.intercept_, np.array([[-0.5], [0.5]]) * fitted.coef_
