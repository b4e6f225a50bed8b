import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_subspot.core.nearest import nearest
from napari_subspot.core.steps import finish
from napari_subspot.core.votes import vote


@pytest.mark.parametrize(("n", "width", "k"), [(3, 1, 2), (128, 2, 5), (129, 7, 128), (1500, 15, 14), (1100, 3, 1)])
def test_neighbours_are_those_of_a_full_search(n, width, k):
    rng = np.random.default_rng(n)
    points, queries = 1e6 + rng.normal(size=(n, width)), 1e6 + rng.normal(0, 2, (200, width))
    for asked, table in ((None, cdist(points, points) + np.diag([np.inf] * n)), (queries, cdist(queries, points))):
        rows, squares = finish(nearest(points, k, asked))
        np.testing.assert_allclose(np.sqrt(squares), np.sort(table)[:, :k], rtol=1e-4)
        np.testing.assert_allclose(np.sqrt(squares), np.take_along_axis(table, rows, 1), rtol=1e-4)


def test_the_commonest_label_wins_and_the_nearest_breaks_a_tie():
    known, labels = np.arange(6.0)[:, None], np.array([2, 0, 0, 0, 1, 1])
    found, shares = finish(vote(known, labels, np.array([[0.0], [3.6], [3.4]]), 4))
    assert found.tolist() == [0, 1, 0]
    assert shares.tolist() == [0.75, 0.5, 0.5]
