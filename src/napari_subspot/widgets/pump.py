"""The timer that lets a workspace catch up on the GUI thread."""

import logging
from weakref import WeakKeyDictionary, ref

from napari.utils.notifications import notification_manager, show_error, show_info, show_warning
from qtpy.QtCore import QTimer

from ..workspace.workspace import Workspace
from .canvas import Canvas
from .guard import Guard
from .waiting import is_waiting, wait_for
from .wording import for_the_mouse

_MILLISECONDS = 10

_pumps: WeakKeyDictionary[Workspace, "Pump"] = WeakKeyDictionary()


class Pump:
    """Ticks only while there is something to wait for, and passes on what the user should hear."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = ref(workspace)
        self._timer = QTimer()
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._tick)
        self._ticking = False
        workspace.jobs.changed.connect(self._wake)
        workspace.jobs.failed.connect(self._report)
        workspace.jobs.noted.connect(self._warn)
        workspace.told.connect(show_info)
        workspace.wait_for = wait_for
        if window := getattr(workspace.viewer, "window", None):
            Guard(workspace, window._qt_window)
            self._canvas = Canvas(workspace, window._qt_viewer.canvas)

    @classmethod
    def attach(cls, workspace: Workspace) -> None:
        if workspace not in _pumps:
            _pumps[workspace] = cls(workspace)

    def _wake(self) -> None:
        if not self._ticking and not self._timer.isActive():
            self._timer.start(_MILLISECONDS)

    def _tick(self) -> None:
        if is_waiting():
            self._wake()
        elif workspace := self._workspace():
            self._ticking = True
            try:
                workspace.poll()
            finally:
                self._ticking = False
                if workspace.jobs.active:
                    self._wake()

    def _warn(self, note: str) -> None:
        show_warning(for_the_mouse(note))

    def _report(self, error: Exception) -> None:
        if isinstance(error, ValueError | OSError):
            show_error(for_the_mouse(str(error)))
        else:
            logging.getLogger("napari_subspot").error("A run failed", exc_info=error)
            notification_manager.receive_error(type(error), error, error.__traceback__)
