"""Search over orderings of the variables, in which each takes its parents from those before it.

A move slides one variable to its best place, and refits the families that this touches. From a local optimum, a kick
forces a few neighbouring variables past their parents or children; the moves that follow stay near the change, and the
outcome is kept unless it is worse.
"""

from typing import NamedTuple

import numpy as np

from pgmstudy.engine.search.bits import flat_inner, flat_kernel
from pgmstudy.engine.search.families import CHILD, N_PARENTS, NONE, SCORE, START, STOP, Families, toggle

ORDER, PLACE, FAMILY = range(3)  # rows of a state
_FILTER_WORDS = 4


class Search(NamedTuple):
    state: np.ndarray
    kept: np.ndarray  # the state to return to after a kick that did not pay
    trial: np.ndarray  # by place: the family of the variable there once it is passed, and the slider's; spare
    pending: np.ndarray  # variables whose surroundings changed since they last moved
    marks: np.ndarray
    tempting: np.ndarray  # for each family, a Bloom filter of the parents that would improve it; all 0 until known
    random: np.ndarray


def search_orders(
    families: Families, current: np.ndarray, order: np.ndarray, rng: np.random.Generator, patience: int, work: int, opt
) -> np.ndarray:
    """Each variable's family in the best graph found, after `patience` fruitless kicks in a row or `work` steps."""
    state = np.array([order, np.argsort(order), current])
    search = Search(
        state,
        state.copy(),
        np.empty((3, len(order)), np.int64),
        np.ones(len(order), np.bool_),
        np.zeros(len(order), np.bool_),
        np.zeros((len(families.records), _FILTER_WORDS), np.int64),
        rng.integers(2**63, size=1),
    )
    # Short calls let Ctrl-C through.
    fruitless = 0
    while fruitless < patience and families.scorer.work[0] < work:
        fruitless = _kick_and_settle(families, search, fruitless, patience, min(work, families.scorer.work[0] + 10**9), work, opt)
    return search.kept[FAMILY]


@flat_kernel
def _kick_and_settle(families: Families, search: Search, fruitless: int, patience: int, pause: int, work: int, opt) -> int:
    state, kept, pending, records = search.state, search.kept, search.pending, families.records
    n = len(pending)
    while fruitless < patience and families.scorer.work[0] < pause:
        n_forced = 0 if pending[0] else 1 + _below(search, opt[0])
        variable, n_idle = _below(search, n), 0
        while n_idle < n and families.scorer.work[0] < work:
            if n_forced > 0 or pending[variable]:
                _move(families, search, variable, n_forced > 0, opt)
                n_idle = 0
            n_idle += 1
            n_forced -= 1
            variable = _neighbour(families, search, variable) if n_forced > 0 else (variable + 1) % n
        gain = 0
        for variable in range(n):
            gain += records[state[FAMILY, variable], SCORE] - records[kept[FAMILY, variable], SCORE]
        source, target = (state, kept) if gain >= 0 else (kept, state)
        for row in range(3):
            for variable in range(n):
                target[row, variable] = source[row, variable]
        fruitless = 0 if gain > 0 else fruitless + 1
    return fruitless


@flat_inner
def _move(families: Families, search: Search, variable: int, forced: bool, opt) -> None:
    """Slide a variable to its best place or, if forced, just past a random one of its parents and children."""
    order, place, current = search.state[ORDER], search.state[PLACE], search.state[FAMILY]
    records, trial, n = families.records, search.trial, len(search.pending)
    if opt[1] == 1 or (opt[1] == 2 and forced) or (opt[1] == 3 and not forced):
        _gather(families, search, variable, _below(search, 2) == 0)
    home = place[variable]
    best_place, best_gain, n_ties = home, 0, 0 if forced else 1
    families.scorer.work[0] += 30 * n
    for step in (-1, 1):
        own, others_gain = current[variable], 0
        for there in range(home + step, -1 if step < 0 else n, step):
            other = order[there]
            theirs = current[other]
            # `late` ends up behind `early`: it may take it as a parent, and can no longer be its parent.
            late, early = (other, variable) if step < 0 else (variable, other)
            if families.required[early, late]:
                break
            late_family, early_family = (theirs, own) if step < 0 else (own, theirs)
            is_edge = _has_parent(families, early_family, late)
            if is_edge:
                early_family = max(toggle(families, early_family, late), early)
                early_family = _refit(families, search, early_family, there, variable, NONE, opt)
            if _may_gain(search, late_family, early):
                late_family = _refit(families, search, late_family, there + (step > 0), variable, early, opt)
            theirs, own = (late_family, early_family) if step < 0 else (early_family, late_family)
            trial[0, there], trial[1, there] = theirs, own
            others_gain += records[theirs, SCORE] - records[current[other], SCORE]
            gain = others_gain + records[own, SCORE] - records[current[variable], SCORE]
            if is_edge if forced else gain >= best_gain:
                n_ties = n_ties + 1 if forced or gain == best_gain else 1
                best_gain = gain
                if _below(search, n_ties) == 0:
                    best_place = there
    step = 1 if best_place > home else -1
    for there in range(home + step, best_place + step, step):
        other = order[there]
        order[there - step], place[other] = other, there - step
        if trial[0, there] != current[other]:
            if forced or best_gain > 0:
                _wake(families, search, current[other], trial[0, there])
            current[other] = trial[0, there]
    order[best_place], place[variable] = variable, best_place
    if best_place != home and trial[1, best_place] != current[variable]:
        if forced or best_gain > 0:
            _wake(families, search, current[variable], trial[1, best_place])
        current[variable] = trial[1, best_place]
    search.pending[variable] = forced and opt[2] == 1


@flat_inner
def _refit(families: Families, search: Search, family: int, before: int, slider: int, extra: int, opt) -> int:
    """Add, drop and exchange parents while the score rises. They are `extra`, or placed before `before` but not `slider`."""
    records, offers, place = families.records, families.offers, search.state[PLACE]
    child = records[family, CHILD]
    while True:
        best_score, best_base, best_parent = records[family, SCORE], NONE, NONE
        tempting = search.tempting[family]
        for dropped in range(-1, records[family, N_PARENTS]):
            base = family
            if dropped >= 0:
                parent = np.int64(families.parents[family, dropped])
                base = NONE if families.required[child, parent] else toggle(families, family, parent)
                if base == NONE:
                    continue
                if records[base, SCORE] > best_score:
                    best_score, best_base, best_parent = records[base, SCORE], base, NONE
            for offer in range(records[base, START], records[base, STOP]):
                parent, score = offers[offer, 0], offers[offer, 1]
                if score <= best_score:
                    break
                if parent == extra or (place[parent] < before and parent != slider):
                    best_score, best_base, best_parent = score, base, parent
            families.scorer.work[0] += 60
            if best_base == family:
                break
        if best_base == NONE:
            break
        better = best_base if best_parent == NONE else toggle(families, best_base, best_parent)
        if better == NONE:
            break
        family = better
    if not tempting[0]:
        _note_temptations(families, search, family)
    return family


@flat_inner
def _note_temptations(families: Families, search: Search, family: int) -> None:
    records, offers, tempting = families.records, families.offers, search.tempting[family]
    tempting[0] = 1
    for dropped in range(-1, records[family, N_PARENTS]):
        base = family
        if dropped >= 0:
            parent = np.int64(families.parents[family, dropped])
            base = NONE if families.required[records[family, CHILD], parent] else toggle(families, family, parent)
        if base != NONE:
            for offer in range(records[base, START], records[base, STOP]):
                if offers[offer, 1] > records[family, SCORE]:
                    tempting[(offers[offer, 0] >> 6) % _FILTER_WORDS] |= 1 << (offers[offer, 0] & 63)


@flat_inner
def _may_gain(search: Search, family: int, parent: int) -> bool:
    word = search.tempting[family, (parent >> 6) % _FILTER_WORDS]
    return search.tempting[family, 0] == 0 or word >> (parent & 63) & 1 == 1


@flat_inner
def _gather(families: Families, search: Search, variable: int, upward: bool) -> None:
    """Reorder, keeping the graph, so that only ancestors come before the variable, or only descendants after it."""
    order, place, current = search.state[ORDER], search.state[PLACE], search.state[FAMILY]
    marks, aside, n = search.marks, search.trial[2], len(order)
    marks[variable] = True
    step, free, n_aside = -1 if upward else 1, place[variable], 0
    for there in range(place[variable], -1 if upward else n, step):
        other = order[there]
        for index in range(families.records[current[other], N_PARENTS]):
            parent = families.parents[current[other], index]
            if upward:
                marks[parent] |= marks[other]
            else:
                marks[other] |= marks[parent]
        if marks[other]:
            aside[n_aside] = other
            n_aside += 1
        else:
            order[free], place[other] = other, free
            free += step
    for index in range(n_aside):
        order[free], place[aside[index]], marks[aside[index]] = aside[index], free, False
        free += step


@flat_inner
def _neighbour(families: Families, search: Search, variable: int) -> int:
    """A random parent or child, or else the variable itself."""
    current = search.state[FAMILY]
    chosen, n_seen = variable, 0
    for other in range(len(current)):
        if _has_parent(families, current[other], variable) or _has_parent(families, current[variable], other):
            n_seen += 1
            chosen = other if _below(search, n_seen) == 0 else chosen
    return chosen


@flat_inner
def _wake(families: Families, search: Search, old: int, new: int) -> None:
    search.pending[families.records[new, CHILD]] = True
    for family in (old, new):
        for index in range(families.records[family, N_PARENTS]):
            search.pending[families.parents[family, index]] = True


@flat_inner
def _has_parent(families: Families, family: int, variable: int) -> bool:
    found = False
    for index in range(families.records[family, N_PARENTS]):
        found |= families.parents[family, index] == variable
    return found


@flat_inner
def _below(search: Search, limit: int) -> int:
    """A random number below `limit`, from a linear congruential generator with Knuth's constants."""
    search.random[0] = search.random[0] * 6364136223846793005 + 1442695040888963407
    return (search.random[0] >> 32 & 0xFFFFFFFF) * limit >> 32
