"""The local model of a variable that has states: a table or a logistic regression, whichever the data favour."""

import math
from collections.abc import Sequence

import numpy as np

from pgmstudy.learn.regressions.ridge import logistic_weights
from pgmstudy.learn.regressions.training import Training
from pgmstudy.limits import require_within
from pgmstudy.networks.local import Logistic, Table
from pgmstudy.tables.coding import Name
from pgmstudy.tables.scales import CLEAR_GAIN

_ROWS_FOR_A_CELL = 100  # with this many, a regression could gain at most 0.005 nats a row
_MOST_CELLS = 2e7  # in the features of one regression, which takes a sample of any more rows
_MOST_CURVATURES, _ADVICE = 5e7, "Give it fewer parents, or group their states or its own."


def fit_discrete(rows: Training, name: Name, parents: Sequence[Name], curved: bool) -> Table | Logistic:
    shape = [len(rows.states[member]) for member in (*parents, name)]
    if shape[-1] == 1 and (curved or len(parents) > 1 or not all(shape)):
        return Logistic(rows.states[name], tuple(rows.terms(parents)), np.zeros((rows.width(parents), 1)))
    if not all(shape) or (len(parents) > 1 and (curved or math.prod(shape) > 10 * len(rows))):
        return _logistic(rows, name, parents, curved)[0]
    cells = np.ravel_multi_index([rows.columns[member].astype(np.intp) for member in (*parents, name)], shape)
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    if len(parents) > 1 and counts.size * _ROWS_FOR_A_CELL > len(rows):
        logistic, expected = _logistic(rows, name, parents, curved)
        if expected > _left_out_score(counts, rows.pseudo_count or 1.0) + CLEAR_GAIN:
            return logistic
    smoothed = counts + np.where(counts.any(axis=-1, keepdims=True), rows.pseudo_count, 1.0)
    return Table(rows.states[name], tuple(parents), smoothed / smoothed.sum(axis=-1, keepdims=True))


def _logistic(rows: Training, name: Name, parents: Sequence[Name], curved: bool) -> tuple[Logistic, float]:
    """Also the log-likelihood to be expected of as many new rows, by Akaike's rule."""
    terms, states = rows.curved_terms(parents) if curved else rows.terms(parents), rows.states[name]
    width = sum(term.width for term in terms)
    require_within(f"The regression of {str(name)!r}", width**2 * len(states), _MOST_CURVATURES, "products", _ADVICE)
    used = rows.at_most(_MOST_CELLS / (len(states) + width))
    basis = used.basis(terms)
    found = logistic_weights(basis, used.columns[name].astype(np.intp), len(states))
    model = Logistic(states, basis.terms, basis.to_terms @ found.weights)
    expected = model.log_density(used.columns[name], used.columns).sum() - found.size
    return model, float(expected) * len(rows) / len(used)


def _left_out_score(counts: np.ndarray, pseudo_count: float) -> float:
    """The sum over the rows of the log-probability that a table of all the other rows gives each."""
    others = np.maximum(counts - 1, 0) + pseudo_count
    totals = np.maximum(counts.sum(axis=-1, keepdims=True) - 1, 0) + pseudo_count * counts.shape[-1]
    return float(np.sum(counts * np.log(others / totals)))
