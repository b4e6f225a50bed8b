"""Tables of positions other than Space Ranger's: legacy ST spot files, cells and beads."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import keys
from .files import UnreadableError, plain_name, read_text, reading
from .limits import require_spots_fit
from .tables import column_name, is_number, numbers, read_cells

XY = ["x", "y"]
PIXELS = [
    ("pxl_col_in_fullres", "pxl_row_in_fullres"),
    ("imagecol", "imagerow"),
    ("pixel_x", "pixel_y"),
    ("x_pixel", "y_pixel"),
]
MICRONS = [("x_centroid", "y_centroid"), ("center_x", "center_y")]
"""Xenium's and MERSCOPE's."""
_OTHERS = [
    ("centerx_global_px", "centery_global_px"),
    ("centroid_x", "centroid_y"),
    ("xcoord", "ycoord"),
    ("x_coord", "y_coord"),
    ("coord_x", "coord_y"),
    ("spatial_1", "spatial_2"),
    ("spatial1", "spatial2"),
    ("sdimx", "sdimy"),
    ("new_x", "new_y"),
    ("x", "y"),
]
_NAMES = ("barcode", "barcodes", "cell_id", "entityid", "cell", "spot", "spot_id", "bead", "name", "id")
_FLAGS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_LARGEST_ARRAY_INDEX = 130


def xy_columns(columns: Iterable[object]) -> tuple[str, str] | None:
    """The columns that hold x and y, as they are spelled there. Pixels come before other units."""
    spelled = {column_name(str(name)): str(name) for name in columns}
    pairs = (*PIXELS, *MICRONS, *_OTHERS)
    return next(((spelled[x], spelled[y]) for x, y in pairs if x in spelled and y in spelled), None)


def flags(column: pd.Series, path: Path, what: str) -> np.ndarray:
    return numbers(column.astype(str).str.lower().replace(_FLAGS), path, what)


def read_coordinates(path: Path) -> pd.DataFrame:
    """`x`, `y` and the file's other columns, indexed by spot. `attrs["unit"]` is "pixel", "um" or ""."""
    if plain_name(path).endswith(".geojson"):
        return _outline_centres(path)
    table = _parquet_table(path) if path.suffix.lower() == ".parquet" else _text_table(path)
    spelled = {column_name(name): name for name in table}
    if (pair := xy_columns(table)) is None:
        raise UnreadableError(f"{path} has no columns of positions, such as x and y. It has {list(table)[:8]}.")

    def values(name: str) -> np.ndarray:
        column = table[name]
        return column.to_numpy(float) if pd.api.types.is_numeric_dtype(column) else numbers(column, path, name)

    found = pd.DataFrame({axis: values(name) for axis, name in zip(XY, pair, strict=True)})
    used = [*pair, *(spelled.get(name) for name in XY)]
    for ours, theirs in zip(keys.ARRAY_INDEX, ("row", "col"), strict=True):
        if name := spelled.get(ours, spelled.get(theirs)):
            found[ours] = values(name)
            used.append(name)
    if name := next((spelled[name] for name in (keys.IN_TISSUE, "selected", "tissue") if name in spelled), None):
        is_flag = table[name].astype(str).str.lower().isin([*_FLAGS, "0", "1"]).all()
        if is_flag or column_name(name) == keys.IN_TISSUE:
            found[keys.IN_TISSUE] = flags(table[name], path, name).astype(np.int64)
            used.append(name)

    label = next((spelled[name] for name in _NAMES if name in spelled), table.columns[0])
    if {"x", "y", "new_x", "new_y"} <= set(spelled) or (label in used and {"x", "y", "pixel_x"} <= set(spelled)):
        # A legacy spot file names no spot: its x and y are the place on the array.
        names = [f"{x:g}x{y:g}" for x, y in zip(values(spelled["x"]), values(spelled["y"]), strict=True)]
    elif label in used:
        raise UnreadableError(f"{path} does not name its spots. Put their names in its first column.")
    else:
        names = table[label].astype(str).tolist()
    for name in table.columns.difference([*filter(None, used), label], sort=False):
        found[name.replace("/", "_")] = _typed(table[name])
    found = without_repeats(found.set_axis(names), path)
    kind = tuple(map(column_name, pair))
    found.attrs["unit"] = "pixel" if kind in PIXELS else "um" if kind in MICRONS else ""
    return found


def without_repeats(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    if not table.index.is_unique:
        table = table[~table.reset_index(allow_duplicates=True).duplicated().to_numpy()]
    if not table.index.is_unique:
        raise UnreadableError(f"{path} gives {table.index[table.index.duplicated()][0]!r} two different positions.")
    return table


def array_places(names: Iterable[str]) -> np.ndarray | None:
    """(x, y) on a legacy array, if every name is like `10x13`. R puts an X before them."""
    places = []
    for name in names:
        if not (found := re.fullmatch(r"X?(\d+(?:\.\d+)?)[xX×](\d+(?:\.\d+)?)", str(name))):
            return None
        places.append(found.groups())
    return np.array(places, float) if places else None


def array_index(places: np.ndarray) -> dict[str, np.ndarray]:
    """Names may be a printed spot's measured place, a little off its own, or a cell's pixels, which are no index."""
    whole = np.rint(places[:, ::-1]).astype(np.int64)
    return dict(zip(keys.ARRAY_INDEX, whole.T, strict=True)) if whole.max() <= _LARGEST_ARRAY_INDEX else {}


def _text_table(path: Path) -> pd.DataFrame:
    cells = read_cells(path, spaces=True)
    first = next((row for row in range(min(len(cells), 10)) if xy_columns(cells.iloc[row])), 0)
    header, body = list(cells.iloc[first]), cells.iloc[first + 1 :]
    if len(header) == 3 and all(map(is_number, header[1:])):
        header, body = ["name", *XY], cells
    elif header[0] and not header[-1] and (body.iloc[:, -1] != "").all():
        # R leaves out the heading of its row names.
        header = ["", *header[:-1]]
    require_spots_fit(path, len(body))
    body = body.set_axis([name or f"column {place + 1}" for place, name in enumerate(header)], axis=1)
    return body.loc[:, ~body.columns.duplicated()]


def read_parquet(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    from pyarrow import parquet

    with reading(path, "a table of positions"):
        require_spots_fit(path, parquet.read_metadata(path).num_rows)
        return pd.read_parquet(path, columns=columns)


def _parquet_table(path: Path) -> pd.DataFrame:
    table = read_parquet(path)
    table = table if isinstance(table.index, pd.RangeIndex) else table.reset_index()
    # Early Xenium files hold their text as bytes.
    for name in table.columns[table.dtypes.eq(object)]:
        table[name] = table[name].map(lambda cell: cell.decode() if isinstance(cell, bytes) else str(cell))
    return table


def _typed(column: pd.Series) -> np.ndarray | pd.Categorical:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy()
    column = column.mask(column.isin(["", "NA"]))
    values = pd.to_numeric(column, errors="coerce")
    return values.to_numpy() if values.isna().equals(column.isna()) else pd.Categorical(column)


def _outline_centres(path: Path) -> pd.DataFrame:
    """Space Ranger 4's segmented cells, whose outlines are in full-resolution pixels."""
    from shapely.geometry import shape

    with reading(path, "cell outlines"):
        cells = json.loads(read_text(path))["features"]
        names = [f"cellid_{int(cell['properties']['cell_id']):09d}-1" for cell in cells]
        table = pd.DataFrame([shape(cell["geometry"]).centroid.coords[0] for cell in cells], names, XY)
    table.attrs["unit"] = "pixel"
    return without_repeats(table, path)
