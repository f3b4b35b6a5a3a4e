import numpy as np
import pandas as pd
import pytest
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from scipy.optimize import minimize

from pgmstudy import DataError, ModelError, PgmStudyError, PgmStudyWarning, load_network
from pgmstudy.evaluate import kl_divergence, log_likelihood
from pgmstudy.infer import posterior, sample
from pgmstudy.learn import fit_em, fit_parameters, update_parameters
from tests.oracles import joint, network, two_nodes

EDGE = [("A", "B")]


def test_counting_agrees_with_pgmpy():
    truth = load_network("asia")
    rows = sample(truth, 300)
    states = {name: list(rows[name].cat.categories) for name in rows}
    for ours, theirs in [({}, {"prior_type": "K2"}), ({"equivalent_sample_size": 7}, {"prior_type": "BDeu"})]:
        estimator = DiscreteBayesianEstimator(state_names=states, **theirs, **ours)
        expected = DiscreteBayesianNetwork(truth.edges).fit(rows, estimator)
        model = fit_parameters(truth.edges, rows, **ours)
        assert model.check_model()
        np.testing.assert_allclose(joint(model), joint(expected), atol=1e-12)


def test_em_uses_incomplete_rows():
    rows = sample(two_nodes(), 4000).astype(float)
    rows.loc[(rows["A"] == 1) & (np.random.default_rng(0).random(4000) < 0.8), "B"] = np.nan
    model = fit_parameters(EDGE, rows, pseudo_count=0)
    assert posterior(model, "A")[1] == pytest.approx(rows["A"].mean())
    assert model.get_cpds("B").state_names["B"] == [0, 1]


def test_em_reaches_the_maximum_that_a_general_optimiser_finds():
    rows = sample(two_nodes(), 600).astype(float)
    rows.loc[(rows["B"] == 1) & (np.arange(600) % 3 > 0), "A"] = np.nan
    seen, unseen = pd.crosstab(rows["A"], rows["B"]).to_numpy(), rows["A"].isna().sum()

    def table(logits):
        return (np.exp(logits) / np.exp(logits).sum()).reshape(2, 2)

    best = minimize(lambda x: -(seen * np.log(table(x))).sum() - unseen * np.log(table(x)[:, 1].sum()), np.zeros(4))
    result = fit_em(EDGE, rows, pseudo_count=0)
    np.testing.assert_allclose(joint(result.model), table(best.x).ravel(), atol=2e-4)
    assert result.converged and result.trace["log_likelihood"].is_monotonic_increasing


def test_a_hidden_class_is_recovered():
    features = [f"x{i}" for i in range(5)]
    tables = {("H",): [0.3, 0.7]} | {(name, "H"): [[0.9, 0.1], [0.2, 0.8]] for name in features}
    truth = network(dict.fromkeys(["H", *features], (0, 1)), tables)
    rows = sample(truth, 5000).drop(columns="H")
    result = fit_em(truth.edges, rows, hidden={"H": 2}, restarts=3)
    assert sorted(posterior(result.model, "H")) == pytest.approx([0.3, 0.7], abs=0.03)
    assert log_likelihood(result.model, rows).value >= log_likelihood(truth, rows).value
    finals = result.trace.groupby("restart")["objective"].last()
    assert len(finals) == 3 and finals.idxmax() == result.best_restart
    assert (result.trace.groupby("restart")["objective"].diff().dropna() > -1e-12).all()
    with pytest.warns(PgmStudyWarning, match="still improving"):
        assert not fit_em(truth.edges, rows, hidden={"H": 2}, max_iterations=2).converged


def test_an_unseen_category_is_smoothed_only_if_declared():
    train, test = pd.DataFrame({"A": ["x", "x", "y"]}), pd.DataFrame({"A": ["z"]})
    declared = fit_parameters([], train.astype(pd.CategoricalDtype(["x", "y", "z"])))
    assert log_likelihood(declared, test).value == pytest.approx(np.log(1 / 6))
    with pytest.raises(DataError, match="Column 'A' has the value 'z'"):
        log_likelihood(fit_parameters([], train), test)


def test_an_experts_network_counts_as_imagined_rows():
    rows = pd.DataFrame({"A": [0, 0], "B": [1, 1]})
    model = fit_parameters(EDGE, rows, prior=two_nodes(), equivalent_sample_size=20)
    assert posterior(model, "B", {"A": 0})[1] == pytest.approx((20 * 0.5 * 0.1 + 2) / (20 * 0.5 + 2))
    reverse = fit_parameters([("B", "A")], rows, prior=two_nodes(), equivalent_sample_size=20)
    assert kl_divergence(model, reverse).value == pytest.approx(0, abs=1e-12)
    with pytest.raises(PgmStudyError, match="equivalent_sample_size"):
        fit_parameters(EDGE, rows, prior=two_nodes())


def test_updating_equals_fitting_everything():
    truth = load_network("asia")
    rows = sample(truth, 400)
    first = fit_parameters(truth.edges, rows[:100])
    before = joint(first)
    updated = update_parameters(update_parameters(first, rows[100:250]), rows[250:])
    np.testing.assert_allclose(joint(updated), joint(fit_parameters(truth.edges, rows)))
    pd.testing.assert_series_equal(joint(first), before)
    with pytest.raises(PgmStudyError, match="number of rows that it is worth"):
        update_parameters(truth, rows)
    assert kl_divergence(truth, update_parameters(truth, rows, equivalent_sample_size=1e9)).value < 1e-9


def test_measurements_are_binned_and_the_model_bins_new_ones():
    with pytest.warns(PgmStudyWarning, match="continuous"):
        model = fit_parameters([], pd.DataFrame({"x": np.arange(40) + 0.5}), local="tables")
    assert model.get_cpds("x").state_names["x"] == ["(-inf, 10]", "(10, 20]", "(20, 30]", "(30, inf)"]
    assert log_likelihood(model, pd.DataFrame({"x": [-5, 10, 1e9]})).value == pytest.approx(np.log(0.25))


def test_bad_structures():
    rows = pd.DataFrame({"A": [0], "Blood": [1]})
    with pytest.raises(DataError, match="Did you mean 'Blood'"):
        fit_parameters([("A", "Blod")], rows)
    with pytest.raises(ModelError, match="cycle"):
        fit_parameters([("A", "Blood"), ("Blood", "A")], rows)
