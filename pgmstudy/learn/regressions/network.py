"""Local models for a given graph, from rows that may have gaps."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import networkx as nx
import numpy as np

from pgmstudy.learn.regressions.discrete import fit_discrete
from pgmstudy.learn.regressions.gaussian import fit_gaussian
from pgmstudy.learn.regressions.training import Training
from pgmstudy.networks.local import LocalModel
from pgmstudy.networks.mixed import MixedNetwork
from pgmstudy.tables.coding import Name

Parents = Mapping[Name, Sequence[Name]]

_FEW_GAPS = 0.02  # so small a share of the rows is left out instead of filled
_MOST_SWEEPS = 8


def fit_network(rows: Training, parents: Parents, seed: int, curved: Collection[Name] = ()) -> MixedNetwork:
    """The variables in `curved` get splines of their parents, and are fitted only on rows that hold them."""
    filled, models = _filled(rows, parents, np.random.default_rng(seed)), {}
    for name, own in parents.items():
        usable = replace(filled, columns={**filled.columns, name: rows.columns[name]}) if name in curved else filled
        models[name] = _fit_local(usable, name, own, name in curved)
    return MixedNetwork(models)


def parents_in(dag: nx.DiGraph, names: Sequence[Name]) -> dict[Name, list[Name]]:
    """In the order of `names`, whatever the order in which the edges were added."""
    place = {name: position for position, name in enumerate(names)}
    return {name: sorted(dag.pred[name], key=place.__getitem__) for name in names}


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
