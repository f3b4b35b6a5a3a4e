import itertools

import numpy as np
import pytest
from scipy import stats

from pgmstudy.engine.gaussian.structure.dependence import WilksTest
from pgmstudy.engine.gaussian.structure.moments import features_of, moments_of
from pgmstudy.engine.gaussian.structure.optimise import expected_moments, optimise
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.engine.gaussian.structure.scores import Penalty, make_scorer
from pgmstudy.engine.search.scorer import SCALE, sweep
from pgmstudy.learn.pc import p_value

N = 400
BIC = Penalty(sparse=False)


def problem_of(columns, cards, intervened=None):
    free = ~np.eye(len(cards), dtype=bool)
    return ValueProblem(free, np.zeros_like(free), len(cards), np.array(columns, float), np.array(cards), intervened)


def scorer_of(problem, with_strata=False):
    return make_scorer(problem, moments_of(problem, features_of(problem)), BIC, problem if with_strata else None)


def swept(scorer, child, parents):
    scores = np.empty(len(scorer.penalties), np.int64)
    wanted = ~np.isin(np.arange(len(scores)), [child, *parents])
    sweep(scorer, child, np.array(parents, np.int64), wanted, scores)
    return scores / SCALE


def least_squares(responses, predictors):
    """The log-likelihood without its constant."""
    design, responses = np.column_stack([np.ones(len(responses)), *predictors]), responses.reshape(len(responses), -1)
    residuals = responses - design @ np.linalg.lstsq(design, responses)[0]
    return -len(responses) / 2 * np.linalg.slogdet(residuals.T @ residuals / len(responses))[1]


def test_scores_are_those_of_least_squares_on_indicators():
    rng = np.random.default_rng(0)
    x, y, group = *rng.normal(size=(2, N)), rng.integers(3, size=N)
    columns = [x + group / 2, y + x, group, (x + rng.normal(size=N) * 2 > 0)]
    features = [columns[0][:, None], columns[1][:, None], np.eye(3)[group][:, 1:], columns[3][:, None] * 1.0]
    scorer = scorer_of(problem_of(columns, [0, 0, 3, 2]))
    for child, further, *rest in itertools.permutations(range(4)):
        for parents in ([], rest[:1], rest):
            scores = swept(scorer, child, parents)
            for place, family in ((child, parents), (further, [*parents, further])):
                size = features[child].shape[1] * sum(features[v].shape[1] for v in family)
                expected = least_squares(features[child], [features[v] for v in family]) - size * np.log(N) / 2
                assert scores[place] == pytest.approx(expected, abs=0.005)


def test_strata_score_a_regression_in_each_on_the_rows_that_did_not_set_it():
    rng = np.random.default_rng(1)
    x, group, is_set = rng.normal(size=N), rng.integers(2, size=N), np.arange(N) < 100
    y = np.where(is_set, 9, np.where(group, x, -x) + rng.uniform(-1, 1, N) * (1 + group))
    scorer = scorer_of(problem_of([x, group, y], [0, 2, 0], np.outer([False, False, True], is_set)), True)
    fit = sum(least_squares(y[rows], [x[rows]]) for rows in (~is_set & (group == 0), ~is_set & (group == 1)))
    expected = pytest.approx(fit - 4 * np.log(N) / 2, abs=1.01)  # their gain is rounded down to whole nats
    assert [swept(scorer, 2, [0, 1])[2], swept(scorer, 2, [0])[1], swept(scorer, 2, [1])[0]] == [expected] * 3


def test_heavy_tails_are_not_taken_for_different_variances():
    rng, n_false = np.random.default_rng(2), 0
    for _ in range(100):
        scores = swept(scorer_of(problem_of([rng.standard_t(2, N), rng.integers(2, size=N)], [0, 2]), True), 0, [])
        n_false += scores[1] > scores[0]
    assert n_false <= 12


def test_two_rare_states_in_one_row_earn_no_edge():
    once = np.arange(2000) == 0
    scores = swept(scorer_of(problem_of([once, once], [2, 2])), 0, [])
    assert scores[1] < scores[0]


def test_the_order_search_finds_the_best_of_all_graphs():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        problem = problem_of(
            (rng.normal(size=(5, 5)) * (rng.random((5, 5)) < 0.4) + np.eye(5)) @ rng.normal(size=(5, N)), [0] * 5
        )
        scorer = scorer_of(problem)
        subsets = [set(each) for size in range(5) for each in itertools.combinations(range(5), size)]
        local = [[(own, swept(scorer, v, list(own))[v]) for own in subsets if v not in own] for v in range(5)]
        best = max(
            sum(max(score for own, score in local[v] if own <= set(order[:place])) for place, v in enumerate(order))
            for order in itertools.permutations(range(5))
        )
        graph = optimise(problem, BIC, 1, rng)
        assert sum(swept(scorer, v, np.flatnonzero(graph[:, v]))[v] for v in range(5)) == pytest.approx(best)


def test_em_reaches_the_closed_form_for_one_column_with_gaps():
    """Anderson (1957): the regression from the complete rows, and x's moments from all."""
    rng = np.random.default_rng(3)
    x = rng.normal(size=2000)
    y, seen = x + rng.normal(size=2000), x < 0.8
    slope, intercept = np.polyfit(x[seen], y[seen], 1)
    noise = np.var(y[seen] - slope * x[seen])
    moments = expected_moments(problem_of([x, np.where(seen, y, np.nan)], [0, 0]), rng)
    assert moments.means[0, 1] == pytest.approx(intercept + slope * x.mean(), abs=0.02)
    assert moments.covariances[0, 1] == pytest.approx([slope * x.var(), slope**2 * x.var() + noise], rel=0.04)


def test_the_test_agrees_with_pearsons_and_with_the_analysis_of_variance():
    rng = np.random.default_rng(4)
    z, group = rng.normal(size=60), rng.integers(3, size=60)
    x, y = z + rng.normal(size=(2, 60)) + group / 2
    problem = problem_of([x, y, z, group], [0, 0, 0, 3])
    test = WilksTest(problem, expected_moments(problem, rng))
    r = stats.pearsonr(*(own - np.polyval(np.polyfit(z, own, 1), z) for own in (x, y))).statistic
    partial = 2 * stats.t.sf(abs(r) * np.sqrt(57 / (1 - r**2)), 57)
    assert p_value(*test.statistic(0, 1, (2,))[:2]) == pytest.approx(partial, rel=0.005)
    between = stats.f_oneway(*(x[group == state] for state in range(3))).pvalue
    assert p_value(*test.statistic(0, 3, ())[:2]) == pytest.approx(between, rel=0.005)
