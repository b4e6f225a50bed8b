"""What `subspot run` does with many sections: name them, skip the finished, run the rest and sum up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from .io.ledger import COHORT, Ledger
from .io.names import file_name
from .io.sheets import Entry
from .io.writing import write_csv
from .pipeline import Recipe, SectionJob, name_of, save_figure
from .pl.contact_sheet import PER_PAGE, contact_sheet
from .tasks import Outcome, outcomes

SUMMARY = f"{COHORT}.summary.csv"
TOGETHER = "together"
DONE, SKIPPED, FAILED = "done", "up to date", "failed"

Tell = Callable[[str, str, Outcome], None]
"""Hears of each section as it ends: its name, status and outcome."""


def run_cohort(
    entries: Sequence[Entry],
    out: Path,
    recipe: Recipe,
    tell: Tell,
    *,
    together: bool = False,
    force: bool = False,
    scheduler: str | None = None,
    processes: int | None = None,
) -> pd.DataFrame:
    """Returns the summary, with a row for each job. With several it is written too, with a contact sheet."""
    if out.is_file():
        raise ValueError(f"--out must be a folder, but {out} is a file.")
    ledger = Ledger(out)
    jobs = _jobs(entries, out.absolute(), recipe, ledger, together)
    rows: dict[str, dict[str, Any]] = {}
    waiting: dict[str, str] = {}

    def ended(name: str, status: str, outcome: Outcome, summary: Mapping[str, Any]) -> None:
        rows[name] = {"status": status, **summary, "error": outcome.error}
        tell(name, status, outcome)

    inputs = {entry.path.resolve() for entry in entries}
    for name, job in jobs.items():
        try:
            if (result := (out / f"{name}.h5ad").resolve()) in inputs:
                raise ValueError(f"The result would replace the input {result}. Choose another --out.")
            fingerprint = ledger.fingerprint(job.paths, job.recipe)
        except (ValueError, OSError) as error:
            ended(name, FAILED, Outcome(error=str(error)), {})
            continue
        if not force and (receipt := ledger.finished(name, fingerprint)):
            ended(name, SKIPPED, Outcome(), receipt.summary)
        else:
            ledger.withdraw(name)
            waiting[name] = fingerprint

    for name, outcome in outcomes({name: jobs[name] for name in waiting}, scheduler, processes):
        if outcome.error is not None:
            ended(name, FAILED, outcome, {})
            continue
        summary = outcome.value.summary | {"warnings": " ".join(outcome.notes)}
        ledger.enter(name, jobs[name].paths, waiting[name], outcome.value.files, summary)
        ended(name, DONE, outcome, summary)

    table = pd.DataFrame([{"section": name, **rows[name]} for name in jobs]).convert_dtypes()
    if len(jobs) > 1:
        _write_overview(table, entries, out)
    return table


def _jobs(entries: Sequence[Entry], out: Path, recipe: Recipe, ledger: Ledger, together: bool) -> dict[str, SectionJob]:
    if together:
        if len(entries) < 2:
            raise ValueError("--together needs several sections, but one was given.")
        if any(entry.settings for entry in entries):
            raise ValueError("With --together all sections share their settings. Take those out of the sheet.")
        plans = [(TOGETHER, [entry.path for entry in entries], recipe)]
    else:
        plans = []
        for entry in entries:
            own = _with_settings(recipe, entry.settings)
            plans.append((entry.name or name_of(entry.path, own.bin_size), [entry.path], own))
    jobs = {}
    for stem, paths, own in plans:
        # A section called a.subspots would take the file of a's subspots.
        name = ledger.name_for(file_name(stem).replace(".subspots", "_subspots").lstrip(".") or "section", paths)
        # Workers have their own working directories.
        jobs[name] = SectionJob(tuple(path.expanduser().absolute() for path in paths), name, out, own)
    return jobs


def _with_settings(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    return replace(
        recipe,
        q=settings.get("q", recipe.q),
        bin_size=settings.get("bin_size", recipe.bin_size),
        cluster={**recipe.cluster, **{name: settings[name] for name in ("delta", "nu") if name in settings}},
    )


def _write_overview(table: pd.DataFrame, entries: Sequence[Entry], out: Path) -> None:
    table = table[sorted(table.columns, key=lambda column: {"warnings": 1, "error": 2}.get(column, 0))]
    table = table.assign(path=[str(entry.path) for entry in entries])
    write_csv(table.join(pd.DataFrame([entry.remarks for entry in entries]), rsuffix=" (sheet)"), out / SUMMARY)
    pictures = [
        (name, None if status == FAILED else out / f"{name}.clusters.png")
        for name, status in zip(table["section"], table["status"], strict=True)
    ]
    for earlier in out.glob(f"{COHORT}.contact_sheet-*.png"):
        earlier.unlink()
    for page, first in enumerate(range(0, len(pictures), PER_PAGE), 1):
        path = out / f"{COHORT}.contact_sheet{f'-{page}' * (page > 1)}.png"
        save_figure(contact_sheet(dict(pictures[first : first + PER_PAGE])), path, 200)
