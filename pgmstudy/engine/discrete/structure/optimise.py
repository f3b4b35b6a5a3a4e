"""The score-based searches on a table of states, which may be long or have missing cells."""

from dataclasses import replace

import numpy as np

from pgmstudy.engine.discrete.structure.missing import filled_at_random, in_pieces, refill
from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.engine.search.maximise import Budget, maximise

PILOT_ROWS = 50_000  # a table over twice as long has its gaps modelled on a sample of this size
_SEARCHED_SHARE = 0.4  # of those rows are searched first, since fewer let the same work try more graphs
_LEAST_SHARE_AFTER_PILOT = 0.1  # of the effort
_LEAST_WORK, _MOST_WORK = 5e7, 5e9
_WORK_PER_PAIR_AND_ROW = 20
_EM_CELLS = 10**7  # cells times rounds, between 4 and 9 rounds


def optimise(
    problem: Problem, score: Score, effort: float, rng: np.random.Generator, start: np.ndarray | None = None
) -> np.ndarray:
    """Climb from `start`, or from the required edges; then, given any `effort`, search over orderings."""
    problem = problem.quickest_to_count()
    share_after_pilot = float(np.clip(PILOT_ROWS / problem.n_rows, _LEAST_SHARE_AFTER_PILOT, 0.5))
    if not problem.is_complete:
        problem, start = completed(problem, score, effort, rng)
        effort *= share_after_pilot
    elif effort and _needs_pilot(problem) and start is None:
        start = optimise(problem.at_most(round(_SEARCHED_SHARE * PILOT_ROWS), rng), score, effort, rng)
        effort *= share_after_pilot
    scorer = problem.scorer(score, problem.largest_searched_table)
    n, n_rows = scorer.columns.shape
    work = float(np.clip(_WORK_PER_PAIR_AND_ROW * n * n * max(n_rows, 5_000), _LEAST_WORK, _MOST_WORK))
    varying = replace(problem, allowed=problem.allowed & problem.varies & problem.varies[:, None])
    return maximise(scorer, varying, Budget(effort, work, n_rows + 5_000), rng, start)


def completed(problem: Problem, score: Score, effort: float, rng: np.random.Generator) -> tuple[Problem, np.ndarray]:
    """Structural EM: the table with its missing cells drawn from a graph that was learned by turns, and that graph."""
    problem = in_pieces(problem)
    filled = filled_at_random(problem, rng)
    hidden = problem.columns < 0
    if _needs_pilot(problem):
        pilot, graph = completed(problem.at_most(PILOT_ROWS, rng), score, effort, rng)
        refill(filled, hidden, graph, 4, rng, pilot)
        return filled, graph
    graph, n_rounds = problem.required, min(max(_EM_CELLS // hidden.size, 4), 9)
    for left in range(n_rounds, 0, -1):
        # Drawn cells bear out the graph that they came from. Graphs with edges to spare commit to less, early on.
        is_early = left > n_rounds // 3 and score.name != "aic"
        start = graph if effort else None
        graph = optimise(filled, Score("lenient") if is_early else score, effort / (1.5 * n_rounds), rng, start)
        for _ in range(2):
            refill(filled, hidden, graph, 1, rng)
    return filled, graph


def _needs_pilot(problem: Problem) -> bool:
    return min(problem.n_rows, problem.n_cases) > 2 * PILOT_ROWS
