"""The searches on a table with measurements, which may be long or have missing cells."""

import math
from dataclasses import replace

import numpy as np

from pgmstudy.engine.cases import at_rows, rows_of_cases
from pgmstudy.engine.gaussian.structure.moments import Moments, features_of, independent_model, moments_of
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.engine.gaussian.structure.scores import Penalty, RegressionScorer, make_scorer
from pgmstudy.engine.gaussian.structure.shapes import Shapes, find_shapes
from pgmstudy.engine.search.maximise import Budget, maximise

_WORK_PER_PAIR, _LEAST_WORK, _MOST_WORK = 4e4, 2e7, 4e10
_LEAST_FAMILY_WORK = 2_000
_SHAPE_ROUNDS = 3
_EM_ROWS, _EM_ROUNDS = 20_000, 10
_EM_TOLERANCE = 0.2  # in standard errors of a covariance
_STRATA_ROWS, _FEWEST_STRATA_ROWS = 5_000, 30
_STRATA_PAIR_ROWS = 5e6  # measurements x variables x rows, so that a wide table has a smaller sample or none


def straight_graph(problem: ValueProblem, effort: float, rng: np.random.Generator) -> np.ndarray:
    """Without curves or strata."""
    return _maximise(problem, make_scorer(problem, expected_moments(problem, rng), Penalty()), effort, rng)


def optimise(problem: ValueProblem, penalty: Penalty, effort: float, rng: np.random.Generator) -> np.ndarray:
    """Climb from the required edges; then, given any `effort`, search over orderings, and look for curves."""
    return _graph_and_shapes(problem, penalty, effort, rng)[0]


def with_settled_shapes(
    problem: ValueProblem, penalty: Penalty, effort: float, rng: np.random.Generator
) -> ValueProblem:
    """For resamples, whose repeated rows would show curves by chance. Each term must still pay for itself in them."""
    return replace(problem, terms=_graph_and_shapes(problem, penalty, effort, rng)[1].terms)


def _graph_and_shapes(
    problem: ValueProblem, penalty: Penalty, effort: float, rng: np.random.Generator
) -> tuple[np.ndarray, Shapes]:
    """Strata refine the first graph. They come before curves, which could mimic a mixture of groups."""
    shapes = Shapes.none() if problem.terms is None else Shapes(problem.terms)
    moments = expected_moments(shapes.added_to(problem), rng)
    scorer = make_scorer(problem, moments, penalty, shapes=shapes)
    graph = _maximise(problem, scorer, effort, rng, shapes.with_products_in(problem.required, problem.required))
    if (sample := strata_sample(problem, rng)) is not None:
        graph = _maximise(problem, make_scorer(problem, moments, penalty, sample, shapes), effort, rng, graph)
    for _ in range(_SHAPE_ROUNDS if effort and problem.terms is None else 0):
        if len(found := find_shapes(problem, graph, shapes, rng)) == len(shapes):
            break
        shapes = found
        scorer = make_scorer(problem, expected_moments(shapes.added_to(problem), rng), penalty, sample, shapes)
        graph = _maximise(problem, scorer, effort / 2, rng, shapes.with_products_in(graph, problem.required))
    return graph, shapes


def shapes_in(problem: ValueProblem, graph: np.ndarray, rng: np.random.Generator) -> Shapes:
    """The curves and products that the regressions of this graph need."""
    within = replace(problem, allowed=graph)
    return find_shapes(within, graph, find_shapes(within, graph, Shapes.none(), rng), rng)


def expected_moments(problem: ValueProblem, rng: np.random.Generator) -> Moments:
    """With missing cells, by structural EM (Friedman 1997)."""
    features = features_of(problem)
    if not problem.hidden.any():
        return moments_of(problem, features)
    pilot = problem if problem.n_rows <= _EM_ROWS else problem.at_most(_EM_ROWS, rng)
    model = independent_model(pilot, features)
    for _ in range(_EM_ROUNDS):
        moments = moments_of(pilot, features, model)
        change = np.abs(moments.covariances - model[0].covariances).max(initial=0)
        if change * math.sqrt(pilot.n_cases) < _EM_TOLERANCE:
            return moments if pilot is problem else moments_of(problem, features, model)
        # Expected cells bear out the graph that they came from, and one with edges to spare commits to less.
        model = moments, _maximise(pilot, make_scorer(pilot, moments, Penalty("aic")), 0, rng)
    return moments_of(problem, features, model)


def _maximise(
    problem: ValueProblem,
    scorer: RegressionScorer,
    effort: float,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
) -> np.ndarray:
    work = float(np.clip(_WORK_PER_PAIR * len(problem.cards) ** 2, _LEAST_WORK, _MOST_WORK))
    varying = replace(problem, allowed=problem.allowed & problem.varies & problem.varies[:, None])
    return maximise(scorer, varying, Budget(effort, work, _LEAST_FAMILY_WORK), rng, start)


def strata_sample(problem: ValueProblem, rng: np.random.Generator) -> ValueProblem | None:
    """Some of the complete cases, a row for each. None if strata cannot be judged."""
    n_measurements = int(problem.is_measurement.sum())
    if not n_measurements or not problem.cards.any():
        return None
    complete = ~problem.hidden[problem.varies].any(axis=0)
    n_complete = round(problem.n_cases_where(complete))
    size = min(n_complete, _STRATA_ROWS, int(_STRATA_PAIR_ROWS / n_measurements / len(problem.cards)))
    if size < _FEWEST_STRATA_ROWS:
        return None
    drawn = np.sort(rng.choice(n_complete, size, replace=False))
    picks = rows_of_cases(at_rows(problem.weights, complete), drawn)
    sample = problem.rows(np.flatnonzero(complete)[picks])
    return replace(sample, columns=np.nan_to_num(sample.columns), weights=None)  # A constant may still have gaps.
