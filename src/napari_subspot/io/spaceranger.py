"""A Space Ranger or Cell Ranger sample as AnnData, laid out as scanpy and squidpy do."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from PIL import Image
from scipy import sparse

from ..data import keys
from .files import UnreadableError, open_binary, read_text, reading
from .matrices import read_matrix
from .positions import read_positions
from .samples import Sample


def read_sample(sample: Sample, *, raw: bool) -> AnnData:
    matrix = sample.matrix(raw=raw)
    positions = sample.find(
        "tissue_positions.parquet",
        "tissue_positions.csv",
        "tissue_positions_list.csv",
        "tissue_positions_list.txt",
    )
    if positions is None and (sample.find("scalefactors_json.json") or (sample.folder / "spatial").is_dir()):
        raise UnreadableError(f"{sample.folder} has no tissue_positions.csv or tissue_positions_list.csv.")
    adata = read_matrix(matrix.path)
    if positions is None:
        return adata
    adata = _join(adata, read_positions(positions), positions, whole_slide=matrix.raw, keep_off_tissue=raw)
    adata.uns[keys.SPATIAL] = {sample.name: _images(sample)}
    return adata


def _join(adata: AnnData, table: pd.DataFrame, path: Path, *, whole_slide: bool, keep_off_tissue: bool) -> AnnData:
    place = table.index.get_indexer(adata.obs_names)
    if (place < 0).all():
        # Some pipelines drop the "-1" from one of the two lists.
        bare = [names.str.replace(r"-\d+$", "", regex=True) for names in (table.index, adata.obs_names)]
        place = bare[0].get_indexer(bare[1]) if bare[0].is_unique else place
    if (lost := place < 0).all():
        raise UnreadableError(f"None of the matrix's barcodes, such as {adata.obs_names[0]!r}, is in {path}.")
    if lost.any():
        warnings.warn(
            f"{lost.sum()} of {len(lost)} barcodes, such as {adata.obs_names[lost][0]!r}, have no position in "
            f"{path} and are left out. Is the file complete?",
            stacklevel=4,
        )
    counts, names, place = adata.X[~lost] if lost.any() else adata.X, adata.obs_names[~lost], place[~lost]
    if whole_slide:
        # A raw matrix leaves out barcodes that were never seen.
        unseen = np.setdiff1d(np.arange(len(table)), place)
        indptr = np.pad(counts.indptr, (0, len(unseen)), "edge")
        counts = sparse.csr_matrix((counts.data, counts.indices, indptr), (len(indptr) - 1, adata.n_vars))
        names, place = names.append(table.index[unseen]), np.append(place, unseen)
    table = table.iloc[place].set_axis(names)
    if not keep_off_tissue and not (kept := table[keys.IN_TISSUE].to_numpy() != 0).all():
        counts, table = counts[kept], table[kept]
    xy = table[["pxl_col_in_fullres", "pxl_row_in_fullres"]].to_numpy(float)
    return AnnData(counts, table[[keys.IN_TISSUE, *keys.ARRAY_INDEX]].copy(), adata.var, obsm={keys.SPATIAL: xy})


def _images(sample: Sample) -> dict[str, Any]:
    paths = {size: sample.find(f"tissue_{size}_image.png", f"tissue_{size}_image.jpg") for size in ("hires", "lowres")}
    found = {size: path for size, path in paths.items() if path}
    factors = {}
    if path := sample.find("scalefactors_json.json"):
        with reading(path, "scale factors"):
            factors = dict(json.loads(read_text(path)))
    elif found:
        raise UnreadableError(f"{sample.folder} has images but no scalefactors_json.json, which places spots on them.")
    return {"images": {size: read_image(path) for size, path in found.items()}, "scalefactors": factors}


def read_image(path: Path) -> np.ndarray:
    with reading(path, "an image"), open_binary(path) as file, Image.open(file) as image:
        # Converting 16-bit grey would clip it.
        return np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("RGB"))
