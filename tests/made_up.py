"""Small made-up sections, and scores, that tests share."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

ORIENTATIONS = [
    np.linalg.matrix_power([[0, 1], [-1, 0]], turns) * [1, mirror] for turns in range(4) for mirror in (1, -1)
]
AWKWARD_NAMES = ["=A1", "<b>x", "$x$", "a/b", "it's", "_x"]


def rotation(angle):
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def grid(side=16, hexagonal=True):
    """Array (row, column) indices and (x, y) positions, of pitch 100."""
    row, column = np.indices((side, side)).reshape(2, -1)
    if hexagonal:
        column = 2 * column + row % 2
    return np.c_[row, column], np.c_[column, row] * ([50, 50 * np.sqrt(3)] if hexagonal else [100.0, 100.0])


def striped(side=16, q=3, hexagonal=True, n_genes=60, seed=0, gap=2.0):
    """Stripes, with both counts and `obsm["features"]` that tell them apart. The truth is `obs["truth"]`."""
    rng = np.random.default_rng(seed)
    index, xy = grid(side, hexagonal)
    truth = index[:, 0] * q // side
    profiles = rng.lognormal(1.5, 0.5, n_genes) * rng.lognormal(0, 0.5, (q, n_genes))
    obs = pd.DataFrame(index, [f"spot{i}" for i in range(len(xy))], ["array_row", "array_col"])
    obs["truth"] = pd.Categorical(truth.astype(str))
    return AnnData(
        sparse.csr_matrix(rng.poisson(profiles[truth]).astype(np.float32)),
        obs,
        pd.DataFrame(index=[f"Gene{i}" for i in range(n_genes)]),
        obsm={"spatial": xy, "features": rng.normal(0, gap, (q, 6))[truth] + rng.normal(size=(len(xy), 6))},
    )


def ari(first, second):
    first, second = pd.Series(np.asarray(first, object)), pd.Series(np.asarray(second, object))
    known = first.notna() & second.notna()
    return adjusted_rand_score(first[known].astype(str), second[known].astype(str))
