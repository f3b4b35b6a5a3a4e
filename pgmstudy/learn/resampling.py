"""Learning a graph again and again from resampled rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from pgmstudy.learn.posing import Equivalence
from pgmstudy.learn.search import PosedSearch
from pgmstudy.runtime.parallel import Progress, run_tasks
from pgmstudy.tables.table import Table

_RESAMPLES_PER_TASK = 5
_SHARE_OF_EFFORT = 0.1  # of a single order search, for each resample
_FULL_EFFORT_COLUMNS = 3  # a narrow table gets as many restarts as a full search of these: a tenth would be too few

Result = TypeVar("Result")
Read = Callable[[np.ndarray, np.ndarray, np.ndarray | None], Result]
"""Takes the pattern that was learned, the rows that were drawn and, if rows have counts, how often each was."""


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Rows are drawn within `strata`, so that each experiment keeps the size that its designer chose."""

    posed: PosedSearch
    equivalence: Equivalence
    strata: list[np.ndarray]
    seed: int

    @classmethod
    def of(cls, posed: PosedSearch, table: Table, seed: int) -> Self:
        if posed.search.method == "order":
            share = float(np.clip(_FULL_EFFORT_COLUMNS / len(table.columns), _SHARE_OF_EFFORT, 1))
            posed = replace(posed, search=replace(posed.search, effort=posed.search.effort * share))
        stratum_of = np.zeros(len(table), np.intp) if table.experiments is None else table.experiments.of_row
        strata = [np.flatnonzero(stratum_of == stratum) for stratum in np.unique(stratum_of)]
        return cls(posed, Equivalence.of(table, posed.provenance.knowledge), strata, seed)

    def run(self, read: Read[Result], n_resamples: int, n_jobs: int, progress: Progress | None) -> list[Result]:
        numbers = range(n_resamples)
        batches = [numbers[start : start + _RESAMPLES_PER_TASK] for start in numbers[::_RESAMPLES_PER_TASK]]
        return [result for batch in run_tasks(_resample, (self, read), batches, n_jobs, progress) for result in batch]


def _resample(shared: tuple[Bootstrap, Read[Any]], numbers: range) -> list[Any]:
    bootstrap, read = shared
    results = []
    for number in numbers:
        rng = np.random.default_rng([bootstrap.seed, number])
        problem, rows, counts = bootstrap.posed.problem.resampled(rng, bootstrap.strata)
        dag = replace(bootstrap.posed, problem=problem).run(rng)
        results.append(read(bootstrap.equivalence.pattern(dag), rows, counts))
    return results
