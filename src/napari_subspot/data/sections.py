"""The sections of an AnnData: which spots are theirs, where these lie, and on what image."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..core.geometry import Geometry, mutual
from ..core.lattice import positions_of
from . import keys
from .exclusion import excluded
from .images import ATTACHED, Image, alignment_of, best_image, scale_factor

_VISIUM_PITCH_UM = 100.0
_UNNAMED = "untitled"
MOST_NEIGHBOURS = 100


@dataclass(frozen=True)
class Section:
    """Holds arrays only, so that the slower properties can be worked out on any thread."""

    name: str
    rows: np.ndarray
    xy: np.ndarray
    array_index: np.ndarray | None
    spatial: Mapping[str, Any]
    """Its entry in `uns["spatial"]`, or nothing."""
    graph: sparse.csr_array | None = None
    """The user's own neighbours among `rows`."""
    _unaligned: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry.of(self.rows, self.xy, self.array_index, self.graph)

    @property
    def image(self) -> Image | None:
        """As the user has aligned it."""
        record, known = self.spatial.get(ATTACHED), self._unaligned
        if not known or known["record"] is not record:
            known.update(image=best_image(self.spatial, self.xy), record=record)
        return known["image"] and known["image"].aligned(alignment_of(self.spatial))

    @property
    def microns_per_pixel(self) -> float | None:
        """Stated by the file, or implied by Visium's pitch. Never guessed otherwise."""
        if stated := scale_factor(self.spatial, "microns_per_pixel"):
            return stated
        lattice = self.geometry.lattice
        if scale_factor(self.spatial, "spot_diameter_fullres") and lattice and lattice.hexagonal:
            return _VISIUM_PITCH_UM / lattice.pitch
        return None


class _Entry(Mapping[str, Any]):
    """An entry of `uns["spatial"]` as it is now, so that an image attached later reaches sections taken earlier."""

    def __init__(self, uns: Mapping[str, Any], key: str) -> None:
        self._uns, self._key = uns, key

    def __getitem__(self, name: str) -> Any:
        return _entries(self._uns).get(self._key, {})[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_entries(self._uns).get(self._key, {}))

    def __len__(self) -> int:
        return len(list(iter(self)))


def entry_key(name: str) -> str:
    """A section's key in `uns["spatial"]`. HDF5 takes neither a slash nor an empty name."""
    return name.replace("/", "\N{DIVISION SLASH}") or _UNNAMED


def editable_entry(adata: AnnData, section: Section) -> dict[str, Any]:
    """The section's entry in `uns["spatial"]`, made if there is none."""
    assert isinstance(section.spatial, _Entry)
    return adata.uns.setdefault(keys.SPATIAL, {}).setdefault(section.spatial._key, {})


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
    if len(libraries := _entries(adata.uns)) > 1:
        for name, column in adata.obs.select_dtypes(exclude=["number", "bool"]).items():
            if set(map(str, column.unique())) <= set(libraries):
                return str(name)
    return None


def sections_of(
    adata: AnnData,
    rows: np.ndarray | None = None,
    library_key: str | None = None,
    connectivity_key: str | None = None,
) -> list[Section]:
    """The sections that `rows` (by default, all spots) belong to, in order of name or category.

    `connectivity_key` names a graph in `obsp` whose edges within each section replace our own neighbours.
    """
    rows = np.arange(adata.n_obs) if rows is None else rows
    xy, array_index = _positions(adata)
    if missing := int((~np.isfinite(xy[rows])).any(axis=1).sum()):
        raise ValueError(f"{missing} spots have no position in obsm['spatial']. Remove them first.")
    libraries = _entries(adata.uns)
    if (column := library_column(adata, library_key)) is None:
        groups = {next(iter(libraries)) if len(libraries) == 1 and _UNNAMED not in libraries else "": rows}
    else:
        groups = rows_by(adata, column, rows, "section")
    entry_of = {name: name if name in libraries else entry_key(name) for name in groups}
    if len(groups) == len(libraries) == 1 and (column is None or adata.obs[column].nunique() == 1):
        entry_of = dict(zip(groups, libraries, strict=True))

    sections = []
    for name, members in groups.items():
        index = None if array_index is None else array_index[members]
        index = index if index is not None and np.isfinite(index).all() else None
        _refuse_stacked(xy[members] if index is None else index)
        graph = None if connectivity_key is None else _graph(adata, connectivity_key, members)
        sections.append(Section(name, members, xy[members], index, _Entry(adata.uns, entry_of[name]), graph))
    return sections


def rows_by(adata: AnnData, column: str, rows: np.ndarray, what: str) -> dict[str, np.ndarray]:
    """`rows` split by their value in a column of `obs`, in order of name or category."""
    codes, names = pd.factorize(adata.obs[column].iloc[rows], sort=True)
    if (codes < 0).any():
        raise ValueError(f"{(codes < 0).sum()} spots have no {what} in obs[{column!r}].")
    return {str(name): rows[codes == code] for code, name in enumerate(names)}


def _graph(adata: AnnData, key: str, members: np.ndarray) -> sparse.csr_array:
    # squidpy's tools take the key without its ending.
    found = next((name for name in (key, f"{key}_connectivities") if name in adata.obsp), None)
    if found is None:
        raise ValueError(f"connectivity_key {key!r} is not in obsp, which has {list(adata.obsp)}.")
    graph = sparse.csr_array(adata.obsp[found])[members][:, members]
    if not (graph.data >= 0).all():
        raise ValueError(f"obsp[{found!r}] has negative or missing values, so it is not a graph of neighbours.")
    graph = mutual(graph)
    if (most := np.diff(graph.indptr).max()) > MOST_NEIGHBOURS:
        raise ValueError(
            f"obsp[{found!r}] gives one spot {most} neighbours; the limit is {MOST_NEIGHBOURS}. Make a sparser graph."
        )
    return graph


def _entries(uns: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    spatial = uns.get(keys.SPATIAL)
    entries = spatial.items() if isinstance(spatial, Mapping) else ()
    return {str(name): entry for name, entry in entries if isinstance(entry, Mapping)}


def _positions(adata: AnnData) -> tuple[np.ndarray, np.ndarray | None]:
    if not has_positions(adata):
        raise ValueError("The data has no positions: obsm['spatial'] is needed, as (x, y) for each spot.")
    array_index = None
    if all(name in adata.obs for name in keys.ARRAY_INDEX):
        columns = [pd.to_numeric(np.asarray(adata.obs[name]), errors="coerce") for name in keys.ARRAY_INDEX]
        array_index = np.column_stack(columns).astype(float)
        if _is_legacy(adata) and np.array_equal(adata.obsm.get(keys.SPATIAL, flat := array_index[:, ::-1]), flat):
            # Bare indices on a checkerboard would be taken for Visium's hexagons.
            return flat, None
        if keys.SPATIAL not in adata.obsm:
            return positions_of(array_index), array_index
    xy = np.asarray(adata.obsm[keys.SPATIAL], float)
    if xy.ndim != 2 or xy.shape[1] < 2:
        raise ValueError(f"obsm['spatial'] has shape {xy.shape}; it needs two columns, x and y.")
    return xy[:, :2], array_index


def _is_legacy(adata: AnnData) -> bool:
    return any(re.match(r"X?\d+x\d+", str(name)) for name in adata.obs_names[:1])


def n_stacked(places: np.ndarray) -> int:
    """Segmentation lists some cells twice. More repeats than that, or than a tenth of whole numbers, are sections."""
    repeats = len(places) - len(pd.unique(places[:, 0] * np.pi * 1e6 + places[:, 1]))
    return repeats if repeats > max(1, (0.25 if (places % 1).any() else 0.1) * len(places)) else 0


def _refuse_stacked(places: np.ndarray) -> None:
    if repeats := n_stacked(places):
        raise ValueError(
            f"{repeats} spots share their position with another, as spots of several sections do. "
            "Name each spot's section in obs['library_id'], or pass that column as library_key."
        )


def section_codes(sections: Sequence[Section]) -> np.ndarray:
    """For each unit of the sections, end to end, which one it belongs to."""
    return np.repeat(np.arange(len(sections)), [len(section.rows) for section in sections])
