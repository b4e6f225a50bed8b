"""The part of the Clusters dock that tries each q."""

from collections.abc import Callable

from qtpy.QtWidgets import QVBoxLayout, QWidget

from ..pl._tables import draw_q_curve, q_curve
from ..workspace.choosing import Choosing
from ..workspace.workspace import Workspace
from .controls import button, row, text_label
from .plots import FigureWindow, Plot


class ChooseQ(QWidget):
    def __init__(self, workspace: Workspace, set_q: Callable[[int], None]) -> None:
        super().__init__()
        self._workspace, self._set_q, self._drawn = workspace, set_q, None
        self.run = button("Try each q", "Cluster with each q and plot how well it fits.", self._start_or_stop)
        self.scores = button("All scores", "BIC, AIC and stability too.", self._show_scores)
        self.hint = text_label(
            "Look for the elbow, where more clusters stop helping. Click a point to use its q.", faint=True
        )
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addWidget(row(self.run, self.scores))
        self._layout.addWidget(self.hint)
        self.plot: Plot | None = None

    def refresh(self) -> None:
        part = self._workspace.part(Choosing)
        table = part.table
        self.run.setText("Stop" if part.running else "Try each q")
        self.scores.setEnabled(table is not None)
        if table is not None and self.plot is None:
            self.plot = Plot(150)
            self.plot.clicked.connect(self._pick)
            self._layout.insertWidget(1, self.plot)
        if self.plot is not None and table is not self._drawn:
            self._drawn = table
            self.plot.setVisible(table is not None)
            if table is not None:
                self.plot.redraw(lambda axes: draw_q_curve(axes, table))

    def _start_or_stop(self) -> None:
        part = self._workspace.part(Choosing)
        (part.stop if part.running else part.request)()
        self.refresh()

    def _pick(self, x: float, _: float) -> None:
        if self._drawn is not None:
            self._set_q(int(min(self._drawn.index, key=lambda q: abs(q - x))))

    def _show_scores(self) -> None:
        FigureWindow(self, self._workspace, "Scores for each q", q_curve(self._drawn))
