"""The sections of an AnnData: which spots are theirs, where these lie, and on what image."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.geometry import Geometry
from ..core.lattice import positions_of
from . import keys
from .exclusion import excluded
from .images import Image, best_image

_VISIUM_PITCH_UM = 100.0


@dataclass(frozen=True)
class Section:
    """Holds arrays only, so that the slower properties can be worked out on any thread."""

    name: str
    rows: np.ndarray
    xy: np.ndarray
    array_index: np.ndarray | None
    spatial: Mapping[str, Any]
    """Its entry in `uns["spatial"]`, or nothing."""

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry.of(self.rows, self.xy, self.array_index)

    @cached_property
    def image(self) -> Image | None:
        return best_image(self.spatial, self.xy)

    @property
    def microns_per_pixel(self) -> float | None:
        """Stated by the file, or implied by Visium's pitch. Never guessed otherwise."""
        factors = self.spatial.get("scalefactors", {})
        if factors.get("microns_per_pixel"):
            return float(factors["microns_per_pixel"])
        lattice = self.geometry.lattice
        if "spot_diameter_fullres" in factors and lattice and lattice.hexagonal:
            return _VISIUM_PITCH_UM / lattice.pitch
        return None


def in_tissue(adata: AnnData) -> np.ndarray:
    if keys.IN_TISSUE not in adata.obs:
        return np.ones(adata.n_obs, bool)
    # Converters store the flag as numbers, booleans or text. A section joined without it is all tissue.
    codes, values = pd.factorize(adata.obs[keys.IN_TISSUE])
    return np.array([str(value).lower() not in ("0", "0.0", "false") for value in values] + [True])[codes]


def analysed_rows(adata: AnnData) -> np.ndarray:
    """The spots that the tools work on."""
    rows = np.flatnonzero(in_tissue(adata) & ~excluded(adata))
    if not len(rows):
        raise ValueError("No spot is on tissue: obs['in_tissue'] is 0 everywhere, or the data is empty.")
    return rows


def has_positions(adata: AnnData) -> bool:
    return keys.SPATIAL in adata.obsm or all(name in adata.obs for name in keys.ARRAY_INDEX)


def library_column(adata: AnnData, library_key: str | None = None) -> str | None:
    """The column that tells sections apart: the one given, `library_id`, or one that names the images."""
    if library_key is not None and library_key not in adata.obs:
        raise ValueError(f"library_key {library_key!r} is not a column of obs.")
    if library_key is not None or keys.LIBRARY in adata.obs:
        return library_key or keys.LIBRARY
    if len(libraries := _libraries(adata)) > 1:
        for name, column in adata.obs.select_dtypes(exclude=["number", "bool"]).items():
            if set(map(str, column.unique())) <= set(libraries):
                return str(name)
    return None


def sections_of(adata: AnnData, rows: np.ndarray | None = None, library_key: str | None = None) -> list[Section]:
    """The sections that `rows` (by default, all spots) belong to, in order of name or category."""
    rows = np.arange(adata.n_obs) if rows is None else rows
    xy, array_index = _positions(adata)
    if missing := int((~np.isfinite(xy[rows])).any(axis=1).sum()):
        raise ValueError(f"{missing} spots have no position in obsm['spatial']. Remove them first.")
    libraries = _libraries(adata)
    if (column := library_column(adata, library_key)) is None:
        groups = {next(iter(libraries)) if len(libraries) == 1 else "": rows}
    else:
        codes, names = pd.factorize(adata.obs[column].iloc[rows], sort=True)
        if (codes < 0).any():
            raise ValueError(f"{(codes < 0).sum()} spots have no section in obs[{column!r}].")
        groups = {str(name): rows[codes == code] for code, name in enumerate(names)}
    if len(groups) == len(libraries) == 1 and (column is None or adata.obs[column].nunique() == 1):
        libraries = dict(zip(groups, libraries.values(), strict=True))

    sections = []
    for name, members in groups.items():
        index = None if array_index is None else array_index[members]
        index = index if index is not None and np.isfinite(index).all() else None
        _refuse_stacked(xy[members] if index is None else index)
        sections.append(Section(name, members, xy[members], index, libraries.get(name, {})))
    return sections


def _libraries(adata: AnnData) -> dict[str, Mapping[str, Any]]:
    spatial = adata.uns.get(keys.SPATIAL)
    entries = spatial.items() if isinstance(spatial, Mapping) else ()
    return {str(name): entry for name, entry in entries if isinstance(entry, Mapping)}


def _positions(adata: AnnData) -> tuple[np.ndarray, np.ndarray | None]:
    if not has_positions(adata):
        raise ValueError("The data has no positions: obsm['spatial'] is needed, as (x, y) for each spot.")
    array_index = None
    if all(name in adata.obs for name in keys.ARRAY_INDEX):
        columns = [pd.to_numeric(np.asarray(adata.obs[name]), errors="coerce") for name in keys.ARRAY_INDEX]
        array_index = np.column_stack(columns).astype(float)
        if keys.SPATIAL not in adata.obsm:
            return positions_of(array_index), array_index
    xy = np.asarray(adata.obsm[keys.SPATIAL], float)
    if xy.ndim != 2 or xy.shape[1] < 2:
        raise ValueError(f"obsm['spatial'] has shape {xy.shape}; it needs two columns, x and y.")
    return xy[:, :2], array_index


def _refuse_stacked(places: np.ndarray) -> None:
    """A few cells may share a position; a tenth of them doing so are sections lying on each other."""
    repeats = len(places) - len(pd.unique(places[:, 0] * np.pi * 1e6 + places[:, 1]))
    if repeats > max(1, 0.1 * len(places)):
        raise ValueError(
            f"{repeats} spots share their position with another, as spots of several sections do. "
            "Name each spot's section in obs['library_id'], or pass that column as library_key."
        )
