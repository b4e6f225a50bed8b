import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_subspot.core.drift import Drift, one_column


@pytest.mark.parametrize("seed", range(6))
def test_the_grid_gives_the_moves_of_the_whole_matrix(seed):
    rng = np.random.default_rng(seed)
    points, widths = rng.random((40, 2)) * rng.uniform(0.2, 9, 2), np.array([1, 3, np.inf])
    mixture, values = rng.random(3) * (rng.random(3) < 0.7) / 3, rng.random(40)
    places = np.indices((11, 11)).reshape(2, -1).T
    spread = (1 - np.abs(points[:, None] - places)).clip(0).prod(axis=2)
    kinds = [np.exp(-cdist(places, places, "sqeuclidean") / (2 * width**2)) @ spread.T for width in widths]
    moves = sum(share * spread @ (kind / kind.sum(axis=1)[:, None]) for share, kind in zip(mixture, kinds, strict=True))

    drift = Drift.of(points, widths).mixed(mixture)

    np.testing.assert_allclose(drift.arriving(*one_column(values)), values @ moves, rtol=1e-5)
    np.testing.assert_allclose(drift.reached(*one_column(values)), moves @ values, rtol=1e-5)
    np.testing.assert_allclose(drift.returning(), moves.diagonal(), rtol=1e-5)
