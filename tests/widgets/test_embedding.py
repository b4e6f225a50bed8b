import anndata
import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt

import napari_subspot as ss

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def dock(window):
    window.open()
    return window.dock("Embedding")


def on_screen(scatter, xy):
    return QPoint(*scatter.places_of(xy).round().astype(int))


def test_a_click_paints_the_script_s_pseudotime_and_the_sliders_are_live(window, dock, sample):
    dock.from_click.click()
    window.workspace.pointer.on_rows(np.array([window.adata.obs_names.get_loc(sample.obs_names[5])]))
    for bandwidth, t in [(2.0, 1.0), (0.8, 1.0), (0.8, 9.0)]:
        dock.bandwidth.value, dock.t.value = bandwidth, t
    window.settle()
    dock.t.value = 4
    window.settle()
    ss.tl.diffusion_map(sample, bandwidth=0.8, t=4)
    ss.tl.pseudotime(sample, 5)
    on = window.adata.obs["in_tissue"] == 1
    np.testing.assert_array_equal(dock.scatter.plane.xy[on], sample.obsm["X_diffusion"][:, :2])
    np.testing.assert_allclose(window.drawn("Pseudotime", sample.obsm["spatial"]), sample.obs["pseudotime_rank"])
    dock.by_rank.click()
    np.testing.assert_allclose(window.drawn("Pseudotime", sample.obsm["spatial"]), sample.obs["pseudotime"])

    dock.gene.chosen.emit("band1")
    window.settle()
    assert dock.scatter.plane.labels == ("Pseudotime", "Band1")
    np.testing.assert_array_equal(dock.scatter.plane.xy[on, 1] > 0, sample[:, "Band1"].X.toarray()[:, 0] > 0)


def test_selection_is_linked_both_ways_and_can_be_the_root(window, dock):
    scatter, xy = dock.scatter, dock.scatter.plane.xy
    window.pixels_of(scatter)
    low, high = np.nanmin(xy, axis=0) - 0.05, np.nanmax(xy, axis=0) + 0.05
    cut = (low[0] + high[0]) / 2
    corners = [on_screen(scatter, corner) for corner in (low, (cut, low[1]), (cut, high[1]), (low[0], high[1]))]
    window.qtbot.mousePress(scatter, LEFT, pos=corners[0])
    for corner in corners[1:]:
        window.qtbot.mouseMove(scatter, corner)
    window.qtbot.mouseRelease(scatter, LEFT, pos=corners[-1])
    lit = np.array(window.drawn("Selection", window.adata.obsm["spatial"])) > 0
    assert lit.any()
    assert (lit != (xy[:, 0] < cut)).mean() < 0.01

    rows = np.flatnonzero(lit)[:30]
    window.workspace.select(rows)
    pixels = window.pixels_of(scatter)
    x, y = (scatter.places_of(xy[np.isfinite(xy[:, 0])]) * scatter.devicePixelRatioF()).astype(int).T
    solid = pixels[y, x, 3] > 200
    assert solid[np.searchsorted(np.flatnonzero(np.isfinite(xy[:, 0])), rows)].all()
    assert not solid[xy[np.isfinite(xy[:, 0]), 0] > cut].all()
    dock.from_selection.click()
    window.settle()
    assert list(window.adata.uns["pseudotime"]["params"]["root"]) == list(window.adata.obs_names[rows])


def test_an_embedding_feeds_the_clustering_and_a_gene_needs_a_root(window, dock):
    dock.gene.chosen.emit("Band1")
    assert "Choose where it starts" in window.messages[-1]
    dock.cluster.click()
    window.settle()
    assert window.adata.uns["spatial_cluster"]["params"]["use_rep"] == "X_diffusion"
    dock.from_cluster.activated.emit(2)
    window.settle()
    assert window.adata.obs.groupby("spatial_cluster", observed=True)["pseudotime"].mean().idxmin() == "2"


def test_labels_come_from_another_open_section_or_a_file(window, section, tmp_path):
    ss.write(section, tmp_path / "annotated.h5ad")
    ss.write(anndata.AnnData(section.X, section.obs[["truth"]], section.var), tmp_path / "cells.h5ad")
    truth = section.obs.pop("truth")
    ss.write(section, tmp_path / "new.h5ad")
    window.open(tmp_path / "annotated.h5ad")
    window.open(tmp_path / "new.h5ad")
    dock = window.dock("Embedding")
    dock.tabs.setCurrentWidget(panel := dock.references)
    for name in ("annotated", "cells.h5ad"):
        assert (panel.reference.currentText(), panel.labels.currentText()) == (name, "truth")
        dock.run_bar.button.click()
        window.settle()
        assert window.drawn("Transferred labels", section.obsm["spatial"]) == list(truth.cat.codes + 1)
        window.adata.obs.pop("transferred_label")
        panel.read(tmp_path / "cells.h5ad")
        window.settle()
    panel.read(tmp_path / "new.h5ad")
    window.settle()
    assert "no column of labels" in window.messages[-1]


def test_the_sections_of_one_study_are_embedded_jointly(window, section, tmp_path):
    pair = anndata.concat({"a": section, "b": section}, label="library_id", index_unique="-")
    ss.write(pair, tmp_path / "pair.h5ad")
    window.open(tmp_path / "pair.h5ad")
    dock = window.dock("Embedding")
    dock.references.embed.click()
    window.settle()
    ss.tl.joint_embedding(pair, "library_id")
    np.testing.assert_array_equal(dock.scatter.plane.xy, pair.obsm["X_joint"][:, :2])
