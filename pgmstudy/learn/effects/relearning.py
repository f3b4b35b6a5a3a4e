"""Effects under a graph that was learned: its equivalence class, and the classes learned from resampled rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, ModelError, require_choice
from pgmstudy.learn.effects.answers import answer
from pgmstudy.learn.effects.contrasts import Contrasts
from pgmstudy.learn.effects.identification import Adjuster
from pgmstudy.learn.knowledge import Posed
from pgmstudy.learn.resampling import pattern_of, resampled
from pgmstudy.learn.structure import AnyProblem, StructureMethod, checked_method, poser
from pgmstudy.runtime.parallel import Progress
from pgmstudy.tables.values import ValueTable

LEARNED = "learned_with"
"""The attribute under which a graph holds the keywords of `learn_structure` that it was learned with."""

READ = "read_with"
"""The attribute under which it holds the `counts` and `categorical` that its table was read with."""

_KNOWLEDGE = ("required", "forbidden", "tiers", "max_parents", "interventions", "bins")
_METHOD = {
    "method": "order",
    "score": "bic",
    "target": None,
    "equivalent_sample_size": 1.0,
    "significance_level": 0.01,
    "effort": 1.0,
}

Resampled = list[tuple[np.ndarray, list[str]]]
"""For each question, its spans as resamples x 2 x contrasts, and the cause's role in each resample."""


@dataclass(frozen=True, eq=False)
class Search:
    """How a graph was learned, and from which rows."""

    posed: Posed[AnyProblem]
    method: StructureMethod
    sized: np.ndarray | None = None  # which rows the effects are estimated from, if not all

    @classmethod
    def of(cls, data: pd.DataFrame, keywords: Mapping[str, Any]) -> "Search":
        for keyword in keywords:
            require_choice("keyword of learn_structure", keyword, [*_KNOWLEDGE, *_METHOD, "local", "seed", "counts"])
        posed = poser(keywords.get("local", "tables"))(data, **{key: keywords.get(key) for key in _KNOWLEDGE})
        return cls.posed_as(posed, keywords)

    @classmethod
    def posed_as(cls, posed: Posed[AnyProblem], keywords: Mapping[str, Any]) -> "Search":
        settings: dict[str, Any] = {key: keywords.get(key, default) for key, default in _METHOD.items()}
        return cls(posed, checked_method(posed, **settings))

    def pattern(self, dag: np.ndarray) -> np.ndarray:
        """The DAGs that the search could not have told from this one."""
        problem = self.posed.problem
        for source, target in self.posed.edges(dag & (~problem.allowed | problem.required.T)):
            raise ModelError(f"The graph has the edge {source} -> {target}, which the search's constraints rule out.")
        return pattern_of(self.posed, dag)

    def observed(self, table: ValueTable, rows: np.ndarray | slice = slice(None)) -> ValueTable:
        """Those of the rows in which nothing was set."""
        return replace(table, values=table.values[rows][self.usable[rows]])

    @property
    def usable(self) -> np.ndarray:
        problem = self.posed.problem
        unset = (
            np.ones(problem.columns.shape[1], np.bool_) if problem.intervened is None else ~problem.intervened.any(0)
        )
        if not unset.any():
            raise DataError("Effects are estimated from the rows without an intervention, but there are none.")
        return np.asarray(unset if self.sized is None else unset & self.sized)


def relearned(
    search: Search,
    table: ValueTable,
    adjuster: Adjuster,
    questions: Sequence[Contrasts],
    n_resamples: int,
    seed: int,
    n_jobs: int,
    progress: Progress | None,
) -> Resampled:
    read = partial(_answers, search, table, adjuster, questions)
    by_question = zip(*resampled(read, search.posed, search.method, n_resamples, seed, n_jobs, progress), strict=True)
    return [(np.array([span for span, _ in own]), [role for _, role in own]) for own in by_question]


def _answers(
    search: Search,
    table: ValueTable,
    adjuster: Adjuster,
    questions: Sequence[Contrasts],
    pattern: np.ndarray,
    picks: np.ndarray,
) -> list[tuple[np.ndarray, str]]:
    rows = search.observed(table, picks)
    answers = [answer(rows, pattern, adjuster, replace(each, robust=None)) for each in questions]
    return [(each.span(), each.role) for each in answers]
