"""Controls that several docks share."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from anndata import AnnData
from qtpy.QtWidgets import QWidget

from ..data import keys
from ..data.embeddings import embeddings_of
from ..parameters.clustering import DELTA, NU
from ..pl.names import plain_name
from ..workspace.display import Display
from .controls import (
    check_box,
    combo,
    control,
    hint,
    row,
    set_choices,
    set_quietly,
    stack,
    toggle,
    value_of,
)


class ModelSliders:
    """δ and ν, with a box for ν = ∞, which no slider can reach."""

    def __init__(self, on_change: Callable[..., None]) -> None:
        self.delta, self.nu = control(DELTA), control(NU)
        self.normal = check_box("∞", "ν = ∞: the normal model, in which no spot is an outlier.")
        self._on_change = on_change
        self.delta.changed.connect(self._changed)
        self.nu.changed.connect(self._changed)
        self.normal.clicked.connect(self._changed)

    @property
    def rows(self) -> list[Any]:
        return [
            self.delta,
            hint("Higher gives larger, smoother domains."),
            (NU.label, row(self.nu, self.normal)),
            hint("Lower gives unusual spots less say."),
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
        stack(self, row(*self.buttons.values()))

    def refresh(self) -> None:
        pictures, shown = self._display.study.pictures if self._display.study else {}, self._display.shown
        for made, roles in zip(self.buttons.values(), self._roles, strict=True):
            made.setEnabled(all(role in pictures for role in roles))
            made.setChecked(roles == shown)

    def _show(self, roles: Sequence[str]) -> None:
        self._display.show(*roles)
        self.refresh()


class FeaturesBox(QWidget):
    """Chooses what spots are compared by: the components of their counts, or any embedding."""

    def __init__(self, request: Callable[..., None]) -> None:
        super().__init__()
        self.box = combo("What the spots are compared by.", lambda key: request(use_rep=key))
        stack(self, self.box)

    def offer(self, adata: AnnData, current: str | None, *, without: str | None = None) -> None:
        others = [(plain_name(key), key) for key in embeddings_of(adata) if key not in (keys.REDUCED, without)]
        set_choices(self.box, [("Components of the counts", None), *others], current)


def settled_text(record: Any) -> str:
    return f"{'Settled' if record['settled'] else 'Not settled'} after {record['sweeps']:,} sweeps."
