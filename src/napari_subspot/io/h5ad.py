"""AnnData files as other programs write them, brought to scanpy's layout without losing anything."""

import warnings
from pathlib import Path, PureWindowsPath
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from ..data import keys, records
from ..data.images import ATTACHED, attached_levels
from ..data.sections import has_positions, in_tissue, library_column, n_stacked, sections_of
from .coordinates import array_places, xy_columns
from .files import UnreadableError, reading
from .limits import require_matrix_fits, require_memory, require_spots_fit

_POSITIONS = ("spatial", "x_spatial", "spatial_coords", "spatialcoords", "coords", "coordinates", "xy", "x_xy")
_SECTIONS = ("sample_id", "sample", "section", "slice", "library", "orig.ident", "batch")
# Seurat's and BayesSpace's names.
_FROM_R = {"row": "array_row", "col": "array_col"}


def read_anndata(path: Path, *, raw: bool) -> AnnData:
    with reading(path, "an .h5ad file" if path.is_file() else "an AnnData store"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Observation|Variable) names are not unique")
        if path.is_file():
            _require_fit(path)
        adata = anndata.read_h5ad(path) if path.is_file() else anndata.read_zarr(path)
    if max(records.formats(adata), default=0) > records.FORMAT:
        raise UnreadableError(f"{path} was saved by a newer napari-subspot. Upgrade to open it.")
    if not adata.n_obs:
        raise UnreadableError(f"{path} has no spots.")
    standardise(adata)
    _find_attached(adata, path)
    return on_tissue_unless(adata, raw=raw)


def on_tissue_unless(adata: AnnData, *, raw: bool) -> AnnData:
    """Data that holds our results stays whole, since they may cover the off-tissue spots too."""
    on_tissue = in_tissue(adata)
    return adata if raw or records.formats(adata) or on_tissue.all() or not on_tissue.any() else adata[on_tissue].copy()


def standardise(adata: AnnData) -> None:
    _name_genes_of_raw(adata)
    adata.obs_names_make_unique()
    adata.var_names_make_unique()
    _find_positions(adata)
    if set(_FROM_R) <= set(adata.obs) and not set(_FROM_R.values()) & set(adata.obs):
        for theirs, ours in _FROM_R.items():
            adata.obs[ours] = adata.obs[theirs]
        if keys.IN_TISSUE not in adata.obs and set(map(str, adata.obs.get("tissue", [""]))) <= {"0", "1"}:
            adata.obs[keys.IN_TISSUE] = adata.obs["tissue"]
    _find_sections(adata)


def _require_fit(path: Path) -> None:
    sizes: list[int] = []
    with h5py.File(path) as file:
        if "obs" not in file:
            raise UnreadableError(f"{path} is an HDF5 file but not AnnData; its groups are {list(file)}.")
        n_obs, n_vars = (_length(file.get(axis)) for axis in ("obs", "var"))
        require_matrix_fits(path, n_obs, n_vars, 0)
        if f"obsm/{keys.SPATIAL}" in file:
            require_spots_fit(path, n_obs)
        file.visititems(lambda _, item: sizes.append(item.nbytes) if getattr(item, "shape", None) else None)
    require_memory(path, sum(sizes))


def _length(table: Any) -> int:
    """Early versions stored a table as one array, and later ones may store its index with a mask."""
    if isinstance(table, h5py.Group):
        return _length(table.get(table.attrs.get("_index", "values")))
    return 0 if table is None else len(table)


def _name_genes_of_raw(adata: AnnData) -> None:
    """SeuratDisk leaves them in a column `_index`, which also stops the data from being saved."""
    if adata.raw is not None and "_index" in adata.raw.var:
        var = adata.raw.var.set_index(adata.raw.var["_index"].astype(str).to_numpy()).drop(columns="_index")
        adata.raw = AnnData(adata.raw.X, var=var)
    for table in (adata.obs, adata.var):
        if "_index" in table:
            table["index_column"] = table.pop("_index")


def _find_positions(adata: AnnData) -> None:
    stored = {name.lower(): name for name in adata.obsm}
    name = keys.SPATIAL if keys.SPATIAL in adata.obsm else next((stored[n] for n in _POSITIONS if n in stored), None)
    table = adata.obs if name is None else adata.obsm[name]
    if isinstance(table, pd.DataFrame) and (pair := xy_columns(table)):
        # Seurat lists imagerow before imagecol, so the names decide and not the order.
        columns = [pd.to_numeric(np.asarray(table[column]), errors="coerce") for column in pair]
        if name == keys.SPATIAL and table.shape[1] > 2:
            adata.obsm["spatial_table"] = table
        adata.obsm[keys.SPATIAL] = np.column_stack(columns).astype(float)
    elif name not in (None, keys.SPATIAL):
        adata.obsm[keys.SPATIAL] = np.asarray(table)
    elif not has_positions(adata) and (places := array_places(adata.obs_names)) is not None:
        adata.obsm[keys.SPATIAL] = places


def _find_sections(adata: AnnData) -> None:
    """Where spots lie on one another, a column with a telling name may keep them apart."""
    if not has_positions(adata) or library_column(adata) is not None:
        return
    if set(keys.ARRAY_INDEX) <= set(adata.obs):
        places = adata.obs[keys.ARRAY_INDEX].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    else:
        places = np.asarray(adata.obsm[keys.SPATIAL], float)
    if places.ndim != 2 or places.shape[1] < 2 or not n_stacked(places[np.isfinite(places).all(axis=1)]):
        return
    spelled = {str(name).lower(): name for name in adata.obs}
    for name in (spelled[name] for name in _SECTIONS if name in spelled):
        try:
            sections_of(adata, library_key=name)
        except ValueError:
            continue
        adata.obs[keys.LIBRARY] = adata.obs[name].astype(str).astype("category")
        return


def _find_attached(adata: AnnData, path: Path) -> None:
    """A result is often moved together with its image."""
    spatial = adata.uns.get(keys.SPATIAL)
    for entry in spatial.values() if isinstance(spatial, dict) else ():
        if isinstance(entry, dict) and (record := entry.get(ATTACHED)) and not attached_levels(record):
            # It may have been attached on another system. Windows' paths take either separator.
            beside = str(path.resolve().with_name(PureWindowsPath(record["path"]).name))
            if attached_levels(record | {"path": beside}):
                record["path"] = beside
            else:
                warnings.warn(
                    f"The image {record['path']} has gone or changed, so only its overview is shown. "
                    f"Put it beside {path.name}, or attach it again.",
                    stacklevel=5,
                )
