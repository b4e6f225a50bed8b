"""Quality, the choice of q, markers, agreement and borders."""

import numpy as np
import pandas as pd
import pytest
import scanpy
from made_up import ari, striped
from scipy import stats

import napari_subspot as ss
from napari_subspot.core import rank_sums

KEY = "spatial_cluster"


def test_quality_agrees_with_scanpy(sample):
    sample.var["mt"] = sample.var_names.str.startswith("mt-")
    peer = scanpy.pp.calculate_qc_metrics(sample, qc_vars=["mt"], percent_top=None)[0]
    ss.pp.quality(sample)
    ours = sample.obs[["qc_depth", "qc_genes", "qc_mito"]]
    np.testing.assert_allclose(ours, peer[["total_counts", "n_genes_by_counts", "pct_counts_mt"]], rtol=1e-5)


def test_excluding_is_subsetting_and_can_be_undone(section):
    ss.tl.cluster(section, 3)
    depth = section.X.sum(axis=1).A1
    kept = (depth >= 340) & (np.arange(256) >= 10) & (np.arange(256) < 200)
    subset = striped()[kept].copy()

    ss.pp.exclude(section, section.obs_names[:10], keep=np.arange(256) < 200, min_depth=340)
    with pytest.raises(ValueError, match="stale"):
        ss.tl.markers(section)
    ss.pp.exclude(section)
    assert len(ss.tl.markers(section)) == 3 * 60

    ss.pp.exclude(section, section.obs_names[:10], keep=np.arange(256) < 200, min_depth=340)
    for adata in (section, subset):
        ss.tl.cluster(adata, 3)
    assert section.obs[KEY].dropna().equals(subset.obs[KEY])
    with pytest.raises(ValueError, match="too few"):
        ss.pp.exclude(section, min_depth=10**6)


@pytest.mark.parametrize(("q", "hexagonal"), [(2, True), (3, False), (5, True), (8, True), (10, False)])
def test_the_suggestion_is_near_a_planted_q(q, hexagonal):
    adata = striped(30, q, hexagonal, seed=q)
    table = ss.tl.choose_q(adata, range(2, 13))
    assert table["suggested"].sum() == 1
    assert abs(table["suggested"].idxmax() - q) <= 1
    assert KEY not in adata.obs
    n_parameters = table.index * 15 + 120
    np.testing.assert_allclose(table["bic"] - table["aic"], n_parameters * (np.log(900) - 2))
    assert len(ss.pl.q_curve(table).axes) == 3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("tie_correct", [False, True])
def test_markers_agree_with_scanpy(sample, tie_correct, monkeypatch):
    monkeypatch.setattr(rank_sums, "_BLOCK", 50_000)
    ours = ss.tl.markers(sample, "true_domain", tie_correct=tie_correct)
    sample.obs["true_domain"] = sample.obs["true_domain"].astype("category")
    scanpy.pp.normalize_total(sample)
    scanpy.pp.log1p(sample)
    scanpy.tl.rank_genes_groups(sample, "true_domain", method="wilcoxon", tie_correct=tie_correct, pts=True)
    theirs = scanpy.get.rank_genes_groups_df(sample, None)

    assert list(ours) == list(theirs)
    assert all(scores.is_monotonic_decreasing for _, scores in ours.groupby("group", observed=True)["scores"])
    ours, theirs = (table.astype({"group": str}).set_index(["group", "names"]).sort_index() for table in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_two_selections_agree_with_scipy(section):
    first, second = section.obs_names[:40], np.arange(256) >= 200
    table = (
        ss.tl.markers(section, spots=first, versus=second, tie_correct=True).set_index("names").loc[section.var_names]
    )
    shares = section.X.toarray() / section.X.sum(axis=1).A
    expected = stats.mannwhitneyu(shares[:40], shares[second], use_continuity=False).pvalue
    np.testing.assert_allclose(np.log(table["pvals"]), np.log(expected), atol=0.05)
    with pytest.raises(ValueError, match="both selections"):
        ss.tl.markers(section, spots=first, versus=first)


def test_marker_figures_show_the_best_genes_and_subspots_are_not_tested(sample):
    ss.tl.cluster(sample, 7)
    table, subspots = ss.tl.markers(sample), ss.tl.enhance(sample, n_sweeps=20)
    best = list(dict.fromkeys(table.groupby("group", observed=True).head(2)["names"]))
    for options in ({}, {"subspots": subspots}):
        axes = ss.pl.marker_heatmap(sample, table, n_genes=2, **options).axes[0]
        assert [label.get_text() for label in axes.child_axes[1].get_yticklabels()] == best
        np.testing.assert_allclose(axes.images[0].get_array().std(axis=1), 1, atol=0.1)
    areas = ss.pl.marker_dots(sample, table, n_genes=2).axes[0].collections[0].get_sizes()
    assert areas[0] / 70 == pytest.approx(table["pct_nz_group"][0])
    with pytest.raises(ValueError, match="predictions"):
        ss.tl.markers(subspots, KEY)


def test_comparing_labellings(section):
    section.obs["other"] = pd.Categorical.from_codes(np.arange(256) // 60 - 1, list("abcd"))
    table = ss.tl.compare(section, "other", "truth")
    np.testing.assert_array_equal(table, pd.crosstab(section.obs["truth"], section.obs["other"]))
    assert table.attrs["ari"] == pytest.approx(ari(section.obs["truth"], section.obs["other"]))
    assert f"{table.attrs['ari']:.2f}" in ss.pl.confusion(table).axes[0].get_title()
    section.obs["library_id"] = np.where(np.arange(256) < 128, "top", "bottom")
    np.testing.assert_allclose(ss.tl.shares(section, "truth").loc["top"], [0.75, 0.25, 0])


def test_stripes_border_only_their_neighbours(section):
    table = ss.tl.borders(section, "truth")
    contacts = np.array(table.attrs["contacts"])
    assert (contacts[0, 1], contacts[1, 2], contacts[0, 2]) == (31, 31, 0)
    assert table.loc["0", "2"] < table.loc["0", "1"] < 0 < table.loc["0", "0"]
