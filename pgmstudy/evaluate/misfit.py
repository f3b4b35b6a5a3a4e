"""Each pair given what the graph says to hold fixed: an edge's own sign, and the independences that the data reject."""

from collections.abc import Collection, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.evaluate.partial import Partial, PartialTests
from pgmstudy.networks.patterns import MixedGraph
from pgmstudy.tables.column import Column, Kind
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

MOST_TESTS, MOST_ROWS = 2_000, 20_000

_MOST_WORK = 8_000_000  # tests times rows


def partial_columns(
    pairs: pd.DataFrame, graph: MixedGraph, nodes: Sequence[int], table: Table, alpha: float, ratings: Collection[Name]
) -> pd.DataFrame:
    """For `pairs`, the strongest first, which name variables by their positions in `table` and in `nodes`."""
    tests = partial_tests(table, ratings)
    is_edge = (pairs["verdict"] == "direct").to_numpy()
    n_tests = min(MOST_TESTS, _MOST_WORK // max(len(tests.gaps), 1))
    roots = {nodes[place] for place, name in enumerate(table.names) if table.past and name in table.past.roots}
    separators = _Separators(graph, nodes, roots)
    ends = pairs[["first", "second"]].to_numpy().tolist()
    givens = {
        row: given
        for row in np.flatnonzero(is_edge | ((~is_edge).cumsum() <= n_tests)).tolist()
        if (given := () if pairs["verdict"].iat[row] == "independent" else separators.given(*ends[row])) is not None
    }
    found, reversal = np.full((len(pairs), len(Partial._fields)), np.nan), np.zeros(len(pairs), np.bool_)
    for row in sorted(givens, key=givens.__getitem__):
        first, second = separators.in_order(*ends[row])
        found[row] = own = tests.test(first, second, givens[row])
        if own.trend_p_value < alpha and givens[row] and table.past is None:
            alone = tests.test(first, second, ())
            reversal[row] = alone.trend_p_value < alpha and alone.correlation * own.correlation < 0
    size, p_value, correlation, trend_p_value = found.T
    ordered = np.array([column.kind is Kind.ORDERED for column in table.columns.values()])
    correlation = np.where(ordered[pairs["first"]] & ordered[pairs["second"]], correlation, np.nan)
    # Pairs that went untested still count, because those tested were picked for looking dependent.
    rejected = ~is_edge
    rejected[~is_edge] = holm(np.nan_to_num(p_value[~is_edge], nan=1.0)) < alpha
    has_sign = (trend_p_value < alpha) & ~np.isnan(correlation)
    columns = {
        "given": [tuple(table.names[each] for each in givens.get(row, ())) for row in range(len(pairs))],
        "partial_size": size,
        "partial_p_value": p_value,
        "partial_correlation": correlation,
        "partial_sign": np.where(has_sign, np.where(correlation > 0, "positive", "negative"), ""),
        "reversal": reversal & (is_edge | rejected),
        "rejected": rejected,
    }
    return pd.DataFrame(columns)


def holm(p_values: np.ndarray) -> np.ndarray:
    order = p_values.argsort(kind="stable")
    return np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))[order.argsort()]


def partial_tests(table: Table, ratings: Collection[Name]) -> PartialTests:
    """On unbinned numbers, and on the ranks of ordered states. Those of `ratings` are numbers too."""
    if table.counts is not None:
        table = table.cases(MOST_ROWS)
    rows = np.sort(np.random.default_rng(0).permutation(len(table))[:MOST_ROWS])
    table = table.take(rows)
    columns = table.columns.values()
    values = np.array([_numbers_or_ranks(column) for column in columns]).T
    # Two states have no sign without an order, but their trend can still reverse.
    has_trend = [column.kind is Kind.ORDERED or len(column.states) == 2 for column in columns]
    # What its past leaves of a series is new at each step.
    cluster_of = None if table.is_series and table.past and table.past.lags else table.cluster_of
    has_states = [column.numbers is None and name not in ratings for name, column in table.columns.items()]
    return PartialTests(values, has_states, has_trend, table.survey_weights, cluster_of, table.past is not None)


def _numbers_or_ranks(column: Column) -> np.ndarray:
    if column.numbers is not None:
        return column.numbers
    if column.ranks is None:
        return column.values
    return np.append(column.ranks, np.nan)[column.codes]  # the code of a gap, -1, picks the NaN


class _Separators:
    def __init__(self, graph: MixedGraph, nodes: Sequence[int], earliest: Collection[int]) -> None:
        self.nodes, self.place = nodes, {node: place for place, node in enumerate(nodes)}
        self.is_directed = not graph.skeleton
        self.graph = nx.from_numpy_array(graph.adjacency if graph.skeleton else graph.member(), create_using=nx.DiGraph)
        order = nx.topological_sort(self.graph) if self.is_directed else sorted(self.graph, key=self.graph.degree)[::-1]
        self.rank = {node: rank for rank, node in enumerate(sorted(order, key=lambda node: node not in earliest))}

    def in_order(self, first: int, second: int) -> list[int]:
        return sorted((first, second), key=lambda place: self.rank[self.nodes[place]])

    def given(self, first: int, second: int) -> tuple[int, ...] | None:
        """The later variable's other parents, or its neighbours; None if no observed variables separate the pair."""
        earlier, later = (self.nodes[place] for place in self.in_order(first, second))
        given = set(self.graph.pred[later]) - {earlier}
        if not self.graph.has_edge(earlier, later) and not given <= self.place.keys():
            if not self.is_directed:
                return None
            given = nx.find_minimal_d_separator(self.graph, earlier, later, restricted=set(self.place))
        return None if given is None else tuple(sorted(self.place[node] for node in given if node in self.place))
