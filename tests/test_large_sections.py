"""The routes that only large sections take, tried on small ones against the ordinary routes."""

import numpy as np
import pytest
from made_up import rotation, striped
from matplotlib.image import imread
from matplotlib.path import Path
from planted import mixtures

import napari_subspot as ss
from napari_subspot.core import programs
from napari_subspot.pl import panels
from napari_subspot.workspace.pointer import inside


@pytest.mark.parametrize("hexagonal", [True, False])
def test_a_map_drawn_as_a_picture_looks_like_its_polygons(hexagonal, monkeypatch, tmp_path):
    adata = striped(20, hexagonal=hexagonal)[30:].copy()
    adata.obsm["spatial"] = adata.obsm["spatial"] @ rotation(0.4)

    def drawn(**options):
        figure = ss.pl.spatial(adata, "truth", **options)
        figure.savefig(tmp_path / "map.png", dpi=150)
        return len(figure.axes[0].images), imread(tmp_path / "map.png")

    (no_images, polygons) = drawn()
    monkeypatch.setattr(panels, "_MOST_POLYGONS", 100)
    (n_images, picture), (_, outlines) = drawn(), drawn(outlines=True)
    assert (no_images, n_images) == (0, 1)
    assert (np.abs(picture - polygons).max(axis=2) > 0.1).mean() < 0.02
    assert 0.01 < (outlines < 0.9).any(axis=2).mean() < (picture < 0.9).any(axis=2).mean() / 3


def test_programs_of_a_sample_give_every_cell_its_usages(monkeypatch):
    whole, sampled = mixtures(n_cells=600), mixtures(n_cells=600)
    ss.tl.programs(whole, 3, n_replicates=6)
    monkeypatch.setattr(programs, "_MOST_FITTED", 300)
    ss.tl.programs(sampled, 3, n_replicates=6)
    assert np.corrcoef(whole.obsm["X_programs"].T, sampled.obsm["X_programs"].T)[:3, 3:].max(axis=1).min() > 0.98


@pytest.mark.parametrize("seed", range(5))
def test_the_lasso_catches_what_matplotlib_does(seed):
    rng = np.random.default_rng(seed)
    points, outline = rng.random((2000, 2)), rng.random((4 + 5 * seed, 2)).round(1)
    np.testing.assert_array_equal(inside(points, outline), Path(outline).contains_points(points))
