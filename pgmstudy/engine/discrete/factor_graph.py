"""A product of tables, packed into flat arrays that compiled kernels can read."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

CODE = np.int16
MISSING = -1

Scope = Sequence[int]


class FactorGraph(NamedTuple):
    """Factor f is over `scope_vars[scope_start[f]:scope_start[f + 1]]`, and its table starts at `table_start[f]`.

    Tables are logarithms in C order. Factors that share a `table_start` are tied. A `conditional` factor sums to one
    over the last variable of its scope, which lets inference drop it when nothing depends on that variable.
    """

    cards: np.ndarray
    scope_start: np.ndarray
    scope_vars: np.ndarray
    table_start: np.ndarray
    conditional: np.ndarray
    log_values: np.ndarray

    @property
    def n_factors(self) -> int:
        return len(self.table_start)

    def scope(self, factor: int) -> tuple[int, ...]:
        return tuple(self.scope_vars[self.scope_start[factor] : self.scope_start[factor + 1]].tolist())

    def scopes(self) -> list[tuple[int, ...]]:
        return [self.scope(factor) for factor in range(self.n_factors)]

    def shape(self, scope: Scope) -> tuple[int, ...]:
        return tuple(int(self.cards[variable]) for variable in scope)

    def table(self, factor: int, values: np.ndarray | None = None) -> np.ndarray:
        """A view of a factor's log table, or of its place in `values`, which is laid out like `log_values`."""
        shape, start = self.shape(self.scope(factor)), self.table_start[factor]
        return (self.log_values if values is None else values)[start : start + math.prod(shape)].reshape(shape)

    def distributions(self) -> tuple[np.ndarray, np.ndarray]:
        """Start and length of each run over a factor's last variable, in a graph without tied tables."""
        last_cards = self.cards[self.scope_vars[self.scope_start[1:] - 1]]
        widths = np.repeat(last_cards, np.diff(self.table_start, append=len(self.log_values)) // last_cards)
        return np.cumsum(widths) - widths, widths

    def with_values(self, log_values: np.ndarray) -> FactorGraph:
        return self._replace(log_values=np.ascontiguousarray(log_values, dtype=np.float64))

    def writable(self) -> FactorGraph:
        """Workers get large arrays as read-only maps, for which Numba would compile every kernel again."""
        return FactorGraph(*(array if array.flags.writeable else np.array(array) for array in self))

    def with_scopes(self, scopes: Sequence[Scope]) -> FactorGraph:
        """Append a factor of ones over each scope. Their tables lie past `log_values` and are not stored."""
        lengths = np.array([len(scope) for scope in scopes], dtype=np.int64)
        # Sizes are capped so that a hopeless request is still planned, and then refused with its cost.
        sizes = np.array([min(math.prod(self.shape(scope)), 2**44) for scope in scopes], dtype=np.int64)
        return self._replace(
            scope_start=np.concatenate([self.scope_start, self.scope_start[-1] + np.cumsum(lengths)]),
            scope_vars=np.concatenate([self.scope_vars, np.fromiter(chain(*scopes), np.int64)]),
            table_start=np.concatenate([self.table_start, len(self.log_values) + np.cumsum(sizes) - sizes]),
            conditional=np.concatenate([self.conditional, np.zeros(len(scopes), dtype=np.bool_)]),
        )


def factor_graph(
    cards: Sequence[int] | np.ndarray,
    scopes: Sequence[Scope],
    log_tables: Sequence[np.ndarray],
    *,
    conditional: bool | Sequence[bool] | np.ndarray = False,
    table_of: Sequence[int] | np.ndarray | None = None,
) -> FactorGraph:
    """Pack factors. Factor f has `log_tables[table_of[f]]`, or `log_tables[f]`, with one axis per scope variable."""
    sizes = np.array([table.size for table in log_tables], dtype=np.int64)
    starts = np.cumsum(sizes) - sizes
    return FactorGraph(
        np.array(cards, dtype=np.int64),
        np.cumsum([0, *map(len, scopes)], dtype=np.int64),
        np.fromiter(chain.from_iterable(scopes), np.int64),
        starts if table_of is None else starts[np.asarray(table_of, dtype=np.int64)],
        np.full(len(scopes), conditional, dtype=np.bool_),
        np.concatenate([np.empty(0), *(table.ravel() for table in log_tables)]),
    )


def log_of(probabilities: np.ndarray) -> np.ndarray:
    """The logarithm, with minus infinity for zero and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def unobserved(graph: FactorGraph) -> np.ndarray:
    """A row of codes in which nothing is observed."""
    return np.full(len(graph.cards), MISSING, dtype=CODE)
