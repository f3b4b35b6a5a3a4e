"""The free parameters of a Markov network, in coordinates in which its likelihood is quick to climb.

A log table is a sum of terms, one for each subset of its variables: main effects, pair interactions and so on. Each
term belongs to the first table that can hold it, so no two parameters do the same job. Terms are written in contrasts
that are uncorrelated under the data's marginals, which makes the Hessian nearly the identity if dependence is weak.
"""

import math
from collections import defaultdict
from functools import reduce
from itertools import compress, product

import numpy as np
from scipy.linalg import null_space

from pgmstudy.engine.discrete.factor_graph import factor_graph
from pgmstudy.learn.markov.factors import Shared


def contrasts(shares: np.ndarray) -> np.ndarray:
    """States x (states - 1) columns of mean 0, variance 1 and no correlation under `shares`.

    They are also orthogonal once centred over the states, so a sum of squared effects is a weighted sum over columns.
    """
    columns = null_space(np.sqrt(shares)[None]) / np.sqrt(shares)[:, None]
    centred = columns - columns.mean(axis=0)
    return columns @ np.linalg.eigh(centred.T @ centred)[1]


class FactorWeights:
    """A linear map from parameters to `graph.log_values`. The penalty at a point is `ridge @ point**2 / 2`."""

    def __init__(self, tables: list[Shared], state_counts: list[np.ndarray], n_cases: float, penalty: float) -> None:
        cards = [len(counts) for counts in state_counts]
        shapes = [tuple(cards[variable] for variable in table.scopes[0]) for table in tables]
        self.graph = factor_graph(
            cards,
            [scope for table in tables for scope in table.scopes],
            [np.zeros(shape) for shape in shapes],
            table_of=[position for position, table in enumerate(tables) for _ in table.scopes],
        )
        n_cells = len(self.graph.log_values)
        owner, squares, uses, start = np.arange(n_cells), np.zeros(n_cells), np.zeros(n_cells), np.zeros(n_cells)
        axes, at = _Axes(state_counts), 0
        held: set[frozenset[int]] = {frozenset()}
        by_shape = defaultdict(list)
        for table, shape in zip(tables, shapes, strict=True):
            cells = np.arange(at, at := at + math.prod(shape))
            shares, bases, sizes = zip(*axes.of(table), strict=True)
            by_shape[shape].append((cells, bases))
            squares[cells], uses[cells] = reduce(np.multiply.outer, sizes).ravel(), len(table.scopes)
            if table.symmetric:
                owner[cells] = np.minimum(cells.reshape(shape), cells.reshape(shape).T).ravel()
            owner[cells[~_own_cells(table, shape, held)]] = -1
            if len(shape) == 1:
                start[cells] = (shares[0] * np.log(shares[0])) @ bases[0]
        self._batches = [
            (
                np.array([cells for cells, _ in group]),
                [np.array([bases[a] for _, bases in group]) for a in range(len(shape))],
            )
            for shape, group in by_shape.items()
        ]
        self._cells = np.flatnonzero(owner >= 0)
        self._parameter = np.unique(owner[self._cells], return_inverse=True)[1]
        self._scale = 1 / np.sqrt(self._gather(n_cases * uses + penalty * squares))
        self.ridge = penalty * self._gather(squares) * self._scale**2
        self.start = self._gather(start) / self._scale

    def log_values(self, point: np.ndarray) -> np.ndarray:
        coefficients = np.zeros(len(self.graph.log_values))
        coefficients[self._cells] = (point * self._scale)[self._parameter]
        return self._change_basis(coefficients, transposed=False)

    def slope(self, gradient: np.ndarray) -> np.ndarray:
        """The gradient over the parameters, from one over `log_values`."""
        return self._gather(self._change_basis(gradient, transposed=True)) * self._scale

    def _gather(self, by_cell: np.ndarray) -> np.ndarray:
        return np.bincount(self._parameter, by_cell[self._cells])

    def _change_basis(self, values: np.ndarray, transposed: bool) -> np.ndarray:
        changed = np.empty(len(values))
        for cells, bases in self._batches:
            tables = values[cells]
            for basis in bases:  # each turn changes the first axis and moves it last
                tables = tables.reshape(len(cells), basis.shape[1], -1).mT @ (basis if transposed else basis.mT)
            changed[cells] = tables.reshape(cells.shape)
        return changed


class _Axes:
    """For each axis of a table: its states' shares, its basis, and each basis column's centred sum of squares."""

    def __init__(self, state_counts: list[np.ndarray]) -> None:
        self.state_counts = state_counts
        self.known: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def of(self, table: Shared) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        by_axis = list(zip(*table.scopes, strict=True))
        pools = [by_axis[0] + by_axis[1]] * 2 if table.symmetric else by_axis
        for pool in pools:
            if pool not in self.known:
                counts = np.sum([self.state_counts[variable] for variable in pool], axis=0) + 0.5
                columns = contrasts(shares := counts / counts.sum())
                sizes = np.array([1.0, *(len(shares) * columns.var(axis=0))])
                self.known[pool] = shares, np.column_stack([np.ones(len(shares)), columns]), sizes
        return [self.known[pool] for pool in pools]


def _own_cells(table: Shared, shape: tuple[int, ...], held: set[frozenset[int]]) -> np.ndarray:
    """Which of a table's coefficients are in terms that no untied table holds yet. An untied one then holds them."""
    own = np.zeros(shape, dtype=np.bool_)
    for varies in product(*((False, True) if n_states > 1 else (False,) for n_states in shape)):
        terms = {frozenset(compress(scope, varies)) for scope in table.scopes}
        own[tuple(slice(1, None) if flag else 0 for flag in varies)] = not terms <= held
        if len(table.scopes) == 1:
            held |= terms
    return (own | own.T if table.symmetric else own).ravel()
