"""All parallel work: one thread pool over independent pieces.

numba's own parallel layer can abort a process that napari shares, so kernels are serial.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_lock = threading.Lock()
_blas_limit = ExitStack()
_users = 0
_own = threading.local()


def n_threads() -> int:
    """SUBSPOT_THREADS, or else the cores that this process may use."""
    if limit := getattr(_own, "limit", None):
        return limit
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(os.environ.get("SUBSPOT_THREADS") or cores or 1))


@contextmanager
def thread_limit(count: int) -> Iterator[None]:
    """What `n_threads` answers on this thread meanwhile, for work that is itself one of many pieces."""
    before, _own.limit = getattr(_own, "limit", None), count
    try:
        with serial_blas():
            yield
    finally:
        _own.limit = before


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """One BLAS thread: more would fight the pool for cores, and change the order of sums.

    The limit is the whole process's, so it is lifted when the last overlapping user leaves.
    """
    global _users
    with _lock:
        if _users == 0:
            _blas_limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _blas_limit.close()


def parallel_map(function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
    """`function` of each piece, in order. The caller's thread works too, and no other outlives the call.

    While pieces run side by side, their own calls of this use one thread.
    """
    waiting = deque(enumerate(pieces))
    if (workers := min(n_threads(), len(waiting))) <= 1:
        with serial_blas():
            return [function(piece) for _, piece in waiting]
    results: list[Any] = [None] * len(waiting)

    def work() -> None:
        try:
            with thread_limit(1):
                while piece := taken(waiting):
                    results[piece[0]] = function(piece[1])
        finally:
            # After a failure the other threads stop too.
            waiting.clear()

    with kept_threads():
        others = [_own.pool.submit(work) for _ in range(workers - 1)]
        try:
            work()
        finally:
            # A thread that has not woken yet is not waited for.
            failures = [other.exception() for other in others if not other.cancel()]
    for failure in filter(None, failures):
        raise failure
    return results


def taken(waiting: deque[Piece]) -> Piece | None:
    """The first, or None. Another thread could empty the queue between a test and a pop."""
    try:
        return waiting.popleft()
    except IndexError:
        return None


@contextmanager
def kept_threads() -> Iterator[None]:
    """For many calls of a millisecond or so, which is less than a new thread takes to reach a core of its own."""
    if getattr(_own, "pool", None):
        yield
        return
    with serial_blas(), ThreadPoolExecutor(max(n_threads() - 1, 1), thread_name_prefix="subspot") as _own.pool:
        try:
            yield
        finally:
            _own.pool = None
