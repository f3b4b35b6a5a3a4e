"""How a graph was learned, and from which table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.past import Past
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import Table


@dataclass(frozen=True)
class Provenance:
    """`settings` has the learner's own keywords, whose values are numbers, words, None or a column's name."""

    learner: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    knowledge: Knowledge = field(default_factory=Knowledge)
    schema: Schema = field(default_factory=Schema)
    n_cases: int = 0  # this and `Table.digest` are empty if the table is not known
    digest: str = ""
    past: Past | None = None  # of a dynamic network

    @classmethod
    def of(cls, table: Table, knowledge: Knowledge, learner: str, **settings: Any) -> Provenance:
        schema = replace(table.schema, ignore=())  # the graph's own nodes say which columns were read
        knowledge = knowledge.with_experiments_of(table)
        return cls(learner, settings, knowledge, schema, table.n_cases, table.digest, table.past)
