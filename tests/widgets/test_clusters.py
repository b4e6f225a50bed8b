import threading

import numpy as np
import pytest
from matplotlib.colors import to_rgba_array
from npe2 import PluginManifest

import napari_subspot as ss

KEY = "spatial_cluster"


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("subspot")]


def test_the_manifest_is_valid_and_its_commands_exist():
    PluginManifest.from_distribution("napari-subspot").validate_imports()


def test_the_sample_clusters_without_a_click(window):
    window.viewer.open_sample("napari-subspot", "simulated_section")
    window.qtbot.waitUntil(lambda: "Weights" in window.viewer.layers, timeout=120_000)
    assert window.viewer.layers["Clusters"].metadata["adata"].obs[KEY].nunique() == 7
    assert window.viewer.canvas.overlays.scale_bar.visible
    assert window.messages == []


def test_what_settles_is_what_the_script_gives_on_the_right_pixels(window, sample):
    dock = window.open()
    for delta in np.linspace(0.5, 4, 9):
        dock.delta.value = delta
        window.qtbot.wait(15)
    dock.q.value, dock.nu.value, dock.delta.value = 5, 10, 1.3
    window.settle()

    ss.tl.cluster(sample, 5, delta=1.3, nu=10)
    assert window.adata.obs[KEY].dropna().equals(sample.obs[KEY])
    xy = sample.obsm["spatial"]
    assert window.drawn("Clusters", xy) == list(sample.obs[KEY].astype(int))
    image = window.viewer.layers[0]
    scale = sample.uns["spatial"]["simulated_section"]["scalefactors"]["tissue_hires_scalef"]
    np.testing.assert_allclose(image.data_to_world(xy[0, ::-1] * scale), window.world(xy[0]), atol=1e-3)
    assert np.linalg.norm(np.subtract(*window.world(xy[:2]))) == pytest.approx(100, abs=1)
    colours = window.viewer.layers["Clusters"].colormap.map(np.arange(1, 6, dtype=np.uint8))
    np.testing.assert_allclose(colours, to_rgba_array(window.adata.uns[f"{KEY}_colors"]), atol=0.01)

    dock.show_buttons.buttons["Weights"].click()
    assert window.shown == ["Weights"]
    np.testing.assert_allclose(window.drawn("Weights", xy), sample.obs[f"{KEY}_weight"])
    window.viewer.cursor.position = tuple(window.world(xy[700]))
    spot = sample.obs.iloc[700]
    assert dock.view.hover.text() == (
        f"{spot.name}\nCluster {spot[KEY]} · Weight {spot[f'{KEY}_weight']:.3g} · Depth {sample.X[700].sum():,.0f}"
    )


def test_outlines_and_opacity(window):
    dock = window.open()
    layer = window.viewer.layers["Clusters"]
    filled = layer.data.copy()
    dock.view.outlines.click()
    assert 0.05 < (layer.data > 0).sum() / (filled > 0).sum() < 0.5
    dock.view.outlines.click()
    np.testing.assert_array_equal(layer.data, filled)
    dock.view.opacity.setValue(30)
    assert layer.opacity == 0.3


def test_stop_leaves_the_last_finished_map(window):
    dock = window.open()
    before = window.viewer.layers["Clusters"].data.copy()
    dock.part.request(q=3, n_sweeps=10**6)
    window.qtbot.waitUntil(lambda: window.viewer.layers["Clusters"].data.max() == 3)
    assert dock.run_bar.button.text() == "Stop"
    dock.run_bar.button.click()
    window.settle()
    np.testing.assert_array_equal(window.viewer.layers["Clusters"].data, before)
    assert "q = 7" in dock.run_bar.status.text()


@pytest.mark.parametrize("closing", ["dock", "window", "image"])
def test_closing_stops_the_work(window, closing):
    dock = window.open()
    adata = window.adata
    dock.part.request(q=3, n_sweeps=10**6)
    assert our_threads()
    if closing == "dock":
        window.viewer.window.remove_dock_widget(dock)
    elif closing == "window":
        window.viewer.close()
    else:
        window.viewer.layers.pop(0)
    window.qtbot.waitUntil(lambda: not our_threads())
    assert adata.uns[KEY]["params"]["q"] == 7


def test_an_error_arrives_as_one_notification(window, section, tmp_path):
    section.X = -section.X
    ss.write(section, tmp_path / "scaled.h5ad")
    window.open(tmp_path / "scaled.h5ad")
    assert len(window.messages) == 1
    assert "negative values" in window.messages[0]


def test_a_saved_result_is_shown_and_not_redone(window, section, tmp_path):
    ss.tl.cluster(section, 3, delta=7.25, nu=np.inf, init="truth")
    ss.write(section, tmp_path / "saved.h5ad")
    dock = window.open(tmp_path / "saved.h5ad")
    assert (dock.q.value, dock.delta.value, dock.nu.enabled) == (3, 7.25, False)
    assert window.adata.uns[KEY]["params"]["init"] == "truth"
    assert window.drawn("Clusters", section.obsm["spatial"]) == list(section.obs[KEY].astype(int))


def test_each_section_keeps_its_result_and_a_deleted_layer_returns(window, section, tmp_path):
    dock = window.open()
    first = window.workspace.study
    ss.write(section, tmp_path / "second.h5ad")
    window.open(tmp_path / "second.h5ad")
    dock.q.value = 3
    window.workspace.switch(first)
    window.settle()
    assert dock.q.value == 7
    assert [layer.name for layer in window.viewer.layers if layer.visible] == [
        "simulated_section",
        "Clusters",
    ]
    window.viewer.layers.remove("Clusters")
    dock.q.value = 4
    window.settle()
    assert window.viewer.layers["Clusters"].data.max() == 4
    assert [message for message in window.messages if "units" in message] == []


def test_weights_keep_their_log_scale_until_the_user_changes_it(window):
    dock = window.open()
    dock.show_buttons.buttons["Weights"].click()
    window.settle()
    assert list(dock.view.legend.maps[0].ticks().round(6)) == [0.25, 0.5, 1, 2, 4]
    assert window.workspace.display.pictures[0].view.limits is None

    window.viewer.layers["Weights"].contrast_limits = 0.5, 2
    assert window.workspace.display.pictures[0].view.limits == (0.5, 2)
