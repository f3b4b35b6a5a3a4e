"""Whatever a user calls a structure, as a checked graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, TypeAlias

import networkx as nx

from pgmstudy.errors import ModelError

if TYPE_CHECKING:
    from pgmpy.base import DAG

Edge: TypeAlias = tuple[Hashable, Hashable]
Structure: TypeAlias = "nx.Graph | Iterable[Edge]"


def edge_list(edges: Iterable[Edge]) -> list[Edge]:
    """Pairs as tuples; anything else is refused."""
    if isinstance(edges, str) or not isinstance(edges, Iterable):
        raise ModelError(f"A structure is a pgmpy or networkx graph, or a list of edges, not {type(edges).__name__}.")
    pairs = []
    for edge in edges:
        if isinstance(edge, str) or not hasattr(edge, "__len__") or len(edge) != 2:
            raise ModelError(f"An edge is a pair such as ('Flu', 'Sinus'), not {edge!r}.")
        source, target = edge
        pairs.append((source, target))
    return pairs


def arrows_of(structure: Structure) -> list[Edge]:
    """The edges, with an undirected one in both directions."""
    return list(structure.to_directed().edges()) if isinstance(structure, nx.Graph) else edge_list(structure)


def has_tables(structure: object) -> bool:
    """Whether it is a model, with tables or regressions, and not a bare graph."""
    return any(getattr(structure, parts, ()) for parts in ("cpds", "factors", "local_models"))


def has_regressions(structure: object) -> bool:
    """Whether it is a MixedNetwork or a LinearGaussianBayesianNetwork."""
    return hasattr(structure, "local_models") or hasattr(structure, "to_joint_gaussian")


def states_of(structure: object) -> dict[Hashable, tuple[Hashable, ...]]:
    """The states of each variable of a model, and none for a measurement. A bare graph gives nothing."""
    states = {name: tuple(local.states) for name, local in getattr(structure, "local_models", {}).items()}
    for table in (*getattr(structure, "factors", ()), *getattr(structure, "cpds", ())):
        states |= {name: tuple(getattr(table, "state_names", {}).get(name, ())) for name in table.variables}
    return states


def as_digraph(structure: Structure) -> nx.DiGraph:
    """A plain acyclic copy of a directed structure."""
    graph = nx.DiGraph()
    if isinstance(structure, nx.Graph):
        if not structure.is_directed() or getattr(structure, "undirected_edges", None):
            raise ModelError("This needs a directed graph, but the one given has undirected edges.")
        graph.add_nodes_from(structure.nodes)
        graph.add_edges_from(structure.edges())
    else:
        graph.add_edges_from(edge_list(structure))
    require_acyclic(graph)
    return graph


def require_acyclic(graph: nx.DiGraph) -> None:
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [edge[0] for edge in nx.find_cycle(graph)]
        raise ModelError(f"The graph has a cycle: {' -> '.join(map(str, [*cycle, cycle[0]]))}.")


def to_dag(names: Iterable[Hashable], edges: Iterable[Edge]) -> DAG:
    """A pgmpy DAG that holds every name, from edges known to be acyclic."""
    from pgmpy.base import DAG

    dag = DAG()
    dag.add_nodes_from(names)
    dag.add_edges_from(list(edges))
    return dag
