"""Telling a fault of the machine, which may be gone next time, from one of the work."""

import errno
from concurrent.futures import BrokenExecutor

_OF_THE_MACHINE = {
    errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.ENOMEM, errno.EMFILE, errno.ENFILE,
    errno.EAGAIN,
}  # fmt: skip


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
