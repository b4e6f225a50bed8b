import anndata as ad
import numpy as np
import pandas as pd
import pytest
from made_up import ORIENTATIONS, ari, grid, striped
from scipy import ndimage, sparse

import napari_subspot as ss

KEY = "spatial_cluster"


@pytest.fixture
def clustered(section):
    ss.tl.cluster(section, 3)
    return section


@pytest.mark.parametrize("orientation", ORIENTATIONS)
@pytest.mark.parametrize("hexagonal", [True, False])
def test_a_diagonal_border_puts_each_subspot_on_its_own_side(orientation, hexagonal):
    index, xy = grid(14, hexagonal)
    angles = np.arange(6) * np.pi / 3
    offsets = np.c_[np.cos(angles), np.sin(angles)] if hexagonal else np.indices((3, 3)).reshape(2, -1).T - 1

    def side(points):
        return points @ [0.6, 0.8] > 911

    share = side(xy[:, None] + offsets * 100 / 3).mean(axis=1)
    adata = ad.AnnData(obs=pd.DataFrame(index, np.arange(len(xy)).astype(str), ["array_row", "array_col"]))
    adata.obsm["spatial"] = xy @ orientation
    adata.obsm["y"] = share[:, None] * [8, 4] + np.random.default_rng(0).normal(0, 0.15, (len(xy), 2))
    ss.tl.cluster(adata, 2, use_rep="y")

    subspots = ss.tl.enhance(adata)

    cut = subspots.obs["spot"].isin(adata.obs_names[(share > 0) & (share < 1)]).to_numpy()
    truth = side(subspots.obsm["spatial"] @ orientation.T)
    agreement = (truth == (subspots.obs[KEY] == adata.obs[KEY].iloc[-1]))[cut].mean()
    assert agreement > 0.88
    for name in ("spatial", "y"):
        means = subspots.obsm[name].reshape(adata.n_obs, len(offsets), -1).mean(axis=1)
        np.testing.assert_allclose(means, adata.obsm[name], atol=2e-3)


def test_subspots_keep_the_spots_settings_names_and_colours(slide):
    ss.tl.cluster(slide, 7, delta=2.5, nu=6)
    subspots = ss.tl.enhance(slide)
    assert set(subspots.obs["spot"]) == set(slide.obs_names[slide.obs["in_tissue"] == 1])
    assert (subspots.obs[KEY].to_numpy() == slide.obs.loc[subspots.obs["spot"], KEY].to_numpy()).mean() > 0.8
    assert subspots.uns[f"{KEY}_colors"] == slide.uns[f"{KEY}_colors"]
    assert [subspots.uns[KEY]["params"][name] for name in ("delta", "nu")] == [2.5, 6]
    assert subspots.uns[KEY]["settled"]


@pytest.mark.parametrize("rows", [slice(0, 9), slice(None, None, 5), np.random.default_rng(0).permutation(256)[:150]])
def test_any_subset_enhances(clustered, rows):
    subset = clustered[rows].copy()
    subspots = ss.tl.enhance(subset, n_sweeps=40)
    assert list(subspots.obs["spot"]) == list(subset.obs_names.repeat(6))
    assert ss.tl.enhance_genes(subspots, subset, ["Gene1"]).notna().all(axis=None)


def test_squares_split_as_finely_as_asked():
    adata = striped(10, hexagonal=False)
    ss.tl.cluster(adata, 3)
    subspots = ss.tl.enhance(adata, per_side=4)
    assert subspots.n_obs == 16 * adata.n_obs
    assert ari(adata.obs["truth"].repeat(16), subspots.obs[KEY]) > 0.9


def test_what_cannot_be_enhanced_says_what_to_do(section):
    with pytest.raises(ValueError, match=r"Run ss\.tl\.cluster first"):
        ss.tl.enhance(section)
    ss.tl.cluster(section, 3)
    subspots = ss.tl.enhance(section, n_sweeps=10)
    with pytest.raises(ValueError, match="Did you mean Gene12"):
        ss.tl.enhance_genes(subspots, section, ["gnee12"])
    ss.pp.reduce(section, n_comps=5)
    with pytest.raises(ValueError, match=r"stale.*X_reduced.*Run ss\.tl\.cluster again"):
        ss.tl.enhance(section)
    ss.tl.cluster(section, 3)
    with pytest.raises(ValueError, match=r"stale.*Run ss\.tl\.enhance again"):
        ss.tl.enhance_genes(subspots, section, ["Gene1"])

    del section.obs["array_row"]
    section.obsm["spatial"] = np.random.default_rng(0).random((section.n_obs, 2))
    ss.tl.cluster(section, 3)
    with pytest.raises(ValueError, match="lattice"):
        ss.tl.enhance(section)


@pytest.fixture(scope="module")
def textured():
    """Genes follow a field with detail finer than a spot, which the image shows. Also returns the wedges' truth."""
    rng = np.random.default_rng(0)
    index, xy = grid(26)
    xy += 100
    field = sum(ndimage.gaussian_filter(rng.normal(size=(300, 300)), width) * width for width in (3, 25))
    field /= field.std()
    angles = np.arange(6) * np.pi / 3
    wedges = (xy[:, None] + np.c_[np.cos(angles), np.sin(angles)] * 100 / 3).reshape(-1, 2)
    slopes = np.resize([0.4, -0.4], 30)

    def rates(points):
        return 6 * np.exp(ndimage.map_coordinates(field, points[:, ::-1].T / 10)[:, None] * slopes)

    counts = rng.poisson(rates(wedges).reshape(len(xy), 6, -1).sum(axis=1))
    obs = pd.DataFrame(index, np.arange(len(xy)).astype(str), ["array_row", "array_col"])
    adata = ad.AnnData(sparse.csr_matrix(counts.astype("f4")), obs, obsm={"spatial": xy})
    image = (150 - 30 * field).clip(0, 255).astype(np.uint8)
    adata.uns["spatial"] = {"a": {"images": {"hires": image}, "scalefactors": {"tissue_hires_scalef": 0.1}}}
    ss.tl.cluster(adata, 3)
    subspots = ss.tl.enhance(adata, n_sweeps=300)
    truth = rates(subspots.obsm["spatial"])
    return adata, subspots, np.log1p(truth / truth.sum(axis=1, keepdims=True) * np.median(counts.sum(axis=1)))


def test_the_default_beats_the_paper_s_models_and_the_image_helps(textured):
    adata, subspots, truth = textured

    def error(**options):
        return ((ss.tl.enhance_genes(subspots, adata, ["0", "1"], **options).to_numpy() - truth[:, :2]) ** 2).mean()

    blind = error(use_image=False)
    assert blind < min(error(model="linear"), error(model="xgboost"))
    assert error() < 0.6 * blind


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_an_unrelated_image_changes_nothing(textured, turns):
    adata, subspots, _ = textured
    adata = adata.copy()
    images = adata.uns["spatial"]["a"]["images"]
    images["hires"] = np.rot90(images["hires"], turns)
    guided, blind = (ss.tl.enhance_genes(subspots, adata, use_image=use) for use in (True, False))
    np.testing.assert_allclose(guided, blind, atol=0.01)


def test_the_linear_model_is_least_squares_on_the_features(clustered):
    subspots = ss.tl.enhance(clustered, n_sweeps=50)
    counts = clustered.X.toarray()
    logged = np.log1p(counts / counts.sum(1, keepdims=True) * np.median(counts.sum(1)))[:, 7]
    design, fine = (np.c_[data.obsm["X_reduced"], np.ones(data.n_obs)] for data in (clustered, subspots))

    found = ss.tl.enhance_genes(subspots, clustered, "gene7", model="linear")

    np.testing.assert_allclose(found["Gene7"], (fine @ np.linalg.lstsq(design, logged)[0]).clip(0), atol=1e-3)
    hidden = [design[i] @ np.linalg.lstsq(np.delete(design, i, 0), np.delete(logged, i))[0] for i in range(256)]
    assert found.attrs["r2"]["Gene7"] == pytest.approx(1 - ((logged - hidden) ** 2).mean() / logged.var(), abs=1e-3)


def test_a_gene_s_prediction_depends_on_neither_company_nor_order(clustered):
    subspots = ss.tl.enhance(clustered, n_sweeps=20)
    everything = ss.tl.enhance_genes(subspots, clustered)
    some = subspots[np.random.default_rng(0).permutation(subspots.n_obs)[:200]].copy()
    alone = ss.tl.enhance_genes(some, clustered[::-1].copy(), ["Gene3"])
    np.testing.assert_allclose(alone["Gene3"], everything.loc[some.obs_names, "Gene3"], atol=1e-3)


def test_proportions_stay_on_the_simplex_and_follow_a_gradient(clustered):
    def shares(xy):
        ramp = xy[:, 0] / 1600 + 0.01
        return np.c_[ramp, 1 - ramp, np.zeros(len(xy))]

    subspots = ss.tl.enhance(clustered, n_sweeps=20)
    clustered.obsm["cells"] = pd.DataFrame(7 * shares(clustered.obsm["spatial"]), clustered.obs_names, ["T", "B", "NK"])
    found = ss.tl.enhance_proportions(subspots, clustered, "cells")
    assert list(found) == ["T", "B", "NK"]
    assert found.min(axis=None) >= 0
    np.testing.assert_allclose(found.sum(axis=1), 1)
    truth = shares(subspots.obsm["spatial"])
    assert abs(found - truth).mean(axis=None) < 0.5 * abs(shares(subspots.obsm["spot_spatial"]) - truth).mean()
    with pytest.raises(ValueError, match="not hold proportions"):
        ss.tl.enhance_proportions(subspots, clustered, "features")
