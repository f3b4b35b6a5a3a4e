"""From a learned graph and its resamples to advice on each edge."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.counts import count, normalise
from pgmstudy.engine.gaussian.structure.dependence import edge_strengths
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.evaluate.edge_verdicts import TOO_WEAK, judge_dependences, judge_edges
from pgmstudy.evaluate.findings import (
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
from pgmstudy.evaluate.power import RegressionDependence
from pgmstudy.learn.knowledge import Posed
from pgmstudy.learn.parameters import fit_parameters
from pgmstudy.learn.resampling import pattern_of
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.networks.edge_tables import SURE_DIRECTION
from pgmstudy.networks.local import LocalModel
from pgmstudy.networks.mixed import MixedNetwork, as_mixed_network, plainest
from pgmstudy.tables.coding import Name

if TYPE_CHECKING:
    from pgmpy.base import DAG

PC_LEVEL = 0.01

_UNTESTED = {
    "sign": "",
    "given": (),
    "partial_sign": "",
    "partial_correlation": np.nan,
    "partial_size": np.nan,
    "reversal": False,
}


def edge_verdicts(
    posed: Posed[Any], graph: DAG, experiments: list[list[Name]], criterion: str, seed: int
) -> pd.DataFrame:
    """Identifiability from each family's own frequencies, or from its regression."""
    names = posed.variables.names
    if isinstance(posed.problem, ValueProblem):
        dag = nx.to_numpy_array(graph, names, weight=None) > 0
        strengths = edge_strengths(posed.problem, dag, np.random.default_rng(seed))
        edges = {
            edge: (RegressionDependence(strength, n_parameters, criterion, PC_LEVEL), n_rows)
            for edge, strength, n_parameters, n_rows in strengths
        }
        verdicts = judge_dependences(names, edges, experiments)
    else:
        families, counts = _family_counts(posed, graph)
        n_rows = [int(table.sum()) for table in counts]
        joints = [table / max(n, 1) for table, n in zip(counts, n_rows, strict=True)]
        verdicts = judge_edges(names, families, joints, n_rows, experiments, criterion, PC_LEVEL)
    # The graph's reversible directions are arbitrary, and only an edge's two ends settle it whichever way they go.
    return verdicts.assign(interventions=[ends[:2] for ends in verdicts["interventions"]])


def model_from_experiments(posed: Posed[Any], graph: DAG, data: pd.DataFrame, seed: int) -> Any:
    """Each variable's local model comes from the rows that did not set it."""
    if not isinstance(posed.problem, ValueProblem):
        families, counts = _family_counts(posed, graph)
        return bayesian_network(posed.variables, families, [normalise(table + 1) for table in counts])
    assert posed.problem.intervened is not None
    states = dict(zip(posed.variables.names, posed.variables.states, strict=True))

    def fitted(part: nx.DiGraph, rows: pd.DataFrame) -> dict[Name, LocalModel]:
        own = {name: states[name] for name in part}
        return as_mixed_network(fit_parameters(part, rows, states=own, seed=seed, local="regressions")).local_models

    models = fitted(graph, data)
    for name, is_set in zip(posed.variables.names, posed.problem.intervened, strict=True):
        if is_set.any() and data[name][~is_set].notna().any():
            family = nx.DiGraph({parent: [name] for parent in graph.pred[name]} | {name: []})
            models[name] = fitted(family, data[~is_set])[name]
    return plainest(MixedNetwork(models))


def _family_counts(posed: Posed[Any], graph: DAG) -> tuple[list[list[int]], list[np.ndarray]]:
    """Each family, and its counts in the rows that show all of it and did not set its child."""
    problem, names = posed.problem, posed.variables.names
    families = [[*sorted(posed.variables.positions(list(graph.pred[name]))), child] for child, name in enumerate(names)]
    natural = [None] * len(names) if problem.intervened is None else 1.0 - problem.intervened
    return families, [count(problem.columns.T, problem.cards, family, natural[family[-1]]) for family in families]


def edge_table(
    posed: Posed[Any], shares: pd.DataFrame, verdicts: pd.DataFrame, pairs: pd.DataFrame | None
) -> pd.DataFrame:
    position = {name: index for index, name in enumerate(posed.variables.names)}
    resampled = {(row.source, row.target): (row.adjacency, row.direction) for row in shares.itertuples()}
    resampled |= {(b, a): (adjacency, 1 - direction) for (a, b), (adjacency, direction) in resampled.items()}
    dag = np.zeros_like(posed.problem.allowed)
    for edge in verdicts.itertuples():
        dag[position[edge.source], position[edge.target]] = True
    known = pattern_of(posed, dag)
    rows = {}
    for edge in verdicts.itertuples():
        adjacency, direction = resampled.get((edge.source, edge.target), (0.0, 0.5))
        a, b = position[edge.source], position[edge.target]
        if posed.problem.required[a, b]:
            advice = ASSUMED
        elif adjacency < SURE_EDGE or edge.verdict == TOO_WEAK:
            advice = UNSURE
        elif not posed.problem.allowed[b, a] or (edge.direction == "reversible" and not known[b, a]):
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
    order = np.lexsort((-table["adjacency"].to_numpy(np.float64), [ADVICE.index(advice) for advice in table["advice"]]))
    table.attrs["nodes"] = posed.variables.names
    return table.iloc[order].reset_index(drop=True)
