"""Exact inference for one row of evidence, with a plan that can be inspected and used again."""

import heapq

import numpy as np

from pgmstudy.engine.discrete.elimination import Tables, backward, decode, forward
from pgmstudy.engine.discrete.factor_graph import CODE, FactorGraph, Scope, factor_graph, log_of, unobserved
from pgmstudy.engine.discrete.planning import HOPELESS_CELLS, make_plan
from pgmstudy.errors import TooLargeError
from pgmstudy.limits import MEMORY_BUDGET

BYTES_PER_CELL = 8


def over_budget(cells: float, memory_budget: float) -> TooLargeError:
    amount = f"{cells:.3g} table cells ({cells * BYTES_PER_CELL / 2**30:.3g} GiB)" if cells < HOPELESS_CELLS else ""
    return TooLargeError(
        f"An exact answer needs {amount or 'more than 10^15 table cells'}, past the memory budget of "
        f"{memory_budget / 2**30:.3g} GiB. Observe more variables, use a sparser model or raise memory_budget."
    )


def variable_mask(graph: FactorGraph, variables: Scope) -> np.ndarray:
    mask = np.zeros(len(graph.cards), dtype=np.bool_)
    mask[np.asarray(variables, dtype=np.int64)] = True
    return mask


class Contraction:
    """The elimination of every variable missing from `row`: summed out, or maximised if in `maximised`.

    Making one allocates no table. Methods that take `log_values` run the same plan on other numbers.
    """

    def __init__(
        self,
        graph: FactorGraph,
        row: np.ndarray | None = None,
        maximised: Scope = (),
        memory_budget: float = MEMORY_BUDGET,
    ) -> None:
        self.graph = graph.writable()
        self.row = unobserved(graph) if row is None else np.array(row, dtype=CODE)
        self.maximised = variable_mask(graph, maximised)
        self.memory_budget = memory_budget
        self.plan = make_plan(self.graph, self.row, self.maximised)

    @property
    def fits(self) -> bool:
        return self.plan.cells < HOPELESS_CELLS and self.plan.cells * BYTES_PER_CELL <= self.memory_budget

    def cliques(self) -> list[list[int]]:
        """Each step's variables in elimination order, with the eliminated one last."""
        start, variables = self.plan.clique_start, self.plan.clique_vars
        return [variables[start[step] : start[step + 1]].tolist() for step in range(len(self.plan.parent))]

    def log_shares(self, log_values: np.ndarray | None = None) -> np.ndarray:
        """The log total, spread over the variables so that a sum over any connected part is that part's log total."""
        return self._forward(log_values).log_shares

    def expected_counts(self, log_values: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """`log_shares`, and every factor's posterior laid out like `log_values`; tied factors add up."""
        tables, graph = self._forward(log_values), self.graph
        counts = np.zeros(self._size_with_added_scopes())
        backward(graph, self.plan, self.row, tables, 0, 1.0, counts)
        return tables.log_shares, counts

    def best(self, log_values: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """`log_shares`, and the row with the best joint state of the maximised variables filled in."""
        tables, states = self._forward(log_values), self.row.copy()
        decode(self.graph, self.plan, tables, self.maximised, states)
        return tables.log_shares, states

    def step_tables(self) -> tuple[float, list[np.ndarray]]:
        """The log total, and each step's table (see `Tables`) with one axis per variable of its clique."""
        tables = self._forward(None)
        parts = np.split(tables.work, tables.start[1:])[:-1]
        shaped = [part.reshape(self.graph.shape(clique)) for part, clique in zip(parts, self.cliques(), strict=True)]
        return float(tables.log_shares.sum()), shaped

    def directed(self) -> tuple[float, FactorGraph]:
        """The log total, and the posterior of the eliminated variables as a product of conditional tables."""
        log_total, tables = self.step_tables()
        return log_total, factor_graph(self.graph.cards, self.cliques(), list(map(log_of, tables)), conditional=True)

    def _forward(self, log_values: np.ndarray | None) -> Tables:
        if not self.fits:
            raise over_budget(self.plan.cells, self.memory_budget)
        graph = self.graph if log_values is None else self.graph.with_values(log_values)
        return forward(graph, self.plan, self.row, self.maximised)

    def _size_with_added_scopes(self) -> int:
        graph = self.graph
        if graph.n_factors == 0 or graph.table_start[-1] < len(graph.log_values):
            return len(graph.log_values)
        return int(graph.table_start[-1] + np.prod(graph.shape(graph.scope(graph.n_factors - 1))))


def best_assignments(contraction: Contraction, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The log weights and rows of the k best states of the maximised variables; fewer if fewer are possible.

    Each step's table says exactly what is lost by not taking its best state. So each next-best assignment is an earlier
    one that departs from the best choice at one more step, later than its last departure (Lawler 1972).
    """
    log_best, tables = contraction.step_tables()
    cliques = contraction.cliques()
    steps = [(c, table) for c, table in zip(cliques, tables, strict=True) if contraction.maximised[c[-1]]][::-1]
    found: list[np.ndarray] = []
    log_weights = []
    # Entries: loss against the best, the found row that it departs from, the step, and the state taken there.
    waiting = [(0.0, -1, -1, 0)] if log_best > -np.inf else []
    while waiting and len(found) < k:
        loss, source, departure, state = heapq.heappop(waiting)
        row = (found[source] if found else contraction.row).copy()
        if found:
            row[steps[departure][0][-1]] = state
        for step in range(departure + 1, len(steps)):
            clique, table = steps[step]
            gaps = table[tuple(row[clique[:-1]])]
            row[clique[-1]] = best = gaps.argmax()
            for other, gap in enumerate(gaps.tolist()):
                if other != best and gap > -np.inf:
                    heapq.heappush(waiting, (loss - gap, len(found), step, other))
        found.append(row)
        log_weights.append(log_best - loss)
    return np.array(log_weights), np.array(found).reshape(len(found), len(contraction.row))
