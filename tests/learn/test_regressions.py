import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pgmpy.models import LinearGaussianBayesianNetwork
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from pgmstudy import DataError, PgmStudyError, load_network, read_table, save_network
from pgmstudy.evaluate import conditional_log_likelihood, log_likelihood
from pgmstudy.infer import predict_proba, sample
from pgmstudy.learn import fit_parameters, learn_network
from pgmstudy.local.logistic import Logistic
from pgmstudy.local.regression import Design, SoftmaxRegression
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.local.training import Training
from pgmstudy.networks.mixed import as_mixed_network
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import as_table


def fitted(edges, data, **options):
    return as_mixed_network(fit_parameters(edges, data, local="regressions", **options)).local_models


def linear_rows(n, seed=0):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, n))
    return pd.DataFrame({"a": 1e6 + a, "b": b / 1000, "c": 3 + 2 * a - b + noise / 2})


def test_a_linear_model_is_least_squares_in_a_pgmpy_network():
    data = linear_rows(60)
    model = fit_parameters([("a", "c"), ("b", "c")], data, local="regressions")
    peer = sm.OLS(data["c"], sm.add_constant(data[["a", "b"]])).fit()
    assert type(model) is LinearGaussianBayesianNetwork
    assert model.get_cpds("c").beta == pytest.approx(peer.params.to_numpy(), rel=1e-6)
    assert model.get_cpds("c").std == pytest.approx(peer.scale**0.5)


def test_each_state_of_a_parent_has_its_own_regression():
    data = linear_rows(600).assign(group=["p", "q", "r"] * 200)
    data["c"] *= data["group"].map({"p": 1, "q": -2, "r": 0.3})
    local = fitted([("group", "c"), ("b", "c")], data)["c"]
    for place, (_, part) in enumerate(data.groupby("group")):
        peer = sm.OLS(part["c"], sm.add_constant(part["b"])).fit()
        assert local.weights[:, place] == pytest.approx(peer.params.to_numpy(), rel=1e-6)
        assert local.deviations[place] == pytest.approx(peer.scale**0.5)


@pytest.mark.parametrize(
    ("table", "families", "total"),
    [
        ("marks", "VECT|MECH ALG|MECH:VECT ANL|ALG STAT|ALG:ANL", -1695.589),
        ("gaussian-test", "C|A:B D|B F|A:D:E:G", -53131.917),
        ("clgaussian-test", "D|A:H F|B:C E|B:D G|A:D:E:F", -20074.133),
    ],
)
def test_likelihoods_equal_bnlearns(public_data, table, families, total):
    data = read_table(public_data / "tables" / f"{table}.csv.gz")
    edges = [(parent, own.split("|")[0]) for own in families.split() for parent in own.split("|")[1].split(":")]
    model = fit_parameters(edges, data, 0, local="regressions")
    assert log_likelihood(model, data).pointwise.sum() == pytest.approx(total, abs=1e-3)


def test_a_skewed_measurement_is_transformed_unless_that_is_forbidden():
    def skewed(seed):
        return np.exp(linear_rows(2000, seed)[["b", "c"]] * [1000, 0.5])

    scores = [
        log_likelihood(fit_parameters([("b", "c")], skewed(0), local="regressions", transform=allowed), skewed(1)).value
        for allowed in (True, False)
    ]
    # ln b is standard normal, and ln c has mean 1.5 and a residual variance of 4.25 / 4.
    best = -np.log(2 * np.pi * np.e) - np.log(4.25 / 4) / 2 - 1.5
    assert scores[0] == pytest.approx(best, abs=0.1)
    assert scores[1] < best - 1


def test_a_mass_at_zero_is_fitted_as_censoring():
    x, noise = np.random.default_rng(0).normal(size=(2, 4000))
    data = pd.DataFrame({"x": x, "y": np.maximum(2 * x + noise - 1, 0).round(2)})
    drawn = sample(fit_parameters([("x", "y")], data, local="regressions"), 20_000)
    for low, high in [(-9, -1), (0, 0.5), (1.5, 9)]:
        shares = [(rows["y"][rows["x"].between(low, high)] == 0).mean() for rows in (drawn, data)]
        assert shares[0] == pytest.approx(shares[1], abs=0.03)


def test_a_table_is_kept_for_an_interaction_and_a_regression_for_many_weak_parents():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(400, 7)), columns=list("abcdefg"))
    data["xor"] = data["a"] ^ data["b"] ^ (rng.random(400) < 0.05)
    data["sum"] = rng.random(400) < expit(data[list("abcdefg")].sum(axis=1) - 3.5)
    models = fitted([(name, "xor") for name in "abc"] + [(name, "sum") for name in "abcdefg"], data)
    assert (type(models["xor"]), type(models["sum"])) == (ProbabilityTable, Logistic)


@pytest.mark.parametrize("n_states", [2, 4])
def test_with_many_rows_logistic_weights_are_the_most_likely(n_states):
    rng = np.random.default_rng(n_states)
    x = rng.normal(size=(5000, 3)) @ rng.normal(size=(3, 3))
    chances = softmax(x @ rng.normal(size=(3, n_states)) / 2, axis=1)
    data = pd.DataFrame(x, columns=list("abc")).assign(y=(rng.random((5000, 1)) > chances.cumsum(axis=1)).sum(axis=1))
    model = fit_parameters([(name, "y") for name in "abc"], data, local="regressions")
    peer = LogisticRegression(C=1e6).fit(x, data["y"]).predict_proba(x)
    assert np.abs(predict_proba(model, data[list("abc")], "y").to_numpy() - peer).mean() < 0.003


def test_penalties_shrink_noise_and_spare_a_signal():
    rng = np.random.default_rng(0)
    rows = Training.of(as_table(pd.DataFrame(rng.normal(size=(300, 30))), Schema()), shrunk=True)
    design = Design.of(rows.terms(range(30)), rows)
    noise = SoftmaxRegression(design).fit(rng.integers(2, size=300), 2)
    labels = rng.random(300) < expit(design.matrix[:, 1:].sum(axis=1))
    signal = SoftmaxRegression(design).fit(labels.astype(int), 2)
    assert noise.degrees_of_freedom < 15
    assert signal.degrees_of_freedom > 24
    assert np.abs(np.diff(noise.coef[1:])).mean() < 0.1
    assert 0.5 < np.diff(signal.coef[1:]).mean() < 1.2


def test_cells_missing_at_random_do_not_bias_the_fit():
    b, noise = np.random.default_rng(0).normal(size=(2, 6000))
    data = pd.DataFrame({"b": b, "c": 4 - 2 * b + noise})
    whole = fitted([("b", "c")], data)
    gappy = fitted([("b", "c")], data.assign(b=data["b"].mask(data["c"] > 5)))
    assert data["b"][data["c"] <= 5].mean() > 0.3
    for name in ("b", "c"):
        assert gappy[name].weights == pytest.approx(whole[name].weights, abs=0.08)
        assert gappy[name].deviations == pytest.approx(whole[name].deviations, abs=0.05)


@pytest.mark.parametrize("bend", [0, 1])
def test_splines_follow_a_line_and_a_bend(bend):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(6000, 3)), columns=list("abc"))
    chance = expit(data["a"] + bend * 1.5 * np.sin(2 * data["b"]))
    data["y"] = rng.random(6000) < chance
    found = predict_proba(learn_network(data[:1500], "spline_network", "y"), data[1500:], "y")[True]
    assert np.abs(found - chance[1500:]).mean() < 0.04


def test_an_empty_cell_predicts_only_in_a_column_that_the_table_has(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=3000), "z": rng.normal(size=3000), "y": rng.random(3000) < 0.5})
    data["x"] = data["x"].mask(rng.random(3000) < np.where(data["y"], 0.4, 0.1))
    save_network(learn_network(data, "spline_network", "y"), tmp_path / "model.json")
    model, rows = load_network(tmp_path / "model.json"), pd.DataFrame({"x": [np.nan, 0.0], "z": 0.0, "y": True})
    expected = [0.4 / 0.5, 0.6 / 1.5]
    assert predict_proba(model, rows, "y")[True].tolist() == pytest.approx(expected, abs=0.04)
    assert np.exp(conditional_log_likelihood(model, rows, "y").pointwise).tolist() == pytest.approx(expected, abs=0.04)
    assert predict_proba(model, rows[["z"]], "y")[True].tolist() == pytest.approx([0.4, 0.4], abs=0.04)


def test_a_dense_network_of_more_columns_than_rows_beats_independence():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(530, 1)) + rng.normal(size=(530, 40)) / 2)
    independent = fit_parameters([], data[:30], local="regressions")
    assert log_likelihood(learn_network(data[:30], "dense_network"), data[30:]).value > (
        log_likelihood(independent, data[30:]).value + 15
    )


def test_copied_constant_and_separating_columns_give_finite_scores():
    data = linear_rows(100).assign(copy=lambda rows: rows["c"], one="same", sign=lambda rows: rows["c"] > 3)
    edges = [("c", "copy"), ("c", "a"), ("copy", "a"), ("c", "one"), ("one", "b"), ("c", "sign")]
    model = fit_parameters(edges, data, local="regressions")
    assert np.isfinite(log_likelihood(model, data.assign(sign=~data["sign"])).value)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"local": "regression"}, PgmStudyError, "regressions"),
        ({"local": "regressions", "bins": 3}, PgmStudyError, "bins is for"),
        ({"local": "regressions", "states": {"d": [1]}}, DataError, "'d'"),
    ],
)
def test_bad_options_are_named(options, error, words):
    with pytest.raises(error, match=words):
        fit_parameters([("a", "c")], linear_rows(30), **options)
