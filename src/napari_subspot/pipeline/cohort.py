"""What `subspot run` does with many sections: give each its name and settings, and sum them up."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..io.ledger import COHORT, Ledger
from ..io.sheets import Entry
from ..io.writing import write_csv
from ..pl.contact_sheet import PER_PAGE, contact_sheet
from .batch import FAILED, Batch
from .clustering import Recipe, SectionJob
from .outputs import DPI, name_of, require_folder, save_figure

SUMMARY = f"{COHORT}.summary.csv"
_TOGETHER = "together"


def run_cohort(
    entries: Sequence[Entry], out: Path, recipe: Recipe, batch: Batch, *, together: bool = False
) -> pd.DataFrame:
    """Returns the summary, with a row for each job. With several it is written too, with a contact sheet."""
    require_folder(out)
    ledger = Ledger(out)
    rows = batch.run(_jobs(entries, out.absolute(), recipe, ledger, together), ledger)
    table = pd.DataFrame([{"section": name, **row} for name, row in rows.items()]).convert_dtypes()
    if len(rows) > 1:
        _write_overview(table, entries, out)
    return table


def _jobs(entries: Sequence[Entry], out: Path, recipe: Recipe, ledger: Ledger, together: bool) -> dict[str, SectionJob]:
    if together:
        if len(entries) < 2:
            raise ValueError("--together needs several sections, but one was given.")
        if any(entry.settings for entry in entries):
            raise ValueError("With --together all sections share their settings. Take those out of the sheet.")
        plans = [(_TOGETHER, [entry.path for entry in entries], recipe)]
    else:
        plans = []
        for entry in entries:
            own = _with_settings(recipe, entry.settings)
            plans.append((entry.name or name_of(entry.path, own.reader.get("bin_size")), [entry.path], own))
    jobs = {}
    for stem, paths, own in plans:
        name = ledger.name_for(stem, paths)
        # Workers have their own working directories.
        jobs[name] = SectionJob(tuple(path.expanduser().absolute() for path in paths), name, out, own)
    return jobs


def _with_settings(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    def given(*names: str) -> dict[str, Any]:
        return {name: settings[name] for name in names if name in settings}

    cluster, reader = {**recipe.cluster, **given("delta", "nu")}, {**recipe.reader, **given("bin_size")}
    return replace(recipe, **given("q"), cluster=cluster, reader=reader)


def _write_overview(table: pd.DataFrame, entries: Sequence[Entry], out: Path) -> None:
    table = table[sorted(table.columns, key=lambda column: {"warnings": 1, "error": 2}.get(column, 0))]
    table = table.assign(path=[str(entry.path) for entry in entries])
    remarks = pd.DataFrame([entry.remarks for entry in entries])
    write_csv(table.join(remarks.rename(columns={name: f"{name} (sheet)" for name in table})), out / SUMMARY)
    pictures = [
        (name, None if status == FAILED else out / f"{name}.clusters.png")
        for name, status in zip(table["section"], table["status"], strict=True)
    ]
    for earlier in out.glob(f"{COHORT}.contact_sheet-*.png"):
        earlier.unlink()
    for page, first in enumerate(range(0, len(pictures), PER_PAGE), 1):
        path = out / f"{COHORT}.contact_sheet{f'-{page}' * (page > 1)}.png"
        save_figure(contact_sheet(dict(pictures[first : first + PER_PAGE])), path, DPI)
