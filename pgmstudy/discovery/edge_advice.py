"""From a learned graph and its resamples to advice on each edge."""

from __future__ import annotations

from typing import TYPE_CHECKING

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.discovery.findings import (
    ADVICE,
    ASSUMED,
    BELIEVE,
    DIRECTION_ASSUMED,
    DIRECTION_UNSURE,
    NEEDS_EXPERIMENT,
    SURE_EDGE,
    UNSURE,
    WORTH_LISTING,
)
from pgmstudy.engine.discrete.counts import count
from pgmstudy.engine.gaussian.structure.dependence import edge_strengths
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.evaluate.edge_verdicts import TOO_WEAK, judge_dependences, table_dependences
from pgmstudy.evaluate.power import Dependence, RegressionDependence
from pgmstudy.learn.resampling import Bootstrap
from pgmstudy.learn.search import PosedSearch
from pgmstudy.networks.edge_tables import SURE_DIRECTION
from pgmstudy.tables.past import Past

if TYPE_CHECKING:
    from pgmpy.base import DAG


_CHANCE_LINKS = 0.01  # to be expected in a table. Tails are wider there than those of a chi-square test
_UNTESTED = {
    "sign": "",
    "given": (),
    "partial_sign": "",
    "partial_correlation": np.nan,
    "partial_size": np.nan,
    "reversal": False,
}


def edge_verdicts(posed: PosedSearch, graph: DAG, seed: int) -> pd.DataFrame:
    """Identifiability from each family's own frequencies, or from its regression."""
    names = posed.numbering.names
    level = posed.search.significance_level
    criterion = "aic" if posed.search.score == "aic" else "bic"
    if posed.search.method == "pc":
        criterion = "g_test"
    if isinstance(posed.problem, ValueProblem):
        dag = nx.to_numpy_array(graph, names, weight=None) > 0
        strengths = edge_strengths(posed.problem, dag, np.random.default_rng(seed))
        edges: dict[tuple[int, int], tuple[Dependence, int]] = {
            edge: (RegressionDependence(strength, n_parameters, criterion, level), n_rows)
            for edge, strength, n_parameters, n_rows in strengths
        }
    else:
        families, counts = family_counts(posed, graph)
        joints = [table / max(table.sum(), 1) for table in counts]
        dependences = table_dependences(families, joints, criterion, level)
        edges = {edge: (own, int(counts[edge[1]].sum())) for edge, own in dependences.items()}
    design_effects = posed.problem.design_effects
    edges = {edge: (own, round(n_rows / design_effects[edge])) for edge, (own, n_rows) in sorted(edges.items())}
    verdicts = judge_dependences(names, edges, posed.set_from_outside)
    # The graph's reversible directions are arbitrary, and only an edge's two ends settle it whichever way they go.
    return verdicts.assign(
        interventions=[ends[:2] for ends in verdicts["interventions"]],
        p_value=np.array([own.p_value(n_rows) for own, n_rows in edges.values()]),
    )


def family_counts(posed: PosedSearch, graph: DAG) -> tuple[list[list[int]], list[np.ndarray]]:
    """Each family, and its counts in the rows that show all of it and did not set its child."""
    problem = posed.problem
    dag = nx.to_numpy_array(graph, posed.numbering.names, weight=None)
    families = [[*np.flatnonzero(parents).tolist(), child] for child, parents in enumerate(dag.T)]
    counts = []
    for family in families:
        weights = problem.weights
        if problem.intervened is not None:
            weights = ~problem.intervened[family[-1]] * (1.0 if weights is None else weights)
        counts.append(count(problem.columns.T, problem.cards, family, weights))
    return families, counts


def edge_table(
    bootstrap: Bootstrap, shares: pd.DataFrame, verdicts: pd.DataFrame, pairs: pd.DataFrame | None
) -> pd.DataFrame:
    names = bootstrap.posed.numbering.names
    known = bootstrap.equivalence
    past = bootstrap.posed.provenance.past
    position = {name: index for index, name in enumerate(names)}
    resampled = {(row.source, row.target): (row.adjacency, row.direction) for row in shares.itertuples()}
    resampled |= {(b, a): (adjacency, 1 - direction) for (a, b), (adjacency, direction) in resampled.items()}
    dag = np.zeros_like(known.allowed)
    for edge in verdicts.itertuples():
        dag[position[edge.source], position[edge.target]] = True
    pattern = known.pattern(dag)
    n_pairs = max(np.triu(known.allowed | known.allowed.T).sum(), 1)
    # Few subjects, or series that wander, agree by chance in most resamples too.
    level = 1.0 if bootstrap.cluster_of is None else _CHANCE_LINKS / n_pairs
    rows = {}
    for edge in verdicts.itertuples():
        adjacency, direction = resampled.get((edge.source, edge.target), (0.0, 0.5))
        a, b = position[edge.source], position[edge.target]
        if known.required[a, b]:
            advice = ASSUMED
        elif adjacency < SURE_EDGE or edge.verdict == TOO_WEAK or edge.p_value > level:
            advice = UNSURE
        elif past is not None and edge.source in past.given and edge.target not in past.given:
            advice = BELIEVE
        elif not known.allowed[b, a] or (edge.direction == "reversible" and not pattern[b, a]):
            advice = DIRECTION_ASSUMED
        elif edge.direction == "reversible":
            advice = NEEDS_EXPERIMENT
        else:
            advice = BELIEVE if direction >= SURE_DIRECTION and edge.direction == "compelled" else DIRECTION_UNSURE
        rows[edge.source, edge.target] = (adjacency, direction, True, advice)
    for rival in shares[shares["adjacency"] >= WORTH_LISTING].itertuples():
        if (rival.target, rival.source) not in rows:
            rows.setdefault((rival.source, rival.target), (rival.adjacency, rival.direction, False, UNSURE))

    tested = [] if pairs is None else pairs[["first", "second", *_UNTESTED]].to_numpy()
    signs = {frozenset(row[:2]): row[2:] for row in tested}
    table = pd.DataFrame(
        [(*edge, *values, *signs.get(frozenset(edge), _UNTESTED.values())) for edge, values in rows.items()],
        columns=["source", "target", "adjacency", "direction", "in_graph", "advice", *_UNTESTED],
    )
    table = _with_lags(table, past)
    order = np.lexsort((-table["adjacency"].to_numpy(np.float64), [ADVICE.index(advice) for advice in table["advice"]]))
    table.attrs["nodes"] = tuple(name for name in names if past is None or name not in past.roots)
    return table.iloc[order].reset_index(drop=True)


def _with_lags(edges: pd.DataFrame, past: Past | None) -> pd.DataFrame:
    """Between the table's own columns. Trends and seasons are only allowed for, and so are no findings."""
    lagged = {} if past is None else past.lagged
    if past is not None:
        edges = edges[~edges["source"].isin(list(past.calendar))]
    ends = [lagged.get(source, (source, 0)) for source in edges["source"]]
    edges = edges.assign(source=[series for series, _ in ends])
    edges.insert(2, "lag", np.array([lag for _, lag in ends], np.int64))
    return edges
