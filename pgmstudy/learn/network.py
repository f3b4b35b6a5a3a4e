"""From a table to a finished model, by any learner that `compare` knows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from pgmstudy.errors import DataError, require_choice
from pgmstudy.learn.learner import Task
from pgmstudy.learn.registry import LEARNERS
from pgmstudy.networks.graphs import Structure, has_tables
from pgmstudy.networks.memory import provenance_of, trained_on, with_provenance
from pgmstudy.networks.provenance import Provenance
from pgmstudy.notes import warn
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.cells import require_columns, require_table
from pgmstudy.tables.collection import collected_table
from pgmstudy.tables.knowledge import Knowledge, Tiers
from pgmstudy.tables.lagging import with_past
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names, States
from pgmstudy.tables.table import Table, with_bins

_ALL_ROUNDERS = ("boosted_network", "dense_network", "regression_network")  # the best first


def learn_network(
    data: pd.DataFrame,
    learner: str | None = None,
    target: Name | None = None,
    *,
    seed: int = 0,
    ignore: Names = (),
    categorical: Names = (),
    numeric: Names = (),
    states: States | None = None,
    bins: Bins | None = None,
    counts: Name | None = None,
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
    lags: int | None = None,
    score: str = "sparse",
    pseudo_count: float = 1.0,
    required: Structure | None = None,
    forbidden: Structure | None = None,
    tiers: Tiers | None = None,
    max_parents: int | None = None,
) -> Any:
    """Learn a model from all rows of a table. It is the one that `compare` would give, without the comparison.

    Args:
        data: The table, whose columns are read as by `compare`. Identifiers and free text are left out, with a warning.
        learner: The name of one of `compare`'s learners for tables, such as "spline_network", "tuned" or
            "latent_classes". None is the best all-round one, "boosted_network". If that would be slow, it is
            "dense_network", and if that would be too, or the graph is constrained or dynamic,
            "regression_network".
        target: The column to predict, which some learners need. "boosted_network" takes more care over it.
        seed: Fixes all that is random.
        ignore: Columns to leave out.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        states: By column, all of its states, including any that no row has.
        bins: How the learners of tables cut measurements, as for `compare`. None gives four bins.
        counts: The column that says how many cases each row stands for. With None, each row is one case.
        groups: The column that says which rows belong together, such as a patient's number. None finds such a column
            by its name and values, and False takes the rows as independent.
        weights: The column of survey weights.
        time: The column of dates or period numbers, or True for the dates in the index or else the order of the rows.
            None takes the one column of dates if rows follow those before them, and False takes them as independent.
        lags: With time, how many earlier periods each row is given, as columns such as `x[t-1]`. None lets the rows
            choose, up to 8.
        score: What "order" and "hill_climb" maximise: "sparse", "bic", "aic", "bdeu" or "k2".
        pseudo_count: What is added to every count of a table, as for `compare`.
        required: Edges that must be there, as (parent, child) pairs or a graph. This and the next three bind the same
            learners as in `compare`.
        forbidden: Edges that must not be there. Each rules out its own direction only.
        tiers: Groups of columns, earliest first. No edge goes back to an earlier group.
        max_parents: The most parents that a variable may have. None sets no bound.

    Returns:
        A pgmpy network or a `MixedNetwork`, for `pgmstudy.infer`, `pgmstudy.evaluate` and `save_network`. "averaged"
        gives a `ModelAverage`, and the yardsticks "boosted_trees" and "least_squares" a scikit-learn pipeline.

    Examples:
        >>> from pgmstudy.datasets import load_election
        >>> from pgmstudy.infer import predict
        >>> voters = load_election()[["vote", "party", "age"]]
        >>> model = learn_network(voters, "spline_network", target="vote")
        >>> bool((predict(model, voters, "vote") == voters["vote"]).mean() > 0.85)
        True
    """
    if learner is not None:
        require_choice("learner", learner, LEARNERS)
    targets = () if target is None else (target,)
    require_table(data)
    require_columns(data, targets, "target")
    task = Task(targets, Knowledge.of(required, forbidden, tiers, max_parents), score, pseudo_count, seed)
    schema = Schema.of(
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        states=states,
        bins=bins,
        counts=counts,
        groups=groups,
        weights=weights,
        time=time,
        lags=lags,
    )
    table = with_past(collected_table(data, schema, task.knowledge.names, targets))
    if targets and target not in table.columns:
        raise DataError(f"{str(target)!r} is ignored, so it cannot be the target.")
    warn(*table.notes)
    task.check(table)
    name = learner or _all_rounder(table, task)
    chosen = LEARNERS[name]
    chosen.require_takes(name, task, table)
    if not chosen.obeys_knowledge:
        task = replace(task, knowledge=Knowledge())
    model = chosen.fit(with_bins(table) if chosen.takes_bins else table, task)
    return as_learned(model, table, task.knowledge, name) if has_tables(model) else model


def as_learned(model: Any, table: Table, knowledge: Knowledge, learner: str) -> Any:
    """The model, remembering its training rows and that its graph came from them."""
    provenance = provenance_of(model) or Provenance.of(table, knowledge, learner)
    return with_provenance(trained_on(model, table), provenance)


def _all_rounder(table: Table, task: Task) -> str:
    quick = [name for name in _ALL_ROUNDERS if LEARNERS[name].is_quick_on(table)]
    return quick[-1] if task.knowledge.stated or table.past else quick[0]
