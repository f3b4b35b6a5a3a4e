import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pgmstudy import ModelError
from pgmstudy.models import TextNaiveBayes
from pgmstudy.models.text_file import classifier_bytes, classifier_from_bytes
from tests.models.test_text import VARIANTS, corpus

STORED = Path(__file__).parents[1] / "stored/text-classifier-v1.npz"
HEADER = "pgmstudy_text_classifier"


@pytest.mark.parametrize("settings", [*VARIANTS, {"pseudo_count": 0}, {"pseudo_count": 0, "event_model": "bernoulli"}])
@pytest.mark.parametrize("classes", [["10", "2", "é"], [True, False], [3, -1], ["a", 1]])
def test_a_loaded_classifier_is_whole(settings, classes, tmp_path):
    texts, codes = corpus(len(classes))
    texts[0] += " naïve 😀 \x00 \ud83d\nw1 w1"
    labels = pd.Series([classes[code] for code in codes], name="mood")
    model = TextNaiveBayes(**settings).fit(pd.Series(texts, name=0, dtype=object), labels)
    model.set_params(ngrams=np.int64(3)).save(tmp_path / "model.npz")
    loaded = TextNaiveBayes.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    assert repr(loaded.classes_) == repr(model.classes_) and loaded.get_params() == model.get_params()
    assert (loaded.text_column_, loaded.target_) == (0, "mood")
    pd.testing.assert_frame_equal(loaded.telling_words(min_share=0.05), model.telling_words(min_share=0.05))
    pd.testing.assert_frame_equal(loaded.word_weights(texts[1]), model.word_weights(texts[1]))
    assert classifier_bytes(loaded) == classifier_bytes(model)


@pytest.mark.filterwarnings("ignore:.*words of single texts")
@pytest.mark.parametrize("n_texts", [8, 60])
def test_a_file_holds_no_word_of_a_single_text(n_texts, tmp_path):
    texts, labels = corpus(2, n_texts)
    texts[:2] = "w1 zebedee zebedee quux", "w1"
    for min_texts, is_kept in ((None, False), (1, True)):
        TextNaiveBayes(ngrams=2, min_texts=min_texts).fit(texts, labels).save(tmp_path / "model.npz")
        words = TextNaiveBayes.load(tmp_path / "model.npz").vectorizer_.vocabulary_
        assert any("zebedee" in word for word in words) == is_kept
        assert "w1" in words


def test_the_stored_version_1_file_opens():
    # Fitted with ngrams=2 on "great fun" (good) and "dull" (bad): 4 terms, of which 3 in good and 1 in bad.
    loaded = TextNaiveBayes.load(STORED)
    good, bad = (2 / 7) ** 3, (1 / 5) ** 3
    assert loaded.predict_proba(["Great fun"])[0] == pytest.approx(np.array([bad, good]) / (good + bad))
    assert (loaded.text_column_, loaded.target_, list(loaded.classes_)) == ("review", "label", ["bad", "good"])


def changed(**arrays):
    stream = io.BytesIO()
    with np.load(STORED) as archive:
        np.savez(stream, **{**archive, **arrays})
    return stream.getvalue()


def test_a_damaged_or_later_file_is_refused():
    whole = STORED.read_bytes()
    parts = [
        {"coef": np.zeros((2, 3))},
        {"coef": np.full((2, 4), np.nan)},
        {"intercept": [0, np.nan]},
        {"intercept": np.array([0, 1], dtype=object)},
    ]
    for content in (b"a,b\n", whole[:-30], whole[:90] + b"xx" + whole[92:], *(changed(**part) for part in parts)):
        with pytest.raises(ModelError, match="mine is not a saved text classifier, or is damaged"):
            classifier_from_bytes(content, "mine")
    later = changed(**{HEADER: np.frombuffer(json.dumps({"version": 2}).encode(), np.uint8)})
    with pytest.raises(ModelError, match=r"format version 2.*Upgrade"):
        classifier_from_bytes(later, "mine")


def test_labels_that_would_not_come_back_are_refused(tmp_path):
    model = TextNaiveBayes().fit(["a", "b"], pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"])))
    with pytest.raises(ModelError, match="astype"):
        model.save(tmp_path / "model.npz")
