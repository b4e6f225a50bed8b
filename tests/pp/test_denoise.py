import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

import napari_subspot as ss
from napari_subspot.core import bleed, cellsweep
from napari_subspot.core.drift import one_column
from napari_subspot.core.droplets import round_keeping_totals
from napari_subspot.core.steps import finish


def droplets(seed=0, n_empty=3000):
    """Three types with genes of their own, drawn from CellSweep's model."""
    rng = np.random.default_rng(seed)
    n, n_genes = 240, 90
    types = np.kron(np.eye(3), np.ones(30)) * rng.lognormal(0, 0.7, n_genes)
    types /= types.sum(axis=1, keepdims=True)
    kind, alpha = np.arange(n) % 3, rng.uniform(0.05, 0.5, n)
    ambient = [0.5, 0.3, 0.2] @ types
    cells = rng.poisson(4000 * (alpha[:, None] * ambient + (1 - alpha[:, None]) * types[kind]))
    counts = np.vstack([cells, rng.poisson(20 * ambient, (n_empty, n_genes))])
    obs = pd.DataFrame({"kind": pd.Categorical.from_codes(np.r_[kind, np.full(n_empty, -1)], list("abc"))})
    obs["empty"], obs["alpha"] = obs["kind"].isna(), np.r_[alpha, np.ones(n_empty)]
    return ad.AnnData(sparse.csr_matrix(counts.astype("f4")), obs.rename(index=str))


def mixture_of(adata, **settings):
    cells, empties = (sparse.csr_array(adata.X[(adata.obs["empty"] == side).to_numpy()]) for side in (False, True))
    pool = empties.sum(axis=0).astype(float) if empties.shape[0] else None
    labels = adata.obs["kind"].cat.codes[: cells.shape[0]].to_numpy(int)
    return cellsweep.Mixture(cells, labels, pool, adata.n_obs, cellsweep.Settings(**settings))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"labels_key": "kind", "empty_key": "empty"},
        {"labels_key": "kind", "umi_cutoff": 500},
        {"labels_key": "kind", "expected_cells": 240, "integer": True},
    ],
)
def test_cellsweep_removes_other_types_genes_and_keeps_a_cell_s_own(options):
    adata = droplets()
    raw = adata.X.copy()
    ss.pp.denoise(adata, **options)
    counts, clean = raw[:240].toarray(), adata.layers["denoised"][:240].toarray()
    own = np.arange(90) // 30 == np.arange(240)[:, None] % 3
    assert adata.uns["denoised"]["model"] == "cellsweep"
    assert (raw != adata.X).nnz == 0
    assert ((clean >= 0) & (clean <= counts)).all()
    assert adata.layers["denoised"][240:].nnz == 0
    assert clean[~own].sum() < 0.05 * counts[~own].sum()
    assert np.corrcoef(adata.obs["ambient_fraction"][:240], adata.obs["alpha"][:240])[0, 1] > 0.97
    assert adata.obs["ambient_fraction"][:240].mean() == pytest.approx(adata.obs["alpha"][:240].mean(), abs=0.03)


@pytest.mark.parametrize("version", ["package", "preprint"])
def test_an_iteration_follows_the_formulas(version):
    adata = droplets()
    mixture = mixture_of(adata, preprint=version == "preprint")
    counts, pool, z = mixture.cells.toarray().astype(float), adata.X[240:].sum(0).A1, np.arange(240) % 3
    a, m, p = mixture.ambient, mixture.bulk, mixture.types
    parts = np.array(np.broadcast_arrays(0.99 * 0.7 * a, 0.01 * m, 0.99 * 0.3 * p[z]))
    from_ambient, from_bulk, own = counts * parts / parts.sum(axis=0)
    pool_bulk, total = pool * 0.01 * m / (0.99 * a + 0.01 * m), counts.sum() + pool.sum()

    mixture.iterate(burning_in=True, out=(out := np.empty(mixture.cells.nnz, "f4")))

    quick = mixture_of(adata, preprint=version == "preprint")
    quick.iterate(burning_in=True)
    np.testing.assert_allclose(quick.types, mixture.types, rtol=1e-5)
    np.testing.assert_allclose(quick.barcodes.alpha, mixture.barcodes.alpha, rtol=1e-5)
    np.testing.assert_allclose(out, own[counts > 0], rtol=1e-5)
    np.testing.assert_allclose(mixture.barcodes.alpha, from_ambient.sum(1) / (from_ambient + own).sum(1), rtol=1e-5)
    prior = 0.01 * total * (version == "package")
    assert mixture.beta == pytest.approx((from_bulk.sum() + pool_bulk.sum() + 0.01 * prior) / (total + prior), rel=1e-5)
    expected, mass = own[z == 0].sum(axis=0) + 50 / 90, own[z == 0].sum()
    if version == "package":
        a = pool - pool_bulk + 50 / 90
        a /= a.sum()
        expected -= np.minimum(1e-3 * mass * a, 0.25 * expected)
    else:
        expected /= optimize.brentq(lambda nu: (expected / (nu + 1e-3 * mass * a)).sum() - 1, 1, 1e9) + 1e-3 * mass * a
    np.testing.assert_allclose(mixture.ambient, a, rtol=1e-5)
    np.testing.assert_allclose(mixture.types[0], expected / expected.sum(), rtol=5e-6)


@pytest.mark.parametrize("n_empty", [3000, 0])
def test_plain_em_never_lowers_the_likelihood(n_empty):
    mixture = mixture_of(droplets(n_empty=n_empty), repulsion=0, beta_prior=0, pseudocount=1e-9, preprint=True)
    likelihoods = np.array([mixture.iterate(burning_in=True) for _ in range(25)])
    assert np.diff(likelihoods).min() > -1e-6 * abs(likelihoods[0])
    assert likelihoods[-1] > likelihoods[0] + 1


def test_a_mislabelled_cell_moves_to_its_type():
    adata = droplets()
    adata.obs.loc["0", "kind"] = "b"
    ss.pp.denoise(adata, labels_key="kind", empty_key="empty")
    assert list(adata.obs.loc["0", ["denoised_start", "denoised_label"]]) == ["b", "a"]


def test_order_and_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(cellsweep, "_BLOCK", 5000)
    adata, rng = droplets(), np.random.default_rng(1)
    shuffled = adata[rng.permutation(adata.n_obs)][:, rng.permutation(90)].copy()
    ss.pp.denoise(adata, labels_key="kind")
    monkeypatch.setenv("SUBSPOT_THREADS", "1")
    ss.pp.denoise(shuffled, labels_key="kind")
    again = shuffled[adata.obs_names][:, adata.var_names].layers["denoised"]
    assert abs(again - adata.layers["denoised"]).max() < 0.01


def test_filtered_droplets_lose_no_cells():
    adata = droplets(n_empty=0)
    adata.X = sparse.vstack([adata.X[:239], sparse.csr_matrix((1, 90), dtype="f4")], format="csr")
    with pytest.warns(UserWarning, match="fewer than 30 empty"):
        ss.pp.denoise(adata, labels_key="kind")
    assert (adata.layers["denoised"].sum(axis=1)[:239] > 1000).all()
    assert list(np.flatnonzero(adata.obs["ambient_fraction"].isna())) == [239]


def test_rounding_is_unbiased_and_keeps_totals():
    rng = np.random.default_rng(0)
    values = sparse.csr_array(np.tile(rng.random(12, "f4") * 3, (20_000, 1)))
    rounded = round_keeping_totals(values, rng).toarray()
    assert not (rounded % 1).any()
    assert abs(rounded.sum(axis=1) - values.sum(axis=1)).max() < 1
    np.testing.assert_allclose(rounded.mean(axis=0), values[[0]].toarray()[0], atol=0.015)


def domain_error(adata, counts):
    found, true = (
        pd.DataFrame(x.toarray()).groupby(adata.obs["true_domain"].cat.codes.to_numpy()).sum()[1:]
        for x in (counts, adata.layers["true_counts"])
    )
    return abs(found.div(found.sum(axis=1), axis=0) - true.div(true.sum(axis=1), axis=0)).sum(axis=1).mean()


def test_the_bleed_model_returns_molecules():
    adata = ss.datasets.simulate(bleed=0.3, depth=20_000, n_genes=150)
    ss.pp.denoise(adata)
    clean, on_tissue = adata.layers["denoised"], (adata.obs["in_tissue"] == 1).to_numpy()
    assert adata.uns["denoised"]["model"] == "bleed"
    assert domain_error(adata, clean) < 0.3 * domain_error(adata, adata.X)
    np.testing.assert_allclose(clean.sum(axis=0), adata.X.sum(axis=0), rtol=1e-3)
    assert clean[~on_tissue].nnz == 0
    before, after = (counts[on_tissue].toarray() for counts in (adata.X, clean))
    moved = abs(before / before.sum(axis=0) - after / after.sum(axis=0)).sum(axis=0) / 2
    np.testing.assert_allclose(adata.varm["denoised"]["moved"], moved, atol=1e-4)
    assert adata.uns["denoised"]["fits"]["bleed"][0] == pytest.approx(0.3, abs=0.05)
    assert (adata.obs["ambient_fraction"][~on_tissue] == 1).all()


def test_the_coarse_grid_does_the_em_update_of_the_dense_kernel():
    adata = ss.datasets.simulate(14, 14, n_genes=100, bleed=0.3)
    counts, on_tissue = adata.X.toarray(), (adata.obs["in_tissue"] == 1).to_numpy()
    slide = bleed.fit_slide(adata.obsm["spatial"], 140, on_tissue, counts.sum(axis=1))
    kernel = np.array([slide.stay * spot + slide.drift.arriving(*one_column(spot)) for spot in np.eye(len(counts))])
    source = counts * on_tissue[:, None]
    for _ in range(5):
        source = source * (kernel @ (counts / (kernel.T @ source)))
    np.testing.assert_allclose(kernel.sum(axis=1), 1, rtol=1e-4)
    np.testing.assert_allclose(
        finish(bleed.restore(slide, sparse.csc_array(counts), 5))[0].toarray(), source, rtol=1e-3
    )


def test_a_clean_slide_is_left_alone_and_a_stray_gene_is_not_lost():
    adata = ss.datasets.simulate(20, 20, n_genes=100, bleed=0)
    ss.pp.denoise(adata)
    assert abs(adata.layers["denoised"] - adata.X).sum() == 0
    counts = adata.X.toarray()
    counts[:, 5], counts[0, 5] = 0, 3
    adata.X = counts
    ss.pp.denoise(adata)
    assert adata.layers["denoised"][:, 5].sum() == pytest.approx(3, rel=1e-3)


def test_each_section_is_denoised_on_its_own():
    slides = {name: ss.datasets.simulate(20, 20, n_genes=100, bleed=share) for name, share in (("a", 0.05), ("b", 0.3))}
    both = ad.concat(slides, label="library_id", index_unique="-")[np.random.default_rng(0).permutation(800)].copy()
    for adata in (both, slides["b"]):
        ss.pp.denoise(adata)
    assert abs(both[slides["b"].obs_names + "-b"].layers["denoised"] - slides["b"].layers["denoised"]).max() < 0.05


def test_clusters_of_denoised_counts_go_stale_with_them(slide):
    ss.pp.denoise(slide)
    ss.pp.reduce(slide, layer="denoised")
    ss.tl.cluster(slide, 7)
    ss.pp.denoise(slide, "cellsweep")
    with pytest.raises(ValueError, match="stale"):
        ss.tl.enhance(slide)
    ss.pp.reduce(slide, layer="denoised")


def test_what_cannot_be_denoised_names_the_cause(sample):
    with pytest.raises(ValueError, match=r"no off-tissue spots.*raw matrix.*cellsweep"):
        ss.pp.denoise(sample)
    adata = droplets()
    adata.obs.loc["3", "kind"] = np.nan
    with pytest.raises(ValueError, match=r"1 of the 240 .* no label"):
        ss.pp.denoise(adata, labels_key="kind")
    for change, cause in ((np.log1p, "logged"), (np.negative, "negative")):
        changed = ad.AnnData(change(adata.X.toarray()))
        with pytest.raises(ValueError, match=cause):
            ss.pp.denoise(changed)
    adata.layers["denoised"] = adata.X
    with pytest.raises(ValueError, match="not overwritten"):
        ss.pp.denoise(adata)
