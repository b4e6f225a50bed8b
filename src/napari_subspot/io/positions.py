"""Space Ranger's table of spot positions."""

from pathlib import Path

import numpy as np
import pandas as pd

from .coordinates import XY, flags, read_coordinates, read_parquet, without_repeats
from .files import UnreadableError, plain_name
from .tables import column_name, is_number, numbers, read_cells

COLUMNS = ["barcode", "in_tissue", "array_row", "array_col", "pxl_row_in_fullres", "pxl_col_in_fullres"]


def read_any_positions(path: Path) -> pd.DataFrame:
    """`x`, `y` and columns for `obs`, indexed by spot, from Space Ranger's table or any other."""
    if "tissue_positions" not in plain_name(path):
        return read_coordinates(path)
    table = read_positions(path).rename(columns=dict(zip(COLUMNS[:3:-1], XY, strict=True)))
    table.attrs["unit"] = "pixel"
    return table


def read_positions(path: Path) -> pd.DataFrame:
    """The five columns after `barcode`, indexed by it."""
    if path.suffix.lower() == ".parquet":
        table = read_parquet(path, COLUMNS).set_index("barcode")
    else:
        cells = _named(read_cells(path), path)
        columns = {name: (flags if name == "in_tissue" else numbers)(cells[name], path, name) for name in COLUMNS[1:]}
        table = pd.DataFrame(columns, index=cells["barcode"].to_numpy())
        _require_whole_last_line(table, path)
    table = without_repeats(table, path)
    whole = [name for name in COLUMNS[1:4] if not (table[name] % 1).any()]
    return table.astype(dict.fromkeys(whole, np.int64)).rename_axis(None)


def _require_whole_last_line(table: pd.DataFrame, path: Path) -> None:
    """A file cut within its last number still parses, but puts that spot far from where its indices say."""
    if len(table) > 10:
        index, pixels = np.c_[table[COLUMNS[2:4]], np.ones(len(table))], table[COLUMNS[4:]].to_numpy()
        fit, _, rank, _ = np.linalg.lstsq(index[:-1], pixels[:-1])
        stray = np.abs(index @ fit - pixels).max(axis=1)
        if rank == 3 and stray[-1] > max(10 * stray[:-1].max(), np.abs(fit[:2]).max()):
            raise UnreadableError(
                f"{path} puts its last spot, {table.index[-1]!r}, off the array. It may be cut short."
            )


def _named(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Either file name comes with or without a header, so the first row itself must tell."""
    for row in range(min(len(cells), 10)):
        names = [column_name(cell) for cell in cells.iloc[row]]
        if set(COLUMNS[1:]) <= set(names):
            if "barcode" not in names:
                names[0] = "barcode"
            body = cells.iloc[row + 1 :].set_axis(names, axis=1)
            return body.loc[body["array_row"].str.lower() != "array_row", COLUMNS].copy()
    if cells.shape[1] != len(COLUMNS):
        raise UnreadableError(f"{path} has {cells.shape[1]} columns, but should have {', '.join(COLUMNS)}.")
    has_header = not any(map(is_number, cells.iloc[0, 2:]))
    return cells.iloc[int(has_header) :].set_axis(COLUMNS, axis=1).copy()
