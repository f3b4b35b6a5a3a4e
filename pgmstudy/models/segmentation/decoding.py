"""The labelling of least energy: by one graph cut, by alpha-expansion or by message passing."""

from typing import NamedTuple

import numpy as np

from pgmstudy.engine.discrete.factor_graph import FactorGraph, factor_graph
from pgmstudy.engine.discrete.loopy import loopy_beliefs
from pgmstudy.models.segmentation.extra import vision_module

GRAPH_CUT, EXPANSION, MESSAGE_PASSING, INDEPENDENT = "graph cut", "alpha-expansion", "message passing", "independent"

_ROUNDING = 1e-9


class Energy(NamedTuple):
    """The sum of `node_costs[i, y[i]]`, and of `weights[e] * pair_costs[y[i], y[j]]` over the edges e = (i, j)."""

    node_costs: np.ndarray
    edges: np.ndarray
    weights: np.ndarray
    pair_costs: np.ndarray

    def of(self, labels: np.ndarray) -> float:
        return float(self.own_costs(labels).sum() + self.edge_costs(labels, labels).sum())

    def own_costs(self, labels: np.ndarray) -> np.ndarray:
        return self.node_costs[np.arange(len(labels)), labels]

    def edge_costs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Each edge's cost if its first end is labelled by `first` and its second by `second`."""
        return self.weights * self.pair_costs[first[self.edges[:, 0]], second[self.edges[:, 1]]]

    def graph(self, temperature: float = 1.0) -> FactorGraph:
        """The factors exp(-cost / temperature): one for each node, then one for each edge."""
        n_nodes, n_classes = self.node_costs.shape
        scopes = [*([node] for node in range(n_nodes)), *self.edges.tolist()]
        tables = [*(self.node_costs / -temperature), *np.multiply.outer(self.weights / -temperature, self.pair_costs)]
        return factor_graph([n_classes] * n_nodes, scopes, tables)


def decoding_method(energy: Energy) -> str:
    """The best method that the pair table allows."""
    table = energy.pair_costs
    if not (energy.weights.any() and table.any()):
        return INDEPENDENT
    if len(table) == 2 and table[0, 0] + table[1, 1] <= table[0, 1] + table[1, 0]:
        return GRAPH_CUT
    # Every expansion is a cut if no two classes would rather both border on a third than on each other.
    if all((table + table[c, c] <= table[:, c, None] + table[c] + _ROUNDING).all() for c in range(len(table))):
        return EXPANSION
    return MESSAGE_PASSING


def decode(energy: Energy) -> np.ndarray:
    """Each node's class position. Exact if independent or by a graph cut, and a local optimum otherwise."""
    method, alone = decoding_method(energy), energy.node_costs.argmin(axis=1)
    if method == INDEPENDENT:
        return alone
    if method == GRAPH_CUT:
        return _best_move(energy, np.zeros_like(alone), 1)
    if method == EXPANSION:
        return _expand(energy, alone)
    passed = loopy_beliefs(energy.graph(), maximise=True, damping=0.5, max_sweeps=40, tolerance=1e-2).states
    # Messages may not settle on loops. With this table a cut can miss a good expansion, but only gains are kept.
    return _expand(energy, min(passed.astype(alone.dtype), alone, key=energy.of))


def _expand(energy: Energy, labels: np.ndarray) -> np.ndarray:
    """Let each class in turn take over whatever it gains by, until none gains."""
    n_classes, lowest = len(energy.pair_costs), energy.of(labels)
    hopeful, alpha, settled = _hopeful_classes(energy, labels), 0, 0
    while settled < n_classes:
        if hopeful[alpha]:
            moved = _best_move(energy, labels, alpha)
            if (reached := energy.of(moved)) < lowest - _ROUNDING:
                labels, lowest, hopeful, settled = moved, reached, _hopeful_classes(energy, moved), 0
        alpha, settled = (alpha + 1) % n_classes, settled + 1
    return labels


def _hopeful_classes(energy: Energy, labels: np.ndarray) -> np.ndarray:
    """False for a class that no node would take even if that made all of its edges as cheap as they can be."""
    excess = energy.edge_costs(labels, labels) - energy.weights * energy.pair_costs.min()
    most_saved = np.bincount(energy.edges.ravel(), np.repeat(excess, 2), len(labels))
    tempted = energy.node_costs < (energy.own_costs(labels) + most_saved)[:, None]
    tempted[np.arange(len(labels)), labels] = False
    return tempted.any(axis=0)


def _best_move(energy: Energy, labels: np.ndarray, alpha: int) -> np.ndarray:
    """The best labelling in which each node keeps its label or takes `alpha`; the sink's side of the cut takes it."""
    n, taken, (first, second) = len(labels), np.full_like(labels, alpha), energy.edges.T
    neither, only_first = energy.edge_costs(labels, labels), energy.edge_costs(taken, labels)
    only_second, both = energy.edge_costs(labels, taken), energy.edge_costs(taken, taken)
    price = energy.node_costs[:, alpha] - energy.own_costs(labels)
    price += np.bincount(first, only_first - neither, n) + np.bincount(second, both - only_first, n)
    network = vision_module("maxflow").Graph[float](n, len(first))
    nodes = network.add_nodes(n)
    network.add_edges(first, second, np.maximum(only_first + only_second - neither - both, 0), np.zeros(len(first)))
    network.add_grid_tedges(nodes, np.maximum(price, 0), np.maximum(-price, 0))
    network.maxflow()
    return np.where(network.get_grid_segments(nodes), alpha, labels)
