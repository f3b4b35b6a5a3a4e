"""The view of a `Table` that local models are fitted on: columns of floats, weights, and what all fits share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from pgmstudy.engine.cases import at_rows
from pgmstudy.errors import DataError
from pgmstudy.limits import FEWEST_SHARING
from pgmstudy.local.protocol import Columns
from pgmstudy.local.terms import Term
from pgmstudy.tables.bins import tally
from pgmstudy.tables.column import Column
from pgmstudy.tables.intraclass import regression_design_effect
from pgmstudy.tables.repeats import some_cases
from pgmstudy.tables.scales import Grid, Scale, learn_grid, scale_if_needed
from pgmstudy.tables.sharing import once_for_a_table
from pgmstudy.tables.states import Name, State
from pgmstudy.tables.table import Table

_MOST_SCALE_CASES = 200_000
_MOST_KNOTS = 20
_SPLINE_QUANTILES = np.array([0.001, 0.999])


@dataclass(frozen=True)
class WasEmpty:
    """The name of a column that is 1 where a target's `parent` was empty before its gaps were filled."""

    parent: Name


@dataclass(frozen=True, eq=False)
class Training:
    columns: Columns
    weights: np.ndarray  # the cases that each row stands for
    states: Mapping[Name, tuple[State, ...]]
    levels: Mapping[Name, np.ndarray | None]  # where ordered states lie on a line
    grids: Mapping[Name, Grid]
    scales: Mapping[Name, Scale] = field(repr=False)  # of the measurements that are clearly not normal
    shrunk: bool  # every regression is penalised
    pseudo_count: float
    splines: bool = False  # parents that are measurements may have curved effects
    unbiased: bool = False  # main effects are hardly penalised, so that draws keep the associations of the rows
    found_parents: Mapping[Name, Sequence[Name]] = field(default_factory=dict)  # by a search, and perhaps enough
    are_counts: bool = True  # otherwise the weights only say how much each row tells, and each row is one case
    cluster_of: np.ndarray | None = None  # rows that must be held out together
    group_of: np.ndarray | None = None  # rows that may be alike, until `for_family` has allowed for that
    of_subjects: tuple[Name, ...] = ()  # the columns that are constant within clusters

    @classmethod
    def of(cls, table: Table, *, shrunk: bool, pseudo_count: float = 1.0, transform: bool = True) -> Self:
        columns = {name: column.values for name, column in table.columns.items()}
        weights = np.ones(len(table)) if table.fit_weights is None else table.fit_weights
        states = {name: column.states for name, column in table.columns.items()}
        levels = {name: column.levels for name, column in table.columns.items()}
        for name in table.measurements:
            if np.isnan(columns[name]).all():
                raise DataError(f"Column {str(name)!r} has no values in the training rows, so it cannot be modelled.")
        scales = _scales(table) if transform else {}
        rows = cls(columns, weights, states, levels, _grids(table), scales, shrunk, pseudo_count)
        are_counts = table.survey_weights is None
        of_subjects = () if table.is_series else table.constant_in_groups
        return replace(
            rows, are_counts=are_counts, cluster_of=table.cluster_of, group_of=table.alike_rows, of_subjects=of_subjects
        )

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def n_cases(self) -> float:
        return float(self.weights.sum())

    @property
    def sharing(self) -> np.ndarray:
        """No more cases than each row really is, for judging whether a number is someone's own."""
        return self.weights if self.are_counts else np.minimum(self.weights, 1)

    def sharing_of(self, name: Name) -> np.ndarray:
        """`sharing`, in which a subject has its own number once, however many rows repeat it."""
        if self.cluster_of is None or name not in self.of_subjects:
            return self.sharing
        return np.isin(np.arange(len(self)), np.unique(self.cluster_of, return_index=True)[1]).astype(np.float64)

    def for_family(self, name: Name, parents: Sequence[Name]) -> Self:
        """Weighted down to what the rows of groups tell of this family, so that penalties do not give way too soon."""
        if self.group_of is None or not self.shrunk or not parents:
            return self
        own, *given = (self._column(each) for each in (name, *parents))
        effect = regression_design_effect(own, given, self.group_of, self.weights, self.are_counts)
        return replace(self, weights=self.weights / effect, group_of=None)

    def _column(self, name: Name) -> Column:
        if states := self.states[name]:
            return Column(states, np.nan_to_num(self.columns[name], nan=-1).astype(np.int16))
        return Column(numbers=self.columns[name])

    def select(self, names: Sequence[Name]) -> Self:
        return replace(self, columns={name: self.columns[name] for name in names})

    def take(self, rows: np.ndarray) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        cluster_of, group_of = (at_rows(own, rows) for own in (self.cluster_of, self.group_of))
        return replace(self, columns=columns, weights=self.weights[rows], cluster_of=cluster_of, group_of=group_of)

    def sample(self, most: float) -> Self:
        """All cases, or a fixed random choice of the `most`."""
        if self.n_cases < int(most) + 1:
            return self
        if not self.are_counts:
            return self.take(np.asarray(some_cases(len(self), None, min(int(most), len(self) - 1))))
        rows = np.asarray(some_cases(len(self), self.weights, int(most)))
        return replace(self.take(rows), weights=np.ones(len(rows)))

    def distinct(self) -> Self:
        """Equal rows as one, in an order that does not depend on the given one."""
        clusters = [] if self.cluster_of is None else [self.cluster_of]
        table = np.column_stack([*self.columns.values(), *clusters])
        order = np.lexsort(table.T)
        starts = np.flatnonzero(np.append(True, (np.diff(table[order], axis=0) != 0).any(axis=1)))
        return replace(self.take(order[starts]), weights=np.add.reduceat(self.weights[order], starts))

    def within_memory(self, most_rows: float) -> Self:
        return self if len(self) <= most_rows else self.sample(most_rows)

    def gap_signs(self, parents: Sequence[Name]) -> list[WasEmpty]:
        return [sign for sign in map(WasEmpty, parents) if sign in self.columns]

    def width(self, parents: Sequence[Name]) -> int:
        return 1 + sum(len(self.states[name]) or 1 for name in parents)

    def terms(self, parents: Sequence[Name], scaled: bool = True) -> list[Term]:
        """With `splines`, a measurement enters as it is, and through knots that are evenly spread after any scale."""
        scales = self.scales if scaled and not self.splines else {}
        terms = [Term(name, len(self.states[name]), scales.get(name)) for name in parents]
        if not self.splines:
            return terms
        n_knots = int(np.clip(self.n_cases ** (1 / 3) / 1.5, 3, _MOST_KNOTS))
        for name in (name for name in parents if not self.states[name]):
            ends = self._quantiles(name, _SPLINE_QUANTILES)
            if ends[0] < ends[1]:
                scale = self.scales.get(name)
                low, high = scale(ends) if scale else ends
                terms.append(Term(name, 0, scale, np.linspace(low, high, n_knots)))
        return terms

    def _quantiles(self, name: Name, shares: np.ndarray) -> np.ndarray:
        """Each is the mean of three cases that are nearest in rank, so that a model holds no one's own number."""
        sharing = self.sharing_of(name)
        values, counts = tally(self.columns[name], None if (sharing == 1).all() else sharing)
        n_cases = sharing.sum()
        ranks = np.round(shares * (n_cases - 1))
        firsts = np.clip(ranks - 1, 0, max(n_cases - FEWEST_SHARING, 0))
        nearest = np.searchsorted(counts.cumsum()[:-1], firsts[:, None] + np.arange(FEWEST_SHARING), side="right")
        return values[nearest].mean(axis=1)


@once_for_a_table
def _grids(table: Table) -> Mapping[Name, Grid]:
    tables = {name: table.once_each(name) for name in table.measurements}
    return {name: learn_grid(own.columns[name].values, own.counts) for name, own in tables.items()}


@once_for_a_table
def _scales(table: Table) -> Mapping[Name, Scale]:
    scales = {}
    for name, grid in _grids(table).items():
        if scale := scale_if_needed(table.once_each(name).cases(_MOST_SCALE_CASES).columns[name].values, grid):
            scales[name] = scale
    return scales
