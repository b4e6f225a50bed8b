"""How much denoising changed where each gene is."""

import numpy as np
from scipy import sparse

from .features import column_totals

_BLOCK_ROWS = 20_000


def moved_share(
    before: sparse.csr_array, after: sparse.csr_array, rows: np.ndarray, totals: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """For each column, the share of its total over `rows` that must move to turn one pattern into the other.

    Every gene loses about the same share of its molecules to bleed, so that share singles out none.
    """
    scales = [(1 / np.maximum(total, 1e-9)).astype(np.float32) for total in totals]
    moved = np.zeros(before.shape[1])
    for start in range(0, len(rows), _BLOCK_ROWS):
        blocks = [matrix[rows[start : start + _BLOCK_ROWS]] for matrix in (before, after)]
        for block, scale in zip(blocks, scales, strict=True):
            block.data *= scale[block.indices]
        moved += column_totals(abs(blocks[0] - blocks[1]))
    return moved / 2
