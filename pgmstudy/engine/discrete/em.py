"""Expectation maximisation for conditional tables, on flat arrays laid out like a graph's `log_values`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from pgmstudy.engine.cases import at_rows
from pgmstudy.engine.discrete.counts import count, distinct_rows
from pgmstudy.engine.discrete.factor_graph import FactorGraph, log_of
from pgmstudy.engine.discrete.rows import expected_counts


@dataclass(frozen=True, eq=False)
class Climb:
    """The counts, prior included, behind the final tables; and the log-likelihood and objective of each iteration."""

    counts: np.ndarray
    trace: list[tuple[float, float]]
    converged: bool


def family_counts(graph: FactorGraph, codes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each factor's counts over the rows that observe all of its variables."""
    by_column = np.asfortranarray(codes)
    return np.concatenate([count(by_column, graph.cards, scope, weights).ravel() for scope in graph.scopes()])


def conditional_probabilities(graph: FactorGraph, counts: np.ndarray) -> np.ndarray:
    """Counts scaled to sum to one over each factor's last variable; uniform where there are none."""
    starts, widths = graph.distributions()
    totals = np.repeat(np.add.reduceat(counts, starts), widths)
    return np.divide(counts, totals, out=np.repeat(1 / widths, widths), where=totals > 0)


class Maximiser:
    """Climbs log-likelihood + sum(prior * log table), whose fixed point is the table (expected counts + prior)."""

    def __init__(
        self, graph: FactorGraph, codes: np.ndarray, prior: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        complete = np.asarray((codes >= 0).all(axis=1))
        self.graph = graph
        self.prior = prior
        self.n_cases = len(codes) if weights is None else float(weights.sum())
        complete_codes = codes if complete.all() else codes[complete]
        self.complete_counts = family_counts(graph, complete_codes, at_rows(weights, complete))
        self.rows, self.repeats = distinct_rows(codes[~complete], at_rows(weights, ~complete))

    def climb(self, start: np.ndarray, tolerance: float, max_iterations: int) -> Climb:
        """Iterate from the counts `start` until the objective gains less than `tolerance` per case."""
        counts, trace = start, list[tuple[float, float]]()
        for _ in range(max_iterations):
            tables = conditional_probabilities(self.graph, counts)
            log_rows, expected = expected_counts(self.graph.with_values(log_of(tables)), self.rows, self.repeats)
            log_likelihood = float(xlogy(self.complete_counts, tables).sum() + log_rows @ self.repeats)
            trace.append((log_likelihood, log_likelihood + float(xlogy(self.prior, tables).sum())))
            counts = self.prior + self.complete_counts + expected
            if len(trace) > 1 and trace[-1][1] - trace[-2][1] <= tolerance * self.n_cases:
                return Climb(counts, trace, True)
        return Climb(counts, trace, False)
