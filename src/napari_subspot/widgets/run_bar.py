"""A run's progress, its convergence trace, and the one button that starts or stops it."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import QPointF
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QSizePolicy, QWidget

from ..core.steps import Progress
from .controls import button, row, stack, text_label, tooltip

_BLUE = QColor("#2A88C4")


class Trace(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.values = np.empty(0)
        self.setFixedSize(84, 24)
        self.setToolTip(tooltip("How well the model fits, sweep by sweep. It levels off as the run settles."))

    def show_values(self, values: np.ndarray) -> None:
        if values is not self.values:
            self.values = values
            self.update()

    def paintEvent(self, _: QPaintEvent | None) -> None:
        # The first sweep's leap would flatten all the others.
        values = self.values[1 :: max(1, len(self.values) // self.width())]
        if len(values) > 1 and np.ptp(values) > 0:
            xs = np.linspace(1, self.width() - 1, len(values))
            ys = 2 + (self.height() - 4) * (values.max() - values) / np.ptp(values)
            painter = QPainter(self)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(_BLUE, 1.3))
            painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in zip(xs, ys, strict=True)]))


class Meter(QWidget):
    """QProgressBar repaints at once, which makes the whole window redraw in the middle of our work."""

    def __init__(self) -> None:
        super().__init__()
        self.fraction = 0.0
        self.setFixedHeight(6)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_fraction(self, fraction: float) -> None:
        if round(fraction * 20) != round(self.fraction * 20):
            self.fraction = fraction
            self.update()

    def paintEvent(self, _: QPaintEvent | None) -> None:
        if self.fraction:
            painter = QPainter(self)
            painter.fillRect(self.rect(), QColor(128, 128, 128, 70))
            painter.fillRect(0, 0, round(self.width() * self.fraction), self.height(), _BLUE)


class RunBar(QWidget):
    def __init__(self, verb: str, help: str, on_click: Callable[[], None], *, traced: bool = False) -> None:
        super().__init__()
        self._verb = verb
        self.button = button(verb, help, on_click)
        self.button.setMinimumWidth(96)
        self.button.setStyleSheet("QPushButton { font-weight: bold; }")
        self.bar = Meter()
        self.trace = Trace()
        self.status = text_label()
        stack(self, row(self.button, self.bar, *[self.trace] * traced), self.status, spacing=2)

    def show_state(self, progress: Progress | None, idle_text: str) -> None:
        self.button.setText("Stop" if progress else self._verb)
        self.bar.show_fraction(max(progress.fraction or 0, 0.05) if progress else 0)
        self.status.setText(f"{progress.stage}…" if progress else idle_text)
