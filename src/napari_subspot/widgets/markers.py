"""The Markers dock."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QWidget

from ..io.writing import write_csv
from ..workspace.marking import Marking
from ..workspace.saving import save_file
from .controls import Fold, button, combo, form, row, set_choices, stack
from .dialogs import CSV_FILES, ask_where_to_save
from .dock import Dock
from .plots import FigureWindow
from .pointer_button import PointerButton
from .run_bar import RunBar
from .table import Column, Table

_COLUMNS = {
    "names": Column("Gene", "The gene's name."),
    "scores": Column("Score", "How clearly it is higher here than elsewhere: Wilcoxon's z.", "{:.1f}"),
    "logfoldchanges": Column("log₂ fold", "1 is twice the level elsewhere, and 2 is four times.", "{:.1f}"),
    "pct_nz_group": Column("Spots", "The share of this group's spots in which it was detected.", "{:.0%}"),
    "pvals_adj": Column("Adj. p", "Too small to report, since neighbouring spots are not independent.", "{:.1g}"),
}
_DRAWN = object()


class MarkersDock(Dock[Marking]):
    feature = Marking
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.run_bar = RunBar("Find markers", "Test each domain against the rest, or stop.", self.start_or_stop)
        self.group = combo("Whose markers to list.", lambda _: self.refresh())
        self.table = Table(_COLUMNS, "Click a gene to see it on the tissue, or a heading to sort.")
        self.table.chosen.connect(lambda gene: self.part.show_gene(gene["names"]))
        self._listed: tuple[Any, Any] = (None, None)
        self.figures = [
            button("Heat map", "Each domain's best markers, across the spots.", self._draw),
            button("Enhanced", "The heat map for subspots. Run Enhance first.", partial(self._draw, predicted=True)),
            button("Dots", "Each marker's level and share of spots.", partial(self._draw, dots=True)),
            button("Borders", "Which domains touch which.", lambda: self.part.draw_borders(self._window("Borders"))),
        ]
        self.sides = [
            combo("A domain, or the spots that you draw around.", partial(self._choose, side)) for side in (0, 1)
        ]
        self.lassos = [
            PointerButton(
                self.workspace.pointer,
                "Lasso",
                "lasso",
                "Draw around the spots of this group.",
                partial(self._drawn, side),
            )
            for side in (0, 1)
        ]
        self.compare = button("Compare", "Test the first group against the second.", lambda: self.part.compare())
        self.save = button("Save table…", "Every gene and group, as CSV.", self._save)
        self._results = QWidget()
        stack(self._results, form(("Domain", row(self.group, self.save))), self.table, row(*self.figures))
        self.assemble(
            self.run_bar,
            self._results,
            Fold(
                "Compare two groups",
                "Find the genes that differ between two domains, or between spots that you draw around.",
                ("First", row(self.sides[0], self.lassos[0])),
                ("Second", row(self.sides[1], self.lassos[1])),
                self.compare,
            ),
            stretch=self._results,
        )

    def load(self) -> None:
        for side in (0, 1):
            set_choices(self.sides[side], [])
            self.part.sides[side] = None

    def refresh(self) -> None:
        part = self.part
        self._list(part.listed)
        for made in self.figures[:3]:
            made.setEnabled(part.table is not None)
        has_subspots = part.study.subspots is not None and not part.study.subspots_are_stale
        self.figures[1].setEnabled(self.figures[0].isEnabled() and has_subspots)
        names = part.domains.names
        for side, (box, nothing) in enumerate(zip(self.sides, ("Choose…", "All other spots"), strict=True)):
            drawn = [("Drawn spots", _DRAWN)] * (box.currentData() is _DRAWN)
            set_choices(box, [(nothing, None), *((name, name) for name in names), *drawn])
            self._choose(side, box.currentData())

    def idle_text(self) -> str:
        if self.part.listed is None:
            return "Press Find markers to see what each domain expresses."
        if self.part.is_stale:
            return "Stale: the domains have changed. Press Find markers."
        return "Click a gene to see it. When you know a domain, name it in Annotate."

    def _list(self, table: pd.DataFrame | None) -> None:
        groups = [] if table is None else list(table["group"].cat.categories)
        place = self.group.currentIndex() if self.group.count() == len(groups) else 0
        # By place, so that a domain stays chosen when it is renamed.
        set_choices(self.group, [(name, name) for name in groups], groups[place] if groups else None)
        self._results.setVisible(table is not None)
        if table is not self._listed[0] or self.group.currentData() != self._listed[1]:
            self._listed = table, self.group.currentData()
            self.table.show_frame(None if table is None else table[table["group"] == self._listed[1]])

    def _choose(self, side: int, name: Any) -> None:
        if name is not _DRAWN:
            self.part.sides[side] = name

    def _drawn(self, side: int, rows: np.ndarray) -> None:
        self.part.sides[side] = rows
        set_choices(self.sides[side], [("Drawn spots", _DRAWN)])
        self.workspace.pointer.disarm()
        self.workspace.select(np.concatenate([rows for rows in self.part.sides if isinstance(rows, np.ndarray)]))

    def _draw(self, **options: bool) -> None:
        self.part.draw(self._window("Markers"), **options)

    def _window(self, title: str) -> Callable[[Any], FigureWindow]:
        return lambda figure: FigureWindow(self, self.workspace, title, lambda: figure)

    def _save(self) -> None:
        table = self.part.listed
        if table is not None and (path := ask_where_to_save(self, f"{self.part.study.name}_markers", CSV_FILES)):
            save_file(self.workspace, path, lambda: write_csv(table, path))
