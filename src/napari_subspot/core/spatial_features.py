"""Genes and components chosen for what neighbours share, which leaves out each spot's own noise."""

import numpy as np
from scipy import sparse

from .features import Reduction, leading_axes, published_logs, varying_genes
from .jit import kernel
from .row_blocks import Block, RowBlocks
from .smoothing import neighbour_mean
from .steps import Progress, Steps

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
    blocks = RowBlocks.of(logged)
    mean, variance, n_positive = blocks.moments()
    genes = varying_genes(mean, variance)
    if len(genes) > n_genes:
        morans_i = neighbour_covariance(logged, mean, around)[genes] / variance[genes]
        genes = np.sort(genes[np.lexsort((-morans_i, n_positive[genes] < _FEWEST_SPOTS))[:n_genes]])
    yield Progress("Finding components", 0.4)
    fitted = chosen = blocks.with_columns(genes)
    if len(neighbours) > _SAMPLE:
        used, around = _sample(around)
        fitted = RowBlocks.of(logged[used]).with_columns(genes)
    loadings = _shared_axes(fitted, mean[genes], around, min(n_comps, len(genes), len(neighbours) - 1))
    scores = chosen.scores(mean[genes], loadings)
    return Reduction(scores, genes, loadings, scores.var(axis=0, ddof=1))


def neighbour_covariance(matrix: sparse.csr_array, mean: np.ndarray, around: sparse.csr_array) -> np.ndarray:
    """Each column's covariance with its mean over neighbours: Moran's I times the variance."""
    n, blocks = matrix.shape[0], RowBlocks.of(matrix)
    whole = Block.of(matrix, 0, n)
    # Each pair once, with the shares of both directions.
    pairs = sparse.csr_array(sparse.triu(around) + sparse.tril(around, -1).T)

    def work(block: Block) -> np.ndarray:
        edges = Block.of(pairs, block.first, block.first + len(block.starts) - 1)
        _add_products(whole, edges, products := np.zeros(len(mean)))
        return products

    return (np.sum(blocks.each(work), axis=0) - mean * blocks.transposed_times(around.sum(axis=0, dtype=float))) / n


@kernel
def _add_products(matrix: Block, edges: Block, products: np.ndarray) -> None:
    """Σ x ∘ (edges @ x) over the rows of `edges`, without forming the product, which is several times as dense."""
    _, starts, columns, values = matrix
    own = np.zeros(len(products), np.float32)
    for row in range(len(edges.starts) - 1):
        unit = edges.first + row
        for entry in range(starts[unit], starts[unit + 1]):
            own[columns[entry]] = values[entry]
        for edge in range(edges.starts[row], edges.starts[row + 1]):
            other, share = np.int64(edges.columns[edge]), edges.values[edge]
            for entry in range(starts[other], starts[other + 1]):
                products[columns[entry]] += share * values[entry] * own[columns[entry]]
        for entry in range(starts[unit], starts[unit + 1]):
            own[columns[entry]] = 0


def _sample(around: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """Some units and their neighbours, and the edges from the first to the second."""
    chosen = np.random.default_rng(0).permutation(around.shape[0]) < _SAMPLE
    around = sparse.diags_array(chosen.astype(np.float32)).tocsr() @ around
    used = np.union1d(np.flatnonzero(chosen), around.indices)
    return used, around[used][:, used]


def _shared_axes(matrix: RowBlocks, mean: np.ndarray, around: sparse.csr_array, n_comps: int) -> np.ndarray:
    pairs = (around + around.T).astype(float) / 2
    if matrix.shape[0] < len(mean):
        pairs = _guarded(pairs, matrix, mean)

    def covariance_times(axis: np.ndarray) -> np.ndarray:
        lagged = pairs @ (matrix.times(axis) - mean @ axis)
        return matrix.transposed_times(lagged) - mean * lagged.sum()

    return leading_axes(covariance_times, len(mean), n_comps)[1]


def _guarded(pairs: sparse.csr_array, matrix: RowBlocks, mean: np.ndarray) -> sparse.csr_array:
    """The weights of pairs of spots, where there are fewer spots than genes.

    Some mix of genes then draws any pattern at all, so noise makes smooth axes, and a few shallow spots get one to
    themselves. The fewer the spots, the more each is also paired with itself, as in PCA, and the less it may stand out.
    """
    caution = 1 - matrix.shape[0] / matrix.shape[1]
    squares = matrix.squared().times(np.ones(len(mean))) - 2 * matrix.times(mean) + mean @ mean
    shrink = sparse.diags_array(np.maximum(squares / squares.mean(), 0.1) ** (-caution / 2))
    return shrink @ (pairs + caution * sparse.eye_array(len(squares))) @ shrink
