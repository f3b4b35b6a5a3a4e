"""The sum of each variable's log probability given all the others, which needs no partition function."""

import numpy as np

from pgmstudy.engine.compiled import kernel
from pgmstudy.engine.discrete.factor_graph import CODE, FactorGraph
from pgmstudy.engine.discrete.gibbs import factors_by_variable, locate

_BLOCK = 1024  # rows at a time, so that the working arrays stay in the processor's cache


class PseudoLikelihood:
    """For complete, weighted rows. Call it with finite `log_values` to get the value and its gradient."""

    def __init__(self, graph: FactorGraph, codes: np.ndarray, weights: np.ndarray) -> None:
        self.graph, self.touch = graph.writable(), factors_by_variable(graph)
        self.blocks = [
            (np.array(codes[at : at + _BLOCK].T, CODE, order="C"), np.array(weights[at : at + _BLOCK], np.float64))
            for at in range(0, len(codes), _BLOCK)
        ]

    def __call__(self, log_values: np.ndarray) -> tuple[float, np.ndarray]:
        graph, gradient = self.graph.with_values(log_values), np.zeros(len(log_values))
        return sum(_add_block(graph, *self.touch, *block, gradient) for block in self.blocks), gradient


@kernel
def _add_block(
    graph: FactorGraph, start: np.ndarray, factors: np.ndarray, states: np.ndarray, weights: np.ndarray,
    gradient: np.ndarray,
) -> float:  # fmt: skip
    n_rows, value = len(weights), 0.0
    for variable in range(len(graph.cards)):
        n_states, first, degree = graph.cards[variable], start[variable], start[variable + 1] - start[variable]
        cells, jumps = np.empty((degree, n_rows), np.int64), np.empty(degree, np.int64)
        local = np.full((n_states, n_rows), 0.0, np.float64)
        for i in range(degree):
            jumps[i] = locate(graph, factors[first + i], variable, states, cells[i])
            for state in range(n_states):
                offset = state * jumps[i]
                for row in range(n_rows):
                    local[state, row] += graph.log_values[np.uint64(cells[i, row] + offset)]
        for row in range(n_rows):
            peak, total, seen = -np.inf, 0.0, states[variable, row]
            for state in range(n_states):
                peak = max(peak, local[state, row])
            value += weights[row] * (local[seen, row] - peak)
            for state in range(n_states):
                local[state, row] = np.exp(local[state, row] - peak)
                total += local[state, row]
            value -= weights[row] * np.log(total)
            for state in range(n_states):
                local[state, row] *= -weights[row] / total
            local[seen, row] += weights[row]
        # Factors are the inner loop here: rows in turn would wait on each other to add to the same few cells.
        for row in range(n_rows):
            for state in range(n_states):
                residual = local[state, row]
                for i in range(degree):
                    gradient[np.uint64(cells[i, row] + state * jumps[i])] += residual
    return value
