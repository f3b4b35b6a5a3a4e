"""How sure the data make us of a table entry or a query's answer, if the graph is right."""

from __future__ import annotations

import copy
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import betaincinv

from pgmstudy.engine.discrete.em import Maximiser, conditional_probabilities, family_counts
from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.engine.discrete.rows import posteriors
from pgmstudy.errors import DataError, PgmStudyError, listing, require_at_least
from pgmstudy.infer.queries import Evidence
from pgmstudy.infer.questions import conditioned
from pgmstudy.infer.solving import impossible_evidence
from pgmstudy.learn.families import Prior, family_graph, graph_and_table
from pgmstudy.learn.parameters import counted_start
from pgmstudy.limits import MEMORY_BUDGET, require_within
from pgmstudy.networks.arrays import Model, Network
from pgmstudy.networks.graphs import Structure
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table, with_bins

_DIRICHLET_DRAWS, _REFITTED_DRAWS = 4000, 400
_CONVERGED = 1e-3  # nats gained by an EM step over all rows, where one standard error is worth a half
_MAX_ITERATIONS = 1000


def table_intervals(
    structure: Structure,
    data: pd.DataFrame,
    *,
    level: float = 0.95,
    pseudo_count: float = 1.0,
    equivalent_sample_size: float | None = None,
    prior: Model | None = None,
    bins: Bins | None = None,
    n_draws: int | None = None,
    seed: int = 0,
    counts: Name | None = None,
) -> pd.DataFrame:
    """Every entry of the tables that `fit_em` learns, with an equal-tailed credible interval.

    The intervals take the graph as right, so they are too narrow for one that was learned from the same rows.

    Args:
        structure: A DAG or a fitted network, whose nodes are the variables, or a list of edges, in which case every
            column is one.
        data: The training rows, which must observe every variable somewhere. Complete rows give exact Beta quantiles.
            With missing cells, taken to be missing at random, the intervals come from EM fits to randomly weighted
            rows.
        level: The posterior probability that an interval holds, between 0 and 1.
        pseudo_count: The imagined count in every cell of every table, above 0.
        equivalent_sample_size: Replaces `pseudo_count` by this many imagined rows, spread evenly over each table
            (BDeu), or as `prior` expects them.
        prior: An expert's network over the same variables, whose graph may differ. It needs `equivalent_sample_size`,
            the number of rows that it is worth.
        bins: How measurements are cut: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. None gives four bins of about equal counts.
        n_draws: The number of those EM fits, at least 20. None is 400. Complete rows need none.
        seed: Fixes their weights.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        A table with a row for each entry.

        - `variable`, `given`, `state`: the entry is the probability of that variable's state, given its parents' states
          as a dict.
        - `probability`: the fitted value.
        - `lower`, `upper`: the ends of the interval.
        - `n_rows`: the rows that show those states of the parents, and any state of the variable.
        - `exact`: False if cells were missing, so that the interval is approximate.

    Examples:
        Three heads and no tails give 4 in 5, but leave much room.

        >>> import pandas as pd
        >>> tosses = pd.DataFrame({"coin": pd.Categorical(["heads"] * 3, ["heads", "tails"])})
        >>> print(table_intervals([], tosses)[["state", "probability", "lower", "upper", "n_rows"]].round(2))
           state  probability  lower  upper  n_rows
        0  heads          0.8   0.40   0.99       3
        1  tails          0.2   0.01   0.60       3
    """
    tails = _tails(level)
    dag, table = graph_and_table(structure, data, Schema.of(bins=bins, counts=counts), prior=prior)
    belief = _Belief(dag, with_bins(table), Prior(pseudo_count, equivalent_sample_size, prior), n_draws)
    network, graph = belief.network, belief.network.graph
    starts, widths = graph.distributions()

    def row_totals(values: np.ndarray) -> np.ndarray:
        return np.repeat(np.add.reduceat(values, starts), widths)

    if belief.complete:
        own, rest = belief.counts, row_totals(belief.counts) - belief.counts
        # With no weight on one side the entry is certain; with none on either, nothing is known of it.
        cases = [(own > 0) & (rest > 0), own > 0, rest > 0]
        bounds = np.select(cases, [betaincinv(own, rest, tails[:, None]), 1.0, 0.0], np.array([[0.0], [1.0]]))
    else:
        size = 8 * belief.n_draws * len(belief.counts)
        require_within("The set of drawn tables", size, MEMORY_BUDGET, "bytes", "Ask for fewer with n_draws.")
        bounds = np.quantile(list(belief.draws(seed)), tails, axis=0)
    entries = [
        (
            network.names[child],
            {network.names[parent]: network.states[parent][code] for parent, code in zip(parents, given, strict=True)},
            state,
        )
        for *parents, child in graph.scopes()
        for given in np.ndindex(graph.shape(parents))
        for state in network.states[child]
    ]
    return pd.DataFrame(entries, columns=["variable", "given", "state"]).assign(
        probability=np.exp(graph.log_values),
        lower=bounds[0],
        upper=bounds[1],
        n_rows=row_totals(belief.seen).astype(np.int64),
        exact=belief.complete,
    )


def query_interval(
    structure: Structure,
    data: pd.DataFrame,
    target: Name,
    evidence: Evidence = None,
    *,
    level: float = 0.95,
    pseudo_count: float = 1.0,
    equivalent_sample_size: float | None = None,
    prior: Model | None = None,
    bins: Bins | None = None,
    n_draws: int | None = None,
    seed: int = 0,
    counts: Name | None = None,
) -> pd.DataFrame:
    """`P(target | evidence)` in the network that `fit_em` learns, with an equal-tailed credible interval.

    The query is answered in many networks drawn from the posterior over tables, so the ends are approximate. The
    intervals take the graph as right, so they are too narrow for one that was learned from the same rows.

    Args:
        structure: A DAG or a fitted network, whose nodes are the variables, or a list of edges, in which case every
            column is one.
        data: The training rows, which must observe every variable somewhere. With missing cells, taken to be missing at
            random, each draw is an EM fit to randomly weighted rows.
        target: The variable asked about.
        evidence: The observed state of each named variable, as in `{"xray": "yes"}`. With None, nothing is observed.
        level: The posterior probability that an interval holds, between 0 and 1.
        pseudo_count: The imagined count in every cell of every table, above 0.
        equivalent_sample_size: Replaces `pseudo_count` by this many imagined rows, spread evenly over each table
            (BDeu), or as `prior` expects them.
        prior: An expert's network over the same variables, whose graph may differ. It needs `equivalent_sample_size`,
            the number of rows that it is worth.
        bins: How measurements are cut: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. None gives four bins of about equal counts.
        n_draws: How many networks are drawn, at least 20. None is 4,000 for complete rows, and otherwise 400.
        seed: Fixes the draws.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        A table with a row for each state of the target, which is its index.

        - `probability`: the answer in the fitted network.
        - `lower`, `upper`: the ends of the interval.
        - `stderr`: the Monte Carlo standard error of the less certain end. More draws lower it.

    Examples:
        Of the 50 rows with A = 1, 40 have B = 1.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"A": [0, 0, 1, 1], "B": [0, 1, 0, 1], "n": [40, 10, 10, 40]})
        >>> answer = query_interval([("A", "B")], data, "B", {"A": 1}, n_draws=500, counts="n")
        >>> answer.loc[1, ["probability", "lower", "upper"]].round(1).tolist()
        [0.8, 0.7, 0.9]
    """
    tails = _tails(level)
    dag, table = graph_and_table(structure, data, Schema.of(bins=bins, counts=counts), prior=prior)
    belief = _Belief(dag, with_bins(table), Prior(pseudo_count, equivalent_sample_size, prior), n_draws)
    network = belief.network
    (variable,) = network.positions([target], "target")
    asked, row = conditioned(nx.DiGraph(), network, evidence)
    reports = asked.graph.log_values[len(network.graph.log_values) :]

    def answer(log_tables: np.ndarray) -> np.ndarray:
        return posteriors(asked.graph.with_values(np.append(log_tables, reports)), row[None], [[variable]])[1][0][0]

    fitted = answer(network.graph.log_values)
    if not fitted.any():
        raise impossible_evidence(asked, row, "The evidence")
    answers = np.array([answer(log_of(tables)) for tables in belief.draws(seed)])
    lower, upper = np.quantile(answers, tails, axis=0)
    # The rank of a quantile among the draws is binomial, so one standard error of rank either way brackets it.
    slack = np.sqrt(tails * (1 - tails) / len(answers))
    below, above = (np.quantile(answers, np.clip(tails + shift, 0, 1), axis=0) for shift in (-slack, slack))
    columns = {"probability": fitted, "lower": lower, "upper": upper, "stderr": (above - below).max(axis=0) / 2}
    return pd.DataFrame(columns, index=state_index(network.states[variable], target))


def _tails(level: float) -> np.ndarray:
    if not 0 < level < 1:
        raise PgmStudyError(f"level must be between 0 and 1, such as 0.95, not {level}.")
    return np.array([1 - level, 1 + level]) / 2


class _Belief:
    """The posterior over a graph's tables. `network` holds the fitted tables, and `counts` what is behind them."""

    def __init__(self, dag: nx.DiGraph, table: Table, prior: Prior, n_draws: int | None) -> None:
        graph = family_graph(dag, table.variables)
        if hidden := [table.names[variable] for variable in np.flatnonzero((table.codes < 0).all(axis=0))]:
            raise DataError(f"No row observes {listing(hidden)}, so the data do not determine the tables around it.")
        imagined = prior.counts(table.variables, graph)
        if not imagined.any():
            raise PgmStudyError("A credible interval needs a prior: give a pseudo-count or sample size above 0.")
        self.maximiser = Maximiser(graph, table.codes, imagined, table.counts)
        self.complete = len(self.maximiser.rows) == 0
        self.n_draws = (_DIRICHLET_DRAWS if self.complete else _REFITTED_DRAWS) if n_draws is None else n_draws
        require_at_least("n_draws", self.n_draws, 20)
        self.seen = family_counts(graph, table.codes, table.counts)
        self.counts = imagined + self.seen
        if not self.complete:
            start = counted_start(self.maximiser, table)
            self.counts = self.maximiser.climb(start, 1e-3 * _CONVERGED / table.n_cases, _MAX_ITERATIONS).counts
        fitted = graph.with_values(log_of(conditional_probabilities(graph, self.counts)))
        self.network = Network(
            table.names, table.variables.states, fitted, directed=True, state_counts=table.state_counts
        )

    def draws(self, seed: int) -> Iterator[np.ndarray]:
        """Tables fitted with a Gamma weight on each real and imagined row: on complete rows, a Dirichlet draw."""
        rng, graph, known = np.random.default_rng(seed), self.network.graph, self.maximiser
        shapes = known.prior + known.complete_counts
        reweighted = copy.copy(known)
        reweighted.complete_counts = np.zeros(len(shapes))
        for _ in range(self.n_draws):
            # Drawn as a logarithm, since a Gamma variable with a tiny shape underflows.
            log_weights = np.log(rng.gamma(shapes + 1)) - rng.exponential(size=len(shapes)) / np.maximum(shapes, 1e-300)
            weights = np.where(shapes > 0, np.exp(np.maximum(log_weights, -700)), 0)
            if not self.complete:
                reweighted.prior, reweighted.repeats = weights, rng.gamma(known.repeats)
                weights = reweighted.climb(self.counts, _CONVERGED / known.n_cases, _MAX_ITERATIONS).counts
            yield conditional_probabilities(graph, weights)
