import numpy as np
from qtpy.QtCore import Qt
from typer.testing import CliRunner

import napari_subspot as ss
from napari_subspot.cli import app

KEY = "spatial_cluster"


def type_genes(window, dock, text):
    dock.search.clear()
    window.qtbot.keyClicks(dock.search, text)
    window.qtbot.keyClick(dock.search, Qt.Key.Key_Return)
    window.settle()


def test_live_subspots_are_the_script_s_and_go_stale(window, sample):
    clusters = window.open()
    dock = window.dock("Enhance")
    dock.run_bar.button.click()
    dock.delta.value = 2.2
    window.settle()

    ss.tl.cluster(sample, 7)
    expected = ss.tl.enhance(sample, delta=2.2)
    assert window.shown == ["Subspots"]
    assert window.drawn("Subspots", expected.obsm["spatial"]) == list(expected.obs[KEY].astype(int))
    dock.levels.buttons["Both"].click()
    assert window.shown == ["Clusters", "Subspots"]

    clusters.q.value = 4
    window.settle()
    assert "Subspots (stale)" in window.viewer.layers
    assert dock.run_bar.status.text().startswith("Stale")
    clusters.q.value = 7
    window.settle()
    assert "Subspots" in window.viewer.layers


def test_a_gene_beside_its_prediction(window, sample):
    window.open()
    dock = window.dock("Genes")
    window.qtbot.keyClicks(dock.search, "bAND1")
    assert dock.search.suggestions.stringList() == ["Band1", "Band10", "Band11", "Band12"]
    dock.versions["Enhanced"].click()
    type_genes(window, dock, "band1")

    assert window.shown == ["Band1", "Band1, predicted"]
    counts = sample.X.toarray()
    logged = np.log1p(counts / counts.sum(1, keepdims=True) * np.median(counts.sum(1)))
    np.testing.assert_allclose(window.drawn("Band1", sample.obsm["spatial"]), logged[:, 24], atol=1e-5)
    subspots = window.workspace.study.subspots
    predicted = ss.tl.enhance_genes(subspots, window.adata, "Band1")["Band1"]
    np.testing.assert_allclose(window.drawn("Band1, predicted", subspots.obsm["spatial"]), predicted, atol=1e-5)

    layers, grid = window.viewer.layers, window.viewer.canvas.grid
    panels = [[layers[i].name for i in members] for _, members in grid.iter_viewboxes(layers)]
    assert panels == [["simulated_section", "Band1"], ["simulated_section [1]", "Band1, predicted"]]
    assert layers["Band1"].contrast_limits == layers["Band1, predicted"].contrast_limits
    assert [shown.limits for shown in dock.view.legend.maps] == [tuple(layers["Band1"].contrast_limits)]

    dock.versions["Enhanced"].click()
    type_genes(window, dock, "Rim1, core1")
    assert not grid.enabled
    np.testing.assert_allclose(
        window.drawn("Mean of Rim1, Core1", sample.obsm["spatial"]), logged[:, [0, 48]].mean(1), atol=1e-5
    )
    dock.blend.click()
    window.settle()
    colours = np.array(window.drawn("Rim1 + Core1", sample.obsm["spatial"]))
    np.testing.assert_array_equal(colours[:, :2] > 0, logged[:, [0, 48]] > 0)

    type_genes(window, dock, "Bnad1")
    assert "Did you mean Band1" in window.messages[-1]
    assert window.shown == ["Rim1 + Core1"]


def test_the_command_s_files_reopen_with_their_subspots(window, tmp_path):
    arguments = ["run", str(ss.datasets.sample_path()), "--out", str(tmp_path), "--gene", "band1"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert (tmp_path / "simulated_section.gene.Band1.png").exists()
    saved = ss.read(tmp_path / "simulated_section.subspots.h5ad")

    window.open(tmp_path / "simulated_section.subspots.h5ad")
    window.dock("Enhance").levels.buttons["Subspots"].click()
    assert window.drawn("Subspots", saved.obsm["spatial"]) == list(saved.obs[KEY].astype(int))


def test_every_panel_is_drawn_as_panels_come_and_go(window):
    window.open()
    window.dock("Denoise").start()
    window.settle()
    genes = window.dock("Genes").part
    for versions in (["Raw", "Denoised"], ["Raw", "Denoised", "Removed"], ["Removed"], ["Denoised", "Removed"]):
        genes.versions = versions
        genes.show(["Band1"])
        window.settle()
        pixels = window.viewer.screenshot(flash=False)[..., :3].astype(int)
        shape = window.viewer.canvas.grid.actual_shape(window.viewer.layers)
        panels = [
            panel for band in np.array_split(pixels, shape[0]) for panel in np.array_split(band, shape[1], axis=1)
        ]
        coloured = [(np.ptp(panel, axis=2) > 40).mean() > 0.1 for panel in panels]
        assert sum(coloured) == len(versions)
