"""A table of counts and its positions as AnnData: legacy ST arrays, cells and beads."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from ..data import keys
from ..data.sections import entry_key
from .attaching import attach_image
from .coordinates import XY, array_index, array_places
from .count_tables import read_count_table
from .files import UnreadableError
from .placing import placed, places_in
from .positions import read_any_positions
from .table_samples import TableSample

# Positions equal to the indices would be taken for Visium's hexagons wherever the array is a checkerboard.
_UNITS_PER_ARRAY_STEP = 100


def read_table_sample(sample: TableSample, *, raw: bool, positions: Path | None, with_image: bool) -> AnnData:
    if positions is None and len(sample.positions) > 1:
        names = ", ".join(path.name for path in sample.positions)
        raise UnreadableError(f"{sample.counts} could go with any of {names}. Name one as positions.")
    positions = positions or next(iter(sample.positions), None)
    counts, rows, columns = read_count_table(sample.counts)
    table = _positions_in_names(rows, columns, sample.counts) if positions is None else read_any_positions(positions)
    if _genes_in_rows(rows, columns, table.index, sample.counts):
        counts, rows, columns = counts.T.tocsr(), columns, rows
    if not rows.is_unique:
        raise UnreadableError(f"{sample.counts} lists the spot {rows[rows.duplicated()][0]!r} twice.")
    adata = AnnData(counts, pd.DataFrame(index=rows), _genes(columns))
    adata = placed(adata, table, positions or sample.counts, keep_off_tissue=raw)
    unit = table.attrs.get("unit")
    adata.uns[keys.SPATIAL] = {entry_key(sample.name): entry_without_images(unit)}
    if with_image and unit == "pixel" and len(sample.images) == 1:
        attach_image(adata, sample.images[0])
    elif with_image and sample.images and positions is not None:
        cause = "there are several" if unit == "pixel" else f"{positions.name} does not say that it is in pixels"
        warnings.warn(f"No image was attached, as {cause}. Name one as image, or use the Image dock.", stacklevel=4)
    return adata


def entry_without_images(unit: str | None) -> dict[str, dict]:
    return {"images": {}, "scalefactors": {"microns_per_pixel": 1.0} if unit == "um" else {}}


def _positions_in_names(rows: pd.Index, columns: pd.Index, path: Path) -> pd.DataFrame:
    for names in (rows.unique(), columns.unique()):
        if (places := array_places(names)) is not None:
            return pd.DataFrame(places * (_UNITS_PER_ARRAY_STEP if array_index(places) else 1), names, XY)
    raise UnreadableError(
        f"{path} has no positions: its spots are not named like 10x13, and no table with columns x and y was found "
        "beside it. Name one as positions."
    )


def _genes_in_rows(rows: pd.Index, columns: pd.Index, spots: pd.Index, path: Path) -> bool:
    in_rows, in_columns = (np.mean(places_in(spots, names) >= 0) for names in (rows, columns))
    if min(in_rows, in_columns) > 0.5:
        raise UnreadableError(f"The rows and the columns of {path} are both named like its spots. Name the genes.")
    if not in_rows and not in_columns:
        raise UnreadableError(
            f"Neither the rows of {path}, such as {rows[0]!r}, nor its columns, such as {columns[0]!r}, are named "
            f"like the spots that have positions, such as {next(iter(spots), '')!r}."
        )
    return bool(in_columns > in_rows)


def _genes(names: pd.Index) -> pd.DataFrame:
    """Some legacy tables give a symbol and an Ensembl id in one cell."""
    both = names.to_series().str.extract(r"^(\S+) (ENS[A-Z]*G\d+\S*)$")
    if both.notna().all(axis=None):
        return pd.DataFrame({"gene_ids": both[1].to_numpy()}, make_index_unique(pd.Index(both[0].to_numpy())))
    return pd.DataFrame(index=make_index_unique(names))
