"""Standard errors against closed forms and against simulated scores whose true variance is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from pgmstudy.comparison.curves import curve_table
from pgmstudy.comparison.splits import assign_folds, assign_group_folds, crossed_folds
from pgmstudy.comparison.trials import Outcome, Trial
from pgmstudy.comparison.uncertainty import Spread, held_out_spread, refit_spread
from pgmstudy.estimate import Estimate

FOLDS = np.arange(200) % 5
TWO_SPLITS = np.array([FOLDS, crossed_folds(FOLDS, 0)])


def test_one_test_table_and_two_learners_is_the_paired_t_test():
    differences = np.random.default_rng(0).normal(size=30)
    spread = held_out_spread(differences, np.zeros(30, dtype=int))
    interval = stats.ttest_1samp(differences, 0).confidence_interval()
    assert spread.margin() == pytest.approx((interval.high - interval.low) / 2)


def test_a_sum_of_variances_has_welchs_degrees_of_freedom():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=5), rng.normal(size=40)
    both = Spread(stats.sem(a) ** 2, 4).plus(Spread(stats.sem(b) ** 2, 39))
    assert both.degrees_of_freedom == pytest.approx(stats.ttest_ind(a, b, equal_var=False).df)


@pytest.mark.parametrize("instability", [0, 0.15, 1])
def test_two_splits_give_the_true_variance_whether_the_models_are_steady_or_not(instability):
    rng = np.random.default_rng(0)
    model_of = TWO_SPLITS + np.array([[0], [5]])
    scores = [rng.normal(size=200) + instability * rng.normal(size=10)[model_of] for _ in range(400)]
    estimated = np.mean([held_out_spread(each, TWO_SPLITS).variance for each in scores])
    assert estimated == pytest.approx(1 / 200 + instability**2 / 5, rel=0.08)


def test_one_split_takes_the_folds_variance_where_that_is_the_larger():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=200) + 3 * rng.normal(size=5)[FOLDS]
    spread = held_out_spread(scores, FOLDS)
    assert spread.stderr == pytest.approx(stats.sem(scores.reshape(40, 5).mean(axis=0)))
    assert 4 <= spread.degrees_of_freedom < 5


def test_copies_in_a_group_and_unscored_rows_add_no_certainty():
    scores = np.random.default_rng(0).normal(size=40)
    rows = np.append(np.repeat(scores, 3), np.full(9, np.nan))
    spread = held_out_spread(rows, np.zeros(129, dtype=int), np.arange(129) // 3)
    assert (spread.stderr, spread.degrees_of_freedom) == pytest.approx((stats.sem(scores), 39))


def test_a_model_that_differs_from_all_its_folds_models_is_not_taken_as_steady():
    assert refit_spread(np.zeros(5), 0.0).stderr == 0
    assert refit_spread(np.zeros(5), 1.0).variance == pytest.approx(4 / 5**0.5 / 6)


def test_a_curves_point_has_a_standard_error_and_a_95_percent_interval():
    rng = np.random.default_rng(0)
    rows, sizes = rng.normal(size=(3, 50)), [10.0, 14.0, 21.0]
    rows -= rows.mean(axis=1, keepdims=True)
    outcomes = {
        Trial("a", fold, 20): Outcome(
            rows={"log_likelihood": rows[fold]},
            positions=np.arange(50) + 50 * fold,
            values={"shd": Estimate(sizes[fold])},
        )
        for fold in range(3)
    }
    design = SimpleNamespace(group_of=None, fold_of=np.arange(150) // 50, as_sampled=lambda scores, _: scores)
    table = curve_table(design, outcomes).set_index("split").loc[["held_out", "model"]]
    errors = np.array([stats.sem(rows.ravel()), stats.sem(sizes)])
    np.testing.assert_allclose(table["stderr"], errors)
    for half in (table["upper"] - table["value"], table["value"] - table["lower"]):
        np.testing.assert_allclose(half, errors * stats.t.ppf(0.975, [149, 2]))


@pytest.mark.parametrize("seed", range(10))
def test_no_fold_is_empty_and_no_group_is_split(seed):
    rng = np.random.default_rng(seed)
    group_of, strata = np.unique(rng.integers(0, 6 + seed, 80), return_inverse=True)[1], rng.integers(-1, 3, 80)
    first = assign_group_folds(group_of, 5, seed, strata)
    for fold_of in (first, crossed_folds(first, seed, [strata], group_of)):
        assert set(fold_of) == set(range(5)) and all(len(set(fold_of[group_of == g])) == 1 for g in set(group_of))


def test_a_second_split_deals_out_each_fold_and_each_class():
    classes = np.repeat([0, 1], [95, 5])
    first = assign_folds(100, 5, 0, classes)
    second = crossed_folds(first, 0, [classes])
    assert np.ptp(np.bincount(first * 5 + second, minlength=25)) <= 2
    assert sorted(second[classes == 1]) == [0, 1, 2, 3, 4]
