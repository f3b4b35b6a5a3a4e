"""The DAGs that no amount of data can tell apart."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse.csgraph import connected_components

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.orientations import count_orientations
from pgmstudy.errors import ModelError
from pgmstudy.networks.graphs import Structure, to_dag
from pgmstudy.networks.patterns import Interventions, MixedGraph, as_mixed
from pgmstudy.tables.knowledge import Edge

if TYPE_CHECKING:
    from pgmpy.base import DAG, PDAG


@dataclass(frozen=True, eq=False)
class EquivalenceClass:
    """The DAGs that data cannot tell apart, as `equivalence_class` returns them.

    Iterating gives them one at a time, as pgmpy DAGs, and `dag in found` tests whether a DAG belongs.

    Attributes:
        compelled: The edges that point the same way in every member, as (source, target).
        reversible: The edges that point one way in some members and the other way in others, each listed once.
    """

    compelled: list[Edge]
    reversible: list[Edge]
    _graph: MixedGraph = field(repr=False)
    _experiments: list[list[int]] = field(repr=False)

    @cached_property
    def size(self) -> int:
        """The exact number of DAGs, counted without listing them (Wienöbst, Bannach and Liśkiewicz 2023)."""
        loose = self._graph.adjacency & self._graph.adjacency.T
        return count_orientations(_directed_from(loose, 0)) if loose.any() else 1

    @property
    def cpdag(self) -> PDAG:
        """The class as one pgmpy `PDAG`, with the compelled edges directed and the reversible ones undirected."""
        return self._graph.to_pdag()

    def __iter__(self) -> Iterator[DAG]:
        names = self._graph.names
        for dag in _members(self._graph.adjacency):
            yield to_dag(names, [(names[a], names[b]) for a, b in np.argwhere(dag).tolist()])

    def __contains__(self, structure: Structure) -> bool:
        graph = as_mixed(structure)
        if not set(map(str, graph.names)) <= set(map(str, self._graph.names)):
            return False
        dag = graph.over(self._graph.names).adjacency
        is_dag = not (dag & dag.T).any() and graph.member() is not None
        return is_dag and np.array_equal(cpdag(dag, self._experiments), self._graph.adjacency)

    def __str__(self) -> str:
        return (
            f"{self.size:,} equivalent DAG{'s' * (self.size > 1)}; "
            f"edges: {len(self.compelled)} compelled, {len(self.reversible)} reversible"
        )

    def _repr_html_(self) -> str:
        return f"<p>{escape(str(self))}</p>"


def equivalence_class(structure: Structure, *, interventions: Interventions = ()) -> EquivalenceClass:
    """The DAGs that state the same independences as a graph, so that no observations can tell them apart.

    They are those with the same links and the same v-structures: two parents of one child that are not linked.

    Args:
        structure: A DAG, a fitted Bayesian network, a list of edges, or a PDAG that some DAG fits.
        interventions: Experiments that are run in addition to observing, which narrow the class. Each entry is the
            variable that one sets, or a list of variables set together. An experiment is taken to cut every edge into
            its targets, so it directs each edge with exactly one end among them, and whatever follows from those.

    Returns:
        The class, with its `size`, its `compelled` and `reversible` edges, and its members.

    Examples:
        A chain looks like its reverse and like a fork, until an experiment sets the middle.

        >>> chain = [("A", "B"), ("B", "C")]
        >>> print(equivalence_class(chain))
        3 equivalent DAGs; edges: 0 compelled, 2 reversible
        >>> [("B", "A"), ("B", "C")] in equivalence_class(chain)
        True
        >>> equivalence_class(chain, interventions=["B"]).size
        1
    """
    graph = as_mixed(structure)
    if graph.skeleton:
        raise ModelError("An undirected graph has no equivalence class of DAGs. Give a DAG, a PDAG or a list of edges.")
    dag, experiments = graph.member(), graph.experiments(interventions)
    if dag is None:
        raise ModelError("No DAG fits this PDAG: every way to direct its edges makes a cycle or a new v-structure.")
    narrowed = MixedGraph(graph.names, cpdag(dag, experiments))
    plain = cpdag(dag)
    for a, b in np.argwhere(graph.adjacency & graph.adjacency.T & plain & plain.T & ~narrowed.adjacency):
        raise ModelError(
            f"The interventions would settle the edge between {str(graph.names[a])!r} and {str(graph.names[b])!r}, "
            "but the PDAG does not say which way. Give a DAG."
        )
    edges = narrowed.edges()
    return EquivalenceClass(
        compelled=[(source, target) for source, target, directed in edges if directed],
        reversible=[(source, target) for source, target, directed in edges if not directed],
        _graph=narrowed,
        _experiments=experiments,
    )


def _members(essential: np.ndarray) -> Iterator[np.ndarray]:
    """Each DAG once. A member has exactly one source in every undirected component, so branch on which it is."""
    stack = [iter([essential])]
    while stack:
        graph = next(stack[-1], None)
        if graph is None:
            stack.pop()
        elif (graph & graph.T).any():
            stack.append(_rootings(graph))
        else:
            yield graph


def _rootings(graph: np.ndarray) -> Iterator[np.ndarray]:
    loose = graph & graph.T
    _, component = connected_components(loose, directed=False)
    nodes = np.flatnonzero(component == component[loose.any(axis=1).argmax()])
    block = np.ix_(nodes, nodes)
    for root in range(len(nodes)):
        rooted = graph.copy()
        rooted[block] = cpdag(_directed_from(loose[block], root), [root])
        yield rooted


def _directed_from(chordal: np.ndarray, root: int) -> np.ndarray:
    """Maximum cardinality search, which directs a chordal graph away from `root` without making a v-structure."""
    rank, visited_neighbours = np.zeros(len(chordal)), np.zeros(len(chordal))
    node = root
    for step in range(len(chordal)):
        rank[node], visited_neighbours[node] = step, -np.inf
        visited_neighbours += chordal[node]
        node = int(visited_neighbours.argmax())
    return chordal & (rank[:, None] < rank)
