"""The Export dock."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtGui import QGuiApplication, QImage
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ..parameters.results import DPI, WIDTH
from ..workspace.exporting import Exporting
from .controls import button, combo, control, form, hint, row, set_choices, set_quietly, text_label, tooltip
from .dialogs import ANALYSIS_FILES, CSV_FILES, FIGURE_FILES, ask_where_to_save
from .dock import Dock
from .run_bar import RunBar


class ExportDock(Dock[Exporting]):
    feature = Exporting
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.panels = QListWidget()
        self.panels.setFixedHeight(96)
        self.panels.setToolTip(tooltip("The figure's panels, in order. Double-click one to change its title."))
        self.panels.itemChanged.connect(lambda item: self.part.retitle(self.panels.row(item), item.text()))
        self.add = button("Add what is shown", "Make the view on screen a panel of the figure.", self._add)
        self.remove = button("Remove", "Take out the chosen panel, or else the last.", self._remove)
        self.area = combo("The whole tissue, or the part that the window shows.", lambda _: self._settings_changed())
        self.width_mm, self.dpi = control(WIDTH), control(DPI)
        for widget in (self.width_mm, self.dpi):
            widget.changed.connect(self._settings_changed)
        self.run_bar = RunBar("Save figure…", "As PNG, or as PDF or SVG with editable text.", self.start_or_stop)
        self.copy = button(
            "Copy figure",
            "Put the figure on the clipboard, to paste into a slide.",
            lambda: self.part.draw("png", self._to_clipboard),
        )
        self.save = button(
            "Save analysis…",
            "Results, edits, colours and settings, as .h5ad that scanpy reads too.",
            lambda: self._ask("", ANALYSIS_FILES, self.part.save),
        )
        self.labels = button(
            "Save labels…",
            "Save each spot's domain as a CSV table, which Loupe imports.",
            lambda: self._ask("labels", CSV_FILES, self.part.save_labels),
        )
        self.script = button(
            "Save script…",
            "Python that gives the same labels and figure.",
            lambda: self._ask("script", {".py": "Python script"}, self.part.save_script),
        )
        self.methods = button("Copy methods", "A paragraph with the settings and citations.", self._copy_methods)
        self.saved = text_label()
        self.assemble(
            self.run_bar,
            row(self.add, self.remove, self.copy),
            self.panels,
            form(("Area", self.area), self.width_mm, self.dpi),
            hint("Keep your work, and say how it was done."),
            row(self.save, self.labels),
            row(self.script, self.methods),
            self.saved,
        )

    def load(self) -> None:
        figure = self.part.figure
        set_choices(self.area, [("Whole section", True), ("Current view", False)], figure.whole)
        set_quietly(self.width_mm, figure.width_mm)
        set_quietly(self.dpi, figure.dpi)

    def refresh(self) -> None:
        titles = [title for title, _ in self.part.figure.panels]
        self.panels.clear()
        for title in titles:
            item = QListWidgetItem(title)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            self.panels.addItem(item)
        self.panels.setVisible(bool(titles))
        self.remove.setEnabled(bool(titles))
        self.saved.setText("Your edits are not saved yet." if self.part.study.unsaved else "")

    def start(self) -> None:
        self._ask("figure", FIGURE_FILES, self.part.save_figure)

    def idle_text(self) -> str:
        if count := len(self.part.figure.panels):
            return f"Panels in the figure: {count}. Show and add another, or press Save figure."
        return "Press Save figure for the map on screen. For several panels, show each in turn and add it."

    def _ask(self, what: str, kinds: Mapping[str, str], save: Callable[[Path], None]) -> None:
        if path := ask_where_to_save(self, f"{self.part.study.name}_{what or 'analysis'}", kinds):
            save(path)

    def _add(self) -> None:
        self.part.add_panels()
        self.refresh()

    def _remove(self) -> None:
        del self.part.figure.panels[self.panels.currentRow()]
        self.refresh()

    def _settings_changed(self) -> None:
        figure = self.part.figure
        figure.whole, figure.width_mm, figure.dpi = self.area.currentData(), self.width_mm.value, self.dpi.value

    def _to_clipboard(self, png: bytes) -> None:
        if clipboard := QGuiApplication.clipboard():
            clipboard.setImage(QImage.fromData(png))
            self.workspace.told.emit("The figure is on the clipboard.")

    def _copy_methods(self) -> None:
        with self.workspace.reporting():
            if clipboard := QGuiApplication.clipboard():
                clipboard.setText(self.part.methods())
                self.workspace.told.emit("The methods paragraph is on the clipboard.")
