"""A growing undirected graph for the planner, in arrays: Numba's own containers are slow to compile and to create."""

from typing import NamedTuple

import numpy as np

from pgmstudy.engine.compiled import inner

_EMPTY = -1


class Links(NamedTuple):
    """Each direction of a link is a slot in a hash table, and a variable's slots are chained from `first`."""

    slots: np.ndarray  # source * n + target
    following: np.ndarray
    first: np.ndarray
    degree: np.ndarray
    log_size: np.ndarray  # of a table over the variable's neighbours
    used: np.ndarray  # one element: the number of filled slots


@inner
def no_links(n: int) -> Links:
    return Links(
        np.full(64, _EMPTY, np.int64),
        np.full(64, _EMPTY, np.int64),
        np.full(n, _EMPTY, np.int64),
        np.full(n, 0, np.int64),
        np.full(n, 0.0, np.float64),
        np.full(1, 0, np.int64),
    )


@inner
def linked(links: Links, a: int, b: int) -> bool:
    return links.slots[_slot(links.slots, a * len(links.first) + b)] != _EMPTY


@inner
def link(links: Links, a: int, b: int, cards: np.ndarray) -> Links:
    """Join two variables that are not yet linked. Use the result, because the arrays may have been replaced."""
    n = len(links.first)
    if 2 * links.used[0] >= len(links.slots):
        old = links.slots
        slots, following = np.full(4 * len(old), _EMPTY, np.int64), np.full(4 * len(old), _EMPTY, np.int64)
        links = Links(slots, following, np.full(n, _EMPTY, np.int64), links.degree, links.log_size, links.used)
        for key in old:
            if key != _EMPTY:
                _insert(links, key)
    for source, target in ((a, b), (b, a)):
        _insert(links, source * n + target)
        links.degree[source] += 1
        links.log_size[source] += np.log(cards[target])
    links.used[0] += 2
    return links


@inner
def neighbours(links: Links, alive: np.ndarray, variable: int, found: np.ndarray) -> int:
    """Write the living neighbours into `found` and return their number. Dead ones are unchained on the way."""
    count, previous, slot = 0, _EMPTY, links.first[variable]
    while slot != _EMPTY:
        other = links.slots[slot] - variable * len(alive)
        if alive[other]:
            found[count] = other
            count += 1
            previous = slot
        elif previous == _EMPTY:
            links.first[variable] = links.following[slot]
        else:
            links.following[previous] = links.following[slot]
        slot = links.following[slot]
    return count


@inner
def _slot(slots: np.ndarray, key: int) -> int:
    mask = len(slots) - 1
    slot = ((key * 0x2545F4914F6CDD1D) >> 32) & mask
    while slots[slot] != _EMPTY and slots[slot] != key:
        slot = (slot + 1) & mask
    return slot


@inner
def _insert(links: Links, key: int) -> None:
    slot, source = _slot(links.slots, key), key // len(links.first)
    links.slots[slot] = key
    links.following[slot] = links.first[source]
    links.first[source] = slot
