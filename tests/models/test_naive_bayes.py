import pickle

import numpy as np
import pandas as pd
import pytest
from pgmpy.models import DiscreteBayesianNetwork
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgmstudy import DataError, ImpossibleEvidenceError, ModelError, PgmStudyError, PgmStudyWarning
from pgmstudy.models.naive_bayes import NaiveBayes
from tests import oracles


def patients(n=200, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.integers(3, size=n)
    features = {
        "grade": rng.binomial(3, 0.2 + 0.3 * label),
        "colour": np.array(["blue", "green", "red"])[(label + (rng.random(n) < 0.3)) % 3],
        "heat": rng.normal(37 + label, 1 + label / 2),
    }
    return pd.DataFrame(features), pd.Series(np.array(["cold", "flu", "pox"])[label], name="disease")


@parametrize_with_checks(
    [NaiveBayes()],
    expected_failed_checks=lambda _: {"check_dtype_object": "a column of objects is one of categories"},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_known_answer_with_a_binary_and_a_gaussian_feature():
    table = pd.DataFrame({"sign": [True] * 8 + [False] * 10 + [True] * 2, "x": [-1.0, 1.0] * 5 + [1.0, 3.0] * 5})
    model = NaiveBayes(pseudo_count=0).fit(table, ["a"] * 10 + ["b"] * 10)
    rows = pd.DataFrame({"sign": [True, None], "x": [1.0, 0.0]})
    assert model.predict_proba(rows)[:, 0] == pytest.approx([0.8, 1 / (1 + np.exp(-2))])


def test_it_agrees_with_scikit_learn_on_each_kind_of_column():
    table, labels = patients()
    ours = NaiveBayes(pseudo_count=0.5).fit(table[["grade"]], labels)
    peer = CategoricalNB(alpha=0.5, class_prior=ours.class_prior_).fit(table[["grade"]], labels)
    assert ours.predict_proba(table) == pytest.approx(peer.predict_proba(table[["grade"]]))
    ours = NaiveBayes(pseudo_count=0, numeric=["grade"]).fit(table[["grade", "heat"]], labels)
    peer = GaussianNB(var_smoothing=0).fit(table[["grade", "heat"]], labels)
    assert ours.predict_proba(table) == pytest.approx(peer.predict_proba(table[["grade", "heat"]]))


def test_the_exported_network_gives_the_same_posteriors_with_missing_cells():
    table, labels = patients()
    table = table[["grade", "colour"]].mask(np.random.default_rng(1).random((200, 2)) < 0.3)
    model = NaiveBayes().fit(table, labels)
    network = model.to_network()
    assert network.check_model()
    assert sorted(network.edges) == [("disease", "colour"), ("disease", "grade")]
    joint = oracles.joint(network)
    for row, found in zip(table[:25].to_dict("records"), model.predict_proba(table[:25]), strict=True):
        weights = oracles.given(joint, row).groupby("disease").sum()
        assert found == pytest.approx((weights / weights.sum()).to_numpy())


def test_without_smoothing_the_network_is_the_one_that_pgmpy_fits():
    table, labels = patients()
    features = table[["grade", "colour"]]
    peer = DiscreteBayesianNetwork([("disease", name) for name in features])
    peer.fit(features.assign(disease=labels).astype("category"))
    ours = NaiveBayes(pseudo_count=0).fit(features, labels).to_network()
    pd.testing.assert_series_equal(oracles.joint(ours), oracles.joint(peer))


def test_only_a_categorical_model_with_a_free_name_is_exported():
    table, labels = patients()
    with pytest.raises(ModelError, match="'heat'"):
        NaiveBayes().fit(table, labels).to_network()
    with pytest.raises(ModelError, match="another name"):
        NaiveBayes().fit(table[["grade"]], labels).to_network("grade")


def test_two_thousand_unlikely_features_do_not_underflow():
    cells = np.zeros((2000, 2000), dtype=np.int8)
    cells[[0, 1000]] = cells[1001, 0] = 1
    model = NaiveBayes(pseudo_count=0).fit(pd.DataFrame(cells), np.repeat([0, 1], 1000))
    assert model.predict_proba(pd.DataFrame(cells[:1]))[0] == pytest.approx([1 / 3, 2 / 3])


def test_an_unseen_category_is_smoothed_if_declared_and_otherwise_refused_or_ignored():
    table, labels = pd.DataFrame({"colour": ["red", "red", "red", "blue"]}), [0, 0, 0, 1]
    new = pd.DataFrame({"colour": ["green"]})
    declared = table.astype(pd.CategoricalDtype(["red", "blue", "green"]))
    assert NaiveBayes().fit(declared, labels).predict_proba(new)[0, 0] == pytest.approx((4 / 6) / (4 / 6 + 2 / 4))
    with pytest.raises(DataError, match="'colour' has the value 'green'"):
        NaiveBayes(unseen="error").fit(table, labels).predict(new)
    with pytest.warns(PgmStudyWarning, match="'colour' has 'green' in 1 row"):
        assert NaiveBayes().fit(table, labels).predict_proba(new)[0] == pytest.approx([4 / 6, 2 / 6])
    assert NaiveBayes(unseen="ignore").fit(table, labels).predict_proba(new)[0] == pytest.approx([4 / 6, 2 / 6])


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("form", [lambda t: t, pd.DataFrame.to_numpy, lambda t: t[["grade"]].to_numpy()])
def test_the_defaults_survive_model_selection_with_a_rare_category_and_a_rare_class(form):
    table, labels = patients()
    table.loc[0, "colour"], table.loc[1, "grade"] = "mauve", 9
    labels = np.append(np.asarray(labels, dtype=str)[:-1], "rare")
    with pytest.warns(PgmStudyWarning, match="counts as missing"):
        scores = cross_val_score(NaiveBayes(), form(table), labels)
        search = GridSearchCV(NaiveBayes(), {"pseudo_count": [1e9, 1]}).fit(form(table), labels)
    assert scores.mean() > 0.5 and np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.best_score_ == search.cv_results_["mean_test_score"].max()


def test_without_smoothing_a_row_that_no_class_allows_is_named():
    model = NaiveBayes(pseudo_count=0).fit(pd.DataFrame({"a": ["x", "y"], "b": ["x", "y"]}), [0, 1])
    with pytest.raises(ImpossibleEvidenceError, match=r"Row 7 .* 'a=x', 'b=y'"):
        model.predict(pd.DataFrame({"a": ["x"], "b": ["y"]}, index=[7]))


def test_units_column_order_and_empty_or_constant_columns_change_nothing():
    table, labels = patients()
    expected = NaiveBayes().fit(table, labels).predict_proba(table)
    other = table.assign(heat=table.heat * 1e-8, blank=np.nan, same=2.5, grade=table.grade.astype("Int64"))
    model = pickle.loads(pickle.dumps(NaiveBayes().fit(other, labels)))
    assert model.numeric_columns_ == ["heat", "same"]
    assert model.predict_proba(other.assign(same=1e12, blank=3).iloc[:, ::-1]) == pytest.approx(expected)


def test_a_class_with_one_measurement_or_none_is_no_spike():
    table = pd.DataFrame({"x": [0.1, 1.2, -0.9, 5.5, np.nan]})
    model = NaiveBayes().fit(table, ["a", "a", "a", "b", "c"])
    assert list(model.predict(pd.DataFrame({"x": [5.2, 0.3, 20.0]}))) == ["b", "a", "c"]


def test_rows_without_a_label_are_left_out_with_a_warning():
    table, labels = patients()
    with pytest.warns(PgmStudyWarning, match="50 rows have no label"):
        model = NaiveBayes().fit(table, labels.where(labels.index < 150))
    assert model.predict_proba(table) == pytest.approx(NaiveBayes().fit(table[:150], labels[:150]).predict_proba(table))


def test_it_works_in_pipelines_and_searches():
    table, labels = patients()
    assert cross_val_score(make_pipeline(NaiveBayes()), table, labels).mean() > 0.7
    search = GridSearchCV(NaiveBayes(), {"pseudo_count": [1, 1000]}, scoring="neg_log_loss", cv=3)
    assert search.fit(table, labels.astype("category")).best_params_ == {"pseudo_count": 1}


def test_bad_input_is_refused_by_name():
    table, labels = patients()
    model = NaiveBayes().fit(table, labels)
    with pytest.raises(DataError, match=r"no column 'heat'.* 'Heat'"):
        model.predict(table.rename(columns={"heat": "Heat"}))
    for value in ("warm", np.inf):
        with pytest.raises(DataError, match=f"'heat' is numeric, but row 0 holds '{value}'"):
            model.predict(table.assign(heat=value))
    with pytest.raises(DataError, match="200 rows but 199 labels"):
        NaiveBayes().fit(table, labels[1:])
    with pytest.raises(PgmStudyError, match="Did you mean 'grade'"):
        NaiveBayes(numeric=["grad"]).fit(table, labels)
    with pytest.raises(PgmStudyError, match="pseudo_count"):
        NaiveBayes(pseudo_count=-1).fit(table, labels)
