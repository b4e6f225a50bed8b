"""What a dock shows while no section is open."""

from pathlib import Path

from qtpy.QtWidgets import QWidget

from ..io import can_read
from ..workspace.workspace import Workspace
from .controls import button, hint, row, stack, text_label
from .dialogs import ask_for_folder, ask_what_to_open
from .docking import PLUGIN


class Welcome(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.status = text_label("Open a section to begin, or drop its folder or file on the window.")
        self.folder = button(
            "Open a folder…",
            "Space Ranger's output, usually called outs.",
            lambda: self._open(ask_for_folder(self, "Open a Space Ranger folder")),
        )
        self.file = button(
            "Open a file…",
            "An .h5ad file, such as an analysis that you saved, or a table of counts.",
            lambda: self._open(ask_what_to_open(self, "Open a section", "Sections (*.h5ad *.h5 *.tsv *.csv *.gz)")),
        )
        self.sample = button(
            "Try the sample",
            "A small, simulated Visium section.",
            lambda: workspace.viewer.open_sample(PLUGIN, "simulated_section"),
        )
        widgets = self.status, row(self.folder, self.file), hint("No data at hand?"), self.sample
        stack(self, *widgets, spacing=8).addStretch()

    def _open(self, path: Path | None) -> None:
        if path is not None:
            with self._workspace.reporting():
                if not can_read(path):
                    raise ValueError(f"No section in {path.name}. Choose Space Ranger's outs folder, or an .h5ad file.")
                self._workspace.viewer.open(path, plugin=PLUGIN)
