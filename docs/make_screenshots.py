"""Make the manual's pictures from the simulated sample: `make screenshots`."""

from pathlib import Path

import napari
from PIL import Image
from qtpy.QtTest import QTest

from napari_subspot.widgets.docking import open_dock
from napari_subspot.workspace.workspace import Workspace

FOLDER = Path(__file__).parent / "images"


def settle():
    QTest.qWait(200)
    while Workspace.of(viewer).jobs.busy:
        QTest.qWait(50)
    QTest.qWait(300)


def shrink(path):
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def shoot(name):
    settle()
    viewer.screenshot(FOLDER / f"{name}.png", canvas_only=False, flash=False)
    shrink(FOLDER / f"{name}.png")


def dock(name):
    opened = open_dock(viewer, name)
    settle()
    return opened


FOLDER.mkdir(exist_ok=True)
viewer = napari.Viewer()
viewer.window.resize(1366, 768)
viewer.open_sample("napari-subspot", "simulated_section")
clusters = dock("Clusters")
viewer.cursor.position = viewer.scene.camera.center[1:]
shoot("clusters")

denoise = dock("Denoise")
denoise.start()
settle()
denoise.part.compare("Lesion1")
shoot("denoise")

markers = dock("Markers")
markers.start()
settle()
markers.table.selectRow(0)
shoot("markers")

annotate = dock("Annotate")
best = markers.part.table.groupby("group", observed=True)["names"].first()
annotate.part.edit(names=best.str.rstrip("0123456789").to_dict())
annotate.domains.setCurrentRow(0)
viewer.theme = "light"
shoot("annotate")
viewer.theme = "dark"

export = dock("Export")
for shown in ("No map", "Clusters"):
    clusters.show_buttons.buttons[shown].click()
    export.add.click()
dock("Enhance").start()
settle()
export.add.click()
genes = dock("Genes")
genes.part.versions = ["Enhanced"]
genes.part.show(["Band1"])
settle()
export.add.click()
genes.versions["Raw"].click()
shoot("genes")

export.dpi.value = 120
export.part.save_figure(FOLDER / "figure.png")
settle()
Workspace.of(viewer).study.unsaved = False
viewer.close()
