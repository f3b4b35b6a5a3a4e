"""Each part of the rule, on scores made up so that only that part can give the right verdict."""

import numpy as np
import pytest
from scipy import stats

from pgmstudy.comparison.evidence import FromModels, FromRows
from pgmstudy.comparison.metrics import AHEAD, BEST, UNDECIDED, WORSE
from pgmstudy.comparison.splits import assign_folds, crossed_folds
from pgmstudy.comparison.verdicts import judge

N = 500
FOLDS, TEST_TABLE = np.arange(N) % 5, np.zeros(N, dtype=int)


def judged(losses, fold_of=FOLDS, second=None, yardsticks=()):
    evidence = FromRows(losses, fold_of, None, second or {}, crossed_folds(fold_of, 0) if second else None)
    rows = judge("brier_score", {name: np.nanmean(row) for name, row in losses.items()}, evidence, yardsticks)
    return checked(rows)


def checked(rows):
    for *_, delta, _, verdict, margin in rows:
        assert not margin < 0
        assert not np.isfinite(delta) or (verdict in (WORSE, AHEAD)) == (abs(delta) > margin and abs(delta) > 1e-10)
    return {row[0]: row[7] for row in rows}


def noise(seed, t=0.0):
    """Losses whose mean is t standard errors above 0, and the same in every fold."""
    values = np.random.default_rng(seed).normal(size=(N // 5, 5))
    return stats.zscore(values, axis=0).ravel() + t / (N - 1) ** 0.5


@pytest.mark.parametrize(("n_learners", "splits"), [(2, 1), (2, 2), (6, 2)])
def test_one_of_equally_good_learners_is_seldom_called_worse(n_learners, splits):
    """Each learner predicts the class from a feature of its own, by counting. None of the features is any use."""
    rng, called_worse = np.random.default_rng(n_learners), []

    def losses(feature, labels, fold_of):
        by_fold = np.bincount(fold_of * 8 + feature * 2 + labels, minlength=40).reshape(5, 4, 2)
        training = 1 + by_fold.sum(axis=0) - by_fold
        return -np.log(training / training.sum(axis=2, keepdims=True))[fold_of, feature, labels]

    for repeat in range(300 // n_learners):
        labels, features = rng.integers(0, 2, 100), rng.integers(0, 4, (n_learners, 100))
        fold_of = assign_folds(100, 5, repeat, labels)
        first, second = (
            {name: losses(feature, labels, folds) for name, feature in enumerate(features)}
            for folds in (fold_of, crossed_folds(fold_of, 0))
        )
        called_worse += [each == WORSE for each in judged(first, fold_of, second if splits == 2 else None).values()]
    assert np.mean(called_worse) <= 0.05


def test_a_real_difference_is_found_and_rounding_is_not():
    base = noise(0)
    losses = {"a": base, "same": base + 1e-15, "copy": base, "b": base + noise(1, 5)}
    assert judged(losses) == {"a": BEST, "same": UNDECIDED, "copy": UNDECIDED, "b": WORSE}


@pytest.mark.parametrize(("n_rivals", "critical"), [(1, 1.96), (2, 1.96), (5, 2.33), (14, 2.70)])
def test_the_margin_allows_for_each_rival_and_not_for_each_pair(n_rivals, critical):
    others = {f"far {number}": noise(number + 1, 50) for number in range(n_rivals - 1)}
    for t, verdict in ((critical - 0.03, UNDECIDED), (critical + 0.03, WORSE)):
        losses = {"a": np.zeros(N), "b": noise(0, t), "yardstick": np.ones(N), **others}
        assert judged(losses, TEST_TABLE, yardsticks=["yardstick"])["b"] == verdict


def test_a_lead_needs_more_room_until_a_second_split_shows_the_models_steady():
    losses = {"a": np.zeros(N), "b": noise(0, 2.15)}
    assert judged(losses)["b"] == UNDECIDED
    assert judged(losses, second=losses)["b"] == WORSE
    assert judged(losses, second={"a": losses["a"]})["b"] == UNDECIDED


def test_folds_that_agreed_by_luck_are_found_out_by_the_second_split():
    losses = {"a": np.zeros(N), "b": noise(0, 3.5)}
    second = losses | {"b": noise(0) + np.array([-1, -0.5, 0, 0.1, 0.2])[crossed_folds(FOLDS, 0)]}
    assert judged(losses)["b"] == WORSE
    assert judged(losses, second=second)["b"] == UNDECIDED


def test_a_noisy_leader_does_not_shield_a_learner_that_another_beats():
    steady = noise(0, 0.5)
    losses = {"leader": np.zeros(N), "steady": steady, "behind": steady + 0.1 * noise(1, 5)}
    assert judged(losses) == {"leader": BEST, "steady": UNDECIDED, "behind": WORSE}


DISASTERS = {
    "a row in each fold": np.append([1e2, 1e3, 1e4, 1e5, 1e6], np.zeros(N - 5)),
    "two folds": np.array([0, 0, 0, 5, 50])[FOLDS],
    "most rows of a fold": (FOLDS == 0) * np.random.default_rng(0).exponential(100, N),
}


@pytest.mark.parametrize("splits", [1, 2])
@pytest.mark.parametrize("disaster", DISASTERS)
def test_a_disaster_neither_saves_a_learner_nor_alone_condemns_it(disaster, splits):
    for t, verdict in ((7, WORSE), (0, UNDECIDED)):
        losses = {"a": np.zeros(N), "b": noise(0, t) + DISASTERS[disaster]}
        second = losses | {"b": noise(0, t)} if splits == 2 else None
        assert judged(losses, second=second)["b"] == verdict


def test_a_yardstick_may_be_ahead_but_makes_no_learner_worse():
    losses = {"a": np.zeros(N), "b": noise(0, 1), "ahead": noise(1, -9), "close": noise(2, -1), "behind": noise(3, 9)}
    found = judged(losses, yardsticks=["ahead", "close", "behind"])
    assert found == {"a": BEST, "b": UNDECIDED, "ahead": AHEAD, "close": UNDECIDED, "behind": WORSE}


@pytest.mark.filterwarnings("error")
def test_infinite_and_unscored_rows():
    gaps = np.where((FOLDS == 2) | (np.arange(N) < 20), np.nan, 0)
    infinite = np.append(np.zeros(N - 1), np.inf)
    losses = {"a": gaps, "close": gaps + noise(0, 1), "behind": gaps + noise(1, 9), "zero": infinite}
    second = losses | {"behind": losses["behind"] + infinite}
    assert judged(losses, second=second) == {"a": BEST, "close": UNDECIDED, "behind": WORSE, "zero": WORSE}
    assert judged({"a": infinite, "b": infinite}) == {"a": UNDECIDED, "b": UNDECIDED}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("by_fold", "fresh", "verdict"),
    [
        ([0, 9, 2, 7, 1], [3, 5, 0, 6, 1, 4, 0, 8], WORSE),  # behind on average, though by under two deviations
        ([3, 3, 3, 3, 3], [3, -2, 1, 0, -4, 2, 0, 1], UNDECIDED),  # the folds share the table's luck
        ([3, 3, 3, 3, 3], [-3, -3, -3, -3, -3, -3, -3, -3], UNDECIDED),
        ([0, 9, 2, 7, 1], [3, 2, 2, 3, 2, 3, 2, 300], WORSE),
        ([0, 9, 2, 7, 1], [3, 2, 2, 3, 2, 3, 2, np.inf], WORSE),
        ([3, 3, 3, 3, 3], None, WORSE),
        ([0, 9, 2, 7, 1], None, UNDECIDED),
        ([3], None, WORSE),  # a test table
    ],
)
def test_an_exact_gap_is_judged_by_whether_it_would_hold_on_other_data(by_fold, fresh, verdict):
    losses, folds = {"a": 0.0, "b": 3.0}, {"a": np.zeros(len(by_fold)), "b": np.array(by_fold)}
    evidence = FromModels(losses, folds, {"a": np.zeros(8), "b": np.array(fresh)} if fresh else {})
    assert checked(judge("shd", losses, evidence))["b"] == verdict


def test_a_monte_carlo_estimate_keeps_its_own_error():
    losses = {"a": 0.0, "b": 3.0}
    evidence = FromModels(losses, {"a": np.zeros(1), "b": np.full(1, 3)}, sampling_errors={"a": 3, "b": 4})
    row = judge("kl_divergence", losses, evidence)[1]
    assert row[4:8] == (4, 3, 5, UNDECIDED)
