"""Features in `obsm`, taken and stored."""

import numpy as np
from anndata import AnnData
from scipy import sparse

from . import records


def take_features(adata: AnnData, use_rep: str, rows: np.ndarray) -> np.ndarray:
    """A copy with a row for every spot of the data, of which `rows` are checked to be finite."""
    if use_rep not in adata.obsm:
        raise ValueError(f"use_rep {use_rep!r} is not in obsm, which has {list(adata.obsm)}.")
    records.require_fresh(adata, use_rep)
    stored = adata.obsm[use_rep]
    features = np.array(stored.toarray() if sparse.issparse(stored) else stored, float).reshape(adata.n_obs, -1)
    if bad := int((~np.isfinite(features).all(axis=1))[rows].sum()):
        raise ValueError(f"obsm[{use_rep!r}] has missing or infinite values in {bad} spots.")
    return features


def spread(values: np.ndarray, rows: np.ndarray, n_rows: int, fill: float = np.nan) -> np.ndarray:
    """`values` at `rows`, and `fill` in the rows that were left out."""
    full = np.full((n_rows, *values.shape[1:]), fill, values.dtype)
    full[rows] = values
    return full


def is_nonlinear(adata: AnnData, use_rep: str) -> bool:
    """Known not to be linear in log expression, as a diffusion map is. The user's own features get the benefit."""
    record = records.get(adata, use_rep)
    return record is not None and record["tool"] != "pp.reduce"


def column_names(adata: AnnData, key: str) -> list[str]:
    """Of a table in `obsm`: a DataFrame's own, or numbers from 1."""
    table = adata.obsm[key]
    return [str(name) for name in getattr(table, "columns", range(1, np.shape(table)[-1] + 1))]
