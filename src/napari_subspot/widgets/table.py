"""A DataFrame as a sortable table. Only the rows in view are ever formatted."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from .controls import tooltip


class Column(NamedTuple):
    heading: str
    help: str
    pattern: str = "{}"


class _Model(QAbstractTableModel):
    def __init__(self, columns: Mapping[str, Column]) -> None:
        super().__init__()
        self.columns = columns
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
        pattern = self.columns[self.frame.columns[index.column()]].pattern
        return pattern.format(self.frame.iat[index.row(), index.column()])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= self.frame.shape[1]:
            return None
        column = self.columns[self.frame.columns[section]]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{column.help} Click to sort.")
        return column.heading if role == Qt.ItemDataRole.DisplayRole else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < self.frame.shape[1]:
            keys = self.frame.iloc[:, column].reset_index(drop=True)
            self.replace(
                self.frame.iloc[keys.sort_values(ascending=order == Qt.SortOrder.AscendingOrder, kind="stable").index]
            )


class Table(QTableView):
    chosen = Signal(object)
    """The row, as a Series, that a click or an arrow key has reached."""

    def __init__(self, columns: Mapping[str, Column], help: str) -> None:
        """`columns` are those of a frame that are shown."""
        super().__init__()
        self.setToolTip(tooltip(help))
        self._model = _Model(columns)
        self.setModel(self._model)
        self.setSortingEnabled(True)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setMinimumHeight(110)
        self._header, rows = self.horizontalHeader(), self.verticalHeader()
        assert self._header is not None
        assert rows is not None
        rows.hide()
        rows.setDefaultSectionSize(self.fontMetrics().height() + 5)
        self._header.setMinimumSectionSize(44)
        self._header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        # Ids differ at their end.
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)

    @property
    def frame(self) -> pd.DataFrame:
        """In the order on screen."""
        return self._model.frame

    def show_frame(self, frame: pd.DataFrame | None) -> None:
        assert self._header is not None
        self._header.setSortIndicator(-1, Qt.SortOrder.DescendingOrder)
        self._model.replace(pd.DataFrame() if frame is None else frame[list(self._model.columns)])

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if selected.indexes():
            self.chosen.emit(self.frame.iloc[selected.indexes()[0].row()])
