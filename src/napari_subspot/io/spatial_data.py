"""A table of a SpatialData store as AnnData, with the positions and image of the elements that it annotates."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..data import keys
from ..data.pyramids import windows
from ..data.sections import entry_key, sections_of
from ..runs import execute
from . import attaching
from .files import UnreadableError, reading
from .h5ad import on_tissue_unless, read_anndata, standardise
from .limits import require_memory, require_spots_fit
from .samples import BIN_FOLDER, chosen_bin, listing

_AXES = ("y", "x")


def read_store(path: Path, *, raw: bool, table: str | None, bin_size: int | None) -> AnnData:
    _require_fit(path)
    if (path / "obs").is_dir():
        return read_anndata(path, raw=raw)
    name = _chosen_table(path, table, bin_size)
    with reading(path, "a SpatialData store"), warnings.catch_warnings():
        # Its notices of older formats and of its own dependencies are nothing that our user can act on.
        warnings.simplefilter("ignore")
        import spatialdata

        store = spatialdata.read_zarr(path, selection=("images", "labels", "shapes", "tables"))
        adata = store.tables[name]
        link = adata.uns.get("spatialdata_attrs")
        regions = [] if link is None else list(map(str, pd.unique(adata.obs[link["region_key"]])))
        regions = regions if all(region in store for region in regions) else []
        if regions:
            _place(adata, store, link)
        images = {region: _image_of(store, region) for region in regions}
    standardise(adata)
    if regions:
        adata.obs[keys.LIBRARY] = pd.Categorical(adata.obs[link["region_key"]].astype(str), regions)
        adata.uns[keys.SPATIAL] = {entry_key(region): {} for region in regions}
        for section in sections_of(adata):
            if found := images[section.name]:
                execute(attaching.prepare(adata, section, path / "images" / found[0], found[1]))
    return on_tissue_unless(adata, raw=raw)


def _require_fit(path: Path) -> None:
    """Tables are read whole, and each of their arrays states its size."""
    import zarr

    n_bytes = 0
    with reading(path, "a Zarr store"):
        root: Any = zarr.open_group(path, mode="r")
        for table in [root] if "obs" in root else dict(root["tables"].groups()).values() if "tables" in root else []:
            arrays = {name: item for name, item in table.members(max_depth=None) if isinstance(item, zarr.Array)}
            n_bytes += sum(array.size * array.dtype.itemsize for array in arrays.values())
            if f"obsm/{keys.SPATIAL}" in arrays and table is root:
                require_spots_fit(path, arrays[f"obsm/{keys.SPATIAL}"].shape[0])
    require_memory(path, n_bytes)


def _chosen_table(path: Path, table: str | None, bin_size: int | None) -> str:
    names = (
        [folder.name for folder in listing(path / "tables") if folder.is_dir()] if (path / "tables").is_dir() else []
    )
    if not names:
        raise UnreadableError(f"{path} has no table of counts.")
    bins = {int(found[1]): name for name in names if (found := BIN_FOLDER.fullmatch(name))}
    if table is None and (bins or bin_size is not None):
        return bins[chosen_bin(list(bins), bin_size, path)]
    if table is None and len(names) == 1:
        return names[0]
    if table not in names:
        raise UnreadableError(f"{path} has the tables {', '.join(names)}. Name one as table, or open its folder.")
    return table


def _place(adata: AnnData, store: Any, link: dict[str, Any]) -> None:
    """In each element's own coordinates, which for Visium are full-resolution pixels."""
    require_spots_fit(store.path, adata.n_obs)
    xy = np.full((adata.n_obs, 2), np.nan)
    for region, rows in adata.obs.groupby(link["region_key"], observed=True).indices.items():
        if region in store.shapes:
            centres = store[region].geometry.centroid.get_coordinates()
        else:
            centres = _label_centres(_full_size(store[region]))
        xy[rows] = centres.reindex(adata.obs[link["instance_key"]].iloc[rows].to_numpy())[["x", "y"]]
    if missing := int(np.isnan(xy).any(axis=1).sum()):
        raise UnreadableError(f"{missing} rows of the table in {store.path} annotate no shape or label.")
    stored = adata.obsm.get(keys.SPATIAL)
    if stored is not None and not (np.shape(stored) == xy.shape and np.allclose(stored, xy)):
        adata.obsm["spatial_table"] = stored
    adata.obsm[keys.SPATIAL] = xy


def _full_size(element: Any) -> Any:
    from spatialdata import get_pyramid_levels

    return get_pyramid_levels(element, n=0) if hasattr(element, "children") else element


def _label_centres(labels: Any) -> pd.DataFrame:
    """In one pass. spatialdata's own function reads the labels again for every row and every column."""
    sums = []
    for rows, columns in windows(labels.shape[-2:], (2048, 2048)):
        block = np.asarray(labels.data[..., rows, columns])
        *_, y, x = filled = np.nonzero(block)
        pixels = pd.DataFrame({"x": x + columns.start + 0.5, "y": y + rows.start + 0.5, "area": 1})
        sums.append(pixels.groupby(block[filled].astype(np.int64)).sum())
    total = pd.concat(sums).groupby(level=0).sum()
    return total.div(total["area"], axis=0)


def _image_of(store: Any, region: str) -> tuple[str, np.ndarray] | None:
    """The largest image that shares a coordinate system with the element, and the map from its pixels to it."""
    from spatialdata.transformations import get_transformation

    ours = get_transformation(store[region], get_all=True)
    found = []
    for name, image in store.images.items():
        theirs = get_transformation(image, get_all=True)
        pixels = _full_size(image)

        for system in set(ours) & set(theirs) if "z" not in pixels.dims else ():
            to_system = [own[system].to_affine_matrix(_AXES, _AXES) for own in (ours, theirs)]
            # SpatialData puts a pixel's corner at its index; we put its centre there.
            affine = np.linalg.inv(to_system[0]) @ to_system[1] @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]
            related = len(store.images) > 1 and name.startswith(region)
            found.append(((related, pixels.sizes["y"] * pixels.sizes["x"], system), name, affine))
    return max(found, key=lambda entry: entry[0])[1:] if found else None
