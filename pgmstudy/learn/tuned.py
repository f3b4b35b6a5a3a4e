"""The order search, with its score, its smoothing and the number of bins chosen on held-out rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.counts import count
from pgmstudy.engine.discrete.em import Maximiser, family_counts
from pgmstudy.engine.discrete.factor_graph import factor_graph
from pgmstudy.engine.discrete.rows import log_evidence
from pgmstudy.engine.discrete.smoothing import smoothed
from pgmstudy.engine.discrete.structure.missing import filled_at_random, refill
from pgmstudy.engine.discrete.structure.optimise import optimise
from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.errors import TooLargeError, require_whole
from pgmstudy.learn.knowledge import pose
from pgmstudy.learn.parameters import COUNTS, coded_families
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.networks.graphs import Structure, to_dag
from pgmstudy.tables.bins import DEFAULT_BINS, learn_bins
from pgmstudy.tables.cells import require_columns
from pgmstudy.tables.coding import Name, require_table
from pgmstudy.tables.prepared import with_states
from pgmstudy.tables.scales import learn_grid, learn_scale
from pgmstudy.tables.states import State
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


def tuned_network(
    typed: pd.DataFrame, fixed: Mapping[Name, Sequence[State]] | None = None, seed: int = 0, **knowledge: Any
) -> DiscreteBayesianNetwork:
    """A network for a table of categoricals and of measurements, which are finite floats. Cells may be missing.

    `fixed` gives the bins of some measurements, and the rest share the number of bins that validates best. `knowledge`
    is `learn_structure`'s required, forbidden, tiers and max_parents.
    """
    require_whole("seed", seed, 0)
    require_table(typed)
    require_columns(typed, fixed or {})
    typed, rng = with_states(typed, fixed or {}), np.random.default_rng(seed)
    score, n_bins = choose_settings(typed, rng, **knowledge)
    binned = with_states(typed, _bins(typed, n_bins))
    posed = pose(binned, **knowledge)
    dag = to_dag(posed.columns, posed.edges(optimise(posed.problem, score, 1.0, rng)))
    return _with_tables(dag, binned)


def choose_settings(typed: pd.DataFrame, rng: np.random.Generator, **knowledge: Any) -> tuple[Score, int]:
    """More or fewer bins for as long as that is better under the first score, then the best score for those bins."""
    n_held = min(len(typed) // _HELD_OUT, _MOST_HELD_OUT)
    if not n_held:
        return SCORES[0], DEFAULT_BINS
    rows, scales = typed.take(rng.permutation(len(typed))[: n_held + _MOST_TRAINING]), {}
    for name in _measurements(rows):
        values = rows[name].to_numpy(np.float64, na_value=np.nan)
        grid = learn_grid(values[n_held:])
        rows[name], scales[name] = grid.snapped(values), (grid, learn_scale(values[n_held:], grid))

    @cache
    def trial(n_bins: int) -> Callable[[Score], float]:
        bins = _bins(rows.iloc[n_held:], n_bins)
        # With this, all bins are judged on one event: the recorded numbers.
        within = sum(log_within_bins(rows[name].to_numpy()[:n_held], bins[name], *scales[name]).sum() for name in bins)
        of_bins = _held_out_fit(pose(with_states(rows, bins), **knowledge).problem, n_held, rng)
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
        train, hidden = filled_at_random(train, rng), train.columns < 0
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


def _with_tables(dag: Structure, binned: pd.DataFrame) -> DiscreteBayesianNetwork:
    table, graph = coded_families(dag, binned)
    counts, n = family_counts(graph, table.codes), graph.n_factors
    if table.codes.min() < 0:
        imagined = np.full(len(counts), _EM_PSEUDO_COUNT)
        climb = Maximiser(graph, table.codes, imagined).climb(counts + imagined, _EM_TOLERANCE, _EM_STEPS)
        counts = climb.counts - imagined
    tables = [smoothed(graph.table(factor, counts), n) for factor in range(n)]
    model = bayesian_network(table, graph.scopes(), tables)
    worth = (own * (graph.table(factor, counts).sum(axis=-1, keepdims=True) + 1) for factor, own in enumerate(tables))
    model.graph[COUNTS] = np.concatenate([own.ravel() for own in worth])
    return model


def _measurements(typed: pd.DataFrame) -> list[Name]:
    return [name for name, kind in typed.dtypes.items() if pd.api.types.is_float_dtype(kind)]


def _bins(typed: pd.DataFrame, n_bins: int) -> dict[Name, Sequence[State]]:
    return {name: learn_bins(typed[name], n_bins) for name in _measurements(typed)}
