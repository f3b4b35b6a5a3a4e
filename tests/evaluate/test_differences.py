import numpy as np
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
    assert gap.value / gap.stderr == pytest.approx(stats.ttest_rel(first.pointwise, second.pointwise).statistic)
    assert gap.interval(0.9) == pytest.approx(stats.norm.interval(0.9, gap.value, gap.stderr))
    with pytest.raises(DataError, match="same order"):
        paired_difference(first, log_likelihood(truth, rows[::-1]))
    with pytest.raises(DataError, match="units"):
        paired_difference(first, log_likelihood(truth, rows, base=2))


def test_groups_match_the_cluster_robust_error():
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=200)
    first, second = rng.normal(size=12)[groups] + rng.normal(size=200), rng.normal(size=200)
    peer = sm.OLS(first - second, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert paired_difference(first, second, groups=groups).stderr == pytest.approx(peer.bse[0])


def test_a_row_without_one_score_is_left_out():
    assert paired_difference([1, np.nan, 5], [0, 9, 2]).value == 2


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [([1, 2], [1], "lengths"), ([np.inf, 1], [np.inf, 0], "infinite"), (Estimate(1.0), [1], "each row")],
)
def test_what_cannot_be_paired_is_refused(first, second, cause):
    with pytest.raises(DataError, match=cause):
        paired_difference(first, second)


def test_a_level_in_percent_is_refused():
    with pytest.raises(PgmStudyError, match="between 0 and 1"):
        Estimate(1.0, 0.1).interval(95)
