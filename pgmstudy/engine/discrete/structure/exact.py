"""The exact posterior over DAGs, by inclusion and exclusion over sets of variables (Tian and He 2009).

With A_j(U) the total weight of j's parent sets within U, the weight of all DAGs on a set S is

    F(S) = sum over non-empty T in S of (-1)^(|T| + 1) F(S - T) prod over j in T of A_j(S - T),

and G(U), the weight of all ways to add the other variables below U, obeys the same sum from the other end. That is 3^n
terms. Unlike the quicker sum over orderings, it counts each DAG once, so equivalent graphs are equally probable.

F and G are held relative to their best single ordering, as powers of two. Those also bound each term, and terms too
small to show in a double are skipped.
"""

import math
from dataclasses import dataclass

import numpy as np

from pgmstudy.engine.discrete.structure.parent_sets import ParentSets, graph_from
from pgmstudy.engine.search.bits import flat_inner, flat_kernel

MOST_VARIABLES = 20
_IMPOSSIBLE = -1e15  # a logarithm of zero that can be rounded and subtracted
_SPARE_BITS = 80
_POWER_RANGE = 400
_CHUNK = 2**12  # sets in one call, so that Ctrl-C gets through


@dataclass(frozen=True, eq=False)
class ExactPosterior:
    edges: np.ndarray  # the probability of each [parent, child]
    sets: ParentSets
    within: np.ndarray  # log2 A_j(U) at [j, U]
    below: np.ndarray  # log2 G(U)

    def draw(self, n_graphs: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Independent draws, a layer at a time: the roots, then the roots of what is left, and so on."""
        n, masks = len(self.edges), _masks(self.sets)
        first_layer = self._layer_chances(0, 0)
        graphs = []
        for _ in range(n_graphs):
            chosen, placed, last = np.empty(n, np.int64), 0, 0
            while placed < 2**n - 1:
                layers, cumulative = self._layer_chances(placed, last) if placed else first_layer
                layer = int(layers[np.searchsorted(cumulative, rng.random() * cumulative[-1], side="right")])
                for child in (j for j in range(n) if layer >> j & 1):
                    own = np.arange(self.sets.start[child], self.sets.start[child + 1])
                    own = own[(masks[own] & ~placed == 0) & ((masks[own] & last != 0) | (placed == 0))]
                    chosen[child] = own[(self.sets.log_weights[own] + rng.gumbel(size=len(own))).argmax()]
                placed, last = placed | layer, layer
            graphs.append(graph_from(self.sets, chosen))
        return graphs

    def _layer_chances(self, placed: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """The sets that could come next, each of whose members needs a parent in `last`, and cumulative weights."""
        layers, log_product, touches_last = np.zeros(1, np.int64), np.zeros(1), np.ones(1)
        for child in (j for j in range(len(self.edges)) if not placed >> j & 1):
            weight = self.within[child, placed]
            share = 1 - 2 ** (self.within[child, placed ^ last] - weight) if placed else 1.0
            layers = np.concatenate([layers, layers | 1 << child])
            log_product = np.concatenate([log_product, log_product + weight])
            touches_last = np.concatenate([touches_last, touches_last * share])
        # From the chance that these are all roots to the chance that they are the only ones.
        chances = np.exp2(log_product + self.below[layers | placed] - self.below[placed])
        for bit in range(len(layers).bit_length() - 1):
            halves = chances.reshape(-1, 2, 1 << bit)
            halves[:, 0] -= halves[:, 1]
        return layers[1:], np.cumsum((np.where(chances > 1e-12, chances, 0) * touches_last)[1:])


def exact_posterior(sets: ParentSets) -> ExactPosterior:
    n = len(sets.start) - 1
    within = np.full((n, 2**n), _IMPOSSIBLE)
    within[np.repeat(np.arange(n), np.diff(sets.start)), _masks(sets)] = sets.log_weights / math.log(2)
    best = np.full((2, 2**n), _IMPOSSIBLE)
    _sum_and_bound(within, best)
    scales = np.rint(best).astype(np.int64)
    totals, edges = np.zeros((2, 2**n)), np.zeros((n, n))
    totals[0, 0] = totals[1, -1] = 1
    floor = int(scales[0, -1]) - math.factorial(n).bit_length() - _SPARE_BITS
    powers = np.exp2(np.arange(-_POWER_RANGE, _POWER_RANGE + 1.0))
    scratch = np.empty((3, 2**n), np.int64), np.empty(2**n), np.empty((2, n + 1), np.int64)
    upwards = np.arange(2**n - 1)
    for backward, subsets in ((False, upwards), (True, upwards[::-1].copy())):
        for start in range(0, len(subsets), _CHUNK):
            _add_terms(
                subsets[start : start + _CHUNK], backward, within, scales, floor, powers, totals, edges, *scratch
            )
    below = np.where(totals[1] > 0, np.log2(np.maximum(totals[1], 1e-300)) + scales[1], _IMPOSSIBLE)
    return ExactPosterior(np.clip(edges / totals[0, -1], 0, 1), sets, within, below)


def _masks(sets: ParentSets) -> np.ndarray:
    return np.where(sets.parents < len(sets.start) - 1, 1 << sets.parents, 0).sum(axis=1)


@flat_kernel
def _sum_and_bound(within: np.ndarray, best: np.ndarray) -> None:
    """Sum the weights over subsets, then find the weight of the best ordering of each set and of what it leaves."""
    n, n_sets = within.shape
    for child in range(n):
        sums = within[child]
        for member in range(n):
            for subset in range(n_sets):
                if subset >> member & 1 and not subset >> child & 1:
                    gap = abs(sums[subset] - sums[subset ^ 1 << member])
                    high = max(sums[subset], sums[subset ^ 1 << member])
                    sums[subset] = high if gap > 54 or high == _IMPOSSIBLE else high + math.log2(1 + np.exp2(-gap))
    best[0, 0] = best[1, n_sets - 1] = 0.0
    for subset in range(n_sets):
        rest = n_sets - 1 - subset
        for child in range(n):
            if subset >> child & 1:
                before = subset ^ 1 << child
                best[0, subset] = max(best[0, subset], best[0, before] + within[child, before])
                best[1, rest] = max(best[1, rest], best[1, rest | 1 << child] + within[child, rest])


@flat_kernel
def _add_terms(
    subsets: np.ndarray,
    backward: bool,
    within: np.ndarray,
    scales: np.ndarray,
    floor: int,
    powers: np.ndarray,
    totals: np.ndarray,
    edges: np.ndarray,
    terms: np.ndarray,
    values: np.ndarray,
    runs: np.ndarray,
) -> None:
    """Add the terms that start from each U: forward to F, or backward to G and to the edges."""
    reached, exponents, sources = terms[0], terms[1], terms[2]
    for subset in subsets:
        if scales[0, subset] + scales[1, subset] < floor:
            continue
        # Each variable in turn extends the terms so far. A term is U + T, and its product as value x 2^exponent.
        reached[0], exponents[0], values[0], n_terms = subset, scales[0, subset], -1.0, 1
        for child in range(len(within)):
            runs[0, child] = n_terms
            if not subset >> child & 1:
                exponent = math.floor(within[child, subset] + 0.5)
                factor = -np.exp2(within[child, subset] - exponent)
                for term in range(n_terms):
                    wider, power = reached[term] | 1 << child, exponents[term] + exponent
                    if power + scales[1, np.uint64(wider)] >= floor:
                        new = np.uint64(n_terms)
                        reached[new], exponents[new], sources[new] = wider, power, term
                        values[new] = values[term] * factor
                        n_terms += 1
            runs[1, child] = n_terms
        if not backward:
            for term in range(1, n_terms):
                wider = np.uint64(reached[term])
                totals[0, wider] += (
                    totals[0, subset] * values[term] * _power(powers, exponents[term] - scales[0, wider])
                )
            continue
        values[0] = 0.0
        for term in range(1, n_terms):
            wider = np.uint64(reached[term])
            power = exponents[term] - scales[0, subset] + scales[1, wider] - scales[1, subset]
            values[term] *= totals[1, wider] * _power(powers, power)
        mass = totals[0, subset] * _power(powers, scales[0, subset] + scales[1, subset] - scales[0, -1])
        for child in range(len(within) - 1, -1, -1):
            with_child = 0.0
            for term in range(runs[0, child], runs[1, child]):
                with_child += values[term]
                values[np.uint64(sources[term])] += values[term]
            for parent in range(len(within) if with_child else 0):
                if subset >> parent & 1:
                    share = 1 - np.exp2(within[child, subset ^ 1 << parent] - within[child, subset])
                    edges[parent, child] += mass * with_child * share
        totals[1, subset] = values[0]


@flat_inner
def _power(powers: np.ndarray, exponent: int) -> float:
    return powers[np.uint64(min(max(exponent, -_POWER_RANGE), _POWER_RANGE) + _POWER_RANGE)]
