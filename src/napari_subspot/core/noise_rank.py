"""How many programs the data can tell apart, judged from its spectrum alone."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from .features import row_totals
from .nmf import unit_rows
from .steps import Progress, Steps
from .threads import parallel_map

_BLOCK = 2000
_BALANCING_ROUNDS = 3
# The largest eigenvalue of noise varies by a few per cent from draw to draw.
_MARGIN = 1.05


def programs_above_noise(counts: sparse.csr_array, seed: int) -> Steps[int]:
    """One more than the number of directions in which the spots' make-up differs by more than noise.

    Mixtures of k programs leave residuals of rank k - 1 in the counts, which a logarithm would bend into more.
    Noise is the same residuals with random signs, which keeps each entry's size and destroys every pattern.
    """
    rng, depth = np.random.default_rng(seed), row_totals(counts).astype(np.float32)
    rates = (counts.sum(axis=0, dtype=float) / depth.sum(dtype=float)).astype(np.float32)

    def residuals(gene_spread: np.ndarray) -> Iterator[np.ndarray]:
        """Scaling spots and genes to equal spread keeps the rank, and keeps a noisy few from setting the level."""
        for start in range(0, len(depth), _BLOCK):
            block = slice(start, start + _BLOCK)
            yield unit_rows((counts[block].toarray() - np.outer(depth[block], rates)) / gene_spread)

    spread = np.sqrt(rates)
    for _ in range(_BALANCING_ROUNDS):
        squares = np.full_like(spread, 1e-12)
        for block in residuals(spread):
            yield Progress("Measuring the noise")
            squares += (block * block).sum(axis=0)
        spread = spread * np.sqrt(squares / squares.mean())
    scatters = np.zeros((2, len(rates), len(rates)), np.float32)
    for block in residuals(spread):
        flipped = np.where(rng.random(block.shape, np.float32) < 0.5, block, -block)
        scatters += parallel_map(lambda values: values.T @ values, (block, flipped))
        yield Progress("Measuring the noise")
    found, noise = parallel_map(np.linalg.eigvalsh, scatters)
    return 1 + int((found > _MARGIN * noise.max()).sum())
