import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from pgmstudy import DataError, ImpossibleEvidenceError, PgmStudyError
from pgmstudy.models.text import TextNaiveBayes

VARIANTS = [{}, {"binary": False}, {"event_model": "bernoulli"}, {"ngrams": 2}, {"nb_weighted": True, "ngrams": 2}]


def corpus(n_classes=2, n=120):
    rng = np.random.default_rng(0)
    labels, topics = rng.integers(n_classes, size=n), rng.dirichlet(np.ones(30), n_classes)
    return [" ".join(f"w{word}" for word in rng.choice(30, 10, p=topics[label])) for label in labels], labels


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("settings", "vectorizer", "peer"),
    [
        ({"binary": False}, {}, MultinomialNB()),
        ({"ngrams": 2, "min_texts": 2}, {"binary": True, "ngram_range": (1, 2), "min_df": 2}, MultinomialNB()),
        ({"event_model": "bernoulli", "binary": False, "pseudo_count": 0.3}, {}, BernoulliNB(alpha=0.3)),
    ],
)
def test_it_agrees_with_a_scikit_learn_pipeline(n_classes, settings, vectorizer, peer):
    texts, labels = corpus(n_classes)
    expected = make_pipeline(CountVectorizer(**vectorizer), peer).fit(texts[:80], labels[:80])
    model = TextNaiveBayes(**settings).fit(texts[:80], labels[:80])
    assert model.predict_log_proba(texts[80:]) == pytest.approx(expected.predict_log_proba(texts[80:]))


MAIL = ["win cash cash now", "win now", "lunch now", "lunch cash", "lunch"], ["spam", "spam", "ham", "ham", "ham"]


def test_the_textbook_model_by_hand():
    counted, add_one = (TextNaiveBayes(binary=False, pseudo_count=count).fit(*MAIL) for count in (0, 1))
    for model, text, ham, spam in [
        (counted, "cash cash now unheard", 3 / 5 * (1 / 5) ** 3, 2 / 5 * (2 / 6) ** 3),
        (counted, "win cash", 0, 1),
        (add_one, "win lunch lunch", 3 / 5 * 1 / 9 * (4 / 9) ** 2, 2 / 5 * 3 / 10 * (1 / 10) ** 2),
    ]:
        assert model.predict_proba([text])[0] == pytest.approx(np.array([ham, spam]) / (ham + spam), abs=1e-15)
    assert counted.word_weights("cash win").iloc[0].tolist() == ["win", 1, np.inf, "spam"]
    assert counted.telling_words(1)[["word", "weight"]].to_numpy().tolist() == [["lunch", np.inf], ["win", np.inf]]
    for ask in (counted.predict, counted.predict_proba, lambda texts: counted.word_weights(texts[1])):
        with pytest.raises(
            ImpossibleEvidenceError, match=r"'win lunch' .* 'ham' never had 'win', 'spam' never had 'lunch'"
        ):
            ask(["cash", "win lunch"])
    with pytest.raises(DataError, match="'b' have no words"):
        TextNaiveBayes(pseudo_count=0).fit(["word", ""], ["a", "b"])


def test_without_smoothing_bernoulli_rules_a_class_out_by_an_absent_word_too():
    model = TextNaiveBayes(event_model="bernoulli", pseudo_count=0).fit(["a b", "a", "a b", "b", ""], list("xxyyy"))
    x, y = 2 / 5 * 1 * 1 / 2, 3 / 5 * 1 / 3 * 2 / 3
    assert model.predict_proba(["a b", "b"]) == pytest.approx(np.array([[x / (x + y), y / (x + y)], [0, 1]]))
    assert model.word_weights("a b").weight.sum() == pytest.approx(np.log(x / y))
    assert model.word_weights("b").iloc[0].tolist() == ["a", 0, np.inf, "y"]
    with pytest.raises(ImpossibleEvidenceError, match="'ham' always had 'lunch', 'spam' always had"):
        model.fit(*MAIL).predict(["cash"])


@pytest.mark.parametrize(("event_model", "peer"), [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB)])
def test_no_smoothing_is_the_limit_of_scikit_learns(event_model, peer):
    texts, labels = corpus(3, 30)
    model = TextNaiveBayes(event_model=event_model, binary=False, pseudo_count=0, min_texts=1).fit(texts, labels)
    expected = make_pipeline(CountVectorizer(), peer(alpha=1e-12)).fit(texts, labels).predict_proba(texts)
    assert model.predict_proba(texts) == pytest.approx(expected, abs=1e-6) and (model.predict_proba(texts) == 0).any()
    assert model.telling_words().weight.notna().all()


def test_nb_weighted_is_logistic_regression_on_log_count_ratios():
    texts, labels = corpus()
    words = CountVectorizer(binary=True).fit_transform(texts).toarray()
    positive, negative = (1 + words[labels == label].sum(axis=0) for label in (1, 0))
    features = words * np.log(positive / positive.sum() / (negative / negative.sum()))
    expected = LogisticRegression(C=0.5, solver="liblinear", tol=1e-9).fit(features, labels).predict_proba(features)
    model = TextNaiveBayes(nb_weighted=True, penalty=2).fit(texts, labels)
    assert model.predict_proba(texts) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("settings", VARIANTS)
def test_word_weights_sum_to_the_log_odds(settings):
    texts, labels = corpus(3)
    model = pickle.loads(pickle.dumps(clone(TextNaiveBayes(**settings)).fit(texts, labels)))
    _, second, best = np.sort(model.predict_log_proba(texts[:1])[0])
    weights = model.word_weights(texts[0] + " unheard")
    assert weights.weight.sum() == pytest.approx(best - second)
    assert set(weights.label[weights.weight > 0]) == {model.predict(texts[:1])[0]}
    assert set(texts[0].split()) <= set(weights.word)
    assert cross_val_score(model, texts, labels, cv=3).mean() > 0.7


def test_telling_words_by_hand():
    model = TextNaiveBayes().fit(["good film", "good plot", "bad film", "bad gem"], ["up", "up", "down", "down"])
    table = model.telling_words(1)
    assert table[["label", "word", "share"]].to_numpy().tolist() == [["down", "bad", 0.5], ["up", "good", 0.5]]
    assert table.weight.to_numpy() == pytest.approx(np.log(3))
    assert list(model.telling_words(5).word) == ["bad", "gem", "good", "plot"]
    assert list(model.telling_words(5, min_share=0.5).word) == ["bad", "good"]


def test_texts_as_people_type_them():
    model = TextNaiveBayes().fit(pd.DataFrame({"text": ["Isn’t<br />CAFE\u0301 &amp; 😀!", None, 10]}), [0, 1, 1])
    assert set(model.vectorizer_.vocabulary_) == {"isn't", "café", "&", "😀", "!", "10"}
    assert model.predict_proba(pd.Series([pd.NA, "", "unheard"])) == pytest.approx(np.tile([1 / 3, 2 / 3], (3, 1)))
    assert model.predict_proba([]).shape == (0, 2)


@pytest.mark.parametrize(
    "check",
    ["no_attributes_set_in_init", "parameters_default_constructible", "get_params_invariance", "set_params"],
)
def test_scikit_learn_checks_that_need_no_numeric_table(check):
    getattr(estimator_checks, f"check_{check}")("TextNaiveBayes", TextNaiveBayes())


def test_bad_input_is_refused_by_name():
    texts, labels = corpus()
    with pytest.raises(NotFittedError):
        TextNaiveBayes().predict(texts)
    with pytest.raises(DataError, match="Put it in a list"):
        TextNaiveBayes().fit(texts, labels).predict("one text")
    with pytest.raises(DataError, match="one column"):
        TextNaiveBayes().fit(pd.DataFrame({"a": texts, "b": texts}), labels)
    with pytest.raises(DataError, match="No word"):
        TextNaiveBayes().fit(["", " "], [0, 1])
    with pytest.raises(DataError, match="no word tells"):
        TextNaiveBayes(nb_weighted=True).fit(["a", "b"], [0, 0]).telling_words()
    for settings, message in [
        ({"event_model": "bernouli"}, "Did you mean 'bernoulli'"),
        ({"ngrams": (1, 2)}, "ngrams must be a whole number"),
        ({"pseudo_count": -1}, "at least 0"),
        ({"pseudo_count": 0, "nb_weighted": True}, "above 0"),
    ]:
        with pytest.raises(PgmStudyError, match=message):
            TextNaiveBayes(**settings).fit(texts, labels)
