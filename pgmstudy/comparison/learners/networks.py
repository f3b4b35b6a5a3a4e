"""Graphs and pgmpy models, as things that meet the protocols."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.comparison.learners.learner import Options
from pgmstudy.comparison.rows import Rows, View
from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.engine.search.orient import nearest_dag
from pgmstudy.errors import ModelError, PgmStudyWarning, listing
from pgmstudy.estimate import Estimate
from pgmstudy.evaluate.likelihood import log_likelihood
from pgmstudy.infer.logs import log_posteriors
from pgmstudy.infer.numbers import conditional_log_density, forecast_numbers
from pgmstudy.learn.averaging import ModelAverage
from pgmstudy.learn.parameters import fit_em
from pgmstudy.networks.graphs import Structure, as_digraph, has_regressions, has_tables, states_of
from pgmstudy.networks.local import Gaussian
from pgmstudy.networks.mixed import MixedNetwork, as_mixed_network, plainest
from pgmstudy.networks.patterns import MixedGraph, as_mixed
from pgmstudy.protocols import GivesDensity, GivesGraph, GivesNumbers, GivesPredictions
from pgmstudy.tables.coding import Name

_EM_TOLERANCE = 1e-5  # nats per row: far below any difference that a comparison can resolve


@dataclass(frozen=True)
class FittedNetwork:
    model: Any

    @property
    def graph(self) -> nx.Graph:
        return self.model

    @property
    def scored(self) -> Any:
        return self.model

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
            if name in self.train.bins and isinstance(local, Gaussian) and local.grid is None:
                grid = self.train.recording(name)[0]
                models[name] = replace(local, grid=grid) if local.deviations.min() < grid.step else local
        return MixedNetwork(models)

    def forecast_numbers(self, data: pd.DataFrame, target: Name) -> pd.DataFrame:
        return forecast_numbers(self.model, data, target)[["mean", "lower", "upper"]]

    def conditional_log_density(self, data: pd.DataFrame, target: Name) -> np.ndarray:
        return conditional_log_density(self.scored, data, target)


@dataclass(frozen=True)
class FittedAverage:
    model: ModelAverage

    def log_likelihood(self, data: pd.DataFrame) -> Estimate:
        return self.model.log_likelihood(data)

    def log_probabilities(self, data: pd.DataFrame, target: Name) -> pd.DataFrame:
        return self.model.predict_proba(data, target).apply(lambda column: log_of(column.to_numpy()))


def adapted(fitted: Any, view: View, train: Rows, options: Options, seed: int) -> Any:
    """Whatever a learner returned, as something that metrics can ask. A bare graph gets its tables here."""
    if has_regressions(fitted) and has_tables(fitted):
        if view == "binned" and train.bins:
            if not all(states_of(fitted).values()):
                raise ModelError("A function is given bins, but its model wants numbers. Give the model itself.")
            warnings.warn("A function is given bins, so its regressions saw no numbers.", PgmStudyWarning, stacklevel=1)
            return FittedNetwork(fitted)
        return FittedRegressions(plainest(as_mixed_network(fitted)), train)
    if isinstance(fitted, nx.Graph | list):
        return FittedNetwork(fitted if has_tables(fitted) else _with_tables(fitted, train.binned, options, seed))
    if isinstance(fitted, ModelAverage):
        return FittedAverage(fitted)
    if not isinstance(fitted, GivesDensity | GivesPredictions | GivesNumbers | GivesGraph):
        raise ModelError(f"It returned {type(fitted).__name__}, not a pgmpy model or a graph.")
    return fitted


def oriented(structure: Structure, strict: bool) -> nx.DiGraph:
    """Any DAG of a PDAG's class, since all of them hold the same distributions."""
    if not hasattr(structure, "undirected_edges"):
        return as_digraph(structure)
    graph = as_mixed(structure)
    if graph.member() is None:
        if strict:
            raise ModelError(
                "No DAG fits the graph: its edges cannot be oriented without a cycle or a new v-structure."
            )
        warnings.warn("No DAG fits its graph, so the nearest one was taken.", PgmStudyWarning, stacklevel=1)
    return as_digraph([edge[:2] for edge in MixedGraph(graph.names, nearest_dag(graph.adjacency)).edges()])


def _with_tables(structure: Structure, train: pd.DataFrame, options: Options, seed: int) -> Any:
    if isinstance(structure, nx.Graph) and not structure.is_directed():
        from pgmstudy.learn.markov.parameters import fit_markov_network

        return fit_markov_network(structure, train, seed=seed)
    dag = oriented(structure, strict=False)
    dag.add_nodes_from(train.columns)
    return fit_em(dag, train, options.pseudo_count, tolerance=_EM_TOLERANCE, seed=seed).model
