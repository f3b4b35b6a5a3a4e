"""Independent tasks, with results that do not depend on where they ran."""

import errno
import math
import multiprocessing
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from pickle import PicklingError
from typing import Any, TypeVar

import psutil
from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.externals.loky import process_executor
from joblib.parallel import MultiprocessingBackend, get_active_backend
from threadpoolctl import ThreadpoolController

from pgmstudy.errors import PgmStudyError
from pgmstudy.runtime.checkpoints import Checkpoints

Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with the number of finished tasks and the number of all tasks."""
_Numbered = tuple[int, Any]
_Run = Callable[[Any, int, Any], _Numbered]

_MOST_UNASKED_JOBS = 8
_JUDGED_SECONDS = 1.0
_WORTH_WORKERS_SECONDS = 8.0  # of work that is left, since a worker takes about three to start
# Faults of the machine, unlike those of the work, may be gone next time.
_OF_THE_MACHINE = {
    errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.ENOMEM, errno.EMFILE, errno.ENFILE,
    errno.EAGAIN,
}  # fmt: skip


@dataclass(frozen=True)
class _Place:
    client: Any = None
    checkpoints: Checkpoints | None = None


_place: ContextVar[_Place | None] = ContextVar("place", default=None)


def run_tasks(
    function: Callable[[Any, Any], Result],
    shared: Any,
    tasks: Sequence[Any],
    n_jobs: int | None = 1,
    progress: Progress | None = None,
    shares_work: Callable[[Any], Hashable] | None = None,
) -> list[Result]:
    """Return `function(shared, task)` for each task, in order. Large inputs belong in `shared`.

    With `n_jobs` None, tasks run here until it is clear that workers would pay. Consecutive tasks with the same
    `shares_work` go to one worker, where that leaves none idle.
    """
    if n_jobs == 0:
        raise PgmStudyError("The number of jobs must be 1 or more, or -1 for every core.")
    place = _place.get() or _Place()
    results = place.checkpoints.begin_stage(len(tasks)) if place.checkpoints else {}
    waiting = {number: task for number, task in enumerate(tasks) if number not in results}
    if progress:
        progress(len(results), len(tasks))
    run = partial(_run, function)
    if place.client is None:
        finished = _finished_here(run, shared, waiting, n_jobs, shares_work)
    else:
        from pgmstudy.runtime.cluster import finished_on

        finished = finished_on(place.client, run, shared, waiting)
    for number, result in finished:
        results[number] = result
        if place.checkpoints:
            place.checkpoints.save(number, result)
        if progress:
            progress(len(results), len(tasks))
    return [results[number] for number in range(len(tasks))]


def spare_jobs() -> int:
    """The workers that may be started unasked. Each may need as much memory again as this process has."""
    if multiprocessing.parent_process() or threading.current_thread() is not threading.main_thread():
        return 1  # whoever started this one is already sharing out the cores
    affordable = psutil.virtual_memory().available // (2 * psutil.Process().memory_info().rss)
    return max(min(cpu_count(), _MOST_UNASKED_JOBS, affordable), 1)


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Run the folds, resamples and images of a `with` block on a Dask cluster, whatever `n_jobs` is.

    The results are the same as without it. It needs the extra `cluster`, with the same version of pgmstudy on every
    machine, and workers of one thread each. If a worker dies, its tasks run again on another. A scheduler runs any code
    that it is sent, so keep it on a network that you trust.

    Args:
        address: That of a running Dask scheduler, as in `with on_cluster("tcp://127.0.0.1:8786"):`.

    Yields:
        Nothing. The connection is closed when the block ends.

    Raises:
        PgmStudyError: If Dask is not installed, no scheduler answers, or it has no worker within 30 seconds.
    """
    from pgmstudy.runtime.cluster import connect

    with connect(address) as client, _placed(_Place(client, (_place.get() or _Place()).checkpoints)):
        yield


@contextmanager
def checkpointing(checkpoints: Checkpoints) -> Iterator[None]:
    """Within this block, each finished task is stored, and one that is already stored is not run again."""
    with _placed(_Place((_place.get() or _Place()).client, checkpoints)):
        yield


def raise_machine_fault(error: BaseException, during: str) -> None:
    """If a full disk, a lack of memory or a dead worker lies behind `error`, raise that, with `during` as its note."""
    cause, seen = error, set()
    while id(cause) not in seen:
        seen.add(id(cause))
        if isinstance(cause, MemoryError | BrokenExecutor) or (
            isinstance(cause, OSError) and cause.errno in _OF_THE_MACHINE
        ):
            cause.add_note(during)
            raise cause
        cause = cause.__cause__ or cause.__context__ or cause


@contextmanager
def _placed(place: _Place | None) -> Iterator[None]:
    token = _place.set(place)
    try:
        yield
    finally:
        _place.reset(token)


def _finished_here(
    run: _Run, shared: Any, tasks: Mapping[int, Any], n_jobs: int | None, shares_work: Callable[[Any], Hashable] | None
) -> Iterator[tuple[int, Any]]:
    waiting = deque(tasks.items())
    n_workers = spare_jobs() if n_jobs is None else effective_n_jobs(n_jobs)
    start = time.perf_counter()
    while waiting and (n_workers == 1 or n_jobs is None):
        yield run(shared, *waiting.popleft())
        seconds = time.perf_counter() - start
        seconds_left = seconds * len(waiting) / (len(tasks) - len(waiting))
        if n_workers > 1 and len(waiting) > 1 and seconds > _JUDGED_SECONDS and seconds_left > _WORTH_WORKERS_SECONDS:
            break
    if waiting:
        yield from _finished_by_workers(run, shared, _batches(waiting, n_workers, shares_work), n_workers)


def _batches(
    tasks: Iterable[_Numbered], n_workers: int, shares_work: Callable[[Any], Hashable] | None
) -> list[list[_Numbered]]:
    """A last round of batches that would leave workers idle is broken up."""
    if shares_work is None:
        return [[task] for task in tasks]
    batches = [list(batch) for _, batch in groupby(tasks, lambda numbered: shares_work(numbered[1]))]
    n_whole = len(batches) - len(batches) % n_workers
    return [*batches[:n_whole], *([task] for batch in batches[n_whole:] for task in batch)]


def _finished_by_workers(
    run: _Run, shared: Any, batches: list[list[_Numbered]], n_jobs: int
) -> Iterator[tuple[int, Any]]:
    # That backend hands back no result before the last, so the default one stands in.
    backend = "loky" if isinstance(get_active_backend()[0], MultiprocessingBackend) else None
    try:
        pool = Parallel(n_jobs, backend, "generator_unordered", initializer=_start_worker, initargs=(os.getpid(),))
        for results in pool(delayed(_run_batch)(run, shared, batch) for batch in batches):
            yield from results
    except process_executor.TerminatedWorkerError as error:
        raise PgmStudyError("A worker process was ended, perhaps for lack of memory. Use fewer jobs.") from error
    except PicklingError as error:  # also for a full disk, since large arrays go through files
        cause = str(error.__cause__ or error).strip('"\n').splitlines()[-1]
        raise PgmStudyError(f"The tasks could not be sent to the workers: {cause}") from error


def _run_batch(run: _Run, shared: Any, batch: list[_Numbered]) -> list[tuple[int, Any]]:
    return [run(shared, number, task) for number, task in batch]


def _start_worker(parent: int) -> None:
    # Loky takes a worker that grows by 300 MB, as on loading PyTorch, for a leak: it warns, and starts another.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf

    def watch() -> None:
        """A parent that is killed cannot stop its workers, but they are then given another."""
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _run(function: Callable[[Any, Any], Result], shared: Any, number: int, task: Any) -> tuple[int, Result]:
    # A threaded BLAS sums in an order that depends on its number of threads. Tasks within a task simply run in it.
    with _thread_pools().limit(limits=1), _placed(None):
        return number, function(shared, task)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (SciPy brings a second BLAS, which must be loaded to be found)

    return ThreadpoolController()
