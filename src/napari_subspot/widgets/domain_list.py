"""The list of domains: a tick to show, a swatch, and a name that can be typed over."""

from collections.abc import Collection, Mapping

from matplotlib.colors import to_hex
from qtpy.QtCore import QItemSelectionModel, Qt, QTimer, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QListWidget, QListWidgetItem

from .controls import tooltip

_NAME = Qt.ItemDataRole.UserRole


class DomainList(QListWidget):
    renamed = Signal(str, str)
    hidden_changed = Signal(list)

    def __init__(self) -> None:
        super().__init__()
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setToolTip(tooltip("Double-click to rename. Untick to hide. Ctrl-click to choose several."))
        self.setMinimumHeight(110)
        self._shown: tuple = ()
        self.itemChanged.connect(self._edited)

    @property
    def chosen(self) -> list[str]:
        return [item.data(_NAME) for item in self.selectedItems()]

    def show_domains(self, domains: Mapping[str, str], hidden: Collection[str]) -> None:
        """`domains` has each one's colour."""
        names, colours = list(domains), list(domains.values())
        if (names, colours, hidden) == self._shown:
            return
        self._shown, chosen = (names, colours, hidden), self.chosen
        self.clear()
        for name, colour in zip(names, colours, strict=True):
            swatch = QPixmap(14, 14)
            swatch.fill(QColor(to_hex(colour)))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)
            item = QListWidgetItem(icon, name)
            item.setData(_NAME, name)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable | Qt.ItemFlag.ItemIsUserCheckable)
            item.setCheckState(Qt.CheckState.Unchecked if name in hidden else Qt.CheckState.Checked)
            self.addItem(item)
            item.setSelected(name in chosen)

    def choose(self, name: str) -> None:
        for item in self.findItems(name, Qt.MatchFlag.MatchExactly):
            self.setCurrentItem(item, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def _edited(self, item: QListWidgetItem) -> None:
        old, new = item.data(_NAME), item.text().strip()
        hidden = [name for name in self._shown[0] if name in self._shown[2] and name != old]
        hidden += [old] * (item.checkState() == Qt.CheckState.Unchecked)
        self._shown = (*self._shown, "edited")
        # The answer refills the list, which must wait until Qt is done with this item.
        QTimer.singleShot(0, lambda: self.renamed.emit(old, new) if new != old else self.hidden_changed.emit(hidden))
