"""matplotlib in a dock, and in a window of its own for figures that need room."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QDialog, QVBoxLayout, QWidget

from ..pipeline import save_figure
from ..pl.paper import style
from ..workspace.workspace import Workspace
from .controls import button, row
from .dialogs import FIGURE_FILES, ask_where_to_save

# Readable on napari's dark and light themes alike.
_INK = "#8a919c"
_IN_DOCK: dict[Any, Any] = dict.fromkeys(
    ["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], _INK
)


class Canvas(FigureCanvasQTAgg):
    def draw(self) -> None:
        # Ticks are made at drawing time, and their text must stay text too.
        with style():
            super().draw()


class Plot(Canvas):
    clicked = Signal(float, float)
    """In the units of the axes."""

    def __init__(self, height: int = 150) -> None:
        super().__init__(Figure(layout="constrained", facecolor="none"))
        self.setFixedHeight(height)
        self.setMinimumWidth(100)
        self.setStyleSheet("background: transparent;")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent, False)
        self.mpl_connect("button_press_event", self._pressed)

    def redraw(self, draw: Callable[[Axes], Any]) -> None:
        """Start from empty axes, and let `draw` fill them."""
        with style(_IN_DOCK):
            self.figure.clear()
            draw(self.figure.add_subplot(facecolor="none"))
        self.draw_idle()

    def _pressed(self, event: Any) -> None:
        if event.inaxes is not None:
            self.clicked.emit(event.xdata, event.ydata)


class FigureWindow(QDialog):
    """Shows one of `ss.pl`'s figures, which is saved at its own size whatever the window's."""

    def __init__(self, parent: QWidget, workspace: Workspace, title: str, figure: Figure) -> None:
        super().__init__(parent)
        self.figure, self._workspace, self._inches = figure, workspace, tuple(figure.get_size_inches())
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        figure.set_dpi(min(120, 1200 / self._inches[0], 640 / self._inches[1]))
        layout = QVBoxLayout(self)
        layout.addWidget(Canvas(figure), stretch=1)
        layout.addWidget(row(button("Save…", "Save as PNG, PDF or SVG.", self._ask)))
        self.show()

    def save(self, path: Path) -> None:
        on_screen = tuple(self.figure.get_size_inches())
        with self._workspace.reporting():
            self.figure.set_size_inches(self._inches, forward=False)
            try:
                save_figure(self.figure, path)
            finally:
                self.figure.set_size_inches(on_screen, forward=False)

    def _ask(self) -> None:
        if path := ask_where_to_save(self, self.windowTitle(), FIGURE_FILES):
            self.save(path)
