import warnings

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from made_up import ORIENTATIONS, ari, grid, striped
from sklearn.metrics import roc_auc_score

import napari_subspot as ss
from napari_subspot.core import clustering
from napari_subspot.core.chain_makers import Settings
from napari_subspot.core.geometry import Graph
from napari_subspot.core.settle import Schedule
from napari_subspot.core.steps import finish
from napari_subspot.data.sections import sections_of

KEY = "spatial_cluster"
COLUMNS = [KEY, f"{KEY}_weight", f"{KEY}_confidence"]


def clustered(adata, q=3, **options):
    ss.tl.cluster(adata, q, **options)
    return adata.obs[COLUMNS].copy()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "bayesspace"},
        {"start": "kmeans"},
        {"precision": "per_cluster"},
        {"nu": np.inf},
        {"init": "truth"},
    ],
)
@pytest.mark.parametrize("hexagonal", [True, False])
def test_planted_stripes_are_found(options, hexagonal):
    adata = striped(hexagonal=hexagonal)
    found = clustered(adata, **options)
    assert ari(adata.obs["truth"], found[KEY]) > 0.97
    assert adata.uns[KEY]["params"]["delta"] == (3 if hexagonal else 2)
    assert adata.uns[KEY]["settled"]
    assert found[KEY].value_counts(sort=False).is_monotonic_decreasing


def test_the_sample_s_domains_and_outliers(slide):
    found = clustered(slide, 7)
    on_tissue = slide.obs["in_tissue"] == 1
    assert ari(slide.obs["true_domain"], found[KEY]) > 0.85
    assert found[~on_tissue].isna().all(axis=None)
    assert found[on_tissue].notna().all(axis=None)


def test_smoothing_helps_noisy_data():
    adata = striped(24, gap=0.6)
    rough, smooth = (ari(adata.obs["truth"], clustered(adata, use_rep="features", delta=d)[KEY]) for d in (0, 3))
    assert smooth > rough + 0.2


def test_planted_outliers_get_the_lowest_weights(section):
    planted = np.arange(section.n_obs) % 40 == 0
    section.obsm["features"][planted] += np.random.default_rng(0).normal(0, 6, (planted.sum(), 6))
    weights = clustered(section, use_rep="features")[f"{KEY}_weight"]
    assert roc_auc_score(planted, -weights) > 0.99
    assert weights.mean() == pytest.approx(1, abs=0.03)
    assert (clustered(section, use_rep="features", nu=np.inf)[f"{KEY}_weight"] == 1).all()


def test_one_seed_gives_one_result_for_any_thread_count(monkeypatch):
    results = []
    for threads, seed in [(1, 0), (2, 0), (5, 0), (2, 1)]:
        monkeypatch.setenv("SUBSPOT_THREADS", str(threads))
        results.append(clustered(striped(gap=0.5), use_rep="features", rng=seed))
    assert results[0].equals(results[1])
    assert results[0].equals(results[2])
    assert not results[0].equals(results[3])


@pytest.mark.parametrize("seed", range(8))
def test_order_and_orientation_change_nothing(seed):
    adata = striped(gap=0.5, hexagonal=seed < 5)
    changed = adata[np.random.default_rng(seed).permutation(adata.n_obs)].copy()
    changed.obsm["spatial"] = changed.obsm["spatial"] @ ORIENTATIONS[seed]
    assert clustered(changed, use_rep="features").loc[adata.obs_names].equals(clustered(adata, use_rep="features"))


@pytest.mark.parametrize(
    "change",
    [lambda y: y * 1e-5, lambda y: y * 1e5 + 1e7, lambda y: np.c_[y, y[:, :2] @ [1, 2], np.ones(len(y))]],
)
def test_features_of_any_scale_or_collinear(section, change):
    section.obsm["features"] = change(section.obsm["features"])
    assert ari(section.obs["truth"], clustered(section, use_rep="features")[KEY]) > 0.97


def test_sections_lying_on_each_other(section):
    other = striped(seed=0)[::-1].copy()
    other.obsm["spatial"], other.obs[["array_row", "array_col"]] = (
        section.obsm["spatial"],
        section.obs.iloc[:, :2].values,
    )
    both = ad.concat({"a": section, "b": other}, label="slide", index_unique="-")
    with pytest.raises(ValueError, match="library_key"):
        ss.tl.cluster(both, 3)
    assert ari(both.obs["truth"], clustered(both, library_key="slide")[KEY]) > 0.97


@pytest.mark.parametrize("method", ["consensus", "bayesspace"])
def test_too_many_clusters_are_all_there_or_counted(section, method):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        sizes = clustered(section, 20, use_rep="features", method=method)[KEY].value_counts()
    assert sizes.min() > 0
    assert len(sizes) == 20 or any(f"Only {len(sizes)} of the 20" in str(warning.message) for warning in caught)


def test_reaching_the_limit_is_said(section, monkeypatch):
    monkeypatch.setattr(clustering, "_ONE_CHAIN", Schedule(window=1, limit=3))
    section.obsm["noise"] = np.random.default_rng(0).normal(size=(section.n_obs, 4))
    with pytest.warns(UserWarning, match="still changing"):
        ss.tl.cluster(section, 4, use_rep="noise", method="bayesspace", delta=1)
    assert not section.uns[KEY]["settled"]


@pytest.mark.parametrize("n_sweeps", [1, 7, 2000])
def test_a_given_number_of_sweeps(section, n_sweeps):
    assert clustered(section, n_sweeps=n_sweeps).notna().all(axis=None)
    assert section.uns[KEY]["sweeps"] == n_sweeps
    assert len(section.uns[KEY]["trace"]) <= 500


def test_colours_follow_the_tissue(section):
    section.uns[f"{KEY}_colors"] = ["red", "green", "blue"]

    def colours(q):
        codes = clustered(section, q, use_rep="features")[KEY].cat.codes
        return np.array(section.uns[f"{KEY}_colors"])[codes]

    before = colours(3)
    assert set(before) == {"red", "green", "blue"}
    assert (colours(2) == before).mean() > 0.6


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"q": 1}, "q must"),
        ({"q": 2.5}, "q must"),
        ({"q": "3"}, "q must"),
        ({"q": 31}, "only 30 spots"),
        ({"delta": -1}, "delta must"),
        ({"delta": np.nan}, "delta must"),
        ({"nu": 0}, "nu must"),
        ({"n_sweeps": 0}, "n_sweeps must"),
        ({"method": "leiden"}, "method must"),
        ({"use_rep": "absent"}, "use_rep"),
        ({"init": "absent"}, "init must"),
        ({"init": "truth"}, "but q is"),
        ({"key_added": "truth"}, "not overwritten"),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(section, options, named):
    adata = section[:30].copy()
    before = adata.copy()
    with pytest.raises(ValueError, match=named):
        ss.tl.cluster(adata, **{"q": 3} | options)
    pd.testing.assert_frame_equal(adata.obs, before.obs)
    assert (list(adata.obsm), dict(adata.uns)) == (list(before.obsm), {})


def test_the_user_s_own_features_are_neither_used_nor_overwritten(section):
    section.obsm["X_reduced"] = mine = np.zeros((section.n_obs, 2))
    assert ari(section.obs["truth"], clustered(section)[KEY]) > 0.97
    assert section.obsm["X_reduced"] is mine


def planted(truth_of_row, gap, seed):
    adata, rng = striped(30), np.random.default_rng(seed)
    adata.obs["truth"] = truth = truth_of_row(adata.obs["array_row"].to_numpy())
    adata.obsm["features"] = rng.normal(0, gap, (truth.max() + 1, 10))[truth] + rng.normal(size=(adata.n_obs, 10))
    return adata


@pytest.mark.parametrize("seed", range(3))
def test_a_line_one_spot_wide_is_neither_erased_nor_widened(seed):
    adata = planted(lambda row: np.where(row == 7, 2, row // 15), 1.5, seed)
    found, line = clustered(adata, use_rep="features")[KEY] == "3", adata.obs["truth"] == 2
    assert found[line].mean() > 0.8
    assert found[~line].sum() <= 2


def small_array(seed, n_genes=1500):
    """Four stripes on 256 squares, the last two alike, with three clumps of four spots that have hardly any counts."""
    adata, rng = striped(16, 4, hexagonal=False, n_genes=n_genes), np.random.default_rng(seed)
    row, column = adata.obs["array_row"].to_numpy(), adata.obs["array_col"].to_numpy()
    profiles = rng.lognormal(0, 1, n_genes) * rng.lognormal(0, 0.3, (3, n_genes))[[0, 1, 2, 2]]
    profiles[3] *= rng.lognormal(0, 0.15, n_genes)
    shallow = np.isin(row // 2, [0, 2, 7]) & (column < 2)
    adata.X = rng.poisson(profiles[row // 4] * np.where(shallow, 0.1, 1)[:, None]).astype("f4")
    return adata


@pytest.mark.parametrize("seed", range(3))
def test_shallow_spots_of_a_small_array_take_no_cluster_from_a_domain(seed):
    adata = small_array(seed)
    assert ari(adata.obs["truth"], clustered(adata, 4)[KEY]) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_clumps_of_outliers_take_no_cluster_from_a_domain(seed):
    adata, rng = striped(16, 4, hexagonal=False), np.random.default_rng(seed)
    row, column = adata.obs["array_row"].to_numpy(), adata.obs["array_col"].to_numpy()
    noise = np.where(np.isin(row // 2, [0, 2, 7]) & (column < 2), 8, 1)[:, None] * rng.normal(size=(256, 15))
    adata.obsm["features"] = rng.normal(0, 0.8, (4, 15))[row // 4] + noise
    assert ari(adata.obs["truth"], clustered(adata, 4, use_rep="features")[KEY]) > 0.85


@pytest.mark.parametrize("seed", range(4))
def test_small_distinct_structures_each_get_a_cluster(seed):
    adata, rng = striped(40), np.random.default_rng(seed)
    xy, truth = adata.obsm["spatial"], adata.obs["array_row"].to_numpy() // 20
    for label, (centre, radius) in enumerate([(328, 110), (470, 180), (1140, 210)], 2):
        truth[np.hypot(*(xy - xy[centre]).T) < radius] = label
    adata.obsm["features"] = rng.normal(0, 1.5, (5, 15))[truth] + rng.normal(size=(adata.n_obs, 15))
    found = clustered(adata, 5, use_rep="features")[KEY]
    np.testing.assert_allclose(found.value_counts(), np.sort(np.bincount(truth))[::-1], atol=1)
    assert ari(truth, found) > 0.99


def test_domains_that_differ_only_in_strength_stay_apart():
    adata = planted(lambda row: row // 6, 0, 0)
    adata.obsm["features"][:, 0] += 5 * adata.obs["truth"]
    assert ari(adata.obs["truth"], clustered(adata, 5, use_rep="features")[KEY]) > 0.95


def test_confidence_is_the_chance_of_being_right():
    confidence, right = [], []
    for seed in range(6):
        adata = planted(lambda row: row // 3 % 3, 0.6, seed)
        found = clustered(adata, use_rep="features")
        meaning = pd.crosstab(found[KEY], adata.obs["truth"]).idxmax(axis=1)
        confidence.extend(found[f"{KEY}_confidence"])
        right.extend(meaning[found[KEY]].to_numpy() == adata.obs["truth"].to_numpy())
    near = abs(np.array(confidence) - 0.9) < 0.05
    assert near.sum() > 200
    assert np.array(right)[near].mean() == pytest.approx(0.9, abs=0.04)


def test_without_smoothing_positions_tell_nothing():
    adata = striped(24, gap=0.6)
    given = ari(adata.obs["truth"], clustered(adata, use_rep="features", delta=0)[KEY])
    one_chain = ari(adata.obs["truth"], clustered(adata, use_rep="features", delta=0, method="bayesspace")[KEY])
    assert given < one_chain + 0.1


def test_the_published_model_reduces_by_the_published_recipe(section):
    for method, recipe in [("bayesspace", "pca"), ("consensus", "spatial")]:
        adata = section.copy()
        ss.tl.cluster(adata, 3, method=method)
        assert adata.uns["X_reduced"]["recipe"] == recipe


def test_kept_starts_change_no_result(section):
    graph = Graph.of([part.geometry for part in sections_of(section)])
    features, starts = np.random.default_rng(0).normal(size=(section.n_obs, 4)), {}

    def confidence(starts, q=3, delta=3, n_chains=8):
        settings = Settings(q, delta, 4, 0, n_chains)
        return finish(clustering.cluster(features, graph, settings, starts=starts)).confidence

    for earlier in [{"q": 4}, {"delta": 0.5}, {"q": 7, "n_chains": 1}]:
        confidence(starts, **earlier)
    np.testing.assert_array_equal(confidence(starts), confidence(None))


def test_a_batch_effect_does_not_become_a_cluster():
    first, second = striped(), striped()
    rng = np.random.default_rng(1)
    second.X = rng.poisson(second.X.toarray() * rng.lognormal(0, 1, 60)).astype("f4")
    both = ss.join_sections({"a": first, "b": second})
    assert ari(both.obs["truth"], clustered(both, correct_batches=False)[KEY]) < 0.6
    assert ari(both.obs["truth"], clustered(both)[KEY]) > 0.9
    subspots = ss.tl.enhance(both, n_sweeps=50)
    means = subspots.obsm["X_reduced"].reshape(both.n_obs, 6, -1).mean(axis=1)
    np.testing.assert_allclose(means, both.obsm["X_reduced"], atol=1e-2)


@pytest.mark.parametrize("hexagonal", [True, False])
@pytest.mark.parametrize(("angle", "mirror"), [(0.05, 1), (1.3, -1), (3.2, 1), (4.5, -1)])
def test_turned_pixels_alone_give_the_labels_of_the_array_indices(hexagonal, angle, mirror):
    rng, (index, xy) = np.random.default_rng(0), grid(14, hexagonal)
    kept = rng.random(len(xy)) < 0.9
    # On noise, any difference in the order of the draws gives other labels.
    indexed = ad.AnnData(obsm={"spatial": xy[kept], "y": rng.normal(size=(kept.sum(), 3))})
    bare = indexed.copy()
    indexed.obs["array_row"], indexed.obs["array_col"] = index[kept].T
    bare.obsm["spatial"] = xy[kept] @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] * [1, mirror]
    for adata in (indexed, bare):
        ss.tl.cluster(adata, 3, delta=0.5, use_rep="y", method="bayesspace", n_sweeps=20)
    assert indexed.obs["spatial_cluster"].equals(bare.obs["spatial_cluster"])
