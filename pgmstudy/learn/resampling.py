"""Learning a graph again and again from resampled rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pgmstudy.errors import require_whole
from pgmstudy.learn.posing import AnyProblem, Equivalence
from pgmstudy.learn.search import PosedSearch
from pgmstudy.runtime.parallel import Progress, run_tasks
from pgmstudy.tables.table import Table

_RESAMPLES_PER_TASK = 5
_SHARE_OF_EFFORT = 0.1  # of a single order search, for each resample
_FULL_EFFORT_COLUMNS = 3  # a narrow table gets as many restarts as a full search of these: a tenth would be too few


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Cases are drawn within `strata`, so that each experiment keeps the size that its designer chose.

    With `cluster_of`, whole clusters are drawn in their place, and rows keep their weights.
    """

    posed: PosedSearch
    equivalence: Equivalence
    strata: list[np.ndarray]
    seed: int
    cluster_of: np.ndarray | None

    @classmethod
    def of(cls, posed: PosedSearch, table: Table, seed: int) -> Self:
        share = float(np.clip(_FULL_EFFORT_COLUMNS / len(table.columns), _SHARE_OF_EFFORT, 1))
        posed = posed.for_resamples(share, seed)
        stratum_of = np.zeros(len(table), np.intp) if table.experiments is None else table.experiments.of_row
        cluster_of = table.sampled_units
        if cluster_of is not None:
            stratum_of = stratum_of[np.unique(cluster_of, return_index=True)[1]]
        strata = [np.flatnonzero(stratum_of == stratum) for stratum in np.unique(stratum_of)]
        return cls(posed, Equivalence.of(table, posed.provenance.knowledge), strata, seed, cluster_of)

    def draw(self, rng: np.random.Generator) -> AnyProblem:
        problem = self.posed.problem
        if self.cluster_of is None:
            return problem.resampled(rng, self.strata)
        drawn = np.concatenate([rng.choice(clusters, len(clusters)) for clusters in self.strata])
        rows = np.repeat(np.arange(problem.n_rows), np.bincount(drawn, minlength=len(drawn))[self.cluster_of])
        return problem.rows(rows)

    def run(self, n_resamples: int, n_jobs: int | None, progress: Progress | None) -> "Patterns":
        require_whole("n_resamples", n_resamples, 1)
        numbers = range(n_resamples)
        batches = [numbers[start : start + _RESAMPLES_PER_TASK] for start in numbers[::_RESAMPLES_PER_TASK]]
        found = run_tasks(_resample, self, batches, n_jobs, progress)
        return Patterns(len(self.equivalence.allowed), [edges for batch in found for edges in batch])


@dataclass(frozen=True, eq=False)
class Patterns:
    """One for each resample. They are kept as the places of their edges, since a wide table's matrices are large."""

    n_variables: int
    edges: Sequence[np.ndarray]

    def __len__(self) -> int:
        return len(self.edges)

    def __iter__(self) -> Iterator[np.ndarray]:
        for places in self.edges:
            pattern = np.zeros((self.n_variables, self.n_variables), np.bool_)
            pattern.flat[places] = True
            yield pattern


def _resample(bootstrap: Bootstrap, numbers: range) -> list[np.ndarray]:
    found = []
    for number in numbers:
        rng = np.random.default_rng([bootstrap.seed, number])
        dag = replace(bootstrap.posed, problem=bootstrap.draw(rng)).run(rng)
        found.append(np.flatnonzero(bootstrap.equivalence.pattern(dag)))
    return found
