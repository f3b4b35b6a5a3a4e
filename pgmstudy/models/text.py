"""Naive Bayes over the words of raw texts."""

import html
import re
import unicodedata
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.errors import (
    DataError,
    ImpossibleEvidenceError,
    ModelError,
    PgmStudyError,
    listing,
    require_at_least,
    require_choice,
    require_non_negative,
    require_positive,
    require_whole,
)
from pgmstudy.io.sources import read_bytes
from pgmstudy.limits import MAX_MODEL_BYTES
from pgmstudy.models.classifier import ScoringClassifier, code_labels
from pgmstudy.models.text_file import classifier_bytes, classifier_from_bytes
from pgmstudy.runtime.storage import PathLike, write_file

_TOKEN = re.compile(r"\w++(?:'\w++)*+|\S")  # a word with its apostrophes, or one mark or emoji
_LINE_BREAK = re.compile(r"<br\s*/?>")
_ROUNDING = 1e-12
_FEW_TEXTS = 20
_BASELINE = "(before any word)"


class TextNaiveBayes(ScoringClassifier):
    """A bag-of-words classifier for raw strings, which works wherever a scikit-learn classifier does.

    Texts are lower-cased, HTML entities are decoded and `<br />` is dropped. A word keeps its apostrophes, and each
    punctuation mark or emoji is a word too. Words that training never saw are ignored. A language written without
    spaces needs them inserted first.

    Args:
        event_model: `"multinomial"`, in which the words present count, or `"bernoulli"`, in which absent ones do too.
        ngrams: The longest run of adjacent words that is a feature: 2 adds pairs.
        binary: Whether a word counts once in a text, as it always does for Bernoulli. False counts every occurrence.
        pseudo_count: What is added to each word's count in each class. The classes' shares are not smoothed. With 0, a
            word that a class never had rules that class out, and a text that every class rules out raises
            `ImpossibleEvidenceError`.
        min_texts: A word in fewer training texts is left out. None is 2, since a word from one text can give
            its writer away. With under 20 texts, such words are used, and left out only of a saved file.
        nb_weighted: Whether to fit a logistic regression to the words, each scaled by its naive Bayes weight (Wang and
            Manning 2012). Its probabilities are much better calibrated. It needs a `pseudo_count` above 0.
        penalty: That regression's L2 penalty, which is 1 / C in scikit-learn.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        vectorizer_: The fitted `CountVectorizer`, whose `get_feature_names_out()` lists the words.
        coef_: Classes x words: what one count adds to a class's log score. For the plain multinomial model it is
            ln P(word | class). Without smoothing it is -inf for a word that the class never had, and for Bernoulli
            +inf for one that it always had.
        intercept_: Each class's log score before any word.
        text_column_: The name that the texts had in training, or None. `pgmstudy predict` looks for that column.
        target_: The name that the labels had, or None.

    Examples:
        The textbook's model counts every occurrence. Without smoothing, one word can rule a class out:

        >>> texts, labels = ["win cash cash", "lunch today", "cash today"], ["spam", "ham", "ham"]
        >>> TextNaiveBayes(binary=False, pseudo_count=0).fit(texts, labels).predict_proba(["cash today"]).tolist()
        [[1.0, 0.0]]
        >>> TextNaiveBayes(binary=False).fit(texts, labels).predict_proba(["cash today"]).round(3).tolist()
        [[0.754, 0.246]]
    """

    def __init__(
        self,
        *,
        event_model: str = "multinomial",
        ngrams: int = 1,
        binary: bool = True,
        pseudo_count: float = 1.0,
        min_texts: int | None = None,
        nb_weighted: bool = False,
        penalty: float = 1.0,
    ) -> None:
        self.event_model = event_model
        self.ngrams = ngrams
        self.binary = binary
        self.pseudo_count = pseudo_count
        self.min_texts = min_texts
        self.nb_weighted = nb_weighted
        self.penalty = penalty

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from texts and their labels. A missing text is an empty one.

        Args:
            X: The texts. The name of a Series, or of a table's only column, is kept as `text_column_`.
            y: A label for each text. The name of a Series is kept as `target_`. Texts without a label are left out,
                with a warning.

        Returns:
            This classifier, fitted.
        """
        self._require_settings()
        texts = _as_texts(X)
        classes, labels = code_labels(y, len(texts))
        texts, labels = texts[labels >= 0], labels[labels >= 0]
        vectorizer, words, self._is_saved = self._count_words(texts)
        coef, intercept = self._naive_bayes(words, labels, classes)
        self._text_share = np.bincount(words.indices, minlength=words.shape[1]) / len(texts)
        if self.nb_weighted and len(classes) > 1:
            coef, intercept = self._reweighted(words, labels, np.ptp(coef, axis=0))
        self.classes_, self.vectorizer_, self.coef_, self.intercept_ = classes, vectorizer, coef, intercept
        self.text_column_, self.target_ = _column_name(X), _column_name(y)
        return self

    def save(self, path: PathLike) -> None:
        """Write the fitted classifier to a file for `load` and `pgmstudy predict`.

        Its labels must be text, numbers or booleans.

        Args:
            path: The file, by custom ending in `.npz`. One that is already there is replaced.
        """
        check_is_fitted(self)
        write_file(Path(path).expanduser(), classifier_bytes(self))

    @staticmethod
    def load(path: PathLike) -> "TextNaiveBayes":
        """Read a saved classifier. No code in the file is run.

        Args:
            path: A file written by `save` or by `pgmstudy compare --text`.

        Returns:
            The classifier as it was fitted.
        """
        path = Path(path).expanduser()
        return classifier_from_bytes(read_bytes(path, MAX_MODEL_BYTES, ModelError), str(path))

    def telling_words(self, n: int = 10, *, min_share: float = 0.005) -> pd.DataFrame:
        """For each class, the words that favour it most. `plot_words` draws them.

        Args:
            n: The most words for one class.
            min_share: Only words in at least this share of the training texts are listed.

        Returns:
            A row for each word, strongest first within its class, with the class's `label`, the `word`, its `weight`
            and the `share` of training texts that hold it. The weight is what the word adds to the class's log-odds,
            in nats, against the class that it favours next. Without smoothing it can be infinite.

        Examples:
            >>> from pgmstudy.models import TextNaiveBayes
            >>> model = TextNaiveBayes().fit(["good film", "bad film"], ["up", "down"])
            >>> model.telling_words(1)["word"].tolist()
            ['bad', 'good']
        """
        self._require_rivals()
        require_at_least("n", n, 1)
        common = np.flatnonzero(self._text_share >= min_share)
        words, coef, tables = self._words(common), self.coef_[:, common], []
        for position, label in enumerate(self.classes_):
            with np.errstate(invalid="ignore"):  # two equal infinities give NaN, which is no lead
                lead = coef[position] - np.delete(coef, position, axis=0).max(axis=0)
            table = pd.DataFrame({"label": label, "word": words, "weight": lead, "share": self._text_share[common]})
            tables.append(table[lead > _ROUNDING].nlargest(n, ["weight", "share"]))
        return pd.concat(tables, ignore_index=True)

    def word_weights(self, text: str) -> pd.DataFrame:
        """Split one prediction's log-odds, against the runner-up class, into its words. `plot_words` draws them.

        Args:
            text: The one text to explain.

        Returns:
            A row for each known `word`, strongest first, and a last row for the baseline. `count` is how often the word
            counts, `label` is the class that it favours, and `weight` sums to the log-odds, in nats. Without smoothing,
            a word that rules the runner-up out has an infinite weight, and a count of 0 if it does so by its absence.
        """
        self._require_rivals()
        if not isinstance(text, str):
            raise DataError(f"word_weights explains one text, given as a string, not {type(text).__name__}.")
        best, second = np.argsort(-self._log_scores([text])[0], kind="stable")[:2]
        row = self.vectorizer_.transform([text])
        lacking = np.setdiff1d(np.flatnonzero(np.isposinf(self.coef_[second])), row.indices)
        columns, counts = np.append(row.indices, lacking), np.append(row.data, np.zeros(len(lacking)))
        coef = _if_present(self.coef_[:, row.indices])
        weights = np.append(row.data * (coef[best] - coef[second]), np.full(len(lacking), np.inf))
        order = np.argsort(-np.abs(weights), kind="stable")
        weights = np.append(weights[order], self.intercept_[best] - self.intercept_[second])
        return pd.DataFrame(
            {
                "word": [*self._words(columns[order]), _BASELINE],
                "count": np.append(counts[order], 0).astype(int),
                "weight": weights,
                "label": self.classes_[np.where(weights >= 0, best, second)],
            }
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        return tags

    def _log_scores(self, X: Any) -> np.ndarray:
        texts = _as_texts(X)
        if len(texts) == 0:
            return np.zeros((0, len(self.classes_)))
        words, required = self.vectorizer_.transform(texts), np.isposinf(self.coef_)
        scores = words @ _if_present(self.coef_).T + self.intercept_
        if required.any():
            scores[words @ required.T < required.sum(axis=1)] = -np.inf
        for index in np.flatnonzero(np.isneginf(scores).all(axis=1))[:1]:
            raise self._impossible(str(texts[index]), words[index].indices)
        return scores

    def _impossible(self, text: str, present: np.ndarray) -> ImpossibleEvidenceError:
        causes = []
        for label, coef in zip(self.classes_[:4], self.coef_, strict=False):
            never = present[np.isneginf(coef[present])]
            always = np.setdiff1d(np.flatnonzero(np.isposinf(coef)), present)
            how, columns = ("never", never) if len(never) else ("always", always)
            causes.append(f"{str(label)!r} {how} had {listing(self._words(columns[:1]))}")
        return ImpossibleEvidenceError(
            f"The text {text[:60] + '...' * (len(text) > 60)!r} has probability zero in every class: in training, "
            f"{', '.join(causes)}. A pseudo_count above 0 makes every text possible."
        )

    def _naive_bayes(
        self, words: sparse.csr_matrix, labels: np.ndarray, classes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Either event model as a linear score: classes x words of weights, and each class's intercept."""
        sizes = np.bincount(labels)
        members = sparse.csr_matrix((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        counts = (members @ words).toarray()
        log_prior, present = np.log(sizes / sizes.sum()), log_of(counts + self.pseudo_count)
        if self.event_model == "multinomial":
            if len(wordless := classes[np.isneginf(present).all(axis=1)]):
                raise DataError(
                    f"The texts labelled {listing(wordless)} have no words, so pseudo_count must be above 0."
                )
            return present - logsumexp(present, axis=1, keepdims=True), log_prior
        absent = log_of(sizes[:, None] - counts + self.pseudo_count)
        log_shares = absent - np.log(sizes + 2 * self.pseudo_count)[:, None]
        return present - absent, log_prior + log_shares.sum(axis=1, where=np.isfinite(absent))

    def _reweighted(
        self, words: sparse.csr_matrix, labels: np.ndarray, scale: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Logistic regression on `words`, scaled in place. With two classes `scale` is the log-count ratio."""
        words.data *= scale[words.indices]
        # With far more words than texts the dual is much the quickest, but it takes two classes only.
        solver = {"solver": "liblinear", "dual": True} if labels.max() == 1 else {"solver": "newton-cg"}
        fitted = LogisticRegression(C=1 / self.penalty, max_iter=1000, random_state=0, **solver).fit(words, labels)
        coef, intercept = fitted.coef_ * scale, fitted.intercept_
        if len(coef) == 1:
            return np.vstack([-coef, coef]) / 2, np.concatenate([-intercept, intercept]) / 2
        return coef, intercept

    def _words(self, columns: np.ndarray) -> list[str]:
        # get_feature_names_out would sort millions of word pairs at every call.
        wanted = set(columns.tolist())
        found = {column: word for word, column in self.vectorizer_.vocabulary_.items() if column in wanted}
        return [found[column] for column in columns]

    def _count_words(self, texts: np.ndarray) -> tuple[CountVectorizer, Any, np.ndarray]:
        """The fitted vectorizer, texts x words, and which of those words a file may hold."""
        vectorizer = word_counter(self.ngrams, self.binary or self.event_model == "bernoulli")
        fewest_saved = self.min_texts or 2
        fewest = 1 if self.min_texts is None and len(texts) < _FEW_TEXTS else fewest_saved
        refusal = DataError(f"No word occurs in at least {fewest} of the {len(texts):,} texts.")
        try:
            words = vectorizer.fit_transform(texts)
        except ValueError as error:
            raise refusal from error
        n_texts = words.getnnz(axis=0)
        if not len(kept := np.flatnonzero(n_texts >= fewest)):
            raise DataError(f"{refusal} To use rarer words, give min_texts=1.")
        vocabulary = sorted(vectorizer.vocabulary_, key=vectorizer.vocabulary_.get)
        vectorizer.vocabulary_ = {vocabulary[column]: place for place, column in enumerate(kept)}
        return vectorizer, words[:, kept], n_texts[kept] >= fewest_saved

    def _require_settings(self) -> None:
        require_choice("event_model", self.event_model, ("multinomial", "bernoulli"))
        require_whole("ngrams", self.ngrams, 1)
        if self.min_texts is not None:
            require_whole("min_texts", self.min_texts, 1)
        require_non_negative("pseudo_count", self.pseudo_count)
        require_positive("penalty", self.penalty)
        if self.nb_weighted and self.pseudo_count == 0:
            raise PgmStudyError("nb_weighted needs a pseudo_count above 0, or some of its features would be infinite.")

    def _require_rivals(self) -> None:
        check_is_fitted(self)
        if len(self.classes_) < 2:
            raise DataError(f"Every training text had the label {listing(self.classes_)}, so no word tells anything.")


def word_counter(ngrams: int, binary: bool) -> CountVectorizer:
    return CountVectorizer(analyzer=partial(_terms, ngrams=ngrams), binary=binary, dtype=np.float64)


def _if_present(coef: np.ndarray) -> np.ndarray:
    """Plus infinity marks a word that its class always has. It adds nothing, but its absence rules the class out."""
    return np.where(np.isposinf(coef), 0.0, coef)


def _column_name(column: Any) -> Any:
    return column.columns[0] if isinstance(column, pd.DataFrame) else getattr(column, "name", None)


def _as_texts(X: Any) -> np.ndarray:
    if isinstance(X, str | bytes):
        raise DataError("Expected several texts, but got one string. Put it in a list.")
    cells = np.array(X if hasattr(X, "shape") else list(X), dtype=object)
    if cells.ndim == 2 and cells.shape[1] == 1:
        cells = cells[:, 0]
    if cells.ndim != 1:
        raise DataError("Expected one column of texts, such as data['review'], not a whole table.")
    if any(isinstance(cell, bytes) for cell in cells):
        raise DataError("The texts are bytes. Decode them to strings first.")
    return np.where(pd.isna(cells), "", cells)


def _terms(text: object, ngrams: int) -> list[str]:
    lowered = unicodedata.normalize("NFC", html.unescape(str(text))).lower()
    words = _TOKEN.findall(_LINE_BREAK.sub(" ", lowered).replace("’", "'"))
    terms = words.copy()
    for length in range(2, min(ngrams, len(words)) + 1):
        terms += map(" ".join, zip(*(words[start:] for start in range(length)), strict=False))
    return terms
