"""A variable's distribution given its parents: a table, a logistic regression or a Gaussian regression.

They take `Columns`: for each variable an array of numbers, or of the positions of states, without gaps. Arrays of
different shapes are broadcast, so that one call can try each row with many values of a variable. A caller that has the
linear `predictor` already passes it, and then needs only the columns of the `strata`.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol, TypeAlias

import numpy as np
from scipy.interpolate import BSpline

from pgmstudy.engine.gaussian.conditioning import log_normal
from pgmstudy.tables.coding import Name
from pgmstudy.tables.scales import Grid, Scale, log_normal_mass
from pgmstudy.tables.states import State

Columns: TypeAlias = Mapping[Name, np.ndarray]
Predictor: TypeAlias = np.ndarray | None


class LocalModel(Protocol):
    @property
    def states(self) -> tuple[State, ...]:
        """Empty for a measurement."""

    @property
    def parents(self) -> tuple[Name, ...]: ...

    @property
    def strata(self) -> tuple[Name, ...]:
        """The parents whose states choose among its distributions."""

    @property
    def terms(self) -> tuple["Term", ...]: ...

    @property
    def coefficients(self) -> np.ndarray:
        """Of the linear predictor, as (1 + features) x outputs."""

    @property
    def n_parameters(self) -> int: ...

    def log_density(self, values: np.ndarray, columns: Columns, predictor: Predictor = None) -> np.ndarray:
        """ln of the probability of a state, or of the density at a number."""

    def draw(
        self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator, predictor: Predictor = None
    ) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Term:
    """How a parent enters a regression: by an indicator of each state, as a number, or through cubic splines.

    A number first goes through any `scale`. Splines are level beyond their outer `knots`.
    """

    parent: Name
    n_states: int = 0
    scale: Scale | None = None
    knots: np.ndarray | None = None

    @cached_property
    def key(self) -> Hashable:
        """The same for terms with the same features."""
        arrays = (self.knots, *(() if self.scale is None else (self.scale.knots, self.scale.scores, self.scale.rates)))
        return self.parent, *(None if array is None else array.tobytes() for array in arrays)

    @property
    def width(self) -> int:
        return self.n_states or (1 if self.knots is None else len(self.knots) + 2)

    @property
    def is_linear(self) -> bool:
        """Whether it is the parent's own number."""
        return not self.n_states and self.scale is None and self.knots is None

    def effect(self, columns: Columns, weights: np.ndarray) -> np.ndarray:
        """Its features times `weights`, which is width x outputs. The outputs are the last axis."""
        values = np.asarray(columns[self.parent])
        if self.n_states:
            return weights[values.astype(np.intp)]
        values = values if self.scale is None else self.scale(values)
        if self.knots is None:
            return values[..., None] * weights[0]
        return BSpline(np.pad(self.knots, 3, "edge"), weights, 3)(np.clip(values, self.knots[0], self.knots[-1]))

    def features(self, columns: Columns) -> np.ndarray:
        return self.effect(columns, np.eye(self.width))


def linear_predictor(terms: Sequence[Term], weights: np.ndarray, columns: Columns) -> np.ndarray:
    """`weights` has a row for the intercept and then one for each feature, and a column for each output."""
    return sum((term.effect(columns, own) for term, own in spans(terms, weights)), weights[0])


def spans(terms: Sequence[Term], weights: np.ndarray) -> Iterator[tuple[Term, np.ndarray]]:
    """Each term with its rows of the weights."""
    stop = 1
    for term in terms:
        start, stop = stop, stop + term.width
        yield term, weights[start:stop]


class _Discrete:
    def log_probabilities(self, columns: Columns, predictor: Predictor = None) -> np.ndarray:
        """With the states as the last axis."""
        raise NotImplementedError

    def log_density(self, values: np.ndarray, columns: Columns, predictor: Predictor = None) -> np.ndarray:
        return _picked(self.log_probabilities(columns, predictor), values)

    def draw(
        self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator, predictor: Predictor = None
    ) -> np.ndarray:
        through = np.exp(self.log_probabilities(columns, predictor)).cumsum(axis=-1)
        return (rng.random((*shape, 1)) * through[..., -1:] >= through[..., :-1]).sum(axis=-1).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Table(_Discrete):
    """`probabilities` has an axis for each parent, all of which have states, and then one for its own."""

    states: tuple[State, ...]
    parents: tuple[Name, ...]
    probabilities: np.ndarray
    terms: ClassVar[tuple[Term, ...]] = ()
    coefficients: ClassVar[np.ndarray] = np.zeros((1, 0))

    @property
    def strata(self) -> tuple[Name, ...]:
        return self.parents

    @property
    def n_parameters(self) -> int:
        return self.probabilities.size // len(self.states) * (len(self.states) - 1)

    def log_probabilities(self, columns: Columns, predictor: Predictor = None) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities[_positions(self.parents, columns)])

    def log_density(self, values: np.ndarray, columns: Columns, predictor: Predictor = None) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities[*_positions(self.parents, columns), np.asarray(values).astype(np.intp)])


@dataclass(frozen=True, eq=False)
class Logistic(_Discrete):
    """The softmax of a linear predictor. `weights` is (1 + features) x states.

    `gap_weights`, as parents x states, are added to the logs of a prediction for a row in which that cell is empty.
    """

    states: tuple[State, ...]
    terms: tuple[Term, ...]
    weights: np.ndarray
    gap_weights: np.ndarray | None = None
    strata: ClassVar[tuple[Name, ...]] = ()

    @property
    def coefficients(self) -> np.ndarray:
        return self.weights

    @property
    def parents(self) -> tuple[Name, ...]:
        return tuple(dict.fromkeys(term.parent for term in self.terms))

    @property
    def n_parameters(self) -> int:
        return free_weights(self.terms) * (len(self.states) - 1)

    def log_probabilities(self, columns: Columns, predictor: Predictor = None) -> np.ndarray:
        logits = linear_predictor(self.terms, self.weights, columns) if predictor is None else predictor
        logits = logits - logits.max(axis=-1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Gaussian:
    """The number, after any `scale`, is normal around a linear predictor.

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
    states: tuple[State, ...] = ()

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
        return np.arange(self.deviations.size).reshape(self.deviations.shape)[_positions(self.strata, columns)]

    def moments(self, columns: Columns, predictor: Predictor = None) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation, after any scale."""
        means = linear_predictor(self.terms, self.coefficients, columns) if predictor is None else predictor
        stratum = self.stratum(columns)
        return _picked(means, stratum) if self.strata else means[..., 0], self.deviations.ravel()[stratum]

    def cell_scores(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges of each number's cell, after any scale. Without a grid both are the number."""
        low, high = (values, values) if self.grid is None else self.grid.cells(values)
        return (low, high) if self.scale is None else (self.scale(low), self.scale(high))

    def log_density(self, values: np.ndarray, columns: Columns, predictor: Predictor = None) -> np.ndarray:
        mean, deviation = self.moments(columns, predictor)
        if self.grid is None:
            return log_normal(values, mean, deviation)
        low, high = self.cell_scores(values)
        return log_normal_mass((low - mean) / deviation, (high - mean) / deviation) - math.log(self.grid.step)

    def draw(
        self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator, predictor: Predictor = None
    ) -> np.ndarray:
        mean, deviation = self.moments(columns, predictor)
        return self.numbers(mean + deviation * rng.standard_normal(shape))

    def numbers(self, scores: np.ndarray) -> np.ndarray:
        """From after the scale back to what would be recorded."""
        values = scores if self.scale is None else self.scale.inverse(scores)
        return values if self.grid is None else self.grid.snapped(values)


def _positions(names: Sequence[Name], columns: Columns) -> tuple[np.ndarray, ...]:
    return tuple(np.asarray(columns[name]).astype(np.intp) for name in names)


def _picked(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """One entry of the last axis, with the other axes broadcast against `positions`."""
    if table.shape[-1] == 2:  # several times as fast
        return np.where(positions == 0, table[..., 0], table[..., 1])
    shape = np.broadcast_shapes(table.shape[:-1], np.shape(positions))
    places = np.broadcast_to(np.asarray(positions).astype(np.intp), shape)[..., None]
    return np.take_along_axis(np.broadcast_to(table, (*shape, table.shape[-1])), places, axis=-1)[..., 0]


def free_weights(terms: Sequence[Term]) -> int:
    """Indicators and splines each sum to one, which the intercept covers already."""
    return 1 + sum(term.width - (term.n_states > 0 or term.knots is not None) for term in terms)
