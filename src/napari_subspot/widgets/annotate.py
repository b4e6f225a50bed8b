"""The Annotate dock."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QKeySequence, QShortcut
from qtpy.QtWidgets import QColorDialog, QInputDialog

from .. import pl
from ..parameters.results import BRUSH
from ..pl.names import plain_name
from ..tl._compare import compare
from ..workspace.annotating import Annotating
from ..workspace.marking import Marking
from .controls import Fold, button, combo, control, form, hint, row, set_choices, text_label
from .dialogs import ask_what_to_open
from .dock import Dock
from .domain_list import DomainList
from .plots import FigureWindow
from .pointer_button import PointerButton

_EFFECTS = [("Reassigns spots", "paint"), ("Pins them and reclusters", "pin"), ("Erases your marks", "erase")]
_NEXT = "Double-click a domain to name it. To correct the map, choose a domain and use Brush or Lasso."


class AnnotateDock(Dock[Annotating]):
    feature = Annotating

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.domains = DomainList()
        self.domains.renamed.connect(self._rename)
        self.domains.hidden_changed.connect(lambda hidden: self.part.edit(hidden=hidden))
        self.merge = button("Merge", "Make the domains that you Ctrl-click one, under the first's name.", self._merge)
        self.undo = button("Undo", "Take back the last edit (Ctrl+Z in this dock).", lambda: self.part.undo())
        self.redo = button("Redo", "Make the edit that you took back again.", lambda: self.part.redo())
        for key, made in ((QKeySequence.StandardKey.Undo, self.undo), (QKeySequence.StandardKey.Redo, self.redo)):
            QShortcut(key, self, made.click, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
        tool = partial(PointerButton, self.workspace.pointer)
        self.brush = tool("Brush", "brush", "Drag over spots to give them to the chosen domain.", self._mark)
        self.lasso = tool("Lasso", "lasso", "Draw around spots to give them to the chosen domain.", self._mark)
        self.effect = combo(
            "A pinned spot keeps its domain, and the model redraws the rest to suit. A few strokes are enough."
        )
        set_choices(self.effect, _EFFECTS)
        self.radius = control(BRUSH)
        self.radius.changed.connect(lambda radius: setattr(self.workspace.pointer, "brush_radius", radius))
        self.other = combo("An annotation in the data, or one that you import.")
        self.status, self.markers, self.marks = text_label(), text_label(), hint()
        self.domains.itemSelectionChanged.connect(self._name_markers)
        self.view.legend.hide()
        self.assemble(
            self.status,
            self.domains,
            self.markers,
            row(
                button("Colour…", "Recolour the chosen domain.", self._recolour),
                self.merge,
                button("New…", "Draw a domain that the model did not find.", self._new),
                self.undo,
                self.redo,
            ),
            form(row(self.brush, self.lasso, self.effect), self.radius),
            self.marks,
            Fold(
                "Other annotations",
                "Compare the domains with labels from elsewhere, such as Loupe, or take those over.",
                row(self.other, button("Import…", "Read a CSV of barcodes and labels, as Loupe writes.", self._import)),
                row(
                    button("Compare", "How well the domains agree with it.", self._compare),
                    button("Use as domains", "Give each spot its label from it.", self._adopt),
                ),
            ),
            stretch=self.domains,
        )

    def refresh(self) -> None:
        part = self.part
        edits, domains = part.edits, part.domains
        self.domains.show_domains(part.listed, edits.hidden)
        self.undo.setEnabled(bool(part.done))
        self.redo.setEnabled(bool(part.undone))
        set_choices(self.other, [(plain_name(key), key) for key in part.others] or [("None yet", None)])
        facts = [f"{edits.painted.notna().sum():,} spots reassigned, {edits.pinned.notna().sum():,} pinned."]
        facts += [f"Waiting for a cluster to match: {', '.join(domains.waiting)}."] * bool(domains.waiting)
        self.marks.setText(" ".join(facts))
        self.status.setText(_NEXT if domains.names else "Find clusters in the Clusters dock first.")
        self._name_markers()

    def _name_markers(self) -> None:
        """A domain is named for what it expresses, so that stands beside the list."""
        chosen = self.domains.chosen if self.workspace.study else []
        genes = self.workspace.part(Marking).best_genes(chosen[0], 5) if len(chosen) == 1 else []
        self.markers.setText(f"Markers: {', '.join(genes)}" if genes else "")

    def _chosen(self, least: int = 1) -> list[str]:
        if len(chosen := self.domains.chosen) < least:
            raise ValueError(
                f"Choose {'a domain' if least == 1 else 'two or more domains, with Ctrl-click,'} in the list first."
            )
        return chosen

    def _rename(self, old: str, new: str) -> None:
        self.part.edit(rename={old: new})
        self.domains.choose(new)

    def _merge(self) -> None:
        with self.workspace.reporting():
            first, *others = self._chosen(2)
            self.part.edit(rename=dict.fromkeys(others, first))

    def _recolour(self) -> None:
        with self.workspace.reporting():
            name, domains = self._chosen()[0], self.part.domains
            colour = QColorDialog.getColor(QColor(domains.colours[domains.names.index(name)]), self)
            if colour.isValid():
                self.part.edit(colors={name: colour.name()})

    def _new(self) -> None:
        name, accepted = QInputDialog.getText(self, "New domain", "Name it, then draw around its spots:")
        if accepted and (name := name.strip()):

            def fill(rows: np.ndarray) -> None:
                self.workspace.pointer.disarm()
                self.part.mark(rows, name, pin=self.effect.currentData() == "pin")
                self.domains.choose(name)

            self.workspace.pointer.arm("lasso", fill, self)

    def _mark(self, rows: np.ndarray) -> None:
        effect = self.effect.currentData()
        with self.workspace.reporting():
            self.part.mark(rows, None if effect == "erase" else self._chosen()[0], pin=effect == "pin")

    def _import(self) -> None:
        if (path := ask_what_to_open(self, "Import labels", "Tables (*.csv *.tsv *.txt)")) and (
            added := self.part.import_labels(path)
        ):
            self.other.setCurrentIndex(self.other.findData(added[0]))

    def _compare(self) -> None:
        with self.workspace.reporting():
            table = compare(self.part.adata, self._other())
            FigureWindow(self, self.workspace, "Agreement", lambda: pl.confusion(table))

    def _adopt(self) -> None:
        with self.workspace.reporting():
            self.part.adopt(self._other())

    def _other(self) -> str:
        if self.other.currentData() is None:
            raise ValueError("The data has no other annotation. Import one first.")
        return self.other.currentData()
