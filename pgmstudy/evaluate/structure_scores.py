"""A graph's score on a table, from the scorers that the searches use."""

import math

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import xlogy

from pgmstudy.engine.discrete.structure.problem import LARGEST_TABLE, Problem
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.engine.gaussian.structure.moments import features_of, moments_of
from pgmstudy.engine.gaussian.structure.optimise import strata_sample
from pgmstudy.engine.gaussian.structure.problem import ValueProblem, standardised
from pgmstudy.engine.gaussian.structure.scores import Penalty, make_scorer
from pgmstudy.engine.search.scorer import SCALE, Scorer, sweep
from pgmstudy.errors import DataError, ModelError, PgmStudyError, require_choice, require_positive
from pgmstudy.evaluate.density import Information
from pgmstudy.limits import require_within
from pgmstudy.networks.graphs import Structure, as_digraph
from pgmstudy.networks.history import given_past
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.cells import require_columns, require_table, state_index
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names
from pgmstudy.tables.table import Table, choose_local, training_table, with_bins


def structure_score(
    structure: Structure,
    data: pd.DataFrame,
    score: str = "bic",
    *,
    equivalent_sample_size: float = 1.0,
    bins: Bins | None = None,
    local: str | None = None,
    categorical: Names = (),
    numeric: Names = (),
    counts: Name | None = None,
) -> Information:
    """The score that `learn_structure` maximises, for a graph that need not be fitted, in nats. Higher is better.

    It is a total over the rows, with the sign that R's bnlearn uses, to compare between graphs on the same table.

    Args:
        structure: A DAG or a fitted network, of which only the graph is read, or a list of edges, in which case every
            column is a node.
        data: The table. Rows that lack one of the graph's variables are left out, and the result's `note` counts them.
        score: `"bic"` is `ln L - k ln(M) / 2` and `"aic"` is `ln L - k`, for the maximum likelihood L, k free
            parameters and M rows. `"bdeu"` and `"k2"` are log marginal likelihoods, for tables only. The prior of
            `"k2"` is one imagined count in every cell. A categorical column's declared states count, seen or not.
        equivalent_sample_size: The imagined rows that the prior of `"bdeu"` spreads evenly over each table.
        bins: Cuts measurements into states: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`.
        local: None chooses as `learn_structure` does. `"tables"` bins measurements, by default into four.
            `"regressions"` takes no `bins`, and scores each measurement by its linear
            regression, or by one in each group of its parents' states if that is clearly better. The search also
            transforms skewed columns and under BIC charges extra for each edge, so a graph with more edges than the
            learned one can score higher here.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        An `Estimate` with one more field, `by_variable`. It holds each variable's score given its parents, and sums to
        the value. With regressions, `exact` is False if a variable with states has parents, since it is then scored by
        linear regressions of its indicators.

    Examples:
        Under K2's prior, a first toss has the probability 1/2 and the opposite result after it 1/3. The score is
        ln(1/6).

        >>> import pandas as pd
        >>> print(round(structure_score([], pd.DataFrame({"coin": ["heads", "tails"]}), "k2").value, 3))
        -1.792
    """
    require_choice("score", score, ("bic", "aic", "bdeu", "k2"))
    require_positive("equivalent_sample_size", equivalent_sample_size)
    needs_states = score not in ("bic", "aic")
    if local == "regressions" and (needs_states or bins is not None):
        raise PgmStudyError("Regressions take measurements as numbers: choose 'bic' or 'aic', and leave out bins.")
    require_table(data)
    data = given_past(structure, data, whole_only=True)
    dag = as_digraph(structure)
    if not isinstance(structure, nx.Graph):
        dag.add_nodes_from(name for name in data.columns if name != counts)
    if not len(dag):
        raise ModelError("The graph has no variables.")
    require_columns(data, list(dag), "column for the graph's variable")
    schema = Schema.of(categorical=categorical, numeric=numeric, bins=bins, counts=counts)
    table = training_table(data, schema, [name for name in data.columns if name in dag])
    graph = nx.to_numpy_array(dag, table.names, np.bool_, weight=None)
    approximation = ""
    if choose_local(table, local, needs_states) == "tables":
        complete = _complete(with_bins(table))
        shares = _of_tables(complete, graph, Score(score, equivalent_sample_size))
    else:
        complete = _complete(table)
        shares = _of_regressions(complete, graph, Penalty(score, sparse=False))
        if graph[:, table.variables.cards > 0].any():
            approximation = "A variable with states is scored by linear regressions of its indicators."
    n_left_out = table.n_cases - complete.n_cases
    gaps = f"Left out for a missing cell: {n_left_out:,} of {table.n_cases:,} rows." if n_left_out else ""
    by_variable = pd.Series(shares, state_index(table.names, "variable"), name=score)
    remarks = f"{gaps} {approximation}".strip()
    return Information(float(shares.sum()), exact=not approximation, note=remarks, by_variable=by_variable)


def _complete(table: Table) -> Table:
    """Families that were scored on different rows could not be compared."""
    is_whole = ~np.any([np.isnan(column.values) for column in table.columns.values()], axis=0)
    if not is_whole.any():
        raise DataError("No row has all of the graph's variables. Fill the gaps with impute, or drop a column.")
    return table.take(is_whole)


def _of_tables(table: Table, graph: np.ndarray, score: Score) -> np.ndarray:
    columns = np.ascontiguousarray(table.codes.T)
    problem = Problem(graph, graph, len(graph), columns, table.variables.cards, weights=table.counts)
    for child, name in enumerate(table.names):
        size = min(problem.table_size(graph, child), 10**18)
        require_within(f"The table of {str(name)!r} given its parents", size, 16 * LARGEST_TABLE, "entries")
    return _family_scores(problem.scorer(score, 0), graph)


def _of_regressions(table: Table, graph: np.ndarray, penalty: Penalty) -> np.ndarray:
    """The scorer leaves out all that no edge changes, so it gives only what the parents add."""
    columns = table.values.T
    cards = table.variables.cards
    n_cases = table.n_cases
    scaled = [own if card else standardised(own, table.counts) for own, card in zip(columns, cards, strict=True)]
    problem = ValueProblem(graph, graph, len(graph), np.array(scaled), cards, weights=table.counts)
    sample = strata_sample(problem, np.random.default_rng(0))
    scorer = make_scorer(problem, moments_of(problem, features_of(problem)), penalty, sample)
    alone = np.zeros(len(cards))
    for v in np.flatnonzero(problem.varies):
        if cards[v]:
            seen = np.bincount(columns[v].astype(np.intp), table.counts)
            fit = xlogy(seen, seen / n_cases).sum()
            n_parameters = int(np.count_nonzero(seen)) - 1
        else:
            variance = np.cov(columns[v], aweights=table.counts, bias=True)
            fit = -n_cases / 2 * math.log(2 * math.pi * math.e * variance)
            n_parameters = 2
        alone[v] = fit - n_parameters * penalty.per_parameter(n_cases)
    # A constant can have no edge, in a search or here.
    edges = graph & problem.varies & problem.varies[:, None]
    return alone + _family_scores(scorer, edges) - _family_scores(scorer, np.zeros_like(graph))


def _family_scores(scorer: Scorer, graph: np.ndarray) -> np.ndarray:
    found, scores, nothing = np.zeros(len(graph)), np.empty(len(graph), np.int64), np.zeros(len(graph), np.bool_)
    for child in range(len(graph)):
        sweep(scorer, child, np.flatnonzero(graph[:, child]), nothing, scores)
        found[child] = scores[child] / SCALE
    return found
