"""A local model with its variables' names and states as another model has them."""

from collections.abc import Mapping

import numpy as np

from pgmstudy.local.protocol import Change, Columns, Conditional, grid_of, may_have_zeros
from pgmstudy.tables.states import Name


def rearranged(local: Conditional, own: Change, changes: Mapping[Name, Change]) -> Conditional:
    """A model that can rearrange itself keeps its abilities."""
    return local.rearranged(own, changes) if hasattr(local, "rearranged") else _Translated(local, own, changes)


class _Translated:
    """Any local model, behind a translation of what goes in and comes out."""

    def __init__(self, local: Conditional, own: Change, changes: Mapping[Name, Change]) -> None:
        self.local = local
        self.own = own
        self.changes = {parent: changes[parent] for parent in local.parents}
        self.kind = local.kind
        self.states = own.states
        self.parents = tuple(change.name for change in self.changes.values())
        self.n_parameters = local.n_parameters
        self.has_zeros = may_have_zeros(local)
        self.grid = grid_of(local)
        if (gap_weights := getattr(local, "gap_weights", None)) is not None:
            self.gap_weights = gap_weights[:, own.picks]

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        return self.local.log_density(_looked_up(self.own.picks, values), self._original(columns))

    def draw(self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return _looked_up(self.own.picks.argsort(), self.local.draw(self._original(columns), shape, rng))

    def _original(self, columns: Columns) -> Columns:
        return {parent: _looked_up(change.picks, columns[change.name]) for parent, change in self.changes.items()}


def _looked_up(picks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A measurement has no picks."""
    return picks[np.asarray(values).astype(np.intp)].astype(np.float64) if len(picks) else values
