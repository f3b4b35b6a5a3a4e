"""The conditional log-likelihood of one variable given the rest of each row, and its gradient."""

import numpy as np

from pgmstudy.engine.compiled import kernel
from pgmstudy.engine.discrete.factor_graph import MISSING, FactorGraph
from pgmstudy.engine.discrete.rows import expected_counts


class ConditionalLikelihood:
    """ln P(target | observed cells), summed over weighted rows, as a function of a directed graph's log tables.

    Variables are numbered parents first, and factor i is variable i's table. Most rows need no inference: their
    conditional is a softmax over a few table entries, found once. The others go through the engine.
    """

    def __init__(self, graph: FactorGraph, target: int, codes: np.ndarray, weights: np.ndarray) -> None:
        self._graph, self._target = graph, target
        factors = [factor for factor, scope in enumerate(graph.scopes()) if target in scope]
        columns = np.ascontiguousarray(codes.T)
        barren = _barren(graph, columns)
        direct = np.ones(len(codes), dtype=np.bool_)
        entries = np.empty((len(factors), len(codes)), dtype=np.int32)
        cells, n_entries = [], 0
        for place, factor in enumerate(factors):
            scope = graph.scope(factor)
            own = graph.table_start[factor] + np.arange(graph.table(factor).size).reshape(graph.shape(scope))
            cells.append(np.moveaxis(own, scope.index(target), -1).reshape(-1, graph.cards[target]))
            entry = np.zeros(len(codes), dtype=np.int32)
            for member in scope:
                if member != target:
                    entry = entry * int(graph.cards[member]) + columns[member]
                    direct &= (columns[member] >= 0) | barren[factor]
            entries[place] = np.where(barren[factor], -1, n_entries + entry)
            n_entries += len(cells[-1])
        self._cells = np.concatenate(cells)  # entries x target states, as places in the graph's values
        self._direct = (entries.T[direct], columns[target][direct], weights[direct])
        self._with_target, self._weights = codes[~direct], weights[~direct]
        self._without_target = self._with_target.copy()
        self._without_target[:, target] = MISSING

    def __call__(self, log_values: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and its gradient, which holds for changes that keep every distribution summing to one."""
        gradient, by_entry = np.zeros(len(log_values)), np.zeros(self._cells.shape)
        total = _softmax_rows(log_values[self._cells], *self._direct, by_entry)
        gradient[self._cells] = by_entry
        if len(self._weights):
            graph = self._graph.with_values(log_values)
            log_joint, joint_counts = expected_counts(graph, self._with_target, self._weights)
            log_rest, rest_counts = expected_counts(graph, self._without_target, self._weights)
            total += float(self._weights @ (log_joint - log_rest))
            gradient += joint_counts - rest_counts
        return total, gradient


def _barren(graph: FactorGraph, columns: np.ndarray) -> np.ndarray:
    """Variables x rows: whether the variable and all that descend from it are missing, so that its table drops out."""
    barren = columns < 0
    for variable in reversed(range(len(barren))):
        for parent in graph.scope(variable)[:-1]:
            barren[parent] &= barren[variable]
    return barren


@kernel
def _softmax_rows(
    scores: np.ndarray, entries: np.ndarray, labels: np.ndarray, weights: np.ndarray, gradient: np.ndarray
) -> float:
    n_states, total = scores.shape[1], 0.0
    work = np.full(n_states, 0.0, np.float64)
    for row in range(len(entries)):
        peak = -np.inf
        for state in range(n_states):
            score = 0.0
            for place in range(entries.shape[1]):
                if entries[row, place] >= 0:
                    score += scores[np.uint32(entries[row, place]), state]
            work[state] = score
            peak = max(peak, score)
        lead, normaliser = work[labels[row]] - peak, 0.0
        for state in range(n_states):
            work[state] = np.exp(work[state] - peak)
            normaliser += work[state]
        total += weights[row] * (lead - np.log(normaliser))
        for state in range(n_states):
            residual = weights[row] * ((state == labels[row]) - work[state] / normaliser)
            for place in range(entries.shape[1]):
                if entries[row, place] >= 0:
                    gradient[np.uint32(entries[row, place]), state] += residual
    return total
