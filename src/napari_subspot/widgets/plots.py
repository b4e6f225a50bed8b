"""Plots in a dock, and figures in a window of their own. A worker draws them, and the window only shows pixels."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtGui import QHideEvent, QImage, QMouseEvent, QPainter, QPaintEvent
from qtpy.QtWidgets import QDialog, QSizePolicy, QVBoxLayout, QWidget

from ..core.steps import at_once
from ..parameters.results import DPI
from ..runs import Run
from ..workspace.jobs import Job
from ..workspace.saving import save_file
from ..workspace.workspace import Workspace
from .controls import button, row, tooltip
from .dialogs import FIGURE_FILES, ask_where_to_save

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..pl.rendering import Rendering


class _Canvas(QWidget):
    """Asks for new pixels when it is painted with another subject, size or theme. Behind a tab it asks for none."""

    def __init__(self, workspace: Workspace, job: str) -> None:
        super().__init__()
        self._workspace, self._job = workspace, job
        self._subject: Any = None
        self._asked: tuple | None = None
        self.rendering: Rendering | None = None
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._ask)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def is_current(self) -> bool:
        return self._asked == self._wanted and self._job not in self._workspace.jobs.active

    def paintEvent(self, _: QPaintEvent | None) -> None:
        painter = QPainter(self)
        if self.rendering is not None:
            pixels, (height, width) = self.rendering.rgba.tobytes(), self.rendering.rgba.shape[:2]
            image = QImage(pixels, width, height, QImage.Format.Format_RGBA8888)
            image.setDevicePixelRatio(ratio := self.devicePixelRatioF())
            painter.drawImage(
                round((self.width() - width / ratio) / 2), round((self.height() - height / ratio) / 2), image
            )
        elif self._subject is not None:
            text = "It could not be drawn." if self.is_current else "Drawing…"
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, text)
        if self._subject is not None and self._asked != self._wanted:
            self._timer.start()

    def hideEvent(self, _: QHideEvent | None) -> None:
        self._timer.stop()
        self._workspace.jobs.stop(self._job)

    @staticmethod
    def _render(subject: Any, width: int, height: int, ratio: float, ink: str) -> "Rendering":
        """On the worker."""
        raise NotImplementedError

    @property
    def _wanted(self) -> tuple:
        ink = self.palette().windowText().color().name()
        return self._subject, self.width(), self.height(), self.devicePixelRatioF(), ink

    def _ask(self) -> None:
        """One at a time: replacing the job would show nothing for as long as a slider is dragged."""
        if self._subject is not None and self._job not in self._workspace.jobs.active:
            wanted = self._asked = self._wanted
            render = self._render
            run = Run("Plot", at_once(lambda: render(*wanted), "Drawing"), lambda rendering: rendering)
            job = Job(run, self._show, on_abandoned=lambda: self._abandoned(job), of_study=False)
            self._workspace.jobs.start(self._job, job)

    def _show(self, rendering: "Rendering") -> None:
        self.rendering = rendering if self._subject is not None else None
        self.update()

    def _abandoned(self, job: Job) -> None:
        # A drawing that failed would only fail again.
        if job.cancelled:
            self._asked = None
        self.update()


class Plot(_Canvas):
    clicked = Signal(float, float)
    """In the units of the axes."""

    def __init__(self, workspace: Workspace, name: str, help: str, heights: tuple[int, int]) -> None:
        """`heights` are the least and the greatest."""
        super().__init__(workspace, f"plot of {name}")
        self.setToolTip(tooltip(help))
        self.setMinimumHeight(heights[0])
        self.setMaximumHeight(heights[1])

    def redraw(self, draw: Callable[["Axes"], Any] | None) -> None:
        """`draw` fills empty axes on a worker, so it must not touch the AnnData. None leaves the plot blank."""
        self._subject = draw
        if draw is None:
            self.rendering = None
        self.update()

    def places_of(self, xy: np.ndarray) -> np.ndarray:
        """Where points of the axes lie in the widget."""
        assert self.rendering is not None
        x, y = self.rendering.to_pixels.transform(xy).T
        return np.stack([x, len(self.rendering.rgba) - y], axis=-1) / self.devicePixelRatioF()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and self.rendering is not None:
            at = event.position() * self.devicePixelRatioF()
            pixel = at.x(), len(self.rendering.rgba) - at.y()
            if self.rendering.box.contains(*pixel):
                self.clicked.emit(*self.rendering.to_pixels.inverted().transform(pixel))

    @staticmethod
    def _render(subject: Any, width: int, height: int, ratio: float, ink: str) -> "Rendering":
        from ..pl.rendering import render_sketch

        return render_sketch(subject, width, height, ratio, ink)


class _Page(_Canvas):
    def __init__(self, workspace: Workspace, figure: Callable[[], "Figure"], job: str) -> None:
        super().__init__(workspace, job)
        self._subject = figure

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self.rendering is not None:
            QPainter(self).fillRect(self.rect(), Qt.GlobalColor.white)
        super().paintEvent(event)

    @staticmethod
    def _render(subject: Any, width: int, height: int, ratio: float, ink: str) -> "Rendering":
        from ..pl.rendering import render_figure

        return render_figure(subject(), width * ratio, height * ratio)


class FigureWindow(QDialog):
    """Shows one of `ss.pl`'s figures, which is saved at its own size whatever the window's."""

    def __init__(self, parent: QWidget, workspace: Workspace, title: str, make: Callable[[], "Figure"]) -> None:
        """`make` is called on a worker."""
        super().__init__(parent)
        self.figure, self._workspace = cache(make), workspace
        self.page = _Page(workspace, self.figure, f"figure window {id(self)}")
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        layout = QVBoxLayout(self)
        layout.addWidget(self.page)
        layout.addWidget(row(button("Save…", "Save as PNG, PDF or SVG.", self._ask)))
        self.resize(900, 640)
        self.show()

    def save(self, path: Path) -> None:
        def write() -> None:
            from ..pipeline.outputs import save_figure

            save_figure(self.figure(), path, DPI.default)

        save_file(self._workspace, path, write)

    def _ask(self) -> None:
        if path := ask_where_to_save(self, self.windowTitle(), FIGURE_FILES):
            self.save(path)
