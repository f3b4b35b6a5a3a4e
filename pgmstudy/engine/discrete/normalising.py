"""Free log weights as the conditional tables of a directed graph, differentiably."""

from typing import NamedTuple

import numpy as np

from pgmstudy.engine.discrete.factor_graph import FactorGraph


class _Level(NamedTuple):
    """Tables that are normalised together. `host_cells` take the log totals of the distributions `sources`."""

    cells: np.ndarray
    starts: np.ndarray
    widths: np.ndarray
    host_cells: np.ndarray
    sources: np.ndarray


class Normaliser:
    """Makes every distribution sum to one, for a graph numbered parents first whose factor i is variable i's table.

    What a table that holds `target` was divided by is multiplied into a parent's table, if one covers all its parents.
    The product of the tables then keeps its dependence on the target, as Roos et al. (2005) show, so that training is
    as convex as logistic regression. That is always so in naive Bayes and in its tree-augmented form.
    """

    def __init__(self, graph: FactorGraph, target: int) -> None:
        scopes = graph.scopes()
        hosts: dict[int, int] = {}
        depths: list[int] = []
        for *parents, child in scopes:
            if target in parents and set(parents) <= set(scopes[max(parents)]):
                hosts[child] = max(parents)
            depths.append(depths[hosts[child]] + 1 if child in hosts else 0)
        self._levels = [
            _level(graph, np.flatnonzero(np.array(depths) == depth).tolist(), hosts)
            for depth in range(max(depths), -1, -1)
        ]

    def log_tables(self, log_weights: np.ndarray) -> np.ndarray:
        values = log_weights.copy()
        for cells, starts, widths, host_cells, sources in self._levels:
            own = values[cells]
            log_totals = np.logaddexp.reduceat(own, starts)
            values[cells] = own - np.repeat(log_totals, widths)
            np.add.at(values, host_cells, log_totals[sources])
        return values

    def pull_back(self, log_tables: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """A gradient with respect to the log tables, as one with respect to the log weights."""
        gradient = gradient.copy()
        for cells, starts, widths, host_cells, sources in reversed(self._levels):
            by_total = np.bincount(sources, gradient[host_cells], len(starts)) - np.add.reduceat(
                gradient[cells], starts
            )
            gradient[cells] += np.exp(log_tables[cells]) * np.repeat(by_total, widths)
        return gradient


def _level(graph: FactorGraph, factors: list[int], hosts: dict[int, int]) -> _Level:
    nothing = np.zeros(0, dtype=np.int64)
    cells, widths, host_cells, sources, n_distributions = [], [], [nothing], [nothing], 0
    for factor in factors:
        table, parents = graph.table(factor), graph.scope(factor)[:-1]
        cells.append(graph.table_start[factor] + np.arange(table.size))
        widths.append(np.full(table.size // table.shape[-1], table.shape[-1]))
        if factor in hosts:
            host, scope = hosts[factor], graph.scope(hosts[factor])
            states = np.unravel_index(np.arange(graph.table(host).size), graph.shape(scope))
            host_cells.append(graph.table_start[host] + np.arange(graph.table(host).size))
            own = np.ravel_multi_index([states[scope.index(parent)] for parent in parents], table.shape[:-1])
            sources.append(n_distributions + own)
        n_distributions += len(widths[-1])
    width = np.concatenate(widths)
    return _Level(
        np.concatenate(cells), np.cumsum(width) - width, width, np.concatenate(host_cells), np.concatenate(sources)
    )
