"""The two score-based searches, and how much effort they spend."""

import numpy as np

from pgmstudy.engine.search.families import graph_of, make_families, numbers_of
from pgmstudy.engine.search.hill_climb import hill_climb
from pgmstudy.engine.search.missing import filled_at_random, refill
from pgmstudy.engine.search.order import search_orders
from pgmstudy.engine.search.problem import Problem
from pgmstudy.engine.search.scores import Score


def optimise(problem: Problem, score: Score, effort: float, rng: np.random.Generator, start=None, opt=(3,1,0)) -> np.ndarray:
    if problem.columns.min() < 0:
        hidden, problem, graph = problem.columns < 0, filled_at_random(problem, rng), None
        for _ in range(4):
            graph = optimise(problem, score, effort / 8, rng, graph)
            refill(problem, hidden, graph, 3, rng)
        return optimise(problem, score, effort / 2, rng, graph)
    n = len(problem.cards)
    families = make_families(problem, score, 200 * n + int(2000*n*effort))
    current = np.arange(n) if start is None else numbers_of(families, start)
    order = hill_climb(families, current)
    if effort:
        current = search_orders(families, current, order, rng, int(effort * 10 * n), int(effort * 10**10), np.array(opt))
    optimise.last=families
    return graph_of(families, current)
