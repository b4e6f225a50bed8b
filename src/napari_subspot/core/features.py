"""From sparse counts to principal components, without a dense spots × genes matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from .eigenpairs import signs_of
from .row_blocks import RowBlocks
from .steps import Progress, Steps
from .threads import kept_threads


@dataclass(frozen=True)
class Reduction:
    scores: np.ndarray
    """(spots, components)"""
    genes: np.ndarray
    """The columns that were used."""
    loadings: np.ndarray
    """(genes used, components)"""
    variances: np.ndarray


def row_totals(matrix: sparse.csr_array) -> np.ndarray:
    return (matrix @ np.ones(matrix.shape[1], matrix.dtype)).astype(float)


def column_totals(matrix: sparse.csr_array) -> np.ndarray:
    return RowBlocks.of(matrix).column_sums()[0]


def log_normalise(counts: sparse.csr_array, depth: np.ndarray, target: float) -> sparse.csr_array:
    """log1p of the counts that each spot would have at the target depth."""
    factors = np.divide(target, depth, out=np.zeros(len(depth)), where=depth > 0).astype(np.float32)
    values = np.repeat(factors, np.diff(counts.indptr))
    values *= counts.data
    return sparse.csr_array((np.log1p(values, out=values), counts.indices, counts.indptr), counts.shape)


def column_moments(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance."""
    return RowBlocks.of(matrix).moments()[:2]


def varying_genes(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    varying = np.flatnonzero(variance > 1e-10 * mean**2)
    if not len(varying):
        raise ValueError("No gene varies between the spots, so there is nothing to reduce.")
    return varying


def variable_genes(mean: np.ndarray, variance: np.ndarray, n_genes: int) -> np.ndarray:
    """The genes whose variance most exceeds that of genes with the same mean, as scran ranks them."""
    varying = varying_genes(mean, variance)
    if len(varying) <= n_genes:
        return varying
    by_mean = varying[np.argsort(mean[varying], kind="stable")]
    x, y = np.log(mean[by_mean]), np.log(variance[by_mean])
    # The trend joins medians of bins, which narrow towards the few, highly expressed genes.
    edges = len(x) - np.unique(np.geomspace(20, len(x), 30).astype(int))[::-1][1:] if len(x) > 40 else []
    knots = [[np.median(part) for part in np.split(values, edges) if len(part)] for values in (x, y)]
    # Below the first knot the variance is that of sampling, in proportion to the mean.
    trend = np.interp(x, knots[0], knots[1]) + np.minimum(x - knots[0][0], 0)
    excess = np.exp(y) - np.exp(trend)
    return np.sort(by_mean[np.argsort(-excess, kind="stable")[:n_genes]])


def leading_axes(times: Callable[[np.ndarray], np.ndarray], width: int, n_comps: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues, and their vectors, of the symmetric matrix that `times` multiplies by."""
    with kept_threads():
        if width <= max(100, 3 * n_comps):
            values, axes = np.linalg.eigh([times(column) for column in np.eye(width)])
        else:
            operator = LinearOperator((width, width), times, dtype=float)
            values, axes = eigsh(operator, n_comps, which="LA", v0=np.cos(np.arange(width)), tol=1e-4)
    order = np.argsort(values)[::-1][:n_comps]
    axes = axes[:, order]
    axes *= signs_of(axes)
    return values[order], axes


def principal_axes(matrix: RowBlocks, mean: np.ndarray, n_comps: int) -> tuple[np.ndarray, np.ndarray]:
    """Variances and loadings of the centred matrix's leading components, largest first."""
    n, width = matrix.shape
    variances, axes = leading_axes(partial(matrix.scatter_times, mean), width, n_comps)
    return variances.clip(0) / (n - 1), axes


def published_logs(counts: sparse.csr_array) -> sparse.csr_array:
    """log2 of one plus the counts at the mean depth."""
    depth = row_totals(counts)
    logged = log_normalise(counts, depth, depth.mean())
    logged.data /= np.log(2, dtype=np.float32)
    return logged


def published_components(counts: sparse.csr_array, n_genes: int, n_comps: int) -> Steps[Reduction]:
    """BayesSpace's recipe: log-normalised counts, variable genes, unscaled PCA."""
    yield Progress("Choosing genes", 0.1)
    logged = RowBlocks.of(published_logs(counts))
    mean, variance, _ = logged.moments()
    genes = variable_genes(mean, variance, n_genes)
    yield Progress("Finding components", 0.4)
    logged, mean = logged.with_columns(genes), mean[genes]
    variances, loadings = principal_axes(logged, mean, min(n_comps, len(genes), counts.shape[0] - 1))
    return Reduction(logged.scores(mean, loadings), genes, loadings, variances)
