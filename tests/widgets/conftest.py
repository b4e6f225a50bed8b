import napari
import numpy as np
import pytest
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication

import napari_subspot as ss
from napari_subspot.widgets.docking import open_dock
from napari_subspot.workspace.workspace import Workspace


class Window:
    """A real napari window, driven as a user would."""

    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot
        self.messages = []

    @property
    def workspace(self):
        return Workspace.of(self.viewer)

    @property
    def adata(self):
        return self.workspace.study.adata

    @property
    def shown(self):
        return [picture.name for picture in self.workspace.display.pictures]

    def hear(self, notification):
        self.messages.append(notification.message)

    def open(self, path=None):
        self.viewer.open(path or ss.datasets.sample_path(), plugin="napari-subspot")
        self.settle()
        return self.dock("Clusters")

    def dock(self, name):
        dock = open_dock(self.viewer, name)
        self.settle()
        return dock

    def settle(self):
        self.qtbot.wait(30)
        self.qtbot.waitUntil(lambda: not self.workspace.jobs.busy, timeout=120_000)

    def pixels_of(self, plot):
        """Once a worker has drawn what it should show now."""
        self.qtbot.waitUntil(lambda: plot.is_current, timeout=60_000)
        return plot.rendering.rgba

    def world(self, xy, section=0):
        study = self.workspace.study
        return study.placement.to_world(study.mosaics[section].section.name, xy)

    def drag(self, xy):
        """Press, move and release on the canvas, through these points of the section's image."""
        canvas, camera = self.viewer.window._qt_viewer.canvas.native, self.viewer.scene.camera
        rows_columns = (self.world(xy) - camera.center[-2:]) * camera.zoom + np.divide(self.viewer.canvas.size, 2)
        kinds = [QEvent.Type.MouseButtonPress, *[QEvent.Type.MouseMove] * (len(xy) - 1), QEvent.Type.MouseButtonRelease]
        left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
        for kind, (y, x) in zip(kinds, [*rows_columns, rows_columns[-1]], strict=True):
            buttons = (none if kind == QEvent.Type.MouseMove else left, none if kind == kinds[-1] else left)
            event = QMouseEvent(kind, QPointF(x, y), QPointF(x, y), *buttons, Qt.KeyboardModifier.NoModifier)
            QApplication.sendEvent(canvas, event)
            self.qtbot.wait(40)

    def drawn(self, name, xy):
        """The layer's values under these points of the section's image."""
        return [self.viewer.layers[name].get_value(point, world=True) for point in self.world(xy)]


@pytest.fixture
def window(qtbot):
    made = Window(napari.Viewer(), qtbot)
    notification_manager.notification_ready.connect(made.hear)
    yield made
    notification_manager.notification_ready.disconnect(made.hear)
    workspace = made.workspace
    if napari.current_viewer() is made.viewer:
        made.viewer.close()
    qtbot.waitUntil(lambda: not workspace.jobs.busy, timeout=30_000)
