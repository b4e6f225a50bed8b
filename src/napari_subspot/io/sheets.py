"""A sample sheet: a row for each section of a cohort."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..parameters.clustering import DELTA, NU, Q
from ..parameters.inputs import BIN_SIZE
from .files import UnreadableError, existing_file
from .tables import column_name, numbers, read_cells

_SETTINGS = {parameter.name: parameter for parameter in (Q, DELTA, NU, BIN_SIZE)}


@dataclass(frozen=True)
class Entry:
    path: Path
    name: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    """Those that the row gives. A q of None is to be chosen."""
    remarks: dict[str, str] = field(default_factory=dict)
    """The row's other cells, by their heading."""


def read_sheet(path: Path) -> list[Entry]:
    """`path` is needed, and is relative to the sheet. `name`, `q`, `delta`, `nu` and `bin_size` may follow."""
    cells = read_cells(path := existing_file(path))
    headings, rows = cells.iloc[0], cells.iloc[1:]
    names = list(map(column_name, headings))
    if "path" not in names or rows.empty:
        raise UnreadableError(f"{path} needs a column headed path, and a row for each section under it.")
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UnreadableError(f"{path} has two columns headed {repeated[0]}. Keep one.")
    rows = rows.set_axis(names, axis=1)
    others = {name: heading for name, heading in zip(names, headings, strict=True) if name}
    others = {name: heading for name, heading in others.items() if name not in ("path", "name", *_SETTINGS)}

    entries = []
    for line, row in rows.iterrows():
        if not row["path"]:
            raise UnreadableError(f"{path}, line {line}: there is no path.")
        settings: dict[str, Any] = {}
        for name in (name for name in _SETTINGS if row.get(name)):
            if (name, row[name].lower()) in (("q", "auto"), ("nu", "inf")):
                settings[name] = None if name == "q" else float("inf")
                continue
            value = float(numbers(rows.loc[[line], name], path, name)[0])
            try:
                settings[name] = _SETTINGS[name].check(value)
            except ValueError as error:
                raise UnreadableError(f"{path}, line {line}: {error}") from error
        remarks = {heading: row[name] for name, heading in others.items()}
        entries.append(Entry(path.parent / Path(row["path"]).expanduser(), row.get("name", ""), settings, remarks))
    return entries
