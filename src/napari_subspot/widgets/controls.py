"""Controls made from the parameters' one description."""

import html
import math
from collections.abc import Callable, Iterable
from typing import Any

from magicgui.widgets import ComboBox, FloatSlider, FloatSpinBox, Slider, SpinBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QGraphicsOpacityEffect,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ..parameters.kinds import Choice, Number

_LARGEST_IN_QT = 2**31 - 1

DOWN_COLOURS = "{ background: #0072B2; color: white; }"
DOWN_STYLE = f"QPushButton:checked {DOWN_COLOURS}"


def control(parameter: Number | Choice, on_change: Callable[..., Any] | None = None) -> Any:
    """A slider where the parameter has a useful range, otherwise a box. `on_change` gets the value by its name."""
    options: dict[str, Any] = {"name": parameter.name, "label": parameter.label}
    made: Any
    if isinstance(parameter, Choice):
        made = ComboBox(choices=parameter.options, **options)
    else:
        low, high = parameter.slider or (parameter.low, min(parameter.high, _LARGEST_IN_QT))
        options |= {"min": low, "max": high, "value": low if parameter.default is None else parameter.default}
        if parameter.whole:
            made = (Slider if parameter.slider else SpinBox)(**options)
        else:
            made = (FloatSlider if parameter.slider else FloatSpinBox)(step=0.1 if high > 1 else 0.05, **options)
        if not parameter.slider:
            # Typing 500 must not pass through 5 and 50.
            made.native.setKeyboardTracking(False)
    # magicgui's own tooltip would leave out the number beside a slider.
    made.native.setToolTip(tooltip(parameter.help))
    if on_change is not None:
        made.changed.connect(lambda _: on_change(**{parameter.name: value_of(made)}))
    return made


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


def text_label(text: str = "") -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(True)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def hint(text: str = "") -> QLabel:
    """Small print. It is the theme's own text made fainter, since no one grey reads well on both themes."""
    label = text_label(text)
    label.setStyleSheet("font-size: 11px;")
    fading = QGraphicsOpacityEffect(label)
    fading.setOpacity(0.75)
    label.setGraphicsEffect(fading)
    return label


def warning() -> QLabel:
    """It has a ground of its own, so it reads the same on both themes."""
    label = text_label()
    label.setStyleSheet("color: black; background: #F5C85A; padding: 4px; border-radius: 2px;")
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


def stack(holder: QWidget, *widgets: QWidget, spacing: int = 4) -> QVBoxLayout:
    """Fill `holder` from top to bottom."""
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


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
            field: Any = getattr(widget, "native", widget)
            name = QLabel(label)
            name.setToolTip(next(filter(None, (part.toolTip() for part in (field, *field.findChildren(QWidget)))), ""))
            layout.addRow(name, field)
    return holder


class Fold(QWidget):
    """For what most users never need. Its arrow is text, and so follows the theme."""

    def __init__(self, title: str, help: str, *rows: Any) -> None:
        super().__init__()
        self._title, self._content = title, form(*rows)
        self.button = button(title, help, self._follow)
        self.button.setCheckable(True)
        self.button.setStyleSheet("QPushButton { text-align: left; background: transparent; padding: 2px 0; }")
        stack(self, self.button, self._content)
        self._follow()

    def _follow(self) -> None:
        self.button.setText(f"{'▾' if self.button.isChecked() else '▸'} {self._title}")
        self._content.setVisible(self.button.isChecked())


def more_settings(*rows: Any) -> Fold:
    return Fold("More settings", "Settings whose defaults suit most sections.", *rows)
