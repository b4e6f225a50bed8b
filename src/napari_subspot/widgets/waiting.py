"""Work that must end before the user goes on, such as opening or saving, in a window that stays alive."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from qtpy.QtCore import QCoreApplication, QEvent, QEventLoop, QObject, QThread, QTimer
from qtpy.QtWidgets import QApplication, QProgressDialog

Result = TypeVar("Result")

_MILLISECONDS_UNANNOUNCED = 500
_INPUT = {
    getattr(QEvent.Type, name)
    for name in ("MouseButtonPress", "MouseButtonDblClick", "Wheel", "KeyPress", "Shortcut", "Drop", "Close")
}

_waits: list[str] = []


def is_waiting() -> bool:
    """Meanwhile nothing may touch the data."""
    return bool(_waits)


def wait_for(message: str, work: Callable[[], Result]) -> Result:
    """Clicks and keys count for nothing until it is done."""
    app = QCoreApplication.instance()
    if not isinstance(app, QApplication) or QThread.currentThread() is not app.thread():
        return work()
    dialog = QProgressDialog(message, None, 0, 0, app.activeWindow())
    dialog.setWindowTitle("Subspot")
    dialog.setMinimumDuration(_MILLISECONDS_UNANNOUNCED)
    dialog.setValue(0)
    loop, timer = QEventLoop(), QTimer()
    _waits.append(message)
    app.installEventFilter(deafness := _Deafness())
    try:
        with ThreadPoolExecutor(1, thread_name_prefix="subspot") as pool:
            future = pool.submit(work)
            timer.timeout.connect(lambda: loop.quit() if future.done() else None)
            timer.start(5)
            loop.exec()
        return future.result()
    finally:
        app.removeEventFilter(deafness)
        _waits.pop()
        timer.stop()
        dialog.close()
        dialog.deleteLater()


class _Deafness(QObject):
    def eventFilter(self, _: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() not in _INPUT:
            return False
        event.ignore()
        return True
