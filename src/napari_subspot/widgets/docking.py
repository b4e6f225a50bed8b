"""Opening our docks in napari's window."""

import gc
import os
import sys
from typing import Any

import napari
from qtpy.QtCore import QObject, Qt, QTimer
from qtpy.QtWidgets import QTabBar

PLUGIN = "napari-subspot"

_spared = False


def open_dock(viewer: Any, name: str) -> Any:
    """Open it as a tab beside our other docks, or bring it to the front, and return its widget."""
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)
    dock.show()
    dock.raise_()
    # With many docks, names that scroll read better than names cut to three letters.
    for tabs in dock.parentWidget().findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
        tabs.setElideMode(Qt.TextElideMode.ElideNone)
        tabs.setUsesScrollButtons(True)
    return widget


def open_first_dock_soon() -> None:
    """A reader cannot open a dock itself, since its layers are added only after it returns."""

    def open_if_needed() -> None:
        viewer = napari.current_viewer()
        if viewer is not None and any("study" in layer.metadata for layer in viewer.layers):
            open_dock(viewer, "Clusters")

    QTimer.singleShot(0, open_if_needed)


def prepare_window(viewer: Any, layers: list[Any]) -> list[Any]:
    """Before a section's layers are added. Returns them in the units of any section that is open already.

    napari warns at once of a layer in other units. The display gives all of them the right one afterwards.
    """
    if not len(viewer.layers):
        _spare_the_collector(viewer.window._qt_window)
    units = next(({"units": layer.units} for layer in viewer.layers if "study" in layer.metadata), {})
    return [(data, options | units, kind) for data, options, kind in layers]


def _spare_the_collector(window: QObject) -> None:
    """Keep what exists now, which is mostly imported code, out of garbage collections until the window has gone.

    A full collection takes a third of a second otherwise, and napari asks for one whenever a layer is removed.
    It is done just once, in an empty window, so that it holds on to no one's layers.
    """
    global _spared
    if not _spared:
        _spared = True
        gc.freeze()
        window.destroyed.connect(lambda: gc.unfreeze())


def require_display() -> None:
    """Qt aborts the process when it finds none."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise ValueError("There is no display to open a window on. `subspot run` works without one.")
