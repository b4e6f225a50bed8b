import numpy as np
import pytest
from made_up import ari, grid
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from napari_subspot.core import clustering, multiscale
from napari_subspot.core.chain import Chain
from napari_subspot.core.chain_makers import Settings
from napari_subspot.core.geometry import Geometry, Graph
from napari_subspot.core.model import Model
from napari_subspot.core.patches import grow_patches
from napari_subspot.core.steps import finish
from napari_subspot.core.threads import thread_limit
from napari_subspot.core.tiling import Tiling
from napari_subspot.core.wide_chain import WideChain

SIDE = 180
INDEX, XY = grid(SIDE, hexagonal=False)
GRAPH = Graph.of([Geometry.of(np.arange(len(XY)), XY, INDEX)])
BANDS = ((INDEX[:, 0] + 8 * np.sin(INDEX[:, 1] / 15)) * 4 // SIDE).astype(int).clip(0, 3)
SETTINGS = Settings(4, 2.0, 4.0, 0)


def bins(truth, gap):
    return gap * np.eye(6)[truth] + np.random.default_rng(0).normal(size=(len(truth), 6))


def test_shallow_and_empty_bins_get_their_domain_on_any_number_of_threads():
    features = bins(BANDS, 0.6)
    empty = (np.random.default_rng(1).random(len(XY)) < 0.3) | (np.abs(INDEX - [20, 90]).max(axis=1) < 8)
    features[empty] = -5
    fits = []
    for count in (1, 3):
        with thread_limit(count):
            fits.append(finish(multiscale.cluster(features, GRAPH, SETTINGS)))
    assert ari(fits[0].labels, BANDS) > 0.9
    assert ari(fits[0].labels[empty], BANDS[empty]) > 0.9
    for name in ("labels", "weights", "confidence", "trace"):
        np.testing.assert_array_equal(getattr(fits[0], name), getattr(fits[1], name))


def test_borders_are_refined_previews_cover_every_bin_and_the_cache_changes_nothing():
    features, cache, previews = bins(BANDS, 4), {}, []
    finish(multiscale.cluster(features, GRAPH, Settings(3, 1.0, 4.0, 0), starts=cache))
    steps = multiscale.cluster(features, GRAPH, SETTINGS, starts=cache)
    fit = finish(steps, lambda step: step.preview and previews.append(step.preview().labels))
    assert {len(labels) for labels in previews} == {len(XY)}
    assert ari(previews[0], BANDS) < 0.98 < ari(fit.labels, BANDS)
    np.testing.assert_array_equal(fit.labels, finish(multiscale.cluster(features, GRAPH, SETTINGS)).labels)


@pytest.mark.parametrize("truth", [INDEX[:, 0] // 2 % 4, np.random.default_rng(2).integers(4, size=len(XY))])
def test_structure_finer_than_a_patch_is_not_blurred(truth):
    settings = Settings(4, 0.5, 4.0, 0, n_chains=2, n_sweeps=20)
    assert ari(finish(multiscale.cluster(bins(truth, 5), GRAPH, settings)).labels, truth) > 0.95


def test_many_small_sections_are_clustered_as_ever():
    features, settings = bins(BANDS, 2), Settings(4, 2.0, 4.0, 0, n_chains=2, n_sweeps=4)
    ours = finish(multiscale.cluster(features, GRAPH, settings, largest_section=5000))
    np.testing.assert_array_equal(ours.weights, finish(clustering.cluster(features, GRAPH, settings)).weights)


def test_pins_hold_even_side_by_side():
    pins = np.full(len(XY), -1)
    for code, band in enumerate((3, 1, 0)):
        pins[(band == BANDS) & (INDEX[:, 1] == 90)] = code
    pins[10 * SIDE + 91] = 0
    labels = finish(multiscale.cluster(bins(BANDS, 2), GRAPH, SETTINGS, pins=pins)).labels
    assert ari(labels[pins >= 0], pins[pins >= 0]) == 1
    assert ari(labels, BANDS) > 0.9


@pytest.mark.parametrize("shared", [True, False])
def test_the_wide_chain_makes_the_plain_chain_s_draws(shared):
    tiling = Tiling.by_colour(GRAPH.colours, GRAPH.neighbours)
    packed = tiling.pack(bins(BANDS, 2), np.float32)
    plain, wide = (
        kind(tiling, packed, BANDS, 4, Model(2, 4), 7, shared_precision=shared) for kind in (Chain, WideChain)
    )
    np.testing.assert_allclose(wide.run(3), plain.run(3), rtol=1e-4)
    # Sums are added in another order, so a draw on a knife's edge may differ.
    assert (wide.labels != plain.labels).mean() < 1e-3


def test_patches_are_connected_and_near_the_size_asked_for():
    patch = grow_patches(GRAPH.neighbours, np.ones(len(XY), bool), 30)
    unit, side = np.nonzero((GRAPH.neighbours >= 0) & (patch[GRAPH.neighbours] == patch[:, None]))
    inner = csr_array((np.ones(len(unit)), (unit, GRAPH.neighbours[unit, side])), (len(XY),) * 2)
    assert connected_components(inner)[0] == patch.max() + 1
    assert 20 < np.median(np.bincount(patch)) < 45
