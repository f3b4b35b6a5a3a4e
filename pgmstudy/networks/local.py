"""A variable's distribution given its parents: a table, a logistic regression or a Gaussian regression.

They take `Columns`: for each variable an array of numbers, or of the positions of states, without gaps. Arrays of
different shapes are broadcast, so that one call can try each row with many values of a variable.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import log_softmax

from pgmstudy.tables.coding import Name
from pgmstudy.tables.scales import Grid, Scale, log_normal_mass
from pgmstudy.tables.states import State

Columns: TypeAlias = Mapping[Name, np.ndarray]


class LocalModel(Protocol):
    @property
    def states(self) -> tuple[State, ...]:
        """Empty for a measurement."""

    @property
    def parents(self) -> tuple[Name, ...]: ...

    @property
    def n_parameters(self) -> int: ...

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        """ln of the probability of a state, or of the density at a number."""

    def draw(self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Term:
    """How a parent enters a regression: by an indicator of each state, as a number, or through cubic splines.

    A number first goes through any `scale`. Splines are level beyond their outer `knots`.
    """

    parent: Name
    n_states: int = 0
    scale: Scale | None = None
    knots: np.ndarray | None = None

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
    total, start = weights[0], 1
    for term in terms:
        total = total + term.effect(columns, weights[start : start + term.width])
        start += term.width
    return total


class _Discrete:
    def log_probabilities(self, columns: Columns) -> np.ndarray:
        """With the states as the last axis."""
        raise NotImplementedError

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        return _picked(self.log_probabilities(columns), values)

    def draw(self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        through = np.exp(self.log_probabilities(columns)).cumsum(axis=-1)
        return (rng.random((*shape, 1)) >= through[..., :-1]).sum(axis=-1).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Table(_Discrete):
    """`probabilities` has an axis for each parent, all of which have states, and then one for its own."""

    states: tuple[State, ...]
    parents: tuple[Name, ...]
    probabilities: np.ndarray

    @property
    def n_parameters(self) -> int:
        return self.probabilities.size // len(self.states) * (len(self.states) - 1)

    def log_probabilities(self, columns: Columns) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities)[_positions(self.parents, columns)]


@dataclass(frozen=True, eq=False)
class Logistic(_Discrete):
    """The softmax of a linear predictor. `weights` is (1 + features) x states."""

    states: tuple[State, ...]
    terms: tuple[Term, ...]
    weights: np.ndarray

    @property
    def parents(self) -> tuple[Name, ...]:
        return tuple(dict.fromkeys(term.parent for term in self.terms))

    @property
    def n_parameters(self) -> int:
        return _free_weights(self.terms) * (len(self.states) - 1)

    def log_probabilities(self, columns: Columns) -> np.ndarray:
        return log_softmax(linear_predictor(self.terms, self.weights, columns), axis=-1)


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
        return (_free_weights(self.terms) + 1) * self.deviations.size + knots

    def moments(self, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation, after any scale."""
        means = linear_predictor(self.terms, self.weights.reshape(len(self.weights), -1), columns)
        stratum = np.arange(self.deviations.size).reshape(self.deviations.shape)[_positions(self.strata, columns)]
        return _picked(means, stratum), self.deviations.ravel()[stratum]

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        mean, deviation = self.moments(columns)
        if self.grid is None:
            return -(((values - mean) / deviation) ** 2 + math.log(2 * math.pi)) / 2 - np.log(deviation)
        low, high = (edge if self.scale is None else self.scale(edge) for edge in self.grid.cells(values))
        return log_normal_mass((low - mean) / deviation, (high - mean) / deviation) - math.log(self.grid.step)

    def draw(self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        mean, deviation = self.moments(columns)
        return self.numbers(mean + deviation * rng.standard_normal(shape))

    def numbers(self, scores: np.ndarray) -> np.ndarray:
        """From after the scale back to what would be recorded."""
        values = scores if self.scale is None else self.scale.inverse(scores)
        return values if self.grid is None else self.grid.snapped(values)


def _positions(names: Sequence[Name], columns: Columns) -> tuple[np.ndarray, ...]:
    return tuple(np.asarray(columns[name]).astype(np.intp) for name in names)


def _picked(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """One entry of the last axis, with the other axes broadcast against `positions`."""
    shape = np.broadcast_shapes(table.shape[:-1], np.shape(positions))
    places = np.broadcast_to(np.asarray(positions).astype(np.intp), shape)[..., None]
    return np.take_along_axis(np.broadcast_to(table, (*shape, table.shape[-1])), places, axis=-1)[..., 0]


def _free_weights(terms: Sequence[Term]) -> int:
    """Indicators and splines each sum to one, which the intercept covers already."""
    return 1 + sum(term.width - (term.n_states > 0 or term.knots is not None) for term in terms)
