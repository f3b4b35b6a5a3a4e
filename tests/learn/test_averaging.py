import numpy as np
import pytest

from pgmstudy import PgmStudyError, load_network
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import sample
from pgmstudy.learn import average_models, fit_parameters, learn_structure
from tests.oracles import given, joint, random_network, rows_with_gaps
from tests.scoring import agreeing_pair, experiment


def test_the_mixture_matches_enumeration_with_missing_cells():
    truth = joint(random_network({name: ["u", "v"] for name in "abcd"}, seed=1))
    average = average_models(rows_with_gaps(truth, 80, seed=0, missing=0.05), n_models=8)
    mixture = sum(weight * joint(model) for weight, model in zip(average.weights, average.models, strict=True))
    test = rows_with_gaps(truth, 12, seed=1)
    expected = [np.log(given(mixture, row).sum()) for _, row in test.iterrows()]
    assert len(average.models) > 1
    assert average.log_likelihood(test).pointwise.tolist() == pytest.approx(expected)
    predicted = average.predict_proba(test, "b")
    for index, row in test.iterrows():
        weights = given(mixture, row.drop("b")).groupby("b").sum()
        assert predicted.loc[index].tolist() == pytest.approx((weights / weights.sum())[predicted.columns].tolist())


def test_repeated_graphs_are_fitted_once():
    average = average_models(agreeing_pair(), n_models=200)
    assert average.weights.tolist() == pytest.approx([0.5, 0.5], abs=0.1)


def test_averaging_beats_one_graph_on_small_tables():
    truth, gains = load_network("child"), []
    test = sample(truth, 2000, seed=99).iloc[:, :12]
    for seed in range(3):
        train = sample(truth, 100, seed=seed).iloc[:, :12]
        single = log_likelihood(fit_parameters(learn_structure(train, score="bic", local="tables"), train), test)
        gains.append(average_models(train).log_likelihood(test).value - single.value)
    assert np.mean(gains) > 0


def test_refusals():
    with pytest.raises(PgmStudyError, match="no intervention column"):
        average_models(experiment(20), interventions="set")
    with pytest.raises(PgmStudyError, match="Did you mean 'A'"):
        average_models(agreeing_pair()).predict_proba(agreeing_pair(), "a")
