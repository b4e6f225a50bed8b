from io import StringIO

import numpy as np
import pandas as pd
import pytest
from made_up import AWKWARD_NAMES
from planted import MARKERS, markers_of, matched, mixtures

import napari_subspot as ss
from napari_subspot.core.program_groups import signal_to_noise

SETS = {f"type {program}": markers_of(program) for program in range(3)}


@pytest.fixture(scope="module")
def samples():
    """With their genes in different orders, and not all the same ones."""
    made = {}
    for seed, name in enumerate(AWKWARD_NAMES[:3]):
        cells = mixtures(seed=seed)[:, np.random.default_rng(seed).permutation(150 - 5 * seed)].copy()
        ss.tl.programs(cells, 3, n_replicates=6)
        made[name] = cells
    return made


@pytest.fixture(scope="module")
def truth(samples):
    orders = [matched(cells.obsm["truth"], cells.obsm["X_programs"])[0] for cells in samples.values()]
    return np.concatenate([np.argsort(order) for order in orders])


def test_groups_are_the_planted_programs_with_their_genes(samples, truth):
    groups = ss.tl.group_programs(samples)
    assert groups.summary()[["programs", "samples"]].to_numpy().tolist() == [[3, 3]] * 3
    assert groups.genes.groupby("group").size().tolist() == [40] * 3
    for name, genes in groups.genes.groupby("group"):
        (planted,) = set(truth[groups.programs["group"] == name])
        assert set(genes["gene"][:MARKERS]) == set(markers_of(planted))
    np.testing.assert_allclose(groups.correlation, groups.scores.corr(), atol=1e-9)


def test_splitting_follows_the_tree_and_leaves_the_original(samples):
    two, three = (ss.tl.group_programs(list(samples.values()), n) for n in (2, 3))
    large = two.summary()["programs"].idxmax()
    split = two.split(large)
    assert (pd.crosstab(split.programs["group"], three.programs["group"]).max(axis=1) == 3).all()
    assert {f"{large}a", f"{large}b"} < set(split.genes["group"])
    assert two.names == ["1", "2"]
    with pytest.raises(ValueError, match="The groups are 1, 2"):
        two.split(7)
    with pytest.raises(ValueError, match="single program"):
        ss.tl.group_programs(samples, 9).split(1)


def test_signal_to_noise_by_hand():
    programs = np.array([[1.0, 1], [3, 1], [0, 0], [-2, 0], [-4, 0]])
    assert signal_to_noise(programs, np.arange(5) < 2) == pytest.approx([4 / (np.sqrt(2) + 2), 1 / 0.4])


def test_samples_that_cannot_be_grouped_are_named(samples):
    first = next(iter(samples.values()))
    renamed = first.copy()
    renamed.var_names = "ENSG" + renamed.var_names
    with pytest.raises(ValueError, match=r"share only 0 variable genes.*ENSG"):
        ss.tl.group_programs([first, renamed])
    with pytest.raises(ValueError, match=r"Sample raw: .*Run ss.tl.programs"):
        ss.tl.group_programs({"done": first, "raw": mixtures()})
    with pytest.raises(ValueError, match="only 9 programs"):
        ss.tl.group_programs(samples, 10)


def test_sets_and_centroids_name_the_planted_subtype(samples, truth):
    centroids = pd.DataFrame(5.0, [f"GENE{i}" for i in range(3 * MARKERS)], list(SETS))
    centroids += np.eye(3).repeat(MARKERS, axis=0)
    for signatures in (SETS, centroids):
        table = ss.tl.score_programs(ss.tl.group_programs(samples), signatures)
        assert table["subtype"].tolist() == [f"type {program}" for program in truth]
        assert (table["margin"] > 1).all()


def test_scores_by_hand():
    programs = pd.DataFrame({"up": [1.0, 1, -1, -1], "neither": [1.0, -1, 1, -1]}, list("abcd"))
    with pytest.warns(UserWarning, match="Left out.*foreign"):
        table = ss.tl.score_programs(programs, {"ab": ["A", "b", "z"], "cd": ["c", "d"], "foreign": ["y", "z"]})
    assert table.loc["up"].tolist() == ["ab", 1, 2, 1, -1]
    assert pd.isna(table.loc["neither", "subtype"])
    with pytest.raises(ValueError, match="names like a, b"):
        ss.tl.score_programs(programs, {"foreign": ["y", "z"]})


def test_figures_show_the_results_and_keep_names_as_text(samples):
    groups = ss.tl.group_programs(samples)
    heat = ss.pl.program_correlation(groups)
    np.testing.assert_allclose(heat.axes[2].images[0].get_array(), groups.correlation.iloc[groups.order, groups.order])
    heat.savefig(svg := StringIO(), format="svg")
    assert ">$x$:1<" in svg.getvalue()
    labels = [label.get_text() for label in ss.pl.program_genes(groups, 2).axes[1].get_yticklabels()]
    assert labels == groups.genes.groupby("group").head(2)["gene"].tolist()
    islands = ss.pl.program_replicates(samples["=A1"]).axes[0].collections
    assert [len(island.get_offsets()) for island in islands] == [6, 6, 6, 0]

    cells = mixtures()
    table = ss.tl.programs(cells, max_k=4, n_replicates=6, n_starts=1)
    for axes, column in zip(ss.pl.program_curves(cells).axes, ["reproducibility", "silhouette", "error"], strict=True):
        np.testing.assert_array_equal(axes.lines[0].get_ydata(), table[column])
    ss.tl.nmf(cells, 3)
    with pytest.raises(ValueError, match="single fit"):
        ss.pl.program_curves(cells, "X_nmf")
