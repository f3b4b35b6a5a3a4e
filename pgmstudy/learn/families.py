"""What every fit to a given graph starts from: its variables' columns, its families, and the imagined counts."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import FactorGraph, factor_graph
from pgmstudy.engine.discrete.marginals import scope_marginals
from pgmstudy.errors import DataError, PgmStudyError, require_at_least, suggestion
from pgmstudy.limits import MAX_MODEL_CELLS, require_within
from pgmstudy.networks.arrays import Model, as_network
from pgmstudy.networks.graphs import Structure, as_digraph, states_of
from pgmstudy.networks.history import given_past
from pgmstudy.networks.memory import provenance_of, with_provenance
from pgmstudy.tables.cells import require_table
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.schema import Schema, is_measurement
from pgmstudy.tables.states import Name, State
from pgmstudy.tables.table import Table, training_table


@dataclass(frozen=True)
class Prior:
    """The keywords of `fit_parameters` that have these names. `network` is its `prior`."""

    pseudo_count: float = 1.0
    equivalent_sample_size: float | None = None
    network: Model | None = None

    def __post_init__(self) -> None:
        for name in ("pseudo_count", "equivalent_sample_size"):
            if not 0 <= (amount := getattr(self, name) or 0) < math.inf:
                raise PgmStudyError(f"{name} must be a finite number of at least 0, not {amount}.")

    def counts(self, variables: Variables, graph: FactorGraph) -> np.ndarray:
        """The imagined counts that are added to the real ones, laid out like the graph's tables."""
        if self.equivalent_sample_size is None:
            if self.network is not None:
                raise PgmStudyError(
                    "With a prior network, give equivalent_sample_size: the number of rows it is worth."
                )
            return np.full(len(graph.log_values), float(self.pseudo_count))
        if self.network is None:
            sizes = np.diff(graph.table_start, append=len(graph.log_values))
            return np.repeat(self.equivalent_sample_size / sizes, sizes)
        expert = as_network(self.network).arranged(variables)
        shares = scope_marginals(expert.graph, graph.scopes())
        return self.equivalent_sample_size * np.concatenate([share.ravel() for share in shares])


def graph_and_table(
    structure: Structure,
    data: pd.DataFrame,
    schema: Schema,
    hidden: Mapping[Name, int | Sequence[State]] | None = None,
    prior: Model | None = None,
    unbin: bool = False,
) -> tuple[nx.DiGraph, Table]:
    """A user's structure as a DAG, and the table of its variables. With `unbin`, a fitted model's bins do not hold."""
    require_table(data)
    data = given_past(structure, data, whole_only=True)
    dag = with_provenance(as_digraph(structure), provenance_of(structure))
    if not isinstance(structure, nx.Graph):
        dag.add_nodes_from(name for name in data.columns if name != schema.counts or name is None)
    hidden_states = {name: _hidden_states(name, own, data) for name, own in (hidden or {}).items()}
    for name in (*hidden_states, *schema.states):
        if name not in dag:
            raise DataError(f"States are given for {str(name)!r}, which the graph lacks. {suggestion(name, dag)}")
    schema = replace(schema, states={**schema.states, **hidden_states})
    if prior is None:
        schema = schema_for(structure, data, schema, unbin)
    else:
        expert = as_network(prior)
        states = {**dict(zip(expert.names, expert.states, strict=True)), **schema.states}
        schema = Schema(states={name: own for name, own in states.items() if name in dag}, counts=schema.counts)
    absent = [name for name in dag if name not in data.columns]
    for name in absent:
        if name not in (schema.states if prior is not None else hidden_states):
            raise DataError(
                f"The graph has {str(name)!r}, but the table has no such column. {suggestion(name, data.columns)} "
                "If it is a hidden variable, give its number of states in hidden."
            )
    return dag, training_table(data, schema, [*(name for name in data.columns if name in dag), *absent])


def schema_for(structure: Structure, data: pd.DataFrame, schema: Schema, unbin: bool = False) -> Schema:
    """With what the structure knows of the columns: the kinds that it was learned with, or a fitted model's states.

    A column's own categories come first, and new bins replace a model's old ones.
    """
    states = {}
    for name, own in states_of(structure).items():
        if name not in data.columns or isinstance(data[name].dtype, pd.CategoricalDtype):
            continue
        is_recut = (unbin or isinstance(schema.bins, int)) and is_measurement(data[name])
        states[name] = () if is_recut else own
    schema = schema.with_states(states)
    if (provenance := provenance_of(structure)) is None:
        return schema
    return schema.with_kinds_of(provenance.schema, data.select_dtypes(exclude="category").columns)


def family_graph(dag: nx.DiGraph, variables: Variables) -> FactorGraph:
    """An empty table for each variable's family: its parents, and then itself."""
    position = {name: index for index, name in enumerate(variables.names)}
    families = [[*sorted(position[parent] for parent in dag.pred[name]), position[name]] for name in variables.names]
    sizes = [math.prod(len(variables.states[member]) for member in family) for family in families]
    advice = f"Give {str(variables.names[sizes.index(max(sizes))])!r} fewer parents."
    require_within("A model with this graph", min(sum(sizes), 10**18), MAX_MODEL_CELLS, "table entries", advice)
    return factor_graph(variables.cards, families, [np.zeros(size) for size in sizes], conditional=True)


def _hidden_states(name: Name, states: int | Sequence[State], data: pd.DataFrame) -> tuple[State, ...]:
    if name in data.columns and data[name].notna().any():
        raise DataError(f"{str(name)!r} is called hidden, but the table has values for it.")
    listed = tuple(range(states) if isinstance(states, int) else states)
    require_at_least(f"The number of states of {str(name)!r}", len(listed), 1)
    return listed
