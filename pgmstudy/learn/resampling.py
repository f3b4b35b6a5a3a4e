"""Learning a graph again and again from resampled rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.search.orient import with_knowledge
from pgmstudy.learn.knowledge import Posed
from pgmstudy.learn.structure import AnyProblem, StructureMethod
from pgmstudy.runtime.parallel import Progress, run_tasks

_RESAMPLES_PER_TASK = 5
_SHARE_OF_EFFORT = 0.1  # of a single order search, for each resample
_FULL_EFFORT_COLUMNS = 3  # a narrow table gets as many tries as a full search of these: a tenth would be too few

Result = TypeVar("Result")


def resampled(
    read: Callable[[np.ndarray, np.ndarray], Result],
    posed: Posed[AnyProblem],
    learner: StructureMethod,
    n_resamples: int,
    seed: int,
    n_jobs: int,
    progress: Progress | None,
) -> list[Result]:
    """`read(pattern, rows)` for each resample, from the class that was learned and the rows that were drawn."""
    if learner.method == "order":
        share = np.clip(_FULL_EFFORT_COLUMNS / len(posed.columns), _SHARE_OF_EFFORT, 1)
        learner = replace(learner, effort=learner.effort * float(share))
    batches = [range(n_resamples)[start:][:_RESAMPLES_PER_TASK] for start in range(0, n_resamples, _RESAMPLES_PER_TASK)]
    done = run_tasks(_resample, (read, posed, learner, seed), batches, n_jobs, progress)
    return [result for batch in done for result in batch]


def _resample(shared: tuple[Callable[..., Any], Posed[AnyProblem], StructureMethod, int], numbers: range) -> list[Any]:
    read, posed, learner, seed = shared
    n_rows, found = posed.problem.columns.shape[1], []
    # Each experiment keeps its size, which its designer chose.
    strata = [np.flatnonzero(posed.experiment_of_row == number) for number in range(len(posed.experiments))]
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        picks = np.sort(np.concatenate([rng.choice(rows, len(rows)) for rows in strata or [np.arange(n_rows)]]))
        found.append(read(pattern_of(posed, learner.learn(posed.problem.rows(picks), rng)), picks))
    return found


def pattern_of(posed: Posed[AnyProblem], dag: np.ndarray) -> np.ndarray:
    """The DAGs that a search could not have told from this one, given its constraints and experiments."""
    return with_knowledge(cpdag(dag, posed.experiments), posed.problem.allowed, posed.problem.required)
