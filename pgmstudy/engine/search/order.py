"""Search over orderings of the variables, in which each takes its parents from those before it.

A move slides one variable to its best place, and refits the families that this touches. From a local optimum, a kick
forces a few neighbouring variables past their parents or children. The moves that follow stay near the change, and the
outcome is kept unless it is clearly worse, as in simulated annealing.
"""

from typing import Any, NamedTuple

import numpy as np

from pgmstudy.engine.search.bits import flat_inner, flat_kernel, random_below
from pgmstudy.engine.search.families import CHILD, N_PARENTS, NONE, SCORE, START, STOP, Families, has_room, toggle
from pgmstudy.engine.search.scorer import SCALE

ORDER, PLACE, FAMILY = range(3)  # rows of a state
FIRST_TEMPERATURE = 20.0  # nats that a kick may typically lose and still be kept; it cools to 0 as the work runs out
MOST_FORCED = 2
_WORK_PER_KICK = 15_000
_FILTER_WORDS = 4
_FALSE: Any = np.False_  # not a Python constant, for the same reason as NONE


class Search(NamedTuple):
    state: np.ndarray
    trial: np.ndarray  # by place: the family of the variable there once it is passed, and the slider's; a spare row
    pending: np.ndarray  # variables whose surroundings changed since they last moved
    marks: np.ndarray
    tempting: np.ndarray  # for each family, a Bloom filter of the parents that would improve it, then 1 once it is full
    random: np.ndarray


def search_orders(
    families: Families, current: np.ndarray, order: np.ndarray, rng: np.random.Generator, patience: int, work: int
) -> np.ndarray:
    """Each variable's family in the best graph, after `patience` fruitless kicks in a row or `work` more steps."""
    state = np.array([order, np.argsort(order), current])
    search = Search(
        state,
        np.empty((3, len(order)), np.int64),
        np.ones(len(order), np.bool_),
        np.zeros(len(order), np.bool_),
        np.zeros((len(families.records), _FILTER_WORDS + 1), np.int64),
        rng.integers(2**63, size=1),
    )
    scores, spent = families.records[:, SCORE], families.scorer.work
    deadline, n_forced, fruitless = int(spent[0]) + work, 0, 0
    kept = state.copy()
    kept_score = best_score = sum(scores[current].tolist())  # in Python's integers, which cannot overflow
    while fruitless <= patience and spent[0] < deadline and has_room(families):
        _kick_and_settle(families, search, n_forced, deadline)
        score = sum(scores[state[FAMILY]].tolist())
        fruitless += 1
        if score > best_score:
            fruitless, best_score, current = 0, score, state[FAMILY].copy()
        temperature = FIRST_TEMPERATURE * (deadline - spent[0]) / work
        if score >= kept_score - max(temperature, 0) * SCALE * rng.exponential():
            kept[:], kept_score = state, score
        else:
            state[:] = kept
        n_forced = 1 + int(MOST_FORCED * rng.random())
        spent[0] += _WORK_PER_KICK
    return current


@flat_kernel
def _kick_and_settle(families: Families, search: Search, n_forced: int, deadline: int) -> None:
    """Force `n_forced` moves, then slide each pending variable to its best place until none is left."""
    order, place, current = search.state[ORDER], search.state[PLACE], search.state[FAMILY]
    records, trial, n = families.records, search.trial, len(search.pending)
    variable = random_below(search.random, n)
    while families.scorer.work[0] < deadline:
        forced = n_forced > 0
        n_forced -= 1
        variable = _neighbour(families, search, variable) if forced else _next_pending(search, variable)
        if variable == NONE:
            return
        _gather(families, search, variable, random_below(search.random, 2) == 0)
        home = place[variable]
        best_place, best_gain, n_ties = home, 0, 0 if forced else 1
        families.scorer.work[0] += 30 * n
        for step in range(-1, 2, 2):
            own, others_gain = current[variable], 0
            for there in range(home + step, -1 if step < 0 else n, step):
                other = order[there]
                # `late` ends up behind `early`: it may take it as a parent, and can no longer be its parent.
                late, early = (other, variable) if step < 0 else (variable, other)
                late_family, early_family = (current[other], own) if step < 0 else (own, current[other])
                is_edge = _has_parent(families, early_family, late)
                if is_edge:
                    if families.required[early, late]:
                        break
                    without = max(toggle(families, early_family, late), early)
                    early_family = _refit(families, search, without, there, variable, _FALSE)
                if _may_gain(search, late_family, early):
                    late_family = _refit(families, search, late_family, there + 1, variable, step < 0)
                theirs, own = (late_family, early_family) if step < 0 else (early_family, late_family)
                trial[0, there], trial[1, there] = theirs, own
                others_gain += records[theirs, SCORE] - records[current[other], SCORE]
                gain = others_gain + records[own, SCORE] - records[current[variable], SCORE]
                if is_edge if forced else gain >= best_gain:
                    n_ties = n_ties + 1 if forced or gain == best_gain else 1
                    best_gain = gain
                    if random_below(search.random, n_ties) == 0:
                        best_place = there
        _slide(families, search, variable, best_place, forced or best_gain > 0)


@flat_inner
def _refit(families: Families, search: Search, family: int, before: int, slider: int, with_slider: bool) -> int:
    """Add, drop and exchange parents while the score rises, choosing among the variables placed before `before`."""
    records, offers, place = families.records, families.offers, search.state[PLACE]
    while True:
        own_score, tempting = records[family, SCORE], search.tempting[family]
        best_score, best_base, best_parent = own_score, NONE, NONE
        for dropped in range(-1, records[family, N_PARENTS]):
            base = family
            if dropped >= 0:
                parent: Any = np.int64(families.parents[family, dropped])  # or `toggle` would be compiled twice
                base = NONE if families.required[records[family, CHILD], parent] else toggle(families, family, parent)
                if base == NONE:
                    continue
                if records[base, SCORE] > best_score:
                    best_score, best_base, best_parent = records[base, SCORE], base, NONE
            for offer in range(records[base, START], records[base, STOP]):
                parent, score = offers[offer, 0], offers[offer, 1]
                if score <= best_score:
                    break
                tempting[(parent >> 6) % _FILTER_WORDS] |= 1 << (parent & 63)
                if with_slider if parent == slider else place[parent] < before:
                    best_score, best_base, best_parent = score, base, parent
            families.scorer.work[0] += 60
            if best_base == family:
                break  # An addition is taken at once: each exchange would cost a sweep.
        if best_base == NONE:
            tempting[_FILTER_WORDS] = 1
            return family
        better = best_base if best_parent == NONE else toggle(families, best_base, best_parent)
        if better == NONE or records[better, SCORE] <= own_score:
            return family
        family = better


@flat_inner
def _may_gain(search: Search, family: int, parent: int) -> bool:
    word = search.tempting[family, (parent >> 6) % _FILTER_WORDS]
    return search.tempting[family, _FILTER_WORDS] == 0 or word >> (parent & 63) & 1 == 1


@flat_inner
def _slide(families: Families, search: Search, variable: int, goal: int, wakes: bool) -> None:
    """Make the move that `trial` describes. If it `wakes`, the members of each changed family must move again."""
    order, place, current = search.state[ORDER], search.state[PLACE], search.state[FAMILY]
    home = place[variable]
    step = 1 if goal > home else -1
    for there in range(home, goal + step if goal != home else home, step):
        mover = variable if there == goal else order[there + step]
        family = search.trial[1, goal] if there == goal else search.trial[0, there + step]
        if wakes and family != current[mover]:
            search.pending[mover] = True
            for changed in (family, current[mover]):
                for index in range(families.records[changed, N_PARENTS]):
                    search.pending[families.parents[changed, index]] = True
        order[there], place[mover], current[mover] = mover, there, family
    search.pending[variable] = False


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
            chosen = other if random_below(search.random, n_seen) == 0 else chosen
    return chosen


@flat_inner
def _next_pending(search: Search, variable: int) -> int:
    for offset in range(1, len(search.pending) + 1):
        if search.pending[(variable + offset) % len(search.pending)]:
            return (variable + offset) % len(search.pending)
    return NONE


@flat_inner
def _has_parent(families: Families, family: int, variable: int) -> bool:
    found = False
    for index in range(families.records[family, N_PARENTS]):
        found |= families.parents[family, index] == variable
    return found
