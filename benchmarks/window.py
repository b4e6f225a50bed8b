"""What the benchmarks of a real window share."""

import time

from qtpy.QtTest import QTest

from napari_subspot.workspace.workspace import Workspace


def wait(done):
    """Seconds until `done()`, with the event loop running."""
    start = time.perf_counter()
    while not done():
        QTest.qWait(1)
    return time.perf_counter() - start


def settle(viewer):
    workspace = Workspace.of(viewer)
    return wait(lambda: workspace.study is not None and not workspace.jobs.busy)


def answer(viewer, control, value):
    """Seconds from setting a control to another map."""
    jobs, before = Workspace.of(viewer).jobs, viewer.layers["Clusters"].data[::5, ::5].copy()
    control.value = value
    took = wait(lambda: (viewer.layers["Clusters"].data[::5, ::5] != before).any() or not jobs.busy)
    settle(viewer)
    return took
