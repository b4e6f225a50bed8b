"""Where embeddings are stored, and the points that go into them."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from . import keys, records
from .representations import take_features
from .sections import rows_by

DIFFUSION = "X_diffusion"
PSEUDOTIME = "pseudotime"
JOINT = "X_joint"
TRANSFERRED = "transferred_label"

MOST_POINTS = 1_000_000
MOST_SETS = 50
FEWEST_IN_SET = 10

_MOST_VALUES = 2 * 10**8


def basis_key(key: str) -> str:
    """In `obsm`: a diffusion map's unscaled eigenvectors."""
    return f"{key}_basis"


def rank_key(key: str) -> str:
    """In `obs`: a pseudotime's order alone."""
    return f"{key}_rank"


def landmark_key(key: str) -> str:
    """In `obs`: which points a joint embedding was decomposed on."""
    return f"{key}_landmark"


def embeddings_of(adata: AnnData) -> list[str]:
    """The entries of `obsm` that can be drawn as a scatter."""
    hidden = {keys.SPATIAL, *(basis_key(key) for key in adata.obsm if records.get(adata, key))}
    return [key for key, value in adata.obsm.items() if key not in hidden and _has_two_axes(value)]


def _has_two_axes(value: Any) -> bool:
    if isinstance(value, pd.DataFrame):
        return value.shape[1] > 1 and all(map(pd.api.types.is_numeric_dtype, value.dtypes))
    return isinstance(value, np.ndarray) and value.ndim == 2 and value.shape[1] > 1 and value.dtype.kind in "fiu"


def plane_of(adata: AnnData, key: str, components: tuple[int, int]) -> np.ndarray:
    """Two columns of an embedding, counted from 1."""
    if key not in adata.obsm or not _has_two_axes(adata.obsm[key]):
        raise ValueError(f"basis {key!r} is not an embedding with two axes. The data has {embeddings_of(adata)}.")
    stored = np.asarray(adata.obsm[key])
    if np.shape(components) != (2,) or not all(number in range(1, stored.shape[1] + 1) for number in components):
        raise ValueError(f"components must be two numbers from 1 to {stored.shape[1]}, not {components!r}.")
    return stored[:, np.array(components, int) - 1].astype(float)


def axis_name(key: str, component: int) -> str:
    return f"{key.removeprefix('X_')} {component}"


def check_size(n_points: int) -> None:
    if n_points > MOST_POINTS:
        raise ValueError(f"{n_points:,} points are too many to embed; the limit is {MOST_POINTS:,}. Bin or crop first.")


def take_points(adata: AnnData, use_rep: str, rows: np.ndarray) -> np.ndarray:
    """The features of `rows`. As in scanpy, "X" means the matrix as it stands."""
    check_size(len(rows))
    if use_rep != "X" or "X" in adata.obsm:
        return take_features(adata, use_rep, rows)[rows]
    if adata.X is None or not 0 < len(rows) * adata.n_vars <= _MOST_VALUES:
        raise ValueError(
            f"use_rep='X' needs a matrix of 1 to {_MOST_VALUES:,} values. Give components in obsm instead."
        )
    matrix: Any = adata.X
    points = np.asarray(matrix[rows].toarray() if sparse.issparse(matrix) else matrix[rows], float)
    if not np.isfinite(points).all():
        raise ValueError("X has missing or infinite values.")
    return points


def groups_of(adata: AnnData, key: str, rows: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each data set named in `obs[key]`, in order of name or category."""
    if key not in adata.obs:
        raise ValueError(f"batch_key {key!r} is not a column of obs, which has {list(adata.obs)}.")
    if (count := adata.obs[key].iloc[rows].nunique()) > MOST_SETS:
        raise ValueError(f"obs[{key!r}] names {count:,} data sets; the limit is {MOST_SETS}.")
    return rows_by(adata, key, rows, "data set")


def made_by(adata: AnnData, key: str, tool: str) -> Any:
    """The record of a result that `tool` stored in `obsm[key]`."""
    record = records.get(adata, key)
    if not record or record["tool"] != tool or key not in adata.obsm:
        raise ValueError(f"The data has no {key!r} made by ss.{tool}. Run that first.")
    return record
