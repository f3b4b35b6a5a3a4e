"""The families that a search has met, each with its score and the further parents that would raise it.

A family is scored once, and is known by its number from then on. Family v is variable v with its required parents.
"""

from typing import Any, NamedTuple

import numpy as np

from pgmstudy.engine.cases import Constraints
from pgmstudy.engine.search.bits import flat_kernel
from pgmstudy.engine.search.scorer import Scorer, sweep

NONE: Any = np.int64(-1)  # For a Python constant, Numba would compile each function that is passed it a second time.
CHILD, SCORE, KEY, N_PARENTS, START, STOP = range(6)  # columns of `records`
MOST_PARENTS = 40
MOST_OFFERS = 256  # of one family
_ROOM_FOR_OFFERS = 2**24


class Families(NamedTuple):
    scorer: Scorer
    allowed: np.ndarray  # [child, parent]
    required: np.ndarray  # [child, parent]
    max_parents: int
    keys: np.ndarray  # random numbers; a family's key is the XOR of its members'
    slots: np.ndarray  # a hash table of family numbers plus one
    records: np.ndarray
    parents: np.ndarray
    offers: np.ndarray  # (parent, score) for each improving further parent; a family's run is sorted, best first
    used: np.ndarray  # how many families, how many offers
    wanted: np.ndarray
    scores: np.ndarray


def make_families(scorer: Scorer, constraints: Constraints, capacity: int) -> Families:
    """Room for `capacity` families. A search stops when it is full."""
    n = len(constraints.allowed)
    width = max(min(constraints.max_parents, MOST_PARENTS), int(constraints.required.sum(axis=0).max()))
    families = Families(
        scorer,
        np.ascontiguousarray(constraints.allowed.T),
        np.ascontiguousarray(constraints.required.T),
        width,
        np.random.default_rng(0).integers(2**63, size=(2, n)),
        np.zeros(1 << (2 * capacity).bit_length(), np.int32),
        np.empty((capacity, 6), np.int64),
        np.empty((capacity, width + 1), np.int16),
        np.empty((min(capacity * min(n, MOST_OFFERS), _ROOM_FOR_OFFERS) + MOST_OFFERS + 1, 2), np.int64),
        np.zeros(2, np.int64),
        np.empty(n, np.bool_),
        np.empty(n, np.int64),
    )
    for child, parents in enumerate(map(np.flatnonzero, families.required)):
        key = np.bitwise_xor.reduce(families.keys[1, parents], initial=families.keys[0, child])
        # Families arise only from others, so the first comes from a stand-in that has the child as one more parent.
        families.records[child] = child, 0, key ^ families.keys[1, child], len(parents) + 1, 0, 0
        families.parents[child, : len(parents) + 1] = *parents, child
        toggle(families, child, child)
    return families


def has_room(families: Families) -> bool:
    """Whether a fifth is still free, for the last climb."""
    return bool(families.used[0] < 0.8 * len(families.records) and families.used[1] < 0.8 * len(families.offers))


def numbers_of(families: Families, graph: np.ndarray) -> np.ndarray:
    """Each variable's family in `graph`, without the parents that do not fit."""
    numbers = np.arange(len(graph))
    for parent, child in np.argwhere(graph & families.allowed.T & ~families.required.T).tolist():
        n_parents = families.records[numbers[child], N_PARENTS]
        members = [*families.parents[numbers[child], :n_parents], parent, child]
        if n_parents < families.max_parents and families.scorer.fits(members):
            numbers[child] = max(toggle(families, int(numbers[child]), parent), child)
    return numbers


def graph_of(families: Families, numbers: np.ndarray) -> np.ndarray:
    graph = np.zeros((len(numbers), len(numbers)), np.bool_)
    children, places = np.nonzero(np.arange(families.parents.shape[1]) < families.records[numbers, N_PARENTS, None])
    graph[families.parents[numbers[children], places], children] = True
    return graph


@flat_kernel
def toggle(families: Families, family: int, parent: int) -> int:
    """The family with `parent` added, or removed if it is there. NONE if it is new and there is no room."""
    records, slots = families.records, families.slots
    key = records[family, KEY] ^ families.keys[1, parent]
    slot = key & (len(slots) - 1)
    while slots[slot]:
        if records[slots[slot] - 1, KEY] == key:
            return slots[slot] - 1
        slot = (slot + 1) & (len(slots) - 1)
    new = families.used[0]
    if new == len(records) or families.used[1] + MOST_OFFERS >= len(families.offers):
        return NONE
    n_parents = 0
    for place in range(records[family, N_PARENTS]):
        if families.parents[family, place] != parent:
            families.parents[new, n_parents] = families.parents[family, place]
            n_parents += 1
    if n_parents == records[family, N_PARENTS]:
        families.parents[new, n_parents] = parent
        n_parents += 1
    child, parents, offers, scores = records[family, CHILD], families.parents[new], families.offers, families.scores
    for other in range(len(scores)):
        families.wanted[other] = families.allowed[child, other] & (n_parents < families.max_parents)
    for place in range(n_parents):
        families.wanted[parents[place]] = False
    sweep(families.scorer, child, parents[:n_parents], families.wanted, scores)
    start = stop = families.used[1]
    for other in range(len(scores)):
        if scores[other] > scores[child]:
            place = stop
            while place > start and offers[place - 1, 1] < scores[other]:
                offers[place, 0], offers[place, 1] = offers[place - 1, 0], offers[place - 1, 1]
                place -= 1
            offers[place, 0], offers[place, 1] = other, scores[other]
            stop += stop - start < MOST_OFFERS
    record = records[new]
    record[CHILD], record[SCORE], record[KEY] = child, scores[child], key
    record[N_PARENTS], record[START], record[STOP] = n_parents, start, stop
    slots[slot], families.used[0], families.used[1] = new + 1, new + 1, stop
    return new
