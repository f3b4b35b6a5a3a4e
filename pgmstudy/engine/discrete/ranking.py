"""The k best assignments, read off the tables that a max-product pass leaves."""

import heapq

import numpy as np

from pgmstudy.engine.discrete.contraction import Contraction


def best_assignments(contraction: Contraction, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The log weights and rows of the k best states of the maximised variables; fewer if fewer are possible.

    Each step's table says exactly what is lost by not taking its best state. So each next-best assignment is an earlier
    one that departs from the best choice at one more step, later than its last departure (Lawler 1972).
    """
    log_best, tables = contraction.step_tables()
    cliques = contraction.cliques()
    steps = [(c, table) for c, table in zip(cliques, tables, strict=True) if contraction.maximised[c[-1]]][::-1]
    found: list[np.ndarray] = []
    log_weights = []
    # Entries: loss against the best, the found row that it departs from, the step, and the state taken there.
    waiting = [(0.0, -1, -1, 0)] if log_best > -np.inf else []
    while waiting and len(found) < k:
        loss, source, departure, state = heapq.heappop(waiting)
        row = (found[source] if found else contraction.row).copy()
        if found:
            row[steps[departure][0][-1]] = state
        for step in range(departure + 1, len(steps)):
            clique, table = steps[step]
            gaps = table[tuple(row[clique[:-1]])]
            row[clique[-1]] = best = gaps.argmax()
            for other, gap in enumerate(gaps.tolist()):
                if other != best and gap > -np.inf:
                    heapq.heappush(waiting, (loss - gap, len(found), step, other))
        found.append(row)
        log_weights.append(log_best - loss)
    return np.array(log_weights), np.array(found).reshape(len(found), len(contraction.row))
