"""The compiled sum-product and max-product passes over a plan.

The forward pass works on logarithms, so no amount of evidence underflows. It leaves each step's table as the
distribution of its variable given the later ones, so the backward pass needs only products of probabilities.
"""

from typing import NamedTuple

import numpy as np

from pgmstudy.engine.compiled import inner, kernel
from pgmstudy.engine.discrete.factor_graph import FactorGraph
from pgmstudy.engine.discrete.planning import CONSTANT, Plan, make_plan


class Tables(NamedTuple):
    """The steps' tables after the forward pass, step s at `work[start[s]:start[s + 1]]`.

    A summed step holds conditional probabilities. A maximised one holds the log of each state's weight against the
    best state's. `log_shares` adds up to the log total, with each connected part's share at one of its variables.
    """

    work: np.ndarray
    start: np.ndarray
    log_shares: np.ndarray
    message: np.ndarray  # scratch space from here on
    stride: np.ndarray
    digits: np.ndarray


@kernel
def forward(graph: FactorGraph, plan: Plan, row: np.ndarray, maximised: np.ndarray) -> Tables:
    cards, n_steps = graph.cards, len(plan.parent)
    start = np.full(n_steps + 1, 0, np.int64)
    longest_message = 1
    for step in range(n_steps):
        size = 1
        for at in range(plan.clique_start[step], plan.clique_start[step + 1] - 1):
            size *= cards[plan.clique_vars[at]]
        longest_message = max(longest_message, size)
        start[step + 1] = start[step] + size * cards[plan.clique_vars[plan.clique_start[step + 1] - 1]]
    work, message = np.full(start[n_steps], 0.0, np.float64), np.full(longest_message, 0.0, np.float64)
    log_shares = np.full(len(cards), 0.0, np.float64)
    tables = Tables(
        work, start, log_shares, message, np.full(len(cards), 0, np.int64), np.full(len(cards), 0, np.int64)
    )

    for factor in range(len(plan.home)):
        home, at = plan.home[factor], graph.table_start[factor]
        first, stop = graph.scope_start[factor], graph.scope_start[factor + 1]
        if at >= len(graph.log_values):
            continue
        if home >= 0:
            _transfer(tables, plan, home, cards, row, graph.scope_vars[first:stop], graph.log_values[at:], np.nan)
        elif home == CONSTANT:
            cell = 0
            for i in range(first, stop):
                cell = cell * cards[graph.scope_vars[i]] + row[graph.scope_vars[i]]
            log_shares[graph.scope_vars[stop - 1]] += graph.log_values[at + cell]

    for step in range(n_steps):
        first, last = plan.clique_start[step], plan.clique_start[step + 1] - 1
        variable = plan.clique_vars[last]
        _reduce(work[start[step] : start[step + 1]], cards[variable], maximised[variable], message)
        if plan.parent[step] < 0:
            log_shares[variable] += message[0]
        else:
            _transfer(tables, plan, plan.parent[step], cards, row, plan.clique_vars[first:last], message, np.nan)
    return tables


@kernel
def backward(
    graph: FactorGraph, plan: Plan, row: np.ndarray, tables: Tables, first_factor: int, weight: float, out: np.ndarray
) -> None:
    """Add `weight` times the posterior of each factor from `first_factor` on to `out`, laid out like their tables."""
    cards, work, message = graph.cards, tables.work, tables.message
    for step in range(len(plan.parent) - 1, -1, -1):
        if plan.parent[step] < 0:
            continue
        first, last = plan.clique_start[step], plan.clique_start[step + 1] - 1
        n_states, at = cards[plan.clique_vars[last]], tables.start[step]
        size = (tables.start[step + 1] - at) // n_states
        for cell in range(size):
            message[cell] = 0.0
        _transfer(tables, plan, plan.parent[step], cards, row, plan.clique_vars[first:last], message, 1.0)
        for cell in range(size):
            for state in range(n_states):
                work[at + cell * n_states + state] *= message[cell]

    origin = graph.table_start[first_factor] if first_factor else 0
    for factor in range(first_factor, len(plan.home)):
        home, at = plan.home[factor], graph.table_start[factor] - origin
        first, stop = graph.scope_start[factor], graph.scope_start[factor + 1]
        if home >= 0:
            _transfer(tables, plan, home, cards, row, graph.scope_vars[first:stop], out[at:], weight)
        elif home == CONSTANT:
            cell = 0
            for i in range(first, stop):
                cell = cell * cards[graph.scope_vars[i]] + row[graph.scope_vars[i]]
            out[at + cell] += weight


@kernel
def decode(graph: FactorGraph, plan: Plan, tables: Tables, maximised: np.ndarray, states: np.ndarray) -> None:
    """Write the best state of each maximised variable into `states`. Of equally good states the first wins."""
    for step in range(len(plan.parent) - 1, -1, -1):
        last = plan.clique_start[step + 1] - 1
        variable = plan.clique_vars[last]
        if not maximised[variable]:
            continue
        cell = 0
        for at in range(plan.clique_start[step], last):
            cell = cell * graph.cards[plan.clique_vars[at]] + states[plan.clique_vars[at]]
        first, best = tables.start[step] + cell * graph.cards[variable], 0
        for state in range(graph.cards[variable]):
            if tables.work[first + state] > tables.work[first + best]:
                best = state
        states[variable] = best


@kernel
def run_rows(
    graph: FactorGraph,
    codes: np.ndarray,
    order: np.ndarray,
    maximised: np.ndarray,
    max_cells: float,
    log_totals: np.ndarray,
    first_factor: int,
    weights: np.ndarray,
    posteriors: np.ndarray,
    states: np.ndarray,
) -> float:
    """Contract each row, planning anew only when the pattern of missing cells changes.

    `posteriors` has one row for each row, or a single one that takes their sum; it and `states` are skipped if empty.
    Returns 0, or the number of cells of the first plan that has more than `max_cells`.
    """
    done = 0
    while done < len(order):
        pattern = codes[order[done]]
        plan = make_plan(graph, pattern, maximised)
        if plan.cells > max_cells:
            return plan.cells
        while done < len(order) and _same_gaps(pattern, codes[order[done]]):
            index = order[done]
            done += 1
            tables = forward(graph, plan, codes[index], maximised)
            for share in tables.log_shares:
                log_totals[index] += share
            if len(posteriors) and log_totals[index] > -np.inf:
                out = posteriors[min(index, len(posteriors) - 1)]
                backward(graph, plan, codes[index], tables, first_factor, weights[index], out)
            if len(states):
                decode(graph, plan, tables, maximised, states[index])
    return 0.0


@inner
def _same_gaps(one: np.ndarray, other: np.ndarray) -> bool:
    differences = 0
    for variable in range(len(one)):
        differences += (one[variable] < 0) != (other[variable] < 0)
    return differences == 0


@inner
def _reduce(table: np.ndarray, n_states: int, maximise: bool, message: np.ndarray) -> None:
    """Eliminate the last axis of a log table into `message`, and leave the table relative to that message."""
    for cell in range(len(table) // n_states):
        first, stop = cell * n_states, (cell + 1) * n_states
        peak = -np.inf
        for at in range(first, stop):
            peak = max(peak, table[at])
        message[cell] = peak
        if peak == -np.inf:
            for at in range(first, stop):
                table[at] = -np.inf if maximise else 0.0
        elif maximise:
            for at in range(first, stop):
                table[at] -= peak
        else:
            total = 0.0
            for at in range(first, stop):
                gap = table[at] - peak
                table[at] = 1.0 if gap == 0.0 else 0.0 if gap == -np.inf else np.exp(gap)
                total += table[at]
            if total != 1.0:
                message[cell] += np.log(total)
                scale = 1.0 / total
                for at in range(first, stop):
                    table[at] *= scale


@inner
def _transfer(
    tables: Tables, plan: Plan, step: int, cards: np.ndarray, row: np.ndarray, scope: np.ndarray, small: np.ndarray,
    weight: float,
) -> None:  # fmt: skip
    """Walk a step's table beside a smaller one over `scope`, whose observed variables stay at their state.

    With a `weight`, add that multiple of the step's table into the small one. With NaN, add the small one into it.
    """
    work, stride, digits, clique = tables.work, tables.stride, tables.digits, plan.clique_vars
    index, size = 0, 1
    for i in range(len(scope) - 1, -1, -1):
        if row[scope[i]] < 0:
            stride[scope[i]] = size
        else:
            index += row[scope[i]] * size
        size *= cards[scope[i]]
    first, last = plan.clique_start[step], plan.clique_start[step + 1] - 1
    n_states, jump = cards[clique[last]], stride[clique[last]]
    spread = np.isnan(weight)
    for at in range(tables.start[step], tables.start[step + 1], n_states):
        # Unsigned indices spare the check for negative ones, which would double the time.
        if spread:
            for state in range(n_states):
                work[np.uint64(at + state)] += small[np.uint64(index + state * jump)]
        else:
            for state in range(n_states):
                small[np.uint64(index + state * jump)] += weight * work[np.uint64(at + state)]
        for axis in range(last - 1, first - 1, -1):
            variable = np.uint64(clique[np.uint64(axis)])
            digits[variable] += 1
            index += stride[variable]
            if digits[variable] < cards[variable]:
                break
            index -= stride[variable] * cards[variable]
            digits[variable] = 0
    for member in scope:
        stride[member] = 0
