"""Tables as people save them: any separator, a title above the header, empty rows and columns."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from .files import UnreadableError, read_text, reading

_MISSING = ("", "na", "nan", "n/a", "null", "#n/a")


def read_cells(path: Path, *, spaces: bool = False) -> pd.DataFrame:
    """The table's cells as trimmed text, header included, indexed by line number."""
    text = read_text(path)
    with reading(path, "a table"):
        separator = separator_of(text, spaces=spaces)
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
    width = max(map(len, rows), default=0)
    cells = pd.DataFrame(
        [[cell.replace("\xa0", " ").strip() for cell in row] + [""] * (width - len(row)) for row in rows], dtype=object
    )
    cells.index += 1
    filled = (cells != "").to_numpy()
    used = filled.sum(axis=1)
    if not used.any():
        raise UnreadableError(f"{path} is empty.")
    # Titles and comments above the table fill a single cell, or begin with #.
    remark = (used == 0) | ((used == 1) & (np.median(used[used > 0]) > 1)) | cells[0].str.match(r"#\s|sep=").to_numpy()
    kept = (used > 0) & (np.arange(len(cells)) >= remark.argmin())
    cells = cells.loc[kept, filled[kept].any(axis=0)]
    return cells.set_axis(range(cells.shape[1]), axis=1)


def separator_of(text: str, *, spaces: bool = False) -> str:
    """The one that splits most lines into the same number of cells. Commas may be decimal marks, so lose ties.

    `spaces` allows R's default where nothing else splits the lines, for tables that must have several columns.
    """
    lines = [line for line in re.split(r"[\r\n]+", text[:5_000_000], maxsplit=50)[:50] if line.strip()]
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]

    def regularity(separator: str) -> int:
        # Counted without the csv module, to which a wide line with another separator is one cell too long.
        widths = Counter(count for line in unquoted if (count := line.count(separator)))
        return max(widths.values(), default=0)

    best = max("\t;,|", key=regularity)
    return " " if spaces and not regularity(best) else best


def column_name(cell: str) -> str:
    return re.sub(r"[\s.\-]+", "_", cell.strip().lower())


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", cell) is not None


def _ungrouped(cell: str) -> str:
    """A typeset minus, and thousands that are grouped in a way that leaves no doubt."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    for pattern in (r"(\s)\d{3}(?:\s\d{3})*(?:[.,]\d+)?", r"(,)\d{3}(?:,\d{3})*\.\d+", r"(\.)\d{3}(?:\.\d{3})*,\d+"):
        if found := re.fullmatch(rf"[+-]?\d{{1,3}}{pattern}", cell):
            cell = cell.replace(found[1], "")
            break
    return cell.replace(",", ".")


def numbers(column: pd.Series, path: Path, what: str, *, missing: bool = False) -> np.ndarray:
    """A column of cells as floats. A comma is a decimal mark, unless it could as well group thousands."""
    text = column
    with_comma = column[column.str.contains(",", regex=False)]
    if len(with_comma):
        if with_comma.str.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+").all():
            raise UnreadableError(
                f"{path}, line {with_comma.index[0]}: {what} {with_comma.iloc[0]!r} could have a decimal comma or a "
                "thousands separator. Save the numbers with a decimal point and no grouping."
            )
        text = column.str.replace(",", ".", regex=False)
    values = pd.to_numeric(text, errors="coerce").to_numpy(float, copy=True)
    if (odd := np.isnan(values)).any():
        values[odd] = pd.to_numeric(column[odd].map(_ungrouped), errors="coerce")
    bad = column[~np.isfinite(values)]
    bad = bad[~bad.str.lower().isin(_MISSING)] if missing else bad
    if len(bad):
        raise UnreadableError(f"{path}, line {bad.index[0]}: {what} should be a number, but is {bad.iloc[0]!r}.")
    return values
