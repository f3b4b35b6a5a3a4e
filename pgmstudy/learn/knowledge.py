"""A table and what its owner knows about the graph, checked and turned into a search problem."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.structure.problem import LARGEST_TABLE, Problem
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.engine.search.constraints import Constraints
from pgmstudy.errors import DataError, ModelError, PgmStudyError, listing, require_whole, suggestion
from pgmstudy.learn.straightening import straightened
from pgmstudy.limits import require_within
from pgmstudy.networks.graphs import Structure
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.coding import Name, Variables, code_table, require_table, state_index
from pgmstudy.tables.knowledge import Edge, arrows_of, require_acyclic
from pgmstudy.tables.states import as_names, as_number, plain, sort_key
from pgmstudy.tables.values import ValueTable

MAX_SEARCH_COLUMNS = 5_000

Rows = TypeVar("Rows", bound=Constraints, covariant=True)
Other = TypeVar("Other", bound=Constraints)

_OBSERVATIONAL = {"", "none", "obs", "observational", "observed", "control"}


@dataclass(frozen=True, eq=False)
class Posed(Generic[Rows]):
    """A problem whose variables are numbered by name, so that the order of the columns cannot matter."""

    problem: Rows
    variables: Variables
    columns: tuple[Name, ...]  # in the table's order
    experiments: tuple[tuple[int, ...], ...] = ()  # the variables that each sets
    experiment_of_row: np.ndarray | None = None

    def with_problem(self, problem: Other) -> Posed[Other]:
        return Posed(problem, self.variables, self.columns, self.experiments, self.experiment_of_row)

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
) -> Posed[Problem]:
    observed, settings = without_interventions(data, interventions)
    table = code_table(observed, bins=bins)
    known, by_name = _knowledge(table, required, forbidden, tiers, max_parents, settings)
    columns, cards = _by_variable(table.codes, by_name), known.variables.cards
    problem = Problem(**vars(known.problem), columns=columns, cards=cards, intervened=_intervened(known))
    for child in np.flatnonzero(problem.required.any(axis=0)).tolist():
        what = f"The table of {str(known.variables.names[child])!r} given its required parents"
        require_within(what, problem.table_size(problem.required, child), 16 * LARGEST_TABLE, "entries")
    return known.with_problem(problem)


def pose_values(
    table: ValueTable,
    required: Structure | None = None,
    forbidden: Structure | None = None,
    tiers: Sequence[Name | Sequence[Name]] | None = None,
    max_parents: int | None = None,
    interventions: pd.Series | None = None,
) -> Posed[ValueProblem]:
    """The same for regressions. Measurements are standardised, and transformed where they need it."""
    known, by_name = _knowledge(table, required, forbidden, tiers, max_parents, interventions)
    columns, cards = table.values.T[by_name], known.variables.cards
    problem = ValueProblem(**vars(known.problem), columns=columns, cards=cards, intervened=_intervened(known))
    return known.with_problem(straightened(problem, [table.values[:, position] for position in by_name]))


def without_interventions(data: pd.DataFrame, interventions: Name | None) -> tuple[pd.DataFrame, pd.Series | None]:
    """The columns that are variables, and the one that names what was set."""
    require_table(data)
    require_within("The table", data.shape[1], MAX_SEARCH_COLUMNS, "columns to learn a graph from", "Select fewer.")
    if interventions is None:
        return data, None
    if interventions not in list(data.columns):
        raise DataError(
            f"Unknown intervention column {str(interventions)!r}. {suggestion(interventions, data.columns)}"
        )
    return data.drop(columns=[interventions]), data[interventions]


def _knowledge(
    table: Variables,
    required: Structure | None,
    forbidden: Structure | None,
    tiers: Sequence[Name | Sequence[Name]] | None,
    max_parents: int | None,
    interventions: pd.Series | None,
) -> tuple[Posed[Constraints], list[int]]:
    """All but the rows, and each variable's position in the table."""
    by_name = sorted(range(len(table.names)), key=lambda position: sort_key(table.names[position]))
    variables = Variables(tuple(table.names[v] for v in by_name), tuple(table.states[v] for v in by_name))
    if max_parents is None:
        max_parents = len(by_name)
    require_whole("max_parents", max_parents, 0)
    needed = _matrix(variables, required, "required")
    allowed = ~_matrix(variables, forbidden, "forbidden") & _in_tier_order(variables, tiers)
    np.fill_diagonal(allowed, False)
    experiments, of_row = ((), None) if interventions is None else _experiments(interventions, table, variables)
    known = Posed(Constraints(allowed, needed, int(max_parents)), variables, table.names, experiments, of_row)
    if needed.any():
        _require_consistent(known)
    return known, by_name


def _intervened(known: Posed[Constraints]) -> np.ndarray | None:
    if known.experiment_of_row is None:
        return None
    is_set = np.array([[v in targets for targets in known.experiments] for v in range(len(known.columns))])
    return is_set.take(known.experiment_of_row, 1)


def _by_variable(codes: np.ndarray, order: list[int]) -> np.ndarray:
    columns = np.empty(codes.shape[::-1], np.int16)
    # Transposing a block that fits the cache is several times quicker than transposing all.
    for start in range(0, len(codes), 2048):
        columns[:, start : start + 2048] = codes[start : start + 2048].T[order]
    return columns


def _matrix(variables: Variables, structure: Structure | None, kind: str) -> np.ndarray:
    matrix = np.zeros((len(variables.names),) * 2, np.bool_)
    if structure is not None:
        edges = arrows_of(structure)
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


def _require_consistent(posed: Posed[Constraints]) -> None:
    problem = posed.problem
    require_acyclic(nx.DiGraph(posed.edges(problem.required)))
    for source, target in posed.edges(problem.required & ~problem.allowed):
        raise ModelError(f"The edge {source} -> {target} is required, but is also forbidden or goes against the tiers.")
    for child, n_parents in enumerate(problem.required.sum(axis=0).tolist()):
        name = str(posed.variables.names[child])
        if n_parents > problem.max_parents:
            raise ModelError(f"{name!r} has {n_parents} required parents, but max_parents is {problem.max_parents}.")


def _experiments(
    column: pd.Series, table: Variables, variables: Variables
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
