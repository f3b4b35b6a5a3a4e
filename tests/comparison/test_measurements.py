import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge

from pgmstudy import DataError, compare, load_comparison, load_network
from pgmstudy.evaluate import kl_divergence, log_likelihood
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters

LEARNERS = ["independent", "order", "tuned", "latent_classes", "regression_network", "dense_network"]


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    age, group = rng.integers(20, 70, n), rng.choice(["a", "b"], n)
    pay = np.maximum(age / 10 + 2 * (group == "a") + rng.normal(size=n) - 4, 0).round(1)
    return pd.DataFrame({"age": age, "group": group, "pay": pay})


@pytest.fixture(scope="module")
def numeric():
    return compare(people(2400), "pay", folds=2, extra_learners={"ridge": Ridge()})


def test_every_learners_density_sums_to_one_over_the_cells():
    cells = pd.MultiIndex.from_product([range(-40, 140), ["a", "b"], np.arange(-40, 150) / 10], names=list(people(1)))
    result = compare(people(400), "pay", LEARNERS, test=cells.to_frame(index=False))
    assert (np.exp(result.pointwise["log_density"]).sum() * 0.1).to_numpy() == pytest.approx(1, abs=2e-3)
    given = np.exp(result.pointwise["conditional_log_density"]).set_axis(cells).loc[45, "a"]
    assert (given.sum() * 0.1).to_numpy() == pytest.approx(1, abs=2e-3)


def test_a_change_of_units_moves_every_learner_alike():
    data = people(300)
    scores = [
        compare(each, learners=LEARNERS, folds=2).ranking("log_density")["value"]
        for each in (data, data.assign(age=data["age"] * 365.25 + 1e4, pay=data["pay"] / 1000))
    ]
    assert (scores[1] - scores[0]).to_numpy() == pytest.approx(np.log(1000 / 365.25), abs=1e-4)


def test_a_copied_column_earns_no_more_than_certainty():
    data = people(600)[["age"]].assign(again=lambda rows: rows["age"])
    sharp = fit_parameters([("age", "again")], data, local="regressions", transform=False)
    sharp.get_cpds("again").std = 1e-9
    values = compare(data, learners=[*LEARNERS, sharp], folds=2).ranking("log_density")["value"]
    assert -np.log(50) - 0.5 < values["dense_network"] < -np.log(50)
    assert values.max() < -np.log(50)


def test_a_wild_number_that_is_right_is_the_oddest_row_for_every_learner():
    data = people(500)
    data.loc[123, "age"] = 400
    assert set(compare(data, learners=LEARNERS, folds=2, numeric="age").pointwise["log_density"].idxmin()) == {123}


def test_one_mistyped_number_does_not_decide_the_ranking():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    data = pd.DataFrame({"x": x, "y": x + noise / 10})
    data.loc[5, "y"] = 30
    clean = compare(data[6:300], "y", ["order", "regression_network"], test=pd.concat([data[300:]] * 4 + [data[5:6]]))
    assert clean.recommended["density"] == clean.recommended["prediction"] == "regression_network"


def test_only_learners_on_the_same_bins_have_a_log_likelihood(numeric):
    assert not {"tuned", "regression_network", "dense_network"} & set(numeric.ranking("log_likelihood").index)
    assert numeric.recommended["density"] == numeric.ranking("log_density").index[0]
    assert numeric.recommended["prediction"] in ("regression_network", "dense_network", "spline_network")


def test_least_squares_is_scikit_learns_on_the_same_folds(numeric):
    data, fold_of = people(2400), numeric.folds["fold"].to_numpy()
    features, expected = pd.get_dummies(data[["age", "group"]]), np.empty(len(data))
    for held in (fold_of == 1, fold_of == 2):
        expected[held] = LinearRegression().fit(features[~held], data["pay"][~held]).predict(features[held])
    assert numeric.predictions["least_squares"]["mean"].to_numpy() == pytest.approx(expected)
    assert numeric.ranking("squared_error")["value"]["least_squares"] == pytest.approx(
        ((expected - data["pay"]) ** 2).mean()
    )


def test_intervals_hold_the_number_as_often_as_they_say(numeric):
    pay = people(2400)["pay"]
    for name, found in numeric.predictions.items():
        assert 0.92 < pay.between(found["lower"] - 0.05, found["upper"] + 0.05).mean() < 0.99, name
    assert numeric.predictions["independent"]["mean"].mean() == pytest.approx(pay.mean(), abs=0.02)


def test_regression_networks_and_numbers_are_saved_whole(numeric, tmp_path):
    numeric.save(tmp_path)
    loaded, rows = load_comparison(tmp_path), people(50, seed=1)
    assert repr(loaded) == repr(numeric)
    pd.testing.assert_frame_equal(loaded.predictions["ridge"], numeric.predictions["ridge"], check_column_type=False)
    assert (
        log_likelihood(loaded.models["spline_network"], rows).value
        == log_likelihood(numeric.models["spline_network"], rows).value
    )


def test_a_regressor_needs_a_numeric_target():
    with pytest.raises(DataError, match="predicts numbers"):
        compare(people(50), "group", [Ridge()])


def test_a_gaussian_truth_gives_kl_to_regressions_and_distance_to_all():
    truth = load_network("ecoli70")
    result = compare(sample(truth, 200), learners=["chow_liu", "regression_network"], truth=truth, folds=2)
    expected = kl_divergence(truth, result.models["regression_network"]).value
    assert result.ranking("kl_divergence")["value"].to_dict() == {"regression_network": pytest.approx(expected)}
    assert list(result.ranking("shd").index) == ["regression_network", "chow_liu"]


def test_the_kl_of_a_latent_class_model_is_that_of_its_columns():
    truth = load_network("cancer")
    result = compare(sample(truth, 500), learners=["latent_classes"], truth=truth, folds=2)
    states = {cpd.variable: cpd.state_names[cpd.variable] for cpd in truth.cpds}
    rows = pd.MultiIndex.from_product(states.values(), names=list(states)).to_frame(index=False)
    p, q = (log_likelihood(model, rows).pointwise for model in (truth, result.models["latent_classes"]))
    assert result.ranking("kl_divergence")["value"].iloc[0] == pytest.approx((np.exp(p) * (p - q)).sum(), abs=0.008)
