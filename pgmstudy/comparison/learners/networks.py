"""Graphs and pgmpy models, as things that meet the protocols."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.comparison.rows import Rows
from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.engine.search.orient import nearest_dag
from pgmstudy.errors import ModelError, listing
from pgmstudy.estimate import Estimate
from pgmstudy.evaluate.likelihood import log_likelihood
from pgmstudy.infer.predictions import conditional_log_density, forecast_numbers, log_posteriors
from pgmstudy.learn.averaging import ModelAverage
from pgmstudy.learn.learner import Task
from pgmstudy.learn.network import as_learned
from pgmstudy.learn.registry import with_tables
from pgmstudy.local.protocol import no_sharper_than
from pgmstudy.networks.graphs import Structure, as_digraph, has_regressions, has_tables, states_of
from pgmstudy.networks.memory import provenance_of, with_provenance
from pgmstudy.networks.mixed import MixedNetwork, as_mixed_network
from pgmstudy.networks.patterns import MixedGraph, as_mixed
from pgmstudy.notes import warn
from pgmstudy.protocols import GivesDensity, GivesGraph, GivesNumbers, GivesPredictions
from pgmstudy.tables.bins import upper_edges
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.states import Name, State


@dataclass(frozen=True)
class FittedNetwork:
    model: Any

    @property
    def graph(self) -> nx.Graph:
        return self.model

    @property
    def scored(self) -> Any:
        return self.model

    def bins_of(self, measurements: Sequence[Name]) -> dict[Name, tuple[State, ...]]:
        """Empty if it takes the measurements as numbers. It must bin all of them or none, or no score would compare."""
        states = {name: own for name, own in states_of(self.model).items() if name in measurements}
        if unbinned := [name for name, own in states.items() if own and upper_edges(own) is None]:
            raise ModelError(
                f"Its model takes each value of {listing(unbinned)} for a state, but the comparison has it as a "
                "measurement. Fit it by fit_parameters with bins= or numeric=, or name it in categorical=."
            )
        if any(states.values()) and not all(states.values()):
            raise ModelError("Its model has bins for some measurements and none for others. Bin all of them or none.")
        return {name: own for name, own in states.items() if own}

    def log_likelihood(self, data: pd.DataFrame) -> Estimate:
        if lacking := [name for name in data.columns if name not in self.model]:
            raise ModelError(f"Without {listing(lacking)} it would not compare with the others'.")
        return log_likelihood(self.scored, data)

    def log_probabilities(self, data: pd.DataFrame, target: Name) -> pd.DataFrame:
        return log_posteriors(self.model, data, target)


@dataclass(frozen=True)
class FittedRegressions(FittedNetwork):
    train: Rows

    @cached_property
    def scored(self) -> Any:
        """A regression that is sharper than the recording gives a cell its probability, which cannot pass one."""
        models = dict(as_mixed_network(self.model).local_models)
        for name, local in models.items():
            if name in self.train.bins:
                models[name] = no_sharper_than(local, self.train.recording(name)[0])
        return MixedNetwork(models)

    def forecast_numbers(self, data: pd.DataFrame, target: Name) -> pd.DataFrame:
        model = as_learned(self.model, self.train.table, Knowledge(), "")
        return forecast_numbers(model, data, target)[["mean", "lower", "upper"]]

    def conditional_log_density(self, data: pd.DataFrame, target: Name) -> np.ndarray:
        return conditional_log_density(self.scored, data, target)


@dataclass(frozen=True)
class FittedAverage:
    model: ModelAverage

    def bins_of(self, measurements: Sequence[Name]) -> dict[Name, tuple[State, ...]]:
        return FittedNetwork(self.model.models[0]).bins_of(measurements)

    def log_likelihood(self, data: pd.DataFrame) -> Estimate:
        return self.model.log_likelihood(data)

    def log_probabilities(self, data: pd.DataFrame, target: Name) -> pd.DataFrame:
        return self.model.predict_proba(data, target).apply(lambda column: log_of(column.to_numpy()))


def adapted(fitted: Any, train: Rows, task: Task) -> Any:
    """Whatever a learner returned, as something that metrics can ask. A bare graph gets its local models here."""
    if isinstance(fitted, nx.Graph | list) and not has_tables(fitted):
        fitted = _fitted(fitted, train, task)
    if has_regressions(fitted) and not any(states_of(fitted).get(name) for name in train.bins):
        return FittedRegressions(fitted, train)
    if isinstance(fitted, nx.Graph):
        return FittedNetwork(fitted)
    if isinstance(fitted, ModelAverage):
        return FittedAverage(fitted)
    if not isinstance(fitted, GivesDensity | GivesPredictions | GivesNumbers | GivesGraph):
        raise ModelError(f"It returned {type(fitted).__name__}, not a pgmpy model or a graph.")
    return fitted


def oriented(structure: Structure, strict: bool) -> nx.DiGraph:
    """Any DAG of a PDAG's class, since all of them hold the same distributions."""
    if not hasattr(structure, "undirected_edges"):
        return with_provenance(as_digraph(structure), provenance_of(structure))
    graph = as_mixed(structure)
    if graph.member() is None:
        if strict:
            raise ModelError(
                "No DAG fits the graph: its edges cannot be oriented without a cycle or a new v-structure."
            )
        warn("No DAG fits its graph, so the nearest one was taken.")
    return as_digraph([edge[:2] for edge in MixedGraph(graph.names, nearest_dag(graph.adjacency)).edges()])


def _fitted(structure: Structure, train: Rows, task: Task) -> Any:
    """With tables, on the fold's bins."""
    if isinstance(structure, nx.Graph) and not structure.is_directed():
        return with_tables(
            structure, train.binned_table.select(name for name in train.whole.names if name in structure), task
        )
    dag = oriented(structure, strict=False)
    train.whole.variables.positions(list(dag), "column for the graph's variable")
    dag.add_nodes_from(train.whole.names)
    return with_tables(dag, train.binned_table, task)
