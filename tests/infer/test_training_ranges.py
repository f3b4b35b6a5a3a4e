"""What a model remembers of its training numbers, and the numbers that it gives for its bins."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from pgmstudy import compare, discover, load_network, save_network
from pgmstudy.errors import ModelError, PgmStudyWarning
from pgmstudy.infer import posterior, predict, sample
from pgmstudy.learn import fit_discriminative, fit_markov_network, fit_parameters, update_parameters
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.networks.memory import ranges_of, trained_on
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import as_table

EDGES = [("age", "income"), ("age", "ill")]
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 81, 3000)
    income = np.where(rng.random(3000) < 0.15, 0, np.exp(rng.normal(age / 40, 0.6))).round(2)
    return pd.DataFrame({"age": age, "income": income, "ill": np.where(rng.random(3000) < age / 100, "yes", "no")})


@pytest.fixture(scope="module")
def binned(people):
    return fit_parameters(EDGES, people, bins=4)


def forgetful(model):
    return type(model).copy(model)


def test_numbers_are_spread_like_the_training_rows(people, binned):
    rows = sample(binned, 20_000)
    assert rows["age"].dtype == np.int64
    assert rows["income"].equals(rows["income"].round(2))
    assert (rows["income"] == 0).mean() == pytest.approx((people["income"] == 0).mean(), abs=0.015)
    for name in ("age", "income"):
        assert ks_2samp(rows[name], people[name]).statistic < 0.03
        assert people[name].min() <= rows[name].min()
        assert rows[name].max() <= people[name].max()
    assert set(sample(binned, 50, evidence={"age": 33})["age"]) == {33}


@pytest.mark.filterwarnings("ignore::pgmstudy.errors.PgmStudyWarning")
@pytest.mark.parametrize("knows", [True, False])
@pytest.mark.parametrize("cuts", [[0.0], [30.2, 30.4, 50], [-5, 18, 80, 1000], [1e-9, 1e9]])
def test_each_number_lies_in_the_bin_that_was_drawn(people, cuts, knows):
    model = fit_parameters(EDGES, people[:60], bins={"age": cuts, "income": cuts})
    model = model if knows else forgetful(model)
    named = sample(model, 3000, numbers=False)
    rows = sample(model, 3000)
    for name in ("age", "income"):
        assert np.isfinite(rows[name]).all()
        assert (np.searchsorted(cuts, rows[name]) == named[name].cat.codes).all()


@pytest.mark.parametrize(
    "states", [("(-inf, inf)",), ("(0, 1]", "(1, 2]"), ("(-inf, 1]", "(1, 1]", "(1, inf]"), (pd.Interval(0, 1),)]
)
def test_bins_that_give_no_number_keep_their_names(states):
    model = bayesian_network(Variables(("x",), (states,)), [[0]], [np.full(len(states), 1 / len(states))])
    assert set(sample(model)["x"]) == set(states)


def test_counted_rows_give_the_range_of_their_cases(people, binned):
    counted = people[:300].assign(n=np.where(people["age"][:300] < 25, 20, 1))
    model = trained_on(forgetful(binned), as_table(counted, Schema.of(counts="n")).binned())
    young = counted[counted["age"] <= 30]
    ages = sample(model, 20_000)["age"]
    assert ages[ages <= 30].mean() == pytest.approx(np.average(young["age"], weights=young["n"]), abs=0.3)


def test_a_binned_target_can_have_its_mean_predicted(people, binned):
    found = predict(binned, pd.DataFrame({"ill": ["no", "yes"]}), "age", numbers=True)
    bin_means = people.groupby(pd.qcut(people["age"], 4), observed=True)["age"].transform("mean")
    assert found.tolist() == pytest.approx(bin_means.groupby(people["ill"]).mean().tolist(), abs=0.4)


def test_a_model_without_its_range_guesses_and_says_so(people):
    model = forgetful(fit_parameters(EDGES, people, bins={"age": [30, 40, 60], "income": 4}))
    with pytest.warns(PgmStudyWarning, match="does not know how 'age', 'income' was spread"):
        ages = sample(model, 20_000)["age"]
    found = ages.groupby(np.searchsorted([30, 40, 60], ages)).agg(["mean", "std"])
    assert found["mean"].tolist() == pytest.approx([25, 35, 50, 70], abs=0.3)
    assert found["std"].tolist() == pytest.approx(np.array([10, 10, 20, 20]) / 12**0.5, rel=0.04)
    with pytest.warns(PgmStudyWarning, match="age=400 is far beyond the outer cut point, 60"):
        posterior(model, "ill", {"age": 400})


@pytest.mark.parametrize(
    "fit",
    [
        lambda data: fit_parameters(EDGES, data, bins=4),
        lambda data: fit_parameters(EDGES, data, local="regressions", transform=False),
        lambda data: fit_markov_network(EDGES, data, bins=4),
        lambda data: fit_discriminative(EDGES, data, "ill", bins=4),
        lambda data: discover(data, bins=4, n_resamples=2, method="chow_liu").model,
        lambda data: compare(data, learners=["chow_liu"], folds=2, curves=False).models["chow_liu"],
    ],
)
def test_a_number_far_outside_the_training_range_gets_a_note(people, fit):
    model = fit(people[:500])
    with pytest.warns(PgmStudyWarning, match="age=400 is far outside the training range, 18 to 80"):
        posterior(model, "ill", {"age": 400})
    with warnings.catch_warnings(action="error", category=PgmStudyWarning):
        posterior(model, "ill", {"age": 83})


@pytest.mark.parametrize("options", [{}, {"equivalent_sample_size": 100}])
def test_more_rows_widen_the_range(people, binned, options):
    widened = ranges_of(update_parameters(binned, people[:2].assign(age=[50, 95]), **options))["age"]
    assert (widened.low, widened.high) == (18, 100)  # rounded outward, since one row has 95
    assert ranges_of(binned)["age"].high == 80


@pytest.mark.parametrize("suffix", ["xml", "uai", "net", "json"])
def test_files_keep_the_ranges(people, binned, tmp_path, suffix):
    model = fit_parameters(EDGES, people, local="regressions") if suffix == "json" else binned
    save_network(model, path := tmp_path / f"model.{suffix}")
    loaded = load_network(path)
    assert sample(loaded, 200).equals(sample(model, 200))
    assert ranges_of(loaded)["age"].high == 80
    path.write_text(path.read_text().replace("[18.0, 80.0]", "[81.0, 80.0]"))
    with pytest.raises(ModelError, match="training ranges, under 'ranges', is damaged"):
        load_network(path)


@pytest.mark.parametrize("name", ["ranges-v1.xml", "ranges-v1.json"])
def test_the_stored_examples_load(name):
    model = load_network(STORED / name)
    assert (ranges_of(model)["age"].low, ranges_of(model)["age"].high) == (20, 69)
    assert sample(model, 2000)["age"].mean() == pytest.approx(44.5, abs=1.5)
