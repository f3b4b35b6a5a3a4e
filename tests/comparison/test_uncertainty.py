import numpy as np
import pytest
from scipy import stats

from pgmstudy.comparison.splits import assign_folds, assign_group_folds
from pgmstudy.comparison.uncertainty import held_out_spread
from pgmstudy.comparison.verdicts import judge


def verdicts(scores, fold_of):
    def spread_of(name, other):
        return held_out_spread(scores[name] - (0 if other is None else scores[other]), fold_of)

    return [row[7] for row in judge("log_likelihood", {name: row.mean() for name, row in scores.items()}, spread_of)]


def test_one_test_table_and_two_learners_is_the_paired_t_test():
    differences = np.random.default_rng(0).normal(size=30)
    spread = held_out_spread(differences, np.zeros(30, dtype=int))
    interval = stats.ttest_1samp(differences, 0).confidence_interval()
    assert spread.margin() == pytest.approx((interval.high - interval.low) / 2)


@pytest.mark.parametrize("n_learners", [2, 8])
def test_equally_good_learners_are_seldom_told_apart(n_learners):
    """Each learner predicts the class from a feature of its own, by counting. None of the features is any use."""
    rng, told_apart = np.random.default_rng(n_learners), 0
    for repeat in range(300):
        labels, features = rng.integers(0, 2, 100), rng.integers(0, 4, (n_learners, 100))
        fold_of, scores = assign_folds(100, 5, repeat, labels), {}
        for learner, feature in enumerate(features):
            by_fold = np.bincount(fold_of * 8 + feature * 2 + labels, minlength=40).reshape(5, 4, 2)
            training = 1 + by_fold.sum(axis=0) - by_fold
            scores[learner] = np.log(training / training.sum(axis=2, keepdims=True))[fold_of, feature, labels]
        told_apart += "worse" in verdicts(scores, fold_of)
    assert told_apart / 300 <= 0.05


def test_a_real_difference_is_found_and_rounding_is_not():
    base, fold_of = np.random.default_rng(0).normal(size=500), np.arange(500) % 5
    noise = np.random.default_rng(1).normal(0.1, 0.2, 500)
    scores = {"a": base, "same": base + 1e-15, "b": base - noise}
    assert verdicts(scores, fold_of) == ["best", "cannot be told apart", "worse"]


@pytest.mark.parametrize("seed", range(10))
def test_no_fold_is_empty_and_no_group_is_split(seed):
    rng = np.random.default_rng(seed)
    group_of = np.unique(rng.integers(0, 6 + seed, 80), return_inverse=True)[1]
    fold_of = assign_group_folds(group_of, 5, seed, rng.integers(-1, 3, 80))
    assert set(fold_of) == set(range(5)) and all(len(set(fold_of[group_of == g])) == 1 for g in set(group_of))
