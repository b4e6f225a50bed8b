import subprocess
import sys
import threading

import pytest
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QPushButton

from napari_subspot.widgets.waiting import is_waiting, wait_for


def test_timers_fire_while_the_work_goes_on(qtbot):
    fired = threading.Event()
    QTimer.singleShot(20, fired.set)
    assert wait_for("Working", lambda: fired.wait(20) and is_waiting())
    assert not is_waiting()


def test_a_failure_reaches_the_caller(qtbot):
    with pytest.raises(ZeroDivisionError):
        wait_for("Working", lambda: 1 / 0)
    assert not is_waiting()


def test_nothing_is_stored_during_a_wait(window):
    dock = window.open()
    dock.q.value = 3
    job = window.workspace.jobs.active["clusters"]

    def outlast_the_run():
        while job.outcome is None:
            threading.Event().wait(0.01)
        threading.Event().wait(0.1)
        return window.adata.uns["spatial_cluster"]["params"]["q"]

    assert window.workspace.wait_for("Working", outlast_the_run) == 7
    window.settle()
    assert window.adata.uns["spatial_cluster"]["params"]["q"] == 3


@pytest.mark.parametrize("module", ["napari_subspot", "napari_subspot.plugin", "napari_subspot.cli"])
def test_what_napari_and_the_command_load_first_imports_nothing_heavy(module):
    code = f"import sys, {module}; print(*{{'anndata', 'numba', 'pandas', 'napari', 'qtpy'}} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_clicks_and_closing_during_a_wait_count_for_nothing(qtbot):
    qtbot.addWidget(button := QPushButton())
    button.show()
    clicks, tried = [], threading.Event()
    button.clicked.connect(clicks.append)
    QTimer.singleShot(10, lambda: (qtbot.mouseClick(button, Qt.MouseButton.LeftButton), button.close(), tried.set()))
    assert wait_for("Working", lambda: tried.wait(20))
    qtbot.wait(20)
    assert (clicks, button.isVisible()) == ([], True)
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    assert len(clicks) == 1


def test_a_figure_is_written_before_anything_can_cancel_it(window, tmp_path):
    window.open()
    window.dock("Export").part.save_figure(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
