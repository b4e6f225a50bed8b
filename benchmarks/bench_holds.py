"""A thousand random actions on two Visium sections: how long each holds the window, and whether memory stays flat."""

import gc
import sys
import tempfile
import threading
import time
from collections import defaultdict
from functools import wraps
from pathlib import Path

import napari
import numpy as np
import psutil
from measure import allocated_gib, report, section
from napari._vispy import canvas
from window import settle

import napari_subspot as ss
from napari_subspot.workspace import painting, panels
from napari_subspot.workspace.workspace import Workspace

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from random_use import RandomUser

N_ACTIONS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000

holds, naparis_holds = defaultdict(list), []
in_napari = False


def set_apart(owner, name):
    """napari's own making or removal of a layer is counted on its own."""
    original = getattr(owner, name)

    @wraps(original)
    def timed(*arguments, **options):
        global in_napari
        outer, in_napari, start = in_napari, True, time.perf_counter()
        try:
            return original(*arguments, **options)
        finally:
            if not (in_napari := outer):
                naparis_holds.append(time.perf_counter() - start)

    setattr(owner, name, timed)


def hold(name, call):
    start, earlier = time.perf_counter(), len(naparis_holds)
    result = call()
    holds[name].append(time.perf_counter() - start - sum(naparis_holds[earlier:]))
    return result


def report_memory(when):
    """With the same layers each time."""
    for study in user.workspace.studies:
        user.workspace.switch(study)
        user.settle()
    gc.collect()
    resident = psutil.Process().memory_info().rss / 2**30
    report(f"memory {when}: {resident:.2f} GiB resident, of which allocated", allocated_gib(), "GiB")


for owner, name in [
    (napari.components.LayerList, "insert"),
    (napari.components.LayerList, "__delitem__"),
    (canvas.VispyCanvas, "_clean_and_update_scenegraph"),
    (canvas, "create_vispy_overlay"),
    (painting, "new_layer"),
    (panels, "_copy_of"),
]:
    set_apart(owner, name)
poll = Workspace.poll
Workspace.poll = lambda workspace: hold("show a frame or a result", lambda: poll(workspace))

with tempfile.TemporaryDirectory() as folder:
    viewer = napari.Viewer()
    for name, adata in (("first", section(raw=True)), ("second", ss.datasets.simulate(78, 64, n_genes=5000, rng=1))):
        ss.write(adata, path := Path(folder) / f"{name}.h5ad")
        viewer.open(path, plugin="napari-subspot")
        settle(viewer)
    user = RandomUser(viewer)
    # Each section keeps what its genes, subspots and denoised counts need, from their first use on.
    for study in user.workspace.studies:
        user.workspace.switch(study)
        for action in (
            user.run_or_stop,
            user.enhance,
            user.denoise,
            user.find_markers,
            user.map_diffusion,
            *[user.type_genes] * 6,
        ):
            user.settle()
            action()()
        user.settle()
    report_memory("once every tool has been used")
    for done in range(1, N_ACTIONS + 1):
        hold(*hold("open a dock", user.next_action))
        user.pause()
        if done % 200 == 0:
            report_memory(f"after {done} actions")
    report("spots that differ from the script", user.spots_unlike_the_script())

report("threads of ours left", sum(thread.name.startswith("subspot") for thread in threading.enumerate()))
for name, times in sorted(
    (holds | {"napari's own work on one layer": naparis_holds}).items(), key=lambda i: -max(i[1])
):
    over = sum(took > 0.1 for took in times)
    report(
        f"{name}: median {1e3 * np.median(times):.0f} ms, {over} of {len(times)} over 100; longest",
        1e3 * max(times),
        "ms",
    )
for study in user.workspace.studies:
    study.unsaved = False
viewer.close()
