"""The boosted local model and its network, against the distributions that made the rows."""

import builtins
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmstudy import ModelError, PgmStudyError, load_network, save_network
from pgmstudy.evaluate import conditional_log_likelihood, log_likelihood
from pgmstudy.infer import impute, posterior, predict, sample
from pgmstudy.learn import fit_parameters, learn_network
from pgmstudy.local.boosted import forest

pytestmark = pytest.mark.filterwarnings("ignore:.*estimated by")


def forked(n, seed=0):
    """y is x² or its opposite, with noise; ill is likely just where x and y have one sign."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, n)
    y = np.where(rng.random(n) < 0.75, 1, -1) * x**2 + 0.3 * rng.normal(size=n)
    ill = rng.random(n) < np.where(x * y > 0, 0.9, 0.1)
    return pd.DataFrame({"x": x.round(2), "y": y.round(2), "ill": np.where(ill, "yes", "no")})


@pytest.fixture(scope="module")
def model():
    return fit_parameters([("x", "y"), ("x", "ill"), ("y", "ill")], forked(4000), local="boosted")


def test_it_learns_two_branches_that_no_regression_can(model):
    rows = forked(2000, seed=1)
    density = 0.75 * stats.norm.pdf(rows["y"], rows["x"] ** 2, 0.3) + 0.25 * stats.norm.pdf(
        rows["y"], -(rows["x"] ** 2), 0.3
    )
    found = model.local_models["y"].log_density(rows["y"].to_numpy(), {"x": rows["x"].to_numpy()})
    assert 0 < np.log(density).mean() - found.mean() < 0.15
    assert model.local_models["y"].regression.kind == "gaussian"


def test_means_and_quantiles_are_those_of_its_draws(model):
    local = model.local_models["y"]
    given = {"x": np.array([-1.5, 0.0, 1.0])}
    drawn = local.draw({"x": given["x"][:, None]}, (3, 40_000), np.random.default_rng(0))
    assert local.mean(given, 3) == pytest.approx(drawn.mean(axis=1), abs=0.03)
    assert local.quantiles(given, 3, [0.05, 0.9]) == pytest.approx(np.quantile(drawn, [0.05, 0.9], axis=1).T, abs=0.05)


def test_a_prediction_from_known_parents_takes_no_draws():
    model = learn_network(forked(1000)[["x", "y"]], target="y")
    predicted = predict(model, pd.DataFrame({"x": [0.0, 1.5]}), "y")
    assert predicted.attrs["exact"]
    assert predicted.tolist() == pytest.approx([0, 0.5 * 1.5**2], abs=0.4)


def test_it_answers_every_question(model):
    assert posterior(model, "y", {"x": 1.5})["mean"] == pytest.approx(0.5 * 1.5**2, abs=0.25)
    assert posterior(model, "ill", do={"x": 1.5})["yes"] == pytest.approx(0.7, abs=0.08)
    assert posterior(model, "x", {"y": 2.25, "ill": "yes"})["mean"] == pytest.approx(0.8 * 1.5, abs=0.25)
    rows = pd.DataFrame({"x": [1.5, -1.5], "y": [2.2, 2.2], "ill": None})
    assert predict(model, rows, "ill").tolist() == ["yes", "no"]
    assert impute(model, rows)["ill"].tolist() == ["yes", "no"]
    assert (sample(model, 2000, do={"x": 1.5})["y"] > 0).mean() == pytest.approx(0.75, abs=0.07)


def test_a_saved_network_scores_the_same_without_lightgbm(model, tmp_path, monkeypatch):
    save_network(model, path := tmp_path / "model.json")
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    rows = forked(200, seed=1)
    assert log_likelihood(load_network(path), rows).pointwise.equals(log_likelihood(model, rows).pointwise)


@pytest.mark.parametrize(
    ("key", "value"), [("features", 99), ("children", 10**6), ("children", 0), ("roots", -(10**6))]
)
def test_a_damaged_tree_is_refused(model, tmp_path, key, value):
    save_network(model, path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    next(variable for variable in content["variables"] if "forest" in variable)["forest"][key][0] = value
    path.write_text(json.dumps(content))
    with pytest.raises(ModelError, match="tree"):
        load_network(path)


def test_our_trees_add_up_as_lightgbms_do():
    import lightgbm

    rng = np.random.default_rng(0)
    features = np.column_stack([rng.integers(12, size=2000), rng.normal(size=2000)])
    answers = (features[:, 0] % 3 == 0) ^ (features[:, 1] > 0.3)
    data = lightgbm.Dataset(features, answers, categorical_feature=[0])
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, data, 10)
    ours = forest.Forest.of([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
    assert ours.subsets
    assert ours(features) == pytest.approx(booster.predict(features, raw_score=True), abs=1e-5)


def test_a_mac_without_libomp_is_told_what_to_install(monkeypatch):
    real_import = builtins.__import__

    def without_libomp(name, *arguments, **keywords):
        if name == "lightgbm":
            raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib")
        return real_import(name, *arguments, **keywords)

    rows = forked(300)
    learn_network(rows)
    monkeypatch.setattr(builtins, "__import__", without_libomp)
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(PgmStudyError, match="brew install libomp"):
        learn_network(rows)


def test_a_linear_table_keeps_its_sparse_regressions():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 5)).cumsum(axis=1), columns=list("abcde"))
    model = learn_network(rows)
    assert type(model).__name__ == "LinearGaussianBayesianNetwork"
    assert set(map(frozenset, model.edges)) == set(map(frozenset, ["ab", "bc", "cd", "de"]))


def test_a_target_is_predicted_nearly_as_well_as_by_the_truth_despite_gaps():
    rows = forked(2000)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    model = learn_network(rows, target="ill")
    loss = -conditional_log_likelihood(model, forked(2000, seed=1), "ill").value
    assert loss == pytest.approx(stats.entropy([0.9, 0.1]), abs=0.08)


def test_a_target_that_is_looked_up_from_a_number_is_learned():
    rng = np.random.default_rng(0)
    route = rng.integers(60, size=2000)
    rows = pd.DataFrame({"distance": rng.uniform(100, 3000, 60)[route], "origin": rng.choice([*"abc"], 60)[route]})
    assert conditional_log_likelihood(learn_network(rows[:1500], target="origin"), rows[1500:], "origin").value > -0.03


def test_a_column_of_many_states_is_left_to_the_trees():
    rng = np.random.default_rng(0)
    town = rng.integers(200, size=3000)
    rows = pd.DataFrame({"price": 3 * (town % 2) + rng.normal(size=3000), "town": pd.Categorical(town.astype(str))})
    local = learn_network(rows).local_models["price"]
    assert local.parents == ("town",)
    assert local.regression.parents == ()


@pytest.mark.parametrize("learner", ["boosted_network", "dense_network", "independent"])
@pytest.mark.filterwarnings("ignore:Taken as continuous")
def test_heaps_come_back_with_all_their_digits(learner):
    rng = np.random.default_rng(0)
    wages = np.where(rng.random(2000) < 0.5, rng.choice([300, 500, 700], 2000), rng.uniform(200, 900, 2000))
    drawn = sample(learn_network(pd.DataFrame({"log wage": np.log(wages)}), learner), 4000)["log wage"]
    assert drawn.isin(np.log([300, 500, 700])).mean() == pytest.approx(0.5, abs=0.04)


def test_the_stored_example_scores_as_it_did():
    model = load_network(Path(__file__).parents[1] / "stored/boosted-network-v2.json")
    rows = pd.DataFrame({"x": [1.0, -1.5], "y": [3.0, 2.2], "g": ["b", "a"]})
    assert log_likelihood(model, rows).pointwise.tolist() == pytest.approx([-3.53651236, -4.29533621])
