"""A logistic regression, for a variable that has states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from pgmstudy.limits import require_within
from pgmstudy.local.checks import check_array, require
from pgmstudy.local.protocol import Change, Columns
from pgmstudy.local.regression import MOST_DESIGN_CELLS, Design, SoftmaxRegression
from pgmstudy.local.serialising import Reader, Writer
from pgmstudy.local.states import draw_states, pick
from pgmstudy.local.terms import Term, free_weights, linear_predictor, n_weights, read_terms, rearranged_terms, spans
from pgmstudy.local.training import Training, WasEmpty
from pgmstudy.tables.states import Name, State

_MOST_HESSIAN_CELLS = 5e7
_ADVICE = "Give it fewer parents, or group their states or its own."


@dataclass(frozen=True, eq=False)
class Logistic:
    """The softmax of a linear predictor. `weights` is (1 + features) x states.

    `gap_weights`, as parents x states, are added to the logs of a prediction for a row in which that cell is empty.
    """

    states: tuple[State, ...]
    terms: tuple[Term, ...]
    weights: np.ndarray
    gap_weights: np.ndarray | None = None
    kind: ClassVar[str] = "logistic"
    strata: ClassVar[tuple[Name, ...]] = ()
    has_zeros: ClassVar[bool] = False

    @staticmethod
    def can_model(rows: Training, name: Name, parents: Sequence[Name]) -> bool:
        return bool(rows.states[name])

    @classmethod
    def fit(cls, rows: Training, name: Name, parents: Sequence[Name]) -> Self:
        signs = rows.gap_signs(parents)
        model, _ = cls.fit_and_score(rows, name, [*parents, *signs])
        return model._with_gap_weights(parents) if signs else model

    @classmethod
    def fit_and_score(cls, rows: Training, name: Name, parents: Sequence[Name]) -> tuple[Self, float]:
        """The score is the log-likelihood to be expected of as many new cases, by Akaike's rule."""
        states = rows.states[name]
        if len(states) == 1:
            terms = replace(rows, splines=False).terms(parents)
            return cls(states, tuple(terms), np.zeros((n_weights(terms), 1))), 0.0
        terms = rows.terms(parents)
        width = sum(term.width for term in terms)
        what = f"The regression of {str(name)!r}"
        require_within(what, width**2 * len(states), _MOST_HESSIAN_CELLS, "products", _ADVICE)
        used = rows.within_memory(MOST_DESIGN_CELLS / (len(states) + width))
        design = Design.of(terms, used)
        regression = SoftmaxRegression(design).fit(used.columns[name].astype(np.intp), len(states))
        model = cls(states, design.terms, design.to_terms @ regression.coef)
        return model, (regression.log_likelihood - regression.degrees_of_freedom) * rows.n_cases / used.n_cases

    def _with_gap_weights(self, parents: Sequence[Name]) -> Self:
        """Whether a parent was empty is fitted as one more parent, whose weights are then set aside for prediction."""
        intercept = self.weights[0].copy()
        gap_weights = np.zeros((len(parents), len(self.states)))
        kept = {}
        for term, weights in spans(self.terms, self.weights):
            if isinstance(term.parent, WasEmpty):
                intercept += weights[0]
                gap_weights[parents.index(term.parent.parent)] = weights[1] - weights[0]
            else:
                kept[term] = weights
        return type(self)(self.states, tuple(kept), np.vstack([intercept, *kept.values()]), gap_weights)

    @property
    def parents(self) -> tuple[Name, ...]:
        return tuple(dict.fromkeys(term.parent for term in self.terms))

    @property
    def n_parameters(self) -> int:
        return free_weights(self.terms) * (len(self.states) - 1)

    @property
    def coefficients(self) -> np.ndarray:
        return self.weights

    def logits(self, columns: Columns) -> np.ndarray:
        """With the states as the last axis, and the greatest at zero."""
        logits = linear_predictor(self.terms, self.weights, columns)
        return logits - logits.max(axis=-1, keepdims=True)

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        logits = self.logits(columns)
        return pick(logits, values) - np.log(np.exp(logits).sum(axis=-1))

    def draw(self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return draw_states(np.exp(self.logits(columns)), shape, rng)

    def check(self, cards: Mapping[Name, int]) -> None:
        require(bool(self.states), "it has no states")
        for term in self.terms:
            term.check(cards)
        check_array("weights", self.weights, (n_weights(self.terms), len(self.states)))
        if self.gap_weights is not None:
            check_array("gap weights", self.gap_weights, (len(self.parents), len(self.states)))

    def rearranged(self, own: Change, changes: Mapping[Name, Change]) -> Self:
        terms, rows = rearranged_terms(self.terms, changes)
        gap_weights = None if self.gap_weights is None else self.gap_weights[:, own.picks]
        return type(self)(own.states, terms, self.weights[np.ix_(rows, own.picks)], gap_weights)

    def to_dict(self, writer: Writer) -> dict[str, Any]:
        return {
            "states": writer.states(self.states),
            "terms": [term.to_dict(writer) for term in self.terms],
            "weights": self.weights.tolist(),
            "gap_weights": None if self.gap_weights is None else self.gap_weights.tolist(),
        }

    @classmethod
    def from_dict(cls, reader: Reader) -> Self:
        return cls(
            reader.states(), read_terms(reader), reader.numbers("weights"), reader.numbers_or_none("gap_weights")
        )
