import numpy as np
import pytest
from scipy import sparse

from napari_subspot.core import row_blocks
from napari_subspot.core.row_blocks import RowBlocks


@pytest.mark.parametrize("seed", range(12))
def test_blocks_agree_with_the_dense_matrix(seed, monkeypatch):
    monkeypatch.setattr(row_blocks, "_ENTRIES_IN_A_PAIR", 100)
    monkeypatch.setattr(row_blocks, "_FEWEST_SHARED", 0)
    rng = np.random.default_rng(seed)
    n, width = rng.integers(2, 60, 2)
    dense = rng.poisson(rng.choice([0, 0.02, 2]), (n, width)) * (rng.random((n, 1)) < 0.8).astype(np.float32)
    blocks, kept = RowBlocks.of(sparse.csr_array(dense)), np.flatnonzero(rng.random(width) < 0.5)

    np.testing.assert_allclose(blocks.moments(), [dense.mean(0), dense.var(0, ddof=1), (dense > 0).sum(0)], atol=1e-12)
    across, down = rng.normal(size=len(kept)), rng.normal(size=n)
    np.testing.assert_allclose(blocks.with_columns(kept).times(across), dense[:, kept] @ across, atol=1e-12)
    np.testing.assert_allclose(blocks.with_columns(kept).transposed_times(down), down @ dense[:, kept], atol=1e-12)
