"""Opening our docks in napari's window."""

import os
import sys
from typing import Any

import napari
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QTabBar

PLUGIN = "napari-subspot"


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

    if napari.current_viewer() is not None:
        QTimer.singleShot(0, open_if_needed)


def units_in_use() -> dict[str, Any]:
    """As a layer's option, those of the sections that are open already, if any."""
    viewer = napari.current_viewer()
    return next(
        ({"units": layer.units} for layer in (viewer.layers if viewer else ()) if "study" in layer.metadata), {}
    )


def require_display() -> None:
    """Qt aborts the process when it finds none."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise ValueError("There is no display to open a window on. `subspot run` works without one.")
