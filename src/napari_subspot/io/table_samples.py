"""Finding a table of counts, and the positions and image that go with it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..data.image_files import ENDINGS
from .coordinates import array_places, xy_columns
from .count_tables import read_head
from .files import UnreadableError, plain_name
from .samples import listing, telling_name
from .tables import is_number

TABLE_ENDINGS = (".csv", ".tsv", ".txt")
_KIND_WORDS = r"(?i)(^|[._ -]+)(raw|counts?|count_matrix|matrix|stdata|expression|expr|cell_by_gene|dge)(?=$|[._ -])"
_POSITIONS = re.compile(r"position|selection|coord|location|alignment")
_NOT_POSITIONS = re.compile(r"transcripts|boundaries")


@dataclass(frozen=True)
class TableSample:
    counts: Path
    positions: list[Path]
    """More than one where their names do not tell which is meant."""
    images: list[Path]
    is_placed: bool
    """Whether it looks like counts, and has positions beside it or in its spots' names."""

    @property
    def name(self) -> str:
        return re.sub(_KIND_WORDS, "", _stem(self.counts)).strip("._ -") or telling_name(self.counts.parent)


def is_table(path: Path) -> bool:
    return plain_name(path).endswith((*TABLE_ENDINGS, ".parquet")) and path.is_file()


def find_table_samples(path: Path) -> list[TableSample]:
    """Those in a folder, or the one that a file belongs to."""
    files = [file for file in listing(path if path.is_dir() else path.parent) if file.is_file()]
    kinds = {file: _kind(file) for file in files if is_table(file)}
    positions = [file for file, kind in kinds.items() if kind == "positions"]
    tables = [file for file, kind in kinds.items() if kind in ("counts", "legacy")]
    if path in kinds and kinds[path] is None:
        # A table that was asked for by name is read even if it looks wrong, so that the reader can say how.
        tables.append(path)
    images = [file for file in files if plain_name(file).endswith(ENDINGS)]
    samples = []
    for table in tables:
        own = _own(table, tables, positions)
        is_placed = kinds[table] == "legacy" or (kinds[table] == "counts" and bool(own))
        samples.append(TableSample(table, own, _own(table, tables, images), is_placed))
    if path.is_file():
        return [sample for sample in samples if path in (sample.counts, *sample.positions)]
    return [sample for sample in samples if sample.is_placed]


def _kind(path: Path) -> str | None:
    if _NOT_POSITIONS.search(plain_name(path)):
        return None
    if path.suffix.lower() == ".parquet":
        return "positions"
    # A damaged spot file must be reported, not passed over.
    by_name = "positions" if _POSITIONS.search(plain_name(path)) else None
    try:
        head = read_head(path)
    except UnreadableError:
        return by_name
    # Among thousands of genes, two may be called x and y.
    if any(len(row) < 100 and xy_columns(row) for row in head.rows):
        return "positions"
    if "tissue_positions" in plain_name(path) or (head.rows and all(_is_bare_position(row) for row in head.rows)):
        return "positions"
    if (first := head.first_of_numbers) is None:
        return by_name
    if array_places(head.rows[first - 1][1:20]) is not None or array_places([head.rows[first][0]]) is not None:
        return "legacy"
    whole = all(re.fullmatch(r"\d+([.,]0*)?", cell) for row in head.rows[first:] for cell in row[1:200])
    return "counts" if whole and len(head.rows[first]) > 3 else None


def _is_bare_position(row: list[str]) -> bool:
    return len(row) == 3 and all(map(is_number, row[1:]))


def _own(table: Path, tables: list[Path], candidates: list[Path]) -> list[Path]:
    """Every legacy array has the same spot names, so another section's file would join without complaint."""
    likeness = {
        file: _likeness(table, file)
        for file in candidates
        if (_numbered(table) <= _numbered(file) or _numbered(file) <= _numbered(table))
        and all(_likeness(table, file) >= _likeness(other, file) for other in tables)
    }
    return [file for file in likeness if likeness[file] == max(likeness.values())]


def _likeness(first: Path, second: Path) -> tuple[int, int]:
    words = _words(first), _words(second)
    return len(set(words[0]) & set(words[1])), len(os.path.commonprefix(words))  # noqa: RUF071


def _numbered(path: Path) -> set[str]:
    """The words that tell samples apart."""
    return {word for word in _words(path) if re.search(r"\d", word) or len(word) == 1}


def _words(path: Path) -> list[str]:
    return re.findall(r"[^\W_]+", _stem(path).lower())


def _stem(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem
