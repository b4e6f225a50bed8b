import numpy as np
import pytest
from anndata import AnnData
from made_up import striped
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif

import napari_subspot as ss
from napari_subspot.core import spatial_features


def reduced(adata, **options):
    ss.pp.reduce(adata, **options)
    return adata.obsm["X_reduced"]


@pytest.mark.parametrize("n_genes", [60, 400])
def test_the_published_recipe_is_pca_of_log2_normalised_counts(n_genes):
    adata = striped(n_genes=n_genes, q=4)
    counts = adata.X.toarray().astype(float)
    logged = np.log2(1 + counts / counts.sum(1, keepdims=True) * counts.sum(1).mean())
    peer = PCA(15, svd_solver="full").fit(logged)
    np.testing.assert_allclose(abs(reduced(adata, method="pca")), abs(peer.transform(logged)), atol=2e-3)
    np.testing.assert_allclose(abs(adata.varm["X_reduced"]), abs(peer.components_.T), atol=1e-3)


def test_variable_genes_are_those_above_the_trend(sample):
    ss.pp.reduce(sample, method="pca", n_genes=60)
    used = sample.var_names[sample.varm["X_reduced"].any(axis=1)]
    assert len(used) == 60
    assert {"Rim1", "Outer1", "Band1", "Inner1", "Core1", "Lesion1"} <= set(used)


@pytest.mark.parametrize(
    "convert", [lambda x: x.toarray(), sparse.csc_matrix, sparse.csr_array, lambda x: x.astype("i2")]
)
def test_the_matrix_format_changes_nothing(section, convert):
    expected = reduced(section.copy())
    section.X = convert(section.X)
    np.testing.assert_allclose(reduced(section), expected, atol=1e-4)


@pytest.mark.parametrize("place", ["layer", "raw"])
@pytest.mark.parametrize("scaled", [False, True])
def test_counts_are_found_behind_a_processed_x(section, place, scaled):
    expected = reduced(section.copy())
    if place == "raw":
        section.raw = section.copy()
    else:
        section.layers["counts"] = section.X.copy()
    section.X = np.log1p(section.X.toarray()) - 2 * scaled
    np.testing.assert_allclose(reduced(section), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [(np.log1p, "logged already"), (np.negative, "negative"), (np.zeros_like, "no counts")],
)
def test_what_is_not_counts_is_refused(section, change, cause):
    section.X = change(section.X.toarray())
    with pytest.raises(ValueError, match=cause):
        ss.pp.reduce(section)


def test_empty_spots_constant_genes_and_antibodies(section):
    counts = section.X.toarray()
    counts[3], counts[:, 0] = 0, 0
    counts[:, 1] *= 1000
    section.X = counts
    section.var["feature_types"] = ["Antibody Capture" if i == 1 else "Gene Expression" for i in range(60)]
    expected = reduced(section[:, np.arange(60) != 1].copy())
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(reduced(section), expected, atol=1e-4)
    assert not section.varm["X_reduced"][:2].any()


def test_more_components_than_spots(section):
    assert reduced(section[:6].copy()).shape == (6, 5)


@pytest.mark.parametrize(("n_genes", "kept"), [(60, 30), (400, 250)])
def test_the_default_is_the_dense_formula(n_genes, kept):
    adata = striped(n_genes=n_genes, q=4)
    counts = adata.X.toarray().astype(float)
    logged = np.log2(1 + counts / counts.sum(1, keepdims=True) * counts.sum(1).mean())
    logged -= logged.mean(0)
    touching = abs(cdist(adata.obsm["spatial"], adata.obsm["spatial"]) - 100) < 1
    shared = logged.T @ (touching / touching.sum(1, keepdims=True)) @ logged
    genes = np.sort(np.argsort(-shared.diagonal() / logged.var(0))[:kept])
    axes = np.linalg.eigh((shared + shared.T)[np.ix_(genes, genes)])[1][:, :-4:-1]
    np.testing.assert_allclose(abs(reduced(adata, n_genes=kept, n_comps=3)), abs(logged[:, genes] @ axes), atol=2e-3)


def test_strong_variation_without_a_pattern_does_not_lead(section):
    counts = section.X.toarray()
    counts[np.random.default_rng(0).random(section.n_obs) < 0.5, :15] *= 8
    section.X = counts
    found = {method: reduced(section, method=method, n_comps=1) for method in ("auto", "pca")}
    explained = {method: f_classif(first, section.obs["truth"])[0][0] for method, first in found.items()}
    assert explained["auto"] > 10 * explained["pca"]


def test_a_sample_of_spots_gives_the_same_axes(monkeypatch):
    adata = striped(30)
    whole = reduced(adata, n_comps=2)
    monkeypatch.setattr(spatial_features, "_SAMPLE", 150)
    assert 0 < subspace_angles(whole, reduced(adata, n_comps=2)).max() < 0.05


def test_the_order_of_spots_changes_nothing(section):
    order = np.random.default_rng(0).permutation(section.n_obs)
    np.testing.assert_array_equal(reduced(section[order].copy()), reduced(section)[order])


def test_without_positions_the_default_is_the_published_recipe(section):
    cells = AnnData(section.X)
    np.testing.assert_array_equal(reduced(cells), reduced(section, method="pca"))
    assert cells.uns["X_reduced"]["recipe"] == "pca"
