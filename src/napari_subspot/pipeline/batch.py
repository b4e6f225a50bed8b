"""Many jobs into one folder: skip those that are up to date, run the rest, and note what each wrote."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ..io.ledger import Ledger
from .outputs import Inputs
from .tasks import Job, Outcome, outcomes

DONE, SKIPPED, FAILED = "done", "up to date", "failed"


class Written(NamedTuple):
    files: list[str]
    summary: dict[str, Any]


class FileJob(Job, Protocol):
    """A job that gives `Written`."""

    @property
    def paths(self) -> Sequence[Path]:
        """The sections that it reads."""

    @property
    def result(self) -> Path:
        """The .h5ad that it writes."""

    def fingerprint(self, ledger: Ledger) -> str:
        """Of all that its results depend on."""


@dataclass(frozen=True)
class Batch:
    tell: Callable[[str, str, Outcome], None]
    """Hears of each job as it ends: its name, status and outcome."""
    force: bool = False
    scheduler: str | None = None
    processes: int | None = None

    def run(self, jobs: Mapping[str, FileJob], ledger: Ledger) -> dict[str, dict[str, Any]]:
        """Each job's `status`, summary and `error`, in the order of `jobs`."""
        rows: dict[str, dict[str, Any]] = {}
        waiting: dict[str, str] = {}

        def ended(name: str, status: str, outcome: Outcome) -> None:
            rows[name] = {"status": status, **(outcome.value or {}), "error": outcome.error}
            self.tell(name, status, outcome)

        inputs = Inputs(path for job in jobs.values() for path in job.paths)
        for name, job in jobs.items():
            try:
                inputs.protect_from(job.result)
                fingerprint = job.fingerprint(ledger)
            except (ValueError, OSError) as error:
                ended(name, FAILED, Outcome(error=str(error)))
                continue
            if not self.force and (receipt := ledger.finished(name, fingerprint)):
                ended(name, SKIPPED, Outcome(receipt.summary))
            else:
                ledger.withdraw(name)
                waiting[name] = fingerprint

        for name, outcome in outcomes({name: jobs[name] for name in waiting}, self.scheduler, self.processes):
            if outcome.error is not None:
                ended(name, FAILED, outcome)
                continue
            summary = outcome.value.summary | {"warnings": " ".join(outcome.notes)}
            ledger.enter(name, jobs[name].paths, waiting[name], outcome.value.files, summary)
            ended(name, DONE, outcome._replace(value=summary))
        return {name: rows[name] for name in jobs}
