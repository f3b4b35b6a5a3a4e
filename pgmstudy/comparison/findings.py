"""Everything that `pgmstudy discover` finds in a table: a graph, and how far each edge can be believed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.discrete.counts import count
from pgmstudy.engine.search.orient import with_knowledge
from pgmstudy.errors import DataError, TooLargeError
from pgmstudy.evaluate.correlation import associations
from pgmstudy.evaluate.edge_verdicts import TOO_WEAK, judge_edges
from pgmstudy.evaluate.equivalence import EquivalenceClass, equivalence_class
from pgmstudy.learn.confidence import edge_confidence
from pgmstudy.learn.knowledge import Posed, pose
from pgmstudy.learn.structure import learn_structure
from pgmstudy.networks.edge_tables import SURE_DIRECTION, confidence_by_pair
from pgmstudy.runtime.parallel import Progress
from pgmstudy.tables.coding import Name

if TYPE_CHECKING:
    from pgmpy.base import DAG

SURE_EDGE, WORTH_LISTING = 0.8, 0.2  # shares of the resamples
_PC_LEVEL = 0.01

BELIEVE = "believe"
ASSUMED = "required by you"
DIRECTION_ASSUMED = "believe; the direction is yours"
NEEDS_EXPERIMENT = "direction needs an experiment"
DIRECTION_UNSURE = "direction needs more data"
UNSURE = "needs more data"
ADVICE = (BELIEVE, DIRECTION_ASSUMED, NEEDS_EXPERIMENT, DIRECTION_UNSURE, UNSURE, ASSUMED)


@dataclass(frozen=True, eq=False)
class Findings:
    """`edges` has the graph's edges and their frequent rivals, and `verdicts` is their table of identifiability.

    `pairs` is the table of `associations`, or None if `notes` says why not.
    """

    n_rows: int
    graph: DAG
    equivalents: EquivalenceClass
    experiments: list[list[Name]]
    edges: pd.DataFrame
    verdicts: pd.DataFrame
    pairs: pd.DataFrame | None
    notes: list[str]


def find_graph(
    data: pd.DataFrame,
    knowledge: dict[str, Any],
    method: str = "order",
    score: str = "bic",
    n_resamples: int = 200,
    seed: int = 0,
    n_jobs: int = 1,
    progress: Progress | None = None,
) -> Findings:
    """`knowledge` holds any of `learn_structure`'s required, forbidden, tiers, max_parents and interventions."""
    posed = pose(data, **knowledge)
    names = posed.variables.names
    if len(names) < 2 or len(data) < 2:
        raise DataError(f"Finding edges takes at least 2 usable columns and 2 rows, not {len(names)} and {len(data)}.")
    graph = learn_structure(data, method, score, seed, significance_level=_PC_LEVEL, **knowledge)
    confidence = edge_confidence(
        data,
        n_resamples,
        method,
        seed,
        score=score,
        significance_level=_PC_LEVEL,
        n_jobs=n_jobs,
        progress=progress,
        **knowledge,
    )
    experiments = [[names[variable] for variable in targets] for targets in posed.experiments if targets]
    criterion = "g_test" if method == "pc" else "aic" if score == "aic" else "bic"
    verdicts = _verdicts(posed, graph, experiments, criterion)

    notes, pairs, observed = [], None, data[list(posed.columns)]
    if posed.problem.intervened is not None and experiments:
        observed = observed[~posed.problem.intervened.any(axis=0)]
        notes.append(f"Pairs are tested on the {len(observed):,} rows without an intervention.")
    try:
        pairs = associations(graph, observed) if len(observed) else None
    except TooLargeError as error:
        notes.append(f"Pairs were not tested. {error}")
    edges = _edge_table(posed, confidence_by_pair(confidence), verdicts, pairs)
    equivalents = equivalence_class(graph, interventions=experiments)
    return Findings(len(data), graph, equivalents, experiments, edges, verdicts, pairs, notes)


def _verdicts(posed: Posed, graph: DAG, experiments: list[list[Name]], criterion: str) -> pd.DataFrame:
    """Identifiability from each family's own frequencies, in the rows that show all of it and did not set its child."""
    problem, variables = posed.problem, posed.variables
    position = {name: index for index, name in enumerate(variables.names)}
    families, counts = [], []
    for child, name in enumerate(variables.names):
        family = [*sorted(position[parent] for parent in graph.pred[name]), child]
        if len(family) > 1:
            natural = None if problem.intervened is None else 1.0 - problem.intervened[child]
            families.append(family)
            counts.append(count(problem.columns.T, problem.cards, family, natural))
    n_rows = [int(table.sum()) for table in counts]
    joints = [table / max(n, 1) for table, n in zip(counts, n_rows, strict=True)]
    verdicts = judge_edges(variables.names, families, joints, n_rows, experiments, criterion, _PC_LEVEL)
    # The graph's reversible directions are arbitrary, and only an edge's two ends settle it whichever way they go.
    return verdicts.assign(interventions=[names[:2] for names in verdicts["interventions"]])


def _edge_table(posed: Posed, shares: pd.DataFrame, verdicts: pd.DataFrame, pairs: pd.DataFrame | None) -> pd.DataFrame:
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
