"""Choose an elimination order, and learn what it will cost, before any table is allocated."""

from typing import Any, NamedTuple

import numpy as np

from pgmstudy.engine.compiled import inner, kernel
from pgmstudy.engine.discrete.factor_graph import FactorGraph
from pgmstudy.engine.discrete.links import Links, link, linked, neighbours, no_links

CONSTANT = -1  # the home of a factor whose variables are all observed
DROPPED = -2  # the home of a conditional table that sums to one unseen
HOPELESS_CELLS = 1e15  # planning stops here, so a cost this large is only a lower bound

_SMALLEST_TABLE, _LEAST_WEIGHTED_FILL, _LEAST_FILL = 0, 1, 2
_MAX_DEGREE_FOR_FILL = 40  # counting fill is quadratic in the degree, and such a variable is never a good next step


class Plan(NamedTuple):
    """Step s eliminates the last variable of `clique_vars[clique_start[s]:clique_start[s + 1]]`.

    Its message goes to step `parent[s]`, or nowhere if that is -1. Factor f is multiplied in at step `home[f]`.
    `cells` is the size of all the steps' tables together, and `largest` that of the largest one.
    """

    clique_start: np.ndarray
    clique_vars: np.ndarray
    parent: np.ndarray
    home: np.ndarray
    cells: float
    largest: float


@kernel
def make_plan(graph: FactorGraph, row: np.ndarray, maximised: np.ndarray) -> Plan:
    """Plan to eliminate the variables missing from `row`, the `maximised` ones last."""
    home = _drop_barren(graph, row, maximised)
    rule: Any = np.int64(_SMALLEST_TABLE)  # for a plain constant, Numba would compile the planner a second time
    best = _greedy_plan(graph, row, maximised, home.copy(), rule)
    # The fill rules are slower, and repay their time only on large tables.
    while rule < _LEAST_FILL and best.cells > 5_000 + 300 * len(best.parent):
        rule += 1
        other = _greedy_plan(graph, row, maximised, home.copy(), rule)
        if other.cells < best.cells:
            best = other
    return best


@inner
def _drop_barren(graph: FactorGraph, row: np.ndarray, maximised: np.ndarray) -> np.ndarray:
    start, members = graph.scope_start, graph.scope_vars
    home = np.full(len(graph.table_start), CONSTANT, np.int64)
    own_factor = np.full(len(row), -1, np.int64)
    uses = np.full(len(row), 0, np.int64)
    for member in members:
        uses[member] += 1
    for factor in range(len(home)):
        if graph.conditional[factor]:
            own_factor[members[start[factor + 1] - 1]] = factor
    waiting = np.full(len(row) + len(members), 0, np.int64)
    for variable in range(len(row)):
        waiting[variable] = variable
    top = len(row)
    while top:
        top -= 1
        variable = waiting[top]
        factor = own_factor[variable]
        if row[variable] < 0 and not maximised[variable] and uses[variable] == 1 and factor >= 0:
            home[factor] = DROPPED
            for at in range(start[factor], start[factor + 1]):
                uses[members[at]] -= 1
                waiting[top] = members[at]
                top += 1
    return home


@inner
def _greedy_plan(graph: FactorGraph, row: np.ndarray, maximised: np.ndarray, home: np.ndarray, rule: int) -> Plan:
    cards, start, members = graph.cards, graph.scope_start, graph.scope_vars
    n = len(cards)
    links = no_links(n)
    alive = np.full(n, 0, np.int64)
    for variable in range(n):
        # A variable in no factor at all is still summed over, and multiplies the total by its number of states.
        alive[variable] = row[variable] < 0
    for factor in range(len(home)):
        if home[factor] == DROPPED:
            alive[members[start[factor + 1] - 1]] = 0
            continue
        for i in range(start[factor], start[factor + 1]):
            if row[members[i]] < 0:
                for j in range(start[factor], i):
                    if row[members[j]] < 0 and not linked(links, members[i], members[j]):
                        links = link(links, members[i], members[j], cards)

    n_steps = 0
    score = np.full(n, np.inf, np.float64)
    winners = np.full(2 * n, 0, np.int64)  # a tournament tree over `score`, whose root is the next variable to go
    for node in range(2 * n - 1, 0, -1):
        winners[node] = node - n if node >= n else winners[2 * node]
    near = np.full(n, 0, np.int64)
    scratch = np.full(n, 0, np.int64)
    for variable in range(n):
        if alive[variable]:
            n_steps += 1
            _rank(winners, score, variable, _score(links, alive, cards, maximised, variable, rule, scratch))

    clique_start = np.full(n_steps + 1, 0, np.int64)
    clique_vars = np.full(4 * n_steps, 0, np.int64)
    step_of = np.full(n, n_steps, np.int64)
    cells = largest = 0.0
    for step in range(n_steps):
        variable = winners[1]
        degree = neighbours(links, alive, variable, near)
        near[degree] = variable
        clique_start[step + 1] = clique_start[step] + degree + 1
        clique_vars = _with_room(clique_vars, clique_start[step + 1])
        size = 1.0
        for i in range(degree + 1):
            clique_vars[clique_start[step] + i] = near[i]
            size *= cards[near[i]]
        cells += size
        largest = max(largest, size)
        if cells >= HOPELESS_CELLS:
            return Plan(clique_start, clique_vars, np.full(0, 0, np.int64), home, cells, largest)
        step_of[variable] = step
        alive[variable] = 0
        _rank(winners, score, variable, np.inf)
        for i in range(degree):
            a = near[i]
            links.degree[a] -= 1
            links.log_size[a] -= np.log(cards[variable])
            for j in range(i):
                b = near[j]
                if linked(links, a, b):
                    continue
                if rule != _SMALLEST_TABLE:
                    # The new link is one that the common neighbours of a and b no longer have to add.
                    for k in range(neighbours(links, alive, a, scratch)):
                        common = scratch[k]
                        if linked(links, common, b):
                            _rank(winners, score, common, score[common] - _fill_cost(cards, a, b, rule))
                links = link(links, a, b, cards)
        for i in range(degree):
            _rank(winners, score, near[i], _score(links, alive, cards, maximised, near[i], rule, scratch))

    parent = np.full(n_steps, -1, np.int64)
    for step in range(n_steps):
        parent[step] = _first_step(step_of, clique_vars, clique_start[step], clique_start[step + 1] - 1, n_steps)
    for factor in range(len(home)):
        if home[factor] != DROPPED:
            home[factor] = _first_step(step_of, members, start[factor], start[factor + 1], n_steps)
    return Plan(clique_start, clique_vars, parent, home, cells, largest)


@inner
def _first_step(step_of: np.ndarray, variables: np.ndarray, start: int, stop: int, n_steps: int) -> int:
    first = n_steps
    for at in range(start, stop):
        first = min(first, step_of[variables[at]])
    return first if first < n_steps else CONSTANT


@inner
def _fill_cost(cards: np.ndarray, a: int, b: int, rule: int) -> int:
    return cards[a] * cards[b] if rule == _LEAST_WEIGHTED_FILL else 1


@inner
def _score(
    links: Links,
    alive: np.ndarray,
    cards: np.ndarray,
    maximised: np.ndarray,
    variable: int,
    rule: int,
    near: np.ndarray,
) -> float:
    """Lower goes first. The table's size is the fraction, so it breaks ties between equal amounts of fill."""
    score = (links.log_size[variable] + np.log(cards[variable])) / 1024 + (1e10 if maximised[variable] else 0.0)
    if rule == _SMALLEST_TABLE:
        return score
    if links.degree[variable] > _MAX_DEGREE_FOR_FILL:
        return score + 5e9
    for i in range(neighbours(links, alive, variable, near)):
        for j in range(i):
            if not linked(links, near[i], near[j]):
                score += _fill_cost(cards, near[i], near[j], rule)
    return score


@inner
def _rank(winners: np.ndarray, score: np.ndarray, variable: int, value: float) -> None:
    score[variable] = value
    node = (variable + len(score)) // 2
    while node:
        left, right = winners[2 * node], winners[2 * node + 1]
        winners[node] = left if score[left] <= score[right] else right
        node //= 2


@inner
def _with_room(values: np.ndarray, needed: int) -> np.ndarray:
    if needed <= len(values):
        return values
    larger = np.full(2 * needed, 0, np.int64)
    for at in range(len(values)):
        larger[at] = values[at]
    return larger
