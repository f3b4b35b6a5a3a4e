"""Tasks on a Dask scheduler."""

import pickle
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from pgmstudy.errors import PgmStudyError

_WAIT_SECONDS = 30
_one_at_a_time = threading.Lock()


def connect(address: str) -> Any:
    """A client of the scheduler, once it has a worker."""
    try:
        from distributed import Client
    except ImportError as error:
        raise PgmStudyError("A cluster needs Dask. Install pgmstudy with its extra 'cluster'.") from error
    try:
        client = Client(address, timeout=_WAIT_SECONDS / 3, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PgmStudyError(f"No Dask scheduler answers at {address!r}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise PgmStudyError(f"The scheduler at {address!r} has no workers. Start one with `dask worker`.") from error
    return client


def finished_on(
    client: Any, run: Callable[[Any, int, Any], Any], shared: Any, tasks: Mapping[int, Any]
) -> Iterator[tuple[int, Any]]:
    """Each `run(shared, number, task)` as it finishes."""
    import cloudpickle
    from distributed import KilledWorker, as_completed

    # Data that is scattered dies with the workers that hold it. As a task's argument it is sent once too, but stays
    # with the scheduler, which can hand it out again.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        data = client.submit(pickle.loads, cloudpickle.dumps(shared), pure=False)
        futures = [client.submit(partial(_alone, run, *item), data, pure=False) for item in tasks.items()]
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except KilledWorker as error:
        raise PgmStudyError("One task ended every worker that tried it, perhaps for lack of memory.") from error
    finally:
        client.cancel([*futures, data])


def _alone(run: Callable[[Any, int, Any], Any], number: int, task: Any, shared: Any) -> Any:
    # Tasks set thread limits and collect warnings, and both belong to the whole process.
    with _one_at_a_time:
        return run(shared, number, task)
