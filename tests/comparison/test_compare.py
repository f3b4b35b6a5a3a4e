import json
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from pgmstudy import (
    DataError,
    ModelError,
    PgmStudyError,
    PgmStudyWarning,
    TooLargeError,
    compare,
    learning_curve,
    load_comparison,
    load_network,
    read_table,
)
from pgmstudy.comparison.inputs import Request, design_comparison
from pgmstudy.comparison.names import label
from pgmstudy.evaluate import (
    classification_error,
    compare_structures,
    conditional_log_likelihood,
    kl_divergence,
    log_likelihood,
)
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters, learn_structure
from pgmstudy.learn.learner import Task
from pgmstudy.plot import plot_learning_curve, plot_scores
from pgmstudy.tables.schema import Schema
from tests.oracles import joint, network

FEW = ["independent", "chow_liu"]


@pytest.fixture(scope="module")
def asia():
    return load_network("asia")


@pytest.fixture(scope="module")
def rows(asia):
    return sample(asia, 1500, seed=1)


@pytest.fixture(scope="module")
def result(asia, rows):
    return compare(rows, "bronc", truth=asia)


def value(comparison, learner, metric):
    return comparison.ranking(metric).loc[learner, "value"]


def spy(seen):
    def learner(train):
        seen.append(train)
        return fit_parameters([], train)

    return learner


def test_scores_and_verdicts(result, asia, rows):
    columns = ["learner", "goal", "metric", "value", "stderr", "delta", "delta_stderr", "verdict"]
    assert list(result.scores.columns) == columns and not result.failures
    for _, scores in result.scores.groupby("metric"):
        assert list(scores["verdict"]).count("best") == 1
        np.testing.assert_allclose(scores["delta"], scores["value"] - scores["value"].iloc[0])
    assert result.ranking("log_likelihood").loc["independent", "verdict"] == "worse"
    assert result.recommended["density"] in ("order", "hill_climb", "tuned") and result.recommended["density"] in repr(
        result
    )
    assert set(result.models["order"].edges) == set(learn_structure(rows).edges)
    for name in ("independent", "chow_liu", "order", "pc", "tuned"):
        model = result.models[name]
        assert model.check_model()
        assert value(result, name, "kl_divergence") == pytest.approx(kl_divergence(asia, model).value)
        assert value(result, name, "shd") == compare_structures(asia, model).shd


def test_a_test_table_gives_the_evaluators_numbers(asia, rows):
    test = sample(asia, 300, seed=2).astype(object).mask(np.random.default_rng(0).random((300, 8)) < 0.1)
    found = compare(rows, "bronc", ["tan"], test=test)
    model = found.models["tan"]
    assert value(found, "tan", "log_likelihood") == pytest.approx(log_likelihood(model, test).value)
    for measure in (conditional_log_likelihood, classification_error):
        expected, row = measure(model, test, "bronc"), found.ranking(measure.__name__).loc["tan"]
        assert (row["value"], row["stderr"]) == pytest.approx((expected.value, expected.stderr))

    known = test.dropna()
    found = compare(rows, "bronc", ["logistic_regression"], test=known)
    indicators = pd.get_dummies(rows.drop(columns="bronc"))
    peer = LogisticRegression().fit(indicators, rows["bronc"])
    yes = peer.predict_proba(pd.get_dummies(known).reindex(columns=indicators.columns, fill_value=False))[:, 1]
    expected = np.log(np.where(known["bronc"] == "yes", yes, 1 - yes)).mean()
    assert value(found, "logistic_regression", "conditional_log_likelihood") == pytest.approx(expected, abs=3e-3)


def test_a_state_that_only_the_test_table_has_must_be_declared():
    train, test = pd.DataFrame({"a": list("xyxy")}), pd.DataFrame({"a": list("xz")})
    with pytest.raises(DataError, match="Column 'a' has the value 'z'"):
        compare(train, learners=["independent"], test=test)
    found = compare(train, learners=["independent"], test=test, states={"a": "xyz"})
    assert value(found, "independent", "log_likelihood") == pytest.approx(np.log([3 / 7, 1 / 7]).mean())


def test_all_learners_see_the_same_stratified_folds():
    rng, first, second = np.random.default_rng(0), [], []
    data = pd.DataFrame({"y": ["rare"] * 10 + ["common"] * 90, "x": rng.normal(size=100), "id": rng.permutation(100)})
    found = compare(data, "y", {"one": spy(first), "two": spy(second)})
    assert len(first) == 2 * 5 + 1 + 4  # two splits, all rows, and the later folds again for the shuffles
    assert any("'id' is left out" in note for note in found.notes)
    for one, two in zip(first[:5], second, strict=False):
        pd.testing.assert_frame_equal(one, two)
        assert (one["y"] == "rare").sum() == 8
        assert one["x"].equals(data["x"][one.index])
    assert sorted(np.concatenate([data.index.difference(train.index) for train in first[:5]])) == list(range(100))
    assert set(found.ranking("log_density")["verdict"]) == {"best", "cannot be told apart"}


def test_bins_are_learned_from_the_training_rows_alone():
    data = pd.DataFrame({"x": np.random.default_rng(0).normal(size=100)})
    train, _ = design_comparison(data, Request(Schema(), Task())).split(0)
    assert list(train.binned["x"].value_counts()) == [20] * 4


def test_groups_stay_together_and_copies_within_a_group_add_no_certainty(rows):
    seen, base = [], rows[:200].assign(patient=range(200))
    copies = pd.concat([base] * 10, ignore_index=True)
    found = compare(copies, "bronc", {"spy": spy(seen)}, groups="patient")
    for train in seen[:5]:
        assert "patient" not in train and set(copies.loc[train.index, "patient"].value_counts()) == {10}
    once = compare(base, "bronc", ["independent"], groups="patient")
    errors = [comparison.ranking("log_likelihood")["stderr"].iloc[0] for comparison in (found, once)]
    assert errors[0] == pytest.approx(errors[1], rel=0.3)


def test_own_graphs_models_and_functions_and_one_that_fails(asia, rows):
    def broken(train):
        raise RuntimeError("out of luck")

    learners = {
        "edges": list(asia.edges),
        "class": asia.to_pdag(),
        "undirected": nx.Graph([("smoke", "bronc")]),
        "finished": asia,
        "partial": lambda train: fit_parameters([("smoke", "bronc")], train[["smoke", "bronc"]]),
        "broken": broken,
        "nothing": lambda train: None,
    }
    found = compare(rows, "bronc", learners, truth=list(asia.edges), folds=3)
    assert found.failures["broken"] == "RuntimeError: out of luck" and "NoneType" in found.failures["nothing"]
    assert value(found, "finished", "log_likelihood") == pytest.approx(log_likelihood(asia, rows).value)
    assert value(found, "edges", "shd") == value(found, "class", "shd") == 0
    assert "partial" not in found.ranking("log_likelihood").index
    assert "partial" in found.ranking("classification_error").index and "undirected" in found.models
    assert found.ranking("kl_divergence").empty and "Failed: broken and 1 more" in repr(found)
    with pytest.raises(PgmStudyError, match="No learner finished"):
        compare(rows, learners=[broken])


def test_optional_learners(rows):
    found = compare(rows[:300], "bronc", ["averaged", "markov", "discriminative_tan", "independent"], folds=2)
    scores = found.ranking("conditional_log_likelihood")["value"]
    assert not found.failures and (scores.drop("independent") > scores["independent"] + 0.1).all()


def test_without_the_truth_discovery_says_what_is_known_of_the_edges():
    data = pd.DataFrame([(0, 0)] * 40 + [(0, 1), (1, 0)] * 10 + [(1, 1)] * 40, columns=["a", "b"])
    found = compare(data, learners=["hill_climb"])
    assert found.recommended["discovery"] == "hill_climb"
    assert "1 of 1 edge stable" in repr(found)
    assert found.edge_stability.iloc[0].tolist() == ["hill_climb", "a", "b", 1.0, 0.5]


@pytest.mark.parametrize("relabel", [bool, float, str, lambda code: pd.Interval(code, code + 1)])
def test_the_type_of_the_states_changes_no_score(relabel):
    data, learners = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (40, 3))), ["tan", "logistic_regression"]
    expected, found = (compare(table, 0, learners, folds=2).pointwise for table in (data, data.map(relabel)))
    pd.testing.assert_frame_equal(found, expected)


def test_known_structure_is_kept(rows):
    found = compare(rows, learners=["order"], folds=2, required=[("asia", "dysp")], max_parents=1)
    assert list(found.models["order"].pred["dysp"]) == ["asia"]


def test_zero_probability_is_infinite_named_and_saved(tmp_path):
    sure = network({"a": "xy"}, {("a",): [1, 0]})
    found = compare(pd.DataFrame({"a": list("xxxy" * 5)}), learners={"sure": sure, "fit": "independent"})
    assert found.ranking("log_likelihood").loc["sure", ["value", "verdict"]].tolist() == [-np.inf, "worse"]
    assert any("a=y" in note for note in found.notes)
    found.save(tmp_path)
    json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)
    pd.testing.assert_frame_equal(load_comparison(tmp_path).scores, found.scores)


def test_saved_results_load_whole(result, tmp_path):
    page = result.save(tmp_path).read_text(encoding="utf-8")
    assert "data:image/png" in page and "://" not in page
    assert {"log_likelihood.pdf", "calibration.png", "shd.png"} <= {path.name for path in tmp_path.glob("figures/*")}
    loaded = load_comparison(tmp_path)
    for table in ("scores", "pointwise", "edge_stability", "calibration"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(result, table), check_exact=True)
    assert (repr(loaded), loaded.settings, loaded.notes) == (repr(result), result.settings, result.notes)
    pd.testing.assert_series_equal(joint(loaded.models["order"]), joint(result.models["order"]))
    assert compare_structures(loaded.truth, result.truth).shd == 0
    labels = [text.get_text() for text in plot_scores(loaded, "shd").get_yticklabels()]
    assert labels == list(map(label, result.ranking("shd").index))


def test_learning_curves(asia, rows):
    curves = learning_curve(rows, "bronc", FEW, asia, folds=3, sizes=[20, 1000])
    tree = curves[curves["learner"] == "chow_liu"].set_index(["metric", "split", "rows"]).sort_index()["value"]
    assert tree["log_likelihood", "training", 20] > tree["log_likelihood", "held_out", 20]
    assert tree["kl_divergence", "model", 1000] < tree["kl_divergence", "model", 20]
    assert ((curves["lower"] <= curves["value"]) & (curves["value"] <= curves["upper"])).all()
    whole = compare(rows, "bronc", FEW, folds=3)
    assert tree["log_likelihood", "held_out", 1000] == pytest.approx(
        value(whole, "chow_liu", "log_likelihood"), abs=0.02
    )
    assert len(plot_learning_curve(curves, "log_likelihood").lines) == 4
    with pytest.raises(PgmStudyError, match="from 1 to 1,200"):
        learning_curve(rows, sizes=[5000])


def test_text_classifiers():
    rng = np.random.default_rng(0)
    labels = rng.choice(["good", "bad"], 80)
    texts = [f"{'great' if label == 'good' else 'awful'} film number {rng.integers(999)}" for label in labels]
    found = compare(pd.DataFrame({"review": texts, "label": labels, "other": 1}), "label", text="review", folds=2)
    errors = found.ranking("classification_error")["value"]
    assert set(errors.index) == {"multinomial", "bernoulli", "bigrams", "nb_weighted"} and errors.max() < 0.1


def test_a_default_learner_that_is_left_out_for_size_is_named():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (6, 151)))
    found = compare(data, folds=2)
    assert "tuned" not in found.models
    assert [note.learners for note in found.notes if note.kind == "slow_learners"] == [
        ("tuned", "dense_network", "boosted_network")
    ]
    assert "slow learners skipped" in repr(found)


ALWAYS = {"independent", "order", "tuned", "dense_network", "boosted_network"}
PREDICTORS = {"naive_bayes", "spline_network", "boosted_trees"}


@pytest.mark.parametrize(
    ("n_states", "n_columns", "targets", "truth", "expected"),
    [
        (2, 3, (), None, ALWAYS | {"latent_classes"}),
        (2, 3, ("y",), None, ALWAYS | PREDICTORS | {"latent_classes"}),
        (1000, 3, ("y",), None, ALWAYS | PREDICTORS | {"regression_network"}),
        (2, 3, (), [("y", "c0")], ALWAYS | {"latent_classes", "chow_liu", "hill_climb", "pc"}),
        (
            2,
            301,
            ("y",),
            None,
            {"independent", "order", "latent_classes", "logistic_regression"} | PREDICTORS - {"spline_network"},
        ),
    ],
)
def test_the_default_learners(n_states, n_columns, targets, truth, expected):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(n_states, size=(60, n_columns)) / 2).add_prefix("c").assign(y=["a", "b"] * 30)
    assert set(design_comparison(data, Request(Schema(), Task(targets), truth=truth)).learners) == expected


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"target": "bronch"}, DataError, "Unknown target 'bronch'. Did you mean 'bronc'"),
        ({"learners": ["chowliu"]}, PgmStudyError, "Did you mean 'chow_liu'"),
        ({"learners": ["tan"]}, PgmStudyError, "needs a target"),
        ({"learners": [[("smoke", "lung"), ("lung", "smoke")]]}, ModelError, "cycle"),
        ({"learners": [[("smoke", "lungs")]]}, DataError, "Did you mean 'lung'"),
        ({"truth": [("smoke", "lungs")]}, DataError, "Did you mean 'lung'"),
        ({"truth": network({"smoke": "ab"}, {("smoke",): [0.5, 0.5]})}, DataError, "Column 'smoke' has the value"),
        ({"folds": 2.5}, PgmStudyError, "whole number"),
        ({"groups": ["smoke", "lung"]}, DataError, "one column's name"),
        ({"target": ["smoke", "lung"], "learners": ["tan"]}, PgmStudyError, "takes one target"),
        ({"groups": "smoke"}, DataError, "5 groups, but the table has 2"),
        ({"target": "smoke", "ignore": "smoke"}, DataError, "cannot be both"),
        ({"required": [("smoke", "lung")], "forbidden": [("smoke", "lung")]}, PgmStudyError, "smoke"),
    ],
)
def test_bad_input(rows, options, error, message):
    with pytest.raises(error, match=message):
        compare(rows, **options)


@pytest.mark.parametrize("name", ["lymphography", "breast-cancer", "hepatitis"])
def test_uci_files(public_data, name):
    with warnings.catch_warnings(action="ignore", category=PgmStudyWarning):
        data = read_table(public_data / "uci" / f"{name}.data", header=False)
    found = compare(data, "0", folds=2)
    assert not found.failures and np.isfinite(found.scores["value"]).all()
    assert found.ranking("classification_error")["value"].min() <= value(found, "independent", "classification_error")


def test_too_many_columns_are_refused_before_any_fit():
    with pytest.raises(TooLargeError, match=r"5,001 columns.*; the limit is 5,000"):
        compare(pd.DataFrame(np.zeros((10, 5001))), learners=[pytest.fail])


def test_nltcs_with_the_default_learners(public_data):
    found = compare(read_table(public_data / "density/nltcs.train.data.gz", header=False), folds=2)
    verdicts = found.ranking("log_likelihood")["verdict"]
    assert not found.failures and verdicts["independent"] == "worse" and verdicts["latent_classes"] == "best"


@pytest.mark.parametrize(("name", "published"), [("nltcs", -6.759), ("plants", -16.524)])
def test_chow_liu_matches_an_independent_implementation(public_data, name, published):
    train, test = (
        read_table(public_data / "density" / f"{name}.{part}.data.gz", header=False) for part in ("train", "test")
    )
    found = compare(train, learners=["chow_liu"], test=test)
    assert value(found, "chow_liu", "log_likelihood") == pytest.approx(published, abs=1e-3)
