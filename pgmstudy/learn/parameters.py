"""Tables for a given graph: by counting, or by EM where cells or whole variables are missing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.em import Climb, Maximiser, conditional_probabilities, family_counts
from pgmstudy.engine.discrete.factor_graph import FactorGraph
from pgmstudy.errors import (
    DataError,
    PgmStudyError,
    listing,
    require_at_least,
    require_choice,
)
from pgmstudy.infer.readable import Readable
from pgmstudy.learn.families import Prior, family_graph, graph_and_table
from pgmstudy.learn.regressions import fit_network, parents_in
from pgmstudy.local.registry import LOCAL_MODELS
from pgmstudy.networks.arrays import Model, as_network, bayesian_network
from pgmstudy.networks.graphs import Structure, states_of
from pgmstudy.networks.history import given_past
from pgmstudy.networks.memory import learned_as_regressions, provenance_of, trained_on, with_provenance
from pgmstudy.networks.mixed import to_pgmpy_if_linear
from pgmstudy.notes import note, warn
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.cells import require_table
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names, State, States
from pgmstudy.tables.table import Table, as_table, choose_local, with_bins

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

COUNTS = "pgmstudy_counts"  # in `model.graph`, for update_parameters
_TOLERANCE = 1e-8
_MAX_ITERATIONS = 500
_HIDDEN_RESTARTS = 5


@dataclass(frozen=True, eq=False, repr=False)
class EMResult(Readable):
    """What `fit_em` found.

    Attributes:
        model: The network of the restart that ended with the highest objective.
        best_restart: The number of that restart, from 0.
        converged: Whether that restart settled within `max_iterations`.
        trace: A row for each `restart` and `iteration`, with the `log_likelihood` and the `objective` in nats per row.
    """

    model: DiscreteBayesianNetwork
    best_restart: int
    converged: bool
    trace: pd.DataFrame = field(repr=False)

    def __str__(self) -> str:
        score = self.trace["log_likelihood"][self.trace["restart"] == self.best_restart].iloc[-1]
        ending = "converged" if self.converged else "did not converge"
        return f"EM {ending}. Its best restart, number {self.best_restart}, has {score:.6g} nats per row."


def fit_parameters(
    structure: Structure,
    data: pd.DataFrame,
    pseudo_count: float = 1.0,
    *,
    equivalent_sample_size: float | None = None,
    prior: Model | None = None,
    states: States | None = None,
    hidden: Mapping[Name, int | Sequence[State]] | None = None,
    bins: Bins | None = None,
    seed: int = 0,
    local: str | None = None,
    transform: bool = True,
    categorical: Names = (),
    numeric: Names = (),
    counts: Name | None = None,
) -> Any:
    """Turn a graph into a model, by learning each variable's distribution given its parents.

    A table entry is its count plus its imagined count, over the total of both for the same states of the parents. Where
    cells are missing, EM supplies expected counts from every row, and `fit_em` has its settings.

    Args:
        structure: A DAG or a fitted network, whose nodes are the variables, or a list of edges, in which case every
            column is one.
        data: The training rows. Cells are taken to be missing at random.
        pseudo_count: The imagined count in every cell of every table. 0 is maximum likelihood, and states of the
            parents that never occur then get a uniform distribution.
        equivalent_sample_size: Replaces `pseudo_count` by this many imagined rows, spread evenly over each table
            (BDeu), or as `prior` expects them.
        prior: An expert's network over the same variables, whose graph may differ. It needs `equivalent_sample_size`,
            the number of rows that it is worth.
        states: The states of each named variable. Otherwise they are the prior's, else the column's categories, else
            those of a fitted `structure`, else the column's sorted values. Declare any state that later rows may have,
            unless it is a count, or scoring them is an error.
        hidden: The nodes that have no column, each with its number of states or their names, as in `{"H": 2}`.
        bins: Cuts measurements into states: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`.
        seed: Fixes EM's random starts with a hidden variable, and the draws that fill missing cells for regressions.
        local: `"regressions"` makes each measurement a Gaussian regression on its parents, and any other variable a
            table or a logistic regression. It takes no `equivalent_sample_size`, `prior`, `hidden` or `bins`.
            `"tables"` cuts measurements, by default into four bins of about equal counts. None is regressions if there
            are measurements or the graph was learned with them, as one of ratings may be, unless one of those keywords
            or an infinite number calls for tables. The kind of a local model, such as `"logistic"`, is regressions with
            that one wherever it can serve.
        transform: Whether regressions may turn a measurement into normal scores where that clearly fits better, and fit
            the curves in a learned graph. False keeps the numbers as they are, and all lines straight.
        categorical: Columns whose values are states, whatever they look like. A learned graph knows those that it was
            learned with, and `numeric` too.
        numeric: Columns that are measurements, however few values they have.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        With tables, a pgmpy `DiscreteBayesianNetwork`. With regressions, pgmpy's `LinearGaussianBayesianNetwork` if
        every variable is a measurement and the model is linear, and otherwise a `MixedNetwork`.

    Examples:
        It was wet on all three rainy days, which one imagined count for each state turns into 4 in 5.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"Rain": ["yes", "yes", "yes", "no"], "Wet": ["yes", "yes", "yes", "no"]})
        >>> model = fit_parameters([("Rain", "Wet")], data)
        >>> print(round(model.get_cpds("Wet").get_value(Wet="yes", Rain="yes"), 3))
        0.8
    """
    require_choice("local", local or "tables", ("tables", "regressions", *LOCAL_MODELS))
    imagined = Prior(pseudo_count, equivalent_sample_size, prior)
    for_tables = {"equivalent_sample_size": equivalent_sample_size, "prior": prior, "hidden": hidden, "bins": bins}
    given_for_tables = [keyword for keyword, value in for_tables.items() if value is not None]
    wants_numbers = local not in (None, "tables")
    if wants_numbers and given_for_tables:
        raise PgmStudyError(f"{given_for_tables[0]} is for local='tables', not for regressions.")
    schema = Schema.of(categorical=categorical, numeric=numeric, states=states, bins=bins, counts=counts)
    dag, table = graph_and_table(structure, data, schema, hidden, prior, unbin=wants_numbers)
    was_regressions = learned_as_regressions(dag)
    if local is None and was_regressions and not given_for_tables and not table.infinite:
        local = "regressions"
    if choose_local(table, "regressions" if wants_numbers else local, bool(given_for_tables)) == "tables":
        return trained_on(run_em(dag, with_bins(table), imagined, seed).model, table, prior)
    kind = local if local in LOCAL_MODELS else None
    parents = parents_in(dag, table.names)
    model = fit_network(
        table,
        parents,
        seed,
        shrunk=False,
        pseudo_count=pseudo_count,
        transform=transform,
        kind=kind,
        curves=was_regressions and transform,
    )
    return with_provenance(trained_on(to_pgmpy_if_linear(model), table), provenance_of(dag))


def fit_em(
    structure: Structure,
    data: pd.DataFrame,
    pseudo_count: float = 1.0,
    *,
    equivalent_sample_size: float | None = None,
    prior: Model | None = None,
    states: States | None = None,
    hidden: Mapping[Name, int | Sequence[State]] | None = None,
    bins: Bins | None = None,
    restarts: int | None = None,
    max_iterations: int = _MAX_ITERATIONS,
    tolerance: float = _TOLERANCE,
    seed: int = 0,
    counts: Name | None = None,
) -> EMResult:
    """Learn tables as `fit_parameters` does, with control over EM and a record of its progress.

    EM finds a local optimum. Which of a hidden variable's states is which is arbitrary, and a high likelihood does not
    show that the variable exists.

    Args:
        structure: A DAG or a fitted network, whose nodes are the variables, or a list of edges, in which case every
            column is one.
        data: The training rows, all of which are used. Cells are taken to be missing at random.
        pseudo_count: The imagined count in every cell of every table. 0 is maximum likelihood.
        equivalent_sample_size: Replaces `pseudo_count` by this many imagined rows, spread evenly over each table
            (BDeu), or as `prior` expects them.
        prior: An expert's network over the same variables, whose graph may differ. It needs `equivalent_sample_size`,
            the number of rows that it is worth.
        states: The states of each named variable, which may include some that the rows lack.
        hidden: The nodes that have no column, each with its number of states or their names, as in `{"H": 2}`.
        bins: How measurements are cut: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. None gives four bins of about equal counts.
        restarts: How many times EM is run, of which the best is kept. None is 5 with a hidden variable, and otherwise
            1. The first run starts from the counts, unless there is a hidden variable and no `prior`. All other starts
            are random.
        max_iterations: The most steps in a run. If the best run is still improving then, a warning says so.
        tolerance: A run stops when a step raises the objective by less than this, in nats per row.
        seed: Fixes the random starts.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        A result with these fields.

        - `model`: the best run's pgmpy `DiscreteBayesianNetwork`.
        - `best_restart`: the number of that run, from 0.
        - `converged`: whether it settled within `max_iterations`.
        - `trace`: a table with a row for each `restart` and `iteration`. `log_likelihood` is that of the observed
          cells, in nats per row. `objective`, which EM raises, also has each imagined count times the logarithm of its
          entry, in the same unit.

    Examples:
        The two rows that lack `Wet` still count for `Rain`, which is "yes" in 3 rows of 4.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"Rain": ["no", "yes", "yes", "yes"], "Wet": ["no", "yes", None, None]})
        >>> result = fit_em([("Rain", "Wet")], data, pseudo_count=0)
        >>> print(result.converged, round(result.model.get_cpds("Rain").get_value(Rain="yes"), 3))
        True 0.75
    """
    imagined = Prior(pseudo_count, equivalent_sample_size, prior)
    dag, table = graph_and_table(structure, data, Schema.of(states=states, bins=bins, counts=counts), hidden, prior)
    result = run_em(dag, with_bins(table), imagined, seed, restarts, max_iterations, tolerance)
    return replace(result, model=trained_on(result.model, table, prior))


def run_em(
    dag: nx.DiGraph,
    table: Table,
    prior: Prior,
    seed: int,
    restarts: int | None = None,
    max_iterations: int = _MAX_ITERATIONS,
    tolerance: float = _TOLERANCE,
) -> EMResult:
    """`fit_em` on a table of the graph's variables that has no measurements."""
    require_at_least("max_iterations", max_iterations, 1)
    graph = family_graph(dag, table.variables)
    imagined = prior.counts(table.variables, graph)
    has_hidden = bool((table.codes < 0).all(axis=0).any())
    if restarts is None:
        restarts = _HIDDEN_RESTARTS if has_hidden else 1
    require_at_least("restarts", restarts, 1)
    maximiser = Maximiser(graph, table.codes, imagined, table.fit_weights)
    rng = np.random.default_rng(seed)
    climbs = []
    for restart in range(restarts):
        # Counts cannot tell a hidden variable's states apart, and EM never leaves such a symmetric start.
        from_counts = restart == 0 and (prior.network is not None or not has_hidden)
        start = counted_start(maximiser, table) if from_counts else rng.exponential(size=len(imagined))
        climbs.append(maximiser.climb(start, tolerance, max_iterations))
    best = int(np.argmax([climb.trace[-1][1] for climb in climbs]))
    trace = pd.DataFrame(
        [
            (restart, iteration, *np.divide(scores, table.n_cases))
            for restart, climb in enumerate(climbs)
            for iteration, scores in enumerate(climb.trace)
        ],
        columns=["restart", "iteration", "log_likelihood", "objective"],
    )
    model = with_provenance(_model(table.variables, graph, climbs[best]), provenance_of(dag))
    return EMResult(model, best, climbs[best].converged, trace)


def update_parameters(
    model: DiscreteBayesianNetwork,
    data: pd.DataFrame,
    *,
    equivalent_sample_size: float | None = None,
    counts: Name | None = None,
) -> DiscreteBayesianNetwork:
    """Add new rows to what a model has learned. On complete rows, that equals fitting all rows at once.

    Args:
        model: A Bayesian network of tables, which is not changed.
        data: The new rows, in the model's states. Missing cells go through EM.
        equivalent_sample_size: The number of rows that the model is worth as a prior. None uses the counts that a model
            from `fit_parameters`, `fit_em` or this function remembers. A loaded, copied or edited model has none, and
            needs the number.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        A new network with the same graph and states.

    Examples:
        A fair coin that is worth 10 tosses shows 10 more heads, which makes 15 in 20.

        >>> import pandas as pd
        >>> from pgmstudy.models import network_from_tables
        >>> coin, tosses = network_from_tables({"Heads": 0.5}), pd.DataFrame({"Heads": ["yes"] * 10})
        >>> updated = update_parameters(coin, tosses, equivalent_sample_size=10)
        >>> print(round(updated.get_cpds("Heads").get_value(Heads="yes"), 3))
        0.75
    """
    if equivalent_sample_size is not None:
        return fit_parameters(model, data, prior=model, equivalent_sample_size=equivalent_sample_size, counts=counts)
    network = as_network(model)
    graph = network.graph
    held = model.graph.get(COUNTS, np.empty(0))
    if held.shape != graph.log_values.shape or not np.allclose(
        conditional_probabilities(graph, held), np.exp(graph.log_values)
    ):
        raise PgmStudyError(
            "The model does not hold the counts behind its tables, since it was loaded, copied or edited. "
            "Give equivalent_sample_size, the number of rows that it is worth."
        )
    require_table(data)
    data = given_past(model, data, whole_only=True)
    if not (column_of := network.columns_in(data)):
        raise DataError(f"None of the table's columns is a variable of the model ({listing(network.names, 4)}).")
    named = data.rename(columns={column: network.names[variable] for variable, column in column_of.items()})
    table = as_table(named, Schema.of(states=states_of(model), counts=counts), network.names)
    maximiser = Maximiser(graph, table.codes, held, table.counts)
    climb = maximiser.climb(counted_start(maximiser, table), _TOLERANCE, _MAX_ITERATIONS)
    return with_provenance(trained_on(_model(network, graph, climb), table, model), provenance_of(model))


def counted_start(maximiser: Maximiser, table: Table) -> np.ndarray:
    if len(maximiser.rows) == 0:
        return maximiser.prior + maximiser.complete_counts
    # EM never moves a probability away from zero, so no cell may start there.
    floor = np.where(maximiser.prior > 0, 0.0, 0.1)
    return maximiser.prior + family_counts(maximiser.graph, table.codes, table.fit_weights) + floor


def _model(variables: Variables, graph: FactorGraph, climb: Climb) -> DiscreteBayesianNetwork:
    if not climb.converged:
        warn(note("em_unsettled", n_iterations=len(climb.trace)), stacklevel=5)
    values = conditional_probabilities(graph, climb.counts)
    model = bayesian_network(variables, graph.scopes(), [graph.table(f, values) for f in range(graph.n_factors)])
    model.graph[COUNTS] = climb.counts
    return model
