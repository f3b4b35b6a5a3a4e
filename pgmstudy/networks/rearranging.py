"""A local model with its variables' names and states as another model has them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgmstudy.networks.local import Gaussian, LocalModel, Logistic, Table, Term, spans
from pgmstudy.tables.coding import Name
from pgmstudy.tables.states import State


@dataclass(frozen=True)
class Change:
    """A variable's new name and states. `picks` says where each new state was."""

    name: Name
    states: tuple[State, ...]
    picks: np.ndarray


def rearranged(name: Name, local: LocalModel, changes: Mapping[Name, Change]) -> LocalModel:
    own, strata = changes[name], [changes[parent] for parent in local.strata]
    names, axes = tuple(change.name for change in strata), [change.picks for change in strata]
    if isinstance(local, Table):
        return Table(own.states, names, local.probabilities[np.ix_(*axes, own.picks)])
    terms = tuple(replace(term, parent=changes[term.parent].name) for term in local.terms)
    rows = _rows(local.terms, len(local.coefficients), changes)
    if isinstance(local, Logistic):
        gap_weights = None if local.gap_weights is None else local.gap_weights[:, own.picks]
        return Logistic(own.states, terms, local.weights[np.ix_(rows, own.picks)], gap_weights)
    assert isinstance(local, Gaussian)
    weights, deviations = local.weights[np.ix_(rows, *axes)], local.deviations[np.ix_(*axes)]
    return replace(local, terms=terms, weights=weights, deviations=deviations, strata=names)


def _rows(terms: Sequence[Term], n_rows: int, changes: Mapping[Name, Change]) -> np.ndarray:
    parts = [
        rows[changes[term.parent].picks] if term.n_states else rows for term, rows in spans(terms, np.arange(n_rows))
    ]
    return np.concatenate([[0], *parts])
