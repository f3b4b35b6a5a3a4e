import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from pgmstudy import PgmStudyError, PgmStudyWarning, TooLargeError
from pgmstudy.learn.discriminative import fit_discriminative
from tests import oracles

NAIVE = [("y", "a"), ("y", "b"), ("y", "c")]
STRUCTURES = {
    "naive Bayes": NAIVE,
    "tree-augmented": [*NAIVE, ("a", "b"), ("b", "c")],
    "unmarried parents": [("y", "b"), ("a", "b"), ("c", "y")],
    "beyond the blanket": [("y", "a"), ("a", "b"), ("c", "b")],
}


def dependent_rows(n, n_labels=2, seed=0, missing=0.0):
    rng = np.random.default_rng(seed)
    states = {"a": [0, 1, 2], "b": [0, 1], "c": [0, 1], "y": list(range(n_labels))}
    index = pd.MultiIndex.from_product(states.values(), names=list(states))
    return oracles.rows_with_gaps(pd.Series(rng.dirichlet(np.full(len(index), 3.0)), index), n, seed, missing)


def conditionals(model, rows):
    joint = oracles.joint(model)
    tables = [oracles.given(joint, row).groupby("y").sum() for row in rows.drop(columns="y").to_dict("records")]
    return np.array([table / table.sum() for table in tables])


def scorer(rows):
    """The total conditional log-likelihood of a joint array over (a, b, c, y), by enumeration."""
    rows = rows[rows.y.notna()]
    grid = dict(zip("abcy", np.indices((3, 2, 2, 2)).reshape(4, -1), strict=True))
    values = {name: rows[name].astype(float).to_numpy()[:, None] for name in "abcy"}
    agree = {name: np.isnan(values[name]) | (values[name] == grid[name]) for name in "abcy"}
    rest = agree["a"] & agree["b"] & agree["c"]
    return lambda joint: np.log(((rest & agree["y"]) @ joint.ravel()) / (rest @ joint.ravel())).sum()


@pytest.mark.parametrize(("n_labels", "penalty"), [(2, 1.0), (3, 1.0), (2, 20.0), (3, 0.01)])
def test_on_the_naive_bayes_structure_it_is_logistic_regression(n_labels, penalty):
    rows = dependent_rows(60, n_labels)
    model = fit_discriminative(NAIVE, rows, "y", penalty=penalty)
    one_hot = pd.get_dummies(rows.drop(columns="y").astype(str))
    peer = LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=5000).fit(one_hot, rows.y.astype(int))
    assert model.check_model()
    assert conditionals(model, rows) == pytest.approx(peer.predict_proba(one_hot), abs=2e-5)


def test_on_a_tree_augmented_structure_it_is_logistic_regression_on_pairs():
    rows = dependent_rows(150)
    text = rows.astype(str)
    one_hot = pd.get_dummies(pd.DataFrame({"a": text.a, "ab": text.a + text.b, "bc": text.b + text.c}))
    peer = LogisticRegression(tol=1e-10, max_iter=5000).fit(one_hot, rows.y.astype(int))
    model = fit_discriminative(STRUCTURES["tree-augmented"], rows, "y")
    assert conditionals(model, rows[:40]) == pytest.approx(peer.predict_proba(one_hot[:40]), abs=2e-5)


@pytest.mark.parametrize("missing", [0.0, 0.25])
@pytest.mark.parametrize("name", STRUCTURES)
def test_no_small_change_to_the_returned_tables_predicts_better(name, missing):
    rows = dependent_rows(400, seed=1, missing=missing)[["b", "a", "y", "c"]]
    model = fit_discriminative(STRUCTURES[name], rows, "y", penalty=1e-6)
    score = scorer(rows)
    subscripts = ",".join("".join(cpd.variables) for cpd in model.cpds) + "->abcy"
    ends = np.cumsum([cpd.values.size for cpd in model.cpds])

    def loss(logits):
        parts = zip(np.split(logits, ends[:-1]), model.cpds, strict=True)
        return -score(np.einsum(subscripts, *(softmax(part.reshape(cpd.values.shape), axis=0) for part, cpd in parts)))

    start = np.concatenate([np.log(cpd.values).ravel() for cpd in model.cpds])
    assert set(model.edges) == set(STRUCTURES[name])
    assert loss(start) == pytest.approx(-score(oracles.joint(model).to_numpy()))
    assert minimize(loss, start, options={"maxiter": 10}).fun > loss(start) - 5e-3


def test_tables_that_cannot_affect_the_prediction_are_smoothed_frequencies():
    rows = dependent_rows(100)
    model = fit_discriminative([("y", "a"), ("a", "b")], rows, "y")
    counts = pd.crosstab(rows.b, rows.a).to_numpy() + 1
    assert model.get_cpds("b").values == pytest.approx(counts / counts.sum(axis=0))


def test_a_declared_class_without_rows_keeps_a_small_probability():
    rows = dependent_rows(100).astype({"y": pd.CategoricalDtype([0, 1, 2])})
    unseen = conditionals(fit_discriminative(NAIVE, rows, "y"), rows[:20])[:, 2]
    assert (unseen > 1e-4).all()
    assert (unseen < 0.02).all()


def test_a_target_without_edges_is_predicted_by_its_share():
    rows = dependent_rows(100)
    model = fit_discriminative([], rows, "y")
    assert model.get_cpds("y").values[1] == pytest.approx(rows.y.mean(), abs=1e-6)


def test_two_thousand_features_stay_finite():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=30)
    rows = pd.DataFrame(rng.random((30, 2000)) < 0.3 + 0.4 * labels[:, None]).astype(int)
    model = fit_discriminative([("y", column) for column in rows], rows.assign(y=labels), "y")
    scores = np.log(model.get_cpds("y").values) + sum(
        np.log(cpd.values)[rows[cpd.variable]] for cpd in model.cpds if cpd.variable != "y"
    )
    peer = LogisticRegression(tol=1e-10, max_iter=5000).fit(np.hstack([rows, 1 - rows]), labels)
    assert scores[:, 1] - scores[:, 0] == pytest.approx(peer.decision_function(np.hstack([rows, 1 - rows])), abs=0.01)


def test_bad_input_is_refused_by_name():
    rows = dependent_rows(20)
    with pytest.raises(PgmStudyError, match="Did you mean 'y'"):
        fit_discriminative(NAIVE, rows, "Y")
    with pytest.raises(PgmStudyError, match="has 'd', but the table has no such"):
        fit_discriminative([("y", "d")], rows, "y")
    with pytest.raises(PgmStudyError, match="penalty"):
        fit_discriminative(NAIVE, rows, "y", penalty=-1)
    with pytest.raises(PgmStudyError, match="missing in every row"):
        fit_discriminative(NAIVE, rows.assign(y=pd.Categorical([None] * 20, [0, 1])), "y")
    wide = pd.DataFrame(np.eye(22, dtype=int))
    with pytest.raises(TooLargeError, match="fewer parents"):
        fit_discriminative([(column, 0) for column in range(1, 22)], wide, 0)
    with pytest.warns(PgmStudyWarning, match="max_iterations"):
        fit_discriminative(NAIVE, rows, "y", max_iterations=1)
