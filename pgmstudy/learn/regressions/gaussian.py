"""The local model of a measurement: a Gaussian regression, in the form that the data favour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pgmstudy.learn.regressions.basis import Basis
from pgmstudy.learn.regressions.ridge import LeastSquares, Solution
from pgmstudy.learn.regressions.training import Training
from pgmstudy.networks.local import Gaussian
from pgmstudy.tables.coding import Name
from pgmstudy.tables.scales import CLEAR_GAIN, log_normal_mass, scale_penalty

_ROWS_FOR_A_PARAMETER = 10  # with this many, each combination of the parents' states has its own regression
_SPARE_ROWS = 5  # beyond its weights, without which a stratum takes the regression of all rows
_MOST_CHOOSING_ROWS, _MOST_CELLS = 2_000, 2e7
_WIDE_CELL, _MOST_STEPS = 0.25, 25


@dataclass(frozen=True)
class _Form:
    strata: tuple[Name, ...]
    scaled: bool = False
    scaled_parents: bool = False


def fit_gaussian(rows: Training, name: Name, parents: Sequence[Name], curved: bool) -> Gaussian:
    form = _best_form(rows.at_most(_MOST_CHOOSING_ROWS), len(rows), name, parents, curved)
    return _fit(rows.at_most(_MOST_CELLS / rows.width(parents) / (1 + 9 * curved)), name, parents, curved, form)[0]


def _best_form(rows: Training, n_rows: int, name: Name, parents: Sequence[Name], curved: bool) -> _Form:
    """Scales and then strata, each by its penalised likelihood on a sample of the `n_rows`."""
    tried = cache(partial(_tried, rows, name, parents, curved))
    discrete = tuple(parent for parent in parents if rows.states[parent])
    can_scale = [False, True][: 1 + (name in rows.scales)]
    can_scale_parents = [False, True][: 1 + (not curved and any(parent in rows.scales for parent in parents))]

    def room(strata: tuple[Name, ...]) -> float:
        n_weights = rows.width([parent for parent in parents if parent not in strata]) + 1
        return n_rows / n_weights / math.prod(len(rows.states[parent]) for parent in strata)

    def best(forms: list[_Form]) -> _Form:
        return max(forms, key=lambda form: tried(form)[0]) if len(forms) > 1 else forms[0]

    def best_scales(strata: tuple[Name, ...]) -> _Form:
        return best([_Form(strata, own, theirs) for own in can_scale for theirs in can_scale_parents])

    if not discrete or (not rows.shrunk and room(discrete) >= _ROWS_FOR_A_PARAMETER):
        return best_scales(discrete)
    form = best_scales(())
    singles = [parent for parent in discrete if room((parent,)) >= _ROWS_FOR_A_PARAMETER / 2]
    likeliest = sorted(singles, key=lambda parent: -_unevenness(tried(form)[1], rows.columns[parent]))[:1]
    options = [(), tuple(likeliest), discrete * (room(discrete) >= _ROWS_FOR_A_PARAMETER / 2)]
    form = best([replace(form, strata=strata) for strata in dict.fromkeys(options)])
    # Groups can pass for skew, so the scale must earn its place again beside them.
    return best([form, _Form(form.strata)]) if form.strata else form


def _tried(rows: Training, name: Name, parents: Sequence[Name], curved: bool, form: _Form) -> tuple[float, np.ndarray]:
    """The penalised log-likelihood, and the residuals."""
    model, size = _fit(rows, name, parents, curved, form, n_steps=2)
    (mean, deviation), ends = model.moments(rows.columns), rows.grids[name].cells(rows.columns[name])
    low, high = ((end if model.scale is None else model.scale(end)) - mean for end in ends)
    for_scales = (scale_penalty(rows.scales[name], len(rows)) if form.scaled else 0) + CLEAR_GAIN * form.scaled_parents
    fit = float(log_normal_mass(low / deviation, high / deviation).sum())
    return fit - size * math.log(len(rows)) / 2 - for_scales, (low + high) / 2


def _unevenness(residuals: np.ndarray, states: np.ndarray) -> float:
    """What a variance for each state would gain, up to a constant. It picks the one parent to try as strata."""
    counts, squares = (np.bincount(states.astype(np.intp), each) for each in (None, residuals**2))
    return -float(counts @ np.log((squares + squares.sum() / counts.sum() + 1e-300) / (counts + 1)))


def _fit(
    rows: Training, name: Name, parents: Sequence[Name], curved: bool, form: _Form, n_steps: int = _MOST_STEPS
) -> tuple[Gaussian, float]:
    """Also its effective number of parameters."""
    others = [parent for parent in parents if parent not in form.strata]
    basis = rows.basis(rows.curved_terms(others) if curved else rows.terms(others, form.scaled_parents))
    grid, values, width = rows.grids[name], rows.columns[name], basis.matrix.shape[1]
    scale = rows.scales[name] if form.scaled else None
    low, high = map(scale, grid.cells(values)) if scale else (values, values)
    penalised = rows.shrunk or any(term.n_states for term in basis.terms) or len(rows) <= width + 1

    def regress(part: np.ndarray | slice) -> tuple[Solution, float]:
        return _regress(basis.matrix[part], basis if penalised else None, low[part], high[part], n_steps)

    shape = tuple(len(rows.states[parent]) for parent in form.strata)
    stratum_of = np.ravel_multi_index([rows.columns[p].astype(np.intp) for p in form.strata], shape) if shape else 0
    pooled = cache(lambda: regress(slice(None)))
    parts = (np.flatnonzero(stratum_of == stratum) for stratum in range(math.prod(shape)))
    found = [regress(part) if len(part) >= width + _SPARE_ROWS else pooled() for part in parts]
    weights = basis.to_terms @ np.column_stack([solution.weights for solution, _ in found])
    # Rounding alone leaves this much unexplained, so a column that repeats its parent cannot earn without bound.
    least = float(np.min(high - low) if scale else grid.step) / math.sqrt(12)
    deviations = np.maximum(np.sqrt([variance for _, variance in found]), least).reshape(shape)
    model = Gaussian(basis.terms, weights.reshape(-1, *shape), deviations, form.strata, scale, grid if scale else None)
    return model, sum(solution.size + 1 for solution, _ in found)


def _regress(
    matrix: np.ndarray, basis: Basis | None, low: np.ndarray, high: np.ndarray, n_steps: int
) -> tuple[Solution, float]:
    """For a response known to lie between `low` and `high`. Many ties make that a wide range, which takes EM."""
    squares, wide = LeastSquares(matrix, basis), np.flatnonzero(high - low > _WIDE_CELL)
    response, variances = (low + high) / 2, (high - low) ** 2 / 12
    mean, variance = np.zeros(len(wide)), 1.0
    for step in range(n_steps if len(wide) else 1):
        response[wide], variances[wide] = _within(low[wide], high[wide], mean, math.sqrt(variance))
        before, (solution, variance) = mean, squares.solve(response, variances.sum(), *[1] * (step > 0))
        mean = (matrix @ solution.weights)[wide]
        if np.square(mean - before).sum() < 1e-4 * len(matrix) * variance and step:
            break
    # New rows also meet the error of the weights.
    return solution, variance * (1 if basis is None else len(matrix) / max(len(matrix) - solution.size, 1))


def _within(low: np.ndarray, high: np.ndarray, mean: np.ndarray, deviation: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of a normal variable, given that it lies in the range."""
    a, b = (low - mean) / deviation, (high - mean) / deviation
    at_a, at_b = np.exp(-(np.square([a, b]) + math.log(2 * math.pi)) / 2 - log_normal_mass(a, b))
    spread = np.clip(1 + a * at_a - b * at_b - (at_a - at_b) ** 2, 0, 1)
    return np.clip(mean + deviation * (at_a - at_b), low, high), deviation**2 * spread
