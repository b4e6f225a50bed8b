"""The genes on which several data sets are compared."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .features import column_moments, variable_genes

FEWEST_GENES = 20


def require_shared(count: int, how: str) -> None:
    if count < FEWEST_GENES:
        raise ValueError(f"Too few shared genes: {count}, where {FEWEST_GENES} are needed. {how}")


def shared_variable_genes(logged: Sequence[sparse.csr_array], n_genes: int) -> np.ndarray:
    """Ranked by variance within the data sets, so that a difference between them does not count."""
    moments = np.array([column_moments(matrix) for matrix in logged])
    # Joining data sets fills the genes that one lacks with zeros.
    shared = np.flatnonzero((moments[:, 1] > 1e-10 * moments[:, 0] ** 2).all(axis=0))
    require_shared(
        len(shared), "A gene counts only if it varies in every data set. Check that they name their genes alike."
    )
    mean, variance = moments[:, :, shared].mean(axis=0)
    return shared[variable_genes(mean, variance, n_genes)]
