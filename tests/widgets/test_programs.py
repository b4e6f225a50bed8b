import numpy as np
import pytest
from made_up import striped

import napari_subspot as ss
from napari_subspot.data import records
from napari_subspot.widgets.plots import FigureWindow


def choose(window, box, text):
    index = next(i for i in range(box.count()) if box.itemText(i).startswith(text))
    box.setCurrentIndex(index)
    box.activated.emit(index)
    window.settle()


def run(window, dock, k=3):
    dock.k.value, dock.n_replicates.value = k, 6
    dock.run_bar.button.click()
    window.settle()


@pytest.fixture
def dock(window, section, tmp_path):
    section.layers["cleaned"] = section.X[:, ::-1]
    ss.write(section, tmp_path / "first.h5ad")
    window.open(tmp_path / "first.h5ad")
    return window.dock("Programs")


def test_the_screen_shows_the_script_s_programs(window, dock, section):
    assert dock.run_bar.status.text().startswith("Press Run")
    choose(window, dock.layer, "cleaned")
    run(window, dock)
    ss.tl.programs(section, 3, n_replicates=6, layer="cleaned")
    xy, usages = section.obsm["spatial"], section.obsm["X_programs"]
    assert window.drawn("Dominant program", xy) == list(usages.argmax(axis=1) + 1)

    choose(window, dock.shown, "2:")
    np.testing.assert_allclose(window.drawn("Program 2", xy), usages[:, 1])
    dock.genes.selectRow(0)
    window.settle()
    gene = section.var_names[section.varm["programs_scores"][:, 1].argmax()]
    assert window.shown == ["Program 2", f"{gene}, cleaned"]

    dock.subspots.click()
    window.settle()
    subspots = window.workspace.study.subspots
    expected = ss.tl.enhance_proportions(subspots, window.adata, "X_programs")["2"]
    np.testing.assert_allclose(window.drawn("Program 2, predicted", subspots.obsm["spatial"]), expected, atol=1e-6)

    dock.cluster.click()
    window.settle()
    assert window.adata.uns["spatial_cluster"]["params"]["use_rep"] == "X_programs"

    records.store(window.adata, "cleaned", "pp.denoise", {}, "another", {})
    window.workspace.results_changed.emit()
    assert dock.run_bar.status.text().startswith("Stale")


def test_stop_leaves_nothing_and_auto_chooses_k(window, dock):
    dock.choose_k.click()
    dock.run_bar.button.click()
    assert dock.run_bar.button.text() == "Stop"
    dock.run_bar.button.click()
    window.settle()
    assert "X_programs" not in window.adata.obsm
    dock.max_k.value = 4
    run(window, dock)
    assert dock.run_bar.status.text().startswith("3 programs")
    choose(window, dock.figures, "Choice of k")
    assert dock.findChild(FigureWindow).figure().axes[0].lines[0].get_xdata().tolist() == [2, 3, 4]


def test_painted_spots_share_their_usages(window, dock):
    choose(window, dock.method, "One fit")
    choose(window, dock.labels, "Painted")
    run(window, dock)
    assert "No spot is painted" in window.messages[-1]
    for label, rows in ((1, np.arange(10)), (3, np.arange(240, 250))):
        dock.paint_label.setValue(label)
        if not dock.brush.isChecked():
            dock.brush.click()
        window.workspace.pointer.on_rows(rows)
    assert window.drawn("Painted labels", window.adata.obsm["spatial"][[0, 100, 245]]) == [1, 0, 3]
    run(window, dock)
    assert len(np.unique(window.adata.obsm["X_nmf"], axis=0)) == window.adata.n_obs - 18
    assert window.workspace.pointer.mode is None
    dock.clear.click()
    assert window.adata.obs["program_labels"].isna().all()


def test_saved_programs_reopen_and_are_compared_with_an_open_section(window, dock, tmp_path):
    run(window, dock)
    second = striped()
    ss.tl.programs(second, 3, recipe="couturier", n_replicates=6)
    ss.write(second, tmp_path / "second.h5ad")
    window.open(tmp_path / "second.h5ad")
    dock = window.dock("Programs")
    assert dock.method.currentText() == "Consensus (Couturier)"
    choose(window, dock.figures, "Correlation across")
    labels = [label.get_text() for label in dock.findChild(FigureWindow).figure().axes[2].get_yticklabels()]
    assert sorted(labels) == [f"{name}:{program}" for name in ("first", "second") for program in "123"]
