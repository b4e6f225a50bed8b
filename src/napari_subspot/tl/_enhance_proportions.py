"""Cell-type proportions predicted for subspots."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.steps import at_once
from ..core.threads import serial_blas
from ..data.representations import column_names, take_features
from ..runs import Run, execute
from ._refinement import Refinement


def enhance_proportions(subspots: AnnData, adata: AnnData, key: str, *, use_image: bool = True) -> pd.DataFrame:
    """Carry the cell-type proportions or abundances in `adata.obsm[key]` to the subspots.

    Each type is kriged, as `enhance_genes` does with a gene, and the result is put back on the simplex.
    Returns subspots × types, with rows that sum to 1.
    """
    return execute(prepare(subspots, adata, key, use_image=use_image))


def prepare(subspots: AnnData, adata: AnnData, key: str, *, use_image: bool = True) -> Run[pd.DataFrame]:
    refinement = Refinement(subspots, adata, use_image=use_image)
    if key not in adata.obsm:
        raise ValueError(f"key {key!r} is not in obsm, which has {list(adata.obsm)}.")
    amounts, names = take_features(adata, key, refinement.rows), column_names(adata, key)
    used = amounts[refinement.rows]
    # Least-squares deconvolutions leave tiny negative numbers.
    if used.min() < -1e-6 * used.max() or not used.max() > 0:
        raise ValueError(f"obsm[{key!r}] has negative values or only zeros, so it does not hold proportions.")

    def carry() -> np.ndarray:
        average = used.clip(0).mean(axis=0, keepdims=True)
        shares = _on_simplex(amounts, average / average.sum())
        with serial_blas():
            return _on_simplex(refinement.carry(shares).astype(float), shares[refinement.parents])

    return Run("Proportions", at_once(carry), lambda shares: pd.DataFrame(shares, subspots.obs_names, names))


def _on_simplex(amounts: np.ndarray, if_empty: np.ndarray) -> np.ndarray:
    amounts = amounts.clip(0)
    totals = amounts.sum(axis=1, keepdims=True)
    return np.where(totals > 0, amounts / np.where(totals > 0, totals, 1), if_empty)
