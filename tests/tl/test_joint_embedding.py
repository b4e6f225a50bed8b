import anndata
import numpy as np
import pandas as pd
import pytest
from made_up import AWKWARD_NAMES, ari, striped
from scipy import sparse
from sklearn.cluster import KMeans

import napari_subspot as ss


def with_batch_effect(adata, seed=1):
    rng, other = np.random.default_rng(seed), adata.copy()
    means = pd.DataFrame(adata.X.toarray()).groupby(adata.obs["truth"].to_numpy()).transform("mean")
    other.X = sparse.csr_matrix(rng.poisson(means * rng.lognormal(0, 0.6, adata.n_vars)).astype(np.float32))
    return other


def joined(*parts):
    return anndata.concat(dict(zip("abc", parts, strict=False)), label="batch", index_unique="-")


def of_points(*sets):
    return joined(*(anndata.AnnData(points) for points in sets))


@pytest.fixture
def pair(section):
    return joined(section, with_batch_effect(section))


@pytest.mark.parametrize("n_sets", [2, 3])
def test_shared_domains_meet_despite_a_batch_effect(section, n_sets):
    adata = joined(section, *(with_batch_effect(section, seed) for seed in range(1, n_sets)))
    adata = adata[np.random.default_rng(0).permutation(adata.n_obs)].copy()
    ss.tl.joint_embedding(adata, "batch")
    assert adata.obsm["X_joint"].shape == (adata.n_obs, 10)
    assert ari(KMeans(3, n_init=3, random_state=0).fit_predict(adata.obsm["X_joint"]), adata.obs["truth"]) > 0.97


@pytest.mark.parametrize("options", [{}, {"use_rep": "features", "n_comps": 4}, {"n_landmarks": 100}])
def test_new_points_that_are_old_ones_land_on_them(pair, options, tmp_path):
    ss.tl.joint_embedding(pair, "batch", **options)
    ss.write(pair, tmp_path / "pair.h5ad")
    again, new = ss.read(tmp_path / "pair.h5ad")[::-1].copy(), pair[300:305, ::-1].copy()
    np.testing.assert_allclose(ss.tl.project_joint(again, new, like="b"), pair.obsm["X_joint"][300:305], atol=1e-3)


def test_a_new_data_set_lands_on_its_domains(pair, section):
    ss.tl.joint_embedding(pair, "batch")
    model = KMeans(3, n_init=3, random_state=0).fit(pair.obsm["X_joint"])
    found = model.predict(ss.tl.project_joint(pair, with_batch_effect(section, 5)))
    assert (found == model.labels_[:256]).mean() > 0.97
    with pytest.raises(ValueError, match="genes are missing"):
        ss.tl.project_joint(pair, section[:, 5:])
    with pytest.raises(ValueError, match="are gone"):
        ss.tl.project_joint(pair[10:], section)


def test_unalignable_data_is_refused_with_its_figure_unless_forced():
    blob, shell = np.random.default_rng(0).normal(size=(2, 400, 3))
    adata = of_points(blob, 9 * shell / np.linalg.norm(shell, axis=1, keepdims=True))
    with pytest.raises(ValueError, match=r"purity of neighbourhoods is 1\.00.*force=True"):
        ss.tl.joint_embedding(adata, "batch", use_rep="X")
    assert not adata.uns
    with pytest.warns(UserWarning, match="never meet"):
        ss.tl.joint_embedding(adata, "batch", use_rep="X", force=True)
    assert np.isfinite(adata.obsm["X_joint"]).all()


def test_noise_alone_is_called_noise():
    with pytest.warns(UserWarning, match="no more than noise"):
        ss.tl.joint_embedding(of_points(*np.random.default_rng(0).normal(size=(2, 150, 100))), "batch", use_rep="X")


def test_what_cannot_be_embedded_names_its_cause(pair, section):
    renamed = section.copy()
    renamed.var_names = [*section.var_names[:5], *(f"Other{i}" for i in range(55))]
    outer = anndata.concat([section, renamed], label="batch", index_unique="-", join="outer")
    pair.obs["one"], pair.obs["few"] = "a", np.arange(512) < 3
    for adata, key, options, cause in [
        (outer, "batch", {}, "Too few shared genes: 5"),
        (of_points(*np.ones((2, 30, 4))), "batch", {"use_rep": "X"}, "duplicates"),
        (pair, "absent", {}, "not a column"),
        (pair, "one", {}, "names one data set"),
        (pair, "few", {}, "has 3 spots"),
        (pair, "batch", {"quantile": 0}, "quantile must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ss.tl.joint_embedding(adata, key, **options)
        assert not adata.uns
    with pytest.raises(ValueError, match=r"Too few shared genes: 5.*Gene0"):
        ss.tl.transfer_labels(section, renamed, "truth")


def test_labels_cross_to_other_gene_names_with_their_colours(section, tmp_path):
    reference = with_batch_effect(section)[:, ::-1].copy()
    reference.var["gene_symbols"] = reference.var_names.str.upper()
    reference.var_names = [f"ENSG{i}" for i in range(60)]
    reference.obs["kind"] = (
        reference.obs["truth"].cat.rename_categories(AWKWARD_NAMES[:3]).where(np.arange(256) % 5 > 0)
    )
    reference.uns["kind_colors"] = ["#111111", "#222222", "#333333"]
    section.obs["in_tissue"] = np.arange(256) != 0
    section.X = sparse.csr_matrix(section.X.toarray() * (np.arange(256) != 1)[:, None])
    ss.tl.transfer_labels(section, reference, "kind")
    ss.write(section, tmp_path / "a.h5ad")
    found = section.obs["transferred_label"]
    assert found[:2].isna().all()
    assert list(found.cat.categories) == AWKWARD_NAMES[:3]
    assert (found.cat.codes == section.obs["truth"].cat.codes)[2:].mean() > 0.97
    assert section.uns["transferred_label_colors"] == reference.uns["kind_colors"]
    assert list(reference.uns) == ["kind_colors"]


def test_confidence_is_low_where_the_reference_cannot_tell():
    section = striped()
    reference = with_batch_effect(section)
    coin = np.random.default_rng(0).choice(["heads", "tails"], 256)
    reference.obs["kind"] = np.where(section.obs["truth"] == "0", "sure", coin)
    ss.tl.transfer_labels(section, reference, "kind")
    means = section.obs.groupby("truth", observed=True)["transferred_label_confidence"].mean()
    assert means["0"] > 0.95
    assert means[["1", "2"]].max() < 0.7
