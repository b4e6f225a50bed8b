"""Controls that the Clusters and Enhance docks share."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from qtpy.QtWidgets import QCheckBox, QHBoxLayout, QWidget

from ..parameters.clustering import DELTA, NU
from ..workspace.display import Display
from .controls import control, row, set_quietly, text_label, toggle, tooltip, value_of


class ModelSliders:
    """δ and ν, with a box for ν = ∞, which no slider can reach."""

    def __init__(self, on_change: Callable[..., None]) -> None:
        self.delta, self.nu = control(DELTA), control(NU)
        self.normal = QCheckBox("∞")
        self.normal.setToolTip(tooltip("ν = ∞: the normal model, in which no spot is an outlier."))
        self._on_change = on_change
        self.delta.changed.connect(self._changed)
        self.nu.changed.connect(self._changed)
        self.normal.clicked.connect(self._changed)

    @property
    def rows(self) -> list[Any]:
        return [
            self.delta,
            text_label("Higher gives larger, smoother domains.", faint=True),
            (NU.label, row(self.nu, self.normal)),
            text_label("Lower gives unusual spots less say.", faint=True),
        ]

    def load(self, delta: float, nu: float) -> None:
        set_quietly(self.delta, delta)
        self.normal.setChecked(math.isinf(nu))
        self.nu.enabled = math.isfinite(nu)
        if math.isfinite(nu):
            set_quietly(self.nu, nu)

    def _changed(self) -> None:
        self.nu.enabled = not self.normal.isChecked()
        self._on_change(delta=value_of(self.delta), nu=value_of(self.nu) if self.nu.enabled else math.inf)


class ShowButtons(QWidget):
    """A row of buttons, each of which shows some pictures and is down while they are shown."""

    def __init__(self, display: Display, choices: Sequence[tuple[str, str, Sequence[str]]]) -> None:
        """Each choice is a text, its help and the roles to show."""
        super().__init__()
        self._display = display
        self._roles = [list(roles) for *_, roles in choices]
        self.buttons = {text: toggle(text, help, partial(self._show, roles)) for text, help, roles in choices}
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(*self.buttons.values()))

    def refresh(self) -> None:
        pictures, shown = self._display.study.pictures if self._display.study else {}, self._display.shown
        for made, roles in zip(self.buttons.values(), self._roles, strict=True):
            made.setEnabled(all(role in pictures for role in roles))
            made.setChecked(roles == shown)

    def _show(self, roles: Sequence[str]) -> None:
        self._display.show(*roles)
        self.refresh()


def settled_text(record: Any) -> str:
    return f"{'Settled' if record['settled'] else 'Not settled'} after {record['sweeps']:,} sweeps."
