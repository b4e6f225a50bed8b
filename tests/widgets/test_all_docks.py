"""What every dock owes someone who has only a mouse and a small screen."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import npe2
import numpy as np
import pytest
from qtpy import QtWidgets as qt
from qtpy.QtGui import QImage

import napari_subspot as ss
from napari_subspot.widgets.controls import Fold
from napari_subspot.widgets.legend import Legend
from napari_subspot.widgets.plots import Plot
from napari_subspot.widgets.wording import for_the_mouse

DOCKS = [
    widget.display_name for widget in npe2.PluginManifest.from_distribution("napari-subspot").contributions.widgets
]
CONTROLS = (qt.QAbstractButton, qt.QAbstractSpinBox, qt.QAbstractItemView, qt.QSlider, qt.QComboBox, qt.QLineEdit, Plot)
CODE = re.compile(r"\bss\.|\bobsm?\b|\buns\b|\w=\w|\bX_")


@pytest.fixture
def small(window):
    window.viewer.window.resize(1366, 768)
    return window


def help_of(widget, dock):
    """Qt shows the nearest ancestor's if a widget has none."""
    while widget is not dock and not widget.toolTip():
        widget = widget.parentWidget()
    return re.sub("<.*?>", "", widget.toolTip())


def luminance(main):
    image = main.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    image = image.scaled(main.size())
    pixels = np.frombuffer(bytes(image.constBits().asstring(image.sizeInBytes())), np.uint8)
    levels = np.arange(256) / 255
    linear = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    return linear[pixels.reshape(image.height(), -1, 4)[..., :3]] @ [0.2126, 0.7152, 0.0722]


def contrast(widget, main, screen):
    """WCAG's ratio between the lightest and the darkest pixel of the widget. Its rim may show what is behind it."""
    corner = widget.mapTo(main, widget.rect().topLeft())
    light = screen[corner.y() :, corner.x() :][2 : widget.height() - 2, 2 : widget.width() - 2]
    return (light.max() + 0.05) / (light.min() + 0.05)


def assert_fits(window, dock, name):
    main = window.viewer.window._qt_window
    assert (main.width(), main.height()) == (1366, 768), name
    assert dock.verticalScrollBar().maximum() == 0, name
    assert dock.widget().width() <= dock.viewport().width() < 400, name


def test_with_nothing_open_each_dock_offers_to_open_something_and_leads_to_the_others(small, monkeypatch, tmp_path):
    dock = small.dock(DOCKS[-1])
    for name in DOCKS:
        dock.launcher.buttons[name].click()
        small.settle()
        (dock,) = [d for d in small.viewer.window.dock_widgets.values() if not d.visibleRegion().isEmpty()]
        assert type(dock).__name__ == f"{name}Dock"
        assert dock.welcome.status.isVisible()
        assert_fits(small, dock, name)
    monkeypatch.setattr(qt.QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    dock.welcome.folder.click()
    assert "Choose Space Ranger's outs folder" in small.messages.pop()
    dock.welcome.sample.click()
    small.settle()
    assert small.adata.n_obs == ss.datasets.sample(raw=True).n_obs
    assert not dock.welcome.isVisible()
    assert small.messages == []


def test_each_control_has_plain_help_and_each_dock_without_a_result_says_what_to_do(small):
    small.open()
    for name in DOCKS:
        dock = small.dock(name)
        status = dock.run_bar.status if dock.run_bar else dock.status
        assert status.isVisible()
        assert re.search(r"\b(Press|Click|Double-click|Type|Attach|Next)\b", status.text()), name
        assert_fits(small, dock, name)
        # The arrows that scroll a tab bar are Qt's own.
        controls = [w for w in dock.findChildren(CONTROLS) if not isinstance(w.parentWidget(), qt.QTabBar)]
        assert len(controls) > len(DOCKS)
        for widget in controls:
            text = help_of(widget, dock)
            assert len(text.split()) >= 3, (name, widget)
            assert not CODE.search(text), (name, text)


def test_with_results_each_dock_fits_and_can_be_read_when_the_theme_is_switched(small):
    small.open().choose_q.run.click()
    for name in ("Denoise", "Markers", "Enhance", "Programs"):
        dock = small.dock(name)
        if name == "Programs":
            dock.n_replicates.value = 4
        dock.run_bar.button.click()
        small.settle()
    docks = {name: small.dock(name) for name in DOCKS}
    docks["Image"].scale.value = 0.1
    small.settle()
    assert docks["Image"].misfit.text()
    for theme in ("light", "dark"):
        small.viewer.theme = theme
        for name, dock in docks.items():
            small.dock(name)
            assert_fits(small, dock, name)
            if name == "Clusters":
                dock.findChild(Fold).button.click()
                small.settle()
                assert_fits(small, dock, "Choose q")
            for plot in filter(Plot.isVisible, dock.findChildren(Plot)):
                pixels = small.pixels_of(plot)
                # The lowest rows hold only the name of the axis.
                letters = pixels[-14:][pixels[-14:, :, 3] > 200]
                assert (letters[:, :3].mean() > 128) == (theme == "dark"), name
            screen = luminance(main := small.viewer.window._qt_window)
            for widget in dock.findChildren((qt.QLabel, qt.QPushButton, Legend)):
                has_ink = widget.maps if isinstance(widget, Legend) else widget.text()
                if has_ink and widget.isEnabled() and not widget.visibleRegion().isEmpty():
                    assert contrast(widget, main, screen) >= 4.5, (theme, name, has_ink)
            if name == "Clusters":
                dock.findChild(Fold).button.click()


def test_no_dock_imports_figures_on_the_gui_thread():
    modules = ", ".join(f"napari_subspot.widgets.{name.lower()}" for name in DOCKS)
    heavy = "{'matplotlib.figure', 'matplotlib.axes', 'scanpy', 'squidpy', 'sklearn'}"
    code = f"import sys, {modules}; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_no_step_that_a_message_asks_for_needs_python():
    trees = [ast.parse(path.read_text("utf-8")) for path in Path(ss.__file__).parent.rglob("*.py")]
    texts = [node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    asking = [text for text in texts if isinstance(text, str) and re.search(r"Run ss\.\w+\.\w+ ", text)]
    assert asking
    assert [text for text in map(for_the_mouse, asking) if "Run ss" in text] == []


@pytest.mark.parametrize("tool", [ss.tl.markers, ss.tl.enhance, ss.pp.denoise])
def test_refusals_are_put_in_the_docks_terms(sample, tool):
    with pytest.raises(ValueError, match=CODE) as refusal:
        tool(sample)
    assert not CODE.search(for_the_mouse(str(refusal.value)))


def test_a_stale_result_is_named_as_on_screen(sample):
    ss.tl.cluster(sample, 3)
    ss.pp.exclude(sample, sample.obs_names[:5])
    with pytest.raises(ValueError, match="stale") as refusal:
        ss.tl.markers(sample)
    assert re.fullmatch(r"“Clusters” is stale: “[A-Z].*Clusters dock again first\.", for_the_mouse(str(refusal.value)))
