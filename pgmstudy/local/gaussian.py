"""A Gaussian regression for a measurement, fitted in the form that the data favour."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtri

from pgmstudy.engine.gaussian.conditioning import log_normal
from pgmstudy.local.checks import check_array, check_scale, checked_axes, require
from pgmstudy.local.protocol import Change, Columns
from pgmstudy.local.regression import MOST_DESIGN_CELLS, MOST_ROUNDS, Design, NormalRegression
from pgmstudy.local.serialising import Reader, Writer
from pgmstudy.local.states import pick, positions
from pgmstudy.local.terms import Term, free_weights, linear_predictor, n_weights, read_terms, rearranged_terms
from pgmstudy.local.training import Training
from pgmstudy.tables.scales import CLEAR_GAIN, Grid, Scale, log_normal_mass, scale_penalty
from pgmstudy.tables.states import Name, State
from pgmstudy.tables.suspects import suspect_cells

_CASES_FOR_A_PARAMETER = 10  # with this many, each combination of the parents' states has its own regression
_SPARE_CASES = 5  # beyond its weights, without which a stratum takes the regression of all rows
_MOST_CHOOSING_CASES = 2_000
_WIDE_CELL = 0.25
_MOST_EM_STEPS = 25
_MOST_LOSS = 20.0  # nats in one row
_SHARES = (np.arange(64) + 0.5) / 64


@dataclass(frozen=True, eq=False)
class Gaussian:
    """The number's score, which is the number after any `scale`, is normal around a linear predictor.

    Each combination of the states of the `strata` has its own regression: `deviations` has an axis for each of them,
    and `weights` is (1 + features) x those axes. With a `grid`, which a scale needs, the density at a number is the
    probability of its cell over the cell's width. That is level within a cell, and integrates to one.
    """

    terms: tuple[Term, ...]
    weights: np.ndarray
    deviations: np.ndarray
    strata: tuple[Name, ...] = ()
    scale: Scale | None = None
    grid: Grid | None = None
    kind: ClassVar[str] = "gaussian"
    states: ClassVar[tuple[State, ...]] = ()
    has_zeros: ClassVar[bool] = False

    @staticmethod
    def can_model(rows: Training, name: Name, parents: Sequence[Name]) -> bool:
        return not rows.states[name]

    @classmethod
    def fit(cls, rows: Training, name: Name, parents: Sequence[Name]) -> "Gaussian":
        return _fit_robustly(rows, name, parents)[0]

    @classmethod
    def fit_and_score(cls, rows: Training, name: Name, parents: Sequence[Name]) -> tuple["Gaussian", float]:
        """The score is the log-likelihood to be expected of as many new cases, by Akaike's rule."""
        model, degrees_of_freedom = _fit_robustly(rows, name, parents)
        logs = replace(model, grid=rows.grids[name]).log_density(rows.columns[name], rows.columns)
        return model, float(rows.weights @ np.maximum(logs, np.median(logs) - _MOST_LOSS)) - degrees_of_freedom

    @property
    def parents(self) -> tuple[Name, ...]:
        return tuple(dict.fromkeys([*self.strata, *(term.parent for term in self.terms)]))

    @property
    def n_parameters(self) -> int:
        knots = 0 if self.scale is None else len(self.scale.knots)
        return (free_weights(self.terms) + 1) * self.deviations.size + knots

    @property
    def coefficients(self) -> np.ndarray:
        return self.weights.reshape(len(self.weights), -1)

    def stratum(self, columns: Columns) -> np.ndarray:
        return np.arange(self.deviations.size).reshape(self.deviations.shape)[positions(self.strata, columns)]

    def moments(self, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of the score."""
        means = linear_predictor(self.terms, self.coefficients, columns)
        stratum = self.stratum(columns)
        mean = pick(means, stratum) if self.strata else means[..., 0]
        return mean, self.deviations.ravel()[stratum]

    def cell_scores(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the edges of each number's cell. Without a grid both are the number."""
        low, high = (values, values) if self.grid is None else self.grid.cells(values)
        return (low, high) if self.scale is None else (self.scale(low), self.scale(high))

    def numbers(self, scores: np.ndarray) -> np.ndarray:
        """From scores back to what would be recorded."""
        values = scores if self.scale is None else self.scale.inverse(scores)
        return values if self.grid is None else self.grid.snapped(values)

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        mean, deviation = self.moments(columns)
        if self.grid is None:
            return log_normal(values, mean, deviation)
        low, high = self.cell_scores(values)
        return log_normal_mass((low - mean) / deviation, (high - mean) / deviation) - math.log(self.grid.step)

    def draw(self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        mean, deviation = self.moments(columns)
        return self.numbers(mean + deviation * rng.standard_normal(shape))

    def mean(self, columns: Columns, n_rows: int) -> np.ndarray:
        """Of the number itself, and not of its score."""
        mean, deviation = (np.broadcast_to(moment, n_rows) for moment in self.moments(columns))
        if self.scale is None:
            return mean
        return self.numbers(mean[:, None] + deviation[:, None] * ndtri(_SHARES)).mean(axis=1)

    def rounded_if_sharp(self, grid: Grid) -> Self:
        return replace(self, grid=grid) if self.grid is None and self.deviations.min() < grid.step else self

    def check(self, cards: Mapping[Name, int]) -> None:
        for term in self.terms:
            term.check(cards)
        strata = checked_axes(self.strata, cards)
        check_array("weights", self.weights, (n_weights(self.terms), *strata))
        check_array("standard deviations", self.deviations, strata)
        require(self.deviations.min() > 1e-150, f"it has the standard deviation {self.deviations.min()}")
        if self.scale is not None:
            check_scale(self.scale)
            require(self.grid is not None, "it has a scale but no grid")
        if self.grid is not None:
            check_array("grid", np.array([self.grid.origin, self.grid.step]), (2,))
            require(self.grid.step > 0, f"its grid has the step {self.grid.step}")

    def rearranged(self, own: Change, changes: Mapping[Name, Change]) -> Self:
        terms, rows = rearranged_terms(self.terms, changes)
        axes = [changes[parent].picks for parent in self.strata]
        strata = tuple(changes[parent].name for parent in self.strata)
        weights = self.weights[np.ix_(rows, *axes)]
        return replace(self, terms=terms, weights=weights, deviations=self.deviations[np.ix_(*axes)], strata=strata)

    def to_dict(self, writer: Writer) -> dict[str, Any]:
        return {
            "strata": writer.variables(self.strata),
            "terms": [term.to_dict(writer) for term in self.terms],
            "weights": self.weights.tolist(),
            "deviations": self.deviations.tolist(),
            "scale": writer.scale(self.scale),
            "grid": writer.grid(self.grid),
        }

    @classmethod
    def from_dict(cls, reader: Reader) -> Self:
        weights = reader.numbers("weights")
        deviations = reader.numbers("deviations")
        return cls(read_terms(reader), weights, deviations, reader.variables("strata"), reader.scale(), reader.grid())


@dataclass(frozen=True)
class _Form:
    strata: tuple[Name, ...]
    scaled: bool = False
    scaled_parents: bool = False


def _fit_robustly(rows: Training, name: Name, parents: Sequence[Name]) -> tuple[Gaussian, float]:
    """A penalised fit is made again without any row that breaks a close relation, and would alone set its spread."""

    def fit(rows: Training) -> tuple[Gaussian, float]:
        form = _best_form(rows.sample(_MOST_CHOOSING_CASES), rows.n_cases, name, parents)
        return _fit_form(rows, name, parents, form, _MOST_EM_STEPS)

    rows = rows.within_memory(MOST_DESIGN_CELLS / rows.width(parents) / (10 if rows.splines else 1))
    model, degrees_of_freedom = fit(rows)
    if rows.shrunk and parents:
        mean, _ = model.moments(rows.columns)
        residuals = np.clip(mean, *model.cell_scores(rows.columns[name])) - mean
        if len(suspects := suspect_cells(residuals, rows.weights)):
            return fit(rows.take(np.delete(np.arange(len(rows)), suspects)))
    return model, degrees_of_freedom


def _best_form(sample: Training, n_cases: float, name: Name, parents: Sequence[Name]) -> _Form:
    """Scales and then strata, each by its penalised likelihood on a sample of the `n_cases`."""
    scored = cache(partial(_score_form, sample, name, parents))
    discrete = tuple(parent for parent in parents if sample.states[parent])
    can_scale_parents = not sample.splines and any(parent in sample.scales for parent in parents)
    own_options = (False, True) if name in sample.scales else (False,)
    parent_options = (False, True) if can_scale_parents else (False,)

    def cases_per_parameter(strata: tuple[Name, ...]) -> float:
        per_stratum = sample.width([parent for parent in parents if parent not in strata]) + 1
        return n_cases / per_stratum / math.prod(len(sample.states[parent]) for parent in strata)

    def best(forms: list[_Form]) -> _Form:
        return max(forms, key=lambda form: scored(form)[0]) if len(forms) > 1 else forms[0]

    def best_scales(strata: tuple[Name, ...]) -> _Form:
        return best([_Form(strata, own, theirs) for own in own_options for theirs in parent_options])

    if not discrete or (not sample.shrunk and cases_per_parameter(discrete) >= _CASES_FOR_A_PARAMETER):
        return best_scales(discrete)
    form = best_scales(())
    options: list[tuple[Name, ...]] = [()]
    if singles := [parent for parent in discrete if cases_per_parameter((parent,)) >= _CASES_FOR_A_PARAMETER / 2]:
        residuals = scored(form)[1]
        options.append((max(singles, key=lambda parent: _heteroscedasticity(sample, residuals, parent)),))
    if discrete not in options and cases_per_parameter(discrete) >= _CASES_FOR_A_PARAMETER / 2:
        options.append(discrete)
    form = best([replace(form, strata=strata) for strata in options])
    # Groups can pass for skew, so the scale must earn its place again beside them.
    return best([form, _Form(form.strata)]) if form.strata else form


def _score_form(rows: Training, name: Name, parents: Sequence[Name], form: _Form) -> tuple[float, np.ndarray]:
    """The penalised log-likelihood, and the residuals."""
    model, degrees_of_freedom = _fit_form(rows, name, parents, form, n_steps=2)
    mean, deviation = model.moments(rows.columns)
    low, high = replace(model, grid=rows.grids[name]).cell_scores(rows.columns[name])
    log_likelihood = float(rows.weights @ log_normal_mass((low - mean) / deviation, (high - mean) / deviation))
    penalty = degrees_of_freedom * math.log(rows.n_cases) / 2
    if form.scaled:
        penalty += scale_penalty(rows.scales[name], round(rows.n_cases))
    if form.scaled_parents:
        penalty += CLEAR_GAIN
    return log_likelihood - penalty, (low + high) / 2 - mean


def _heteroscedasticity(rows: Training, residuals: np.ndarray, parent: Name) -> float:
    """What a variance for each of the parent's states would gain, up to a constant."""
    states = rows.columns[parent].astype(np.intp)
    counts = np.bincount(states, rows.weights)
    squares = np.bincount(states, rows.weights * residuals**2)
    pooled_variance = squares.sum() / counts.sum()
    return -float(counts @ np.log((squares + pooled_variance + 1e-300) / (counts + 1)))


def _fit_form(rows: Training, name: Name, parents: Sequence[Name], form: _Form, n_steps: int) -> tuple[Gaussian, float]:
    """Also its effective number of parameters."""
    others = [parent for parent in parents if parent not in form.strata]
    design = Design.of(rows.terms(others, form.scaled_parents), rows)
    width = design.matrix.shape[1]
    grid = rows.grids[name]
    values = rows.columns[name]
    scale = rows.scales[name] if form.scaled else None
    low, high = map(scale, grid.cells(values)) if scale else (values, values)
    is_collinear = any(term.width > 1 or term.n_states for term in design.terms) or rows.n_cases <= width + 1
    penalised = rows.shrunk or is_collinear

    def regress(part: np.ndarray | slice) -> NormalRegression:
        return _censored_regression(design.take(part), penalised, low[part], high[part], n_steps)

    shape = tuple(len(rows.states[parent]) for parent in form.strata)
    pooled = cache(lambda: regress(slice(None)))
    if form.strata:
        stratum_of = np.ravel_multi_index(positions(form.strata, rows.columns), shape)
        parts = (np.flatnonzero(stratum_of == stratum) for stratum in range(math.prod(shape)))
        fits = [regress(part) if rows.weights[part].sum() >= width + _SPARE_CASES else pooled() for part in parts]
    else:
        fits = [pooled()]
    weights = design.to_terms @ np.column_stack([fit.coef for fit in fits])
    # Rounding alone leaves this much unexplained, so a column that repeats its parent cannot earn without bound.
    least = float(np.min(high - low) if scale else grid.step) / math.sqrt(12)
    deviations = np.maximum(np.sqrt([fit.predictive_variance for fit in fits]), least).reshape(shape)
    model = Gaussian(design.terms, weights.reshape(-1, *shape), deviations, form.strata, scale, grid if scale else None)
    return model, sum(fit.degrees_of_freedom + 1 for fit in fits)


def _censored_regression(
    design: Design, penalised: bool, low: np.ndarray, high: np.ndarray, n_steps: int
) -> NormalRegression:
    """For a response known to lie between `low` and `high`. Many ties make that a wide range, which takes EM."""
    regression = NormalRegression(design, penalised)
    wide = np.flatnonzero(high - low > _WIDE_CELL)
    response = (low + high) / 2
    variances = (high - low) ** 2 / 12
    mean = np.zeros(len(wide))
    for step in range(n_steps if len(wide) else 1):
        response[wide], variances[wide] = _truncated_moments(
            low[wide], high[wide], mean, math.sqrt(regression.variance)
        )
        regression.fit(response, design.sample_weight @ variances, 1 if step else MOST_ROUNDS)
        previous = mean
        mean = (design.matrix @ regression.coef)[wide]
        change = design.sample_weight[wide] @ np.square(mean - previous)
        if step and change < 1e-4 * regression.n_cases * regression.variance:
            break
    return regression


def _truncated_moments(
    low: np.ndarray, high: np.ndarray, mean: np.ndarray, deviation: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of a normal variable, given that it lies in the range."""
    a = (low - mean) / deviation
    b = (high - mean) / deviation
    at_a, at_b = np.exp(-(np.square([a, b]) + math.log(2 * math.pi)) / 2 - log_normal_mass(a, b))
    spread = np.clip(1 + a * at_a - b * at_b - (at_a - at_b) ** 2, 0, 1)
    return np.clip(mean + deviation * (at_a - at_b), low, high), deviation**2 * spread
