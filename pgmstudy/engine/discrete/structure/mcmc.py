"""A Markov chain over DAGs whose step draws the parents of two variables at once from their exact conditional.

That step (Goudie and Mukherjee 2016) covers adding, removing and reversing an edge, with fresh parents for both ends.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmstudy.engine.discrete.structure.parent_sets import ParentSets, graph_from
from pgmstudy.engine.search.bits import flat_inner, flat_kernel, random_below

_FIRST_HEAT = 30.0
_NEGLIGIBLE = 13.0  # nats below the best set that closes no cycle
BATCHES = 10  # in each chain


class Chain(NamedTuple):
    sets: ParentSets
    chosen: np.ndarray  # each variable's parent set
    children: np.ndarray
    n_children: np.ndarray
    below: np.ndarray  # bit 0 or 1: the variable descends from the first or second of the pair
    queue: np.ndarray
    picks: np.ndarray  # [which of the pair, whether it takes a parent below the other]
    log_totals: np.ndarray  # the same
    random: np.ndarray


def run_chain(sets: ParentSets, start: np.ndarray, n_draws: int, spacing: int, rng: np.random.Generator) -> np.ndarray:
    """Draws x variables of chosen sets, `spacing` steps apart, after a warm-up half as long from the graph `start`."""
    n = len(start)
    chain = Chain(
        sets,
        _nearest_sets(sets, start),
        np.empty((n + 1, n), np.int32),
        np.zeros(n + 1, np.int64),
        np.zeros(n + 1, np.uint8),
        np.empty(n, np.int64),
        np.empty((2, 2), np.int64),
        np.empty((2, 2)),
        rng.integers(2**63, size=1),
    )
    for child, parents in enumerate(sets.parents[chain.chosen].tolist()):
        for parent in set(parents) - {n}:
            chain.children[parent, chain.n_children[parent]] = child
            chain.n_children[parent] += 1
    possible = np.zeros((n + 1, n), np.bool_)
    possible[sets.parents, np.repeat(np.arange(n), np.diff(sets.start))[:, None]] = True
    pairs = np.argwhere(np.triu(possible[:n] | possible[:n].T))
    if len(pairs) == 0:
        return np.tile(chain.chosen, (n_draws, 1))
    # Steps favour the pairs that were joined during the warm-up. Their chances are fixed once draws are kept.
    joined, draws = np.zeros(len(pairs)), []
    for draw in range(-(n_draws // 2), n_draws):
        # Most of the warm-up anneals, which frees a chain that began near a poor optimum.
        heat = _FIRST_HEAT ** min(max(-2.5 * draw / n_draws - 0.25, 0), 1)
        if draw < 0:
            graph = graph_from(sets, chain.chosen)
            joined += graph[pairs[:, 0], pairs[:, 1]] | graph[pairs[:, 1], pairs[:, 0]]
            cumulative = np.cumsum(np.sqrt(joined) + 0.2 * np.sqrt(joined).mean() + 1e-9)
        _step(chain, pairs[np.searchsorted(cumulative, rng.random(spacing) * cumulative[-1])], 1 / heat)
        draws.append(chain.chosen.copy())
    return np.array(draws[-n_draws:])


class EdgeDiagnostics(NamedTuple):
    """Each is a matrix over [parent, child]."""

    probability: np.ndarray
    stderr: np.ndarray
    r_hat: np.ndarray
    effective_draws: np.ndarray


def diagnose(sets: ParentSets, draws: np.ndarray) -> EdgeDiagnostics:
    """Whether chains agree, by the split R-hat and by batch means.

    `draws` is chains x draws x variables of chosen sets, with a multiple of BATCHES draws in each chain.
    """
    n_chains, n_draws, n = draws.shape
    cells = (sets.parents[draws] * n + np.arange(n)[:, None]).reshape(n_chains * BATCHES, -1)
    seen = np.unique(cells)
    counts = np.array([np.bincount(np.searchsorted(seen, batch), minlength=len(seen)) for batch in cells])
    batches = counts[:, seen < n * n] / (n_draws // BATCHES)
    halves = batches.reshape(2 * n_chains, BATCHES // 2, -1).mean(axis=1)
    mean, between = halves.mean(axis=0), halves.var(axis=0, ddof=1)
    # The floor keeps an edge that a single chain held for a few draws from looking like a failure.
    within = (halves * (1 - halves)).mean(axis=0) + 0.01
    # Chains stuck in different places have steady batches, and only the halves show it.
    variance = np.maximum(batches.var(axis=0, ddof=1) / len(batches), between / len(halves))
    effective = np.minimum((mean * (1 - mean) + 1e-12) / (variance + 1e-24), n_chains * n_draws)

    def matrix(values: np.ndarray, elsewhere: float) -> np.ndarray:
        full = np.full(n * n, elsewhere)
        full[seen[seen < n * n]] = values
        return full.reshape(n, n)

    return EdgeDiagnostics(
        matrix(mean, 0.0),
        matrix(np.sqrt(variance), 0.0),
        matrix(np.sqrt(1 + between / within), 1.0),
        matrix(effective, float(n_chains * n_draws)),
    )


def _nearest_sets(sets: ParentSets, graph: np.ndarray) -> np.ndarray:
    """Each variable's heaviest set within its parents in `graph`."""
    padded = np.vstack([graph, np.ones(len(graph), np.bool_)])
    spans = enumerate(zip(sets.start[:-1], sets.start[1:], strict=True))
    return np.array([low + padded[sets.parents[low:high], v].all(axis=1).argmax() for v, (low, high) in spans])


@flat_kernel
def _step(chain: Chain, pairs: np.ndarray, power: float) -> None:
    picks, log_totals = chain.picks, chain.log_totals
    for pair in pairs:
        for side in range(2):
            _detach(chain, pair[side])
        for variable in range(len(chain.below)):
            chain.below[variable] = 0
        for side in range(2):
            _mark_descendants(chain, pair[side], 1 << side)
        for side in range(2):
            _weigh(chain, pair[side], side, power)
        # At most one of the two may take a parent that lies below the other.
        neither = log_totals[0, 0] + log_totals[1, 0]
        first, second = log_totals[0, 1] + log_totals[1, 0], log_totals[0, 0] + log_totals[1, 1]
        top = max(neither, first, second)
        neither, first, second = math.exp(neither - top), math.exp(first - top), math.exp(second - top)
        point = _uniform(chain) * (neither + first + second)
        lower = 0 if point < first else 1 if point < first + second else -1
        for side in range(2):
            child = pair[side]
            chain.chosen[child] = picks[side, 1 if side == lower else 0]
            for parent in chain.sets.parents[chain.chosen[child]]:
                if parent < len(chain.chosen):
                    chain.children[parent, chain.n_children[parent]] = child
                    chain.n_children[parent] += 1


@flat_inner
def _detach(chain: Chain, child: int) -> None:
    for parent in chain.sets.parents[chain.chosen[child]]:
        for place in range(chain.n_children[parent]):
            if chain.children[parent, place] == child:
                chain.n_children[parent] -= 1
                chain.children[parent, place] = chain.children[parent, chain.n_children[parent]]
                break


@flat_inner
def _mark_descendants(chain: Chain, variable: int, bit: int) -> None:
    chain.queue[0], n_queued = variable, 1
    chain.below[variable] |= bit
    while n_queued:
        n_queued -= 1
        parent = chain.queue[n_queued]
        for place in range(chain.n_children[parent]):
            child = chain.children[parent, place]
            if not chain.below[child] & bit:
                chain.below[child] |= bit
                chain.queue[n_queued] = child
                n_queued += 1


@flat_inner
def _weigh(chain: Chain, child: int, side: int, power: float) -> None:
    """Total, and draw one of, the child's sets with no parent below the pair; and those with one below the other."""
    sets, totals, picks = chain.sets, chain.log_totals[side], chain.picks[side]
    totals[0] = totals[1] = 0.0
    top_free = top_under = -math.inf
    for row in range(sets.start[child], sets.start[child + 1]):
        log_weight, marks = power * sets.log_weights[np.uint64(row)], 0
        if log_weight < top_free - _NEGLIGIBLE:
            break
        for place in range(sets.parents.shape[1]):
            marks |= chain.below[np.uint64(sets.parents[np.uint64(row), place])]
        if not marks >> side & 1:
            kind = 1 if marks else 0
            if totals[kind] == 0:
                top_free, top_under = (top_free, log_weight) if marks else (log_weight, top_under)
            weight = math.exp(log_weight - (top_under if marks else top_free))
            totals[kind] += weight
            if _uniform(chain) * totals[kind] < weight:
                picks[kind] = row
    totals[0], totals[1] = top_free + math.log(max(totals[0], 1.0)), top_under + math.log(max(totals[1], 1.0))


@flat_inner
def _uniform(chain: Chain) -> float:
    return random_below(chain.random, 2**30) / 2**30
