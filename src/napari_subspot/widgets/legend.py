"""The key to what is on screen: swatches with sizes, or a colour bar. napari has no legend of its own."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_hex
from qtpy.QtCore import QRect, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget

from ..pl.maps import Blend, Categories, Map, Values, key_of
from .controls import tooltip

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.maps: list[Map] = []
        self.setToolTip(tooltip("The colours of the map on screen. Beside each group is its number of spots."))

    def show_maps(self, maps: Sequence[Map]) -> None:
        """Maps that share a key get it once."""
        self.maps = list({key_of(shown): _without_empties(shown) for shown in reversed(maps)}.values())[::-1]
        self.setFixedHeight(sum(map(self._height_of, self.maps)))
        self.update()

    def paintEvent(self, _: QPaintEvent | None) -> None:
        painter = QPainter(self)
        for shown in self.maps:
            if isinstance(shown, Values):
                self._colour_bar(painter, shown)
            else:
                self._swatches(painter, shown)
            painter.translate(0, self._height_of(shown))

    @property
    def _line(self) -> int:
        return self.fontMetrics().height() + 3

    def _height_of(self, shown: Map) -> int:
        return self._line * (3 if isinstance(shown, Values) else -(-len(shown.names) // self._columns(shown))) + 4

    @staticmethod
    def _columns(shown: Categories | Blend) -> int:
        longest = max(map(len, shown.names), default=0)
        return 3 if longest <= 4 else 2 if longest <= 14 else 1

    def _swatches(self, painter: QPainter, shown: Categories | Blend) -> None:
        n_columns, line, metrics = self._columns(shown), self._line, self.fontMetrics()
        width, n_rows = self.width() // n_columns, -(-len(shown.names) // n_columns)
        sizes = [f" ({size:,})" for size in shown.sizes()] if isinstance(shown, Categories) else [""] * len(shown.names)
        for place, (name, colour, size) in enumerate(zip(shown.names, shown.colours, sizes, strict=True)):
            column, row = divmod(place, n_rows)
            painter.fillRect(column * width, row * line + 3, line - 6, line - 6, QColor(to_hex(colour)))
            text = QRect(column * width + line - 2, row * line, width - line, line)
            label = metrics.elidedText(
                name, Qt.TextElideMode.ElideRight, text.width() - metrics.horizontalAdvance(size)
            )
            painter.drawText(text, _LEFT, label)
            painter.setOpacity(0.7)
            painter.drawText(text.adjusted(metrics.horizontalAdvance(label), 0, 0, 0), _LEFT, size)
            painter.setOpacity(1)

    def _colour_bar(self, painter: QPainter, shown: Values) -> None:
        line, left, width = self._line, 22, self.width() - 44
        painter.drawText(QRect(0, 0, self.width(), line), Qt.AlignmentFlag.AlignCenter, shown.unit or shown.title)
        colours = shown.colours_at(shown.norm.inverse(np.linspace(0, 1, 64)))
        for step, colour in enumerate(colours):
            piece = QRectF(left + step * width / len(colours), line + 2, width / len(colours) + 1, line - 4)
            painter.fillRect(piece, QColor.fromRgbF(*colour))
        for tick in shown.ticks():
            box = QRect(left + round(float(shown.norm(tick)) * width) - 30, 2 * line, 60, line)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"{tick:,.6g}")


def _without_empties(shown: Map) -> Map:
    if not isinstance(shown, Categories) or (sizes := shown.sizes()).all():
        return shown
    kept = np.flatnonzero(sizes).tolist()
    codes = np.where(shown.codes < 0, -1, np.searchsorted(kept, shown.codes))
    return Categories(shown.title, codes, [shown.names[k] for k in kept], [shown.colours[k] for k in kept])
