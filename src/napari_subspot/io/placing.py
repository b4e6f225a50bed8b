"""Joining counts to positions by the spots' names, never by their order."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..data import keys
from .coordinates import XY, array_index, array_places
from .files import UnreadableError
from .limits import require_spots_fit


def places_in(listed: pd.Index, names: pd.Index) -> np.ndarray:
    """Where each name is listed, or -1."""
    place = listed.get_indexer(names)
    # Pipelines drop the "-1" from one of the lists. R makes it ".1", and puts an X before a leading digit.
    for pattern, plain in ((r"^X(?=\d)|[-.](?=\d+$)", ""), (r"[-.]1$", ""), (r"-\d+$", "")):
        if (place < 0).all():
            bare = [index.str.replace(pattern, plain, regex=True) for index in (listed, names)]
            place = bare[0].get_indexer(bare[1]) if bare[0].is_unique and bare[1].is_unique else place
    if (place < 0).mean() > 0.5 and (spots := array_places(names)) is not None:
        # One list may name a legacy spot by where it was meant to be printed, and the other by where it was.
        whole = pd.Index([f"{x}x{y}" for x, y in np.rint(spots).astype(int)])
        if whole.is_unique and ((rounded := listed.get_indexer(whole)) >= 0).sum() > (place >= 0).sum():
            return rounded
    return place


def placed(
    adata: AnnData, table: pd.DataFrame, path: Path, *, keep_off_tissue: bool, whole_slide: bool = False
) -> AnnData:
    """`table` has `x`, `y` and any columns for `obs`. In a `whole_slide`, a listed spot with no counts has zeros."""
    place = places_in(table.index, adata.obs_names)
    if (lost := place < 0).all():
        raise UnreadableError(f"None of the matrix's barcodes, such as {adata.obs_names[0]!r}, is in {path}.")
    if lost.any():
        warnings.warn(
            f"{lost.sum()} of {len(lost)} barcodes, such as {adata.obs_names[lost][0]!r}, have no position in "
            f"{path} and are left out. Is the file complete?",
            stacklevel=5,
        )
    counts, names, place = adata.X[~lost] if lost.any() else adata.X, adata.obs_names[~lost], place[~lost]
    if whole_slide:
        unseen = np.setdiff1d(np.arange(len(table)), place)
        indptr = np.pad(counts.indptr, (0, len(unseen)), "edge")
        counts = sparse.csr_matrix((counts.data, counts.indices, indptr), (len(indptr) - 1, adata.n_vars))
        names, place = names.append(table.index[unseen]), np.append(place, unseen)
    table = table.iloc[place].set_axis(names)
    require_spots_fit(path, len(table))
    if keys.ARRAY_INDEX[0] not in table and (spots := array_places(names)) is not None:
        table = table.assign(**array_index(spots))
    if not keep_off_tissue and keys.IN_TISSUE in table and not (kept := table[keys.IN_TISSUE].to_numpy() != 0).all():
        if not kept.any():
            raise UnreadableError(f"{path} marks no spot as on tissue. Pass raw=True to read them all.")
        counts, table = counts[kept], table[kept]
    obs = table.drop(columns=XY)
    obs.attrs = {}
    return AnnData(counts, obs, adata.var, obsm={keys.SPATIAL: table[XY].to_numpy(float)})
