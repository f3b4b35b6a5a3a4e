"""Covariances of features: a measurement is one, and a variable with states has an indicator for all but one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pgmstudy.engine.cases import at_rows
from pgmstudy.engine.compiled import kernel
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.limits import require_within

RIDGE = 1e-8  # of a feature's variance, so that copied and collinear columns gain much but not without bound
MOST_COVARIANCES = 2**26
_CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Features:
    starts: np.ndarray  # variable v has the features from starts[v] up to starts[v + 1]; a constant has none
    states: np.ndarray  # the state that each indicates, and -1 for a measurement

    @property
    def widths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1), self.widths)

    def values(self, columns: np.ndarray) -> np.ndarray:
        """Features x rows."""
        values = np.ascontiguousarray(columns[self.owners])
        _indicate(values, self.states)
        return values


@dataclass(frozen=True, eq=False)
class Moments:
    """A variable's regression is learned from its group of rows: those in which no experiment set it."""

    features: Features
    group_of: np.ndarray
    n_cases: np.ndarray  # by group, as are the next two
    means: np.ndarray
    covariances: np.ndarray


def features_of(problem: ValueProblem) -> Features:
    states: list[np.ndarray] = []
    for column, card, varies in zip(problem.columns, problem.cards, problem.varies, strict=True):
        if card and varies:
            seen = ~np.isnan(column)
            counts = np.bincount(column[seen].astype(np.intp), at_rows(problem.weights, seen))
            counts[counts.argmax()] = 0
            states.append(np.flatnonzero(counts))
        else:
            states.append(np.full(int(varies), -1))
    return Features(np.cumsum([0, *map(len, states)]), np.concatenate(states))


def moments_of(problem: ValueProblem, features: Features, model: tuple[Moments, np.ndarray] | None = None) -> Moments:
    """Missing cells take their expectations under `model`, a graph with the moments that it is fitted to."""
    experiments = problem.experiments()
    is_set = np.array([is_set for _, is_set in experiments])
    left_out, group_of = np.unique(is_set, axis=1, return_inverse=True)
    size, n_groups = len(features.states), left_out.shape[1]
    advice = "Select fewer columns, or group the states of those with many."
    require_within("The search", n_groups * size**2, MOST_COVARIANCES, "covariances of numbers and states", advice)
    n_cases, sums, products = np.zeros(n_groups), np.zeros((n_groups, size)), np.zeros((n_groups, size, size))
    residuals = None if model is None else _standard_residuals(*model)
    for (rows, is_set), skips in zip(experiments, left_out, strict=True):
        if residuals is not None:
            # What set a variable is unknown, so it follows no regression there.
            own = np.where(is_set[features.owners, None], np.eye(size, size + 1), residuals)
            precision = own.T @ own
        for values, weights in _blocks(problem, features, rows):
            product = np.zeros((size, size))
            if residuals is not None:
                _fill(values, weights, precision, product)
            scaled = values if weights is None else values * np.sqrt(weights)
            product += scaled @ scaled.T
            for group in np.flatnonzero(~skips):
                n_cases[group] += values.shape[1] if weights is None else weights.sum()
                sums[group] += _sums(values, weights)
                products[group] += product
    for n, mean, covariance in zip(np.maximum(n_cases, 1), sums, products, strict=True):
        mean /= n
        covariance /= n
        covariance -= np.outer(mean, mean)
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), _least_variances(features, n)) + RIDGE)
    return Moments(features, group_of.ravel(), n_cases, sums, products)


def independent_model(problem: ValueProblem, features: Features) -> tuple[Moments, np.ndarray]:
    """The graph without edges, fitted to the observed cells."""
    values = features.values(problem.columns)
    seen = ~np.isnan(values)
    n_seen = np.maximum(_sums(seen, problem.weights), 1)
    values = np.where(seen, values, 0)
    means = _sums(values, problem.weights) / n_seen
    covariance = np.diag(np.maximum(_sums(values**2, problem.weights) / n_seen - means**2, RIDGE))
    n_cases = np.array([problem.n_cases])
    group_of = np.zeros(len(problem.cards), np.intp)
    return Moments(features, group_of, n_cases, means[None], covariance[None]), np.zeros_like(problem.allowed)


def _sums(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Each feature's sum over the cases."""
    return np.asarray(values.sum(axis=1) if weights is None else values @ weights)


def _least_variances(features: Features, n_cases: float) -> np.ndarray:
    """Two rare states that meet in one row would be highly correlated. With this floor that row gains 2 nats."""
    return np.where(features.states < 0, 0, min(0.5 / np.sqrt(n_cases), 0.1))


def _blocks(
    problem: ValueProblem, features: Features, rows: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Features x some of the rows, and their weights."""
    step = max(_CELLS_AT_ONCE // max(len(features.states), len(problem.cards)), 1024)
    for start in range(0, problem.n_rows if rows is None else len(rows), step):
        part = slice(start, start + step)
        picks = part if rows is None else rows[part]
        yield features.values(problem.columns[:, picks]), at_rows(problem.weights, picks)


def _standard_residuals(moments: Moments, graph: np.ndarray) -> np.ndarray:
    """The matrix that takes a row's features, followed by a 1, to independent standard normal residuals."""
    owners = moments.features.owners
    matrix = np.zeros((len(owners), len(owners) + 1))
    for child, group in enumerate(moments.group_of):
        own, given = np.flatnonzero(owners == child), np.flatnonzero(graph[owners, child])
        members = np.concatenate([given, own])
        whitening = np.linalg.inv(np.linalg.cholesky(moments.covariances[group][np.ix_(members, members)]))[
            len(given) :
        ]
        matrix[np.ix_(own, members)], matrix[own, -1] = whitening, -whitening @ moments.means[group, members]
    return matrix


@kernel
def _indicate(values: np.ndarray, states: np.ndarray) -> None:
    for feature in np.flatnonzero(states >= 0):
        row, state = values[feature], states[feature]
        for place in range(len(row)):
            row[place] = np.nan if np.isnan(row[place]) else row[place] == state


@kernel
def _fill(values: np.ndarray, weights: np.ndarray | None, precision: np.ndarray, spread: np.ndarray) -> None:
    """Put each missing feature's expectation in its place, and add their covariances to `spread`."""
    size = len(values)
    gaps, row = np.empty(size, np.int64), np.ones(size + 1)
    for place in range(values.shape[1]):
        n_gaps = 0
        for feature in range(size):
            row[feature] = values[feature, place]
            if np.isnan(row[feature]):
                gaps[n_gaps], row[feature] = feature, 0
                n_gaps += 1
        if n_gaps == 0:
            continue
        block, pull = np.empty((n_gaps, n_gaps)), np.zeros(n_gaps)
        for a in range(n_gaps):
            values[gaps[a], place] = 0
            for b in range(n_gaps):
                block[a, b] = precision[gaps[a], gaps[b]]
            for feature in range(size + 1):
                pull[a] -= precision[gaps[a], feature] * row[feature]
        covariance = np.linalg.inv(block)
        weight = 1.0 if weights is None else weights[place]
        for a in range(n_gaps):
            for b in range(n_gaps):
                values[gaps[a], place] += covariance[a, b] * pull[b]
                spread[gaps[a], gaps[b]] += weight * covariance[a, b]
