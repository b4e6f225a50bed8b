"""Spots that the user has set aside. They stay in the data, so it can be undone."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from . import keys

Spots: TypeAlias = Sequence[str] | pd.Index | pd.Series | np.ndarray
"""Names of spots, or a mask."""


def excluded(adata: AnnData) -> np.ndarray:
    if keys.EXCLUDED not in adata.obs:
        return np.zeros(adata.n_obs, bool)
    return adata.obs[keys.EXCLUDED].isin([True]).to_numpy()


def mask_of(adata: AnnData, spots: Spots) -> np.ndarray:
    """From a mask, or from names of spots."""
    given = np.atleast_1d(np.asarray(spots))
    if given.dtype == bool:
        if given.shape != (adata.n_obs,):
            raise ValueError(f"A mask of spots needs {adata.n_obs} entries, not {given.shape}.")
        return given.copy()
    if len(unknown := given[~pd.Index(given).isin(adata.obs_names)]):
        raise ValueError(f"{len(unknown)} of the spots, such as {str(unknown[0])!r}, are not in the data.")
    return adata.obs_names.isin(given)
