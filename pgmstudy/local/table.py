"""A table of probabilities, for a variable that has states and whose parents all have states."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from pgmstudy.limits import MAX_MODEL_CELLS, require_within
from pgmstudy.local.checks import check_array, checked_axes, require
from pgmstudy.local.protocol import Change, Columns
from pgmstudy.local.serialising import Reader, Writer
from pgmstudy.local.states import draw_states, positions
from pgmstudy.local.training import Training
from pgmstudy.tables.states import Name, State

_SUM_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class ProbabilityTable:
    """`probabilities` has an axis for each parent, and then one for its own states."""

    states: tuple[State, ...]
    parents: tuple[Name, ...]
    probabilities: np.ndarray
    kind: ClassVar[str] = "table"

    @staticmethod
    def can_model(rows: Training, name: Name, parents: Sequence[Name]) -> bool:
        return all(rows.states[member] for member in (*parents, name))

    @classmethod
    def fit(cls, rows: Training, name: Name, parents: Sequence[Name]) -> Self:
        counts = _counts(rows, name, parents)
        smoothed = counts + np.where(counts.any(axis=-1, keepdims=True), rows.pseudo_count, 1.0)
        return cls(rows.states[name], tuple(parents), smoothed / smoothed.sum(axis=-1, keepdims=True))

    @property
    def n_parameters(self) -> int:
        return self.probabilities.size // len(self.states) * (len(self.states) - 1)

    @property
    def has_zeros(self) -> bool:
        return not self.probabilities.all()

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities[*positions(self.parents, columns), np.asarray(values).astype(np.intp)])

    def draw(self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return draw_states(self.probabilities[positions(self.parents, columns)], shape, rng)

    def check(self, cards: Mapping[Name, int]) -> None:
        table = self.probabilities
        require(bool(self.states), "it has no states")
        check_array("table", table, (*checked_axes(self.parents, cards), len(self.states)))
        require(table.min() >= 0, f"its table holds {table.min()}")
        require(np.abs(table.sum(axis=-1) - 1).max() < _SUM_TOLERANCE, "a distribution in its table does not sum to 1")

    def rearranged(self, own: Change, changes: Mapping[Name, Change]) -> Self:
        cells = np.ix_(*(changes[parent].picks for parent in self.parents), own.picks)
        parents = tuple(changes[parent].name for parent in self.parents)
        return type(self)(own.states, parents, self.probabilities[cells])

    def to_dict(self, writer: Writer) -> dict[str, Any]:
        return {
            "states": writer.states(self.states),
            "parents": writer.variables(self.parents),
            "probabilities": self.probabilities.tolist(),
        }

    @classmethod
    def from_dict(cls, reader: Reader) -> Self:
        return cls(reader.states(), reader.variables("parents"), reader.numbers("probabilities"))


def leave_one_out_score(rows: Training, name: Name, parents: Sequence[Name]) -> float:
    """The sum over the cases of the log-probability that a table of all the other cases gives each."""
    counts = _counts(rows, name, parents)
    pseudo_count = rows.pseudo_count or 1.0
    others = np.maximum(counts - 1, 0) + pseudo_count
    totals = np.maximum(counts.sum(axis=-1, keepdims=True) - 1, 0) + pseudo_count * counts.shape[-1]
    return float(np.sum(counts * np.log(others / totals)))


def _counts(rows: Training, name: Name, parents: Sequence[Name]) -> np.ndarray:
    family = (*parents, name)
    shape = [len(rows.states[member]) for member in family]
    require_within(f"The table of {str(name)!r}", math.prod(shape), MAX_MODEL_CELLS, "cells", "Give it fewer parents.")
    cells = np.ravel_multi_index(positions(family, rows.columns), shape)
    return np.bincount(cells, rows.weights, math.prod(shape)).reshape(shape)
