"""What every learner is given: the rows, and what is known about the graph."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgmstudy.engine.cases import FEW_CASES_PER_ROW, Cases
from pgmstudy.engine.discrete.structure.scores import Score, TableScorer, make_scorer
from pgmstudy.limits import MAX_MODEL_CELLS

LARGEST_TABLE = 2**20


@dataclass(frozen=True, eq=False)
class Problem(Cases):
    """The columns hold codes, which are negative where missing."""

    @property
    def outcomes(self) -> np.ndarray:
        """The codes that say something about their variable's own table: negative where it was set from outside."""
        if self.intervened is None:
            return self.columns
        return np.ascontiguousarray(np.where(self.intervened, -1, self.columns))

    @cached_property
    def varies(self) -> np.ndarray:
        """Whether each variable is seen in more than one state. One that is not can have no edge."""
        return self.columns.view(np.uint16).min(axis=1) < self.columns.max(axis=1)

    @property
    def is_complete(self) -> bool:
        return bool(self.columns.min() >= 0)

    def quickest_to_count(self) -> Problem:
        """The same cases. Where rows stand for only a few, a row for each is quicker, since bitsets can count those."""
        if self.weights is None or self.n_cases > FEW_CASES_PER_ROW * self.n_rows or (self.weights % 1).any():
            return self
        return self.cases(np.arange(round(self.n_cases)))

    def table_size(self, graph: np.ndarray, child: int) -> int:
        return math.prod(self.cards[graph[:, child]].tolist()) * int(self.cards[child])

    @property
    def largest_table(self) -> int:
        """The most cells that a learner gives one family, so that the whole model stays within its limit."""
        return min(LARGEST_TABLE, MAX_MODEL_CELLS // len(self.cards))

    @property
    def largest_searched_table(self) -> int:
        """BDeu, K2 and tests charge nothing for cells that no row falls in, and would let tables grow without end."""
        return min(self.largest_table, max(4096, 4 * round(self.n_cases)))

    def scorer(self, score: Score, most_cells: int) -> TableScorer:
        """A scorer for tables of up to `most_cells`, and for the required families whatever their size."""
        required = [self.table_size(self.required, int(child)) for child in np.flatnonzero(self.required.any(axis=0))]
        rows = self.quickest_to_count()
        most_cells = max([most_cells, *required])
        return make_scorer(rows.columns, rows.outcomes, self.cards, score, most_cells, rows.weights, self.clustering)
