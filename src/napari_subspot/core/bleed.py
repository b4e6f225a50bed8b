"""The bleed model of a slide: molecules drift from their spot, and EM returns them.

Counts are Poisson with mean η_gj = Σ_t μ_gt Q_tj over the tissue spots t. A molecule stays, or moves by one of a
few Gaussians, or lands anywhere. The moves are smooth, so they are worked out on a coarse grid (`drift`).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from scipy.spatial import KDTree

from .drift import Drift, one_column
from .steps import Progress, Steps
from .threads import parallel_map

ROUNDS = 12

# Spacing in pitches, and widths in nodes. Shorter moves than these cannot be told from a tissue's ragged edge.
_NODE_SPACING = 2.0
_MOST_NODES = 1600
_WIDTHS = (1.0, 2.0, 4.0, 8.0, np.inf)

# Tissue that was marked as background would otherwise pass for a slide on which nothing stays.
MOST_BLEED = 0.6

_BLOCK_GENES, _BLOCK_COUNTS, _BLOCKS_PER_STEP = 128, 1_000_000, 4


@dataclass(frozen=True)
class Slide:
    """The fitted kernel. Given it, genes are independent."""

    on_tissue: np.ndarray
    nearest_tissue: np.ndarray
    drift: Drift
    mixture: np.ndarray
    """The share of molecules that takes each move."""
    widths: np.ndarray
    """Each move's standard deviation, in pitches."""
    depth: np.ndarray
    """Each spot's total after the return."""
    foreign_share: np.ndarray
    """Of each spot's observed counts, the expected share that came from other spots."""

    @property
    def stay(self) -> float:
        return 1 - float(self.mixture.sum())


def fit_slide(xy: np.ndarray, pitch: float, on_tissue: np.ndarray, depth: np.ndarray) -> Slide:
    """Alternates a fit of the moves to the off-tissue totals with the EM update of the tissue's totals."""
    spacing = max(
        _NODE_SPACING * pitch, np.sqrt(np.ptp(xy, axis=0).prod() / _MOST_NODES), np.ptp(xy, axis=0).max() / 200
    )
    kinds = Drift.of((xy - xy.min(axis=0)) / spacing, np.array(_WIDTHS))
    each_kind = [kinds.mixed(one) for one in np.eye(len(_WIDTHS))]

    tissue = np.flatnonzero(on_tissue)
    gap, nearest = KDTree(xy[tissue]).query(xy)
    # Spots that touch the tissue are often partly under it, so they are left out where there are enough others.
    clear = gap > 1.5 * pitch if (gap > 1.5 * pitch).sum() >= 30 else ~on_tissue

    source = depth * on_tissue * depth.sum() / depth[on_tissue].sum()
    expected = np.full(len(depth), depth.mean())
    for _ in range(30):
        arrivals = np.column_stack([kind.arriving(*one_column(source)) for kind in each_kind])
        weights = 1 / np.sqrt(expected[clear] + 0.01 * depth.mean())
        mixture = nnls(arrivals[clear] * weights[:, None], depth[clear] * weights, maxiter=1000)[0]
        mixture *= MOST_BLEED / max(mixture.sum(), MOST_BLEED)
        stay = 1 - mixture.sum()
        expected = stay * source + arrivals @ mixture
        ratio = depth / np.maximum(expected, 1e-12)
        drift = kinds.mixed(mixture)
        fitted, source = source, source * (stay * ratio + drift.reached(*one_column(ratio)))

    foreign = np.where(on_tissue, 1 - (stay + drift.returning()) * fitted / np.maximum(expected, 1e-12), 1).clip(0, 1)
    widths = np.sqrt(np.square(_WIDTHS) + 1 / 3) * spacing / pitch
    return Slide(on_tissue, tissue[nearest], drift, mixture, widths, source, foreign)


def restore(slide: Slide, counts: sparse.csc_array, rounds: int = ROUNDS) -> Steps[tuple[sparse.csc_array, np.ndarray]]:
    """Each gene's molecules at the spots that they came from, and how many of those on tissue had drifted."""
    starts = [0]
    while starts[-1] < counts.shape[1]:
        enough = np.searchsorted(counts.indptr, int(counts.indptr[starts[-1]]) + _BLOCK_COUNTS)
        starts.append(min(int(enough), starts[-1] + _BLOCK_GENES, counts.shape[1]))
    blocks = list(map(slice, starts[:-1], starts[1:]))
    done = []
    for first in range(0, len(blocks), _BLOCKS_PER_STEP):
        yield Progress("Returning molecules", first / len(blocks))
        done += parallel_map(
            lambda block: _restore(slide, counts[:, block], rounds), blocks[first : first + _BLOCKS_PER_STEP]
        )
    restored, drifted = zip(*done, strict=True)
    return sparse.hstack(restored, format="csc"), np.concatenate(drifted)


def _restore(slide: Slide, counts: sparse.csc_array, rounds: int) -> tuple[sparse.csc_array, np.ndarray]:
    """A spot without a gene's counts keeps none, so the result is as sparse as the input."""
    n_genes = counts.shape[1]
    counts.eliminate_zeros()
    genes = np.arange(n_genes).repeat(np.diff(counts.indptr))
    inside = slide.on_tissue[counts.indices]
    if (stranded := ~np.bincount(genes[inside], counts.data[inside], n_genes).astype(bool)[genes]).any():
        # A gene seen only off tissue has no source to scale up, so it starts from the nearest tissue.
        spots = np.where(stranded, slide.nearest_tissue[counts.indices], counts.indices)
        return _restore(slide, sparse.csc_array((counts.data, (spots, genes)), counts.shape), rounds)

    entries = counts.indptr.astype(np.uint64), counts.indices.astype(np.uint32)
    source, stay = counts.data * inside, np.float32(slide.stay)
    stayed = source
    for _ in range(rounds if slide.mixture.any() else 0):
        ratio = counts.data / (stay * source + slide.drift.arriving(entries, source) + 1e-20)
        stayed = stay * source * ratio
        source = stayed + source * slide.drift.reached(entries, ratio)
    drifted = np.bincount(genes, counts.data * inside - stayed, n_genes)
    starts = np.append(0, np.cumsum(np.bincount(genes[inside], minlength=n_genes))).astype(counts.indptr.dtype)
    return sparse.csc_array((source[inside], counts.indices[inside], starts), counts.shape), drifted
