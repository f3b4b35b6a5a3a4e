from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pgmstudy.evaluate import conditional_log_likelihood, log_likelihood
from pgmstudy.infer import posterior, sample
from pgmstudy.learn import learn_network
from pgmstudy.learn.regressions import fit_network
from pgmstudy.local.protocol import no_sharper_than
from pgmstudy.tables.scales import Grid
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import as_table
from tests import mixed

COUNTED = Schema.of(counts="count")
PARENTS = {"a": [], "b": [], "c": [], "y": ["a", "b", "c"]}


def sixteen_rows(n_cases):
    data = pd.DataFrame(product([0, 1], repeat=4), columns=list("abcy"))
    chance = expit(data["a"] + 2 * data["b"] - data["c"] - 1)
    return data.assign(count=(np.where(data["y"], chance, 1 - chance) * n_cases / 8).round())


@pytest.mark.parametrize("n_cases", [1e9, 0.99e11])
@pytest.mark.parametrize("kind", [None, "logistic"])
def test_a_huge_count_is_fitted_without_expanding(n_cases, kind):
    model = fit_network(as_table(sixteen_rows(n_cases), COUNTED), PARENTS, 0, shrunk=True, kind=kind)
    assert posterior(model, "y", {"a": 1, "b": 1, "c": 0})[1] == pytest.approx(expit(2), abs=1e-4)


def test_a_measurement_with_huge_counts_is_weighted_least_squares():
    data = sixteen_rows(1e9)
    table = as_table(data, Schema.of(counts="count", numeric=["b", "y"]))
    local = fit_network(table, {"b": [], "y": ["b"]}, 0, shrunk=False, transform=False).local_models["y"]
    assert local.weights[::-1] == pytest.approx(np.polyfit(data["b"], data["y"], 1, w=data["count"] ** 0.5))


@pytest.mark.parametrize("target", [None, "b"])
def test_counted_rows_with_gaps_give_the_network_of_their_cases(target):
    whole = sample(mixed.curved(), 300)
    table = as_table(mixed.with_gaps(whole, 0.1).assign(count=[1, 2, 7] * 100), COUNTED)
    parents = {"a": [], "x": ["a"], "y": ["x"], "b": ["x", "y"]}
    weighted, expanded = (fit_network(own, parents, 0, shrunk=True, target=target) for own in (table, table.cases()))
    assert log_likelihood(weighted, whole).value == pytest.approx(log_likelihood(expanded, whole).value)


def test_one_draw_does_not_fill_a_gap_for_all_of_a_rows_cases():
    whole = sixteen_rows(1e9)
    data = pd.concat([whole, whole.assign(y=np.nan)], ignore_index=True)
    model = fit_network(as_table(data, COUNTED), PARENTS, 0, shrunk=True)
    assert posterior(model, "y", {"a": 1, "b": 0, "c": 0})[1] == pytest.approx(0.5, abs=0.01)


def test_ordered_words_get_the_trend_that_numbers_do():
    rng = np.random.default_rng(0)
    rating = rng.integers(5, size=60)
    y = rating + rng.normal(size=60)

    def weights(column):
        table = as_table(pd.DataFrame({"rating": column, "y": y}), Schema())
        return fit_network(table, {"rating": [], "y": ["rating"]}, 0, shrunk=True).local_models["y"].weights

    assert weights(pd.Categorical.from_codes(rating, list("vwxyz"), ordered=True)) == pytest.approx(weights(rating))
    assert weights(pd.Categorical.from_codes(rating, list("vwxyz"))) != pytest.approx(weights(rating))


def test_a_variable_is_fitted_on_the_rows_that_did_not_set_it():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    is_set = np.arange(2000) % 2 == 0
    data = pd.DataFrame({"x": x, "y": np.where(is_set, 9, 2 * x + noise), "set": np.where(is_set, "x,y", "x")})
    table = as_table(data, Schema.of(interventions="set"))
    models = fit_network(table, {"x": [], "y": ["x"]}, 0, shrunk=False).local_models
    assert models["y"].scale is None
    assert models["y"].weights == pytest.approx(np.polyfit(x[~is_set], data["y"][~is_set], 1)[::-1])
    assert models["x"].weights == pytest.approx([x.mean()])


def test_only_a_model_that_is_sharper_than_a_grid_takes_it():
    table = mixed.curved().local_models["a"]
    assert no_sharper_than(mixed.standard(), Grid(0, 2)).grid == Grid(0, 2)
    assert no_sharper_than(mixed.standard(), Grid(0, 0.5)).grid is None
    assert no_sharper_than(table, Grid(0, 2)) is table


def test_a_few_gaps_do_not_blur_a_total_of_many_columns():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1_500, 8)), columns=list("abcdefgh"))
    rows["total"] = rows.sum(axis=1) + rng.normal(0, 0.05, 1_500)
    model = learn_network(rows[:1_200].mask(rng.random((1_200, 9)) < 0.015), "dense_network")
    true_log_density = -np.log(0.05 * np.sqrt(2 * np.pi * np.e))
    assert conditional_log_likelihood(model, rows[1_200:], "total").value > true_log_density - 0.3
