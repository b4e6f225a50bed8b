"""The foot of every dock: the legend, how maps are drawn, and what lies under the cursor."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QLabel, QSlider, QVBoxLayout, QWidget

from ..parameters.general import OPACITY
from ..workspace.workspace import Workspace
from .controls import row, text_label, tooltip
from .legend import Legend


class ViewPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.legend = Legend()
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setToolTip(tooltip(OPACITY.help))
        self.outlines = QCheckBox("Outlines")
        self.outlines.setToolTip(tooltip("Draw only the borders of clusters, so that the tissue shows."))
        self.hover = text_label()
        self.hover.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.hover.setFixedHeight(3 * self.fontMetrics().height() + 4)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.legend, row(QLabel(OPACITY.label), self.opacity, self.outlines), self.hover):
            layout.addWidget(widget)

        self.opacity.valueChanged.connect(self._set_opacity)
        self.outlines.clicked.connect(workspace.display.set_outlines)

    def refresh(self) -> None:
        display = self._workspace.display
        self.legend.show_maps([picture.map for picture in display.pictures])
        self.opacity.setValue(round(100 * display.opacity))
        self.outlines.setChecked(display.outlines)

    def follow_cursor(self, _: Any = None) -> None:
        if not self.visibleRegion().isEmpty():
            self.hover.setText(self._workspace.describe(self._workspace.viewer.cursor.position))

    def _set_opacity(self, percent: int) -> None:
        if percent != round(100 * self._workspace.display.opacity):
            self._workspace.display.opacity = percent / 100
