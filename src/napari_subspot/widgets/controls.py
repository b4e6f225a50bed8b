"""Controls made from the parameters' one description."""

import html
import math
from collections.abc import Callable, Iterable
from typing import Any

from magicgui.widgets import ComboBox, FloatSlider, FloatSpinBox, Slider, SpinBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget
from superqt import QCollapsible

from ..parameters.kinds import Choice, Number

_LARGEST_IN_QT = 2**31 - 1

DOWN_STYLE = "QPushButton:checked { background: #0072B2; color: white; }"


def control(parameter: Number | Choice) -> Any:
    """A slider where the parameter has a useful range, otherwise a box."""
    shared: dict[str, Any] = {
        "name": parameter.name,
        "label": parameter.label,
        "tooltip": tooltip(parameter.help),
    }
    if isinstance(parameter, Choice):
        return ComboBox(choices=parameter.options, **shared)
    low, high = parameter.slider or (parameter.low, min(parameter.high, _LARGEST_IN_QT))
    shared |= {"min": low, "max": high, "value": low if parameter.default is None else parameter.default}
    if parameter.whole:
        return (Slider if parameter.slider else SpinBox)(**shared)
    return (FloatSlider if parameter.slider else FloatSpinBox)(step=0.1 if high > 1 else 0.05, **shared)


def value_of(widget: Any) -> Any:
    """A slider's position as the number that its box shows, which is what a script would be given."""
    return round(widget.value, 2) if isinstance(widget.value, float) else widget.value


def set_quietly(widget: Any, value: Any) -> None:
    """Widens the range if a script went beyond it."""
    with widget.changed.blocked():
        if hasattr(widget, "max") and math.isfinite(value):
            widget.min, widget.max = min(widget.min, value), max(widget.max, value)
        widget.value = value


def tooltip(text: str) -> str:
    """Escaped, and marked as rich text so that Qt wraps it."""
    return f"<p>{html.escape(text)}</p>"


def text_label(text: str = "", *, faint: bool = False) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(True)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    if faint:
        label.setStyleSheet("color: #8a919c; font-size: 11px;")
    return label


def button(text: str, help: str, on_click: Callable[[], Any]) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tooltip(help))
    made.clicked.connect(lambda: on_click())
    return made


def toggle(text: str, help: str, on_click: Callable[[], Any]) -> QPushButton:
    """A button that stays down."""
    made = button(text, help, on_click)
    made.setCheckable(True)
    made.setStyleSheet(DOWN_STYLE)
    return made


def check_box(text: str, help: str, on_click: Callable[[bool], Any] | None = None) -> QCheckBox:
    made = QCheckBox(text)
    made.setToolTip(tooltip(help))
    if on_click is not None:
        made.clicked.connect(on_click)
    return made


def combo(help: str, on_choice: Callable[[Any], Any] | None = None) -> QComboBox:
    """Fill it with `set_choices`. `on_choice` hears only of the user's choices."""
    made = QComboBox()
    made.setToolTip(tooltip(help))
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    if on_choice is not None:
        made.activated.connect(lambda index: on_choice(made.itemData(index)))
    return made


def set_choices(box: QComboBox, choices: Iterable[tuple[str, Any]], current: Any = ...) -> None:
    """Keeps the user's choice, unless told which is current."""
    choices = list(choices)
    current = box.currentData() if current is ... else current
    if choices != [(box.itemText(i), box.itemData(i)) for i in range(box.count())]:
        box.clear()
        for text, value in choices:
            box.addItem(text, value)
    box.setCurrentIndex(next((i for i, (_, value) in enumerate(choices) if value == current), 0))


def row(*widgets: Any) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(getattr(widget, "native", widget))
    return holder


def form(*rows: Any) -> QWidget:
    """Each row is a control with its own label, a (label, widget) pair, or a widget that spans."""
    holder = QWidget()
    layout = QFormLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for entry in rows:
        if isinstance(entry, QWidget):
            layout.addRow(entry)
        else:
            label, widget = entry if isinstance(entry, tuple) else (entry.label, entry)
            layout.addRow(label, getattr(widget, "native", widget))
    return holder


def folded(title: str, *rows: Any) -> QCollapsible:
    """For what most users never need."""
    fold = QCollapsible(title)
    fold.setDuration(0)
    fold.addWidget(form(*rows))
    for holder in (fold, fold.content()):
        if (layout := holder.layout()) is not None:
            layout.setContentsMargins(0, 0, 0, 0)
    fold.collapse(animate=False)
    return fold
