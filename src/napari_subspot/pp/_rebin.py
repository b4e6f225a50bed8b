"""Larger bins from smaller ones."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..data import keys
from ..data.counts import find_counts
from ..data.exclusion import excluded
from ..data.images import scale_factor
from ..data.sections import Section, entry_key, in_tissue, library_column, sections_of
from ..parameters.bins import FACTOR


def rebin(adata: AnnData, factor: int, *, layer: str | None = None, library_key: str | None = None) -> AnnData:
    """A new AnnData in which each square of `factor` × `factor` bins is one, with the sum of their counts.

    The bins must lie on a square lattice, as Visium HD's do. Excluded bins are left out. A new bin is on tissue
    if at least half of its members were, and `obs["n_bins"]` says how many it has. Images are kept; results and
    other columns are not, and `adata` is not changed.
    """
    factor, counts = FACTOR.check(factor), find_counts(adata, layer)
    if not len(rows := np.flatnonzero(~excluded(adata))):
        raise ValueError("Every bin is excluded, so there are none to merge.")
    sections, on_tissue = sections_of(adata, rows, library_key), in_tissue(adata)
    targets, sources, tables, centres = [], [], list[pd.DataFrame](), []
    for section in sections:
        index = _square_index(section)
        width = int(index.max()) // factor + 1
        places, target, sizes = np.unique((index // factor) @ [width, 1], return_inverse=True, return_counts=True)
        merged = np.column_stack(np.divmod(places, width))
        # From the lattice, so that a bin with members missing still sits in the middle of its square.
        to_pixels = np.linalg.lstsq(np.c_[index, np.ones(len(index))], section.xy)[0]
        centres.append(np.c_[merged * factor + (factor - 1) / 2, np.ones(len(merged))] @ to_pixels)
        ending = f"-{section.name}" * (len(sections) > 1)
        table = pd.DataFrame(merged, [f"bin_{row}_{column}{ending}" for row, column in merged], keys.ARRAY_INDEX)
        table[keys.IN_TISSUE] = (2 * np.bincount(target, on_tissue[section.rows]) >= sizes).astype(int)
        table["n_bins"] = sizes
        targets.append(target + sum(map(len, tables)))
        sources.append(section.rows)
        tables.append(table)

    obs = pd.concat(tables)
    if library_column(adata, library_key):
        codes = np.repeat(np.arange(len(tables)), list(map(len, tables)))
        obs[keys.LIBRARY] = pd.Categorical.from_codes(codes, [section.name for section in sections])
    entries = np.concatenate(targets).astype(np.int32), np.concatenate(sources).astype(np.int32)
    members = sparse.csr_array((np.ones(len(rows), np.float32), entries), (len(obs), adata.n_obs))
    summed = sparse.csr_matrix(members @ counts.csr())
    summed.sort_indices()
    described = adata.var[[name for name in ("gene_ids", "feature_types", "genome") if name in adata.var]]
    spatial = {entry_key(section.name): _rescaled(section, factor) for section in sections if section.spatial}
    uns = {keys.SPATIAL: spatial} if spatial else {}
    return AnnData(summed, obs, described.copy(), uns=uns, obsm={keys.SPATIAL: np.concatenate(centres)})


def _square_index(section: Section) -> np.ndarray:
    """Each bin's row and column. The array's own keep the new bins in step with Space Ranger's."""
    geometry, given = section.geometry, section.array_index
    if (lattice := geometry.lattice) is None or lattice.hexagonal:
        raise ValueError("Only bins on a square lattice can be merged, and these positions do not lie on one.")
    index = lattice.index[np.argsort(geometry.rows), ::-1]
    if given is not None and given.min() >= 0 and np.array_equal(given - given[0], index - index[0]):
        return given.astype(np.int64)
    return index - index.min(axis=0)


def _rescaled(section: Section, factor: int) -> dict:
    entry = {name: dict(value) if isinstance(value, dict) else value for name, value in section.spatial.items()}
    for name in ("spot_diameter_fullres", "bin_size_um"):
        if size := scale_factor(section.spatial, name):
            entry["scalefactors"][name] = size * factor
    return entry
