import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_subspot.core import joint
from napari_subspot.core.joint import DataSet, Settings
from napari_subspot.core.steps import finish


def decompose(*sets, n_comps=4, **settings):
    return finish(joint.decompose(list(map(DataSet.of, sets)), Settings(n_comps, **settings), np.random.default_rng(0)))


def clouds(*sizes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(n, 12)) * np.geomspace(4, 0.2, 12) + rng.normal(0, 5, 12) for n in sizes]


def assert_same_but_for_signs(found, expected, atol=1e-4):
    np.testing.assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=atol)


@pytest.mark.parametrize(("quantile", "power"), [(0.5, 0.5), (0.2, 1)])
def test_two_data_sets_give_the_svd_of_their_cross_kernel(quantile, power):
    x, y = clouds(90, 140)
    squares = cdist(x - x.mean(axis=0), y - y.mean(axis=0), "sqeuclidean")
    h = np.quantile(squares, quantile, method="inverted_cdf")
    u, s, vt = np.linalg.svd(np.exp(-squares / h) / np.sqrt(90 * 140))
    coordinates, _, values, bandwidth = decompose(x, y, quantile=quantile, power=power)
    assert bandwidth == pytest.approx(h, rel=1e-5)
    np.testing.assert_allclose(values, s[:5], rtol=1e-4)
    expected = np.vstack([np.sqrt(90) * u[:, 1:5], np.sqrt(140) * vt[1:5].T]) * s[1:5] ** power
    assert_same_but_for_signs(np.vstack(coordinates), expected)


def test_order_repeats_rotation_and_scale_change_nothing():
    x, y = clouds(80, 100)
    turn = 1e3 * np.linalg.qr(np.random.default_rng(1).normal(size=(12, 12)))[0]
    expected = decompose(x, y)[0][0]
    for found in (decompose(y, x)[0][1], decompose(x, np.vstack([y, y]))[0][0], decompose(x @ turn, y @ turn)[0][0]):
        assert_same_but_for_signs(found, expected)


def test_three_copies_of_a_data_set_lie_where_two_do():
    (x,) = clouds(100)
    for found in decompose(x, x + 3, x - 1)[0]:
        assert_same_but_for_signs(found, decompose(x, x)[0][0])


def test_landmarks_give_the_embedding_of_all_points():
    x, y = clouds(1200, 900)
    (sampled, rows, *_), whole = decompose(x, y, n_landmarks=500), decompose(x, y)[0]
    assert list(map(len, rows)) == [500, 500]
    fitted = np.vstack(sampled) @ np.linalg.lstsq(np.vstack(sampled), np.vstack(whole)[:, :2])[0]
    assert np.linalg.norm(fitted - np.vstack(whole)[:, :2]) < 0.15 * np.linalg.norm(np.vstack(whole)[:, :2])


def test_screening_gives_a_half_for_one_law_and_finds_the_odd_one_of_three():
    rng = np.random.default_rng(0)
    x, y, z = (rng.normal(size=(n, 3)) for n in (500, 300, 400))
    shell = 9 * z / np.linalg.norm(z, axis=1, keepdims=True)
    assert finish(joint.screen([DataSet.of(x), DataSet.of(y)], 3, rng))[0] == pytest.approx(0.5, abs=0.05)
    assert finish(joint.screen(list(map(DataSet.of, (x, y, shell))), 3, rng))[0] == 1
