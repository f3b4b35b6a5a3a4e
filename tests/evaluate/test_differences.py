import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from pgmstudy import DataError, Estimate, PgmStudyError
from pgmstudy.evaluate import log_likelihood, paired_difference
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters
from pgmstudy.models import sinus_network


def test_two_scores_match_the_paired_t_test():
    truth = sinus_network()
    rows = sample(truth, 300, seed=0)
    first, second = log_likelihood(truth, rows), log_likelihood(fit_parameters([], rows), rows)
    gap = paired_difference(first, second)
    assert gap.value == pytest.approx(first.value - second.value) and gap.unit == "nats"
    peer = stats.ttest_rel(first.pointwise, second.pointwise)
    assert gap.value / gap.stderr == pytest.approx(peer.statistic)
    assert gap.interval(0.9) == pytest.approx(tuple(peer.confidence_interval(0.9)))
    with pytest.raises(DataError, match="same order"):
        paired_difference(first, log_likelihood(truth, rows[::-1]))
    with pytest.raises(DataError, match="units"):
        paired_difference(first, log_likelihood(truth, rows, base=2))


def test_groups_match_the_cluster_robust_error():
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=200)
    first, second = rng.normal(size=12)[groups] + rng.normal(size=200), rng.normal(size=200)
    peer = sm.OLS(first - second, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    gap = paired_difference(first, second, groups=groups)
    assert gap.stderr == pytest.approx(peer.bse[0]) and gap.interval() == pytest.approx(peer.conf_int()[0])


def test_a_row_without_one_score_is_left_out():
    assert paired_difference([1, np.nan, 5], [0, 9, 2]).value == 2


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ([1, 2], [1], "lengths"),
        ([np.inf, 1], [np.inf, 0], "infinite"),
        (Estimate(1.0), [1], "each row"),
        (pd.Series({"a": 1, "b": 5}), pd.Series({"b": 5, "a": 1}), "same order"),
        (1.0, 2.0, "each row"),
        ([[1, 2]], [[1, 2]], "each row"),
        ([np.nan, 1], [0, np.nan], "No row"),
    ],
)
def test_what_cannot_be_paired_is_refused(first, second, cause):
    with pytest.raises(DataError, match=cause):
        paired_difference(first, second)


def test_a_level_in_percent_is_refused():
    with pytest.raises(PgmStudyError, match="between 0 and 1"):
        Estimate(1.0, 0.1).interval(95)


def test_an_interval_without_rows_is_normal():
    assert Estimate(1.0, 0.1).interval() == pytest.approx(stats.norm.interval(0.95, 1, 0.1))


def test_a_verdict_needs_the_whole_interval_on_one_side():
    gap = Estimate(2, stderr=1)
    assert (gap.verdict(), gap.verdict(level=0.99)) == ("higher", "a tie")
    assert paired_difference([0, 0], [1, 3]).verdict() == "a tie"  # -2 ± 1, but from two rows
    assert paired_difference([0] * 6, [1, 3] * 3).verdict() == "lower"
    assert paired_difference([5], [0]).verdict() == paired_difference([1, 2], [1, 2]).verdict() == "a tie"
    assert paired_difference([float("-inf"), 1], [0, 0]).verdict() == "lower"
