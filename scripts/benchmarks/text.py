"""TextNaiveBayes beside plain scikit-learn pipelines on the Large Movie Review Dataset: accuracy, time and memory."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.measure import peak_gigabytes, show, timed
from pgmstudy.datasets import load_imdb
from pgmstudy.models import TextNaiveBayes

MODELS = {"unigrams": (1, False), "bigrams": (2, False), "NB-weighted": (2, True)}


def ours(train: pd.DataFrame, texts: pd.Series, ngrams: int, weighted: bool) -> np.ndarray:
    return TextNaiveBayes(ngrams=ngrams, nb_weighted=weighted).fit(train.text, train.sentiment).predict(texts)


def plain(train: pd.DataFrame, texts: pd.Series, ngrams: int, weighted: bool) -> np.ndarray:
    """With scikit-learn's own tokens, which leave out punctuation and single letters, so that it has less to count."""
    vectorizer = CountVectorizer(binary=True, ngram_range=(1, ngrams))
    if not weighted:
        return make_pipeline(vectorizer, MultinomialNB()).fit(train.text, train.sentiment).predict(texts)
    words = vectorizer.fit_transform(train.text)
    ratios = np.diff(MultinomialNB().fit(words, train.sentiment).feature_log_prob_, axis=0)
    regression = LogisticRegression(solver="liblinear", dual=True, random_state=0)
    return regression.fit(words.multiply(ratios), train.sentiment).predict(vectorizer.transform(texts).multiply(ratios))


def _measured(classify, train: pd.DataFrame, test: pd.DataFrame, settings: tuple[int, bool]) -> dict[str, float]:
    start = time.process_time()
    predicted, seconds = timed(lambda: classify(train, test.text, *settings))
    return {
        "accuracy": float(np.mean(predicted == test.sentiment.to_numpy())),
        "seconds": seconds,
        "CPU seconds": time.process_time() - start,
        "peak GB": peak_gigabytes(),
    }


def run(quick: bool) -> None:
    train, test = (part.head(1000) if quick else part for part in load_imdb())
    rows = []
    # A fresh process for each run, because a process's peak memory never falls.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1) as pool:
        for name, settings in MODELS.items():
            own, peer = (pool.submit(_measured, classify, train, test, settings).result() for classify in (ours, plain))
            rows.append({"model": name, "by": "pgmstudy", **own, "time ratio": own["seconds"] / peer["seconds"]})
            rows.append({"model": name, "by": "scikit-learn", **peer})
    show(f"Text: fit on {len(train):,} reviews and predict {len(test):,}", pd.DataFrame(rows))
