"""What each edge of a network of regressions is worth: the nats that its target loses when refitted without it."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, rel_entr

from pgmstudy.errors import ModelError
from pgmstudy.evaluate.power import Dependence, RegressionDependence
from pgmstudy.evaluate.quadrature import monte_carlo_points, sigma_points
from pgmstudy.infer.methods import method_of
from pgmstudy.limits import MAX_MODEL_CELLS, require_within
from pgmstudy.local.protocol import (
    Columns,
    Conditional,
    HasPredictor,
    LinearNormal,
    LogLinear,
    Tabular,
    is_linear_normal,
    is_log_linear,
    is_tabular,
)
from pgmstudy.local.states import positions
from pgmstudy.local.terms import free_weights
from pgmstudy.networks.regressions import Regressions
from pgmstudy.tables.states import Name

_N_DRAWS = 10_000
_MOST_WORK = 5_000_000
_INTERCEPT = object()


def regression_dependences(
    network: Regressions, criterion: str, alpha: float, memory_budget: float
) -> tuple[dict[tuple[int, int], Dependence], str]:
    """By parent and child, and the method."""
    work = sum(len(local.parents) * local.coefficients.size for local in network.with_predictor.values())
    require_within("Refitting the model without each edge", work, _MOST_WORK, "weights to find")
    if (points := sigma_points(network, memory_budget)) is None:
        require_within("The sample that judges the edges", _N_DRAWS * len(network.names), MAX_MODEL_CELLS, "cells")
        points = monte_carlo_points(network, _N_DRAWS, 0)
    columns = dict(zip(network.names, points.rows.T, strict=True))
    weights = np.full(_N_DRAWS, 1 / _N_DRAWS) if points.weights is None else points.weights
    dependences = {}
    spread = 0.0
    for child, local in enumerate(network.models):
        for parent, losses, dependence in _edges(network.names[child], local, columns, weights, criterion, alpha):
            dependences[network.position[parent], child] = dependence
            spread = max(spread, losses.std())
    return dependences, method_of(points.weights is None, spread / math.sqrt(_N_DRAWS))


_Edges = Iterator[tuple[Name, np.ndarray, Dependence]]  # each parent, with each row's loss


def _edges(
    name: Name, local: Conditional, columns: Columns, weights: np.ndarray, criterion: str, alpha: float
) -> _Edges:
    if not local.parents:
        return iter(())
    if is_tabular(local):
        return _table_edges(local, columns, weights, criterion, alpha)
    if is_log_linear(local):
        return _logistic_edges(local, columns, weights, criterion, alpha)
    if is_linear_normal(local):
        return _gaussian_edges(local, columns, weights, criterion, alpha)
    raise ModelError(
        f"The edges into {str(name)!r} cannot be judged, since its local model is {local.kind!r}. That takes a table, "
        "or a logistic or Gaussian regression, as fit_parameters gives by default."
    )


def _table_edges(local: Tabular, columns: Columns, weights: np.ndarray, criterion: str, alpha: float) -> _Edges:
    table = local.probabilities
    at = positions(local.parents, columns)
    shares = np.zeros(table.shape[:-1])
    np.add.at(shares, at, weights)
    joint = shares[..., None] * table
    for axis, parent in enumerate(local.parents):
        reduced = joint.sum(axis, keepdims=True) / np.maximum(shares.sum(axis, keepdims=True), 1e-300)[..., None]
        grouped = np.moveaxis(joint, axis, -2).reshape(-1, joint.shape[axis], joint.shape[-1])
        yield parent, rel_entr(table, reduced).sum(axis=-1)[at], Dependence(grouped, criterion, alpha)


def _logistic_edges(local: LogLinear, columns: Columns, weights: np.ndarray, criterion: str, alpha: float) -> _Edges:
    features, parent_of = _features(local, columns, weights)
    logs = log_softmax(local.logits(columns), axis=-1)
    wanted = np.exp(logs)

    def loss(flat: np.ndarray, kept: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = log_softmax((flat.reshape(len(local.states), -1) @ kept.T).T, axis=1)
        gradient = (np.exp(fitted) - wanted).T * weights @ kept
        return -weights @ (wanted * fitted).sum(axis=1), gradient.ravel()

    for parent in local.parents:
        kept = features[:, [name != parent for name in parent_of]]
        start = np.zeros(len(local.states) * kept.shape[1])
        best = minimize(loss, start, (kept,), "L-BFGS-B", jac=True, options={"ftol": 1e-13, "gtol": 1e-7}).x
        refitted = log_softmax(kept @ best.reshape(len(local.states), -1).T, axis=1)
        losses = (wanted * (logs - refitted)).sum(axis=1)
        n_lost = _lost_weights(local, parent) * (len(local.states) - 1)
        yield parent, losses, RegressionDependence(weights @ losses, n_lost, criterion, alpha)


def _gaussian_edges(local: LinearNormal, columns: Columns, weights: np.ndarray, criterion: str, alpha: float) -> _Edges:
    features, parent_of = _features(local, columns, weights)
    mean, deviation = (np.broadcast_to(moment, weights.shape) for moment in local.moments(columns))
    mean = mean - weights @ mean
    for parent in local.parents:
        kept = features[:, [name != parent for name in parent_of]]
        losses = np.zeros(len(weights))
        stratum = np.broadcast_to(local.stratum({**columns, parent: np.zeros(())}), weights.shape)
        for rows in (stratum == each for each in np.unique(stratum)):
            own = kept[rows]
            shares = weights[rows] / weights[rows].sum()
            fitted = own @ np.linalg.lstsq(own.T * shares @ own, own.T * shares @ mean[rows], rcond=1e-12)[0]
            squares = deviation[rows] ** 2 + (mean[rows] - fitted) ** 2
            variance = shares @ squares
            losses[rows] = (np.log(variance / deviation[rows] ** 2) + squares / variance - 1) / 2
        each = free_weights(local.terms) + 1
        card = dict(zip(local.strata, local.deviations.shape, strict=True))
        n_left = (each - _lost_weights(local, parent)) * local.deviations.size // card.get(parent, 1)
        n_lost = each * local.deviations.size - n_left
        yield parent, losses, RegressionDependence(weights @ losses, n_lost, criterion, alpha)


def _features(local: HasPredictor, columns: Columns, weights: np.ndarray) -> tuple[np.ndarray, list[Name]]:
    """A column of ones and then the standardised features, and the parent that each is of."""
    features = np.hstack([np.zeros((len(weights), 0)), *(term.features(columns) for term in local.terms)])
    features = features - weights @ features
    spreads = np.sqrt(weights @ features**2)
    features = np.column_stack([np.ones(len(weights)), features / np.where(spreads > 0, spreads, 1)])
    return features, [_INTERCEPT, *(term.parent for term in local.terms for _ in range(term.width))]


def _lost_weights(local: HasPredictor, parent: Name) -> int:
    return free_weights([term for term in local.terms if term.parent == parent]) - 1
