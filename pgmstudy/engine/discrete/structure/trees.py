"""Graphs of a fixed shape: naive Bayes, the Chow-Liu tree, and the two together (TAN)."""

import math
from collections.abc import Callable

import numpy as np

from pgmstudy.engine.cases import Constraints
from pgmstudy.engine.discrete.structure.dependence import g_statistic
from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.engine.search.scorer import SCALE, UNSCORED, sweep

_NO_PARENT = -(2.0**50)  # worse than any edge, and small enough for sums of whole numbers to stay exact
_LARGEST_GAIN = -_NO_PARENT / 4


def naive_bayes(problem: Constraints, target: int) -> np.ndarray:
    """The required edges, and one from the target to every variable that may take it."""
    graph = problem.required.copy()
    has_room = graph.sum(axis=0) < problem.max_parents
    graph[target] |= problem.allowed[target] & has_room & ~_ancestors(graph, target)
    return graph


def augmented_tree(
    problem: Constraints, target: int | None, varies: np.ndarray, gains: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """The tree of greatest likelihood, on top of naive Bayes if there is a target. `gains` is like `table_gains`."""
    graph = problem.required.copy() if target is None else naive_bayes(problem, target)
    features = np.arange(len(graph)) != target
    is_open = (graph.sum(axis=0) < problem.max_parents) & ~graph[features].any(axis=0)
    if target is not None:
        is_open &= features & ~_ancestors(graph, target)
    weights = gains(graph, problem.allowed & np.outer(features & varies, is_open & varies))
    if weights.max() > _LARGEST_GAIN:  # with very many cases
        weights = np.rint(weights / math.ceil(weights.max() / _LARGEST_GAIN))
    # Edges that are there already take part, so that the tree closes no cycle with them.
    weights[graph & np.outer(features, features)] = -_NO_PARENT
    parents = best_branching(weights)
    graph[parents[parents >= 0], parents >= 0] = True
    return graph


def best_branching(weights: np.ndarray) -> np.ndarray:
    """Each node's parent, or -1, in the heaviest forest with the fewest roots (Chu and Liu 1965; Edmonds 1967).

    Unlike a spanning tree, this respects edges that may point one way only. Minus infinity bars an edge.
    """
    n = len(weights)
    into = np.column_stack([weights.T, np.full(n, _NO_PARENT)])  # [child, parent]; parent n stands for none
    edges = np.arange(into.size).reshape(into.shape)
    members = [[node] for node in range(n)]
    done = np.arange(n + 1) == n
    chosen = []
    for start in range(n):
        path = [] if done[start] else [start]
        while path:
            child = path[-1]
            parent = int(into[child].argmax())
            chosen.append((members[child], divmod(edges[child, parent], n + 1)))
            into[child] -= into[child, parent]
            if done[parent]:
                done[path], path = True, []
            elif parent not in path:
                path.append(parent)
            else:
                cycle = np.array(path[path.index(parent) :])
                for weight, edge in ((into, edges), (into.T, edges.T)):
                    best = cycle[weight[cycle].argmax(axis=0)], np.arange(weight.shape[1])
                    weight[parent], edge[parent] = weight[best], edge[best]
                into[:, cycle[1:]], into[parent, parent], done[cycle[1:]] = -np.inf, -np.inf, True
                members[parent] = [node for merged in cycle for node in members[merged]]
                del path[1 - len(cycle) :]
    parents = np.full(n, -1)
    for group, (child, parent) in reversed(chosen):
        if parents[group].max() < 0:
            parents[child] = parent
    return np.where(parents == n, -1, parents)


def table_gains(problem: Problem, graph: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """What each wanted edge would add to the log-likelihood of `graph`, in the scorer's units."""
    gains = np.full(graph.shape, -np.inf)
    if not problem.is_complete:
        _available_case_gains(problem, graph, wanted, gains)
        return gains
    scorer, scores = problem.scorer(Score("likelihood"), problem.largest_table), np.empty(len(graph), np.int64)
    for child in np.flatnonzero(wanted.any(axis=0)).tolist():
        if problem.table_size(graph, child) <= scorer.most_cells:
            sweep(scorer, child, np.flatnonzero(graph[:, child]), wanted[:, child].copy(), scores)
            fits = wanted[:, child] & (scores != UNSCORED)
            gains[fits, child] = scores[fits] - scores[child]
    return gains


def _available_case_gains(problem: Problem, graph: np.ndarray, wanted: np.ndarray, gains: np.ndarray) -> None:
    """From the rows that observe each pair. Few rows overstate information, so the bias is set to that of all rows."""
    known: dict[tuple[int, int, tuple[int, ...]], float] = {}
    for child in range(len(graph)):
        given = tuple(np.flatnonzero(graph[:, child]).tolist())
        fits = problem.table_size(graph, child) * problem.cards <= problem.largest_table
        for parent in np.flatnonzero(wanted[:, child] & fits).tolist():
            test = (min(parent, child), max(parent, child), given)
            if test not in known:
                statistic, freedom, n_seen = g_statistic(problem.columns, problem.cards, *test, problem.weights)
                scaled = (statistic - freedom) * problem.n_cases / max(n_seen, 1) + freedom
                known[test] = round(SCALE * scaled / 2) if n_seen else -np.inf
            gains[parent, child] = known[test]


def _ancestors(graph: np.ndarray, node: int) -> np.ndarray:
    found = graph[:, node].copy()
    while (more := graph[:, found].any(axis=1) & ~found).any():
        found |= more
    return found
