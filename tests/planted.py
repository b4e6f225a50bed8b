"""Simulated counts that are mixtures of known programs."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.optimize import linear_sum_assignment

MARKERS = 15


def mixtures(k=3, n_cells=250, n_genes=150, seed=0, depth=2000):
    """Cells with no positions. Program c raises the c-th run of `MARKERS` genes; its usage is in `obsm["truth"]`."""
    rng = np.random.default_rng(seed)
    raised = np.arange(n_genes) // MARKERS == np.arange(k)[:, None]
    programs = rng.lognormal(0, 0.5, n_genes) * np.where(raised, 8, 1)
    usages = rng.dirichlet([0.3] * k, n_cells)
    rates = usages @ (programs / programs.sum(axis=1, keepdims=True)) * depth * rng.lognormal(0, 0.3, (n_cells, 1))
    return AnnData(
        sparse.csr_matrix(rng.poisson(rates).astype(np.float32)),
        pd.DataFrame(index=[f"cell{i}" for i in range(n_cells)]),
        pd.DataFrame(index=[f"Gene{i}" for i in range(n_genes)]),
        obsm={"truth": usages},
    )


def markers_of(program):
    return [f"Gene{i}" for i in range(program * MARKERS, (program + 1) * MARKERS)]


def matched(truth, found):
    """Each true column's match among those found, and their correlation."""
    similarity = np.corrcoef(truth.T, found.T)[: truth.shape[1], truth.shape[1] :]
    rows, columns = linear_sum_assignment(similarity, maximize=True)
    return columns, similarity[rows, columns]
