"""Counts as a table of text, read a few lines at a time so that it is never held whole."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .files import UnreadableError, open_text, reading
from .limits import MOST_BARCODES, require_at_most, require_matrix_fits
from .tables import is_number, numbers, separator_of

_CELLS_AT_ONCE = 2_000_000
_LINES_OF_HEAD = 12
_LONGEST_LINE = 100_000_000

Line = tuple[int, str]


class CountTable(NamedTuple):
    counts: sparse.csr_matrix
    rows: pd.Index
    columns: pd.Index


class Head(NamedTuple):
    separator: str
    lines: list[Line]
    rows: list[list[str]]
    """The cells of `lines`, without empty ones at the end."""

    @property
    def first_of_numbers(self) -> int | None:
        """The first row under the header. Titles above that are narrower than the table."""
        widest = max(map(len, self.rows), default=0)
        header = next((place for place, row in enumerate(self.rows) if len(row) >= max(widest - 1, 2)), None)
        if header is None or header + 1 == len(self.rows):
            return None
        return header + 1 if sum(map(is_number, self.rows[header + 1][1:50])) > min(widest - 1, 49) / 2 else None


def read_head(path: Path) -> Head:
    with reading(path, "a table"), open_text(path) as file:
        return _head(_lines(file))


def read_count_table(path: Path) -> CountTable:
    """Rows and columns as they are in the file, whichever are the genes."""
    with reading(path, "a table of counts"), open_text(path) as file:
        lines = _lines(file)
        head = _head(lines)
        if (first := head.first_of_numbers) is None:
            raise UnreadableError(f"{path} is not a table of counts with a header and a name at the start of each row.")
        header, width = head.rows[first - 1], len(head.rows[first]) - 1
        # R leaves out the heading of its row names.
        columns = header if len(header) == width and header[0] else header[1:]
        body = chain(head.lines[first:], lines)
        names: list[str] = []
        blocks = []
        while block := list(islice(body, max(_CELLS_AT_ONCE // len(columns), 1))):
            labels, values = _parse(block, head.separator, columns, path)
            names += labels
            blocks.append(sparse.csr_matrix(values))
            fewer, more = sorted((len(names), len(columns)))
            require_matrix_fits(path, more, fewer, sum(block.nnz for block in blocks), bytes_each=16)
    return CountTable(sparse.vstack(blocks, format="csr"), pd.Index(names), pd.Index(columns))


def _lines(file: IO[str]) -> Iterator[Line]:
    """Numbered, without those that hold nothing."""
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"line {number} is longer than {_LONGEST_LINE:,} characters")
        line = line.strip("\n\N{BYTE ORDER MARK}")
        if re.search(r'[^\s,;|"]', line) and not re.match(r"#\s|sep=", line):
            yield number, line


def _head(lines: Iterator[Line]) -> Head:
    first = list(islice(lines, _LINES_OF_HEAD))
    # A long line would hide the rest, and R's header is one cell short, so the rows of numbers decide.
    separator = separator_of("\n".join(line for _, line in first[-3:]), spaces=True)
    return Head(separator, first, [_cells(line, separator) for _, line in first])


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.rstrip(separator + " ")], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _refuse_grouping_points(lines: list[str], separator: str, path: Path) -> None:
    """Whole numbers beside 1.200, and no other kind of fraction, may be a European spreadsheet's thousands."""
    text = separator.join(lines)
    if "." not in text or re.search(r"\.(?!\d{3}(?!\d))|(?<!\d)0\.", text):
        return
    if re.search(r"(?<![\d.])[1-9]\d*(?![\d.])", text) and (grouped := re.search(r"\d+\.\d{3}", text)):
        raise UnreadableError(
            f"{path}: the count {grouped[0]!r} could have a decimal point or a thousands separator. "
            "Save the numbers with no grouping."
        )


def _parse(block: list[Line], separator: str, columns: list[str], path: Path) -> tuple[list[str], np.ndarray]:
    require_at_most(path, len(columns), MOST_BARCODES, "columns")
    name = re.compile(rf'\s*(?:"((?:[^"]|"")*)"\s*?|([^"]*?)){re.escape(separator)}')
    if all(starts := [name.match(line) for _, line in block]):
        rests = [start.string[start.end() :].rstrip(separator + " ") for start in starts if start]
        _refuse_grouping_points(rests, separator, path)
        try:
            values = np.loadtxt(filter(None, rests), np.float32, None, separator, ndmin=2, quotechar='"')
        except ValueError:
            values = np.empty(0, np.float32)
        if values.shape == (len(block), len(columns)) and np.isfinite(values).all():
            return [(start[1] or start[2] or "").replace('""', '"').strip() for start in starts if start], values
    # Cell by cell is slow, but takes decimal commas and can say what is wrong.
    rows = {number: _cells(line, separator) for number, line in block}
    for number, row in rows.items():
        if len(row) != len(columns) + 1:
            raise UnreadableError(
                f"{path}, line {number}: {len(row) - 1} counts under {len(columns)} headings. It may be cut short."
            )
    cells = pd.Series([cell for row in rows.values() for cell in row[1:]], np.repeat(list(rows), len(columns)))
    values = numbers(cells, path, "a count").astype(np.float32).reshape(len(rows), -1)
    return [row[0] for row in rows.values()], values
