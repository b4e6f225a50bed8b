"""A button that hands the mouse to a tool while it is down."""

from collections.abc import Callable

import numpy as np
from qtpy.QtWidgets import QPushButton

from ..workspace.pointer import Mode, Pointer
from .controls import DOWN_STYLE, tooltip


class PointerButton(QPushButton):
    def __init__(
        self, pointer: Pointer, text: str, mode: Mode, help: str, on_rows: Callable[[np.ndarray], None]
    ) -> None:
        super().__init__(text)
        self._pointer, self._mode, self._on_rows = pointer, mode, on_rows
        self.setCheckable(True)
        self.setStyleSheet(DOWN_STYLE)
        self.setToolTip(tooltip(help))
        self.clicked.connect(self._arm)
        pointer.changed.connect(self._follow)

    def release(self) -> None:
        """Give the mouse back, if this button has it."""
        if self.isChecked():
            self._pointer.disarm()

    def _arm(self, down: bool) -> None:
        if down:
            self._pointer.arm(self._mode, self._on_rows, self)
        else:
            self._pointer.disarm()

    def _follow(self) -> None:
        self.setChecked(self._pointer.owner is self)
