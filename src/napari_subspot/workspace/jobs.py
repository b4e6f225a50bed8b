"""Runs on background threads. Their news waits until the GUI thread polls for it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from psygnal import Signal

from ..core.steps import Progress
from ..runs import Run

# More frames than this would only take the cores from the run.
_SECONDS_BETWEEN_PREVIEWS = 0.1


@dataclass
class Job:
    run: Run[Any]
    on_done: Callable[[Any], None]
    """Gets what the commit returns."""
    on_preview: Callable[[Any], None] | None = None
    on_abandoned: Callable[[], None] | None = None
    """After a failure or Stop, but not when a newer request takes over."""
    of_study: bool = True
    """Otherwise it is still wanted when its section has been closed."""
    cancelled: bool = False
    progress: Progress = field(default_factory=lambda: Progress("Starting"))
    preview: Any = None
    outcome: tuple[Any, Exception | None] | None = None

    def iterate(self) -> None:
        due = 0.0
        try:
            # The interpreter waits for this thread at exit, whether or not a window said goodbye.
            while not self.cancelled and threading.main_thread().is_alive():
                stage, fraction, preview = next(self.run.steps)
                self.progress = Progress(stage, fraction)
                wanted = self.on_preview and self.preview is None and not self.cancelled
                if preview and wanted and time.monotonic() >= due:
                    self.preview = preview()
                    due = time.monotonic() + _SECONDS_BETWEEN_PREVIEWS
        except StopIteration as end:
            self.outcome = (end.value, None)
        except Exception as error:
            self.outcome = (None, error)
        finally:
            self.run.steps.close()


class _Lane:
    """One thread for one kind of job, alive only while there is work. Just the newest request waits."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._waiting: Job | None = None
        self.thread: threading.Thread | None = None

    def submit(self, job: Job) -> None:
        with self._lock:
            self._waiting = job
            if self.thread is None:
                self.thread = threading.Thread(target=self._work, name=f"subspot-{self._name}")
                self.thread.start()

    def _work(self) -> None:
        while True:
            with self._lock:
                job, self._waiting = self._waiting, None
                if job is None:
                    self.thread = None
                    return
            job.iterate()


class Jobs:
    """At most one job of each name. Every method is for the GUI thread."""

    changed = Signal()
    failed = Signal(Exception)
    noted = Signal(str)

    def __init__(self) -> None:
        self.active: dict[str, Job] = {}
        self._lanes: dict[str, _Lane] = {}

    @property
    def busy(self) -> bool:
        """Also while a cancelled job finishes its step."""
        return bool(self.active) or any(lane.thread for lane in self._lanes.values())

    def start(self, name: str, job: Job) -> None:
        if earlier := self.active.get(name):
            earlier.cancelled = True
        self.active[name] = job
        self._lanes.setdefault(name, _Lane(name)).submit(job)
        self.changed.emit()

    def stop(self, *names: str) -> None:
        for name in names:
            if job := self.active.pop(name, None):
                job.cancelled = True
                if job.on_abandoned:
                    job.on_abandoned()
                self.changed.emit()

    def drop_study_jobs(self) -> None:
        """Cancel the study's jobs and tell no one: what they were for has gone."""
        for name in [name for name, job in self.active.items() if job.of_study]:
            self.active.pop(name).cancelled = True

    def poll(self) -> None:
        for name, job in list(self.active.items()):
            if job.cancelled:
                continue
            if job.outcome is not None:
                del self.active[name]
                self._finish(job, *job.outcome)
            elif job.preview is not None and job.on_preview:
                preview, job.preview = job.preview, None
                job.on_preview(preview)
        self.changed.emit()

    def _finish(self, job: Job, result: Any, error: Exception | None) -> None:
        try:
            if error is not None:
                raise error
            stored = job.run.commit(result)
        except Exception as failure:
            if job.on_abandoned:
                job.on_abandoned()
            self.failed.emit(failure)
        else:
            job.on_done(stored)
            for note in job.run.notes:
                self.noted.emit(note)
