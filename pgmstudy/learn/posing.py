"""A table and what is known of its graph, as the arrays that a search takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.discrete.structure.problem import LARGEST_TABLE, Problem
from pgmstudy.engine.gaussian.structure.optimise import shapes_in
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.engine.gaussian.structure.shapes import CHILD, KIND, PRODUCT
from pgmstudy.engine.search.orient import sure_causes, with_knowledge
from pgmstudy.learn.normal_scores import with_normal_scores
from pgmstudy.learn.ratings import regressions_fit_better, with_ratings_as_numbers
from pgmstudy.limits import require_within
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.knowledge import Edge, Knowledge
from pgmstudy.tables.sharing import once_for_a_table
from pgmstudy.tables.states import Name, sort_key
from pgmstudy.tables.table import Table

MAX_SEARCH_COLUMNS = 5_000

_MOST_JUDGED_COLUMNS, _MOST_JUDGED_STATES = 500, 3_000

AnyProblem = Problem | ValueProblem


@dataclass(frozen=True, eq=False)
class Numbering:
    """Variables in the order of their names, so that the order of a table's columns cannot matter to a search."""

    names: tuple[Name, ...]
    columns: tuple[Name, ...]  # in the table's order

    @classmethod
    def of(cls, table: Table) -> Numbering:
        return cls(tuple(sorted(table.names, key=sort_key)), table.names)

    def edges(self, graph: np.ndarray) -> list[Edge]:
        return [(self.names[parent], self.names[child]) for parent, child in np.argwhere(graph).tolist()]

    def pair_table(self, **matrices: np.ndarray) -> pd.DataFrame:
        """A row for each ordered pair, with a column from each matrix, in falling order of the first two."""
        sources, targets = np.nonzero(~np.eye(len(self.names), dtype=np.bool_))
        names = state_index(self.names)
        values = {column: matrix[sources, targets] for column, matrix in matrices.items()}
        table = pd.DataFrame({"source": names[sources], "target": names[targets], **values})
        table = table.sort_values(list(matrices)[:2], ascending=False, kind="stable", ignore_index=True)
        table.attrs["nodes"] = self.columns
        return table


@dataclass(frozen=True, eq=False)
class Equivalence:
    """What tells DAGs apart besides observation. The matrices are [parent, child], over variables in name order."""

    allowed: np.ndarray
    required: np.ndarray
    experiments: list[list[int]]

    @classmethod
    def of(cls, table: Table, knowledge: Knowledge) -> Equivalence:
        variables = table.select(Numbering.of(table).names).variables
        constraints = knowledge.constraints(variables)
        experiments = [variables.positions(targets) for targets in knowledge.experiments]
        return cls(constraints.allowed, constraints.required, experiments)

    def pattern(self, dag: np.ndarray) -> np.ndarray:
        """The DAGs that a search could not have told from this one."""
        return with_knowledge(cpdag(dag, self.experiments), self.allowed, self.required)

    @property
    def known_causes(self) -> np.ndarray:
        """The pairs for which an arrow is a cause: it is required, or comes from what an experiment set."""
        known = self.required.copy()
        for targets in self.experiments:
            is_set = np.isin(np.arange(len(known)), targets)
            known |= np.outer(is_set, ~is_set)
        return known

    def causes(self, pattern: np.ndarray) -> np.ndarray:
        """Its arrows that no hidden common cause explains."""
        return sure_causes(pattern, self.allowed | self.allowed.T, self.known_causes)


def table_problem(table: Table, knowledge: Knowledge) -> Problem:
    """Of a table without measurements."""
    table = _in_name_order(table)
    problem = Problem(
        **vars(knowledge.constraints(table.variables)),
        columns=np.array([column.codes for column in table.columns.values()], np.int16),
        cards=table.variables.cards,
        intervened=_intervened(table),
        weights=table.fit_weights,
        clustering=table.clustering,
    )
    for child in np.flatnonzero(problem.required.any(axis=0)).tolist():
        what = f"The table of {str(table.names[child])!r} given its required parents"
        require_within(what, problem.table_size(problem.required, child), 16 * LARGEST_TABLE, "entries")
    return problem


def regression_problem(table: Table, knowledge: Knowledge) -> ValueProblem:
    constraints = knowledge.constraints(_in_name_order(table).variables)
    return replace(_on_normal_scales(table), **vars(constraints))


@once_for_a_table
def _on_normal_scales(table: Table) -> ValueProblem:
    """Measurements are standardised, and become normal scores where they need it, as do ordered states."""
    table = _in_name_order(table)
    recorded = [column.values for column in table.columns.values()]
    problem = ValueProblem(
        **vars(Knowledge().for_table(table).constraints(table.variables)),
        columns=np.array(recorded),
        cards=table.variables.cards,
        intervened=_intervened(table),
        weights=table.fit_weights,
        clustering=table.clustering,
    )
    return with_ratings_as_numbers(with_normal_scores(problem, recorded), _ranks(table))


def curved_children(table: Table, parents: Mapping[Name, Sequence[Name]]) -> set[Name]:
    """The variables that are no straight line in those parents."""
    names = Numbering.of(table).names
    graph = np.array([[parent in parents.get(child, ()) for child in names] for parent in names])
    terms = shapes_in(regression_problem(table, Knowledge()), graph, np.random.default_rng(0)).terms
    return {names[child] for child in terms[terms[:, KIND] != PRODUCT, CHILD]}


def is_of_ratings(table: Table) -> bool:
    """Whether a table of states has many ordered ones, and regressions on their order fit it better than tables do."""
    if len(_ranks(table)) < max(len(table.columns) / 3, 2):
        return False
    table = _in_name_order(table.select(table.names[:_MOST_JUDGED_COLUMNS]))
    is_small = table.variables.cards.sum() <= _MOST_JUDGED_STATES
    return bool(is_small and regressions_fit_better(table_problem(table, Knowledge()), _ranks(table)))


def _ranks(table: Table) -> dict[int, np.ndarray]:
    columns = enumerate(table.columns.values())
    return {v: np.asarray(column.ranks) for v, column in columns if column.is_rating}


def require_searchable(n_columns: int) -> None:
    require_within("The table", n_columns, MAX_SEARCH_COLUMNS, "columns to learn a graph from", "Select fewer.")


def _in_name_order(table: Table) -> Table:
    require_searchable(len(table.columns))
    return table.select(Numbering.of(table).names)


def _intervened(table: Table) -> np.ndarray | None:
    if table.experiments is None:
        return None
    return np.array([table.experiments.is_set(name) for name in table.names])
