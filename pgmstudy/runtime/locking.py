"""One run at a time in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pgmstudy.errors import PgmStudyError

_LOCK = ".pgmstudy-lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder, or refuse at once. Blocks may nest, and the system frees the lock of a process that is killed."""
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise PgmStudyError(f"{folder} is a file, not a folder. Choose another output folder.")
    place = folder.resolve()
    made = [each for each in (place, *place.parents) if not each.exists()]
    place.mkdir(parents=True, exist_ok=True)
    lock = FileLock(place / _LOCK, timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except Timeout as error:
        raise PgmStudyError(f"Another run is using {folder}. Wait for it, or choose another output folder.") from error
    try:
        yield
    finally:
        # Removed while still held, so that nobody else's is. On Windows that fails, and filelock removes it itself.
        if lock.lock_counter == 1:
            with suppress(OSError):
                (place / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for each in made:
                each.rmdir()
