from itertools import permutations

import numba
import numpy as np
import pytest
from made_up import grid
from scipy.spatial.distance import cdist
from scipy.special import softmax

from napari_subspot.core.geometry import Geometry
from napari_subspot.core.latent_update import draw_latent
from napari_subspot.core.model import TILE, Model
from napari_subspot.core.sibling_swap import swap_siblings
from napari_subspot.core.subspots import SubspotChain, part_neighbours
from napari_subspot.core.variates import derive


def lattice(side, hexagonal):
    index, xy = grid(side, hexagonal)
    return Geometry.of(np.arange(len(xy)), xy, index).lattice


@numba.njit
def latent_draws(n, units, components, latent):
    """Of the first spot's subspots."""
    draws = np.empty((n, *units.features.shape[:2]))
    for i in range(n):
        draw_latent(derive(np.uint64(0), i), units, components, latent, 1)
        draws[i] = units.features[:, :, 0]
    return draws


@numba.njit
def swapped_labels(n, delta, units, slots):
    labels = np.empty((n, len(slots)), np.uint8)
    for i in range(n):
        swap_siblings(derive(np.uint64(0), i), delta, units, len(slots), np.empty((2, TILE), np.float32))
        labels[i] = units.labels[slots]
    return labels


def test_trades_between_siblings_keep_the_potts_law():
    ring = np.c_[np.roll(range(6), 1), np.roll(range(6), -1)]
    chain = SubspotChain(np.zeros((1, 2)), np.array([2]), ring, Model(0.9, 4), 1, 0)
    chain.labels = start = np.array([0, 0, 0, 1, 1, 2])
    chain.units.weights[:, 0] = start + 1
    orders = np.array(sorted(set(permutations(start))))
    exact = softmax(0.9 * (orders == np.roll(orders, 1, axis=1)).sum(axis=1))
    drawn = swapped_labels(200_000, 0.9, chain.units, chain.tiling.slots)
    np.testing.assert_allclose(np.unique(drawn, axis=0, return_counts=True)[1] / len(drawn), exact, atol=0.002)
    np.testing.assert_array_equal(chain.units.weights[:, 0], chain.labels + 1)


@pytest.mark.parametrize(("hexagonal", "parts"), [(True, 6), (False, 9), (False, 4)])
def test_neighbours_are_the_subspots_that_share_an_edge(hexagonal, parts):
    spots = lattice(4, hexagonal)
    corners = (spots.index[:, None, None] + spots.part_corners(parts)).reshape(16 * parts, -1, 2)
    table = part_neighbours(spots, parts)
    for unit, outline in enumerate(corners):
        sharing = {other for other, theirs in enumerate(corners) if (cdist(outline, theirs) < 1e-9).sum() == 2}
        assert set(table[unit]) - {-1} == sharing


def test_the_exact_draw_agrees_with_the_paper_s_random_walk():
    rng = np.random.default_rng(0)
    d, tether, n = 3, 0.4, 40_000
    spots = rng.normal(size=(4, d))
    chain = SubspotChain(spots, np.arange(4) % 2, part_neighbours(lattice(2, True), 6), Model(1, 4), tether, 0)
    chain.labels = z = rng.integers(2, size=24)
    chain.units.weights[:, 0] = w = rng.gamma(2, 0.5, 6) + 0.2
    chain.components.means[:] = means = rng.normal(size=(2, d))
    chain.components.roots[0] = root = np.tril(rng.normal(0, 0.6, (d, d)), -1) + np.eye(d)

    exact = latent_draws(n, chain.units, chain.components, chain.latent) @ chain.latent.axes[:, :d]

    def log_density(y):
        misfit = (((y - means[z[:6]]) @ root.T) ** 2).sum(axis=2) @ w
        return -misfit / 2 - tether * ((y - spots[0]) ** 2).sum(axis=(1, 2))

    walkers = np.tile(spots[0], (8000, 6, 1))
    for _ in range(400):
        step = rng.normal(0, 0.35, walkers.shape)
        proposed = walkers + step - step.mean(axis=1, keepdims=True)
        accepted = np.log(rng.random(len(walkers))) < log_density(proposed) - log_density(walkers)
        walkers[accepted] = proposed[accepted]

    np.testing.assert_allclose(exact.mean(axis=1), np.tile(spots[0], (n, 1)), atol=1e-5)
    np.testing.assert_allclose(exact.mean(axis=0), walkers.mean(axis=0), atol=0.035)
    np.testing.assert_allclose(chain.latent.totals[:, :, 0] / n, walkers.mean(axis=0), atol=0.035)
    np.testing.assert_allclose(np.cov(exact.reshape(n, -1).T), np.cov(walkers.reshape(8000, -1).T), atol=0.035)
