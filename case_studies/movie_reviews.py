"""How well a bag of words tells a good review from a bad one, on the Large Movie Review Dataset's official split."""

import numpy as np
import pandas as pd

from pgmstudy.datasets import load_imdb
from pgmstudy.evaluate import calibration_table
from pgmstudy.models import TextNaiveBayes
from pgmstudy.plot import plot_calibration, plot_words
from pgmstudy.report import Report, run_case_study

# Settings, and the accuracy in Wang and Manning (ACL 2012), whose NB-weighted model is an SVM.
MODELS = {
    "unigrams": ({}, 0.8355),
    "bigrams": ({"ngrams": 2}, 0.8659),
    "NB-weighted": ({"ngrams": 2, "nb_weighted": True}, 0.9122),
}
EXAMPLE = "I expected a masterpiece, but the plot was dull and the jokes were not funny."


def generated_reviews(n, seed):
    rng = np.random.default_rng(seed)
    praise, blame = ["great", "funny", "moving", "a masterpiece"], ["dull", "awful", "slow", "a mess"]
    phrases = [praise + [f"not {word}" for word in blame], blame + [f"not {word}" for word in praise]]

    def remark(mood):
        phrase = rng.choice(phrases[mood if rng.random() < 0.8 else 1 - mood], p=[0.18] * 4 + [0.07] * 4)
        return f"The {rng.choice(['plot', 'acting', 'ending', 'music'])} was {phrase}."

    moods = rng.integers(2, size=n)
    texts = [" ".join(remark(mood) for _ in range(6)) for mood in moods]
    return pd.DataFrame({"text": texts, "sentiment": np.array(["positive", "negative"])[moods]})


def study(options):
    train, test = (generated_reviews(600, seed) for seed in (0, 1)) if options.quick else load_imdb()
    unseen = ~test.text.isin(train.text).to_numpy()
    scores, calibration = {}, {}
    for name, (settings, published) in MODELS.items():
        model = TextNaiveBayes(**settings).fit(train.text, train.sentiment)
        log_p = model.predict_log_proba(test.text)
        truth = np.searchsorted(model.classes_, test.sentiment.to_numpy())
        right = pd.Series(log_p.argmax(axis=1) == truth)
        scores[name] = {
            "accuracy": right.mean(),
            "stderr": right.sem(),
            **({} if options.quick else {"published": published}),
            "without repeats": right[unseen].mean(),
            "confidence": np.exp(log_p.max(axis=1)).mean(),
            "log-loss": -log_p[np.arange(len(test)), truth].mean(),
        }
        calibration[name] = calibration_table(pd.DataFrame(np.exp(log_p), columns=model.classes_), test.sentiment)
        if name == "unigrams":
            telling = model.telling_words(12)
    scores = pd.DataFrame(scores).T.rename_axis("model")

    source = "Generated reviews, not real ones." if options.quick else "Large Movie Review Dataset (Maas et al., 2011)."
    report = Report("Movie reviews", f"{source} {len(train):,} to train on and {len(test):,} to test.")
    report.answer(
        *(
            f"{name[0].upper()}{name[1:]}: {row.accuracy:.2%} right"
            + ("" if options.quick else f" (published: {row.published:.2%})")
            + f", and on average {row.confidence:.1%} sure."
            for name, row in scores.iterrows()
        )
    )
    report.heading("Accuracy")
    report.table(
        scores, "scores", "Log-loss is in nats. Every setting is the default; none was chosen on the test set."
    )
    report.text(f"{(~unseen).sum():,} test reviews also occur in the training set; 'without repeats' leaves them out.")

    report.heading("Calibration")
    report.text("Naive Bayes takes every word as fresh evidence. The NB-weighted model learns how far to trust each.")
    report.figure(plot_calibration(calibration), "calibration", "A calibrated model lies on the diagonal.")

    report.heading("Telling words")
    report.figure(plot_words(telling), "telling_words", "Unigram model; words in at least 0.5% of training reviews.")
    report.table(telling, "telling_words", "The figure's numbers", folded=True)
    (chances,), weights = model.predict_proba([EXAMPLE]), model.word_weights(EXAMPLE)
    report.text(f"The NB-weighted model finds “{EXAMPLE}” {chances.max():.1%} {model.classes_[chances.argmax()]}.")
    report.figure(plot_words(weights.head(14)), "one_prediction", "The words and pairs that weigh most in it.")
    return report


if __name__ == "__main__":
    run_case_study(study)
