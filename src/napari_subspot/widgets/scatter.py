"""A scatter of the spots in which they can be clicked and lassoed."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtCore import QPointF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF

from ..pl.maps import Map
from ..pl.sketches import dot_rows, draw_dots, draw_trend
from ..workspace.embedding import Plane
from ..workspace.pointer import inside
from ..workspace.workspace import Workspace
from .plots import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More would only cover each other. A lasso still catches the spots that are not drawn.
_MOST_DOTS = 5000
_CLICK_PIXELS = 6
_ACCENT = "#FF3366"


class Scatter(Plot):
    lassoed = Signal(object)
    picked = Signal(object)
    """Both give rows of the data. A click on no dot gives none."""

    def __init__(self, workspace: Workspace) -> None:
        help = "Each dot is a spot, coloured as on the tissue. Drag round dots to select them."
        super().__init__(workspace, "the embedding", help, (140, 340))
        self.plane: Plane | None = None
        self._path: list[QPointF] = []

    def show_plane(self, plane: Plane | None, shown: Map | None, selection: np.ndarray, roots: np.ndarray) -> None:
        self.plane = plane
        self.redraw(partial(_draw, plane, shown, selection, roots) if plane else None)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        if len(self._path) > 1:
            painter = QPainter(self)
            painter.setPen(QPen(QColor(_ACCENT), 1.2))
            painter.drawPolygon(QPolygonF(self._path))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self._path = [event.position()] if event and event.button() == Qt.MouseButton.LeftButton else []

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and self._path:
            self._path.append(event.position())
            self.update()

    def mouseReleaseEvent(self, _: QMouseEvent | None) -> None:
        path, self._path = np.array([(point.x(), point.y()) for point in self._path]), []
        self.update()
        if not len(path) or self.plane is None or self.rendering is None:
            return
        places = self.places_of(self.plane.xy)
        if np.ptp(path, axis=0).max() > _CLICK_PIXELS:
            self.lassoed.emit(np.flatnonzero(inside(places, np.vstack([path, path[0]]))))
        else:
            distances = np.nan_to_num(np.linalg.norm(places - path[0], axis=1), nan=np.inf)
            self.picked.emit(np.array([distances.argmin()] if distances.min() <= _CLICK_PIXELS else [], np.intp))


def _draw(plane: Plane, shown: Map | None, selection: np.ndarray, roots: np.ndarray, axes: "Axes") -> None:
    axes.locator_params(nbins=4)
    axes.set(xlabel=plane.labels[0], ylabel=plane.labels[1])
    rows = dot_rows(plane.xy, _MOST_DOTS)
    if len(selection):
        chosen = selection[dot_rows(plane.xy[selection], _MOST_DOTS // 2)]
        rows = np.r_[rows[~np.isin(rows, selection)][: _MOST_DOTS - len(chosen)], chosen]
    draw_dots(axes, plane.xy, rows, shown, ~np.isin(rows, selection) if len(selection) else None)
    if 0 < len(selection) < 20:
        axes.plot(*plane.xy[selection].T, "o", color=_ACCENT, fillstyle="none")
    if plane.is_trend:
        draw_trend(axes, plane.xy, _ACCENT)
    elif len(roots):
        axes.plot(*plane.xy[roots].mean(axis=0), "*", color=_ACCENT, markersize=10, markeredgewidth=0)
