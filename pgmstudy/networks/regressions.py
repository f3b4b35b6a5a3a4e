"""A network with measurements or regressions, checked and numbered. Its rows are floats, with NaN for a gap."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, ModelError, first_few, listing
from pgmstudy.limits import MAX_MODEL_CELLS, MAX_STATES, require_within
from pgmstudy.local.checks import require
from pgmstudy.local.protocol import (
    Change,
    Columns,
    Conditional,
    HasPredictor,
    LinearNormal,
    LocalModel,
    grid_of,
    has_predictor,
    is_linear_normal,
    may_have_zeros,
)
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.networks.arrays import Model, Network, as_network, by_name, match_variables, state_picks
from pgmstudy.networks.graphs import has_regressions
from pgmstudy.networks.memory import state_counts_of
from pgmstudy.tables.cells import encode_column, finite_numbers, require_table, state_index
from pgmstudy.tables.coding import Variables, evidence_values
from pgmstudy.tables.states import Name, State

AnyNetwork: TypeAlias = "Network | Regressions"

_SIGN = ("empty", "filled")
_NEEDED = ("kind", "log_density", "draw", "check")


@dataclass(frozen=True, eq=False)
class Regressions(Variables):
    """A measurement has no states. `order` has every parent before its children."""

    models: tuple[Conditional, ...]
    order: tuple[int, ...]
    directed: ClassVar[bool] = True
    gap: ClassVar[float] = math.nan

    @cached_property
    def position(self) -> dict[Name, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def parents(self) -> list[np.ndarray]:
        return [np.array([self.position[name] for name in local.parents], dtype=np.intp) for local in self.models]

    @cached_property
    def children(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.names]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                found[parent].append(child)
        return found

    @cached_property
    def depths(self) -> np.ndarray:
        """The edges on the longest path to each variable."""
        found = np.zeros(len(self.names), np.intp)
        for variable in self.order:
            found[variable] = found[self.parents[variable]].max(initial=-1) + 1
        return found

    @cached_property
    def with_predictor(self) -> dict[int, HasPredictor]:
        return {variable: local for variable, local in enumerate(self.models) if has_predictor(local)}

    @cached_property
    def normals(self) -> dict[int, LinearNormal]:
        return {variable: local for variable, local in enumerate(self.models) if is_linear_normal(local)}

    @cached_property
    def has_zeros(self) -> bool:
        return any(map(may_have_zeros, self.models))

    def arranged(self, like: Variables) -> Regressions:
        """The same distribution, with its variables and states numbered as in `like`."""
        new = match_variables(self, like)
        changes = {
            name: Change(like.names[at], like.states[at], np.array(state_picks(name, states, like.states[at]), int))
            for name, states, at in zip(self.names, self.states, new.values(), strict=True)
        }
        in_new_order = sorted(new, key=new.__getitem__)
        models = (rearranged(self.models[old], changes[self.names[old]], changes) for old in in_new_order)
        return Regressions(like.names, like.states, tuple(models), tuple(new[old] for old in self.order))

    def sorted(self) -> Regressions:
        return self.arranged(by_name(self))

    def known(self, values: np.ndarray) -> np.ndarray:
        return ~np.isnan(values)

    def encode(self, data: pd.DataFrame) -> np.ndarray:
        """Rows x variables. An absent column is missing in every row."""
        require_table(data)
        values = np.full((len(data), len(self.names)), np.nan, order="F")
        for position, name in self.columns_in(data).items():
            if states := self.states[position]:
                codes = encode_column(data[name], states)
                values[:, position] = np.where(codes < 0, np.nan, codes)
            else:
                values[:, position] = finite_numbers(data[name])
        return values

    def decode(self, codes: np.ndarray, index: pd.Index | None = None) -> pd.DataFrame:
        """Floats for measurements, and categoricals that declare all of their states."""
        columns = {}
        for name, states, own in zip(self.names, self.states, codes.T, strict=True):
            if states:
                own = pd.Categorical.from_codes(np.nan_to_num(own, nan=-1).astype(int), state_index(states))
            columns[name] = own
        return pd.DataFrame(columns, index=index)

    def encode_evidence(self, evidence: Mapping[Name, State] | pd.Series | None) -> np.ndarray:
        return evidence_values(self, evidence)

    def describe(self, row: np.ndarray, variables: Sequence[int]) -> str:
        shown = [self.states[v][int(row[v])] if self.states[v] else f"{row[v]:.6g}" for v in variables]
        return first_few([f"{self.names[v]}={value}" for v, value in zip(variables, shown, strict=True)], 12)


def as_any_network(model: Model) -> AnyNetwork:
    """Any model, checked: the one place that tells the kinds apart. `infer.solving` answers for either."""
    if has_regressions(model):
        return replace(as_regressions(model), state_counts=state_counts_of(model))
    return as_network(model)


@dataclass(frozen=True, eq=False)
class _WithGapSigns(Regressions):
    """Its last variables are each observed in just the rows in which one of the `sources` is empty."""

    sources: tuple[int, ...]

    def encode(self, data: pd.DataFrame) -> np.ndarray:
        values = super().encode(data)
        values[:, -len(self.sources) :] = np.where(np.isnan(values[:, self.sources]), 0, np.nan)
        return values


def for_predicting(network: AnyNetwork, data: pd.DataFrame, targets: Sequence[int]) -> AnyNetwork:
    """The network, with a child of a target for each column of `data` whose empty cells tell of that target."""
    if not isinstance(network, Regressions):
        return network
    require_table(data)
    present = network.columns_in(data).keys() - set(targets)
    sources = []
    signs = []
    for target in targets:
        if (weights := getattr(network.models[target], "gap_weights", None)) is not None:
            for source, own in zip(network.parents[target].tolist(), np.exp(weights - weights.max()) / 2, strict=True):
                if source in present and np.ptp(own):
                    sources.append(source)
                    signs.append(ProbabilityTable(_SIGN, (network.names[target],), np.column_stack([own, 1 - own])))
    if not signs:
        return network
    places = range(len(network.names), len(network.names) + len(signs))
    names = (*network.names, *((_SIGN, place) for place in places))
    states = (*network.states, *[_SIGN] * len(signs))
    return _WithGapSigns(names, states, (*network.models, *signs), (*network.order, *places), tuple(sources))


def as_regressions(model: Model) -> Regressions:
    """Check a MixedNetwork or a LinearGaussianBayesianNetwork. The model is not changed."""
    from pgmstudy.networks.mixed import as_mixed_network

    if len(model) == 0:
        raise ModelError("The model has no variables.")
    mixed = as_mixed_network(model)
    models = mixed.local_models
    if unmatched := [name for name in (*model, *models) if name not in models or name not in model]:
        raise ModelError(f"The model's graph and its local models differ in {listing(unmatched)}. Fit it again.")
    for name, local in models.items():
        if set(local.parents) != set(model.pred[name]):
            raise ModelError(
                f"The local model of {str(name)!r} is given {listing(local.parents) or 'nothing'}, "
                f"but its parents in the graph are {listing(model.pred[name]) or 'none'}."
            )
    _require_sound(models)
    position = {name: position for position, name in enumerate(models)}
    order = nx.lexicographical_topological_sort(mixed, key=position.__getitem__)
    states = tuple(tuple(local.states) for local in models.values())
    return Regressions(tuple(models), states, tuple(models.values()), tuple(map(position.__getitem__, order)))


def _require_sound(models: Mapping[Name, LocalModel]) -> None:
    for name, local in models.items():
        if not all(hasattr(local, member) for member in _NEEDED):
            raise ModelError(f"The local model of {str(name)!r} is a {type(local).__name__}, which is not one.")
        require_within(f"Variable {str(name)!r}", len(local.states), MAX_STATES, "states")
    cards = {name: len(local.states) for name, local in models.items()}
    for name, local in models.items():
        try:
            require(len(set(local.states)) == len(local.states), f"it lists a state twice: {listing(local.states)}")
            local.check(cards)
        except ModelError as error:
            raise ModelError(f"The local model of {str(name)!r} cannot be used: {error}.") from None
    require_within("The model", sum(local.n_parameters for local in models.values()), MAX_MODEL_CELLS, "parameters")


def require_states(network: Variables, variables: Sequence[int], advice: str) -> None:
    if measurements := [network.names[variable] for variable in variables if not network.states[variable]]:
        raise DataError(f"{listing(measurements[:1])} is a measurement, which has no states. {advice}")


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
