"""A comparison's inputs, checked and laid out before any learner runs."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.comparison.design import TRAINING_ONLY, Design
from pgmstudy.comparison.learners.catalogue import BUILT_IN, REPLACEABLE, default_learners
from pgmstudy.comparison.learners.given import Learners, named_learners, on_folds
from pgmstudy.comparison.learners.learner import Learner, Options
from pgmstudy.comparison.splits import assign_folds, assign_group_folds, group_codes
from pgmstudy.errors import (
    DataError,
    PgmStudyError,
    listing,
    require_at_least,
    require_choice,
    require_whole,
    suggestion,
)
from pgmstudy.learn.knowledge import MAX_SEARCH_COLUMNS
from pgmstudy.learn.structure import SCORES, learn_structure
from pgmstudy.limits import require_within
from pgmstudy.networks.graphs import has_tables, states_of
from pgmstudy.networks.patterns import as_mixed
from pgmstudy.networks.regressions import as_any_network
from pgmstudy.tables.bins import Bins, is_numeric, named_bins, upper_edges
from pgmstudy.tables.cells import as_numbers, is_wild, require_columns
from pgmstudy.tables.coding import Name, require_table
from pgmstudy.tables.prepared import Prepared, as_categorical, prepare_table, repeating_identifiers
from pgmstudy.tables.repeats import copied_texts, copies_note, copy_groups
from pgmstudy.tables.states import State


def design_comparison(
    data: pd.DataFrame,
    options: Options,
    learners: Learners,
    extra_learners: Learners,
    truth: Any,
    *,
    folds: int,
    seed: int,
    test: pd.DataFrame | None,
    groups: Name | None,
    ignore: Collection[Name],
    categorical: Collection[Name],
    states: Mapping[Name, Sequence[State]] | None,
    bins: Bins,
) -> Design:
    require_table(data)
    require_whole("seed", seed, 0)
    require_at_least("pseudo_count", options.pseudo_count, 0)
    require_choice("score", options.score, SCORES)
    _require_roles(data, options, groups, ignore)
    own, extra = named_learners(learners, options), named_learners(extra_learners, options)
    given = {name: each for name, each in (*own.items(), *extra.items()) if isinstance(each, Learner)}
    fixed = {name: learner.fixed for name, learner in given.items() if learner.fixed is not None}
    truth = _checked_truth(truth, data)
    notes: list[str] = []

    aside = [*ignore, *([] if groups is None else [groups])]
    as_given = [name for name in data.columns if name not in aside]
    if options.text is not None:
        aside = [name for name in data.columns if name not in options.targets]
        notes.append(f"Only the text in {str(options.text)!r} is used to predict {listing(options.targets)}.")
        if options.pseudo_count != 1:
            notes.append(
                "The pseudo-count does not apply to texts, where the built-in learners add one. In Python, add the "
                f"learner TextNaiveBayes(pseudo_count={options.pseudo_count:g})."
            )
    elif has_tables(truth) and (spare := [name for name in data.columns if name not in truth and name not in aside]):
        for target in (target for target in options.targets if target in spare):
            raise DataError(f"The truth has no variable {str(target)!r}. {suggestion(target, truth)}")
        notes.append(f"Left out because the truth does not have them: {listing(spare)}.")
        aside += spare
    require_within("The table", data.shape[1] - len(aside), MAX_SEARCH_COLUMNS, "columns", "Leave some out.")
    declared = _states_of_models(data, list(fixed.values()), truth, notes) | dict(states or {})
    # What a model calls a measurement is one, however few its values.
    numeric = [name for name, each in declared.items() if not each and name not in aside]
    declared = {name: each for name, each in declared.items() if each}
    keep = {*options.targets, *(name for graph in (*fixed.values(), truth or ()) for name in graph)} & set(data.columns)
    table = prepare_table(
        data, keep=keep, ignore=aside, categorical=categorical, states=declared, bins=bins, numeric=numeric
    )
    options = replace(options, measurements=table.continuous, chosen_bins=tuple(named_bins(bins)))
    for target in (target for target in options.targets if table.data[target].nunique() < 2):
        raise DataError(f"The target {str(target)!r} has only one value, so there is nothing to predict.")
    if truth is not None and (lacking := [name for name in truth if name not in table.data]):
        raise DataError(f"The truth has {listing(lacking)}, so the comparison cannot leave that out.")
    if truth is not None and len(truth) < table.data.shape[1]:
        # A list of edges cannot show a variable that has none, so columns that the truth lacks are unconnected in it.
        truth = truth.copy()
        truth.add_nodes_from(table.data.columns)
    if infinite := [name for name in table.continuous if is_wild(table.data[name]).any()]:
        notes.append(
            f"Infinite or huge numbers in {listing(infinite)} fall into the outer bins, and are missing where unbinned."
        )
    if options.knowledge:
        learn_structure(table.binned().head(2), "independent", **options.knowledge)  # refuses bad knowledge once

    chosen, left_out = default_learners(options, table.data.shape) if learners is None else (own, [])
    if clash := [name for name in extra if name in own or (name in chosen and name not in REPLACEABLE)]:
        raise PgmStudyError(f"Two learners are called {listing(clash)}. Give yours another name.")
    chosen |= extra
    if alike := [name for name, learner in given.items() if name in BUILT_IN and learner is not BUILT_IN[name]]:
        notes.append(
            f"Pages give your {listing(alike)} the readable name of the built-in learner. Rename it to avoid that."
        )
    if not chosen:
        raise PgmStudyError("Name at least one learner.")
    for name in (name for name, learner in given.items() if learner.for_numbers and not options.numeric_target):
        raise DataError(
            f"{name!r} predicts numbers, but the target has states. If it is a measurement, name it in bins."
        )
    for name in (name for name, graph in fixed.items() if not has_tables(graph)):
        require_columns(table.data, list(fixed[name]), f"column in the graph {name!r}:")
    if finished := [name for name, model in fixed.items() if has_tables(model)]:
        notes.append(f"Scored as given, not refitted: {listing(finished)}. One learned from these rows is flattered.")

    if test is None:
        group_of = (
            _ungrouped(data[as_given], table, options.text, notes) if groups is None else group_codes(data[groups])
        )
        fold_of = _folds(table, options.targets, group_of, folds, seed)
    else:
        table, fold_of, group_of = _with_test_rows(table, test, groups)
    chosen = on_folds(chosen, table.data, fold_of, options)
    as_given = as_given if any(learner.view == "raw" for learner in chosen.values()) else []
    if options.text is None and (unchecked := [name for name in as_given if name not in table.data]):
        notes.append(
            f"Pipelines still get {listing(unchecked)}, which may give the target away. To stop that, ignore it."
        )
    if test is not None and options.text is not None:
        require_columns(test, [options.text], "column of the test table")
    raw = data[as_given] if test is None else pd.concat([data[as_given], test.reindex(columns=as_given)])
    return Design(table, raw, fold_of, group_of, chosen, options, truth, bins, seed, (*table.notes, *notes, *left_out))


def _require_roles(data: pd.DataFrame, options: Options, groups: Name | None, ignore: Collection[Name]) -> None:
    roles = [*(("target", name) for name in options.targets), ("text column", options.text), ("group column", groups)]
    taken = dict.fromkeys(ignore, "an ignored column")
    require_columns(data, ignore)
    for role, name in roles:
        if not isinstance(name, Hashable):
            raise DataError(f"The {role} is one column's name, not {name!r}.")
        if name is not None:
            require_columns(data, [name], role)
            if name in taken:
                raise DataError(f"{str(name)!r} cannot be both the {role} and {taken[name]}.")
            taken[name] = f"the {role}"
    if options.text is not None and not options.targets:
        raise PgmStudyError("Comparing text classifiers needs a target.")


def _checked_truth(truth: Any, data: pd.DataFrame) -> Any:
    if truth is None:
        return None
    if has_tables(truth):
        as_any_network(truth)
    elif not isinstance(truth, nx.Graph):
        truth = as_mixed(truth).to_pdag()
    require_columns(data, as_mixed(truth).names, "column for the truth's variable")
    return truth


def _states_of_models(
    data: pd.DataFrame, fixed: list[Any], truth: Any, notes: list[str]
) -> dict[Name, Sequence[State]]:
    """The truth declares its states. A finished model declares its bins: scores on other bins would not compare."""
    declared: dict[Name, Sequence[State]] = {}
    for name, states in (each for model in reversed(fixed) for each in states_of(model).items()):
        if name in data.columns and is_numeric(data[name]) and (not states or upper_edges(states) is not None):
            declared[name] = states
    if binned := [name for name, states in declared.items() if states]:
        notes.append(f"All learners use the finished model's bins for {listing(binned)}.")
    return declared | states_of(truth)


def _ungrouped(data: pd.DataFrame, table: Prepared, text: Name | None, notes: list[str]) -> np.ndarray | None:
    """The groups of a table for which none were given: its copied rows, if it has any."""
    for name in repeating_identifiers(data, table):
        notes.append(
            f"Values of {str(name)!r} repeat. If rows that share one belong together, add --groups {name} "
            "(groups= in Python): without it, scores may be flattered and verdicts too sure."
        )
    if (copies := copy_groups(table.data) if text is None else copied_texts(data[text])) is not None:
        notes.append(f"{copies_note(copies)} Copies are kept in one fold, and count as one piece of evidence.")
    return copies


def _folds(
    table: Prepared, targets: Sequence[Name], group_of: np.ndarray | None, n_folds: int, seed: int
) -> np.ndarray:
    classes = [table.data[target].cat.codes for target in targets if target not in table.continuous]
    strata = table.data.groupby([codes.to_numpy() for codes in classes]).ngroup().to_numpy() if classes else None
    if group_of is None:
        return assign_folds(len(table.data), n_folds, seed, strata)
    return assign_group_folds(group_of, n_folds, seed, strata)


def _with_test_rows(
    table: Prepared, test: pd.DataFrame, groups: Name | None
) -> tuple[Prepared, np.ndarray, np.ndarray | None]:
    require_table(test)
    require_columns(test, [*table.data.columns, *([] if groups is None else [groups])], "column of the test table")
    if len(test) < 2:
        raise DataError("The test table needs at least two rows.")
    columns = {}
    for name, column in table.data.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns[name] = as_categorical(test[name], list(column.cat.categories)).astype(column.dtype)
        else:
            columns[name] = as_numbers(test[name]).astype(column.dtype)
    sizes = [len(table.data), len(test)]
    group_of = None if groups is None else np.append(np.zeros(sizes[0], dtype=np.int64), group_codes(test[groups]))
    joined = replace(table, data=pd.concat([table.data, pd.DataFrame(columns)]))
    return joined, np.repeat([TRAINING_ONLY, 0], sizes), group_of
