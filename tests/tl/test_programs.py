import numpy as np
import pandas as pd
import pytest
from planted import MARKERS, markers_of, matched, mixtures
from scipy.optimize import nnls

import napari_subspot as ss
from napari_subspot.data import records
from napari_subspot.data.programs import program_colours, score_table, top_genes
from napari_subspot.tl import _programs

RECIPES = ["kotliar", "couturier"]
QUICK = {"n_replicates": 6, "n_starts": 1}


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("k", [3, 5])
def test_planted_programs_and_their_number_are_recovered(recipe, k):
    cells = mixtures(k, seed=k)
    table = ss.tl.programs(cells, recipe=recipe, max_k=k + 2, n_replicates=10, n_starts=2)
    assert table.index[table["chosen"]].tolist() == [k]
    assert table.index.tolist() == list(range(2, k + 3))
    assert table.loc[:k, "error"].is_monotonic_decreasing
    usages = cells.obsm["X_programs"]
    order, correlations = matched(cells.obsm["truth"], usages)
    assert correlations.min() > 0.9
    np.testing.assert_allclose(usages.sum(axis=1), 1, rtol=1e-5)
    best = top_genes(score_table(cells), MARKERS).groupby("program")["gene"].agg(set)
    assert [best[str(found + 1)] for found in order] == [set(markers_of(true)) for true in range(k)]


def test_without_the_noise_limit_the_largest_reproducible_k_is_chosen():
    table = ss.tl.programs(mixtures(), max_k=5, noise_limit=False, min_reproducibility=0.3, n_replicates=6)
    assert table["chosen"].idxmax() == table.index[table["reproducibility"] >= 0.3].max() > 3


def test_kotliar_usages_are_the_least_squares_fit_to_the_reported_programs():
    cells = mixtures()
    ss.tl.programs(cells, 3, n_genes=60, **QUICK)
    used = cells.var["programs_gene"].to_numpy()
    assert used.sum() == 60
    assert used[: 3 * MARKERS].all()
    dense = cells.X.toarray().astype(float)
    per_million = (dense / dense.sum(axis=1, keepdims=True) * 1e6)[:, used]
    spread = per_million.std(axis=0, ddof=1)
    fit = np.array([nnls(cells.varm["programs"][used] / spread[:, None], cell / spread)[0] for cell in per_million])
    np.testing.assert_allclose(cells.obsm["X_programs"], fit / fit.sum(axis=1, keepdims=True), atol=1e-3)
    np.testing.assert_allclose(cells.varm["programs"].sum(axis=0), 1e6, rtol=0.01)


def test_results_depend_on_neither_threads_nor_storage(monkeypatch):
    first, second = mixtures(), mixtures()
    second.X = second.X.toarray().astype(int)
    for cells, threads in ((first, "1"), (second, "3")):
        monkeypatch.setenv("SUBSPOT_THREADS", threads)
        ss.tl.programs(cells, 3, n_replicates=8, n_starts=2)
    np.testing.assert_array_equal(first.obsm["X_programs"], second.obsm["X_programs"])


def test_multiplicative_replicates_find_the_same_programs():
    cells = mixtures()
    ss.tl.programs(cells, 3, recipe="couturier", solver="mu", **QUICK)
    assert matched(cells.obsm["truth"], cells.obsm["X_programs"])[1].min() > 0.9


def test_off_tissue_spots_antibodies_and_empty_spots_take_no_part():
    cells = mixtures()
    cells.obs["in_tissue"] = (np.arange(cells.n_obs) >= 10).astype(int)
    cells.var["feature_types"] = ["Gene Expression"] * 145 + ["Antibody Capture"] * 5
    cells.X = cells.X.toarray()
    cells.X[10] = 0
    clean, before = cells[10:, :145].copy(), cells.X.copy()
    for adata in (cells, clean):
        with pytest.warns(UserWarning, match="1 spots have no counts"):
            ss.tl.programs(adata, 3, **QUICK)
    np.testing.assert_array_equal(cells.X, before)
    np.testing.assert_array_equal(cells.obsm["X_programs"][10:], clean.obsm["X_programs"])
    assert np.isnan(cells.obsm["X_programs"][:10]).all()
    assert cells.obs["programs_dominant"].isna().sum() == 11
    assert not cells.varm["programs"][145:].any()


def test_a_layer_feeds_the_programs_and_they_feed_the_clusters(section):
    section.layers["cleaned"] = section.X.copy()
    section.X = section.X[::-1] * 0
    records.store(section, "cleaned", "pp.denoise", {}, "first", {})
    ss.tl.programs(section, 3, layer="cleaned", **QUICK)
    ss.tl.cluster(section, 3, use_rep="X_programs")
    assert pd.crosstab(section.obs["truth"], section.obs["spatial_cluster"]).max(axis=1).sum() > 0.98 * section.n_obs
    records.store(section, "cleaned", "pp.denoise", {}, "second", {})
    with pytest.raises(ValueError, match="stale"):
        ss.tl.cluster(section, 3, use_rep="X_programs")


def test_results_survive_saving_and_colours_survive_subsetting(tmp_path):
    cells = mixtures()
    table = ss.tl.programs(cells, max_k=4, **QUICK)
    ss.write(cells, tmp_path / "cells.h5ad")
    again = ss.read(tmp_path / "cells.h5ad")
    pd.testing.assert_frame_equal(again.uns["X_programs"]["trials"].set_index("k"), table)
    part = again[again.obs["programs_dominant"] != "1"].copy()
    assert program_colours(part, "X_programs")[1:] == program_colours(cells, "X_programs")[1:]
    ss.tl.programs(again, 2, **QUICK)
    assert again.obsm["X_programs"].shape[1] == len(again.uns["programs_dominant_colors"]) == 2


def test_an_abandoned_run_leaves_nothing():
    cells = mixtures()
    run = _programs.prepare(cells, _programs.Options(3))
    assert [next(run.steps).stage for _ in range(2)] == ["Choosing genes", "Fitting 3 programs"]
    run.steps.close()
    assert (list(cells.obsm), list(cells.uns)) == (["truth"], [])


def scaled(cells):
    cells.X = cells.X.toarray() - 3


def logged(cells):
    cells.X = cells.X.log1p()


def constant(cells):
    cells.X = np.ones(cells.shape)


def noise(cells):
    cells.X = np.random.default_rng(0).poisson(5, cells.shape)


def taken(cells):
    cells.varm["programs"] = np.zeros((cells.n_vars, 1))


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (scaled, {"k": 3}, "negative values, as scaled data"),
        (logged, {"k": 3}, "normalised or logged"),
        (constant, {"k": 3}, "No gene varies"),
        (noise, {}, "No k from 2 up stands above the noise"),
        (noise, {"min_k": 8, "max_k": 9, "noise_limit": False}, "No k from 8 to 9 is reproducible"),
        (noise, {"k": 8, "max_distance": 1e-6}, "do not agree on 8 programs"),
        (taken, {"k": 3}, "not overwritten"),
        (None, {"k": 45}, "k is 45, but there are only 40 spots"),
        (None, {"k": 6, "n_genes": 5}, "k is 6, but only 5 varying genes"),
        (None, {"k": 0}, "k must be"),
        (None, {"min_k": 6, "max_k": 5}, "above max_k"),
        (None, {"k": 20, "n_replicates": 1000}, "Lower n_replicates"),
        (None, {"layer": "absent"}, "not in the data"),
    ],
)
def test_refusals_name_the_cause_and_change_nothing(spoil, options, message):
    cells = mixtures(n_cells=40)
    if spoil:
        spoil(cells)
    with pytest.raises(ValueError, match=message):
        ss.tl.programs(cells, **QUICK | options)
    assert (list(cells.obsm), list(cells.uns), list(cells.obs)) == (["truth"], [], [])


@pytest.mark.filterwarnings("ignore:The fit was still moving")
@pytest.mark.parametrize("solver", ["cd", "mu"])
@pytest.mark.parametrize("labels_key", [None, "painted"])
def test_nmf_reports_the_error_of_the_factors_that_it_stores(solver, labels_key):
    cells = mixtures()
    truth = cells.obsm["truth"]
    cells.obs["painted"] = pd.Series(truth.argmax(axis=1), cells.obs_names).astype(str).where(truth.max(axis=1) > 0.9)
    ss.tl.nmf(cells, 3, labels_key, solver=solver, target_depth=1000)
    dense, usages = cells.X.toarray(), cells.obsm["X_nmf"]
    target = np.log2(1 + dense / dense.sum(axis=1, keepdims=True) * 1000)
    error = ((target - usages @ cells.varm["nmf"].T) ** 2).sum() / (target**2).sum()
    assert cells.uns["X_nmf"]["error"] == pytest.approx(error, rel=0.01)
    assert matched(truth, usages)[1].min() > 0.85
    free = cells.obs["painted"].isna().sum() + 3 if labels_key else cells.n_obs
    assert len(np.unique(usages, axis=0)) == free


def test_labels_that_cannot_work_are_named(section):
    section.obs["none"], section.obs["own"] = None, section.obs_names
    for key, message in (("truth", "leave only 3 different"), ("none", "labels no spot"), ("x", "must name a column")):
        with pytest.raises(ValueError, match=message):
            ss.tl.nmf(section, 4, key)
    with pytest.warns(UserWarning, match="constrain nothing"):
        ss.tl.nmf(section, 3, "own")
    tied = section.obsm["X_nmf"]
    ss.tl.nmf(section, 3)
    np.testing.assert_array_equal(tied, section.obsm["X_nmf"])


def test_usages_constrained_by_clusters_can_be_clustered_without_going_stale(section):
    ss.tl.cluster(section, 3)
    ss.tl.nmf(section, 2, "spatial_cluster")
    ss.tl.cluster(section, 2, use_rep="X_nmf")
    assert not records.is_stale(section, "X_nmf")
    assert not records.is_stale(section, "spatial_cluster")
