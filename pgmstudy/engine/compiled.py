"""How kernels are compiled: cached on disk until the engine's sources change, and free to run in threads."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, *, cache: bool = True, **options: Any) -> Function:
    """Compile a function that Python calls. It may use functions and constants of its own file and of the engine."""
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    compiled: Any = njit(**options)(function)
    if cache:
        with suppress(RuntimeError):  # Numba found no folder that it may write its cache in
            compiled._cache = _Cache(function)  # what cache=True does, with Numba's own class
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. Leaving out the wrapper for Python shortens the first call."""
    return kernel(function, cache=False, no_cpython_wrapper=True)


def _digest_of_sources(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("[!.]*.py")):
        digest.update(path.relative_to(folder).as_posix().encode())
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


# Numba watches only a kernel's own file, though the code that it calls in other files is compiled into it.
_ENGINE_DIGEST = _digest_of_sources(Path(__file__).parent)


class _NamedByDigest(CompileResultCacheImpl):
    """Numba's freshness stamp would not do: it is read by unpickling the argument types, which may be gone."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{_ENGINE_DIGEST}"


class _Cache(FunctionCache):
    _impl_class: Any = _NamedByDigest

    def save_overload(self, sig: Any, data: Any) -> None:
        # Wherever the cache is, Numba gives each folder of sources a folder of its own.
        for path in Path(self.cache_path).glob("*.nb[ic]"):
            if _ENGINE_DIGEST not in path.name:
                with suppress(OSError):  # another process was first, or another user owns it
                    path.unlink()
        super().save_overload(sig, data)
