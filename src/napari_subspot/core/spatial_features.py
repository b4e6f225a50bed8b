"""Genes and components chosen for what neighbours share, which leaves out each spot's own noise."""

import numpy as np
from scipy import sparse

from .features import Reduction, column_moments, leading_axes, published_logs, varying_genes
from .jit import kernel
from .smoothing import neighbour_mean
from .steps import Progress, Steps
from .threads import serial_blas

# Past this many units, the axes are fitted to a sample of them and their neighbours.
_SAMPLE = 25_000

# A gene seen in fewer spots has a high Moran's I if two of them happen to touch.
_FEWEST_SPOTS = 5


def spatial_components(
    counts: sparse.csr_array, neighbours: np.ndarray, n_genes: int, n_comps: int
) -> Steps[Reduction]:
    """The genes of highest Moran's I, on the axes along which spots covary most with their neighbours' mean.

    Only the choice of axes looks at neighbours. A spot's scores are linear in its own log counts.
    """
    yield Progress("Choosing genes", 0.1)
    logged, around = published_logs(counts), neighbour_mean(neighbours)
    mean, variance = column_moments(logged)
    genes = varying_genes(mean, variance)
    if len(genes) > n_genes:
        morans_i = neighbour_covariance(logged, mean, around)[genes] / variance[genes]
        seen = np.bincount(logged.indices[logged.data > 0], minlength=len(mean))[genes] >= _FEWEST_SPOTS
        genes = np.sort(genes[np.lexsort((-morans_i, ~seen))[:n_genes]])
    yield Progress("Finding components", 0.4)
    logged, mean = logged[:, genes], mean[genes]
    with serial_blas():
        loadings = _shared_axes(logged, mean, around, min(n_comps, len(genes), len(neighbours) - 1))
    scores = logged @ loadings.astype(np.float32) - mean @ loadings
    return Reduction(scores, genes, loadings, scores.var(axis=0, ddof=1))


def neighbour_covariance(matrix: sparse.csr_array, mean: np.ndarray, around: sparse.csr_array) -> np.ndarray:
    """Each column's covariance with its mean over neighbours: Moran's I times the variance."""
    products = np.zeros(matrix.shape[1])
    _add_products(products, matrix.indptr, matrix.indices, matrix.data, around.indptr, around.indices, around.data)
    return (products - mean * (around.sum(axis=0) @ matrix)) / matrix.shape[0]


@kernel
def _add_products(
    products: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    edge_starts: np.ndarray,
    others: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Σ x ∘ (around @ x) over rows, without forming the product, which is several times as dense."""
    own = np.zeros(len(products), np.float32)
    for unit in range(len(starts) - 1):
        for entry in range(starts[unit], starts[unit + 1]):
            own[columns[entry]] = values[entry]
        for edge in range(edge_starts[unit], edge_starts[unit + 1]):
            share = shares[edge]
            for entry in range(starts[others[edge]], starts[others[edge] + 1]):
                column = np.uint32(columns[entry])
                products[column] += share * values[entry] * own[column]
        for entry in range(starts[unit], starts[unit + 1]):
            own[columns[entry]] = 0


def _shared_axes(matrix: sparse.csr_array, mean: np.ndarray, around: sparse.csr_array, n_comps: int) -> np.ndarray:
    n = matrix.shape[0]
    if n > _SAMPLE:
        chosen = np.random.default_rng(0).permutation(n) < _SAMPLE
        around = sparse.diags_array(chosen.astype(np.float32)).tocsr() @ around
        used = np.union1d(np.flatnonzero(chosen), around.indices)
        matrix, around = matrix[used], around[used][:, used]
    wide, pairs = matrix.astype(float), (around + around.T) / 2
    if n < len(mean):
        pairs = _guarded(pairs, wide, mean)

    def covariance_times(vectors: np.ndarray) -> np.ndarray:
        lagged = pairs @ (wide @ vectors - mean @ vectors)
        return wide.T @ lagged - np.multiply.outer(mean, lagged.sum(axis=0))

    return leading_axes(covariance_times, len(mean), n_comps)[1]


def _guarded(pairs: sparse.csr_array, matrix: sparse.csr_array, mean: np.ndarray) -> sparse.csr_array:
    """The weights of pairs of spots, where there are fewer spots than genes.

    Some mix of genes then draws any pattern at all, so noise makes smooth axes, and a few shallow spots get one to
    themselves. The fewer the spots, the more each is also paired with itself, as in PCA, and the less it may stand out.
    """
    caution = 1 - matrix.shape[0] / matrix.shape[1]
    squares = (matrix * matrix).sum(axis=1) - 2 * (matrix @ mean) + mean @ mean
    shrink = sparse.diags_array(np.maximum(squares / squares.mean(), 0.1) ** (-caution / 2))
    return shrink @ (pairs + caution * sparse.eye_array(len(squares))) @ shrink
