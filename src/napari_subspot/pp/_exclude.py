"""Setting spots aside."""

import numpy as np
from anndata import AnnData

from ..data import keys
from ..data.exclusion import NO_THRESHOLDS, Spots, mask_of, store_exclusion
from ..data.sections import in_tissue
from ..parameters.results import MAX_MITO, MIN_DEPTH, MIN_GENES
from ._quality import quality


def exclude(
    adata: AnnData,
    spots: Spots | None = None,
    *,
    keep: Spots | None = None,
    min_depth: float = MIN_DEPTH.default,
    min_genes: int = MIN_GENES.default,
    max_mito: float = MAX_MITO.default,
) -> None:
    """Leave spots out of every later step, without deleting them.

    `spots` are left out, and so is everything outside `keep`; each is a list of names or a mask. So are spots
    that fail a threshold (`max_mito` is a percentage). Each call replaces the one before, so `exclude(adata)`
    brings all spots back.

    Writes `obs["subspot_excluded"]`, and `obs["subspot_excluded_by_hand"]` for what no threshold decided.
    Results from other spots become stale.
    """
    limits = MIN_DEPTH.check(min_depth), MIN_GENES.check(min_genes), MAX_MITO.check(max_mito)
    by_hand = np.zeros(adata.n_obs, bool) if spots is None else mask_of(adata, spots)
    if keep is not None:
        by_hand = by_hand | ~mask_of(adata, keep)
    left_out = by_hand
    if limits != tuple(NO_THRESHOLDS.values()):
        if not all(key in adata.obs for key in keys.QUALITY_COLUMNS):
            quality(adata)
        depth, genes, mito = (adata.obs[key].to_numpy() for key in keys.QUALITY_COLUMNS)
        left_out = by_hand | (depth < limits[0]) | (genes < limits[1]) | (mito > limits[2])
    on_tissue = in_tissue(adata)
    left_out = left_out & on_tissue
    if (left := int((on_tissue & ~left_out).sum())) < 3:
        raise ValueError(f"That would leave {left} spots, which is too few to analyse.")
    store_exclusion(adata, left_out, by_hand & on_tissue, dict(zip(NO_THRESHOLDS, limits, strict=True)))
