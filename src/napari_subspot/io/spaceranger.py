"""A sample with a 10x Genomics matrix as AnnData, laid out as scanpy and squidpy do."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.threads import parallel_map
from ..data import keys
from ..data.image_files import decode
from ..data.sections import entry_key
from .files import UnreadableError, read_text, reading
from .matrices import read_matrix
from .placing import placed
from .positions import read_any_positions
from .samples import Sample
from .table_reading import entry_without_images
from .tables import column_name, read_cells

_POSITIONS = (
    *(f"tissue_positions{ending}" for ending in (".parquet", ".csv", "_list.csv", "_list.txt", ".tsv", ".txt")),
    "cell_segmentations.geojson",
    "cells.parquet",
    "cells.csv",
)
_SCALE_FACTORS = "scalefactors_json.json"


def read_sample(sample: Sample, *, raw: bool, positions: Path | None = None) -> AnnData:
    matrix = sample.matrix(raw=raw)
    positions = positions or sample.find(*_POSITIONS)
    if positions is None:
        if sample.find(_SCALE_FACTORS) or (sample.folder / "spatial").is_dir():
            raise UnreadableError(f"{sample.folder} has no tissue_positions.csv or tissue_positions_list.csv.")
        return read_matrix(matrix.path)
    libraries = _aggregated(sample) if positions.name.lower().startswith("aggr_") else {}
    # Decoding an image lets go of the interpreter, so it can go on while the tables are read.
    readers: list[Callable[[], Any]] = [
        lambda: {entry_key(name): _images(part) for name, part in (libraries or {sample.name: sample}).items()},
        lambda: (read_any_positions(positions), read_matrix(matrix.path)),
    ]
    entries, (table, adata) = parallel_map(lambda reader: reader(), readers)
    # A raw matrix leaves out barcodes that were never seen.
    adata = placed(adata, table, positions, keep_off_tissue=raw, whole_slide=matrix.raw)
    if libraries:
        areas = pd.to_numeric(adata.obs_names.str.rpartition("-").get_level_values(2), errors="coerce")
        if not np.isin(areas, np.arange(len(libraries)) + 1).all():
            raise UnreadableError(f"The barcodes in {sample.folder} do not end in the row numbers of aggregation.csv.")
        adata.obs[keys.LIBRARY] = pd.Categorical.from_codes(areas - 1, list(libraries))
    if table.attrs.get("unit") == "um":
        entries = {entry_key(sample.name): entry_without_images("um")}
    adata.uns[keys.SPATIAL] = entries
    return adata


def _aggregated(sample: Sample) -> dict[str, Sample]:
    """The capture areas that `spaceranger aggr` joined, in the order of their barcodes' endings."""
    if (path := sample.find("aggregation.csv")) is None:
        raise UnreadableError(f"{sample.folder} has no aggregation.csv, which says whose each barcode is.")
    cells = read_cells(path)
    with reading(path, "a list of capture areas"):
        names = cells.iloc[1:, [column_name(cell) for cell in cells.iloc[0]].index(keys.LIBRARY)]
    return {name: Sample(sample.folder / "spatial" / name, sample.matrices, []) for name in names}


def _images(sample: Sample) -> dict[str, Any]:
    if not sample.folder.is_dir():
        return entry_without_images(None)
    # Visium HD's bins link to images that they share, and the links are often lost in copying.
    owners = [sample, Sample(sample.folder.parent.parent, sample.matrices, [])] if sample.bin_size else [sample]
    found = {
        size: path
        for size in ("hires", "lowres")
        for owner in reversed(owners)
        if (path := owner.find(*(f"tissue_{size}_image.{ending}" for ending in ("png", "jpg", "jpeg"))))
    }
    factors = {}
    if path := sample.find(_SCALE_FACTORS):
        with reading(path, "scale factors"):
            factors = dict(json.loads(read_text(path)))
    elif found:
        raise UnreadableError(f"{sample.folder} has images but no {_SCALE_FACTORS}, which places spots on them.")
    return {"images": {size: _read_image(path) for size, path in found.items()}, "scalefactors": factors}


def _read_image(path: Path) -> np.ndarray:
    with reading(path, "an image"):
        return decode(path)
