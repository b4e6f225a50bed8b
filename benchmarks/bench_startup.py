"""Imports, the command, and the first map after a new install. Needs a display."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import report, seconds, section

import napari_subspot as ss

SUBSPOT = shutil.which("subspot", path=Path(sys.executable).parent)

# What napari does for a plugin as it starts.
DISCOVERY = """
import npe2, sys, time
start = time.perf_counter()
npe2.PluginManifest.from_distribution("napari-subspot")
print(time.perf_counter() - start)
"""

# `subspot view`, with a timer that notes the first map and the longest gap before it, while the user zooms.
FIRST_MAP = """
import sys, time, napari
from qtpy.QtCore import QTimer
from napari_subspot.cli import main

def run(run=napari.run):
    viewer, ticks, timer = napari.current_viewer(), [time.time()], QTimer()

    def tick():
        if "Clusters" in viewer.layers:
            print(ticks[0], time.time(), max(later - earlier for earlier, later in zip(ticks[1:], ticks[2:])))
            timer.stop()
            viewer.close()
        else:
            viewer.scene.camera.zoom *= 1 if len(ticks) % 20 else 1.01
            ticks.append(time.time())

    timer.timeout.connect(tick)
    timer.start(10)
    run()

napari.run = run
sys.argv.insert(1, "view")
main()
"""


def output_of(*command, **variables):
    return subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=True, text=True).stdout


for module in ("anndata", "napari_subspot"):
    report(f"import {module}", seconds(lambda module=module: output_of(sys.executable, "-c", f"import {module}")), "s")
report("subspot --help", seconds(lambda: output_of(SUBSPOT, "--help")), "s")
report("added to napari's start", float(output_of(sys.executable, "-c", DISCOVERY)), "s")

with tempfile.TemporaryDirectory() as folder:
    ss.write(section(raw=True), path := Path(folder) / "section.h5ad")
    for when in ("new install", "later"):
        start = time.time()
        found = output_of(sys.executable, "-c", FIRST_MAP, path, NUMBA_CACHE_DIR=f"{folder}/viewer")
        window, first_map, gap = map(float, found.split()[-3:])
        report(f"subspot view, {when}: the image", window - start, "s")
        report("  the first map", first_map - start, "s")
        report("  the longest wait for the window between the two, while zooming", gap, "s")
        command = SUBSPOT, "run", path, "-q", "7", "--out", Path(folder) / when
        took = seconds(lambda command=command: output_of(*command, NUMBA_CACHE_DIR=f"{folder}/command"), 1)
        report(f"subspot run, {when}", took, "s")
