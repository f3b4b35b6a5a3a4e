"""How often each edge comes back when the rows are resampled, and the graph of the edges that mostly do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgmstudy.engine.search.orient import nearest_dag
from pgmstudy.errors import DataError, PgmStudyError, require_whole
from pgmstudy.learn.resampling import resampled
from pgmstudy.learn.structure import checked_method, poser
from pgmstudy.networks.graphs import Structure, to_dag
from pgmstudy.networks.patterns import MixedGraph
from pgmstudy.runtime.parallel import Progress
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.coding import Name
from pgmstudy.tables.repeats import expanded
from pgmstudy.tables.states import sort_key

if TYPE_CHECKING:
    from pgmpy.base import DAG, PDAG


def edge_confidence(
    data: pd.DataFrame,
    n_resamples: int = 200,
    method: str = "order",
    seed: int = 0,
    *,
    score: str = "bic",
    target: Name | None = None,
    required: Structure | None = None,
    forbidden: Structure | None = None,
    tiers: Sequence[Name | Sequence[Name]] | None = None,
    max_parents: int | None = None,
    interventions: Name | None = None,
    equivalent_sample_size: float = 1.0,
    significance_level: float = 0.01,
    effort: float = 1.0,
    bins: Bins | None = None,
    local: str = "tables",
    n_jobs: int = 1,
    progress: Progress | None = None,
    counts: Name | None = None,
) -> pd.DataFrame:
    """Bootstrap `learn_structure`, and count edges in each graph's equivalence class. One row per ordered pair.

    `adjacency` is the share of resamples that join the pair. Among those, `direction` is the share with source ->
    target, where an edge that could point either way counts half, and `reversible` is the share with such an edge.

    `bins` is a number of bins for every measurement, or maps columns to their number of bins or their cut points.
    `local` is "tables", which bins measurements, or "regressions", which takes them as numbers.
    `counts` names a column that says how many cases each row stands for.
    """
    data = expanded(data, counts)
    require_whole("n_resamples", n_resamples, 1)
    require_whole("seed", seed, 0)
    posed = poser(local)(data, required, forbidden, tiers, max_parents, interventions, bins)
    learner = checked_method(posed, method, score, target, equivalent_sample_size, significance_level, effort)
    directed, reversible = np.zeros((2, *posed.problem.allowed.shape))
    for arrows, lines in resampled(_edge_positions, posed, learner, n_resamples, seed, n_jobs, progress):
        directed.flat[arrows] += 1
        reversible.flat[lines] += 1
    joined = directed + directed.T + reversible
    return posed.pair_table(
        adjacency=joined / n_resamples,
        direction=np.where(joined > 0, (directed + reversible / 2) / np.maximum(joined, 1), 0.5),
        reversible=reversible / np.maximum(joined, 1),
    )


def consensus_graph(
    edges: pd.DataFrame, threshold: float = 0.5, *, direction_threshold: float = 0.75, as_dag: bool = False
) -> PDAG | DAG:
    """The pairs joined with at least `threshold` in a table from `edge_confidence` or `edge_posterior`, as a PDAG.

    An edge is directed if its direction reaches `direction_threshold` and closes no cycle with surer ones. `as_dag`
    directs the others too, arbitrarily, for `fit_parameters`.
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
        return to_dag(names, [(names[a], names[b]) for a, b in np.argwhere(nearest_dag(pattern)).tolist()])
    return MixedGraph(names, pattern).to_pdag()


def _edge_positions(pattern: np.ndarray, _rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions of a class's directed edges, and of its reversible ones."""
    return np.flatnonzero(pattern & ~pattern.T), np.flatnonzero(pattern & pattern.T)


def _support(edges: pd.DataFrame) -> tuple[tuple[Name, ...], np.ndarray]:
    """The nodes, and how much of each pair's adjacency belongs to [source, target]."""
    columns = set(edges.columns) if isinstance(edges, pd.DataFrame) else set()
    if not ({"source", "target"} <= columns and ({"adjacency", "direction"} <= columns or "probability" in columns)):
        raise DataError("A consensus is drawn from the table that edge_confidence or edge_posterior returns.")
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
