"""DAGs, PDAGs and undirected graphs in one form: names and a boolean matrix."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

import networkx as nx
import numpy as np

from pgmstudy.engine.cpdag import consistent_extension, cpdag
from pgmstudy.errors import ModelError, listing, suggestion
from pgmstudy.networks.graphs import Structure, as_digraph
from pgmstudy.tables.states import as_names, sort_key

if TYPE_CHECKING:
    from pgmpy.base import PDAG

Interventions: TypeAlias = Iterable[Hashable | Sequence[Hashable]]
"""One entry per experiment: the variable that it sets, or a list of those that it sets together."""


@dataclass(frozen=True, eq=False)
class MixedGraph:
    """`adjacency[a, b]` is an edge a -> b; true both ways, it is undirected. A `skeleton` has no directions to find."""

    names: tuple[Hashable, ...]
    adjacency: np.ndarray
    skeleton: bool = False

    @classmethod
    def of_edges(cls, names: Sequence[Hashable], edges: Iterable[tuple[Hashable, Hashable, bool]]) -> MixedGraph:
        """From each edge's ends, and whether it is directed."""
        position = {name: index for index, name in enumerate(names)}
        adjacency = np.zeros((len(names), len(names)), dtype=np.bool_)
        for source, target, directed in edges:
            adjacency[position[source], position[target]] = True
            adjacency[position[target], position[source]] = not directed
        return cls(tuple(names), adjacency)

    def edges(self) -> list[tuple[Hashable, Hashable, bool]]:
        """Each edge once, as (source, target, directed)."""
        return [
            (self.names[a], self.names[b], not self.adjacency[b, a])
            for a, b in np.argwhere(self.adjacency).tolist()
            if a < b or not self.adjacency[b, a]
        ]

    def over(self, names: Sequence[Hashable]) -> MixedGraph:
        """The same edges among `names`, which hold all of this graph's. The name 0 matches the name "0"."""
        position = {str(name): index for index, name in enumerate(names)}
        places = np.array([position[str(name)] for name in self.names], dtype=np.int64)
        sources, targets = np.nonzero(self.adjacency)
        adjacency = np.zeros((len(names), len(names)), dtype=np.bool_)
        adjacency[places[sources], places[targets]] = True
        return MixedGraph(tuple(names), adjacency, self.skeleton)

    def undirected(self) -> MixedGraph:
        return MixedGraph(self.names, self.adjacency | self.adjacency.T, skeleton=True)

    def member(self) -> np.ndarray | None:
        """A DAG that this graph stands for, or None if there is none."""
        return None if self.skeleton else consistent_extension(self.adjacency)

    def essential(self, interventions: Interventions = ()) -> MixedGraph | None:
        """The CPDAG, narrowed by any experiments; None if no DAG fits this graph."""
        experiments = self.experiments(interventions)
        dag = self.member()
        if dag is None:
            return None
        adjacency = cpdag(dag, experiments)
        if experiments:
            # What a PDAG left open stays open: the arbitrary member must not lend it a direction.
            plain = cpdag(dag)
            adjacency |= self.adjacency & self.adjacency.T & plain & plain.T
        return replace(self, adjacency=adjacency)

    def experiments(self, interventions: Interventions) -> list[list[int]]:
        """The positions of the variables that each experiment sets."""
        position = {str(name): index for index, name in enumerate(self.names)}
        groups = [as_names(each) for each in ([interventions] if isinstance(interventions, str) else interventions)]
        for name in (name for group in groups for name in group if str(name) not in position):
            raise ModelError(f"Unknown intervention target {str(name)!r}. {suggestion(name, self.names)}")
        return [[position[str(name)] for name in group] for group in groups]

    def to_pdag(self) -> PDAG:
        from pgmpy.base import PDAG

        pdag = PDAG()
        # Filled here, since pgmpy's constructor orders nodes by their hashes and drops isolated ones.
        pdag.add_nodes_from(self.names)
        for source, target, directed in self.edges():
            (pdag.directed_edges if directed else pdag.undirected_edges).add((source, target))
            pdag.add_edges_from([(source, target)] if directed else [(source, target), (target, source)])
        return pdag


def as_mixed(structure: Structure) -> MixedGraph:
    """Any structure, with its names sorted. Only a PDAG may hold an edge both ways, or a cycle, as PC's can."""
    if isinstance(structure, nx.Graph) and (not structure.is_directed() or hasattr(structure, "undirected_edges")):
        graph = structure
    else:
        graph = as_digraph(structure)
    if loops := list(nx.nodes_with_selfloops(graph)):
        raise ModelError(f"The graph has an edge from {listing(loops[:1])} to itself.")
    names = tuple(sorted(graph.nodes, key=sort_key))
    if len(set(map(str, names))) < len(names):
        alike = [name for name in names if not isinstance(name, str) and str(name) in graph]
        raise ModelError(f"The graph has {listing(alike)} both as text and as a number. Use one of them.")
    position = {name: index for index, name in enumerate(names)}
    adjacency = np.zeros((len(names), len(names)), dtype=np.bool_)
    for source, target in graph.edges():
        adjacency[position[source], position[target]] = True
    mixed = MixedGraph(names, adjacency)
    return mixed if graph.is_directed() else mixed.undirected()


def cpdag_edges(structure: Structure) -> list[tuple[Hashable, Hashable, bool]]:
    """The edges of a structure's CPDAG as (source, target, directed), in the order of their names.

    An undirected edge appears once, its ends sorted. A graph that no DAG fits is listed as it is.
    """
    graph = as_mixed(structure)
    return (graph.essential() or graph).edges()
