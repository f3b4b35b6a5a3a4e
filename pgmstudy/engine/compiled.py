"""How kernels are compiled: cached on disk, and free to run in threads."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls."""
    options = {"cache": True, "nogil": True, "no_cfunc_wrapper": True, **options}
    try:
        return cast(Function, njit(**options)(function))
    except RuntimeError:  # Numba found no folder that it may write its cache in
        options["cache"] = False
        return cast(Function, njit(**options)(function))


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. Leaving out the wrapper for Python shortens the first call."""
    return kernel(function, cache=False, no_cpython_wrapper=True)
