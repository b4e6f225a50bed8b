"""A scatter of the spots in which they can be clicked and lassoed."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from qtpy.QtCore import QPointF, Signal
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF

from ..pl.maps import Map
from ..pl.scatters import dot_rows, draw_dots, draw_trend
from ..workspace.embedding import Plane
from ..workspace.pointer import inside
from .controls import tooltip
from .plots import Plot

# More would hold the window while they are drawn. A lasso still catches the spots that are not drawn.
_MOST_DOTS = 5000
_CLICK_PIXELS = 6
_ACCENT = "#FF5577"


class Scatter(Plot):
    lassoed = Signal(object)
    picked = Signal(object)
    """Both give rows of the data. A click on no dot gives none."""

    def __init__(self) -> None:
        super().__init__(height=195)
        self.figure.set_layout_engine("none")
        self.setToolTip(tooltip("Each dot is a spot, coloured as on the tissue. Drag round dots to select them."))
        self.plane: Plane | None = None
        self._pending: tuple[Map | None, np.ndarray, np.ndarray] | None = None
        self._path: list[tuple[float, float]] = []
        self.mpl_connect("button_press_event", self._begin)
        self.mpl_connect("motion_notify_event", self._extend)
        self.mpl_connect("button_release_event", self._end)

    def show_plane(self, plane: Plane | None, shown: Map | None, selection: np.ndarray, roots: np.ndarray) -> None:
        """Drawn when it is next painted, which a dock behind another tab is not."""
        self.plane, self._pending = plane, (shown, selection, roots)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (pending := self._pending) is not None:
            self._pending = None
            self.redraw(lambda axes: self._fill(axes, *pending))
        super().paintEvent(event)
        if len(self._path) > 1:
            ratio, painter = self.device_pixel_ratio, QPainter(self)
            painter.setPen(QPen(QColor(_ACCENT), 1.2))
            painter.drawPolygon(QPolygonF([QPointF(x / ratio, self.height() - y / ratio) for x, y in self._path]))

    def _fill(self, axes: Axes, shown: Map | None, selection: np.ndarray, roots: np.ndarray) -> None:
        if (plane := self.plane) is None:
            axes.set_axis_off()
            return
        axes.set_position((0.16, 0.2, 0.82, 0.78))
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

    def _begin(self, event: Any) -> None:
        self._path = [(event.x, event.y)] if event.button == 1 and self.plane and self.figure.axes else []

    def _extend(self, event: Any) -> None:
        if self._path:
            self._path.append((event.x, event.y))
            self.update()

    def _end(self, _: Any) -> None:
        path, self._path = np.array(self._path), []
        self.update()
        if not len(path) or self.plane is None:
            return
        pixels, reach = self.figure.axes[0].transData.transform(self.plane.xy), _CLICK_PIXELS * self.device_pixel_ratio
        if np.ptp(path, axis=0).max() > reach:
            self.lassoed.emit(np.flatnonzero(inside(pixels, np.vstack([path, path[0]]))))
        else:
            distances = np.nan_to_num(np.linalg.norm(pixels - path[0], axis=1), nan=np.inf)
            self.picked.emit(np.array([distances.argmin()] if distances.min() <= reach else [], np.intp))
