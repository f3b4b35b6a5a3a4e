"""Independent tasks, with results that do not depend on where they ran."""

import errno
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from pickle import PicklingError
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.externals.loky import process_executor
from joblib.parallel import MultiprocessingBackend, get_active_backend
from threadpoolctl import ThreadpoolController

from pgmstudy.errors import PgmStudyError
from pgmstudy.runtime.checkpoints import Checkpoints

Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with the number of finished tasks and the number of all tasks."""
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
    n_jobs: int = 1,
    progress: Progress | None = None,
) -> list[Result]:
    """Return `function(shared, task)` for each task, in order. Large inputs belong in `shared`."""
    if n_jobs == 0:
        raise PgmStudyError("The number of jobs must be 1 or more, or -1 for every core.")
    place = _place.get() or _Place()
    results = place.checkpoints.begin_stage(len(tasks)) if place.checkpoints else {}
    waiting = {number: task for number, task in enumerate(tasks) if number not in results}
    if progress:
        progress(len(results), len(tasks))
    for number, result in _finished(place, partial(_run, function), shared, waiting, n_jobs):
        results[number] = result
        if place.checkpoints:
            place.checkpoints.save(number, result)
        if progress:
            progress(len(results), len(tasks))
    return [results[number] for number in range(len(tasks))]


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


def _finished(
    place: _Place, run: Callable[[Any, int, Any], Any], shared: Any, tasks: Mapping[int, Any], n_jobs: int
) -> Iterator[tuple[int, Any]]:
    if place.client is not None:
        from pgmstudy.runtime.cluster import finished_on

        yield from finished_on(place.client, run, shared, tasks)
        return
    # That backend hands back no result before the last, so the default one stands in.
    backend = "loky" if isinstance(get_active_backend()[0], MultiprocessingBackend) else None
    try:
        pool = Parallel(n_jobs, backend, "generator_unordered", initializer=_start_worker, initargs=(os.getpid(),))
        yield from pool(delayed(run)(shared, number, task) for number, task in tasks.items())
    except process_executor.TerminatedWorkerError as error:
        raise PgmStudyError("A worker process was ended, perhaps for lack of memory. Use fewer jobs.") from error
    except PicklingError as error:  # also for a full disk, since large arrays go through files
        cause = str(error.__cause__ or error).strip('"\n').splitlines()[-1]
        raise PgmStudyError(f"The tasks could not be sent to the workers: {cause}") from error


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
