"""A table and what its owner knows about the graph, checked and turned into a search problem."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.structure.problem import LARGEST_TABLE, Problem
from pgmstudy.errors import DataError, ModelError, PgmStudyError, listing, require_whole, suggestion
from pgmstudy.limits import require_within
from pgmstudy.networks.graphs import Edge, Structure, edge_list, require_acyclic
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.coding import CodedTable, Name, Variables, as_names, code_table, require_table, state_index
from pgmstudy.tables.states import as_number, plain, sort_key

MAX_SEARCH_COLUMNS = 5_000

_OBSERVATIONAL = {"", "none", "obs", "observational", "observed", "control"}


@dataclass(frozen=True, eq=False)
class Posed:
    """A problem whose variables are numbered by name, so that the order of the columns cannot matter."""

    problem: Problem
    variables: Variables
    columns: tuple[Name, ...]  # in the table's order
    experiments: tuple[tuple[int, ...], ...] = ()  # the variables that each sets
    experiment_of_row: np.ndarray | None = None

    def edges(self, graph: np.ndarray) -> list[Edge]:
        names = self.variables.names
        return [(names[parent], names[child]) for parent, child in np.argwhere(graph).tolist()]

    def pair_table(self, **matrices: np.ndarray) -> pd.DataFrame:
        """A row for each ordered pair, with a column from each matrix, in falling order of the first two."""
        sources, targets = np.nonzero(~np.eye(len(self.columns), dtype=np.bool_))
        names = state_index(self.variables.names)
        values = {column: matrix[sources, targets] for column, matrix in matrices.items()}
        table = pd.DataFrame({"source": names[sources], "target": names[targets], **values})
        table = table.sort_values(list(matrices)[:2], ascending=False, kind="stable", ignore_index=True)
        table.attrs["nodes"] = self.columns
        return table


def pose(
    data: pd.DataFrame,
    required: Structure | None = None,
    forbidden: Structure | None = None,
    tiers: Sequence[Name | Sequence[Name]] | None = None,
    max_parents: int | None = None,
    interventions: Name | None = None,
    bins: Bins | None = None,
) -> Posed:
    require_table(data)
    require_within("The table", data.shape[1], MAX_SEARCH_COLUMNS, "columns to learn a graph from", "Select fewer.")
    if interventions is not None and interventions not in list(data.columns):
        raise DataError(
            f"Unknown intervention column {str(interventions)!r}. {suggestion(interventions, data.columns)}"
        )
    table = code_table(data if interventions is None else data.drop(columns=[interventions]), bins=bins)
    by_name = sorted(range(len(table.names)), key=lambda position: sort_key(table.names[position]))
    variables = Variables(tuple(table.names[v] for v in by_name), tuple(table.states[v] for v in by_name))
    if max_parents is None:
        max_parents = len(by_name)
    require_whole("max_parents", max_parents, 0)
    needed = _matrix(variables, required, "required")
    allowed = ~_matrix(variables, forbidden, "forbidden") & _in_tier_order(variables, tiers)
    np.fill_diagonal(allowed, False)
    experiments: tuple[tuple[int, ...], ...] = ()
    of_row = intervened = None
    if interventions is not None:
        experiments, of_row = _experiments(data[interventions], table, variables)
        intervened = np.array([[v in targets for targets in experiments] for v in range(len(by_name))]).take(of_row, 1)
    problem = Problem(
        allowed, needed, int(max_parents), _by_variable(table.codes, by_name), variables.cards, intervened
    )
    posed = Posed(problem, variables, table.names, experiments, of_row)
    if needed.any():
        _require_consistent(posed)
    return posed


def _by_variable(codes: np.ndarray, order: list[int]) -> np.ndarray:
    columns = np.empty(codes.shape[::-1], np.int16)
    # Transposing a block that fits the cache is several times quicker than transposing all.
    for start in range(0, len(codes), 2048):
        columns[:, start : start + 2048] = codes[start : start + 2048].T[order]
    return columns


def _matrix(variables: Variables, structure: Structure | None, kind: str) -> np.ndarray:
    matrix = np.zeros((len(variables.names),) * 2, np.bool_)
    if structure is not None:
        edges = list(structure.to_directed().edges()) if isinstance(structure, nx.Graph) else edge_list(structure)
        ends = variables.positions([name for edge in edges for name in edge], f"column in a {kind} edge,")
        matrix[ends[::2], ends[1::2]] = True
    return matrix


def _in_tier_order(variables: Variables, tiers: Sequence[Name | Sequence[Name]] | None) -> np.ndarray:
    """False for an edge from a later tier to an earlier one. A variable in no tier is free."""
    if isinstance(tiers, str | dict | set) or not isinstance(tiers, Iterable | None):
        raise PgmStudyError(
            "tiers is a list of lists of columns, earliest first, such as [['age', 'sex'], ['illness']]."
        )
    rank = np.full(len(variables.names), np.nan)
    for number, tier in enumerate(() if tiers is None else tiers):
        members = variables.positions(as_names(tier), "column in a tier,")
        if twice := [variables.names[member] for member in members if not np.isnan(rank[member])]:
            raise PgmStudyError(f"A column can be in one tier only, but {listing(twice)} is in two.")
        rank[members] = number
    return ~(rank[:, None] > rank)


def _require_consistent(posed: Posed) -> None:
    problem = posed.problem
    require_acyclic(nx.DiGraph(posed.edges(problem.required)))
    for source, target in posed.edges(problem.required & ~problem.allowed):
        raise ModelError(f"The edge {source} -> {target} is required, but is also forbidden or goes against the tiers.")
    for child, n_parents in enumerate(problem.required.sum(axis=0).tolist()):
        name = str(posed.variables.names[child])
        if n_parents > problem.max_parents:
            raise ModelError(f"{name!r} has {n_parents} required parents, but max_parents is {problem.max_parents}.")
        size = problem.table_size(problem.required, child)
        require_within(f"The table of {name!r} given its required parents", size, 16 * LARGEST_TABLE, "entries")


def _experiments(
    column: pd.Series, table: CodedTable, variables: Variables
) -> tuple[tuple[tuple[int, ...], ...], np.ndarray]:
    """The different sets of variables that the column names, and which of them each row has."""
    if column.dtype == object:
        column = column.map(lambda cell: tuple(cell) if isinstance(cell, list | set | frozenset) else cell)
    cells, values = pd.factorize(column, use_na_sentinel=False)
    named = [tuple(sorted(set(variables.positions(_targets(value, table.names, column.name))))) for value in values]
    experiments = tuple(sorted(set(named)))
    number = {targets: position for position, targets in enumerate(experiments)}
    return experiments, np.array([number[targets] for targets in named])[cells]


def _targets(cell: object, names: tuple[Name, ...], column: Name) -> list[Name]:
    if isinstance(cell, tuple) and cell not in names:
        return [name for part in cell for name in _targets(part, names, column)]
    if pd.isna(cell) is True:
        return []
    text = str(plain(cell)).strip()
    if matches := [name for name in names if str(name) == text]:
        return matches[:1]
    if text.casefold() in _OBSERVATIONAL:
        return []
    if (number := as_number(cell)) is not None and number in range(len(names) + 1):
        return [names[int(number) - 1]] if number else []
    if len(parts := re.split("[,;+|]", text)) > 1:
        return _targets(tuple(parts), names, column)
    raise DataError(
        f"The intervention column {str(column)!r} holds {text!r}, which is not a column. {suggestion(text, names)} "
        "Each cell names the columns that were set in its row, and is empty if none was."
    )
