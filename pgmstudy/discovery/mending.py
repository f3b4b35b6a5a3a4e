"""The graph against the tests of its independences, with an edge for those that the rows reject."""

from itertools import combinations, product

import networkx as nx
import pandas as pd

from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.errors import TooLargeError
from pgmstudy.evaluate.correlation import pair_table
from pgmstudy.learn.search import PosedSearch
from pgmstudy.networks.patterns import as_mixed
from pgmstudy.notes import Note, note
from pgmstudy.tables.knowledge import Edge
from pgmstudy.tables.table import Table

_MOST_ROUNDS = 2


def mend(
    graph: nx.DiGraph, posed: PosedSearch, binned: Table, notes: list[Note]
) -> tuple[pd.DataFrame | None, list[Edge]]:
    """Add to the graph of the default search. Returns the table of pairs, and the edges that were added."""
    observed = binned.observed()
    if len(observed) < len(binned):
        notes.append(note("pairs_on_observed", n_rows=observed.n_cases))
    if not len(observed):
        return None, []
    try:
        pairs = _pairs(graph, posed, observed)
    except TooLargeError as error:
        notes.append(note("pairs_untested", reason=str(error)))
        return None, []
    added: list[Edge] = []
    # The tests reject too often between series that wander.
    for _ in range(_MOST_ROUNDS if posed.search.method == "order" and binned.past is None else 0):
        if not (edges := _join_rejected(graph, posed, pairs)):
            break
        added += edges
        pairs = _pairs(graph, posed, observed)
    return pairs, added


def _pairs(graph: nx.DiGraph, posed: PosedSearch, binned: Table) -> pd.DataFrame:
    if (past := binned.past) is not None:  # the graph does not say how the past hangs together, so any of it may
        graph = nx.DiGraph([*graph.edges, *combinations(past.roots, 2), *product(past.roots, past.steady)])
        graph.add_nodes_from(binned.names)
    return pair_table(as_mixed(graph), binned, ratings=posed.numbers)


def _join_rejected(graph: nx.DiGraph, posed: PosedSearch, pairs: pd.DataFrame) -> list[Edge]:
    """The surest first, and one at each variable, since one missing edge breaks several independences."""
    added: list[Edge] = []
    for pair in pairs[pairs["rejected"]].sort_values("partial_p_value", kind="stable").itertuples():
        if any({pair.first, pair.second} & set(edge) for edge in added):
            continue
        ways = [(pair.first, pair.second), (pair.second, pair.first)]
        ways.sort(key=lambda edge: set(graph.pred[edge[1]]) != set(pair.given))  # to the child that was tested
        if edge := next((edge for edge in ways if _can_add(graph, posed, *edge)), None):
            graph.add_edge(*edge)
            added.append(edge)
    return added


def _can_add(graph: nx.DiGraph, posed: PosedSearch, parent: object, child: object) -> bool:
    problem = posed.problem
    *others, source, target = map(posed.numbering.names.index, [*graph.pred[child], parent, child])
    fits = not isinstance(problem, Problem) or problem.cards[[*others, source, target]].prod() <= problem.n_cases
    is_allowed = problem.allowed[source, target] and len(others) < problem.max_parents
    return bool(fits and is_allowed and not nx.has_path(graph, child, parent))
