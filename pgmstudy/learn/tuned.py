"""The order search, with its score, its smoothing and the number of bins chosen on held-out rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from pgmstudy.engine.discrete.counts import count
from pgmstudy.engine.discrete.em import Maximiser, family_counts
from pgmstudy.engine.discrete.factor_graph import factor_graph
from pgmstudy.engine.discrete.rows import log_evidence
from pgmstudy.engine.discrete.smoothing import smoothed
from pgmstudy.engine.discrete.structure.missing import filled_at_random, refill
from pgmstudy.engine.discrete.structure.optimise import optimise
from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.errors import TooLargeError
from pgmstudy.learn.families import family_graph
from pgmstudy.learn.learner import Task
from pgmstudy.learn.parameters import COUNTS
from pgmstudy.learn.posing import Numbering, table_problem
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.networks.graphs import to_dag
from pgmstudy.tables.bins import DEFAULT_BINS
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.repeats import shuffled_clusters
from pgmstudy.tables.scales import learn_grid, learn_scale
from pgmstudy.tables.table import Table
from pgmstudy.tables.within_bins import log_within_bins

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

SCORES = (Score("k2"), Score("bdeu", 8.0), Score("lenient"), Score("bic"))

_MORE_BINS, _FEWER_BINS = (6, 8, 12, 16), (3, 2)
_HELD_OUT = 4  # one row in this many
_MOST_HELD_OUT, _MOST_TRAINING = 5_000, 50_000
_ENOUGH_WHOLE = 0.85  # with this share of complete rows, a trial leaves out the others
_TRIAL_EFFORT = 0.1
_FILLING_ROUNDS = 3  # of structural EM: enough to rank the settings, at a fraction of the final search's cost
_TRIAL_MEMORY = 2**23  # bytes for summing out one row's missing cells: a graph that needs more is too slow to use
_EM_TOLERANCE, _EM_STEPS, _EM_PSEUDO_COUNT = 1e-5, 100, 0.25


def tuned_network(table: Table, task: Task) -> DiscreteBayesianNetwork:
    """Targets and the columns whose bins the user chose keep those. The rest share the number that validates best."""
    fixed = [name for name in table.measurements if name in task.targets or name in table.schema.named_bins]
    table = table.binned(table.select(fixed).learn_bins()).without_infinities()
    rng = np.random.default_rng(task.seed)
    knowledge = task.knowledge.for_table(table)
    score, n_bins = choose_settings(table, knowledge, rng)
    table = table.binned(table.learn_bins(n_bins))
    graph = optimise(table_problem(table, knowledge), score, 1.0, rng)
    return _with_tables(to_dag(table.names, Numbering.of(table).edges(graph)), table)


def choose_settings(table: Table, knowledge: Knowledge, rng: np.random.Generator) -> tuple[Score, int]:
    """More or fewer bins for as long as that is better under the first score, then the best score for those bins."""
    n_held = min(table.n_cases // _HELD_OUT, _MOST_HELD_OUT)
    if not n_held:
        return SCORES[0], DEFAULT_BINS
    if table.counts is not None:
        table = table.cases(n_held + _MOST_TRAINING)
    order = rng.permutation(len(table))
    if table.cluster_of is not None:
        places = shuffled_clusters(len(table), table.cluster_of, rng)
        order = order[np.argsort(places[order], kind="stable")]
    table = table.take(order[: n_held + _MOST_TRAINING])
    held, training = slice(n_held), slice(n_held, None)
    scales = {}
    for name in table.measurements:
        column = table.columns[name]
        grid = learn_grid(column.values[training])
        scales[name] = grid, learn_scale(column.values[training], grid)
        table = table.with_columns({name: replace(column, numbers=grid.snapped(column.values))})

    @cache
    def trial(n_bins: int) -> Callable[[Score], float]:
        bins = table.take(training).learn_bins(n_bins)
        # With this, all bins are judged on one event: the recorded numbers.
        within = sum(
            log_within_bins(table.columns[name].values[held], bins[name], *scales[name]).sum() for name in bins
        )
        of_bins = _held_out_fit(table_problem(table.binned(bins), knowledge), n_held, rng)
        return cache(lambda score: of_bins(score) + within)

    def fit(n_bins: int) -> float:
        return trial(n_bins)(SCORES[0])

    chosen = DEFAULT_BINS
    if scales:
        for n_bins in _MORE_BINS:
            if fit(n_bins) <= fit(chosen):
                break
            chosen = n_bins
        if chosen == DEFAULT_BINS:
            chosen = max(chosen, *_FEWER_BINS, key=fit)
    return max(SCORES[::-1], key=trial(chosen)), chosen  # in a tie, the sparsest


def _held_out_fit(problem: Problem, n_held: int, rng: np.random.Generator) -> Callable[[Score], float]:
    """From a score to the log-likelihood of the first rows, after a short search on the others."""
    train, held = problem.rows(np.arange(n_held, problem.columns.shape[1])), problem.columns[:, :n_held].T
    if (whole := (train.columns >= 0).all(axis=0)).mean() >= _ENOUGH_WHOLE:
        train = train.rows(np.flatnonzero(whole))
    else:
        hidden = train.columns < 0
        train = filled_at_random(train, rng)
        for _ in range(_FILLING_ROUNDS):
            refill(train, hidden, optimise(train, Score("lenient"), 0.0, rng), 2, rng)

    @cache
    def log_table(family: tuple[int, ...]) -> np.ndarray:
        return np.log(smoothed(count(train.columns.T, train.cards, family), len(train.cards)))

    def fit(score: Score) -> float:
        graph = optimise(train, score, _TRIAL_EFFORT, rng)
        families = [(*np.flatnonzero(graph[:, child]).tolist(), child) for child in range(len(graph))]
        model = factor_graph(train.cards, families, [log_table(family) for family in families], conditional=True)
        try:
            return float(log_evidence(model, held, _TRIAL_MEMORY).sum())
        except TooLargeError:
            return -math.inf

    return fit


def _with_tables(dag: nx.DiGraph, table: Table) -> DiscreteBayesianNetwork:
    graph = family_graph(dag, table.variables)
    counts = family_counts(graph, table.codes, table.fit_weights)
    n = graph.n_factors
    if table.codes.min() < 0:
        imagined = np.full(len(counts), _EM_PSEUDO_COUNT)
        maximiser = Maximiser(graph, table.codes, imagined, table.fit_weights)
        counts = maximiser.climb(counts + imagined, _EM_TOLERANCE, _EM_STEPS).counts - imagined
    tables = [smoothed(graph.table(factor, counts), n) for factor in range(n)]
    model = bayesian_network(table.variables, graph.scopes(), tables)
    worth = (own * (graph.table(factor, counts).sum(axis=-1, keepdims=True) + 1) for factor, own in enumerate(tables))
    model.graph[COUNTS] = np.concatenate([own.ravel() for own in worth])
    return model
