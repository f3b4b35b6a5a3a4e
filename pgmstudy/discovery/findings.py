"""What a discovery is asked, and what it finds: a graph, and how far each edge can be believed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from pgmstudy.evaluate.equivalence import EquivalenceClass
from pgmstudy.learn.search import Search
from pgmstudy.notes import Note
from pgmstudy.runtime.parallel import Progress
from pgmstudy.tables.states import Name

if TYPE_CHECKING:
    from pgmpy.base import DAG

SURE_EDGE, WORTH_LISTING = 0.8, 0.2  # shares of the resamples

BELIEVE = "believe"
ASSUMED = "required by you"
DIRECTION_ASSUMED = "believe; the direction is yours"
NEEDS_EXPERIMENT = "direction needs an experiment"
DIRECTION_UNSURE = "direction needs more data"
UNSURE = "needs more data"
TESTED = "found by a test, not by the search"
INDIRECT = "related, but perhaps only through others"
ADVICE = (BELIEVE, DIRECTION_ASSUMED, NEEDS_EXPERIMENT, DIRECTION_UNSURE, TESTED, INDIRECT, UNSURE, ASSUMED)
DOUBTED = (INDIRECT, UNSURE)

CAUSE, CAUSE_OR_HIDDEN, LINK = "cause", "cause or hidden", "link"
SURE_CAUSE = 0.5  # of the resamples; chosen on random networks


@dataclass(frozen=True)
class Plan:
    """The keywords of `discover` that are neither about the table nor about its graph."""

    search: Search
    n_resamples: int
    target: Name | None
    seed: int
    n_jobs: int | None
    progress: Progress | None
    name: str


@dataclass(frozen=True, eq=False)
class Findings:
    """The fields of `Discovery`, whose docstring explains them."""

    graph: DAG = field(repr=False)
    model: Any = field(repr=False)
    equivalents: EquivalenceClass = field(repr=False)
    edges: pd.DataFrame = field(repr=False)
    verdicts: pd.DataFrame = field(repr=False)
    pairs: pd.DataFrame | None = field(repr=False)
    notes: tuple[Note, ...]
    settings: dict[str, Any]
    drivers: pd.DataFrame | None = field(default=None, repr=False)
