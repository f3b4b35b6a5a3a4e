"""Local models for a given graph, from rows that may have gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import networkx as nx
import numpy as np

from pgmstudy.learn.chained import Chain
from pgmstudy.learn.posing import curved_children
from pgmstudy.local.choice import affordable_regression
from pgmstudy.local.protocol import LocalModel
from pgmstudy.local.registry import fit_local
from pgmstudy.local.training import Training, WasEmpty
from pgmstudy.networks.mixed import MixedNetwork
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

_FEW_GAPS = 0.02  # so small a share of the cases is left out instead of filled
_ERROR_LEFT = 0.02  # of that of the first fills, which know nothing of their rows
_MOST_COPIES = 100_000  # into which weighted rows are split, so that their cases get different draws
_FEWEST_TELLING = 10  # empty cells in a column, from which to learn what they say of a target


def fit_network(
    table: Table,
    parents: Mapping[Name, Sequence[Name]],
    seed: int,
    *,
    shrunk: bool,
    pseudo_count: float = 1.0,
    transform: bool = True,
    target: Name | None = None,
    kind: str | None = None,
    found_parents: Mapping[Name, Sequence[Name]] | None = None,
    curves: bool = False,
) -> MixedNetwork:
    """A local model of that `kind` for each variable that it can model, from the rows in which no experiment set it.

    A `target` gets splines of its parents, and is fitted only on rows that hold it. With `curves`, any variable
    in which a search would find one gets splines too. `found_parents` are a search's, where `parents` has many more.
    """
    curved = curved_children(table, parents) if curves else ()

    def fit(part: Table, graph: Mapping[Name, Sequence[Name]], names: Sequence[Name]) -> dict[Name, LocalModel]:
        if len(graph) < len(part.names):  # a new table would not share the scales of this one
            part = part.select(name for name in part.names if name in graph)
        rows = Training.of(part, shrunk=shrunk, pseudo_count=pseudo_count, transform=transform)
        rows, filled = _impute(rows, graph, np.random.default_rng(seed), kind)
        filled = replace(filled, found_parents=found_parents or {})
        training = {name: replace(filled, splines=name in curved) for name in names}
        if target in training:
            training[target] = _for_target(rows, filled, target, graph[target])
        return {name: _fit_complete(own, name, graph[name], kind) for name, own in training.items()}

    models: dict[Name, LocalModel] = {}
    for name, own in parents.items():
        if (unset := _unset_rows(table, name)) is not None:
            # Its grid and scale must not see the values that were set either.
            family = {member: own if member == name else () for member in table.names if member in (name, *own)}
            models |= fit(table.select(family).take(unset), family, [name])
    models |= fit(table, parents, [name for name in parents if name not in models])
    return MixedNetwork({name: models[name] for name in parents})


def parents_in(dag: nx.DiGraph, names: Sequence[Name]) -> dict[Name, list[Name]]:
    """In the order of `names`, whatever the order in which the edges were added."""
    place = {name: position for position, name in enumerate(names)}
    return {name: sorted(dag.pred[name], key=place.__getitem__) for name in names}


def _unset_rows(table: Table, name: Name) -> np.ndarray | None:
    """The rows in which no experiment set the variable, unless that is all of them or none that holds it."""
    if table.experiments is None:
        return None
    unset = ~table.experiments.is_set(name)
    return None if unset.all() or np.isnan(table.columns[name].values[unset]).all() else unset


def _fit_complete(rows: Training, name: Name, parents: Sequence[Name], kind: str | None = None) -> LocalModel:
    family = rows.select([name, *parents, *rows.gap_signs(parents)])
    has_gap = np.any([np.isnan(column) for column in family.columns.values()], axis=0)
    return fit_local(family.take(~has_gap) if has_gap.any() else family, name, parents, kind)


def _for_target(rows: Training, filled: Training, target: Name, parents: Sequence[Name]) -> Training:
    """The filled rows with the target's own gaps, and for one with states, where each parent was empty."""
    columns = {**filled.columns, target: rows.columns[target]}
    states = dict(rows.states)
    for parent in parents if rows.states[target] else ():
        is_empty = np.isnan(rows.columns[parent])
        is_telling = rows.weights[is_empty].sum() >= _FEWEST_TELLING and not is_empty.all()
        if is_telling and not np.isnan(filled.columns[parent]).any():
            columns[WasEmpty(parent)] = is_empty.astype(np.float64)
            states[WasEmpty(parent)] = (False, True)
    return replace(filled, columns=columns, states=states, splines=True)


def _impute(
    rows: Training, parents: Mapping[Name, Sequence[Name]], rng: np.random.Generator, kind: str | None
) -> tuple[Training, Training]:
    """The same rows with their gaps, and with draws given their Markov blankets. The last sweep is of the `kind`."""
    shares = {name: rows.weights[np.isnan(column)].sum() / rows.n_cases for name, column in rows.columns.items()}
    with_gaps = sorted((name for name in shares if shares[name]), key=shares.__getitem__)
    cumulative = np.cumsum([shares[name] for name in with_gaps])
    names = [name for name, share in zip(with_gaps, cumulative, strict=True) if share > _FEW_GAPS]
    if not names:
        return rows, rows
    rows = _split_cases(rows)
    blankets = _markov_blankets(parents)
    chain = Chain(rows, {name: blankets[name] for name in names}, rng)
    for _ in range(chain.sweeps_to_leave(_ERROR_LEFT) - 1):
        chain.draw(fit_local if kind is None else affordable_regression)
    chain.draw(partial(fit_local, kind=kind))
    return rows, replace(rows, columns={**rows.columns, **{name: chain.columns[name] for name in names}})


def _split_cases(rows: Training) -> Training:
    """A row for each case. If those are too many, the rows with gaps are split into copies that share their weight."""
    if rows.sharing.max() <= 1:
        return rows
    copies = rows.weights
    if rows.n_cases > _MOST_COPIES:
        has_gap = np.any([np.isnan(column) for column in rows.columns.values()], axis=0)
        # A rare row gets an even share, since it may be all that is known of its parents' states.
        shares = np.maximum(rows.weights / rows.weights[has_gap].sum(), 1 / has_gap.sum())
        copies = np.where(has_gap, np.minimum(rows.weights, shares * _MOST_COPIES), 1)
    copies = np.ceil(copies).astype(np.intp)
    return replace(rows, weights=rows.weights / copies).take(np.repeat(np.arange(len(rows)), copies))


def _markov_blankets(parents: Mapping[Name, Sequence[Name]]) -> dict[Name, list[Name]]:
    found: dict[Name, dict[Name, None]] = {name: {} for name in parents}
    for family in ([name, *own] for name, own in parents.items()):
        for member in family:
            found[member] |= dict.fromkeys(family)
    return {name: [other for other in others if other != name] for name, others in found.items()}
