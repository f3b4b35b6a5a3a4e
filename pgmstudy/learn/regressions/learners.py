"""Three shapes of regression network: one to read, one for density and one for a target."""

from typing import Any

import networkx as nx

from pgmstudy.learn.regressions.network import fit_network, parents_in
from pgmstudy.learn.regressions.training import Training, some_rows
from pgmstudy.learn.structure import regression_graph
from pgmstudy.networks.mixed import MixedNetwork
from pgmstudy.tables.coding import Name
from pgmstudy.tables.values import ValueTable

_MOST_WEIGHTS = 5_000  # of one variable in a dense network
_MOST_ROUGH_ROWS = 20_000


def sparse_network(table: ValueTable, seed: int, **knowledge: Any) -> MixedNetwork:
    """The graph that order search finds."""
    dag = regression_graph(table, "order", seed, **knowledge)
    return fit_network(Training.of(table, shrunk=True), parents_in(dag, table.names), seed)


def dense_network(table: ValueTable, seed: int) -> MixedNetwork:
    """Each variable given all before it. Those with most states come first, where they need fewest weights."""
    rows, parents = Training.of(table, shrunk=True), {}
    order = sorted(nx.topological_sort(_rough_graph(table, seed)), key=lambda name: -len(rows.states[name]))
    for place, name in enumerate(order):
        own = order[:place]
        while rows.width(own) * max(len(rows.states[name]), 1) > _MOST_WEIGHTS:
            own = own[1:]
        parents[name] = own
    return fit_network(rows, {name: parents[name] for name in table.names}, seed)


def spline_network(table: ValueTable, target: Name, seed: int) -> MixedNetwork:
    """The target given all other variables, through splines. Their own sparse network stands in for any gaps."""
    features = [name for name in table.names if name != target]
    dag = _rough_graph(table, seed, forbidden=[(target, name) for name in features])
    return fit_network(Training.of(table, shrunk=True), parents_in(dag, table.names) | {target: features}, seed, target)


def _rough_graph(table: ValueTable, seed: int, **knowledge: Any) -> nx.DiGraph:
    sample = ValueTable(table.names, table.states, table.values[some_rows(len(table.values), _MOST_ROUGH_ROWS)])
    return regression_graph(sample, "hill_climb", seed, max_parents=3, **knowledge)
