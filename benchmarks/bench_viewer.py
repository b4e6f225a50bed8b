"""How long a user waits in a real window. Needs a display."""

import tempfile
import time
from pathlib import Path

import napari
import numpy as np
from measure import report, section
from window import answer, settle, wait

import napari_subspot as ss
from napari_subspot.widgets.docking import open_dock
from napari_subspot.workspace.workspace import Workspace


def gene_wait(name):
    """Until the layer holds the gene. Drawing it is then the graphics card's time."""
    genes.search.setText(name)
    genes.start()
    took = wait(lambda: workspace.display.pictures[-1].name.split(",")[0] == name)
    start = time.perf_counter()
    wait(lambda: time.perf_counter() > start + 0.3)
    return took


with tempfile.TemporaryDirectory() as folder:
    adata = section()
    ss.write(adata, path := Path(folder) / "section.h5ad")
    ss.tl.cluster(adata, 3)
    viewer = napari.Viewer()
    start = time.perf_counter()
    viewer.open(path, plugin="napari-subspot")
    clusters, workspace = open_dock(viewer, "Clusters"), Workspace.of(viewer)
    settle(viewer)
    report("from the file to a settled map", time.perf_counter() - start, "s")

moves = [
    (clusters.delta, 0.5),
    (clusters.q, 4),
    (clusters.delta, 4),
    (clusters.q, 9),
    (clusters.nu, 20),
    (clusters.q, 7),
]
report("from a control to a new map, median", 1e3 * np.median([answer(viewer, *move) for move in moves]), "ms")
open_dock(viewer, "Enhance").start()
report("from Enhance to settled subspots", settle(viewer), "s")
genes = open_dock(viewer, "Genes")
settle(viewer)
names = iter(adata.var_names[np.argsort(-np.ravel(adata.X.sum(axis=0)))[::40]])
for versions in (["Raw"], ["Enhanced"], ["Raw", "Enhanced"]):
    genes.part.versions = versions
    waits = [gene_wait(next(names)) for _ in range(9)]
    report(f"a typed gene, {' and '.join(versions).lower()}, median", 1e3 * np.median(waits[1:]), "ms")
viewer.close()
