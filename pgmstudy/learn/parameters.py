"""Tables for a given graph: by counting, or by EM where cells or whole variables are missing."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.em import Climb, Maximiser, conditional_probabilities, family_counts
from pgmstudy.engine.discrete.factor_graph import FactorGraph, factor_graph
from pgmstudy.engine.discrete.marginals import scope_marginals
from pgmstudy.errors import DataError, PgmStudyError, PgmStudyWarning, require_at_least, require_choice, suggestion
from pgmstudy.infer.queries import encode_rows
from pgmstudy.infer.readable import Readable
from pgmstudy.learn.regressions.network import fit_network, parents_in
from pgmstudy.learn.regressions.training import Training
from pgmstudy.limits import MAX_MODEL_CELLS, require_within
from pgmstudy.networks.arrays import Model, as_network, bayesian_network
from pgmstudy.networks.graphs import Structure, as_digraph, has_regressions, states_of
from pgmstudy.networks.mixed import plainest
from pgmstudy.networks.spreads import trained_on
from pgmstudy.tables.bins import Bins, named_bins
from pgmstudy.tables.cells import require_columns
from pgmstudy.tables.coding import CodedTable, Name, Variables, code_table, require_table
from pgmstudy.tables.prepared import is_measurement
from pgmstudy.tables.repeats import expanded
from pgmstudy.tables.states import State
from pgmstudy.tables.values import value_table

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
    states: Mapping[Name, Sequence[State]] | None = None,
    hidden: Mapping[Name, int | Sequence[State]] | None = None,
    bins: Bins | None = None,
    seed: int = 0,
    local: str = "tables",
    transform: bool = True,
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
            or scoring them is an error.
        hidden: The nodes that have no column, each with its number of states or their names, as in `{"H": 2}`.
        bins: How measurements are cut: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. None gives four bins of about equal counts.
        seed: Fixes EM's random starts with a hidden variable, and the draws that fill missing cells for regressions.
        local: `"tables"` bins measurements. `"regressions"` makes each a Gaussian regression on its parents, and any
            other variable a table or a logistic regression. It takes no `equivalent_sample_size`, `prior`, `hidden` or
            `bins`.
        transform: Whether regressions may turn a measurement into normal scores where that clearly fits better. False
            keeps the numbers as they are.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        A pgmpy `DiscreteBayesianNetwork`. With regressions, pgmpy's `LinearGaussianBayesianNetwork` if every variable
        is a measurement and the model is linear, and otherwise a `MixedNetwork`.

    Examples:
        It was wet on all three rainy days, which one imagined count for each state turns into 4 in 5.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"Rain": ["yes", "yes", "yes", "no"], "Wet": ["yes", "yes", "yes", "no"]})
        >>> model = fit_parameters([("Rain", "Wet")], data)
        >>> print(round(model.get_cpds("Wet").get_value(Wet="yes", Rain="yes"), 3))
        0.8
    """
    data = expanded(data, counts)
    require_choice("local", local, ("tables", "regressions"))
    if local == "regressions":
        for_tables = {"equivalent_sample_size": equivalent_sample_size, "prior": prior, "hidden": hidden, "bins": bins}
        for name in (name for name, value in for_tables.items() if value is not None):
            raise PgmStudyError(f"{name} is for local='tables', not for regressions.")
        return _fit_regressions(structure, data, pseudo_count, states or {}, transform, seed)
    return fit_em(
        structure,
        data,
        pseudo_count,
        equivalent_sample_size=equivalent_sample_size,
        prior=prior,
        states=states,
        hidden=hidden,
        bins=bins,
        seed=seed,
    ).model


def fit_em(
    structure: Structure,
    data: pd.DataFrame,
    pseudo_count: float = 1.0,
    *,
    equivalent_sample_size: float | None = None,
    prior: Model | None = None,
    states: Mapping[Name, Sequence[State]] | None = None,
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
    data = expanded(data, counts)
    require_at_least("max_iterations", max_iterations, 1)
    table, graph = coded_families(structure, data, states=states, hidden=hidden, prior=prior, bins=bins)
    imagined = prior_counts(table, graph, pseudo_count, equivalent_sample_size, prior)
    has_hidden = bool((table.codes < 0).all(axis=0).any())
    n_starts = (_HIDDEN_RESTARTS if has_hidden else 1) if restarts is None else restarts
    require_at_least("restarts", n_starts, 1)
    maximiser, rng = Maximiser(graph, table.codes, imagined), np.random.default_rng(seed)
    climbs = []
    for restart in range(n_starts):
        # Counts cannot tell a hidden variable's states apart, and EM never leaves such a symmetric start.
        from_counts = restart == 0 and (prior is not None or not has_hidden)
        start = _counted_start(maximiser, table.codes) if from_counts else rng.exponential(size=len(imagined))
        climbs.append(maximiser.climb(start, tolerance, max_iterations))
    best = int(np.argmax([climb.trace[-1][1] for climb in climbs]))
    trace = pd.DataFrame(
        [
            (restart, iteration, *np.divide(scores, len(table.codes)))
            for restart, climb in enumerate(climbs)
            for iteration, scores in enumerate(climb.trace)
        ],
        columns=["restart", "iteration", "log_likelihood", "objective"],
    )
    model = trained_on(_model(table, graph, climbs[best]), data, prior)
    return EMResult(model, best, climbs[best].converged, trace)


def _fit_regressions(
    structure: Structure,
    data: pd.DataFrame,
    pseudo_count: float,
    states: Mapping[Name, Sequence[State]],
    transform: bool,
    seed: int,
) -> Any:
    dag = _graph_of(structure, data)
    require_columns(data, [*dag, *states], "column for the graph's variable")
    _require_count("pseudo_count", pseudo_count)
    # A model that is refitted keeps its measurements, however few the rows.
    declaring = data.select_dtypes("category").columns
    own = {
        name: each
        for name, each in states_of(structure).items()
        if has_regressions(structure) and name not in declaring
    }
    table = value_table(data, own | dict(states), [name for name in data.columns if name in dag])
    rows = Training.of(table, shrunk=False, pseudo_count=pseudo_count, transform=transform)
    return trained_on(plainest(fit_network(rows, parents_in(dag, table.names), seed)), data)


def _graph_of(structure: Structure, data: pd.DataFrame) -> nx.DiGraph:
    require_table(data)
    dag = as_digraph(structure)
    if not isinstance(structure, nx.Graph):
        dag.add_nodes_from(data.columns)
    return dag


def _require_count(name: str, amount: float) -> None:
    if not 0 <= amount < math.inf:
        raise PgmStudyError(f"{name} must be a finite number of at least 0, not {amount}.")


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
    data = expanded(data, counts)
    if equivalent_sample_size is not None:
        return fit_parameters(model, data, prior=model, equivalent_sample_size=equivalent_sample_size)
    network = as_network(model)
    graph, held = network.graph, model.graph.get(COUNTS, np.empty(0))
    if held.shape != graph.log_values.shape or not np.allclose(
        conditional_probabilities(graph, held), np.exp(graph.log_values)
    ):
        raise PgmStudyError(
            "The model does not hold the counts behind its tables, since it was loaded, copied or edited. "
            "Give equivalent_sample_size, the number of rows that it is worth."
        )
    codes = encode_rows(network, data)
    maximiser = Maximiser(graph, codes, held)
    climb = maximiser.climb(_counted_start(maximiser, codes), _TOLERANCE, _MAX_ITERATIONS)
    return trained_on(_model(network, graph, climb), data, model)


def coded_families(
    structure: Structure,
    data: pd.DataFrame,
    *,
    states: Mapping[Name, Sequence[State]] | None = None,
    hidden: Mapping[Name, int | Sequence[State]] | None = None,
    bins: Bins | None = None,
    prior: Model | None = None,
) -> tuple[CodedTable, FactorGraph]:
    """The structure's variables coded, and a graph with an empty table for each one's family."""
    dag = _graph_of(structure, data)
    declared = _declared_states(structure, data, prior, bins) | dict(states or {})
    for name, own in (hidden or {}).items():
        if name in data.columns and data[name].notna().any():
            raise DataError(f"{str(name)!r} is called hidden, but the table has values for it.")
        declared[name] = range(own) if isinstance(own, int) else own
        require_at_least(f"The number of states of {str(name)!r}", len(declared[name]), 1)
    for name in [*(hidden or {}), *(states or {})]:
        if name not in dag:
            raise DataError(f"States are given for {str(name)!r}, which the graph lacks. {suggestion(name, dag)}")
    absent = [name for name in dag if name not in data.columns]
    for name in absent:
        if name not in (hidden or {}) and prior is None:
            raise DataError(
                f"The graph has {str(name)!r}, but the table has no such column. {suggestion(name, data.columns)} "
                "If it is a hidden variable, give its number of states in hidden."
            )
    table = code_table(data, declared, bins, [*(name for name in data.columns if name in dag), *absent])
    position = {name: index for index, name in enumerate(table.names)}
    families = [[*sorted(position[parent] for parent in dag.pred[name]), position[name]] for name in table.names]
    sizes = [math.prod(len(table.states[member]) for member in family) for family in families]
    advice = f"Give {str(table.names[sizes.index(max(sizes))])!r} fewer parents."
    require_within("A model with this graph", min(sum(sizes), 10**18), MAX_MODEL_CELLS, "table entries", advice)
    return table, factor_graph(table.cards, families, [np.zeros(size) for size in sizes], conditional=True)


def prior_counts(
    table: Variables, graph: FactorGraph, pseudo_count: float, equivalent_sample_size: float | None, prior: Model | None
) -> np.ndarray:
    """The imagined counts that are added to the real ones, laid out like the graph's tables."""
    _require_count("pseudo_count", pseudo_count)
    _require_count("equivalent_sample_size", equivalent_sample_size or 0)
    if equivalent_sample_size is None:
        if prior is not None:
            raise PgmStudyError("With a prior network, give equivalent_sample_size: the number of rows it is worth.")
        return np.full(len(graph.log_values), float(pseudo_count))
    if prior is None:
        sizes = np.diff(graph.table_start, append=len(graph.log_values))
        return np.repeat(equivalent_sample_size / sizes, sizes)
    expert = as_network(prior).arranged(table)
    shares = scope_marginals(expert.graph, graph.scopes())
    return equivalent_sample_size * np.concatenate([share.ravel() for share in shares])


def _declared_states(
    structure: Structure, data: pd.DataFrame, prior: Model | None, bins: Bins | None
) -> dict[Name, Sequence[State]]:
    """A prior's states hold. So do those of a fitted model given as the structure, unless categories or bins differ."""
    if prior is not None:
        expert = as_network(prior)
        return dict(zip(expert.names, expert.states, strict=True))
    declaring = {*data.select_dtypes("category").columns, *named_bins(bins)}
    if bins is not None and not isinstance(bins, Mapping):
        declaring |= {name for name, column in data.items() if is_measurement(column)}
    return {name: own for name, own in states_of(structure).items() if own and name not in declaring}


def _counted_start(maximiser: Maximiser, codes: np.ndarray) -> np.ndarray:
    if len(maximiser.rows) == 0:
        return maximiser.prior + maximiser.complete_counts
    # EM never moves a probability away from zero, so no cell may start there.
    return maximiser.prior + family_counts(maximiser.graph, codes) + np.where(maximiser.prior > 0, 0.0, 0.1)


def _model(variables: Variables, graph: FactorGraph, climb: Climb) -> DiscreteBayesianNetwork:
    if not climb.converged:
        message = f"EM was still improving after {len(climb.trace)} iterations. fit_em can run more."
        warnings.warn(message, PgmStudyWarning, stacklevel=4)
    values = conditional_probabilities(graph, climb.counts)
    model = bayesian_network(variables, graph.scopes(), [graph.table(f, values) for f in range(graph.n_factors)])
    model.graph[COUNTS] = climb.counts
    return model
