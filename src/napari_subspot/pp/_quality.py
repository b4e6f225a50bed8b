"""Each spot's depth, number of genes and mitochondrial share."""

import numpy as np
from anndata import AnnData

from ..core.row_blocks import RowBlocks
from ..core.steps import at_once
from ..data import keys, records
from ..data.counts import find_counts
from ..runs import Run, execute


def quality(adata: AnnData, *, layer: str | None = None) -> None:
    """Writes `obs["qc_depth"]`, `obs["qc_genes"]` and `obs["qc_mito"]`.

    The last is the percentage of counts in genes whose name begins with `MT-`, in any letter case.
    """
    execute(prepare(adata, layer))


def prepare(adata: AnnData, layer: str | None = None) -> Run[None]:
    if records.get(adata, keys.QUALITY) is None and not all(key in adata.obs for key in keys.QUALITY_COLUMNS):
        for key in (keys.QUALITY, *keys.QUALITY_COLUMNS):
            records.claim(adata, key, adata.obs)
    counts = find_counts(adata, layer)
    # Where genes are named by id, their symbols are in some column of var.
    names = adata.var.select_dtypes(exclude=["number", "bool"]).assign(var_names=adata.var_names)
    starts = names.to_numpy(object)[counts.is_gene].astype("U3")
    is_mito = np.isin(starts, ["MT-", "Mt-", "mT-", "mt-"]).max(axis=1)

    def measure() -> np.ndarray:
        matrix = counts.csr(genes_only=True)
        depth, mito = map(RowBlocks.of(matrix).times, (np.ones(len(is_mito)), is_mito))
        seen = np.diff(matrix.indptr - np.searchsorted(np.flatnonzero(matrix.data == 0), matrix.indptr))
        return np.array([depth, seen, 100 * mito / np.maximum(depth, 1e-9)], np.float32)

    def commit(columns: np.ndarray) -> None:
        for key, values in zip(keys.QUALITY_COLUMNS, columns, strict=True):
            adata.obs[key] = values
        run = records.fingerprint(columns)
        records.store(adata, keys.QUALITY, "pp.quality", {"layer": layer}, run, {}, mito_genes=int(is_mito.sum()))

    return Run("Quality", at_once(measure, "Counting"), commit)
