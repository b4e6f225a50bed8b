"""From sparse counts to principal components, without a dense spots × genes matrix."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from .steps import Progress, Steps
from .threads import serial_blas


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
    # In blocks, because a product with float64 copies the values.
    blocks = range(0, matrix.nnz, 1 << 20)
    sums = (
        np.bincount(matrix.indices[i : i + (1 << 20)], matrix.data[i : i + (1 << 20)], matrix.shape[1]) for i in blocks
    )
    return sum(sums, np.zeros(matrix.shape[1]))


def log_normalise(counts: sparse.csr_array, depth: np.ndarray, target: float) -> sparse.csr_array:
    """log1p of the counts that each spot would have at the target depth."""
    factors = np.divide(target, depth, out=np.zeros(len(depth)), where=depth > 0).astype(np.float32)
    values = np.repeat(factors, np.diff(counts.indptr))
    values *= counts.data
    return sparse.csr_array((np.log1p(values, out=values), counts.indices, counts.indptr), counts.shape)


def column_moments(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance."""
    n, width = matrix.shape
    sums = np.zeros((2, width))
    for start in range(0, matrix.nnz, 1 << 20):
        columns = matrix.indices[start : start + (1 << 20)].astype(np.intp)
        values = matrix.data[start : start + (1 << 20)].astype(float)
        sums += np.bincount(columns, values, width), np.bincount(columns, values * values, width)
    mean = sums[0] / n
    return mean, np.maximum(sums[1] - n * mean**2, 0) / max(n - 1, 1)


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
    if width <= max(200, 3 * n_comps):
        # A few columns at a time, since each passes through a value for every spot.
        columns = np.array_split(np.eye(width), -(-width // 16), axis=1)
        values, axes = np.linalg.eigh(np.hstack([times(part) for part in columns]))
    else:
        operator = LinearOperator((width, width), times, dtype=float)
        values, axes = eigsh(operator, n_comps, which="LA", v0=np.cos(np.arange(width)), tol=1e-7)
    order = np.argsort(values)[::-1][:n_comps]
    axes = axes[:, order]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(order))])
    return values[order], axes


def principal_axes(matrix: sparse.csr_array, mean: np.ndarray, n_comps: int) -> tuple[np.ndarray, np.ndarray]:
    """Variances and loadings of the centred matrix's leading components, largest first."""
    n, width = matrix.shape
    wide = matrix.astype(float)
    variances, axes = leading_axes(lambda vectors: wide.T @ (wide @ vectors - mean @ vectors), width, n_comps)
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
    logged = published_logs(counts)
    mean, variance = column_moments(logged)
    genes = variable_genes(mean, variance, n_genes)
    yield Progress("Finding components", 0.4)
    logged, mean = logged[:, genes], mean[genes]
    with serial_blas():
        variances, loadings = principal_axes(logged, mean, min(n_comps, len(genes), counts.shape[0] - 1))
    return Reduction(logged @ loadings - mean @ loadings, genes, loadings, variances)
