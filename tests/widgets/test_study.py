"""A whole study in a real window, with the mouse."""

import html
import runpy

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from made_up import AWKWARD_NAMES, ari, striped
from matplotlib.image import imread
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QFileDialog, QMessageBox

import napari_subspot as ss
from napari_subspot.widgets import guard
from napari_subspot.widgets.plots import FigureWindow

KEY, DOMAIN = "spatial_cluster", "spatial_domain"
SQUARE = np.array([[2000, 2000], [2900, 2000], [2900, 2900], [2000, 2900], [2000, 2000]])


@pytest.fixture
def save_as(monkeypatch, tmp_path, window):
    def click(button, name):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), ""))
        button.click()
        window.settle()
        return tmp_path / name

    return click


def in_square(adata):
    return ((adata.obsm["spatial"] > 2000) & (adata.obsm["spatial"] < 2900)).all(axis=1)


def rename(window, dock, row, name):
    dock.domains.item(row).setText(name)
    window.settle()


def test_from_quality_to_a_script_that_repeats_it(window, save_as, tmp_path, monkeypatch):
    clusters = window.open()
    quality = window.dock("Quality")
    next(iter(quality.thresholds.values())).value = 700
    quality.lassos[0].click()
    window.drag(SQUARE)
    window.settle()
    adata = window.adata
    on_tissue = adata.obs["in_tissue"] == 1
    assert adata.obs[KEY].notna().equals(on_tissue & ~in_square(adata) & (adata.X.sum(axis=1).A1 >= 700))

    denoise = window.dock("Denoise")
    denoise.run_bar.button.click()
    window.settle()
    denoise.cluster_on.click()
    window.settle()
    assert adata.uns["X_reduced"]["params"]["layer"] == "denoised"

    clusters.choose_q.run.click()
    window.settle()
    clusters.choose_q.plot.clicked.emit(5.8, 0)
    window.settle()
    assert adata.obs[KEY].nunique() == 6

    annotate = window.dock("Annotate")
    for number, name in enumerate(AWKWARD_NAMES[:5], 1):
        annotate.domains.choose(str(number))
        rename(window, annotate, annotate.domains.currentRow(), name)
    annotate.domains.choose("$x$")
    annotate.lasso.click()
    window.drag(SQUARE + 1500)
    painted = adata.obs[f"{DOMAIN}_painted"].notna().sum()
    assert painted > 30
    annotate.undo.click()
    assert adata.obs[f"{DOMAIN}_painted"].isna().all()
    annotate.redo.click()
    annotate.effect.setCurrentIndex(1)
    annotate.brush.click()
    annotate.domains.choose("=A1")
    window.drag(np.array([[1300, 3000], [1300, 3600]]))
    window.settle()
    assert adata.uns[KEY]["params"]["pins"] == f"{DOMAIN}_pinned"
    assert adata.obs[f"{DOMAIN}_painted"].notna().sum() == painted
    assert window.drawn("Clusters", adata.obsm["spatial"][on_tissue]) == list(
        adata.obs[DOMAIN].cat.codes[on_tissue] + 1
    )

    export = window.dock("Export")
    export.add.click()
    markers = window.dock("Markers")
    markers.run_bar.button.click()
    window.settle()
    markers.table.selectRow(0)
    window.settle()
    assert window.shown == [markers.table.frame["names"].iloc[0]]
    markers.figures[0].click()
    window.settle()
    markers.findChild(FigureWindow).close()
    window.dock("Genes").versions["Enhanced"].click()
    window.settle()
    export.add.click()
    export.dpi.value = 100

    figure = imread(save_as(export.run_bar.button, "made.png"))
    assert figure.shape[1] == pytest.approx(180 / 25.4 * 100, abs=1)
    svg = html.unescape(save_as(export.run_bar.button, "made.svg").read_text("utf-8"))
    assert all(f">{name}</text>" in svg for name in adata.obs[DOMAIN].cat.categories)
    export.copy.click()
    window.settle()
    assert QGuiApplication.clipboard().image().width() == figure.shape[1]
    export.methods.click()
    assert "q = 6" in QGuiApplication.clipboard().text()

    labels, script = save_as(export.labels, "made.csv"), save_as(export.script, "repeat.py")
    monkeypatch.chdir(tmp_path)
    again = runpy.run_path(str(script))["adata"]
    assert again.obs[KEY].equals(adata.obs[KEY])
    assert (tmp_path / "labels.csv").read_bytes() == labels.read_bytes()
    np.testing.assert_array_equal(imread(tmp_path / "figure.png"), figure)

    export.view.opacity.setValue(45)
    saved = save_as(export.save, "saved.h5ad")
    assert ad.read_h5ad(saved).obs[DOMAIN].equals(adata.obs[DOMAIN])
    export.view.opacity.setValue(90)
    window.open(saved)
    assert window.adata is not adata
    pd.testing.assert_frame_equal(window.adata.obs, adata.obs)
    assert list(window.adata.uns[f"{DOMAIN}_colors"]) == adata.uns[f"{DOMAIN}_colors"]
    assert (clusters.q.value, export.dpi.value, export.panels.count()) == (6, 100, 3)
    assert window.viewer.layers["Clusters"].opacity == 0.45
    assert denoise.cluster_on.isChecked()
    assert not window.workspace.study.subspots_are_stale
    assert runpy.run_path(str(save_as(export.script, "second.py")))["adata"].obs[DOMAIN].equals(adata.obs[DOMAIN])


def test_a_gene_before_and_after_denoising(window, slide):
    window.open()
    dock = window.dock("Denoise")
    dock.run_bar.button.click()
    window.settle()
    ss.pp.denoise(slide)
    on_tissue_only = slide.obs["ambient_fraction"].where(slide.obs["in_tissue"] == 1)
    np.testing.assert_allclose(window.drawn("Contamination", slide.obsm["spatial"]), on_tissue_only)
    dock.genes.selectRow(0)
    window.settle()
    gene = dock.genes.frame["gene"][0]
    window.dock("Genes").versions["Removed"].click()
    window.settle()
    assert window.shown == [gene, f"{gene}, denoised", f"{gene}, removed"]
    tissue = slide[slide.obs["in_tissue"] == 1]
    raw, clean, removed = (np.array(window.drawn(name, tissue.obsm["spatial"])) for name in window.shown)
    counts = tissue.layers["denoised"].toarray()
    expected = np.log1p(counts[:, tissue.var_names.get_loc(gene)] / counts.sum(1) * np.median(counts.sum(1)))
    np.testing.assert_allclose(clean, expected, atol=1e-4)
    assert (removed <= raw + 1e-6).all()
    assert removed.mean() > 0


def test_the_current_view_and_any_column(window, save_as):
    clusters = window.open()
    clusters.column.activated.emit(clusters.column.findText("Components: 2"))
    window.settle()
    on_tissue = (window.adata.obs["in_tissue"] == 1).to_numpy()
    xy = window.adata.obsm["spatial"][on_tissue]
    np.testing.assert_allclose(window.drawn("Components 2", xy), window.adata.obsm["X_reduced"][on_tissue, 1])
    export = window.dock("Export")
    export.area.setCurrentIndex(1)
    export.area.activated.emit(1)
    window.viewer.scene.camera.zoom *= 4
    window.viewer.scene.camera.center = tuple(window.world(xy[700]))
    line = next(line for line in save_as(export.script, "a.py").read_text().splitlines() if "bounds=" in line)
    left, top, right, bottom = map(float, line.split("bounds=[")[1].split("]")[0].split(","))
    np.testing.assert_allclose([(left + right) / 2, (top + bottom) / 2], xy[700], atol=1)
    assert min(right - left, bottom - top) < 0.35 * np.ptp(xy, axis=0).max()


def test_a_figure_and_its_script_follow_napari_s_own_controls(window, save_as, tmp_path, monkeypatch):
    window.open()
    window.dock("Genes").part.show(["Band1"])
    window.settle()
    layer = window.viewer.layers["Band1"]
    layer.contrast_limits, layer.colormap, layer.opacity = (1, 2), "green", 1
    export = window.dock("Export")
    assert export.view.legend.maps[0].limits == (1, 2)
    monkeypatch.chdir(tmp_path)
    figure = runpy.run_path(str(save_as(export.script, "a.py")))["figure"]
    drawn = figure.axes[0].collections[0].get_facecolors()
    assert drawn[:, [0, 2]].max() == 0
    assert (drawn[:, 1].min(), drawn[:, 1].max(), drawn[:, 3].min()) == (0, 1, 1)


def test_tools_let_go_behind_another_tab_and_pins_undo_whole(window):
    clusters = window.open()
    clusters.q.value = 2
    window.settle()
    before = window.adata.obs[KEY].copy()
    annotate = window.dock("Annotate")
    annotate.brush.click()
    window.dock("Genes")
    assert window.workspace.pointer.mode is None

    rows = np.flatnonzero(before.notna())
    for place, name in enumerate("abc"):
        annotate.part.mark(rows[400 * place :][:10], name, pin=True)
    window.settle()
    assert clusters.q.value == 3
    annotate.undo.click()
    clusters.run_bar.button.click()
    with pytest.raises(ValueError, match="stale"):
        ss.export.script(window.adata, "anywhere")
    annotate.undo.click()
    annotate.undo.click()
    window.settle()
    assert window.adata.obs[KEY].equals(before)


def test_joined_sections_keep_exclusions_and_their_script_repeats_them(window, save_as, tmp_path, monkeypatch):
    for name in "ab":
        ss.write(striped(), tmp_path / f"{name}.h5ad")
        clusters = window.open(tmp_path / f"{name}.h5ad")
    window.dock("Quality").part.mark(np.arange(30), left_out=True)
    clusters.join.click()
    window.settle()
    clusters.q.value = 3
    window.settle()
    adata = window.adata
    assert list(np.flatnonzero(adata.obs[KEY].isna())) == list(range(256, 286))
    assert ari(adata.obs["truth"], adata.obs[KEY]) > 0.95
    second = adata.obs["library_id"] == "b"
    places = window.world(adata.obsm["spatial"][second], 1)
    drawn = [window.viewer.layers["Clusters"].get_value(place, world=True) for place in places]
    assert drawn == list(adata.obs[KEY].cat.codes[second] + 1)
    monkeypatch.chdir(tmp_path)
    assert runpy.run_path(str(save_as(window.dock("Export").script, "a.py")))["adata"].obs[KEY].equals(adata.obs[KEY])


@pytest.mark.parametrize("tool", ["programs", "cellsweep", "transfer", "subset"])
def test_scripts_repeat_other_tools(tool, tmp_path, monkeypatch):
    adata, view = ss.datasets.simulate(24, 24, n_genes=150), ss.pl.View(KEY)
    ss.write(adata, tmp_path / "a.h5ad")
    ss.tl.cluster(adata, 5)
    if tool == "programs":
        ss.tl.programs(adata, 3, n_replicates=5)
        view = ss.pl.View("programs_dominant")
    elif tool == "cellsweep":
        ss.pp.denoise(adata, "cellsweep")
        ss.pp.reduce(adata, layer="denoised")
        ss.tl.cluster(adata, 4)
    elif tool == "transfer":
        ss.tl.transfer_labels(adata, ss.datasets.simulate(24, 24, n_genes=150), "true_domain")
        view = ss.pl.View("transferred_label")
    else:
        adata = adata[adata.obs[KEY] != "1"].copy()
        ss.write(adata, tmp_path / "a.h5ad")
    monkeypatch.chdir(tmp_path)
    exec(ss.export.script(adata, "a.h5ad", views=[view]), again := {})
    assert again["adata"].obs[view.column].equals(adata.obs[view.column])


def test_unsaved_edits_are_not_lost_without_asking(window, monkeypatch, tmp_path):
    window.open()
    rename(window, window.dock("Annotate"), 0, "mine")
    monkeypatch.setattr(guard, "ask_to_save", lambda *_: QMessageBox.StandardButton.Cancel)
    window.viewer.window._qt_window.close()
    assert window.viewer.window._qt_window.isVisible()

    monkeypatch.setattr(guard, "ask_to_save", lambda *_: QMessageBox.StandardButton.Save)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "rescued"), ""))
    window.viewer.layers.pop(0)
    window.settle()
    assert "mine" in set(ss.read(tmp_path / "rescued.h5ad").obs[DOMAIN])
