"""Telling empty droplets from cells, and whole numbers from expected counts."""

import numpy as np
from scipy import ndimage, sparse


def knee_cutoff(totals: np.ndarray) -> float | None:
    """The total at the steepest fall of the barcode-rank curve, or None if the data has no crowd of empties below it.

    A filtered matrix has a steepest fall too, and cutting there would throw away real cells.
    """
    ranked = np.sort(totals[totals > 10])[::-1]
    if len(ranked) < 30:
        return None
    # On a log scale of ranks, where a few very large cells cannot pass for the fall.
    ranks = np.geomspace(10, len(ranked), 200)
    curve = ndimage.gaussian_filter1d(np.interp(ranks, np.arange(1, len(ranked) + 1), np.log10(ranked)), 2)
    # The curve always plunges at its very end.
    cutoff = float(10 ** curve[np.argmin(np.gradient(curve)[ranks < 0.9 * len(ranked)])])
    below = totals < cutoff
    return cutoff if below.mean() > 0.5 and 20 * np.median(totals[below]) < np.median(totals[~below]) else None


def round_keeping_totals(counts: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """Unbiased stochastic rounding with one uniform draw a row, so that a row's total moves by less than 1."""
    whole = np.floor(counts.data)
    running = np.append(0, np.cumsum(counts.data - whole, dtype=float))
    shift = np.repeat(rng.random(counts.shape[0]), np.diff(counts.indptr))
    whole += np.floor(running[1:] + shift) - np.floor(running[:-1] + shift)
    rounded = sparse.csr_array((whole, counts.indices.copy(), counts.indptr.copy()), counts.shape)
    rounded.eliminate_zeros()
    return rounded
