"""The rows that local models are fitted on, and how each parent enters a regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from pgmstudy.errors import DataError
from pgmstudy.learn.regressions.basis import Basis
from pgmstudy.networks.local import Term
from pgmstudy.tables.coding import Name
from pgmstudy.tables.scales import Grid, Scale, learn_grid, scale_if_needed
from pgmstudy.tables.states import State
from pgmstudy.tables.values import ValueTable

_MOST_SCALE_ROWS = 200_000
_MOST_KNOTS = 20


@dataclass(frozen=True, eq=False)
class Training:
    """`scales` has the measurements that are clearly not normal. With `shrunk`, every regression is penalised."""

    columns: Mapping[Name, np.ndarray]
    states: Mapping[Name, tuple[State, ...]]
    grids: Mapping[Name, Grid]
    scales: Mapping[Name, Scale] = field(repr=False)
    shrunk: bool
    pseudo_count: float

    @classmethod
    def of(cls, table: ValueTable, *, shrunk: bool, pseudo_count: float = 1.0, transform: bool = True) -> Self:
        states, columns = dict(zip(table.names, table.states, strict=True)), table.columns
        grids = {name: learn_grid(columns[name]) for name in table.names if not states[name]}
        for name in (name for name in grids if np.isnan(columns[name]).all()):
            raise DataError(f"Column {str(name)!r} has no values in the training rows, so it cannot be modelled.")
        rows = some_rows(len(table.values), _MOST_SCALE_ROWS)
        scales = {name: scale_if_needed(columns[name][rows], grid) for name, grid in grids.items() if transform}
        return cls(columns, states, grids, {name: own for name, own in scales.items() if own}, shrunk, pseudo_count)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def only(self, names: Sequence[Name], rows: np.ndarray | slice = slice(None)) -> Self:
        return replace(self, columns={name: self.columns[name][rows] for name in names})

    def at_most(self, n_rows: float) -> Self:
        return self.only(list(self.columns), some_rows(len(self), int(n_rows)))

    def width(self, parents: Sequence[Name]) -> int:
        return 1 + sum(len(self.states[name]) or 1 for name in parents)

    def terms(self, parents: Sequence[Name], scaled: bool = True) -> list[Term]:
        return [Term(name, len(self.states[name]), self.scales.get(name) if scaled else None) for name in parents]

    def curved_terms(self, parents: Sequence[Name]) -> list[Term]:
        """Each measurement as it is, and through splines whose knots are evenly spread after any scale."""
        terms, n_knots = self.terms(parents, scaled=False), int(np.clip(len(self) ** (1 / 3) / 1.5, 3, _MOST_KNOTS))
        for name in (name for name in parents if not self.states[name]):
            ends = np.quantile(self.columns[name], [0.001, 0.999], method="nearest")
            if ends[0] < ends[1]:
                scale = self.scales.get(name)
                low, high = scale(ends) if scale else ends
                terms.append(Term(name, 0, scale, np.linspace(low, high, n_knots)))
        return terms

    def basis(self, terms: Sequence[Term]) -> Basis:
        return Basis.of(terms, self.columns, len(self), self.states)


def some_rows(n_rows: int, most: int) -> np.ndarray | slice:
    """All rows, or a fixed random choice of them: every k-th row could follow a pattern in the table."""
    return slice(None) if n_rows <= most else np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))
