"""The foot of every dock: the legend, how maps are drawn, and what lies under the cursor."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSlider, QWidget

from ..parameters.general import OPACITY
from ..workspace.workspace import Workspace
from .controls import check_box, form, hint, row, stack, tooltip
from .legend import Legend


class ViewPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.legend = Legend()
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setToolTip(tooltip(OPACITY.help))
        self.opacity.valueChanged.connect(self._set_opacity)
        self.outlines = check_box(
            "Outlines", "Draw only the borders of clusters, so that the tissue shows.", workspace.display.set_outlines
        )
        self.hover = hint()
        self.hover.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.hover.setFixedHeight(44)
        stack(self, self.legend, form((OPACITY.label, row(self.opacity, self.outlines))), self.hover)

    def refresh(self) -> None:
        display = self._workspace.display
        self.legend.show_maps([picture.map for picture in display.pictures])
        self.opacity.setValue(round(100 * display.opacity))
        self.outlines.setChecked(display.outlines)

    def follow_cursor(self, _: Any = None) -> None:
        if not self.visibleRegion().isEmpty():
            self.describe(self._workspace.describe(self._workspace.viewer.cursor.position))

    def describe(self, spot: str) -> None:
        self.hover.setText(spot or "Point at a spot to read its values here.")

    def _set_opacity(self, percent: int) -> None:
        if percent != round(100 * self._workspace.display.opacity):
            self._workspace.display.opacity = percent / 100
