import gc
import threading
import weakref

from random_use import RandomUser

import napari_subspot as ss


def test_random_use_ends_with_the_script_s_result_and_leaves_nothing_behind(window, tmp_path, caplog):
    window.open()
    ss.write(ss.datasets.simulate(24, 24, n_genes=400, rng=1), tmp_path / "second.h5ad")
    window.open(tmp_path / "second.h5ad")
    layers, user = weakref.WeakSet(), RandomUser(window.viewer, seed=3)
    window.viewer.layers.events.inserted.connect(lambda event: layers.add(event.value))

    for _ in range(150):
        user.next_action()[1]()
        user.pause()
        if window.viewer.canvas.grid.enabled:
            assert len(window.viewer.window._qt_viewer.canvas.grid_cameras) >= len(window.shown)

    assert user.spots_unlike_the_script() == 0
    assert not [record for record in caplog.records if record.name == "napari_subspot"]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("subspot")]
    gc.collect()
    assert set(layers) <= set(window.viewer.layers), "a removed layer is still held"
    for study in window.workspace.studies:
        study.unsaved = False
