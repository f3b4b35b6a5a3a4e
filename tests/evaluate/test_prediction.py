import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from pgmstudy import DataError, load_network
from pgmstudy.evaluate import (
    bayes_error,
    calibration_curve,
    calibration_table,
    classification_error,
    conditional_log_likelihood,
    hamming_loss,
    log_likelihood,
)
from pgmstudy.infer import sample
from tests import oracles
from tests.oracles import given, joint, markov, network, random_markov, random_network, random_states, two_nodes


def model_for(seed):
    states = random_states(seed)
    return random_markov(states, seed) if seed % 3 == 0 else random_network(states, seed)


@pytest.mark.parametrize("targets", [["v1"], ["v3", "v0", "v2"]])
@pytest.mark.parametrize("seed", range(9))
def test_scores_match_enumeration(seed, targets):
    model = model_for(seed)
    table = joint(model)
    rows, expected = oracles.rows_with_gaps(table, 14, seed), []
    for _, row in rows.iterrows():
        known, possible = row[targets].dropna(), given(table, row.drop(targets))
        if known.empty:
            expected.append([np.nan] * 3)
            continue
        together = possible.groupby(list(known.index)).sum()
        right = given(together, known).sum()
        each = [possible.groupby(name).sum().idxmax() != state for name, state in known.items()]
        expected.append([np.log(right / possible.sum()), right < together.max(), np.mean(each)])
    for measure, column in zip(
        (conditional_log_likelihood, classification_error, hamming_loss), np.array(expected, float).T, strict=True
    ):
        found = measure(model, rows, targets)
        np.testing.assert_allclose(found.pointwise, column, atol=1e-12)
        assert found.value == pytest.approx(np.nanmean(column), abs=1e-12)


@pytest.mark.parametrize("features", [None, ["v0"], ["v0", "v2"]])
@pytest.mark.parametrize("seed", range(5))
def test_bayes_error_matches_enumeration(seed, features):
    model, seen = model_for(seed), features or ["v0", "v2", "v3"]
    expected = 1 - joint(model).groupby([*seen, "v1", "v4"]).sum().groupby(seen).max().sum()
    assert bayes_error(model, ["v1", "v4"], features).value == pytest.approx(expected, abs=1e-12)
    estimate = bayes_error(model, ["v1", "v4"], features, memory_budget=1, n_samples=2000)
    assert not estimate.exact
    assert abs(estimate.value - expected) <= 4 * estimate.stderr + 1e-9


def test_zero_one_loss_uses_the_best_pair_and_hamming_each_best():
    model, rows = markov({"a": [0, 1], "b": [0, 1]}, [(["a", "b"], [0, 5, 3, 3])]), pd.DataFrame({"a": [0], "b": [1]})
    assert classification_error(model, rows, ["a", "b"]).value == 0
    assert hamming_loss(model, rows, ["a", "b"]).value == 0.5


@pytest.mark.parametrize("measure", [conditional_log_likelihood, classification_error, hamming_loss])
@pytest.mark.parametrize("targets", ["A", ["A", "B"]])
def test_no_score_depends_on_any_order_even_with_ties(measure, targets):
    tables = {("A",): [0.5, 0.5], ("B", "A"): [[0.5, 0.5], [0.5, 0.5]]}
    one, other = network({"A": "xy", "B": "uv"}, tables), network({"B": "vu", "A": "yx"}, tables)
    rows = pd.DataFrame({"A": list("xxy"), "B": list("uvu")})
    assert measure(one, rows, targets).value == pytest.approx(measure(other, rows.iloc[::-1, ::-1], targets).value)


def test_values_match_states_by_name_whatever_their_type():
    model = network({"n": ["0", "1"], "flag": ["TRUE", "FALSE"]}, {("n",): [0.2, 0.8], ("flag",): [0.3, 0.7]})
    rows = pd.DataFrame({"n": [1.0, np.nan], "flag": pd.array([True, pd.NA], dtype="boolean")})
    assert list(log_likelihood(model, rows).pointwise) == pytest.approx([np.log(0.24), 0])


def test_impossible_features_count_against_the_model():
    rows = pd.DataFrame({"either": ["no"], "lung": ["yes"], "smoke": ["no"]})
    assert conditional_log_likelihood(load_network("asia"), rows, "smoke").value == -np.inf
    error = classification_error(load_network("asia"), rows, "smoke")
    assert error.value == 1
    assert "either=no, lung=yes" in error.note
    with pytest.raises(DataError, match="no values for the target 'tub'"):
        classification_error(load_network("asia"), rows, "tub")


def test_the_true_model_is_calibrated():
    curve = calibration_curve(two_nodes(), sample(two_nodes(), 5000), "B")
    assert list(curve["predicted"]) == pytest.approx([0.1, 0.8])
    assert curve["rows"].sum() == 5000
    assert list(curve["observed"]) == pytest.approx([0.1, 0.8], abs=0.025)
    first = curve.iloc[0]
    interval = binomtest(round(first["observed"] * first["rows"]), first["rows"]).proportion_ci()
    assert (first["lower"], first["upper"]) == pytest.approx(tuple(interval))


def test_calibration_leaves_out_rows_without_probabilities_and_refuses_scores():
    forecasts = pd.DataFrame({"dry": [0.1, np.nan], "rain": [0.9, np.nan]})
    assert calibration_table(forecasts, ["rain", "dry"])[["predicted", "rows"]].to_numpy().tolist() == [[0.9, 1]]
    with pytest.raises(DataError, match="between 0 and 1, but one is -2"):
        calibration_table(pd.DataFrame({"dry": [-2], "rain": [3]}), ["rain"])
