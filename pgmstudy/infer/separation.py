"""What a graph says about independence."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import pandas as pd

from pgmstudy.errors import DataError, listing, suggestion
from pgmstudy.infer.readable import Readable
from pgmstudy.networks.graphs import Structure, as_digraph
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.states import Name, as_names


@dataclass(frozen=True, repr=False)
class Independence(Readable):
    """True if the graph guarantees independence. Otherwise `trail` is a shortest active trail."""

    independent: bool
    trail: tuple[Name, ...]
    text: str

    def __bool__(self) -> bool:
        return self.independent

    def __str__(self) -> str:
        return self.text


def independence(
    structure: Structure, x: Name | Sequence[Name], y: Name | Sequence[Name], given: Name | Sequence[Name] = ()
) -> Independence:
    """Whether the graph makes x independent of y: d-separation, or separation in an undirected graph.

    "Independent" holds whatever the tables are. An active trail means that the variables can depend on each other, not
    that they do.

    Args:
        structure: A network, a DAG, an undirected graph, or a list of (parent, child) pairs.
        x: A variable, or a list of them.
        y: Another variable, or a list of others.
        given: The variable or variables that are observed. Their states do not matter.

    Returns:
        A result that prints as a sentence, and is true if independence is guaranteed, as is its `independent`.
        Otherwise `trail` holds the variables along a shortest active trail. `text` is the sentence.

    Examples:
        >>> edges = [("Flu", "Sinus"), ("Allergy", "Sinus")]
        >>> independence(edges, "Flu", "Allergy")
        Flu is independent of Allergy.
        >>> independence(edges, "Flu", "Allergy", given="Sinus")
        Flu can depend on Allergy given Sinus: the trail Flu -> Sinus <- Allergy is active.
    """
    graph = _checked(structure)
    xs, ys, observed = as_names(x), as_names(y), as_names(given)
    names = [*xs, *ys, *observed]
    for name in names:
        if name not in graph:
            raise DataError(f"Unknown variable {str(name)!r}. {suggestion(name, graph)}")
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise DataError(f"{listing(twice)} can be only one of x, y and given.")
    trail = _active_trail(graph, xs, set(ys), set(observed))
    condition = f" given {_joined(observed)}" if observed else ""
    if not trail:
        return Independence(True, (), f"{_joined(xs)} is independent of {_joined(ys)}{condition}.")
    steps = "".join(f" {_arrow(graph, a, b)} {b}" for a, b in pairwise(trail))
    text = f"{_joined(xs)} can depend on {_joined(ys)}{condition}: the trail {trail[0]}{steps} is active."
    return Independence(False, trail, text)


def local_markov(structure: Structure) -> pd.DataFrame:
    """The local Markov statements: given its parents, a variable is independent of all but its descendants.

    In an undirected graph, a variable is independent of all the rest given its neighbours.

    Args:
        structure: A network, a DAG, an undirected graph, or a list of (parent, child) pairs.

    Returns:
        A row for each variable that is independent of any other. `independent_of` and `given` are tuples of names, and
        `statement` is the same as text.

    Examples:
        >>> local_markov([("A", "B"), ("B", "C")])["statement"].tolist()
        ['C ⊥ A | B']
    """
    graph, rows = _checked(structure), {}
    for name in graph:
        given = tuple(graph.pred[name] if graph.is_directed() else graph[name])
        related = {name, *given, *(nx.descendants(graph, name) if graph.is_directed() else ())}
        if others := tuple(other for other in graph if other not in related):
            rows[name] = (others, given, f"{name} ⊥ {_joined(others)}" + (f" | {_joined(given)}" if given else ""))
    columns = ["independent_of", "given", "statement"]
    return pd.DataFrame(list(rows.values()), index=state_index(list(rows), "variable"), columns=columns)


def factorisation(structure: Structure) -> str:
    """The joint distribution, written as the product that the graph stands for.

    Args:
        structure: A network, a DAG, an undirected graph, or a list of (parent, child) pairs.

    Returns:
        Text with a term for each variable, parents first. A Markov network has a φ for each factor, and a bare
        undirected graph one for each maximal clique.

    Examples:
        >>> factorisation([("A", "B"), ("B", "C")])
        'P(A) P(B | A) P(C | B)'
    """
    graph = _checked(structure)
    position = {name: index for index, name in enumerate(graph)}
    if not graph.is_directed():
        scopes = [factor.variables for factor in getattr(structure, "factors", [])]
        cliques = scopes or sorted((sorted(c, key=position.__getitem__) for c in nx.find_cliques(graph)), key=str)
        return "(1/Z) " + " ".join(f"φ({_joined(clique)})" for clique in cliques)
    order = nx.lexicographical_topological_sort(graph, key=position.__getitem__)
    families = [(name, sorted(graph.pred[name], key=position.__getitem__)) for name in order]
    return " ".join(f"P({name} | {_joined(parents)})" if parents else f"P({name})" for name, parents in families)


def _checked(structure: Structure) -> nx.Graph:
    return structure if isinstance(structure, nx.Graph) and not structure.is_directed() else as_digraph(structure)


def _active_trail(graph: nx.Graph, sources: list[Name], goals: set[Name], observed: set[Name]) -> tuple[Name, ...]:
    directed = graph.is_directed()
    opens_collider = observed.union(*(nx.ancestors(graph, name) for name in observed)) if directed else set()
    # A visit is a variable, and whether the trail came into it along an arrow.
    trails: dict[tuple[Name, bool], tuple[Name, ...]] = {(name, False): (name,) for name in sources}
    waiting = deque(trails)
    while waiting:
        name, along_arrow = visit = waiting.popleft()
        if name in goals:
            return trails[visit]
        onward = [] if name in observed else [(other, directed) for other in graph[name]]
        if directed and (name in opens_collider if along_arrow else name not in observed):
            onward += [(parent, False) for parent in graph.pred[name]]
        for step in onward:
            if step not in trails:
                trails[step] = (*trails[visit], step[0])
                waiting.append(step)
    return ()


def _arrow(graph: nx.Graph, a: Name, b: Name) -> str:
    return "--" if not graph.is_directed() else "->" if graph.has_edge(a, b) else "<-"


def _joined(names: Sequence[Name]) -> str:
    return ", ".join(map(str, names))
