import numpy as np
import pytest
from scipy import sparse, special
from scipy.spatial.distance import cdist

from napari_subspot.core import diffusion, eigenpairs
from napari_subspot.core.diffusion import Walk, adaptive_walk, plain_map, spectrum_of
from napari_subspot.core.pseudotime import diffusion_time, flood_steps, flood_time
from napari_subspot.core.steps import finish


def circle(angles):
    return np.c_[np.cos(angles), np.sin(angles)]


def walk_on(points, n_neighbors=15):
    return finish(adaptive_walk(points, n_neighbors, 1, 1))


@pytest.mark.parametrize("n", [200, 700])
def test_the_plain_map_of_a_circle_has_bessel_eigenvalues_in_pairs(n):
    found = finish(plain_map(circle(np.arange(n) * 2 * np.pi / n), 6, 0.3, 1, 0, 0))
    expected = special.iv([0, 1, 1, 2, 2, 3, 3], 0.3**-2) / special.iv(0, 0.3**-2)
    np.testing.assert_allclose(found.values, expected, atol=1e-9)


@pytest.mark.parametrize("t", [1, 3])
def test_distance_in_the_full_map_is_the_diffusion_distance(t):
    points = np.random.default_rng(0).normal(size=(40, 3))
    kernel = np.exp(-cdist(points, points, "sqeuclidean") / 2)
    markov, stationary = kernel / kernel.sum(axis=1, keepdims=True), kernel.sum(axis=1) / kernel.sum()
    profiles = np.linalg.matrix_power(markov, t) / np.sqrt(stationary)
    places = finish(plain_map(points, 100, 1.0, 1, 0, 0)).coordinates(t)
    np.testing.assert_allclose(cdist(places, places), cdist(profiles, profiles), atol=1e-7)


def test_the_density_correction_recovers_an_unevenly_sampled_circle():
    even = np.arange(400) * 2 * np.pi / 400
    points = circle(even + 0.7 * np.sin(even))
    radii = [np.linalg.norm(finish(plain_map(points, 2, 0.1, 1, alpha, 0)).coordinates(0), axis=1) for alpha in (1, 0)]
    assert radii[0].std() < 0.01
    assert radii[1].std() > 0.1


def test_landmarks_give_the_map_of_all_points(monkeypatch):
    points = np.random.default_rng(0).normal(size=(1200, 2)) * [3, 1]
    whole = finish(plain_map(points, 2, 2.0, 1, 0, 0))
    monkeypatch.setattr(diffusion, "PLAIN_LANDMARKS", 600)
    sampled = finish(plain_map(points, 2, 2.0, 1, 0, 0))
    assert abs(np.corrcoef(whole.coordinates(1)[:, 0], sampled.coordinates(1)[:, 0])[0, 1]) > 0.99
    np.testing.assert_allclose(sampled.vectors[:, 0], whole.vectors[:, 0], rtol=0.2)


@pytest.mark.parametrize(("shape", "solver"), [("cloud", "_filtered"), ("line", "_inverted")])
def test_both_sparse_solvers_agree_with_a_dense_one(shape, solver, monkeypatch):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(700, 8)) if shape == "cloud" else (np.arange(1000) + rng.random(1000))[:, None]
    monkeypatch.delattr(eigenpairs, ({"_filtered", "_inverted"} - {solver}).pop())
    walk = walk_on(points, 7)
    found = finish(spectrum_of(walk, 10))
    values, vectors = np.linalg.eigh(walk.matrix.toarray())
    np.testing.assert_allclose(found.values, values[::-1][:11], atol=1e-9)
    np.testing.assert_allclose(np.abs(found.vectors.T @ vectors[walk.nodes, ::-1][:, :11]), np.eye(11), atol=1e-4)


def test_pseudotime_is_distance_between_rows_of_the_summed_walk():
    walk = walk_on(np.random.default_rng(1).normal(size=(60, 3)))
    found, root = finish(spectrum_of(walk, 59)), np.sqrt(walk.degrees / walk.degrees.sum())
    summed = (np.linalg.inv(np.eye(60) - walk.matrix.toarray() + np.outer(root, root)) - np.eye(60))[walk.nodes]
    expected = np.linalg.norm(summed - summed[4], axis=1)
    np.testing.assert_allclose(diffusion_time(found.values, found.vectors, [4]), expected / expected.max(), atol=1e-9)


def test_a_flood_has_the_law_of_its_step_by_step_definition():
    rng = np.random.default_rng(0)
    chances = np.triu(rng.uniform(0.02, 0.4, (6, 6)) * (rng.random((6, 6)) < 0.8), 1)
    chances += chances.T
    arrivals = np.tile([0, *[np.inf] * 5], (20_000, 1))
    for step in range(1, 150):
        chance = 1 - np.exp((arrivals < step) @ np.log1p(-chances))
        arrivals[np.isinf(arrivals) & (rng.random(arrivals.shape) < chance)] = step
    ours = [flood_steps(sparse.csr_array(chances), np.array([0]), rng) for _ in range(1500)]
    np.testing.assert_allclose(np.mean(ours, axis=0), arrivals.mean(axis=0), rtol=0.07)


def test_a_flood_ends_after_a_step_that_reaches_too_few():
    # Two separate links carry the flood at once; then only one node is left for each step.
    links = sparse.csr_array(([1.0, 1.0, 1e-30], ([0, 1, 2], [2, 3, 4])), (5, 5))
    walk = Walk(links + links.T, np.ones(5), np.zeros(5, int), np.arange(5))
    np.testing.assert_array_equal(finish(flood_time(walk, np.array([0, 1]), 5, 2, 0)), [0, 0, 1, 1, np.nan])
    assert finish(flood_time(walk, np.array([0, 1]), 5, 0, 0))[4] == 1
