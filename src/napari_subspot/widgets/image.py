"""The Image dock."""

from pathlib import Path
from typing import Any

from ..data import keys
from ..data.image_files import ENDINGS
from ..parameters.inputs import SCALE, SHIFT_X, SHIFT_Y, TURN
from ..workspace.aligning import TISSUE, Aligning
from .controls import button, combo, control, form, hint, row, set_choices, set_quietly, warning
from .dialogs import ask_what_to_open
from .dock import Dock
from .model_controls import ShowButtons
from .run_bar import RunBar

_SHOW = [
    ("Tissue", "The spots that are on tissue. Their edge should follow the tissue's.", [TISSUE]),
    ("Clusters", "Each spot's tissue domain.", [keys.CLUSTER]),
    ("Image", "The tissue alone.", []),
]


class ImageDock(Dock[Aligning]):
    feature = Aligning
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.section = combo("Whose image to work on.", self._choose)
        self._section_row = form(("Section", self.section))
        self.run_bar = RunBar(
            "Attach…", "Choose the microscope's image. It stays on disk, and is read as you zoom.", self.start_or_stop
        )
        self.detach = button("Detach", "Go back to the image that came with the section.", lambda: self.part.detach())
        self.misfit = warning()
        self.turn, self.scale, self.shift_x, self.shift_y = self._boxes = [
            control(parameter) for parameter in (TURN, SCALE, SHIFT_X, SHIFT_Y)
        ]
        for box, decimals, suffix in zip(self._boxes, (2, 4, 1, 1), ("°", " ×", "", ""), strict=True):
            box.native.setDecimals(decimals)
            box.native.setSuffix(suffix)
            box.changed.connect(lambda value, name=box.name: self.part.align(**{name: value}))
        self.scale.min = SCALE.low
        self.buttons = {
            text: button(text, help, action)
            for text, help, action in [
                ("Flip ↔", "Mirror the image left to right.", lambda: self.part.mirror()),
                ("Flip ↕", "Mirror the image top to bottom.", lambda: self.part.mirror(vertically=True)),
                ("Turn 90°", "A quarter turn clockwise.", lambda: self.part.quarter_turn()),
                ("Fit around spots", "Centre and scale the image, as a start.", lambda: self.part.fit_around_spots()),
                ("Reset", "Undo every flip, turn, scale and shift.", lambda: self.part.reset()),
            ]
        }
        buttons = list(self.buttons.values())
        self._moves = form(
            hint("If the spots miss the tissue, move the image. Saved files and figures follow."),
            row(*buttons[:3]),
            *self._boxes,
            row(*buttons[3:], self.detach),
        )
        self.show_buttons = ShowButtons(self.workspace.display, _SHOW)
        self.assemble(self._section_row, self.run_bar, self.misfit, self._moves, self.show_buttons)

    def load(self) -> None:
        set_choices(self.section, [(name, name) for name in self.part.sections], self.part.library)
        self._section_row.setVisible(len(self.part.sections) > 1)

    def refresh(self) -> None:
        part = self.part
        self.show_buttons.refresh()
        self.detach.setVisible(part.attached is not None)
        self._moves.setEnabled(part.section.image is not None)
        self.misfit.setText(misfit := part.misfit or "")
        self.misfit.setVisible(bool(misfit))
        alignment, nudge = part.alignment, max(part.section.geometry.pitch / 10, 0.1)
        for box, step in zip(self._boxes, (0.5, max(alignment.scale / 200, SCALE.low), nudge, nudge), strict=True):
            set_quietly(box, getattr(alignment, box.name))
            box.native.setSingleStep(step)

    def start(self) -> None:
        source = self.part.study.path
        patterns = " ".join(f"*{ending} *{ending.upper()}" for ending in ENDINGS)
        folder = source.parent if isinstance(source, Path) else None
        if path := ask_what_to_open(self, "Attach an image", f"Images ({patterns})", folder):
            self.part.attach(path)

    def idle_text(self) -> str:
        return self.part.describe()

    def _choose(self, library: str) -> None:
        self.part.library = library
        self.workspace.results_changed.emit()
