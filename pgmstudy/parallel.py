"""Independent tasks on joblib, with results that do not depend on where they ran."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from pgmstudy.errors import PgmStudyError

Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with the number of finished tasks and the number of all tasks."""


def run_tasks(
    function: Callable[[Any, Any], Result],
    shared: Any,
    tasks: Sequence[Any],
    n_jobs: int = 1,
    progress: Progress | None = None,
) -> list[Result]:
    """Return `function(shared, task)` for each task, in order. Large inputs belong in `shared`."""
    if n_jobs == 0:
        raise PgmStudyError("The number of jobs must be 1 or more, or -1 for every core.")
    results = []
    for result in Parallel(n_jobs, return_as="generator")(delayed(_run)(function, shared, task) for task in tasks):
        results.append(result)
        if progress:
            progress(len(results), len(tasks))
    return results


def _run(function: Callable[[Any, Any], Result], shared: Any, task: Any) -> Result:
    # A threaded BLAS sums in an order that depends on its number of threads.
    with threadpool_limits(1):
        return function(shared, task)
