"""Which further fits `compare` makes, on what rows, and that they reach the verdicts."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier

from pgmstudy import compare
from pgmstudy.datasets import load_wisconsin
from pgmstudy.evaluate import kl_divergence
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters
from pgmstudy.models import sinus_network

TRUTH = sinus_network()
EDGES = list(TRUTH.edges)


def training_tables(data, **settings):
    seen = []

    def spy(train):
        seen.append(train)
        return EDGES

    return compare(data, learners=[spy], **settings), seen


@pytest.mark.parametrize(
    ("n_rows", "settings", "n_fits"),
    [
        (100, {}, 11),
        (100, {"folds": 2}, 5),
        (19, {}, 6),
        (2001, {}, 6),
        (2001, {"truth": TRUTH}, 14),
        (50_001, {"truth": TRUTH}, 6),
        (100, {"truth": EDGES}, 11),
        (100, {"truth": TRUTH, "test": sample(TRUTH, 20)}, 1),
    ],
)
def test_further_fits_are_made_on_small_tables_only(n_rows, settings, n_fits):
    assert len(training_tables(sample(TRUTH, n_rows, seed=3), **settings)[1]) == n_fits


def test_a_second_split_keeps_groups_whole_and_groups_get_no_fresh_samples():
    data = sample(TRUTH, 120).assign(family=np.arange(120) // 4)
    _, seen = training_tables(data, groups="family", truth=TRUTH)
    assert len({frozenset(train.index) for train in seen}) == len(seen) == 11
    assert all((data["family"][train.index].value_counts() == 4).all() for train in seen)


def test_fresh_samples_are_like_the_table_and_give_the_error_of_kl():
    data = sample(TRUTH, 200, seed=1)
    result, seen = training_tables(data, truth=TRUTH)
    assert not any(one.equals(other) for place, one in enumerate(seen) for other in seen[:place])
    divergences = [kl_divergence(TRUTH, fit_parameters(EDGES, rows)).value for rows in seen[-8:]]
    assert result.ranking("kl_divergence")["stderr"].item() == pytest.approx(np.std(divergences, ddof=1), rel=1e-3)
    gaps = np.random.default_rng(0).random(data.shape) < 0.1
    assert all((rows.isna() == gaps).all(axis=None) for rows in training_tables(data.mask(gaps), truth=TRUTH)[1][-8:])


def test_finished_models_get_the_paired_t_test_because_the_second_split_scores_each_row_alike():
    other = fit_parameters([*EDGES[:2], ("Headache", "Nose")], sample(TRUTH, 500, seed=1))
    result = compare(sample(TRUTH, 150), "Flu", {"truth": TRUTH, "other": other})
    scores = result.pointwise["log_likelihood"]
    interval = stats.ttest_rel(scores["truth"], scores["other"]).confidence_interval()
    margin = result.margins[result.scores["metric"] == "log_likelihood"].iloc[1]
    assert margin == pytest.approx((interval.high - interval.low) / 2)


def test_with_groups_that_test_is_on_their_means():
    other = fit_parameters(EDGES, sample(TRUTH, 30, seed=1))
    data = sample(TRUTH, 60).rename_axis("family").reset_index()
    result = compare(pd.concat([data] * 3), "Flu", {"truth": TRUTH, "other": other}, groups="family")
    scores = result.pointwise["brier_score"][:60]
    gaps, row = scores["truth"] - scores["other"], result.scores.query("metric == 'brier_score'").index[1]
    assert result.scores["delta_stderr"][row] == pytest.approx(gaps.sem())
    assert result.margins[row] == pytest.approx(stats.t.ppf(0.975, 59) * gaps.sem())


def test_each_fit_has_its_own_luck_and_its_share_of_a_rare_class():
    seen = []

    class Spy(DummyClassifier):
        def fit(self, X, y):
            seen.append((self.random_state, len(y), np.unique(y, return_counts=True)[1].min()))
            return super().fit(X, y)

    compare(sample(TRUTH, 100).assign(y=["rare"] * 10 + ["usual"] * 90), "y", [Spy()])
    assert len({seed for seed, _, _ in seen}) == 11
    assert {n_rare for _, n_rows, n_rare in seen if n_rows < 100} == {8}


def test_a_learner_that_fails_only_in_further_fits_keeps_its_scores():
    calls = iter(range(100))

    def tiring(train):
        if next(calls) > 6:
            raise RuntimeError("out of licences")
        return EDGES

    result = compare(sample(TRUTH, 600), None, [tiring, "independent"], TRUTH)
    assert not result.failures
    assert (result.scores.query("learner == 'independent' and goal != 'cost'")["verdict"] == "worse").all()


def test_a_few_very_wrong_rows_do_not_hide_a_log_loss_six_times_as_large():
    result = compare(load_wisconsin(), "diagnosis", ["logistic_regression", "naive_bayes"])
    assert result.ranking("conditional_log_likelihood").loc["naive_bayes", "verdict"] == "worse"
