"""Effects under a graph that was learned: its equivalence class, and the classes learned from resampled rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from pgmstudy.errors import DataError, ModelError, PgmStudyError, require_choice
from pgmstudy.learn.effects.answers import Role, answer
from pgmstudy.learn.effects.contrasts import Contrasts
from pgmstudy.learn.effects.identification import Adjuster
from pgmstudy.learn.posing import Equivalence
from pgmstudy.learn.resampling import Bootstrap
from pgmstudy.learn.search import Search
from pgmstudy.networks.provenance import Provenance
from pgmstudy.runtime.parallel import Progress
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import Table

_OWN_ARROWS = "To take its arrows as they are, give learned=False."
_OF_SEARCH = tuple(field.name for field in fields(Search))
_OF_KNOWLEDGE = ("required", "forbidden", "tiers", "max_parents")
_OF_SCHEMA = ("categorical", "numeric", "bins", "counts", "interventions", "groups", "weights", "time", "lags")

Resampled = list[tuple[np.ndarray, list[Role]]]
"""For each question, its spans as resamples x 2 x contrasts, and the cause's role in each resample."""


def stated_provenance(keywords: Mapping[str, Any]) -> Provenance:
    """From the keywords that a user says `learn_structure` was given."""
    for keyword in keywords:
        require_choice("keyword of learn_structure", keyword, [*_OF_SEARCH, *_OF_KNOWLEDGE, *_OF_SCHEMA, "seed"])

    def given(names: Sequence[str]) -> dict[str, Any]:
        return {name: keywords[name] for name in names if name in keywords}

    search = Search(**given(_OF_SEARCH))
    schema = Schema.of(**given(_OF_SCHEMA))
    schema.require_unbinned(search.local)
    return Provenance(search.method, vars(search), Knowledge.of(**given(_OF_KNOWLEDGE)), schema)


def learned_pattern(dag: np.ndarray, table: Table, knowledge: Knowledge) -> np.ndarray:
    """The DAGs that the search could not have told from this one. The table's columns are in name order."""
    equivalence = Equivalence.of(table, knowledge.among(table.names).with_experiments_of(table))
    for parent, child in np.argwhere(dag & (~equivalence.allowed | equivalence.required.T)):
        edge = f"{table.names[parent]} -> {table.names[child]}"
        raise ModelError(f"The graph has the edge {edge}, which the search's constraints rule out. {_OWN_ARROWS}")
    return equivalence.pattern(dag)


def bootstrap_for(provenance: Provenance, table: Table, seed: int) -> Bootstrap:
    if "method" not in provenance.settings:
        raise PgmStudyError(
            f"The graph came from {provenance.learner!r}, which n_resamples cannot run again. "
            "Give learned= the keywords of a search by learn_structure."
        )
    posed = Search(**provenance.settings).pose_for_reading(table, provenance.knowledge.among(table.names))
    return Bootstrap.of(posed, table, seed)


def observed_rows(table: Table) -> Table:
    if not len(observed := table.observed()):
        raise DataError("Effects are estimated from the rows without an intervention, but there are none.")
    return observed


@dataclass(frozen=True, eq=False)
class Questions:
    """Effects to estimate again on each resample, from those of the table's rows that are `usable`."""

    table: Table
    usable: np.ndarray
    adjuster: Adjuster
    contrasts: Sequence[Contrasts]

    def resampled(self, bootstrap: Bootstrap, n_resamples: int, n_jobs: int, progress: Progress | None) -> Resampled:
        by_question = zip(*bootstrap.run(self._answers, n_resamples, n_jobs, progress), strict=True)
        return [(np.array([span for span, _ in own]), [role for _, role in own]) for own in by_question]

    def _answers(
        self, pattern: np.ndarray, rows: np.ndarray, counts: np.ndarray | None
    ) -> list[tuple[np.ndarray, Role]]:
        usable = self.usable[rows]
        resample = self.table.take(rows[usable])
        if counts is not None:
            resample = replace(resample, counts=counts[usable])
        answers = [answer(resample, pattern, self.adjuster, replace(own, robust=None)) for own in self.contrasts]
        return [(own.span(), own.role) for own in answers]
