"""How often each edge comes back when the rows are resampled, and the graph of the edges that mostly do."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgmstudy.engine.search.orient import nearest_dag
from pgmstudy.errors import DataError, PgmStudyError, require_whole
from pgmstudy.learn.resampling import Bootstrap, Patterns
from pgmstudy.learn.search import Search
from pgmstudy.learn.structure import search_table
from pgmstudy.networks.edge_tables import between_nodes
from pgmstudy.networks.graphs import Structure, to_dag
from pgmstudy.networks.memory import with_provenance
from pgmstudy.networks.patterns import MixedGraph
from pgmstudy.networks.provenance import Provenance
from pgmstudy.runtime.parallel import Progress
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.knowledge import Knowledge, Tiers
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names, sort_key

if TYPE_CHECKING:
    from pgmpy.base import DAG, PDAG


def edge_confidence(
    data: pd.DataFrame,
    n_resamples: int = 200,
    method: str = "order",
    seed: int = 0,
    *,
    score: str = "sparse",
    target: Name | None = None,
    required: Structure | None = None,
    forbidden: Structure | None = None,
    tiers: Tiers | None = None,
    max_parents: int | None = None,
    interventions: Name | None = None,
    equivalent_sample_size: float = 1.0,
    significance_level: float = 0.01,
    effort: float = 1.0,
    bins: Bins | None = None,
    local: str | None = None,
    categorical: Names = (),
    numeric: Names = (),
    n_jobs: int | None = None,
    progress: Progress | None = None,
    counts: Name | None = None,
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
    lags: int | None = None,
) -> pd.DataFrame:
    """How often each edge comes back when the graph is learned again from resampled rows (the bootstrap).

    Edges are counted in each graph's equivalence class, so an arrow that the learner chose arbitrarily is not taken for
    evidence. The shares measure stability, and are not probabilities of being true: repeated rows exaggerate chance
    patterns, and a learner that always makes the same mistake is sure of it.

    Args:
        data: The table, whose rows, groups or stretches of time are drawn with replacement. It may have missing cells.
        n_resamples: How many graphs are learned. The standard error of `adjacency` is at most
            `0.5 / sqrt(n_resamples)`.
        method: The learner: `"order"`, `"hill_climb"`, `"pc"`, `"chow_liu"`, `"tan"`, `"naive_bayes"` or
            `"independent"`, as in `learn_structure`.
        seed: Fixes the resamples and the searches.
        score: What the first two methods maximise: `"sparse"`, `"bic"`, `"aic"`, `"bdeu"` or `"k2"`.
        target: The column to predict, which `"tan"` and `"naive_bayes"` need.
        required: Edges that must be present, as a list of (source, target) or a graph.
        forbidden: Edges that must be absent, in the same form. The reverse edge is still allowed.
        tiers: Groups of columns, earliest first, as in `[["age", "sex"], ["illness"]]`. No edge goes to an earlier
            group. A lone group comes before all other columns; with more, a column in none is free.
        max_parents: The most parents that a variable may have. With None, only the size of its table or regression
            limits them.
        interventions: The column that says which variables an experiment set in each row, as in `learn_structure`. Rows
            are resampled within each experiment. Like the edges and tiers above, experiments narrow each class.
        equivalent_sample_size: The weight of the prior of `"bdeu"`, in rows.
        significance_level: `"pc"` removes an edge if a test's p-value is above this.
        effort: Scales how long `"order"` and `"pc"` may search. On each resample, `"order"` spends less than on a
            single graph: a tenth, from 30 columns on.
        bins: Cuts measurements into states: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`.
        local: `"tables"` bins measurements, and `"regressions"` keeps them as numbers. None chooses as
            `learn_structure` does. Bins, transforms and possible curves are chosen once, before the resampling.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        n_jobs: The number of worker processes, as for `compare`.
        progress: Called with the numbers of finished tasks and of all tasks.
        counts: The column that says how many cases each row stands for. With None, each row is one case.
        groups: The column that says which rows belong together, such as a patient's number. None finds such a column
            by its name and values, and False takes the rows as independent.
        weights: The column of survey weights.
        time: The column of dates or period numbers, or True for the dates in the index or else the order of the rows.
            None takes the one column of dates if rows follow those before them, and False takes them as independent.
        lags: With time, how many earlier periods each row is given, as columns such as `x[t-1]`. None lets the rows
            choose, up to 8.

    Returns:
        A table with a row for each ordered pair of columns, the most often joined first.

        - `source`, `target`: the pair.
        - `adjacency`: the share of resamples that join the two, in either direction.
        - `direction`: among those, the share with source -> target. An edge that could point either way counts half,
          and a pair that is never joined has 0.5.
        - `reversible`: among those, the share in which the edge could point either way.

        A `direction` near 0.5 has two readings. With `reversible` near 1, no observational data will settle it. With
        `reversible` near 0, the resamples disagree, and more rows may.

    Examples:
        Two columns agree in 80 rows of 100. They are surely linked, but nothing says which way.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"A": [0, 0, 1, 1], "B": [0, 1, 0, 1], "n": [40, 10, 10, 40]})
        >>> print(edge_confidence(data, n_resamples=20, counts="n"))
          source target  adjacency  direction  reversible
        0      A      B        1.0        0.5         1.0
        1      B      A        1.0        0.5         1.0
    """
    require_whole("seed", seed, 0)
    search = Search(method, score, local, target, equivalent_sample_size, significance_level, effort)
    schema = Schema.of(
        categorical=categorical,
        numeric=numeric,
        bins=bins,
        counts=counts,
        interventions=interventions,
        groups=groups,
        weights=weights,
        time=time,
        lags=lags,
    )
    knowledge = Knowledge.of(required, forbidden, tiers, max_parents)
    table = search_table(data, schema, search, knowledge)
    posed = search.pose_for_reading(table, knowledge)
    bootstrap = Bootstrap.of(posed, table, seed)
    return edge_shares(bootstrap, bootstrap.run(n_resamples, n_jobs, progress)).drop(columns="cause")


def edge_shares(bootstrap: Bootstrap, patterns: Patterns) -> pd.DataFrame:
    n_resamples = len(patterns)
    directed, reversible, causes = np.zeros((3, *bootstrap.equivalence.allowed.shape))
    for pattern in patterns:
        directed += pattern & ~pattern.T
        reversible += pattern & pattern.T
        causes += bootstrap.equivalence.causes(pattern)
    joined = directed + directed.T + reversible
    return bootstrap.posed.numbering.pair_table(
        adjacency=joined / n_resamples,
        direction=np.where(joined > 0, (directed + reversible / 2) / np.maximum(joined, 1), 0.5),
        reversible=reversible / np.maximum(joined, 1),
        cause=causes / n_resamples,
    )


def consensus_graph(
    edges: pd.DataFrame, threshold: float = 0.5, *, direction_threshold: float = 0.75, as_dag: bool = False
) -> PDAG | DAG:
    """The well-supported edges, as one graph.

    Edges are judged one at a time, so the whole need not be a graph that any resample or draw gave.

    Args:
        edges: A table from `edge_confidence` or `edge_posterior`.
        threshold: The least support, over both directions, at which a pair is joined: above 0 and at most 1.
        direction_threshold: The least share of that support at which one direction is taken: above 0.5 and at most 1.
            An edge that would close a cycle with surer ones stays undirected.
        as_dag: Whether to direct the other edges too, arbitrarily, so that `fit_parameters` can take the graph.

    Returns:
        A pgmpy `PDAG` with every variable, or with `as_dag` a `DAG`.

    Examples:
        >>> import pandas as pd
        >>> edges = pd.DataFrame(
        ...     [("A", "B", 0.9, 0.8), ("B", "C", 0.7, 0.5), ("A", "C", 0.2, 1.0)],
        ...     columns=["source", "target", "adjacency", "direction"],
        ... )
        >>> graph = consensus_graph(edges)
        >>> graph.directed_edges, graph.undirected_edges
        ({('A', 'B')}, {('B', 'C')})
    """
    if not (0 < threshold <= 1 and 0.5 < direction_threshold <= 1):
        raise PgmStudyError("threshold must be above 0, direction_threshold above 0.5, and neither above 1.")
    names, support = _support(edges)
    joined = support + support.T
    pattern = joined >= threshold - 1e-9
    reaches = np.eye(len(names), dtype=np.bool_)
    sure = np.argwhere(pattern & (support >= direction_threshold * joined - 1e-9))
    for a, b in sure[np.argsort(-support[sure[:, 0], sure[:, 1]], kind="stable")].tolist():
        if not reaches[b, a]:
            pattern[b, a] = False
            reaches[reaches[:, a]] |= reaches[b]
    if as_dag:
        dag = to_dag(names, [(names[a], names[b]) for a, b in np.argwhere(nearest_dag(pattern)).tolist()])
        return with_provenance(dag, Provenance("consensus_graph"))
    return MixedGraph(names, pattern).to_pdag()


def _support(edges: pd.DataFrame) -> tuple[tuple[Name, ...], np.ndarray]:
    """The nodes, and how much of each pair's adjacency belongs to [source, target]."""
    columns = set(edges.columns) if isinstance(edges, pd.DataFrame) else set()
    if not ({"source", "target"} <= columns and ({"adjacency", "direction"} <= columns or "probability" in columns)):
        raise DataError("A consensus is drawn from the table that edge_confidence or edge_posterior returns.")
    edges = between_nodes(edges)
    names = tuple(sorted({*edges["source"], *edges["target"], *edges.attrs.get("nodes", ())}, key=sort_key))
    position = {name: index for index, name in enumerate(names)}
    sources, targets = (np.array([position[name] for name in edges[end]], np.int64) for end in ("source", "target"))
    support = np.zeros((len(names), len(names)))
    if "adjacency" in columns:
        # A table that was cut down to one row for each pair still tells of both directions.
        support[targets, sources] = edges["adjacency"] * (1 - edges["direction"])
        support[sources, targets] = edges["adjacency"] * edges["direction"]
    else:
        support[sources, targets] = edges["probability"]
    return names, support
