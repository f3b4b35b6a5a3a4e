"""Loopy belief propagation: exact on a tree of factors, an approximation anywhere else."""

from typing import NamedTuple

import numpy as np

from pgmstudy.engine.compiled import inner, kernel
from pgmstudy.engine.discrete.factor_graph import CODE, FactorGraph, unobserved
from pgmstudy.errors import PgmStudyError

# Round a loop of hard constraints a log message can fall without end. It stops here, so only a true zero is -inf.
_LOWEST_MESSAGE = -1e6
_SMALLEST_SAFE_SUM = 1e-250


class Beliefs(NamedTuple):
    """What the messages say. If they prove the row impossible, `log_total` is -inf and every belief is zero.

    When maximising, beliefs are max-marginals scaled to sum to one, `log_total` estimates the largest log weight, and
    `states` is one joint state, with ties broken consistently. Otherwise `states` is each variable's likeliest state.
    """

    variables: list[np.ndarray]
    factors: np.ndarray  # laid out like `log_values`; tied factors add up
    log_total: float  # Bethe's estimate
    states: np.ndarray
    converged: bool


class _Messages(NamedTuple):
    """A link is a place in `scope_vars`. Zeros are counted apart from `total`, so that one can be divided out."""

    link_start: np.ndarray
    state_start: np.ndarray
    sent: np.ndarray  # log messages from factor to variable, by link
    cavity: np.ndarray  # log messages from variable to factor, by link
    fresh: np.ndarray  # `sent` before damping
    work: np.ndarray
    total: np.ndarray  # the sum of the finite messages to each state
    zeros: np.ndarray
    cursor: np.ndarray  # for each link, its variable's state in the cell being visited


def loopy_beliefs(
    graph: FactorGraph,
    row: np.ndarray | None = None,
    *,
    maximise: bool = False,
    damping: float = 0.3,
    max_sweeps: int = 200,
    tolerance: float = 1e-7,
) -> Beliefs:
    """Pass messages given `row` until no log message would change by `tolerance`, or for `max_sweeps` sweeps.

    `damping` is the share of the old log message that is kept.
    """
    if not 0 <= damping < 1:
        raise PgmStudyError(f"damping must be at least 0 and below 1, not {damping}.")
    graph, row = graph.writable(), unobserved(graph) if row is None else np.array(row, dtype=CODE)
    messages = _no_messages(graph, row)
    converged = _propagate(graph, messages, maximise, float(damping), int(max_sweeps), float(tolerance))
    beliefs, factors = np.zeros(len(messages.total)), np.zeros(len(graph.log_values))
    log_total = _read_beliefs(graph, messages, maximise, beliefs, factors)
    if log_total == -np.inf:
        beliefs[:], factors[:] = 0, 0
    variables = np.split(beliefs, messages.state_start[1:])[:-1]
    if maximise:
        states = _consistent_states(graph, messages, row)
    else:
        states = np.where(row < 0, [belief.argmax() for belief in variables], row).astype(CODE)
    return Beliefs(variables, factors, log_total, states, converged)


def _no_messages(graph: FactorGraph, row: np.ndarray) -> _Messages:
    link_start, state_start = (np.append(0, np.cumsum(cards)) for cards in (graph.cards[graph.scope_vars], graph.cards))
    observed = np.repeat(row, graph.cards)
    state = np.arange(state_start[-1]) - np.repeat(state_start[:-1], graph.cards)
    ruled_out = ((observed >= 0) & (observed != state)).astype(np.int64)
    sent, cavity, fresh, work = np.zeros((4, link_start[-1]))
    cursor = np.zeros(len(graph.scope_vars), dtype=np.int64)
    return _Messages(link_start, state_start, sent, cavity, fresh, work, np.zeros(len(state)), ruled_out, cursor)


def _consistent_states(graph: FactorGraph, messages: _Messages, row: np.ndarray) -> np.ndarray:
    factor_of = np.repeat(np.arange(graph.n_factors), np.diff(graph.scope_start))
    first_link = np.append(0, np.cumsum(np.bincount(graph.scope_vars, minlength=len(row))))
    states = row.copy()
    _decode(graph, messages, np.argsort(graph.scope_vars, kind="stable"), first_link, factor_of, states)
    return states


@kernel
def _propagate(
    graph: FactorGraph, m: _Messages, maximise: bool, damping: float, max_sweeps: int, tolerance: float
) -> bool:
    n_factors, scaled = len(graph.table_start), np.zeros(len(graph.log_values))
    for factor in range(n_factors):
        if graph.scope_start[factor + 1] - graph.scope_start[factor] == 2 and not maximise:
            _scaled_exp(graph.log_values, scaled, graph.table_start[factor], _table_end(graph, factor))
    for sweep in range(max_sweeps):
        change = 0.0
        for step in range(n_factors):
            # Going to and fro carries news along a whole chain in two sweeps.
            factor = step if sweep % 2 == 0 else n_factors - 1 - step
            first, last = graph.scope_start[factor], graph.scope_start[factor + 1]
            if last - first == 1 and sweep > 0:
                continue
            _gather(graph, m, factor)
            if last - first == 2 and maximise:
                _pair_maxima(m, graph.log_values, graph.table_start[factor], first)
            elif last - first != 2 or not _pair_sums(m, scaled, graph.table_start[factor], first):
                _factor_messages(graph, m, factor, maximise)
            for link in range(first, last):
                change = max(change, _send(m, link, graph.scope_vars[link], damping if sweep > 0 else 0.0))
        if change < tolerance:
            return True
    return False


@kernel
def _read_beliefs(graph: FactorGraph, m: _Messages, maximise: bool, beliefs: np.ndarray, factors: np.ndarray) -> float:
    """Fill in the beliefs, and return Bethe's log total: each factor's, less each variable's for all but one link."""
    log_total, variable_total = 0.0, np.zeros(len(graph.cards))
    for variable in range(len(graph.cards)):
        start, end = m.state_start[variable], m.state_start[variable + 1]
        for state in range(start, end):
            beliefs[state] = -np.inf if m.zeros[state] else m.total[state]
        variable_total[variable] = _normalise(beliefs, start, end, maximise)
        log_total += variable_total[variable]
    if log_total == -np.inf:
        return log_total
    joint = np.zeros(len(factors))
    for factor in range(len(graph.table_start)):
        first, last = graph.scope_start[factor], graph.scope_start[factor + 1]
        start, end = graph.table_start[factor], _table_end(graph, factor)
        _gather(graph, m, factor)
        for cell in range(start, end):
            joint[cell] = graph.log_values[cell]
            for link in range(first, last):
                joint[cell] += m.cavity[m.link_start[link] + m.cursor[link]]
            _advance(m.cursor, m.link_start, first, last)
        log_total += _normalise(joint, start, end, maximise)
        for link in range(first, last):
            log_total -= variable_total[graph.scope_vars[link]]
        for cell in range(start, end):
            factors[cell] += joint[cell]
    return log_total


@kernel
def _decode(
    graph: FactorGraph,
    m: _Messages,
    links: np.ndarray,
    first_link: np.ndarray,
    factor_of: np.ndarray,
    states: np.ndarray,
) -> None:
    """Fix the missing variables breadth first, each at its best state given those fixed before it."""
    queue, queued = np.zeros(len(states), np.int64), np.zeros(len(states), np.int64)
    score, head, tail = np.zeros(len(m.total)), 0, 0
    for root in range(len(states)):
        if states[root] < 0:
            queue[tail], queued[root], tail = root, 1, tail + 1
        while head < tail:
            variable, head = queue[head], head + 1
            start, best = m.state_start[variable], 0
            for place in range(first_link[variable], first_link[variable + 1]):
                factor = factor_of[links[place]]
                _gather(graph, m, factor)
                _factor_messages(graph, m, factor, True)
                for state in range(graph.cards[variable]):
                    score[start + state] += m.fresh[m.link_start[links[place]] + state]
                for link in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                    other = graph.scope_vars[link]
                    if states[other] < 0 and not queued[other]:
                        queue[tail], queued[other], tail = other, 1, tail + 1
            for state in range(graph.cards[variable]):
                if score[start + state] > score[start + best]:
                    best = state
            for state in range(graph.cards[variable]):
                m.zeros[start + state] += state != best
            states[variable] = best


@inner
def _gather(graph: FactorGraph, m: _Messages, factor: int) -> None:
    """Set `cavity`: what each of the factor's variables hears from all other factors."""
    for link in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
        offset = m.state_start[graph.scope_vars[link]] - m.link_start[link]
        for place in range(m.link_start[link], m.link_start[link + 1]):
            own_zero = m.sent[place] == -np.inf
            rest = m.total[place + offset] - (0.0 if own_zero else m.sent[place])
            m.cavity[place] = -np.inf if m.zeros[place + offset] > own_zero else rest


@inner
def _factor_messages(graph: FactorGraph, m: _Messages, factor: int, maximise: bool) -> None:
    """Set `fresh` in logarithms: one pass finds the largest term of each sum, and a second adds the terms to it."""
    first, last = graph.scope_start[factor], graph.scope_start[factor + 1]
    link_start, cursor, cavity, fresh, sums = m.link_start, m.cursor, m.cavity, m.fresh, m.work
    for place in range(link_start[first], link_start[last]):
        fresh[place], sums[place] = -np.inf, 0.0
    for summing in range(1 if maximise else 2):
        for cell in range(graph.table_start[factor], _table_end(graph, factor)):
            for link in range(first, last):
                term, place = graph.log_values[cell], link_start[link] + cursor[link]
                for other in range(first, last):
                    if other != link:
                        term += cavity[link_start[other] + cursor[other]]
                if not summing:
                    fresh[place] = max(fresh[place], term)
                elif term > -np.inf:
                    sums[place] += np.exp(term - fresh[place])
            _advance(cursor, link_start, first, last)
    for place in range(link_start[first], link_start[last]):
        if sums[place] > 0:
            fresh[place] += np.log(sums[place])


@inner
def _pair_maxima(m: _Messages, log_values: np.ndarray, cell: int, link: int) -> None:
    """`_factor_messages` made quick for maximising over a factor of two variables."""
    start, middle, end = m.link_start[link], m.link_start[link + 1], m.link_start[link + 2]
    heard, fresh = m.cavity[middle:end], m.fresh[middle:end]
    for right in range(len(fresh)):
        fresh[right] = -np.inf
    for left in range(start, middle):
        best, weight, row = -np.inf, m.cavity[left], log_values[cell : cell + len(fresh)]
        for right in range(len(fresh)):
            best = max(best, row[right] + heard[right])
            fresh[right] = max(fresh[right], row[right] + weight)
        m.fresh[left], cell = best, cell + len(fresh)


@inner
def _pair_sums(m: _Messages, scaled: np.ndarray, cell: int, link: int) -> bool:
    """Set `fresh` for a factor of two variables by plain products. False if they may have underflowed."""
    start, middle, end = m.link_start[link], m.link_start[link + 1], m.link_start[link + 2]
    heard, fresh = m.work, m.fresh
    _scaled_exp(m.cavity, heard, start, middle)
    _scaled_exp(m.cavity, heard, middle, end)
    for place in range(start, end):
        fresh[place] = 0.0
    for left in range(start, middle):
        total, weight = 0.0, heard[left]
        for right in range(middle, end):
            total += scaled[cell] * heard[right]
            fresh[right] += scaled[cell] * weight
            cell += 1
        fresh[left] = total
    for place in range(start, end):
        if fresh[place] < _SMALLEST_SAFE_SUM:
            return False
        fresh[place] = np.log(fresh[place])
    return True


@inner
def _send(m: _Messages, link: int, variable: int, damping: float) -> float:
    """Move `sent` towards `fresh`, and return how far apart they were. A zero is a proof, so it is final."""
    start, end, change = m.link_start[link], m.link_start[link + 1], 0.0
    top, offset = _largest(m.fresh, start, end), m.state_start[variable] - start
    for place in range(start, end):
        old = m.sent[place]
        if old == -np.inf:
            continue
        if m.fresh[place] == -np.inf:
            m.sent[place], change = -np.inf, np.inf
            m.total[place + offset] -= old
            m.zeros[place + offset] += 1
        else:
            step = max(m.fresh[place] - top, _LOWEST_MESSAGE) - old
            m.sent[place] += (1 - damping) * step
            m.total[place + offset] += (1 - damping) * step
            change = max(change, abs(step))
    return change


@inner
def _normalise(values: np.ndarray, start: int, end: int, maximise: bool) -> float:
    """Turn log weights into probabilities, and return the log of their sum or of their largest."""
    top, total = _scaled_exp(values, values, start, end), 0.0
    if top == -np.inf:
        return top
    for place in range(start, end):
        total += values[place]
    for place in range(start, end):
        values[place] /= total
    return top if maximise else top + np.log(total)


@inner
def _scaled_exp(logs: np.ndarray, out: np.ndarray, start: int, end: int) -> float:
    top = _largest(logs, start, end)
    for place in range(start, end):
        out[place] = np.exp(logs[place] - top) if top > -np.inf else 0.0
    return top


@inner
def _largest(values: np.ndarray, start: int, end: int) -> float:
    top = -np.inf
    for place in range(start, end):
        top = max(top, values[place])
    return top


@inner
def _table_end(graph: FactorGraph, factor: int) -> int:
    size = 1
    for link in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
        size *= graph.cards[graph.scope_vars[link]]
    return graph.table_start[factor] + size


@inner
def _advance(cursor: np.ndarray, link_start: np.ndarray, first: int, last: int) -> None:
    """Move to a table's next cell in C order. After the last cell the cursor is back at zero."""
    for link in range(last - 1, first - 1, -1):
        cursor[link] += 1
        if cursor[link] < link_start[link + 1] - link_start[link]:
            return
        cursor[link] = 0
