import numpy as np
import pandas as pd
import pytest
from made_up import AWKWARD_NAMES, striped

import napari_subspot as ss
from napari_subspot.data import records
from napari_subspot.data.joining import join_sections
from napari_subspot.data.sections import sections_of


def test_counts_follow_their_gene_wherever_they_were_kept():
    first, second = striped(6), striped(5, seed=1)
    other = second[:, ::-1][:, 10:].copy()
    other.layers["counts"], other.X = other.X, other.X.log1p()
    joined = join_sections({"b": first, "a": other})
    assert list(joined.var_names) == list(first.var_names[:50])
    np.testing.assert_array_equal(joined.X.toarray(), np.vstack([first.X.toarray(), second.X.toarray()])[:, :50])
    assert list(joined.obs_names[[0, 36]]) == ["spot0-b", "spot0-a"]
    assert [(s.name, len(s.rows)) for s in sections_of(joined)] == [("b", 36), ("a", 25)]


def test_ids_match_genes_that_were_renamed():
    first, second = striped(4), striped(4)
    first.var["gene_ids"] = second.var["gene_ids"] = [f"ENSG{i}" for i in range(60)]
    second.var_names = second.var_names[::-1]
    joined = join_sections({"a": first, "b": second})
    assert (joined.X[:16] != joined.X[16:]).nnz == 0


def test_our_results_are_left_behind_and_the_users_columns_kept():
    first, second = striped(8), striped(8, seed=1)
    for adata in (first, second):
        ss.tl.cluster(adata, 3)
    first.obs["note"], first.obs["in_tissue"] = True, "TRUE"
    first.uns["truth_colors"] = ["red", "green", "blue"]
    joined = join_sections({"a": first, "b": second})
    assert set(joined.obs) == {"array_row", "array_col", "truth", "note", "in_tissue", "library_id"}
    assert set(joined.obsm) == {"spatial", "features"}
    assert joined.uns["truth_colors"] == ["red", "green", "blue"]
    assert joined.obs["in_tissue"].all()
    assert "spatial_cluster" in first.obs


def test_the_users_decisions_outlive_the_fits_beside_them(tmp_path):
    first = striped(3)
    first.obs["left_out"], first.obs["domain"], first.obs["usage_dominant"] = np.arange(9) < 2, "cortex", "1"
    first.obs["usage_note"] = 1.0
    for key, tool in {"left_out": "pp.exclude", "domain": "tl.annotate", "X_usage": "tl.programs"}.items():
        records.store(first, key, tool, {}, "run", {})
    ss.write(join_sections({"a": first, "b": striped(3)}), tmp_path / "a.h5ad")
    obs = ss.read(tmp_path / "a.h5ad").obs
    assert set(obs) - set(striped(3).obs) == {"left_out", "domain_before_joining", "usage_note", "library_id"}
    assert list(obs.index[obs["left_out"].isin([True])]) == ["spot0-a", "spot1-a"]


def test_no_tool_s_result_is_joined(slide):
    ss.tl.cluster(fitted := slide.copy(), 3)
    ss.pp.quality(fitted)
    ss.pp.denoise(fitted, "cellsweep", labels_key="spatial_cluster")
    ss.tl.annotate(fitted, {"1": "cortex"})
    ss.tl.nmf(fitted, 2)
    ss.tl.programs(fitted, 2, n_replicates=4)
    ss.tl.diffusion_map(fitted)
    ss.tl.pseudotime(fitted, "1", cluster_key="spatial_cluster")
    ss.tl.joint_embedding(fitted, "true_outlier", force=True)
    ss.tl.transfer_labels(fitted, slide, "true_domain")
    for adata in (fitted, slide):
        adata.obs["spatial_cluster_label"] = "the user's"
    joined, plain = (join_sections({"a": adata, "b": adata}) for adata in (fitted, slide))
    assert set(joined.obs) == {*plain.obs, "spatial_domain_before_joining"}
    for slot in ("var", "obsm", "layers", "obsp"):
        assert set(getattr(joined, slot)) == set(getattr(plain, slot))


def test_awkward_names_keep_their_images_through_a_save(tmp_path):
    parts = {name: striped(3) for name in AWKWARD_NAMES}
    for shade, adata in enumerate(parts.values()):
        pixels = np.full((30, 30, 3), shade, np.uint8)
        adata.uns["spatial"] = {"x": {"images": {"hires": pixels}, "scalefactors": {"tissue_hires_scalef": 0.1}}}
    ss.write(join_sections(parts), tmp_path / "a.h5ad")
    shades = {s.name: s.image.pixels.max() for s in sections_of(ss.read(tmp_path / "a.h5ad"))}
    assert shades == {name: shade for shade, name in enumerate(AWKWARD_NAMES)}


def test_sections_within_an_input_stay_apart():
    joined = join_sections({"pair": join_sections({"a": striped(3), "b": striped(3)}), "c": striped(3)})
    assert [section.name for section in sections_of(joined)] == ["pair a", "pair b", "c"]


def test_what_cannot_be_joined_is_named():
    other = striped(3)
    other.var_names = other.var_names.str.replace("Gene", "ENSG")
    with pytest.raises(ValueError, match=r"share no gene.*ENSG0"):
        join_sections({"a": striped(3), "b": other})
    other = striped(3)
    other.obs, other.obsm = pd.DataFrame(index=other.obs_names), {}
    with pytest.raises(ValueError, match="b has no positions"):
        join_sections({"a": striped(3), "b": other})


def test_a_list_of_paths_is_joined(folder):
    joined = ss.read([folder, folder])
    assert list(joined.uns["spatial"]) == ["my séction", "my séction-2"]
    assert joined.obs_names.is_unique
    assert list(joined.obs["library_id"].value_counts()) == [1425, 1425]
