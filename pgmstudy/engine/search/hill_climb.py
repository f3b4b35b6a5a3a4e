"""Greedy search: make the best addition, removal or reversal of one edge until none raises the score."""

from typing import Any

import numpy as np

from pgmstudy.engine.search.bits import flat_inner, flat_kernel
from pgmstudy.engine.search.families import N_PARENTS, NONE, SCORE, START, STOP, Families, toggle


def hill_climb(families: Families, current: np.ndarray) -> np.ndarray:
    """Improve `current`, each variable's family, in place. Returns the variables with parents before children."""
    ancestors = np.zeros((len(current), -(-len(current) // 64)), np.int64)
    _climb(families, current, ancestors)
    return np.argsort(np.bitwise_count(ancestors.view(np.uint64)).sum(axis=1), kind="stable")


@flat_kernel
def _climb(families: Families, current: np.ndarray, ancestors: np.ndarray) -> None:
    records, offers = families.records, families.offers
    while True:
        _close(families, current, ancestors)
        best_gain, best_parent, best_child, reverses, removes = 0, current[0], current[0], False, False
        for child in range(len(current)):
            family = current[child]
            score, parents = records[family, SCORE], families.parents[family, : records[family, N_PARENTS]]
            for offer in range(records[family, START], records[family, STOP]):
                parent, gain = offers[offer, 0], offers[offer, 1] - score
                if gain <= best_gain:
                    break
                if not ancestors[parent, child >> 6] >> (child & 63) & 1:
                    best_gain, best_parent, best_child, reverses, removes = gain, parent, child, False, False
            for parent in parents:
                wide: Any = np.int64(parent)  # or `toggle` would be compiled twice
                without = NONE if families.required[child, parent] else toggle(families, family, wide)
                if without == NONE:
                    continue
                gain = records[without, SCORE] - score
                if gain > best_gain:
                    best_gain, best_parent, best_child, reverses, removes = gain, parent, child, False, True
                has_detour = False
                for other in parents:
                    has_detour |= ancestors[other, parent >> 6] >> (parent & 63) & 1 == 1
                above = records[current[parent]]
                for offer in range(above[START], above[START] if has_detour else above[STOP]):
                    both = gain + offers[offer, 1] - above[SCORE]
                    if both <= best_gain:
                        break
                    if offers[offer, 0] == child:
                        best_gain, best_parent, best_child, reverses, removes = both, parent, child, True, True
        if best_gain == 0:
            return
        below = toggle(families, current[best_child], best_parent)
        turned = toggle(families, current[best_parent], best_child) if reverses else current[best_parent]
        if below == NONE or turned == NONE:
            return
        gained = records[below, SCORE] - records[current[best_child], SCORE]
        if gained + records[turned, SCORE] - records[current[best_parent], SCORE] <= 0:
            return  # The best offer was a rounding error.
        current[best_child], current[best_parent] = below, turned
        for variable in range(len(current) if removes else 0):
            for word in range(ancestors.shape[1]):
                ancestors[variable, word] = 0


@flat_inner
def _close(families: Families, current: np.ndarray, ancestors: np.ndarray) -> None:
    """Add to each variable's bitset until it holds all of its ancestors."""
    grew = 1
    while grew:
        grew = 0
        for child in range(len(current)):
            for place in range(families.records[current[child], N_PARENTS]):
                parent = families.parents[current[child], place]
                for word in range(ancestors.shape[1]):
                    inherited = ancestors[parent, word] | (1 << (parent & 63) if word == parent >> 6 else 0)
                    grew |= inherited & ~ancestors[child, word]
                    ancestors[child, word] |= inherited
