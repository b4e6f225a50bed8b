"""A DataFrame as a sortable table. Only the rows in view are ever formatted."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView


class _Model(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.frame = pd.DataFrame()

    def replace(self, frame: pd.DataFrame) -> None:
        self.beginResetModel()
        self.frame = frame
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.frame)

    def columnCount(self, parent: Any = None) -> int:
        return self.frame.shape[1]

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        cell = self.frame.iat[index.row(), index.column()]
        return f"{cell:.3g}" if isinstance(cell, float | np.floating) else str(cell)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        horizontal = orientation == Qt.Orientation.Horizontal
        return str(self.frame.columns[section]) if horizontal and role == Qt.ItemDataRole.DisplayRole else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < self.frame.shape[1]:
            keys = self.frame.iloc[:, column].reset_index(drop=True)
            self.replace(
                self.frame.iloc[keys.sort_values(ascending=order == Qt.SortOrder.AscendingOrder, kind="stable").index]
            )


class Table(QTableView):
    chosen = Signal(object)
    """The row, as a Series, that a click or an arrow key has reached."""

    def __init__(self) -> None:
        super().__init__()
        self._model = _Model()
        self.setModel(self._model)
        self.setSortingEnabled(True)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setMinimumHeight(130)
        self._header, rows = self.horizontalHeader(), self.verticalHeader()
        assert self._header is not None
        assert rows is not None
        rows.hide()
        rows.setDefaultSectionSize(self.fontMetrics().height() + 5)
        self._header.setMinimumSectionSize(44)
        self._header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)

    @property
    def frame(self) -> pd.DataFrame:
        """In the order on screen."""
        return self._model.frame

    def show_frame(self, frame: pd.DataFrame) -> None:
        """Its columns, not its index."""
        assert self._header is not None
        self._header.setSortIndicator(-1, Qt.SortOrder.DescendingOrder)
        self._model.replace(frame)

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if selected.indexes():
            self.chosen.emit(self.frame.iloc[selected.indexes()[0].row()])
