import numpy as np
import pytest
from made_up import ORIENTATIONS, grid, rotation
from matplotlib.path import Path
from scipy.spatial.distance import cdist

from napari_subspot.core.geometry import Geometry, Graph
from napari_subspot.core.raster import rasterise


def edges(geometry):
    unit, side = np.nonzero(geometry.neighbours >= 0)
    return set(zip(geometry.rows[unit], geometry.rows[geometry.neighbours[unit, side]], strict=True))


def close_pairs(xy, reach=110):
    distance = cdist(xy, xy)
    return set(zip(*np.nonzero((distance > 0) & (distance < reach)), strict=True))


def assert_proper(colours, neighbours):
    assert not ((colours[neighbours] == colours[:, None]) & (neighbours >= 0)).any()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("given", ["indices", "nothing", "pixels as indices"])
def test_neighbours_of_any_lattice_in_any_pose(seed, given):
    rng = np.random.default_rng(seed)
    index, xy = grid(22, hexagonal=seed % 2)
    kept = rng.permutation(len(xy))[:400]
    index, xy = index[kept], xy[kept]
    posed = np.round(xy @ ORIENTATIONS[seed % 8] @ rotation(rng.uniform(-1, 1)) + rng.normal(0, 1.5, xy.shape) - 900)

    geometry = Geometry.of(np.arange(400), posed, {"indices": index, "nothing": None}.get(given, posed))

    assert geometry.lattice.hexagonal == seed % 2
    assert geometry.pitch == pytest.approx(100, rel=0.01)
    assert edges(geometry) == close_pairs(xy)
    assert_proper(geometry.colours(), geometry.neighbours)


def test_a_checkerboard_array_has_four_diagonal_neighbours():
    index, _ = grid(12)
    xy = index[:, ::-1] * [108.0, 120.0]
    geometry = Geometry.of(np.arange(len(xy)), xy, index)
    assert not geometry.lattice.hexagonal
    assert edges(geometry) == close_pairs(xy, 170)


def test_visium_indices_used_as_positions_are_still_hexagons():
    index, xy = grid(12)
    geometry = Geometry.of(np.arange(len(xy)), index[:, ::-1].astype(float), index)
    assert edges(geometry) == close_pairs(xy)
    np.testing.assert_allclose(geometry.lattice.centres, geometry.centres, atol=1e-6)


@pytest.mark.parametrize("hexagonal", [True, False])
def test_one_row_of_spots_is_a_lattice(hexagonal):
    index, xy = (part[:8] for part in grid(8, hexagonal))
    geometry = Geometry.of(np.arange(8), xy @ rotation(0.3), index)
    assert geometry.lattice.hexagonal == hexagonal
    assert geometry.pitch == pytest.approx(100)


def test_scattered_cells_get_their_six_nearest():
    xy = np.random.default_rng(0).random((300, 2))
    geometry = Geometry.of(np.arange(300), xy)
    nearest = {(i, j) for i, row in enumerate(cdist(xy, xy).argsort()[:, 1:7]) for j in row}
    assert geometry.lattice is None
    assert edges(geometry) == nearest | {(j, i) for i, j in nearest}
    assert_proper(geometry.colours(), geometry.neighbours)


def test_no_edge_crosses_sections():
    index, xy = grid(5)
    graph = Graph.of([Geometry.of(np.arange(25) + start, xy, index) for start in (0, 25)])
    assert graph.neighbours[:25].max() < 25
    assert set(graph.neighbours[25:].ravel()) == {-1, *range(25, 50)}


@pytest.mark.parametrize(("hexagonal", "parts"), [(True, 1), (True, 6), (False, 1), (False, 9), (False, 4)])
@pytest.mark.parametrize("orientation", ORIENTATIONS[::3])
def test_the_raster_fills_the_outlines(hexagonal, parts, orientation):
    index, xy = grid(5, hexagonal)
    geometry = Geometry.of(np.arange(25), xy @ orientation @ rotation(0.05), index)
    raster = rasterise(geometry, parts)
    pixels = np.indices(raster.ids.shape).reshape(2, -1).T[::7]
    points = (pixels @ raster.affine[:2, :2].T + raster.affine[:2, 2])[:, ::-1]
    expected = np.zeros(len(points), int)
    for number, outline in enumerate(np.concatenate(geometry.outlines(parts)), 1):
        expected[Path(outline).contains_points(points)] = number
    assert (raster.ids.ravel()[::7] == expected).mean() > 0.98
