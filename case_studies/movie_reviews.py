# %% [markdown]
# # Movie reviews
# How well does a bag of words tell a good review from a bad one, and can its probabilities be believed?
#
# The data is the Large Movie Review Dataset (Maas et al., ACL 2011), labelled by the reviewers' own stars, with its
# official split. The published accuracies are from Wang and Manning (ACL 2012), whose NB-weighted model is an SVM.
# ± is one standard error.

# %%
import numpy as np
import pandas as pd

from pgmstudy.datasets import load_imdb
from pgmstudy.evaluate import calibration_table, paired_difference
from pgmstudy.models import TextNaiveBayes
from pgmstudy.plot import plot_calibration, plot_words
from pgmstudy.report import CaseStudy

study = CaseStudy("Movie reviews")
stand_in = "Reviews made of ten stock remarks stand in for real ones. In them, 'funny' or 'dull' alone says nothing."
imdb = study.load(load_imdb, instead=stand_in)
rng = np.random.default_rng(0)


def generated_reviews(n):
    """Four remarks each, which mostly follow the mood. As in real reviews, some words come together."""
    praise = ["great", "funny", "a true masterpiece of the first rank", "not dull", "not awful"]
    blame = ["dull", "awful", "one long waste from start to end", "not great", "not funny"]
    happy = rng.random(n) < 0.5
    agrees = happy[:, None] == (rng.random((n, 4)) < 0.8)
    remarks = np.where(agrees, *(rng.choice(phrases, (n, 4)) for phrases in (praise, blame)))
    texts = [" ".join(f"It was {remark}." for remark in review) for review in remarks]
    return pd.DataFrame({"text": texts, "sentiment": np.where(happy, "positive", "negative")})


train, test = imdb or (generated_reviews(3000), generated_reviews(6000))
study.text(f"There are {len(train):,} reviews to train on and {len(test):,} to test.")

# %% [markdown]
# ## How often is it right?
# The first model sees which single words a review has, and the second also pairs such as `not funny`. The third is a
# logistic regression on the second's features, scaled by their naive Bayes weights. No setting was chosen on the test
# reviews.

# %%
models = {
    "unigrams": TextNaiveBayes(),
    "bigrams": TextNaiveBayes(ngrams=2),
    "NB-weighted": TextNaiveBayes(ngrams=2, nb_weighted=True),
}
log_p = {}
for name, model in models.items():
    model.fit(train.text, train.sentiment)
    log_p[name] = pd.DataFrame(model.predict_log_proba(test.text), test.index, model.classes_)
right = pd.DataFrame({name: logs.idxmax(axis=1) == test.sentiment for name, logs in log_p.items()})

# %%
scores = pd.DataFrame({"accuracy": right.mean(), "stderr": right.sem()}).rename_axis("model")
if imdb:
    repeated = test.text.isin(train.text)
    scores["published"], scores["without repeats"] = [0.8355, 0.8659, 0.9122], right[~repeated].mean()
    study.text(f"{repeated.sum():,} test reviews also occur in the training set; 'without repeats' leaves them out.")
study.table(scores, "scores")
study.answer("Accuracy: " + ", ".join(f"{name} {share:.2%}" for name, share in scores.accuracy.items()) + ".")
for name, simpler in [("bigrams", "unigrams"), ("NB-weighted", "bigrams")]:
    gain = paired_difference(100 * right[name], 100 * right[simpler])
    verdict = gain.verdict("beats", "loses to", "ties with")
    study.answer(f"The {name} model {verdict} {simpler}: {gain:+.1f} ± {gain.stderr:.1f} points.")

# %% [markdown]
# ## Can its probabilities be believed?
# Naive Bayes takes every word as fresh evidence, though words come together. The NB-weighted model learns how far to
# trust each. A model that is calibrated is right as often as it is sure, and a coin has a log-loss of 0.693 nats.

# %%
trust = scores[["accuracy"]].copy()
for name, logs in log_p.items():
    trust.loc[name, "confidence"] = np.exp(logs.max(axis=1)).mean()
    trust.loc[name, "log-loss"] = -logs.positive.where(test.sentiment == "positive", logs.negative).mean()
calibration = {name: calibration_table(np.exp(logs), test.sentiment) for name, logs in log_p.items()}
study.figure(plot_calibration(calibration), "calibration", "A calibrated model lies on the diagonal.")
study.table(trust, "confidence", "Confidence is the mean probability given to the predicted class.")
claims = [f"{row.Index}, {row.confidence:.1%} sure and {row.accuracy:.1%} right" for row in trust.itertuples()]
study.answer(f"On average: {'; '.join(claims)}.")

# %% [markdown]
# ## Which words tell most?
# A word's weight is what it adds to the log-odds of a class. A review's log-odds are the sum of its words' weights and
# a baseline, so any one prediction can be taken apart.

# %%
telling = models["unigrams"].telling_words(12)
study.figure(plot_words(telling), "telling_words", "Unigrams in at least 0.5% of training reviews.", numbers=telling)

# %%
example = "I expected a masterpiece, but the plot was dull and the jokes were not funny."
weighted = models["NB-weighted"]
chance, sentiment = weighted.predict_proba([example]).max(), weighted.predict([example])[0]
study.text(f"The NB-weighted model finds “{example}” {chance:.1%} {sentiment}.")
study.figure(plot_words(weighted.word_weights(example).head(14)), "one_prediction", "What weighs most in it.")

# %%
study.finish()
