"""A count that training never saw stands in for the nearest one, and is scored with the share of one more row."""

import json

import numpy as np
import pandas as pd
import pytest

from pgmstudy import load_network, save_network
from pgmstudy.errors import DataError, PgmStudyWarning
from pgmstudy.evaluate import (
    calibration_curve,
    classification_error,
    conditional_log_likelihood,
    hamming_loss,
    log_likelihood,
)
from pgmstudy.evaluate.forecasts import Forecast
from pgmstudy.infer import evidence_probability, explain, impute, posterior, predict, predict_proba, sample
from pgmstudy.learn import fit_markov_network, fit_parameters
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.networks.memory import state_counts_of, trained_on
from pgmstudy.networks.mixed import MixedNetwork
from pgmstudy.notes import as_note
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import as_table

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.errors.PgmStudyWarning")

COUNTED = pd.DataFrame({"kids": [0, 1, 4, 4], "car": ["no", "no", "no", "yes"], "n": [5, 3, 1, 1]})
TABLE = as_table(COUNTED, Schema.of(counts="n"))
HAND_MADE = bayesian_network(
    Variables(("kids", "car"), ((0, 1, 4), ("no", "yes"))),
    [[0], [0, 1]],
    [np.array([0.5, 0.3, 0.2]), np.array([[0.99, 0.01], [0.9, 0.1], [0.25, 0.75]])],
)
MODEL = trained_on(HAND_MADE, TABLE)
LATER = pd.DataFrame({"kids": [9, 2, 4, None], "car": ["yes", "no", "yes", "yes"]})


def test_unseen_counts_divide_the_share_of_one_more_row_by_their_distance():
    with pytest.warns(PgmStudyWarning, match="never saw '9', '2' in 'kids'.* stands in: '4', '1'") as caught:
        score = log_likelihood(MODEL, LATER)
    assert np.exp(score.pointwise).tolist() == pytest.approx([0.15 / 3 / 30, 0.27 / 4 / 2, 0.15, 0.185])
    assert [as_note(each.message).kind for each in caught] == ["unseen_counts"]
    assert float(evidence_probability(MODEL, {"kids": 9, "car": "yes"})) == pytest.approx(0.15 / 3 / 30)
    assert float(evidence_probability(MODEL, {"kids": "4", "car": "yes"})) == pytest.approx(0.15)


def test_as_a_feature_it_costs_nothing():
    assert predict_proba(MODEL, LATER, "car")["yes"].tolist() == pytest.approx([0.75, 0.1, 0.75, 0.185])
    assert np.exp(conditional_log_likelihood(MODEL, LATER, "car").pointwise[0]) == pytest.approx(0.75)
    assert posterior(MODEL, "car", {"kids": "9"})["yes"] == pytest.approx(0.75)
    assert explain(MODEL, {"kids": 9})["car"][0] == "yes"
    assert predict(MODEL, LATER, "car").tolist() == ["yes", "no", "yes", "no"]
    assert impute(MODEL, pd.DataFrame({"kids": [9], "car": [None]})).iloc[0].tolist() == [9, "yes"]
    assert predict_proba(MODEL, LATER, "car", unseen="ignore")["yes"][0] == pytest.approx(0.185)


def test_as_a_target_it_is_never_predicted_rightly():
    rows = LATER.iloc[[0, 2]]
    found = np.exp(conditional_log_likelihood(MODEL, rows, "kids").pointwise)
    assert found.tolist() == pytest.approx([0.15 / 0.185 / 3 / 30, 0.15 / 0.185])
    assert classification_error(MODEL, rows, "kids").pointwise.tolist() == [1, 0]
    assert hamming_loss(MODEL, pd.DataFrame({"kids": [0, 9], "car": "no"}), ["kids", "car"]).pointwise[1] == 0.5
    assert calibration_curve(MODEL, rows, "kids")["observed"].tolist() == [0.5]
    lopsided = bayesian_network(TABLE.variables, [[0], [1]], [np.array([0.1, 0.1, 0.8]), np.array([0.1, 0.9])])
    assert classification_error(trained_on(lopsided, TABLE), rows, ["kids", "car"]).pointwise.tolist() == [1, 0]


def test_any_predictor_is_scored_alike():
    logs = np.log(pd.DataFrame([[0.1, 0.2, 0.7], [0.2, 0.2, 0.6], [0.6, 0.3, 0.1]], columns=[0, 1, 4]))
    forecast = Forecast.of(logs, pd.Series([9, 4, 0]), state_counts_of(MODEL)["kids"])
    assert np.exp(forecast.log_scores()) == pytest.approx([0.7 / 3 / 30, 0.6, 0.6])
    assert forecast.mistakes().tolist() == [1, 0, 0]
    assert forecast.brier_scores()[0] == pytest.approx(0.01 + 0.04 + 0.49 + 1)
    assert forecast.auc_shares().mean() == pytest.approx((1 + 0.5) / 2)


@pytest.mark.parametrize("kind", ["mixed", "markov"])
def test_other_kinds_of_network(kind):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"kids": rng.integers(4, size=400), "car": rng.choice(["no", "yes"], 400)})
    if kind == "mixed":
        data["rent"] = data["kids"] + rng.normal(size=400)
        model = fit_parameters([("kids", "rent"), ("kids", "car")], data, local="regressions")
        assert isinstance(model, MixedNetwork)
    else:
        model = fit_markov_network([("kids", "car")], data)
    model = trained_on(model, as_table(data, Schema()))
    rows = data.iloc[[0, 0]].assign(kids=[3, 7])
    seen, unseen = log_likelihood(model, rows).pointwise
    assert seen - unseen == pytest.approx(np.log((data["kids"] == 3).sum() + 1) + np.log(4 * 5))
    assert posterior(model, "car", {"kids": 7}).equals(posterior(model, "car", {"kids": 3}))
    assert predict_proba(model, rows, "car")["yes"].nunique() == 1
    assert conditional_log_likelihood(model, rows, "car").pointwise.nunique() == 1


def test_a_network_that_reads_empty_cells_takes_it_too(tmp_path):
    kids = {"name": "kids", "model": "table", "states": [0, 1, 4], "parents": [], "probabilities": [0.5, 0.3, 0.2]}
    term = {"parent": 0, "n_states": 3, "scale": None, "knots": None}
    weights = {"weights": [[0, 0], [0, 0], [0, 0], [0, np.log(3)]], "gap_weights": [[0, 1]]}
    car = {"name": "car", "model": "logistic", "states": ["no", "yes"], "terms": [term], **weights}
    head = {"format": "pgmstudy network", "version": 1, "class": "MixedNetwork", "scales": []}
    (path := tmp_path / "model.json").write_text(json.dumps({**head, "variables": [kids, car]}))
    model = trained_on(load_network(path), TABLE)
    assert predict_proba(model, LATER, "car")["yes"][0] == pytest.approx(0.75)


@pytest.mark.parametrize("value", [-99, 2.5, np.inf, "many"])
def test_what_is_no_count_is_refused(value):
    with pytest.raises(DataError, match="not one of the model's states"):
        log_likelihood(MODEL, pd.DataFrame({"kids": [9, value]}))
    with pytest.raises(DataError, match="--unseen ignore"):
        predict(MODEL, pd.DataFrame({"kids": [value]}), "car")


def test_an_indicator_takes_only_the_next_number():
    table = as_table(pd.DataFrame({"x": [0, 0, 1]}), Schema())
    model = trained_on(bayesian_network(table.variables, [[0]], [np.array([0.6, 0.4])]), table)
    assert float(evidence_probability(model, {"x": 2})) == pytest.approx(0.4 / 2 / 2)
    with pytest.raises(DataError, match="'9'"):
        evidence_probability(model, {"x": 9})


def test_settings_declared_states_and_hand_made_models_refuse_it():
    with pytest.raises(DataError, match="The intervention on 'kids' has the value '9'"):
        posterior(MODEL, "car", do={"kids": 9})
    declared = trained_on(HAND_MADE, as_table(COUNTED, Schema.of(categorical="kids", counts="n")))
    for model in (HAND_MADE, declared):
        with pytest.raises(DataError, match="not one of the model's states"):
            log_likelihood(model, LATER)


def test_only_an_earlier_models_cases_are_added_to():
    assert state_counts_of(trained_on(MODEL, TABLE)) == {"kids": {0: 5, 1: 3, 4: 2}}
    more = as_table(pd.DataFrame({"kids": [4, None]}), Schema.of(states={"kids": [4, 1, 0]}))
    assert state_counts_of(trained_on(HAND_MADE, more, MODEL)) == {"kids": {0: 5, 1: 3, 4: 3}}


def test_a_sample_has_counts_as_numbers():
    assert sample(MODEL)["kids"].dtype == np.int64
    assert sample(MODEL)["kids"].tolist() == sample(MODEL, numbers=False)["kids"].tolist()


def test_the_commands_answer_as_python_does(tmp_path, cli):
    save_network(MODEL, model := tmp_path / "model.xml")
    assert state_counts_of(load_network(model)) == state_counts_of(MODEL)
    (rows := tmp_path / "rows.csv").write_text("kids,car\n9,\n")
    assert cli("impute", model, rows)[1] == "kids,car\n9,yes\n"
    assert cli("impute", model, rows, "--unseen", "ignore")[1] == "kids,car\n9,no\n"
    rows.write_text("kids\n-99\n")
    code, _, message = cli("predict", model, rows, "--target", "car")
    assert code == 1
    assert "--unseen ignore" in message
