"""Sections as tasks, on this machine's processes or on a Dask cluster. One that fails holds up no other."""

import multiprocessing
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any, NamedTuple, Protocol

import anndata

from ..core.threads import n_threads, thread_limit

Submit = Callable[..., Any]
"""Takes a function and its arguments, and returns a stand-in for the result that later tasks can be given."""

# Each process holds a whole section, so more than these are left to the user, who knows the machine's memory.
_USUAL_PROCESSES = 4
_DIED = "The process that worked on it died, most likely for want of memory."

_listening = threading.local()


class Job(Protocol):
    def whole(self) -> Any:
        """Do it all here."""

    def in_pieces(self, submit: Submit) -> Any:
        """Submit the same work as several tasks, and return the last."""


class Outcome(NamedTuple):
    value: Any = None
    notes: tuple[str, ...] = ()
    """The warnings that were raised on the way."""
    error: str | None = None


def outcomes(
    jobs: Mapping[str, Job], scheduler: str | None = None, processes: int | None = None
) -> Iterator[tuple[str, Outcome]]:
    """Each job's name and outcome, as it ends."""
    processes = min(processes or min(n_threads(), _USUAL_PROCESSES), len(jobs))
    if scheduler is not None and jobs:
        yield from _on_cluster(jobs, scheduler)
    elif processes > 1:
        yield from _in_processes(jobs, processes)
    else:
        for name, job in jobs.items():
            with warnings.catch_warnings():
                _listen()
                outcome = _attempt(job.whole)
            yield name, outcome


def _in_processes(jobs: Mapping[str, Job], processes: int) -> Iterator[tuple[str, Outcome]]:
    threads, cut_short = max(1, n_threads() // processes), []
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))
    try:
        futures = {pool.submit(_as_worker, threads, job.whole): name for name, job in jobs.items()}
        for future in as_completed(futures):
            try:
                yield futures[future], future.result()
            except BrokenProcessPool:
                cut_short.append(futures[future])
    finally:
        pool.shutdown(cancel_futures=True)
    # A process that dies takes the pool with it. Alone, each job has all the memory and only itself to blame.
    for name in cut_short:
        if len(jobs) == 1:
            yield name, Outcome(error=_DIED)
        else:
            yield from _in_processes({name: jobs[name]}, 1)


def _on_cluster(jobs: Mapping[str, Job], address: str) -> Iterator[tuple[str, Outcome]]:
    try:
        import distributed
    except ImportError as error:
        raise ValueError('--scheduler needs Dask\'s distributed: pip install "napari-subspot[cluster]".') from error

    with distributed.Client(address, set_as_default=False) as client:
        if not client.nthreads():
            warnings.warn(f"The scheduler at {address} has no workers yet. Waiting for one.", stacklevel=2)
        futures = {}
        for place, (name, job) in enumerate(jobs.items()):
            # Earlier sections come first, so that the workers do not hold every section's counts at once.
            def submit(function: Callable[..., Any], *arguments: Any, priority: int = -place) -> Any:
                return client.submit(_as_worker, None, function, *arguments, pure=False, priority=priority)

            futures[job.in_pieces(submit)] = name
        for future in distributed.as_completed(list(futures), loop=client.loop):
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = Outcome(error=_DIED)
            except Exception as error:
                outcome = Outcome(error=_message(error))
            yield futures.pop(future), outcome
            future.release()


def _as_worker(threads: int | None, function: Callable[..., Any], *arguments: Any) -> Outcome:
    """A Dask worker runs a task on each of its threads, so there a task takes one unless it is told otherwise."""
    _set_up_worker()
    with thread_limit(threads or (n_threads() if os.environ.get("SUBSPOT_THREADS") else 1)):
        return _attempt(function, *arguments)


@cache
def _set_up_worker() -> None:
    _listen()
    # Several processes' progress bars would garble one terminal.
    os.environ["TTY_COMPATIBLE"] = "0"
    # Set for good, since two threads that each set and restore it would undo each other.
    anndata.settings.allow_write_nullable_strings = True


def _listen() -> None:
    """Give each warning to the task on whose thread it was raised. `catch_warnings` cannot tell threads apart."""
    show = warnings.showwarning

    def note(message: Warning | str, *details: Any, **more: Any) -> None:
        if (notes := getattr(_listening, "notes", None)) is None:
            show(message, *details, **more)
        else:
            notes.append(str(message))

    warnings.showwarning = note
    warnings.simplefilter("always", UserWarning)


def _attempt(function: Callable[..., Any], *arguments: Any) -> Outcome:
    """Arguments that are earlier tasks' outcomes give their values, and pass on their notes and errors."""
    earlier = [argument for argument in arguments if isinstance(argument, Outcome)]
    notes = _listening.notes = [note for outcome in earlier for note in outcome.notes]
    value, error = None, next((outcome.error for outcome in earlier if outcome.error), None)
    try:
        if error is None:
            value = function(*(given.value if isinstance(given, Outcome) else given for given in arguments))
    except Exception as failure:
        error = _message(failure)
    finally:
        _listening.notes = None
    return Outcome(value, tuple(dict.fromkeys(notes)), error)


def _message(error: Exception) -> str:
    """Our own refusals explain themselves. Anything else needs its kind beside it."""
    return str(error) if isinstance(error, ValueError | OSError) and str(error) else f"{type(error).__name__}: {error}"
