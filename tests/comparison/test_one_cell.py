"""No single cell decides a comparison, and a wide table makes no learner sure of noise."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmstudy import PgmStudyWarning, compare
from pgmstudy.evaluate import conditional_log_likelihood, log_likelihood
from pgmstudy.infer import posterior
from pgmstudy.learn import fit_parameters, learn_network
from pgmstudy.tables.suspects import suspect_cells

LEARNERS = ["independent", "order", "regression_network", "dense_network"]


def linked(n=300, seed=0):
    rows = np.random.default_rng(seed).normal(size=(n, 3)).cumsum(axis=1)
    return pd.DataFrame(rows, columns=["z", "w", "y"])


@pytest.mark.parametrize("typed", [99999, -250])
def test_a_typing_error_is_named_and_changes_no_ranking(typed):
    mistyped = linked()
    mistyped.loc[7, "w"] = typed
    clean, found = (compare(rows, target="w", learners=LEARNERS) for rows in (linked(), mistyped))
    for metric in ("log_density", "squared_error"):
        values = found.ranking(metric)["value"][LEARNERS]
        assert values.tolist() == pytest.approx(clean.ranking(metric)["value"][LEARNERS].tolist(), abs=0.08)
    (named,) = [own for own in found.notes if own.kind == "suspect_cells"]
    assert named.columns == ("w",)
    assert f"{typed} in data row 8 (index 7)" in named


def test_a_typing_error_in_a_test_table_is_named_too():
    rows = linked().assign(grade=np.arange(300) % 5)
    mistyped = rows[200:].copy()
    mistyped.loc[207, ["w", "grade"]] = 99999
    clean, found = (compare(rows[:200], "y", LEARNERS, test=test) for test in (rows[200:], mistyped))
    best = [result.ranking("squared_error").loc["dense_network", "value"] for result in (clean, found)]
    assert best[1] == pytest.approx(best[0], abs=0.05)
    assert sum("99999 in test row 8 (index 207)" in own for own in found.notes) == 2


def test_a_typing_error_in_a_rating_is_no_state():
    ratings = pd.DataFrame({"stars": [1, 2, 3, 4, 5] * 20 + [55], "children": [0, 1, 2, 3] * 25 + [10]})
    with pytest.warns(PgmStudyWarning, match="'stars' has 55 in data row 101"):
        model = fit_parameters([], ratings)
    assert model.states == {"stars": [1, 2, 3, 4, 5], "children": [0, 1, 2, 3, 10]}


def test_a_suspect_cell_is_left_out_of_a_fit_unless_its_column_is_declared():
    rows = linked()[["w"]]
    rows.loc[7, "w"] = 3000
    with pytest.warns(PgmStudyWarning, match="typing error"):
        model = fit_parameters([], rows, transform=False)
    assert posterior(model, "w")["mean"] == pytest.approx(rows["w"].drop(7).mean())
    declared = fit_parameters([], rows, transform=False, numeric="w")
    assert posterior(declared, "w")["mean"] == pytest.approx(rows["w"].mean())


@pytest.mark.parametrize("spread", [stats.norm(), stats.expon(), stats.lognorm(2), stats.t(3), stats.pareto(1)])
def test_a_heavy_tail_is_seldom_suspected(spread):
    columns = spread.rvs((200, 500), np.random.default_rng(0))
    assert np.mean([len(suspect_cells(column)) > 0 for column in columns]) <= 0.04


def test_short_normal_columns_have_no_suspects():
    assert not any(len(suspect_cells(column)) for column in np.random.default_rng(0).normal(size=(1000, 20)))


def test_a_number_that_three_cases_share_is_no_suspect():
    numbers = np.append(linked()["z"], [500, 500, -900])
    assert suspect_cells(numbers).tolist() == [300, 301, 302]
    assert suspect_cells(numbers, np.append(np.ones(300), [1, 2, 1])).tolist() == [302]


def test_a_row_that_breaks_a_close_relation_does_not_set_its_spread():
    def close(seed):
        rows = linked(seed=seed)
        return rows.assign(w=rows["z"] + 0.01 * (rows["w"] - rows["z"]))[["z", "w"]]

    mistyped = close(0)
    mistyped.loc[mistyped["w"].idxmax(), "w"] *= -1
    clean, found = (log_likelihood(learn_network(rows, "dense_network"), close(1)) for rows in (close(0), mistyped))
    assert found.value == pytest.approx(clean.value, abs=0.05)


def test_one_row_costs_a_predictor_at_most_what_a_slip_does():
    rows = linked().assign(ill=lambda rows: np.where(rows["z"] + 0.3 * rows["y"] > 0, "yes", "no"))
    test = rows.head(20).copy()
    test.loc[0, ["z", "ill"]] = 1e4, "no"
    result = compare(rows, target="ill", test=test, learners=["spline_network"], numeric="z")
    assert result.pointwise["conditional_log_likelihood"].min(axis=None) == pytest.approx(np.log(1e-6))


@pytest.mark.parametrize("learner", ["regression_network", "dense_network", "spline_network", "boosted_network"])
@pytest.mark.parametrize("seed", [1, 2, 4])
def test_noise_that_is_wider_than_long_predicts_nothing(learner, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(320, 45))).add_prefix("x").assign(y=rng.integers(2, size=320))
    model = learn_network(rows[:20], learner, "y")
    assert conditional_log_likelihood(model, rows[20:], "y").value > -0.85
