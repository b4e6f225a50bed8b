import anndata
import numpy as np
import pandas as pd
import pytest
from made_up import striped
from scipy.linalg import subspace_angles
from scipy.stats import spearmanr

import napari_subspot as ss
from napari_subspot.data import records


def holding(points):
    return anndata.AnnData(obs=pd.DataFrame(index=[f"p{i}" for i in range(len(points))]), obsm={"points": points})


@pytest.fixture
def spiral():
    """In the order of its rows, though its far end curls back towards its start."""
    angle = np.linspace(0, 5.3, 400)
    return holding(np.c_[np.cos(angle), np.sin(angle)] + np.random.default_rng(0).normal(0, 0.03, (400, 2)))


def test_the_map_and_pseudotime_are_scanpy_s():
    sc = pytest.importorskip("scanpy")
    adata = holding(np.random.default_rng(0).normal(size=(500, 6)) * [4, 3, 2, 1, 1, 1])
    sc.pp.neighbors(adata, use_rep="points", method="gauss")
    sc.tl.diffmap(adata, n_comps=10)
    adata.uns["iroot"] = 7
    sc.tl.dpt(adata)
    ss.tl.diffusion_map(adata, use_rep="points", n_comps=9)
    ss.tl.pseudotime(adata, 7)
    theirs = adata.obsm["X_diffmap"]
    np.testing.assert_allclose(adata.uns["X_diffusion"]["eigenvalues"], adata.uns["diffmap_evals"], atol=1e-5)
    assert subspace_angles(theirs[:, 1:] / theirs[:, :1], adata.obsm["X_diffusion"]).max() < 1e-3
    np.testing.assert_allclose(adata.obs["pseudotime"], adata.obs["dpt_pseudotime"], atol=1e-3)


@pytest.mark.parametrize("method", ["dpt", "flood"])
@pytest.mark.parametrize("options", [{}, {"kernel": "plain", "sigma": 0.1}])
def test_pseudotime_follows_the_curve(spiral, method, options):
    ss.tl.diffusion_map(spiral, use_rep="points", **options)
    ss.tl.pseudotime(spiral, "p0", method=method)
    assert spearmanr(spiral.obs["pseudotime"], np.arange(400)).statistic > 0.97
    assert spiral.obs["pseudotime"].between(0, 1).all()


def test_every_way_to_name_a_root_gives_one_result(spiral):
    ss.tl.diffusion_map(spiral, use_rep="points")
    first = np.arange(400) < 3
    spiral.obs["spatial_cluster"], spiral.obs["stage"] = np.where(first, "a/b", "2"), np.where(first, 2, 64)
    ss.tl.pseudotime(spiral, first)
    expected = spiral.obs["pseudotime"].copy()
    for root, key in [([2, 0, 1], None), (spiral.obs_names[:3], None), ("a/b", None), (["a/b"], None), (2, "stage")]:
        ss.tl.pseudotime(spiral, root, cluster_key=key)
        assert spiral.obs["pseudotime"].equals(expected)


def test_a_named_domain_is_a_root(section):
    ss.tl.cluster(section, 3)
    ss.tl.annotate(section, {"2": "germinal centre"})
    with pytest.warns(UserWarning, match="disconnected"):
        ss.tl.pseudotime(section, "germinal centre")
    assert list(section.uns["pseudotime"]["params"]["root"]) == list(
        section.obs_names[section.obs["spatial_cluster"] == "2"]
    )


@pytest.mark.parametrize("root", [-1, 256, "nowhere", [], [True, False], 1.5, None, np.zeros(256, bool)])
def test_a_bad_root_is_refused_before_anything_is_stored(section, root):
    with pytest.raises(ValueError, match="root"):
        ss.tl.pseudotime(section, root)
    assert not section.uns


@pytest.mark.parametrize("method", ["dpt", "flood"])
def test_a_disconnected_graph_is_reported_and_pseudotime_stays_in_its_piece(spiral, method):
    both = holding(np.vstack([spiral.obsm["points"], 50 + spiral.obsm["points"][:100]]))
    with pytest.warns(UserWarning, match="disconnected, in 2 pieces; the largest has 400"):
        ss.tl.diffusion_map(both, use_rep="points")
    assert len(np.unique(both.obsm["X_diffusion"][:, 0].round(4))) == 2
    with pytest.warns(UserWarning, match="400 of 500 spots have no pseudotime"):
        ss.tl.pseudotime(both, 400, method=method)
    assert both.obs["pseudotime"][:400].isna().all()
    assert spearmanr(both.obs["pseudotime"][400:], np.arange(100)).statistic > 0.95
    with pytest.raises(ValueError, match="disconnected"):
        ss.tl.diffusion_map(both, use_rep="points", kernel="plain", sigma=0.3)


def test_duplicates_share_a_place_and_move_nothing(spiral):
    rows = np.r_[np.arange(400), np.full(60, 5), np.arange(100)]
    repeated = holding(spiral.obsm["points"][rows])
    for adata in (spiral, repeated):
        ss.tl.diffusion_map(adata, use_rep="points")
        ss.tl.pseudotime(adata, 5, method="flood")
    np.testing.assert_array_equal(repeated.obsm["X_diffusion"], spiral.obsm["X_diffusion"][rows])
    np.testing.assert_array_equal(repeated.obs["pseudotime"], spiral.obs["pseudotime"].iloc[rows])
    with pytest.raises(ValueError, match="Only 1 of the 30 points are distinct"):
        ss.tl.diffusion_map(holding(np.ones((30, 2))), use_rep="points")


def test_results_skip_off_tissue_spots_survive_saving_and_go_stale(slide, tmp_path):
    del slide.obs["true_outlier"]
    on = (slide.obs["in_tissue"] == 1).to_numpy()
    ss.tl.pseudotime(slide, int(on.argmax()))
    np.testing.assert_array_equal(slide.obs["pseudotime"].notna(), on)
    with pytest.raises(ValueError, match="off tissue"):
        ss.tl.pseudotime(slide, int(on.argmin()))
    ss.write(slide, tmp_path / "a.h5ad")
    again = ss.read(tmp_path / "a.h5ad")[::-1].copy()
    ss.tl.pseudotime(again, again.uns["pseudotime"]["params"]["root"])
    np.testing.assert_allclose(again.obs["pseudotime"][::-1], slide.obs["pseudotime"])
    ss.pp.reduce(again, n_comps=5)
    assert records.is_stale(again, "pseudotime")
    with pytest.raises(ValueError, match="stale"):
        ss.tl.pseudotime(again, on[::-1])


def test_the_user_s_keys_are_kept(section):
    section.obs["pseudotime"], section.obsm["X_diffusion"] = 1.0, section.obsm["features"]
    for call in (lambda: ss.tl.diffusion_map(section), lambda: ss.tl.pseudotime(section, 0)):
        with pytest.raises(ValueError, match="not overwritten"):
            call()


def test_the_map_of_several_sections_is_not_of_their_batch_effect():
    first = striped(q=1)
    second = first.copy()
    rng = np.random.default_rng(0)
    second.X = rng.poisson(np.tile(first.X.toarray().mean(axis=0) * rng.lognormal(0, 0.5, 60), (256, 1)))
    pair = anndata.concat({"a": first, "b": second}, label="library_id", index_unique="-")
    ss.tl.diffusion_map(pair)
    assert abs(np.corrcoef(pair.obsm["X_diffusion"][:, 0], pair.obs["library_id"] == "a")[0, 1]) < 0.3


def test_threads_change_nothing(monkeypatch):
    adata, found = holding(np.random.default_rng(0).normal(size=(2500, 4))), []
    for threads in "13":
        monkeypatch.setenv("SUBSPOT_THREADS", threads)
        ss.tl.diffusion_map(adata, use_rep="points")
        found.append(adata.obsm["X_diffusion"])
    np.testing.assert_array_equal(*found)
