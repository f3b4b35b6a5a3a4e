"""How parents enter a regression, and the linear predictor that they make."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.interpolate import BSpline

from pgmstudy.errors import ModelError
from pgmstudy.local.checks import check_rising, check_scale
from pgmstudy.local.protocol import Change, Columns
from pgmstudy.local.serialising import Reader, Writer, as_whole
from pgmstudy.tables.scales import Scale
from pgmstudy.tables.states import Name

PREDICTOR = object()  # the key in `Columns` of a predictor that the caller has already, in place of the terms' parents


@dataclass(frozen=True, eq=False)
class Term:
    """How a parent enters a regression: by an indicator of each state, as a number, or through cubic splines.

    A number first goes through any `scale`. Splines are level beyond their outer `knots`.
    """

    parent: Name
    n_states: int = 0
    scale: Scale | None = None
    knots: np.ndarray | None = None

    @cached_property
    def key(self) -> Hashable:
        """The same for terms with the same features."""
        arrays = (self.knots, *(() if self.scale is None else (self.scale.knots, self.scale.scores, self.scale.rates)))
        return self.parent, *(None if array is None else array.tobytes() for array in arrays)

    @property
    def width(self) -> int:
        return self.n_states or (1 if self.knots is None else len(self.knots) + 2)

    @property
    def is_linear(self) -> bool:
        """Whether it is the parent's own number."""
        return not self.n_states and self.scale is None and self.knots is None

    def effect(self, columns: Columns, weights: np.ndarray) -> np.ndarray:
        """Its features times `weights`, which is width x outputs. The outputs are the last axis."""
        values = np.asarray(columns[self.parent])
        if self.n_states:
            return weights[values.astype(np.intp)]
        values = values if self.scale is None else self.scale(values)
        if self.knots is None:
            return values[..., None] * weights[0]
        return BSpline(np.pad(self.knots, 3, "edge"), weights, 3)(np.clip(values, self.knots[0], self.knots[-1]))

    def features(self, columns: Columns) -> np.ndarray:
        return self.effect(columns, np.eye(self.width))

    def check(self, cards: Mapping[Name, int]) -> None:
        card = cards[self.parent]
        if self.n_states != card or (card and (self.scale is not None or self.knots is not None)):
            raise ModelError(f"its term for {str(self.parent)!r} does not fit that variable's {card} states")
        if self.knots is not None:
            check_rising("spline knots", self.knots)
        if self.scale is not None:
            check_scale(self.scale)

    def to_dict(self, writer: Writer) -> dict[str, Any]:
        return {
            "parent": writer.position[self.parent],
            "n_states": int(self.n_states),
            "scale": writer.scale(self.scale),
            "knots": None if self.knots is None else self.knots.tolist(),
        }

    @classmethod
    def from_dict(cls, reader: Reader) -> Self:
        parent = reader.names[as_whole(reader.take("parent"))]
        return cls(parent, as_whole(reader.take("n_states")), reader.scale(), reader.numbers_or_none("knots"))


def read_terms(reader: Reader) -> tuple[Term, ...]:
    return tuple(reader.read(record, Term.from_dict) for record in reader.items("terms"))


def linear_predictor(terms: Sequence[Term], weights: np.ndarray, columns: Columns) -> np.ndarray:
    """`weights` has a row for the intercept and then one for each feature, and a column for each output."""
    if PREDICTOR in columns:
        return columns[PREDICTOR]
    return sum((term.effect(columns, own) for term, own in spans(terms, weights)), weights[0])


def spans(terms: Sequence[Term], weights: np.ndarray) -> Iterator[tuple[Term, np.ndarray]]:
    """Each term with its rows of the weights."""
    start = 1
    for term in terms:
        yield term, weights[start : start + term.width]
        start += term.width


def n_weights(terms: Sequence[Term]) -> int:
    return 1 + sum(term.width for term in terms)


def free_weights(terms: Sequence[Term]) -> int:
    """Indicators and splines each sum to one, which the intercept covers already."""
    return n_weights(terms) - sum(term.n_states > 0 or term.knots is not None for term in terms)


def rearranged_terms(terms: Sequence[Term], changes: Mapping[Name, Change]) -> tuple[tuple[Term, ...], np.ndarray]:
    """Also where each row of their weights was."""
    rows = np.arange(n_weights(terms))
    for term, own in spans(terms, rows):
        if term.n_states:
            own[:] = own[changes[term.parent].picks]
    return tuple(replace(term, parent=changes[term.parent].name) for term in terms), rows
