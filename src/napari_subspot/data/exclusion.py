"""Spots that the user has set aside. They stay in the data, so it can be undone."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from ..parameters.results import MAX_MITO, MIN_DEPTH, MIN_GENES
from . import keys, records

NO_THRESHOLDS = {parameter.name: parameter.default for parameter in (MIN_DEPTH, MIN_GENES, MAX_MITO)}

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


def store_exclusion(adata: AnnData, left_out: np.ndarray, by_hand: np.ndarray, thresholds: dict) -> None:
    adata.obs[keys.EXCLUDED], adata.obs[keys.EXCLUDED_BY_HAND] = left_out, by_hand
    # With nothing left out the run is that of data that never had an exclusion, so nothing is stale.
    run = records.fingerprint(left_out) * bool(left_out.any())
    records.store(adata, keys.EXCLUDED, "pp.exclude", thresholds, run, {})
