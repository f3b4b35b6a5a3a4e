"""What every learner is given: the rows, and what is known about the graph."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from pgmstudy.engine.search.scores import Score, Scorer, make_scorer


@dataclass(frozen=True, eq=False)
class Problem:
    columns: np.ndarray  # variables x rows of codes, negative where missing
    cards: np.ndarray
    allowed: np.ndarray  # [parent, child]
    required: np.ndarray  # [parent, child], acyclic
    max_parents: int
    intervened: np.ndarray | None = None  # variables x rows

    @property
    def outcomes(self) -> np.ndarray:
        """The codes that say something about their variable's own table: negative where it was set from outside."""
        if self.intervened is None:
            return self.columns
        return np.ascontiguousarray(np.where(self.intervened, -1, self.columns))

    def rows(self, picks: np.ndarray) -> Problem:
        intervened = None if self.intervened is None else self.intervened.take(picks, axis=1)
        return replace(self, columns=self.columns.take(picks, axis=1), intervened=intervened)

    def variables(self, picks: np.ndarray) -> Problem:
        pairs = np.ix_(picks, picks)
        intervened = None if self.intervened is None else self.intervened[picks]
        allowed, required = self.allowed[pairs], self.required[pairs]
        return Problem(self.columns[picks], self.cards[picks], allowed, required, self.max_parents, intervened)

    def table_size(self, graph: np.ndarray, child: int) -> int:
        return math.prod(self.cards[graph[:, child]].tolist()) * int(self.cards[child])

    def scorer(self, score: Score) -> Scorer:
        least = max((self.table_size(self.required, v) for v in np.flatnonzero(self.required.any(axis=0))), default=0)
        return make_scorer(self.columns, self.outcomes, self.cards, score, least)
