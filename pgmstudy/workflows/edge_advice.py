"""From a learned graph and its resamples to advice on each edge."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.discrete.counts import count, normalise
from pgmstudy.engine.search.orient import with_knowledge
from pgmstudy.evaluate.edge_verdicts import TOO_WEAK, judge_edges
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
from pgmstudy.learn.knowledge import Posed
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.networks.edge_tables import SURE_DIRECTION
from pgmstudy.tables.coding import Name

if TYPE_CHECKING:
    from pgmpy.base import DAG

PC_LEVEL = 0.01


def edge_verdicts(posed: Posed, graph: DAG, experiments: list[list[Name]], criterion: str) -> pd.DataFrame:
    """Identifiability from each family's own frequencies."""
    variables, (families, counts) = posed.variables, _family_counts(posed, graph)
    n_rows = [int(table.sum()) for table in counts]
    joints = [table / max(n, 1) for table, n in zip(counts, n_rows, strict=True)]
    verdicts = judge_edges(variables.names, families, joints, n_rows, experiments, criterion, PC_LEVEL)
    # The graph's reversible directions are arbitrary, and only an edge's two ends settle it whichever way they go.
    return verdicts.assign(interventions=[names[:2] for names in verdicts["interventions"]])


def model_from_experiments(posed: Posed, graph: DAG) -> Any:
    families, counts = _family_counts(posed, graph)
    return bayesian_network(posed.variables, families, [normalise(table + 1) for table in counts])


def _family_counts(posed: Posed, graph: DAG) -> tuple[list[list[int]], list[np.ndarray]]:
    """Each family, and its counts in the rows that show all of it and did not set its child."""
    problem, names = posed.problem, posed.variables.names
    families = [[*sorted(posed.variables.positions(list(graph.pred[name]))), child] for child, name in enumerate(names)]
    natural = [None] * len(names) if problem.intervened is None else 1.0 - problem.intervened
    return families, [count(problem.columns.T, problem.cards, family, natural[family[-1]]) for family in families]


def edge_table(posed: Posed, shares: pd.DataFrame, verdicts: pd.DataFrame, pairs: pd.DataFrame | None) -> pd.DataFrame:
    position = {name: index for index, name in enumerate(posed.variables.names)}
    resampled = {(row.source, row.target): (row.adjacency, row.direction) for row in shares.itertuples()}
    resampled |= {(b, a): (adjacency, 1 - direction) for (a, b), (adjacency, direction) in resampled.items()}
    dag = np.zeros_like(posed.problem.allowed)
    for edge in verdicts.itertuples():
        dag[position[edge.source], position[edge.target]] = True
    known = with_knowledge(cpdag(dag, posed.experiments), posed.problem.allowed, posed.problem.required)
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

    signs = (
        {} if pairs is None else {frozenset(row[:2]): row[2] for row in pairs[["first", "second", "sign"]].to_numpy()}
    )
    table = pd.DataFrame(
        [(*edge, *values, signs.get(frozenset(edge), "")) for edge, values in rows.items()],
        columns=["source", "target", "adjacency", "direction", "in_graph", "advice", "sign"],
    )
    order = np.lexsort((-table["adjacency"].to_numpy(np.float64), [ADVICE.index(advice) for advice in table["advice"]]))
    table.attrs["nodes"] = posed.variables.names
    return table.iloc[order].reset_index(drop=True)
