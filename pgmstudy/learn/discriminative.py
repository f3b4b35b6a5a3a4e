"""Tables that predict one variable as well as the structure allows."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np
import pandas as pd
from scipy.optimize import minimize

from pgmstudy.engine.discrete.conditional import ConditionalLikelihood
from pgmstudy.engine.discrete.counts import count, distinct_rows, normalise
from pgmstudy.engine.discrete.factor_graph import FactorGraph, Scope, factor_graph
from pgmstudy.engine.discrete.normalising import Normaliser
from pgmstudy.errors import DataError, PgmStudyError, require_at_least
from pgmstudy.learn.families import family_graph, graph_and_table
from pgmstudy.limits import require_within
from pgmstudy.networks.arrays import Network, bayesian_network
from pgmstudy.networks.graphs import Structure
from pgmstudy.networks.memory import provenance_of, trained_on, with_provenance
from pgmstudy.notes import note, warn
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table, with_bins

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

_MOST_WEIGHTS = 2_000_000  # L-BFGS keeps some fifty vectors of this length


def fit_discriminative(
    structure: Structure,
    data: pd.DataFrame,
    target: Name,
    *,
    penalty: float = 1.0,
    max_iterations: int = 1000,
    bins: Bins | None = None,
    counts: Name | None = None,
) -> DiscreteBayesianNetwork:
    """Learn tables that predict one variable as well as the graph allows.

    They maximise the sum over rows of `ln P(target | the row's other observed cells)`, less a penalty. Each table is
    its add-one frequencies without regard to the target, times the exponential of free weights. So do not read the
    tables as frequencies, or use the network as a density.

    On the naive Bayes graph and complete rows, the predictions are those of scikit-learn's
    `LogisticRegression(C=1 / penalty)` on one-hot columns. The optimum can be a local one if cells are missing, or if a
    child of the target has parents that are not linked.

    Args:
        structure: A DAG or a fitted network, whose nodes are the variables, or a list of edges, in which case every
            column is one.
        data: The training rows. Those that lack the target do not count in the sum. Other missing cells are summed out
            exactly, which is slow on a large table if they have observed descendants.
        target: The variable to predict.
        penalty: The objective loses `penalty / 2` times the sum of the squared weights, or twice that for a target with
            two states. 0 is no penalty, and a large one leaves only the target's overall shares.
        max_iterations: The most steps of the optimiser. A warning says if they run out.
        bins: How measurements are cut: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. None gives four bins of about equal counts.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        An ordinary pgmpy `DiscreteBayesianNetwork`, whose distribution of the target given the rest is the one that was
        optimised.

    Examples:
        Two columns repeat one test that is right 4 times in 5. Naive Bayes by counting would take them for two tests,
        and say 0.94.

        >>> import pandas as pd
        >>> from pgmstudy.infer import predict_proba
        >>> data = pd.DataFrame({"ill": [1, 0, 1, 0], "test": [1, 1, 0, 0], "n": [400, 100, 100, 400]})
        >>> data["copy"] = data["test"]
        >>> model = fit_discriminative([("ill", "test"), ("ill", "copy")], data, "ill", counts="n")
        >>> print(predict_proba(model, data, "ill").loc[0, 1].round(2))
        0.8
    """
    dag, table = graph_and_table(structure, data, Schema.of(bins=bins, counts=counts))
    return trained_on(discriminative_tables(dag, with_bins(table), target, penalty, max_iterations), table)


def discriminative_tables(
    dag: nx.DiGraph, table: Table, target: Name, penalty: float = 1.0, max_iterations: int = 1000
) -> DiscreteBayesianNetwork:
    """`fit_discriminative` on a table of the graph's variables that has no measurements."""
    if not 0 <= penalty < math.inf:
        raise PgmStudyError(f"penalty must be a finite number of at least 0, not {penalty}.")
    require_at_least("max_iterations", max_iterations, 1)
    network = _parents_first(dag, table.variables)
    (position,) = network.positions([target], "target")
    codes = table.select(network.names).codes
    cards = network.cards
    families = network.graph.scopes()
    labelled = codes[:, position] >= 0
    if not labelled.any():
        raise DataError(f"The target {str(target)!r} is missing in every row, so there is nothing to predict.")

    by_column = np.asfortranarray(codes)
    counted = [count(by_column, cards, family, table.fit_weights) for family in families]
    start = [_ignoring_target(own, family, position) for own, family in zip(counted, families, strict=True)]
    graph = factor_graph(cards, families, start, conditional=True)
    rows = codes[labelled]
    cases = (table.weights if table.fit_weights is None else table.fit_weights)[labelled]
    if math.prod(cards.tolist()) < 10 * len(rows):
        rows, cases = distinct_rows(rows, cases)
    likelihood = ConditionalLikelihood(graph, position, rows, cases)
    weights = _TableTilts(graph, position, counted, np.bincount(rows[:, position], cases, cards[position]), penalty)
    # In the optimiser's units a gradient of 1 is about one standard error, so even the loosest tolerance is slight.
    tolerance = float(np.clip(cases.sum() * 1e-7, 1e-5, 0.05))
    log_values = _optimise(graph, likelihood, Normaliser(graph, position), weights, tolerance, max_iterations)
    if not np.exp(log_values).all():
        raise PgmStudyError("The weights grew too large to be held as probabilities. Raise penalty.")
    fitted = replace(network, graph=graph.with_values(log_values)).arranged(table.variables).graph
    tables = [np.exp(fitted.table(factor)) for factor in range(fitted.n_factors)]
    return with_provenance(bayesian_network(table.variables, fitted.scopes(), tables), provenance_of(dag))


def _parents_first(dag: nx.DiGraph, variables: Variables) -> Network:
    """A network of empty tables that is numbered parents first."""
    graph = family_graph(dag, variables)
    advice = "Give variables fewer parents."
    require_within("The structure", len(graph.log_values), _MOST_WEIGHTS, "table entries to train", advice)
    children = nx.DiGraph({family[-1]: family[:-1] for family in graph.scopes()}).reverse()
    order = list(nx.lexicographical_topological_sort(children))
    ordered = Variables(tuple(variables.names[at] for at in order), tuple(variables.states[at] for at in order))
    return Network(variables.names, variables.states, graph, True).arranged(ordered)


def _ignoring_target(counts: np.ndarray, family: Scope, target: int) -> np.ndarray:
    """Add-one log frequencies, pooled so that the target neither depends on its parents nor affects its children."""
    pooled = range(len(family) - 1) if family[-1] == target else [family.index(target)] if target in family else []
    return np.broadcast_to(np.log(normalise(counts.sum(axis=tuple(pooled), keepdims=True) + 1)), counts.shape)


class _TableTilts:
    """The optimiser's vector as a log weight for every table entry, and its penalty.

    Adding a constant to a table's weights for one target state only moves the intercept, which is free. So each such
    group is centred: on its frequent entries for the likelihood, which takes the intercept's direction out of every
    table, and on its plain mean for the penalty, which is where the penalty's optimum would put it.
    """

    def __init__(
        self, graph: FactorGraph, target: int, counts: list[np.ndarray], labels: np.ndarray, penalty: float
    ) -> None:
        n_labels, n_cells = len(labels), len(graph.log_values)
        label = np.full(n_cells, -1)
        rows = np.zeros(n_cells)  # how many rows each weight acts on
        for factor, family in enumerate(graph.scopes()):
            axis = family.index(target) if target in family else -1
            graph.table(factor, rows)[...] = counts[factor].sum(axis=axis, keepdims=True)
            if target in family:
                np.moveaxis(graph.table(factor, label), axis, -1)[...] = np.arange(n_labels)
        factor_of = np.repeat(np.arange(graph.n_factors), np.diff(graph.table_start, append=n_cells))
        self._group = np.where(label >= 0, factor_of * n_labels + label + 1, 0)
        self._by_rows, self._evenly = self._shares(rows + 1), self._shares(np.ones(n_cells))
        self._own_cells = np.flatnonzero(factor_of == target)
        self._own_labels = label[self._own_cells]
        # Logistic regression gives two classes one weight w where a table has -w/2 and w/2.
        self._penalty = 2 * penalty if n_labels == 2 else penalty
        # A free intercept would give a declared state that no row has the probability zero.
        self._intercept_penalty = 0.0 if labels.all() else self._penalty
        spread = (labels + 1) / (labels.sum() + 2) * (1 - (labels + 1) / (labels.sum() + 2))
        curvature = np.concatenate(
            [rows * spread[label] + self._penalty, labels.sum() * spread + self._intercept_penalty]
        )
        self.scale = 1 / np.sqrt(curvature + 0.1)

    def log_weights(self, vector: np.ndarray) -> np.ndarray:
        free, intercepts = self._split(vector)
        found = self._centred(free, self._by_rows)
        found[self._own_cells] += intercepts[self._own_labels]
        return found

    def pull_back(self, gradient: np.ndarray) -> np.ndarray:
        by_cell = gradient - self._by_rows * np.bincount(self._group, gradient)[self._group]
        return self.scale * np.concatenate([by_cell, np.bincount(self._own_labels, gradient[self._own_cells])])

    def penalty(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        free, intercepts = self._split(vector)
        sizes = np.concatenate([self._centred(free, self._evenly), intercepts])
        gradient = np.concatenate([self._penalty * sizes[: len(free)], self._intercept_penalty * intercepts])
        return float(sizes @ gradient) / 2, self.scale * gradient

    def _split(self, vector: np.ndarray) -> list[np.ndarray]:
        return np.split(self.scale * vector, [len(self._group)])

    def _shares(self, amounts: np.ndarray) -> np.ndarray:
        """Each entry's share of its group. Group 0, the tables without the target, is not centred."""
        return (self._group > 0) * amounts / np.bincount(self._group, amounts)[self._group]

    def _centred(self, free: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return free - np.bincount(self._group, shares * free)[self._group]


def _optimise(
    graph: FactorGraph,
    likelihood: ConditionalLikelihood,
    normaliser: Normaliser,
    weights: _TableTilts,
    tolerance: float,
    max_iterations: int,
) -> np.ndarray:
    def log_tables(vector: np.ndarray) -> np.ndarray:
        return normaliser.log_tables(graph.log_values + weights.log_weights(vector))

    def loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
        tables = log_tables(vector)
        value, gradient = likelihood(tables)
        cost, cost_gradient = weights.penalty(vector)
        return cost - value, cost_gradient - weights.pull_back(normaliser.pull_back(tables, gradient))

    options = {"maxiter": max_iterations, "gtol": tolerance, "ftol": 1e-12, "maxcor": 20}
    result = minimize(loss, np.zeros(len(weights.scale)), jac=True, method="L-BFGS-B", options=options)
    if result.status == 1:
        warn(note("discriminative_unsettled", n_steps=int(result.nit)), stacklevel=5)
    return log_tables(result.x)
