"""Which tables a Markov network is to have, from a user's structure and ties."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import networkx as nx

from pgmstudy.errors import ModelError, listing
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.states import Name

Names: TypeAlias = tuple[Name, ...]
Ties: TypeAlias = bool | Iterable[Iterable[Sequence[Name]]]


class Shared(NamedTuple):
    """One table, and the scopes that use it."""

    scopes: list[tuple[int, ...]]
    symmetric: bool = False


def factor_names(structure: Any) -> list[Names]:
    """The scopes that a structure asks for: its nodes and edges, a directed graph's families, a model's factors."""
    if not isinstance(structure, nx.Graph):
        return _scopes(structure, "A structure is a pgmpy or networkx graph, or a list of edges")
    scopes: list[Names] = [(node,) for node in structure]
    if structure.is_directed():
        for node in structure:
            scopes += [(other, node) for other in structure.pred[node] if structure.has_edge(node, other)]
            scopes.append((*(other for other in structure.pred[node] if not structure.has_edge(node, other)), node))
    else:
        scopes += [*structure.edges(), *(tuple(factor.variables) for factor in getattr(structure, "factors", []))]
    return _scopes(scopes, "")


def tied_names(tied: Ties) -> list[list[Names]]:
    if isinstance(tied, bool) or tied is None:
        return []
    form = "tied is True or a list of groups, such as [[('a', 'b'), ('b', 'c')]]. Each group is a list of edges"
    if isinstance(tied, str) or not isinstance(tied, Iterable):
        raise ModelError(f"{form}, not {tied!r}.")
    return [found for group in tied if (found := _scopes(group, form))]


def shared_tables(
    variables: Variables, scopes: list[Names], groups: list[list[Names]], tie_edges: bool
) -> list[Shared]:
    """A table for each variable and each scope, the untied ones first and in order of size."""
    position = dict(zip(variables.names, range(len(variables.names)), strict=True))
    variables.positions(
        [name for scope in (*scopes, *(s for group in groups for s in group)) for name in scope], "column"
    )
    untied: dict[frozenset[int], tuple[int, ...]] = {}
    for scope in [*((name,) for name in variables.names), *scopes]:
        members = tuple(position[name] for name in scope)
        untied.setdefault(frozenset(members), members)
    if tie_edges:
        groups = [[tuple(variables.names[v] for v in scope) for scope in untied.values() if len(scope) == 2]]
    tied = []
    for group in filter(None, groups):
        tied.append(Shared([tuple(position[name] for name in scope) for scope in group], tie_edges))
        for scope, members in zip(group, tied[-1].scopes, strict=True):
            if untied.pop(frozenset(members), None) is None:
                raise ModelError(f"The tie on {listing(scope)} is given twice, or is on no edge of the structure.")
            if len(scope) != len(group[0]):
                raise ModelError(f"The tables over {listing(group[0])} and over {listing(scope)} differ in size.")
    return [Shared([scope]) for scope in sorted(untied.values(), key=len)] + tied


def with_tied_states(variables: Variables, tables: list[Shared]) -> Variables:
    """Variables that share an axis of a table must have the same states, and get them in the same order."""
    alike = nx.Graph()
    for scopes, symmetric in tables:
        for scope in scopes:
            alike.add_edges_from(zip(scope, scopes[0], strict=True))
            alike.add_edges_from([scope] if symmetric else [])
    names, states = variables.names, list(variables.states)
    for first, *others in map(sorted, nx.connected_components(alike)):
        for other in others:
            if set(states[other]) != set(states[first]):
                raise ModelError(
                    f"{str(names[first])!r} and {str(names[other])!r} share a tied table, but their states differ: "
                    f"{listing(states[first])} against {listing(states[other])}. Give both the same categories."
                )
            states[other] = states[first]
    return Variables(names, tuple(states))


def _scopes(given: Any, form: str) -> list[Names]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ModelError(f"{form}, not {type(given).__name__}.")
    scopes = []
    for scope in given:
        if isinstance(scope, str) or not isinstance(scope, Iterable):
            raise ModelError(f"{form}, each a tuple such as ('a', 'b') or ('a',), not {scope!r}.")
        names = tuple(sorted(scope, key=str) if isinstance(scope, set | frozenset) else scope)
        if not names or len(set(names)) < len(names):
            raise ModelError(f"An edge joins different variables, unlike {names!r}.")
        scopes.append(names)
    return scopes
