"""A label for each position of a sequence, from its features and from the labels beside it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from pgmstudy.errors import (
    DataError,
    ModelError,
    listing,
    require_choice,
    require_non_negative,
    require_positive,
)
from pgmstudy.estimate import Estimate, mean_estimate
from pgmstudy.limits import MAX_STATES, require_within
from pgmstudy.models.chain_inference import LabelChains
from pgmstudy.models.chain_input import as_list, feature_names, stacked_features, stacked_labels
from pgmstudy.models.chain_training import ChainWeights, climb_weights, count_weights
from pgmstudy.networks.arrays import markov_network
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.states import State, match_states, sort_key, to_python

if TYPE_CHECKING:
    from pgmpy.models import DiscreteMarkovNetwork

Sequences = Iterable[ArrayLike]
Labels = Iterable[Sequence[State]]


@dataclass(frozen=True, eq=False)
class ChainScores:
    """How well a `ChainLabeler` labels some sequences.

    Standard errors take sequences, not positions, as independent. Each score is the mean of its `pointwise`, which
    has one value for each sequence, so `paired_difference` can compare two models.

    Attributes:
        label_error: Wrong labels as a share of all labels (Hamming loss). It is a ratio, so its pointwise value is
            r + (wrong - r x length) / mean length, where r is the overall rate.
        sequence_error: The share of sequences with any wrong label (0/1 loss).
        conditional_log_likelihood: The mean of ln P(labels | features), in nats per sequence. It is minus infinity
            if a label was neither seen in training nor declared in `classes`.
    """

    label_error: Estimate
    sequence_error: Estimate
    conditional_log_likelihood: Estimate

    def _repr_html_(self) -> str:
        return pd.Series({name: str(score) for name, score in vars(self).items()}).to_frame("score").to_html()


class ChainLabeler(BaseEstimator):
    """Labels each position of a sequence, from its features and from the labels beside it. Inference is exact.

    Args:
        training: "discriminative" maximises the penalised ln P(labels | features), which gives a linear-chain
            conditional random field. "generative" counts, which gives a hidden Markov model: much quicker, but
            overconfident where features repeat each other. It takes a feature of only 0 and 1 as Bernoulli, and any
            other as normal, with a mean for each label and one variance.
        linked: Whether a label depends on its neighbours. False labels each position alone, by logistic regression
            or, if generative, naive Bayes.
        penalty: Discriminative training subtracts half of this times the sum of the squared weights; 0 or more.
            Features are centred and scaled to a range of 1 on the training rows, so their units do not matter.
        pseudo_count: What generative training adds to each count; above 0.
        classes: All possible labels, which may include some that training lacks. None takes those in training.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.

    Examples:
        >>> sequences = [[[0.1], [0.2], [0.9]], [[0.0], [1.1], [0.8]]]
        >>> model = ChainLabeler().fit(sequences, ["aab", "abb"])
        >>> model.predict([[[0.1], [1.0]]])
        [['a', 'b']]
    """

    def __init__(
        self,
        *,
        training: str = "discriminative",
        linked: bool = True,
        penalty: float = 1.0,
        pseudo_count: float = 1.0,
        classes: Sequence[State] | None = None,
    ) -> None:
        self.training, self.linked, self.classes = training, linked, classes
        self.penalty, self.pseudo_count = penalty, pseudo_count

    def fit(self, sequences: Sequences, labels: Labels) -> Self:
        """Learn from labelled sequences.

        Args:
            sequences: A list of arrays or DataFrames, each positions x features and of any length. Features are finite
                numbers. The columns of DataFrames are matched by name.
            labels: For each sequence, a list with a label for every position. A string is a list of its characters.

        Returns:
            This model, fitted.
        """
        require_choice("training", self.training, ("discriminative", "generative"))
        require_non_negative("penalty", self.penalty)
        require_positive("pseudo_count", self.pseudo_count)
        names = feature_names(arrays := as_list(sequences, "sequences"))
        inputs, lengths = stacked_features(arrays, names)
        column = stacked_labels(labels, lengths)
        if column.empty:
            raise DataError("There are no labelled positions, so there is nothing to learn from.")
        found = sorted(column.unique(), key=sort_key) if self.classes is None else self.classes
        classes = list(dict.fromkeys(map(to_python, found)))
        require_within("The list of labels", len(classes), MAX_STATES, "different values")
        codes = _codes(column, classes)
        if (codes < 0).any():
            raise DataError(f"The labels hold {listing(column[codes < 0].unique())}, which classes does not list.")
        linked = bool(self.linked)
        training_set = inputs, codes, LabelChains(lengths, len(classes), linked), len(classes), linked
        if self.training == "generative":
            self._weights = count_weights(*training_set, self.pseudo_count)
        else:
            self._weights = climb_weights(*training_set, self.penalty)
        self.classes_, self._names, self._linked = classes, names, linked
        return self

    def predict(self, sequences: Sequences, *, decode: str = "sequence") -> list[list[State]]:
        """Label new sequences.

        Args:
            sequences: A list of arrays or DataFrames of positions x features, as for `fit`.
            decode: "sequence" gives the most probable labelling as a whole, which has the least expected sequence error
                under the model. "position" gives each position's most probable label, which has the least expected
                label error.

        Returns:
            For each sequence, a list of labels.
        """
        require_choice("decode", decode, ("sequence", "position"))
        chains, nodes = self._potentials(sequences, maximise=decode == "sequence")
        pair = self._weights.pair
        codes = chains.best(nodes, pair) if decode == "sequence" else chains.posteriors(nodes, pair).marginals.argmax(1)
        return [[self.classes_[code] for code in own.tolist()] for own in chains.split(codes)]

    def predict_proba(self, sequences: Sequences) -> list[pd.DataFrame]:
        """The probability of each label at each position, given the features of the whole sequence.

        Args:
            sequences: A list of arrays or DataFrames of positions x features, as for `fit`.

        Returns:
            For each sequence, a table with a row for each position and a column for each label. Rows sum to 1.
        """
        chains, nodes = self._potentials(sequences)
        marginals, columns = chains.posteriors(nodes, self._weights.pair).marginals, state_index(self.classes_)
        return [pd.DataFrame(own, columns=columns) for own in chains.split(marginals)]

    def evaluate(self, sequences: Sequences, labels: Labels, *, decode: str = "sequence") -> ChainScores:
        """Score the model on labelled sequences, which should be ones that it was not trained on.

        Args:
            sequences: A list of arrays or DataFrames of positions x features, as for `fit`.
            labels: The true labels of each sequence, as for `fit`.
            decode: "sequence" or "position", as for `predict`. It changes the two errors only.

        Returns:
            The `label_error`, `sequence_error` and `conditional_log_likelihood`, each with its standard error.
        """
        require_choice("decode", decode, ("sequence", "position"))
        chains, nodes = self._potentials(sequences)
        column, pair = stacked_labels(labels, chains.lengths), self._weights.pair
        if column.empty:
            raise DataError("There are no labelled positions to score.")
        truth, posteriors = _codes(column, self.classes_), chains.posteriors(nodes, pair)
        if decode == "sequence":
            guesses = LabelChains(chains.lengths, len(pair), self._linked, maximise=True).best(nodes, pair)
        else:
            guesses = posteriors.marginals.argmax(axis=1)
        log_weights = np.where(truth < 0, -np.inf, nodes[np.arange(len(truth)), truth])
        log_weights[chains.followed] += pair[truth[chains.followed], truth[chains.followed + 1]]
        unseen = column[truth < 0].unique()
        note = f"Training never saw {listing(unseen)}; list every label in classes." if len(unseen) else ""
        wrong, lengths = chains.totals(guesses != truth), chains.lengths
        # The label error is a ratio of two sums over sequences. These values have its mean and its standard error.
        rate = wrong.sum() / lengths.sum()
        return ChainScores(
            mean_estimate(pd.Series(rate + (wrong - rate * lengths) / lengths.mean()), "of labels"),
            mean_estimate(pd.Series(wrong > 0, dtype=float), "of sequences"),
            mean_estimate(pd.Series(chains.totals(log_weights) - posteriors.log_totals), "nats", note),
        )

    def network(self, sequence: ArrayLike) -> DiscreteMarkovNetwork:
        """The distribution of one sequence's labels given its features, for `explain`, `sample` or `posterior`.

        Args:
            sequence: One array or DataFrame of positions x features.

        Returns:
            A pgmpy Markov network whose variables are the positions 0, 1, ... and whose states are the labels.
        """
        _, nodes = self._potentials([sequence])
        n, pair = len(nodes), self._weights.pair
        links = [(at, at + 1) for at in range(n - 1)] if self._linked else []
        tables = [np.exp(table - table.max()) for table in (*nodes, *[pair] * len(links))]
        variables = Variables(tuple(range(n)), (tuple(self.classes_),) * n)
        return markov_network(variables, [*((at,) for at in range(n)), *links], tables)

    @property
    def transitions_(self) -> pd.DataFrame:
        """The log weight of each label (row) being followed by each label (column)."""
        pair, classes = self._fitted().pair.copy(), self.classes_
        return pd.DataFrame(pair, state_index(classes, "label"), state_index(classes, "next label"))

    def _fitted(self) -> ChainWeights:
        if not hasattr(self, "_weights"):
            raise ModelError("This ChainLabeler has not been fitted. Call fit(sequences, labels) first.")
        return self._weights

    def _potentials(self, sequences: Sequences, maximise: bool = False) -> tuple[LabelChains, np.ndarray]:
        weights = self._fitted()
        inputs, lengths = stacked_features(as_list(sequences, "sequences"), self._names, len(weights.origin))
        chains = LabelChains(lengths, len(self.classes_), self._linked, maximise)
        return chains, weights.nodes(inputs, chains)


def _codes(column: pd.Series, classes: Sequence[State]) -> np.ndarray:
    cells, values = pd.factorize(column)
    return np.array([-1 if code is None else code for code in match_states(values, classes)])[cells]
