"""Asking before unsaved edits are lost."""

from typing import Any
from weakref import ref

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QMessageBox, QWidget

from ..workspace.exporting import Exporting
from ..workspace.study import Study
from ..workspace.workspace import Workspace
from .dialogs import ANALYSIS_FILES, ask_where_to_save

_Button = QMessageBox.StandardButton


class Guard(QObject):
    """Watches the window's closing, and the deletion of a section's image, which closes the section."""

    def __init__(self, workspace: Workspace, window: QWidget) -> None:
        super().__init__(window)
        self._workspace, self._window = ref(workspace), window
        window.installEventFilter(self)
        workspace.study_closed.connect(self._on_closed)

    def eventFilter(self, _: Any, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Close or (workspace := self._workspace()) is None:
            return False
        if all(self._may_lose(workspace, study, _Button.Cancel) for study in workspace.studies if study.unsaved):
            return False
        event.ignore()
        return True

    def _on_closed(self, study: Study) -> None:
        workspace = self._workspace()
        # The layer has gone already, so the choice is to save or to give the edits up.
        while workspace and study.unsaved and self._window.isVisible():
            self._may_lose(workspace, study, _Button.NoButton)

    def _may_lose(self, workspace: Workspace, study: Study, other: QMessageBox.StandardButton) -> bool:
        answer = ask_to_save(self._window, study.name, _Button.Save | _Button.Discard | other)
        if answer == _Button.Discard:
            study.unsaved = False
        elif answer == _Button.Save and (
            path := ask_where_to_save(self._window, f"{study.name}_analysis", ANALYSIS_FILES)
        ):
            workspace.part(Exporting, study).save(path)
        return not study.unsaved


def ask_to_save(parent: QWidget, name: str, buttons: QMessageBox.StandardButton) -> int:
    box = QMessageBox(QMessageBox.Icon.Warning, "Unsaved edits", f"Save your edits to {name}?", buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box.exec()
