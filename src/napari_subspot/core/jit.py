"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough licence to vectorise sums, without the promise that no value is infinite or NaN.
_SHARED: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
# Without reference counts, and without entry points for Python and C, helpers are quicker to run and to compile.
_HELPER: dict[str, Any] = _SHARED | {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Serial, cached on disk and free of the GIL, so that threads can share the work."""
    return cast("Function", numba.njit(function, nogil=True, cache=True, **_SHARED))


def helper(function: Function) -> Function:
    """A piece of a kernel that allocates nothing, and that only kernels can call.

    It is always inlined. A call would keep a loop from vectorising, and would reach a differently rounded copy of the
    helper in the process that compiled it than in those that load the cache.
    """
    return cast("Function", numba.njit(function, forceinline=True, **_HELPER))


def inlined(function: Function) -> Function:
    """A helper that only calls others. Each level of calls would optimise all the code below it once more."""
    return cast("Function", numba.njit(function, inline="always", **_HELPER))


def exposed(function: Function) -> Function:
    """A helper as a kernel, which Python can call."""
    return kernel(function.py_func)  # type: ignore[attr-defined]


def is_compiled(function: Callable[..., Any]) -> bool:
    return bool(getattr(function, "signatures", True))
