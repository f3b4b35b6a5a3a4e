import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB

from pgmstudy.datasets.letters import load_letters
from pgmstudy.errors import PgmStudyError
from pgmstudy.models import chain_inference, chain_training
from pgmstudy.models.chain import ChainLabeler
from tests.oracles import joint

ON = np.array([[0.8, 0.3, 0.3], [0.3, 0.7, 0.4], [0.3, 0.3, 0.7]])


def words(n, seed=0, longest=4):
    """Labels that mostly cycle a, b, c, with three noisy binary features."""
    rng = np.random.default_rng(seed)
    paths = [np.cumsum(rng.choice(3, rng.integers(1, longest + 1), p=[0.1, 0.8, 0.1])) % 3 for _ in range(n)]
    return [(rng.random((len(p), 3)) < ON[p]).astype(float) for p in paths], [
        "".join("abc"[k] for k in p) for p in paths
    ]


@pytest.fixture(scope="module")
def model():
    return ChainLabeler().fit(*words(150))


@pytest.mark.parametrize("cells", [20, 2**19])
def test_predictions_and_scores_match_enumeration(model, monkeypatch, cells):
    monkeypatch.setattr(chain_inference, "_CELLS_AT_ONCE", cells)
    sequences, labels = words(25, seed=1)
    joints = [joint(model.network(sequence)) for sequence in sequences]
    best = [list(table.idxmax()) for table in joints]
    marginals = [pd.DataFrame([table.groupby(level=at).sum() for at in range(table.index.nlevels)]) for table in joints]
    assert model.predict(sequences) == best
    assert model.predict(sequences, decode="position") == [list(table.idxmax(axis=1)) for table in marginals]
    for found, expected in zip(model.predict_proba(sequences), marginals, strict=True):
        assert found[["a", "b", "c"]].to_numpy() == pytest.approx(expected.to_numpy())
    scores = model.evaluate(sequences, labels)
    expected = [math.log(table[tuple(word)]) for table, word in zip(joints, labels, strict=True)]
    assert scores.conditional_log_likelihood.pointwise.tolist() == pytest.approx(expected)
    wrong = [np.array(guess) != list(word) for guess, word in zip(best, labels, strict=True)]
    assert scores.label_error.value == pytest.approx(np.concatenate(wrong).mean())
    assert scores.sequence_error.value == pytest.approx(np.mean([own.any() for own in wrong]))


def test_label_error_has_the_spread_of_a_bootstrap_over_sequences(model):
    sequences, labels = words(400, seed=2, longest=12)
    wrong = np.array([sum(map(str.__ne__, *pair)) for pair in zip(model.predict(sequences), labels, strict=True)])
    picks, lengths = np.random.default_rng(0).integers(0, 400, (2000, 400)), np.array(list(map(len, labels)))
    spread = (wrong[picks].sum(axis=1) / lengths[picks].sum(axis=1)).std()
    assert model.evaluate(sequences, labels).label_error.stderr == pytest.approx(spread, rel=0.08)


@pytest.mark.parametrize("whitened", [0, 100])
def test_discriminative_training_matches_a_direct_search(monkeypatch, whitened):
    monkeypatch.setattr(chain_training, "_MOST_WHITENED_FEATURES", whitened)
    sequences, labels = words(30, longest=3)
    centre, hot = np.concatenate(sequences).mean(axis=0), np.eye(3)

    def statistics(sequence, path):
        y = hot[list(path)]
        return np.vstack([(sequence - centre).T @ y, y.sum(axis=0), y[0], y[-1], y[:-1].T @ y[1:]]).ravel()

    seen = [statistics(x, map("abc".index, word)) for x, word in zip(sequences, labels, strict=True)]
    every = [np.array([statistics(x, path) for path in itertools.product(range(3), repeat=len(x))]) for x in sequences]

    def log_probabilities(w):
        return np.array([own @ w - np.logaddexp.reduce(all_ @ w) for own, all_ in zip(seen, every, strict=True)])

    best = minimize(lambda w: 0.7 * w @ w / 2 - log_probabilities(w).sum(), np.zeros(27)).x
    fitted = ChainLabeler(penalty=0.7).fit(sequences, labels)
    found = fitted.evaluate(sequences, labels).conditional_log_likelihood.pointwise
    assert found.to_numpy() == pytest.approx(log_probabilities(best), abs=0.01)
    assert fitted.transitions_.to_numpy() == pytest.approx(best[-9:].reshape(3, 3), abs=0.01)


def test_generative_training_is_a_hidden_markov_model():
    sequences = [np.array([[1, 0.5], [0, 2.0]]), np.array([[1, 1.5], [1, -1.0], [0, 4.0]])]
    fitted = ChainLabeler(training="generative").fit(sequences, ["ab", "aab"])
    first, on, mean = {"a": 3 / 4, "b": 1 / 4}, {"a": 4 / 5, "b": 1 / 4}, {"a": 1 / 3, "b": 3}
    onward = {"aa": 2 / 6, "ab": 3 / 6, "a.": 1 / 6, "ba": 1 / 5, "bb": 1 / 5, "b.": 3 / 5}
    sd = np.std([0.5 - 1 / 3, 1.5 - 1 / 3, -1 - 1 / 3, -1, 1])
    log_joint = {
        s + t: math.log(first[s] * onward[s + t] * onward[t + "."] * (1 - on[s]) * on[t])
        + norm.logpdf([1.0, 2.5], [mean[s], mean[t]], sd).sum()
        for s, t in itertools.product("ab", repeat=2)
    }
    found = fitted.evaluate([[[0, 1.0], [1, 2.5]]] * 4, list(log_joint)).conditional_log_likelihood.pointwise
    assert found.tolist() == pytest.approx(np.array(list(log_joint.values())) - logsumexp(list(log_joint.values())))


def test_without_links_it_is_naive_bayes_or_logistic_regression():
    sequences, labels = words(200)
    x, y = np.concatenate(sequences), list("".join(labels))
    prior = (np.unique(y, return_counts=True)[1] + 1) / (len(y) + 3)
    for ours, peer in (
        (ChainLabeler(linked=False, training="generative"), BernoulliNB(class_prior=prior)),
        (ChainLabeler(linked=False, penalty=0), LogisticRegression(C=1e9, tol=1e-9)),
    ):
        found = pd.concat(ours.fit(sequences, labels).predict_proba(sequences)).to_numpy()
        assert found == pytest.approx(peer.fit(x, y).predict_proba(x), abs=1e-3)


@pytest.mark.parametrize("training", ["discriminative", "generative"])
def test_units_constants_and_column_order_do_not_matter(training):
    sequences, labels = words(60)
    sequences = [x + np.random.default_rng(n).normal(0, 0.3, x.shape) for n, x in enumerate(sequences)]
    frames = [pd.DataFrame(x * [1e6, 1, 1e-6] + [0, 1e6, 0], columns=list("pqr")).assign(s=0.1) for x in sequences]
    plain = ChainLabeler(training=training).fit(sequences, labels).predict_proba(sequences)
    scaled = ChainLabeler(training=training).fit(frames, labels).predict_proba([f[list("srqp")] for f in frames])
    assert pd.concat(scaled).to_numpy() == pytest.approx(pd.concat(plain).to_numpy(), abs=5e-3)


def test_long_and_empty_sequences(model):
    long = np.tile(np.eye(3), (2000, 1))
    found = model.predict([[], long, np.empty((0, 3))])
    assert found[0] == found[2] == []
    assert "".join(found[1][3:-3]) == "abc" * 1998
    assert model.predict_proba([long, []])[0].sum(axis=1).to_numpy() == pytest.approx(1)
    assert model.predict([]) == []


def test_a_label_that_training_never_saw(model):
    score = model.evaluate([np.eye(3)], ["azc"]).conditional_log_likelihood
    assert score.value == -math.inf
    assert "'z'" in score.note
    for training in ("discriminative", "generative"):
        declared = ChainLabeler(training=training, classes="zcba").fit(*words(50))
        assert -20 < declared.evaluate([np.eye(3)], ["azc"]).conditional_log_likelihood.value < -2


def test_it_can_be_cloned_and_pickled(model):
    sequences, labels = words(150)
    assert clone(model).fit(sequences, labels).predict(sequences) == pickle.loads(pickle.dumps(model)).predict(
        sequences
    )
    numbered = ChainLabeler().fit([np.eye(2)] * 5, np.array([[10, 2]] * 5))
    assert (numbered.classes_, numbered.predict([np.eye(2)])) == ([2, 10], [[10, 2]])


@pytest.mark.parametrize(
    ("options", "sequences", "labels", "message"),
    [
        ({}, [np.eye(2)], ["ab", "ab"], "1 sequences but 2"),
        ({}, [np.eye(2)], ["abc"], "Sequence 0 has 2 positions but 3"),
        ({}, [np.eye(2), np.eye(3)], ["ab", "abc"], "Sequence 1 has 3 features"),
        ({}, np.eye(2), ["a", "b"], "positions x features"),
        ({}, [[[1, np.nan]]], ["a"], "position 0, feature 1"),
        ({}, [[["x"]]], ["a"], "not a table of numbers"),
        ({}, [np.eye(2)] * 2, ["ab", [None, "a"]], "Sequence 1 has a missing label"),
        ({}, [np.eye(2)], [3], "flat list"),
        ({}, [pd.DataFrame({"p": [1]}), pd.DataFrame({"q": [1]})], ["a", "b"], "'p', 'q'"),
        ({}, [], [], "nothing to learn"),
        ({"classes": "ac"}, [np.eye(2)], ["ab"], "'b'"),
        ({"training": "generativ"}, [np.eye(2)], ["ab"], "Did you mean 'generative'"),
        ({"penalty": -1}, [np.eye(2)], ["ab"], "penalty"),
        ({"pseudo_count": 0}, [np.eye(2)], ["ab"], "pseudo_count"),
    ],
)
def test_bad_input_is_named(options, sequences, labels, message):
    with pytest.raises(PgmStudyError, match=message):
        ChainLabeler(**options).fit(sequences, labels)


def test_predicting_needs_a_fit_and_the_same_features(model):
    with pytest.raises(PgmStudyError, match="not been fitted"):
        ChainLabeler().predict([np.eye(3)])
    with pytest.raises(PgmStudyError, match="2 features, where 3"):
        model.predict([np.eye(2)])


def test_ocr_letter_error_trained_on_fold_1(public_data):
    letters = load_letters()
    train, test = (
        [[part[word] for word in np.flatnonzero(chosen)] for part in (letters.sequences, letters.labels)]
        for chosen in (letters.folds == 1, letters.folds != 1)
    )
    assert ChainLabeler().fit(*train).evaluate(*test).label_error.value <= 0.21
