"""The part of the Clusters dock that tries each q."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QWidget

from .. import pl
from ..pl.sketches import draw_q_curve
from ..workspace.choosing import Choosing
from ..workspace.workspace import Workspace
from .controls import button, row, stack
from .plots import FigureWindow, Plot


class ChooseQ(QWidget):
    def __init__(self, workspace: Workspace, set_q: Callable[[int], None]) -> None:
        super().__init__()
        self._workspace, self._set_q, self._drawn = workspace, set_q, None
        self.run = button("Try each q", "Cluster with each q and plot how well it fits.", self._start_or_stop)
        self.scores = button(
            "All scores", "Open a figure of the fit, BIC, AIC and stability for each q.", self._show_scores
        )
        self.plot = Plot(
            workspace, "each q", "Click a point to use its q. At the elbow, more clusters stop helping.", (115, 115)
        )
        self.plot.clicked.connect(self._pick)
        self.plot.hide()
        stack(self, row(self.run, self.scores), self.plot)

    def refresh(self) -> None:
        part = self._workspace.part(Choosing)
        table = part.table
        self.run.setText("Stop" if part.running else "Try each q")
        self.scores.setEnabled(table is not None)
        if table is not self._drawn:
            self._drawn = table
            self.plot.setVisible(table is not None)
            self.plot.redraw(None if table is None else partial(draw_q_curve, table=table))

    def _start_or_stop(self) -> None:
        part = self._workspace.part(Choosing)
        (part.stop if part.running else part.request)()
        self.refresh()

    def _pick(self, x: float, _: float) -> None:
        if self._drawn is not None:
            self._set_q(int(min(self._drawn.index, key=lambda q: abs(q - x))))

    def _show_scores(self) -> None:
        table = self._drawn
        FigureWindow(self, self._workspace, "Scores for each q", lambda: pl.q_curve(table))
