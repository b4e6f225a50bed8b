"""The AnnData of subspots, and how it relates to its spots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from . import keys, records
from .sections import Section, library_column

SPOT = "spot"
SPOT_SPATIAL = "spot_spatial"
_SPOT_INDEX = ["spot_row", "spot_col"]


def is_subspots(adata: AnnData) -> bool:
    return SPOT in adata.obs and SPOT_SPATIAL in adata.obsm


def new_subspots(adata: AnnData, sections: Sequence[Section], parts: int, library_key: str | None) -> AnnData:
    """Every part of the sections' spots, spot by spot in the data's order, with no results yet."""
    rows = np.concatenate([section.geometry.rows for section in sections])
    order = np.argsort(rows)
    rows = rows[order].repeat(parts)
    centres = np.concatenate([section.geometry.centres for section in sections])[order]
    offsets = np.concatenate([np.broadcast_to(_offsets(s, parts), (len(s.rows), parts, 2)) for s in sections])[order]

    spots = adata.obs_names[rows[::parts]].to_numpy(object)
    names = spots[:, None] + np.array([f".{part + 1}" for part in range(parts)], object)
    obs = pd.DataFrame({SPOT: spots.repeat(parts)}, index=pd.Index(names.ravel(), dtype=object))
    if column := library_column(adata, library_key):
        obs[keys.LIBRARY] = adata.obs[column].array[rows]
    if all(name in adata.obs for name in keys.ARRAY_INDEX):
        for ours, theirs in zip(_SPOT_INDEX, keys.ARRAY_INDEX, strict=True):
            obs[ours] = adata.obs[theirs].array[rows]
    obsm = {keys.SPATIAL: (centres[:, None] + offsets).reshape(-1, 2), SPOT_SPATIAL: centres.repeat(parts, axis=0)}
    uns = {keys.SPATIAL: adata.uns[keys.SPATIAL]} if keys.SPATIAL in adata.uns else {}
    return AnnData(obs=obs, obsm=obsm, uns=uns)


def spots_of(subspots: AnnData) -> tuple[AnnData, np.ndarray]:
    """The spots' positions as the subspots remember them, and each subspot's row among them."""
    parents, _ = pd.factorize(subspots.obs[SPOT])
    first = np.unique(parents, return_index=True)[1]
    obs = subspots.obs.iloc[first].filter([keys.LIBRARY, *_SPOT_INDEX])
    obs = obs.rename(columns=dict(zip(_SPOT_INDEX, keys.ARRAY_INDEX, strict=True)))
    uns = {keys.SPATIAL: subspots.uns[keys.SPATIAL]} if keys.SPATIAL in subspots.uns else {}
    return AnnData(obs=obs, obsm={keys.SPATIAL: np.asarray(subspots.obsm[SPOT_SPATIAL])[first]}, uns=uns), parents


def enhancement_record(subspots: AnnData) -> dict:
    for key in subspots.uns:
        if (record := records.get(subspots, key)) and record["tool"] == "tl.enhance":
            return dict(record)
    raise ValueError("subspots must be what ss.tl.enhance returned, with its uns. It is the first argument.")


def parents_in(subspots: AnnData, adata: AnnData) -> np.ndarray:
    """Each subspot's row of `adata`. Refuses subspots of other spots, or of an earlier clustering."""
    if changed := records.changed_input(adata, enhancement_record(subspots)["inputs"]):
        raise ValueError(f"The subspots are stale: {changed!r} has changed since. Run ss.tl.enhance again.")
    parents = adata.obs_names.get_indexer(subspots.obs[SPOT])
    if (parents < 0).any():
        absent = subspots.obs[SPOT][parents < 0]
        raise ValueError(f"{absent.nunique()} of the subspots' spots, such as {absent.iloc[0]!r}, are not in the data.")
    return parents


def part_rows(subspots: AnnData, parents: np.ndarray, section: Section) -> np.ndarray:
    """(spots in the section's geometry, parts): each part's row of `subspots`, or -1.

    Parts are told by where they lie, because a subset's lattice may number them differently.
    """
    parts = int(enhancement_record(subspots)["parts"])
    unit = pd.Index(section.geometry.rows).get_indexer(parents)
    ours = np.flatnonzero(unit >= 0)
    offsets = (np.asarray(subspots.obsm[keys.SPATIAL]) - np.asarray(subspots.obsm[SPOT_SPATIAL]))[ours]
    candidates = _offsets(section, parts)
    part = (offsets @ candidates.T - (candidates**2).sum(axis=1) / 2).argmax(axis=1)
    rows = np.full((len(section.rows), parts), -1)
    rows[unit[ours], part] = ours
    return rows


def _offsets(section: Section, parts: int) -> np.ndarray:
    if (lattice := section.geometry.lattice) is None:
        raise ValueError("These subspots have too few spots to show the lattice that they lie on.")
    return lattice.part_centres(parts) @ lattice.basis
