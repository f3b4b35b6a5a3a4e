"""What a user knows of the graph before any search."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import networkx as nx
import numpy as np

from pgmstudy.engine.cases import Constraints
from pgmstudy.errors import ModelError, PgmStudyError, listing, require_whole
from pgmstudy.notes import Note, note
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.states import Name, Names, as_names
from pgmstudy.tables.table import Table

Edge: TypeAlias = tuple[Name, Name]
Structure: TypeAlias = "nx.Graph | Iterable[Edge]"
Tiers: TypeAlias = Sequence[Names]


@dataclass(frozen=True)
class Knowledge:
    """The first four fields are the keywords of `learn_structure`. The others come from the table.

    Each of the `experiments` sets some variables. In time, nothing causes the `roots`, and only the `steady` variables
    cause each other.
    """

    required: tuple[Edge, ...] = ()
    forbidden: tuple[Edge, ...] = ()
    tiers: tuple[tuple[Name, ...], ...] = ()
    max_parents: int | None = None
    experiments: tuple[tuple[Name, ...], ...] = ()
    roots: tuple[Name, ...] = ()
    steady: tuple[Name, ...] = ()

    @classmethod
    def of(
        cls,
        required: Structure | None = None,
        forbidden: Structure | None = None,
        tiers: Tiers | None = None,
        max_parents: int | None = None,
    ) -> Knowledge:
        """From the keywords as users give them."""
        if isinstance(tiers, str | dict | set) or not isinstance(tiers, Iterable | None):
            raise PgmStudyError(
                "tiers is a list of lists of columns, earliest first, such as [['age', 'sex'], ['illness']]."
            )
        if max_parents is not None:
            require_whole("max_parents", max_parents, 0)
        return cls(
            () if required is None else tuple(edge_list(getattr(required, "edges", required))),
            () if forbidden is None else tuple(arrows_of(forbidden)),
            () if tiers is None else tuple(tuple(as_names(tier)) for tier in tiers),
            None if max_parents is None else int(max_parents),
        )

    @property
    def names(self) -> list[Name]:
        """The variables that its edges and tiers name."""
        return [name for group in (*self.required, *self.forbidden, *self.tiers) for name in group]

    @property
    def stated(self) -> dict[str, object]:
        """The keywords that were given, as lists."""
        lists = {
            "required": list(self.required),
            "forbidden": list(self.forbidden),
            "tiers": list(map(list, self.tiers)),
        }
        limit = {} if self.max_parents is None else {"max_parents": self.max_parents}
        return {**{keyword: own for keyword, own in lists.items() if own}, **limit}

    def among(self, names: Collection[Name]) -> Knowledge:
        """Of a graph from which the other variables were removed."""
        known = set(names)
        return replace(
            self,
            required=tuple(edge for edge in self.required if known.issuperset(edge)),
            forbidden=tuple(edge for edge in self.forbidden if known.issuperset(edge)),
            tiers=tuple(tuple(filter(known.__contains__, tier)) for tier in self.tiers),
            experiments=tuple(tuple(filter(known.__contains__, targets)) for targets in self.experiments),
            roots=tuple(filter(known.__contains__, self.roots)),
            steady=tuple(filter(known.__contains__, self.steady)),
        )

    def for_table(self, table: Table) -> Knowledge:
        """With what time rules out. A lone tier can only mean that its columns come before all others."""
        known = self
        if (past := table.past) is not None:
            roots, steady = (tuple(filter(table.columns.__contains__, own)) for own in (past.roots, past.steady))
            known = replace(self, roots=roots, steady=steady)
        if len(self.tiers) != 1:
            return known
        placed = {*self.tiers[0], *table.given}
        return replace(known, tiers=(self.tiers[0], tuple(name for name in table.names if name not in placed)))

    def ending_in(self, outcome: Name, notes: list[Note]) -> Knowledge:
        """Whoever lists the stages before an outcome often leaves the outcome itself out."""
        if len(self.tiers) < 2 or any(outcome in tier for tier in self.tiers):
            return self
        notes.append(note("last_tier", [outcome]))
        return replace(self, tiers=(*self.tiers, (outcome,)))

    def with_calendar_of(self, table: Table) -> Knowledge:
        """With an edge from each trend or season to its series. At a price, another series would stand in for it."""
        if table.past is None or self.max_parents is not None:
            return self
        edges = [(column, name) for column, series in table.past.calendar.items() for name in series]
        added = [edge for edge in edges if set(edge) <= set(table.columns) and edge not in self.required]
        return replace(self, required=(*self.required, *(edge for edge in added if edge not in self.forbidden)))

    def with_experiments_of(self, table: Table) -> Knowledge:
        return (
            self
            if table.experiments is None
            else replace(self, experiments=tuple(filter(None, table.experiments.targets)))
        )

    def constraints(self, variables: Variables) -> Constraints:
        """As matrices over the variables. Unknown names and contradictions are refused."""
        required = _matrix(variables, self.required, "required")
        allowed = ~_matrix(variables, self.forbidden, "forbidden") & self._in_tier_order(variables)
        np.fill_diagonal(allowed, False)
        allowed[:, variables.positions(self.roots)] = False
        steady = variables.positions(self.steady)
        allowed[np.ix_(np.delete(np.arange(len(allowed)), steady), np.array(steady, np.intp))] = False
        max_parents = len(variables.names) if self.max_parents is None else self.max_parents
        if self.required:
            require_acyclic(nx.DiGraph(self.required))
        for parent, child in np.argwhere(required & ~allowed):
            edge = f"{variables.names[parent]} -> {variables.names[child]}"
            raise ModelError(f"The edge {edge} is required, but is also forbidden, or goes against the tiers or time.")
        for name, n_parents in zip(variables.names, required.sum(axis=0).tolist(), strict=True):
            if n_parents > max_parents:
                raise ModelError(f"{str(name)!r} has {n_parents} required parents, but max_parents is {max_parents}.")
        return Constraints(allowed, required, max_parents)

    def _in_tier_order(self, variables: Variables) -> np.ndarray:
        """False for an edge from a later tier to an earlier one. A variable in no tier is free."""
        rank = np.full(len(variables.names), np.nan)
        for number, tier in enumerate(self.tiers):
            members = variables.positions(tier, "column in a tier,")
            if twice := [variables.names[member] for member in members if not np.isnan(rank[member])]:
                raise PgmStudyError(f"A column can be in one tier only, but {listing(twice)} is in two.")
            rank[members] = number
        return ~(rank[:, None] > rank)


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


def require_acyclic(graph: nx.DiGraph) -> None:
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [edge[0] for edge in nx.find_cycle(graph)]
        raise ModelError(f"The graph has a cycle: {' -> '.join(map(str, [*cycle, cycle[0]]))}.")


def _matrix(variables: Variables, edges: Sequence[Edge], kind: str) -> np.ndarray:
    matrix = np.zeros((len(variables.names),) * 2, np.bool_)
    ends = variables.positions([name for edge in edges for name in edge], f"column in a {kind} edge,")
    matrix[ends[::2], ends[1::2]] = True
    return matrix
