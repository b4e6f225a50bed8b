"""Asking the user for a file."""

from collections.abc import Mapping
from pathlib import Path

from napari.utils.history import get_open_history, get_save_history, update_save_history
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from ..io.names import file_name

FIGURE_FILES = {".png": "PNG image", ".pdf": "PDF with editable text", ".svg": "SVG with editable text"}
ANALYSIS_FILES = {".h5ad": "AnnData"}
CSV_FILES = {".csv": "CSV table"}


def ask_where_to_save(parent: QWidget, name: str, kinds: Mapping[str, str]) -> Path | None:
    """`kinds` maps each allowed ending to its description. A name typed without one gets the chosen kind's."""
    filters = {f"{description} (*{ending})": ending for ending, description in kinds.items()}
    suggestion = Path(get_save_history()[0]) / file_name(name)
    typed, chosen = QFileDialog.getSaveFileName(parent, "Save", str(suggestion), ";;".join(filters))
    if not typed:
        return None
    path = Path(typed)
    if path.suffix.lower() not in kinds:
        path = path.with_name(path.name + filters.get(chosen, next(iter(kinds))))
        # The dialog asked only about the name as it was typed.
        if (
            path.exists()
            and QMessageBox.question(parent, "Save", "That file exists. Replace it?") != QMessageBox.StandardButton.Yes
        ):
            return None
    update_save_history(str(path))
    return path


def ask_for_folder(parent: QWidget, title: str) -> Path | None:
    typed = QFileDialog.getExistingDirectory(parent, title, get_open_history()[0])
    return Path(typed) if typed else None


def ask_what_to_open(parent: QWidget, title: str, filters: str, folder: Path | None = None) -> Path | None:
    typed, _ = QFileDialog.getOpenFileName(
        parent, title, str(folder or get_open_history()[0]), f"{filters};;All files (*)"
    )
    return Path(typed) if typed else None
