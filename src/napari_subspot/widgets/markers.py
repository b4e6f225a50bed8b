"""The Markers dock."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..data import annotation
from ..data.annotation import Clusters
from ..io.writing import write_csv
from ..workspace.genes import Genes
from ..workspace.marking import Marking
from .controls import button, combo, folded, form, row, set_choices, text_label
from .dialogs import CSV_FILES, ask_where_to_save
from .dock import Dock
from .plots import FigureWindow
from .pointer_button import PointerButton
from .run_bar import RunBar
from .table import Table

_COLUMNS = {"names": "gene", "scores": "score", "logfoldchanges": "log₂ fold", "pvals_adj": "adj. p"}
_DRAWN = object()


class MarkersDock(Dock[Marking]):
    feature = Marking
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.run_bar = RunBar("Find markers", "Test each domain against the rest, or stop.", self.start_or_stop)
        self.group = combo("Whose markers to list.", lambda _: self.refresh())
        self.table = Table()
        self.table.chosen.connect(lambda gene: self.workspace.part(Genes).show([gene["gene"]]))
        self._listed: tuple[Any, Any] = (None, None)
        self.figures = [
            button(
                "Heat map", "The best markers across spots.", lambda: self.part.heatmap(self._window, enhanced=False)
            ),
            button(
                "Enhanced",
                "The heat map of subspots' predictions.",
                lambda: self.part.heatmap(self._window, enhanced=True),
            ),
            button("Dots", "Each marker's level and share of spots.", lambda: self.part.dots(self._window)),
            button("Borders", "Which domains touch which.", lambda: self.part.borders(self._window)),
        ]
        self.sides = [
            combo("A domain, or the spots that you draw around.", partial(self._choose, side)) for side in (0, 1)
        ]
        self.lassos = [
            PointerButton(self.workspace.pointer, "Lasso", "lasso", "Draw around spots.", partial(self._drawn, side))
            for side in (0, 1)
        ]
        self.compare = button("Compare", "Test the first group against the second.", lambda: self.part.compare())
        self.save = button("Save table…", "Every gene and group, as CSV.", self._save)
        self.assemble(
            self.run_bar,
            form(("Domain", row(self.group, self.save))),
            self.table,
            text_label("Click a gene to see it, or a heading to sort.", faint=True),
            row(*self.figures),
            folded(
                "Compare two groups",
                ("First", row(self.sides[0], self.lassos[0])),
                ("Second", row(self.sides[1], self.lassos[1])),
                self.compare,
            ),
            self.view,
            stretch=self.table,
        )

    @property
    def _source(self) -> pd.DataFrame | None:
        return self.part.table if self.part.comparison is None else self.part.comparison

    def load(self) -> None:
        for side in (0, 1):
            set_choices(self.sides[side], [])
            self.part.sides[side] = None

    def refresh(self) -> None:
        part, source = self.part, self._source
        set_choices(self.group, [] if source is None else [(name, name) for name in source["group"].cat.categories])
        if source is not self._listed[0] or self.group.currentData() != self._listed[1]:
            self._listed = source, self.group.currentData()
            listed = (
                pd.DataFrame() if source is None else source.loc[source["group"] == self._listed[1], list(_COLUMNS)]
            )
            self.table.show_frame(listed.rename(columns=_COLUMNS))
        for made in self.figures[:3]:
            made.setEnabled(part.table is not None and not part.is_stale)
        self.figures[1].setEnabled(self.figures[0].isEnabled() and part.study.subspots is not None)
        self.save.setEnabled(source is not None)
        names = Clusters.of(part.adata, annotation.labels_key(part.adata)).names
        for side, (box, nothing) in enumerate(zip(self.sides, ("Choose…", "All other spots"), strict=True)):
            drawn = [("Drawn spots", _DRAWN)] * (box.currentData() is _DRAWN)
            set_choices(box, [(nothing, None), *((name, name) for name in names), *drawn])
            self._choose(side, box.currentData())

    def start(self) -> None:
        self.part.request()

    def idle_text(self) -> str:
        if self._source is None:
            return "Press Find markers to see what each domain expresses."
        if self.part.comparison_is_stale or (self.part.comparison is None and self.part.is_stale):
            return "Stale: the domains have changed. Press Find markers."
        return "Wilcoxon tests on measured spots. Take the p-values as a ranking."

    def _choose(self, side: int, name: Any) -> None:
        if name is not _DRAWN:
            self.part.sides[side] = name

    def _drawn(self, side: int, rows: np.ndarray) -> None:
        self.part.sides[side] = rows
        set_choices(self.sides[side], [("Drawn spots", _DRAWN)])
        self.workspace.pointer.disarm()
        self.workspace.select(np.concatenate([rows for rows in self.part.sides if isinstance(rows, np.ndarray)]))

    def _window(self, figure: Figure) -> None:
        FigureWindow(self, self.workspace, "Markers", figure)

    def _save(self) -> None:
        if self._source is not None and (path := ask_where_to_save(self, f"{self.part.study.name}.markers", CSV_FILES)):
            with self.workspace.reporting():
                write_csv(self._source, path)
