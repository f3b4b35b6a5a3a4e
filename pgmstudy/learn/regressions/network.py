"""Local models for a given graph, from rows that may have gaps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np

from pgmstudy.learn.regressions.discrete import fit_discrete
from pgmstudy.learn.regressions.gaussian import fit_gaussian
from pgmstudy.learn.regressions.training import Training
from pgmstudy.networks.local import LocalModel, Logistic, spans
from pgmstudy.networks.mixed import MixedNetwork
from pgmstudy.tables.coding import Name

Parents = Mapping[Name, Sequence[Name]]

_FEW_GAPS = 0.02  # so small a share of the rows is left out instead of filled
_MOST_SWEEPS = 8
_FEWEST_TELLING = 10  # empty cells in a column, from which to learn what they say of a target


@dataclass(frozen=True)
class _Empty:
    parent: Name


def fit_network(rows: Training, parents: Parents, seed: int, target: Name | None = None) -> MixedNetwork:
    """A `target` gets splines of its parents, and is fitted only on rows that hold it."""
    filled, models = _filled(rows, parents, np.random.default_rng(seed)), {}
    for name, own in parents.items():
        models[name] = _fit_target(rows, filled, name, own) if name == target else _fit_local(filled, name, own)
    return MixedNetwork(models)


def parents_in(dag: nx.DiGraph, names: Sequence[Name]) -> dict[Name, list[Name]]:
    """In the order of `names`, whatever the order in which the edges were added."""
    place = {name: position for position, name in enumerate(names)}
    return {name: sorted(dag.pred[name], key=place.__getitem__) for name in names}


def _fit_target(rows: Training, filled: Training, name: Name, parents: Sequence[Name]) -> LocalModel:
    """Whether a parent's cell is empty is one more parent, whose weights are then set aside for prediction."""
    gaps: dict[Any, np.ndarray] = {
        _Empty(parent): np.isnan(rows.columns[parent]) * 1.0 for parent in parents if rows.states[name]
    }
    gaps = {sign: empty for sign, empty in gaps.items() if _FEWEST_TELLING <= empty.sum() < len(rows)}
    gaps = {sign: empty for sign, empty in gaps.items() if not np.isnan(filled.columns[sign.parent]).any()}
    columns = {**filled.columns, name: rows.columns[name], **gaps}
    with_signs = replace(filled, columns=columns, states={**rows.states, **dict.fromkeys(gaps, (False, True))})
    model = _fit_local(with_signs, name, [*parents, *gaps], curved=True)
    if not gaps:
        return model
    assert isinstance(model, Logistic)
    own = list(spans(model.terms, model.weights))
    signs = {term.parent.parent: weights for term, weights in own if isinstance(term.parent, _Empty)}
    kept = [(term, weights) for term, weights in own if not isinstance(term.parent, _Empty)]
    intercept = model.weights[0] + sum(weights[0] for weights in signs.values())
    shifts = [np.diff(signs.get(parent, np.zeros((2, len(intercept)))), axis=0)[0] for parent in parents]
    weights = np.vstack([intercept, *(weights for _, weights in kept)])
    return Logistic(model.states, tuple(term for term, _ in kept), weights, np.array(shifts))


def _fit_local(rows: Training, name: Name, parents: Sequence[Name], curved: bool = False) -> LocalModel:
    family = [name, *parents]
    whole = ~np.any([np.isnan(rows.columns[member]) for member in family], axis=0)
    fit = fit_discrete if rows.states[name] else fit_gaussian
    return fit(rows.only(family, slice(None) if whole.all() else whole), name, parents, curved)


def _filled(rows: Training, parents: Parents, rng: np.random.Generator) -> Training:
    """Gaps drawn in turn from regressions on their Markov blankets, which is right if they are missing at random."""
    gaps = {name: np.isnan(column) for name, column in rows.columns.items()}
    by_share = sorted(gaps, key=lambda name: gaps[name].sum())
    shares = np.array([gaps[name].mean() for name in by_share])
    names = [name for name, through in zip(by_share, shares.cumsum(), strict=True) if through > _FEW_GAPS]
    columns = dict(rows.columns)
    if not names:
        return rows
    for name in (name for name in by_share if gaps[name].any()):
        seen = columns[name][~gaps[name]]
        draws = rng.choice(seen if len(seen) else len(rows.states[name]), len(rows))
        columns[name] = np.where(gaps[name], draws, columns[name])
    # One column's gaps depend on nothing that is drawn. With more, each sweep leaves about their share of the error.
    n_sweeps = 1 if len(names) == 1 else min(math.ceil(math.log(0.01) / math.log(min(shares[-1], 0.9))), _MOST_SWEEPS)
    drawn, blankets = replace(rows, columns=columns, shrunk=True), _blankets(parents)
    for name in [name for name in names if not gaps[name].all()] * n_sweeps:
        model = _fit_local(drawn.only([name, *blankets[name]], ~gaps[name]), name, blankets[name])
        given = drawn.only(blankets[name], gaps[name]).columns
        columns[name][gaps[name]] = model.draw(given, (int(gaps[name].sum()),), rng)
    return replace(rows, columns={**rows.columns, **{name: columns[name] for name in names}})


def _blankets(parents: Parents) -> dict[Name, list[Name]]:
    found: dict[Name, dict[Name, None]] = {name: {} for name in parents}
    for family in ([name, *own] for name, own in parents.items()):
        for member in family:
            found[member] |= dict.fromkeys(family)
    return {name: [other for other in others if other != name] for name, others in found.items()}
