"""The routes that only large sections take, tried on small ones against the ordinary routes."""

import numpy as np
import pytest
from anndata import AnnData
from made_up import rotation, striped
from matplotlib.image import imread
from matplotlib.path import Path
from planted import mixtures

import napari_subspot as ss
from napari_subspot.core import diffusion, programs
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
    for adata, most in ((whole, 600), (sampled, 300)):
        monkeypatch.setattr(programs, "_MOST_FITTED", most)
        ss.tl.programs(adata, 3, n_replicates=6)
        ss.tl.nmf(adata, 3)
    assert np.corrcoef(whole.obsm["X_programs"].T, sampled.obsm["X_programs"].T)[:3, 3:].max(axis=1).min() > 0.98
    # One factorisation is not unique, so it is judged by what it leaves unexplained in all the cells.
    assert 1 < sampled.uns["X_nmf"]["error"] / whole.uns["X_nmf"]["error"] < 1.02


def test_a_diffusion_map_of_a_sample_orders_every_point_along_a_curve(monkeypatch):
    monkeypatch.setattr(diffusion, "_MOST_NODES", 1000)
    monkeypatch.setattr(diffusion, "_SAMPLED_NODES", 600)
    rng = np.random.default_rng(0)
    along = np.sort(rng.uniform(0, 5, 4000))
    points = np.c_[np.cos(along), np.sin(along)] + rng.normal(0, 0.05, (4000, 2))
    adata = AnnData(np.zeros((4000, 1)), obsm={"points": points})
    ss.tl.diffusion_map(adata, use_rep="points")
    ss.tl.pseudotime(adata, adata.obs_names[0])
    assert len(np.unique(adata.obsm["X_diffusion"][:, 0])) > 3900
    assert abs(np.corrcoef(adata.obsm["X_diffusion"][:, 0], along)[0, 1]) > 0.97
    assert np.corrcoef(adata.obs["pseudotime"], along)[0, 1] > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_the_lasso_catches_what_matplotlib_does(seed):
    rng = np.random.default_rng(seed)
    points, outline = rng.random((2000, 2)), rng.random((4 + 5 * seed, 2)).round(1)
    np.testing.assert_array_equal(inside(points, outline), Path(outline).contains_points(points))
