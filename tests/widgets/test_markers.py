import numpy as np
import pytest
from matplotlib.image import imread
from qtpy.QtCore import QPoint, Qt

from napari_subspot.widgets.plots import FigureWindow


@pytest.fixture
def markers(window):
    window.open()
    dock = window.dock("Markers")
    dock.run_bar.button.click()
    window.settle()
    return dock


def test_a_new_name_keeps_the_markers_and_the_domain_s_place_but_a_merger_makes_them_stale(window, markers):
    markers.group.setCurrentIndex(1)
    markers.group.activated.emit(1)
    genes = list(markers.table.frame["names"])
    annotate = window.dock("Annotate")
    annotate.domains.item(1).setText("White matter")
    window.settle()
    assert [annotate.domains.item(row).text() for row in range(3)] == ["1", "White matter", "3"]
    assert annotate.markers.text() == f"Markers: {', '.join(genes[:5])}"
    assert (markers.group.currentText(), list(markers.table.frame["names"])) == ("White matter", genes)
    assert markers.figures[0].isEnabled()

    annotate.domains.item(0).setText("White matter")
    window.settle()
    assert markers.run_bar.status.text().startswith("Stale")
    assert annotate.markers.text() == ""
    annotate.undo.click()
    window.settle()
    assert markers.figures[0].isEnabled()


def test_a_comparison_follows_new_names(window, markers):
    markers.part.sides = ["1", "2"]
    markers.compare.click()
    window.settle()
    window.dock("Annotate").part.edit(rename={"2": "Rim"})
    window.settle()
    assert markers.group.currentText() == "1 vs Rim"
    assert not markers.part.is_stale


def test_a_figure_is_shown_in_a_window_and_saved_at_its_own_size(window, markers, tmp_path):
    markers.figures[0].click()
    window.settle()
    shown = markers.findChild(FigureWindow)
    assert window.pixels_of(shown.page)[..., :3].std() > 20
    shown.save(tmp_path / "heat.png")
    shown.close()
    window.settle()
    assert imread(tmp_path / "heat.png").shape[1] == pytest.approx(180 / 25.4 * 300, abs=1)


def test_a_click_on_the_histogram_sets_the_threshold_there(window):
    window.open()
    dock = window.dock("Quality")
    window.pixels_of(dock.histogram)
    place = dock.histogram.places_of(np.array([900, 10])).round().astype(int)
    window.qtbot.mouseClick(dock.histogram, Qt.MouseButton.LeftButton, pos=QPoint(*place))
    assert dock.part.thresholds["min_depth"] == pytest.approx(900, abs=15)
