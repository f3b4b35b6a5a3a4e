"""Every parent set that a posterior over graphs considers, with its weight."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.engine.search.scorer import SCALE, UNSCORED, sweep

MOST_CANDIDATES = 62  # a set of them is one integer
NEGLIGIBLE = 14.0  # nats below one of its own subsets


class ParentSets(NamedTuple):
    """Variable v's sets are the rows `start[v]:start[v + 1]`, heaviest first, padded with the number of variables."""

    start: np.ndarray
    parents: np.ndarray
    log_weights: np.ndarray


def count_sets(n_candidates: int, max_parents: int) -> int:
    return sum(math.comb(n_candidates, size) for size in range(min(max_parents, n_candidates) + 1))


def best_candidates(problem: Problem, score: Score, graphs: list[np.ndarray], most: int) -> np.ndarray:
    """[parent, child]: for each child, its neighbours and co-parents in `graphs`, then its best single parents."""
    n = len(problem.cards)
    closeness = np.zeros((n, n))
    for graph in graphs:
        as_numbers = graph.astype(np.float32)
        closeness += 4 * (graph | graph.T) + (as_numbers @ as_numbers.T > 0)
    scorer = problem.scorer(score, problem.largest_searched_table)
    scores, chosen = np.empty(n, np.int64), np.zeros((n, n), np.bool_)
    for child in range(n):
        wanted = problem.allowed[:, child] & ~problem.required[:, child]
        sweep(scorer, child, np.empty(0, np.int64), wanted, scores)
        ranked = np.lexsort((-scores, -closeness[:, child]))
        chosen[ranked[wanted[ranked]][:most], child] = True
    return chosen


def list_parent_sets(problem: Problem, score: Score, candidates: np.ndarray, sparse: bool, prune: bool) -> ParentSets:
    """The required parents with any few `candidates`. If `sparse`, all sizes of set weigh the same a priori."""
    n = len(problem.cards)
    width = max(1, min(problem.max_parents, int((candidates | problem.required).sum(axis=0).max())))
    prior = np.array([-math.log(math.comb(n - 1, size) or 1) * sparse for size in range(width + 1)])
    listed = []
    for child in range(n):
        required = np.flatnonzero(problem.required[:, child])
        free = np.flatnonzero(
            candidates[:, child] & ~problem.required[:, child] & problem.varies & problem.varies[child]
        )
        masks, log_weights = _score_sets(problem, score, child, required, free)
        log_weights += prior[np.bitwise_count(masks) + len(required)]
        kept = np.flatnonzero(
            log_weights > _best_subset(masks, log_weights, len(free)) - (NEGLIGIBLE if prune else np.inf)
        )
        kept = kept[np.argsort(-log_weights[kept], kind="stable")]
        members = np.where(masks[kept, None] >> np.arange(len(free)) & 1, free, n)
        members = np.column_stack([np.tile(required, (len(kept), 1)), members, np.full((len(kept), width), n)])
        listed.append((np.sort(members, axis=1)[:, :width].copy(), log_weights[kept] - log_weights[kept[0]]))
    parents, weights = zip(*listed, strict=True)
    return ParentSets(np.cumsum([0, *map(len, weights)]), np.concatenate(parents), np.concatenate(weights))


def graph_from(sets: ParentSets, chosen: np.ndarray) -> np.ndarray:
    """The graph in which each variable has its chosen set."""
    n = len(chosen)
    graph = np.zeros((n + 1, n), np.bool_)
    graph[sets.parents[chosen], np.arange(n)[:, None]] = True
    return graph[:n]


def _score_sets(
    problem: Problem, score: Score, child: int, required: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sets of `free` as sorted bit masks, and their scores. A sweep scores all that differ in the last member."""
    members = np.concatenate([free, required, [child]])
    scorer = problem.variables(members).scorer(score, problem.largest_searched_table)
    scores = np.empty(len(members), np.int64)
    places, own = np.arange(len(members)), len(members) - 1
    bits = 1 << np.minimum(places, MOST_CANDIDATES)
    later = (places >= places[:, None]) & (places < len(free))
    fixed, cards = tuple(range(len(free), own)), scorer.cards.tolist()
    sweep(scorer, own, np.array(fixed, np.int64), later[own], scores)
    masks, totals = [np.zeros(1, np.int64)], [scores[own:].copy()]
    for size in range(min(problem.max_parents - len(required), len(free))):
        for firsts in itertools.combinations(range(len(free) - 1), size):
            if math.prod(cards[member] for member in (*fixed, *firsts, own)) <= scorer.most_cells:
                after = firsts[-1] + 1 if firsts else 0
                sweep(scorer, own, np.array(fixed + firsts, np.int64), later[after], scores)
                masks.append(bits[after : len(free)] + sum(1 << member for member in firsts))
                totals.append(scores[after : len(free)].copy())
    all_masks, all_totals = np.concatenate(masks), np.concatenate(totals)
    order = np.argsort(all_masks)
    order = order[all_totals[order] != UNSCORED]
    return all_masks[order], all_totals[order] / SCALE


def _best_subset(masks: np.ndarray, log_weights: np.ndarray, n_bits: int) -> np.ndarray:
    best = log_weights.copy()
    for bit in range(n_bits):
        holders = np.flatnonzero(masks >> bit & 1)
        best[holders] = np.maximum(best[holders], best[np.searchsorted(masks, masks[holders] ^ 1 << bit)])
    return best
