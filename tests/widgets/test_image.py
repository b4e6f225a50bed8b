import numpy as np
import pytest
import tifffile
from made_up import striped
from qtpy.QtWidgets import QFileDialog

import napari_subspot as ss
from napari_subspot.data import pyramids
from napari_subspot.data.mosaics import mosaics_of
from napari_subspot.data.sections import sections_of

RED = [255, 0, 0]


@pytest.fixture
def dock(window, tmp_path, monkeypatch):
    """A section without an image, and a mirrored TIFF in which the place of spot 9 is red."""
    monkeypatch.setattr(pyramids, "OVERVIEW_SIDE", 400)
    adata = striped(8)
    adata.obsm["spatial"] = adata.obsm["spatial"].round() + 150
    ss.write(adata, tmp_path / "a.h5ad")
    pixels = np.full((1000, 1200, 3), 200, np.uint8)
    x, y = adata.obsm["spatial"][9].astype(int)
    pixels[y - 20 : y + 20, x - 20 : x + 20] = RED
    tifffile.imwrite(tmp_path / "a.tif", pixels[:, ::-1], tile=(256, 256))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "a.tif"), ""))
    window.open(tmp_path / "a.h5ad")
    return window.dock("Image")


def red_spots(window):
    layer = window.viewer.layers["a"]
    places = np.rint([layer.world_to_data(point) for point in window.world(window.adata.obsm["spatial"])]).astype(int)
    pixels = np.pad(np.asarray(layer.data[0]), ((0, 500), (0, 500), (0, 0)))
    return np.flatnonzero((pixels[*places.T] == RED).all(axis=1)).tolist()


def test_attach_flip_save_and_detach(window, dock, tmp_path):
    assert "no image" in dock.run_bar.status.text()
    assert not dock.turn.native.isEnabled()
    dock.run_bar.button.click()
    window.settle()
    assert window.viewer.layers[0].multiscale
    assert window.viewer.layers["Clusters"].opacity < 1
    assert red_spots(window) != [9]

    dock.buttons["Flip ↕"].click()
    for _ in range(2):
        dock.buttons["Turn 90°"].click()
    assert red_spots(window) == [9]
    dock.shift_x.value = 100
    assert red_spots(window) == [10]

    ss.write(window.adata, tmp_path / "b.h5ad")
    saved = sections_of(ss.read(tmp_path / "b.h5ad"))[0]
    assert saved.image.pixels[*saved.image.to_pixels(saved.xy[10]).astype(int)].tolist() == RED

    dock.detach.click()
    window.settle()
    assert not window.viewer.layers["a"].rgb
    assert window.shown == ["Clusters"]


def test_subspots_made_earlier_follow_the_image(window, dock):
    window.dock("Enhance").start()
    window.settle()
    window.dock("Image").run_bar.button.click()
    window.settle()
    dock.buttons["Flip ↔"].click()
    section = mosaics_of(window.workspace.study.subspots)[0].section
    assert section.image.pixels[*section.image.to_pixels(section.xy[9]).astype(int)].tolist() == RED


def test_tables_can_be_dropped(window, tmp_path):
    adata = striped(8, hexagonal=False)
    adata.obs_names = [f"{column}x{row}" for row, column in adata.obs[["array_row", "array_col"]].to_numpy()]
    adata.to_df().to_csv(tmp_path / "A1.tsv.gz", sep="\t")
    window.open(tmp_path / "A1.tsv.gz")
    assert [layer.name for layer in window.viewer.layers][:2] == ["A1", "Clusters"]


def test_a_misfit_is_named_until_it_is_put_right(window, dock):
    dock.run_bar.button.click()
    window.settle()
    window.workspace.display.show("spatial_cluster", "tissue")
    dock.scale.value = 0.1
    assert "outside the image" in dock.misfit.text()
    assert sum(getattr(layer, "rgb", False) for layer in window.viewer.layers) == 1
    dock.buttons["Fit around spots"].click()
    assert dock.misfit.text() == ""
    dock.buttons["Reset"].click()
    assert dock.scale.value == 1
