"""The Quality dock."""

from functools import partial
from typing import Any

import numpy as np

from ..data import annotation, keys
from ..data.annotation import Clusters
from ..data.exclusion import NO_THRESHOLDS, excluded
from ..parameters.results import MAX_MITO, MIN_DEPTH, MIN_GENES
from ..pl.sketches import Histogram
from ..workspace.quality import Quality
from .controls import button, combo, control, form, row, set_choices, set_quietly, text_label, toggle
from .dock import Dock
from .plots import Plot
from .pointer_button import PointerButton

_MEASURES = [
    ("Depth", "Molecules counted in each spot."),
    ("Genes", "Genes detected in each spot."),
    ("Mito %", "The share of counts in genes named MT-. High values suggest damage."),
]


class QualityDock(Dock[Quality]):
    feature = Quality

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.measures = {
            key: toggle(text, help, partial(self._show, key))
            for key, (text, help) in zip(keys.QUALITY_COLUMNS, _MEASURES, strict=True)
        }
        self.histogram = Plot(self.workspace, "quality", "Click to put the threshold there.", (120, 190))
        self.histogram.clicked.connect(self._threshold_at)
        self.thresholds = {
            parameter: control(parameter, lambda **changes: self.part.set_thresholds(**changes))
            for parameter in (MIN_DEPTH, MIN_GENES, MAX_MITO)
        }
        lasso = partial(PointerButton, self.workspace.pointer, mode="lasso")
        self.lassos = [
            lasso(
                "Exclude",
                help="Draw around spots to leave out.",
                on_rows=lambda rows: self.part.mark(rows, left_out=True),
            ),
            lasso(
                "Bring back",
                help="Draw around excluded spots to analyse them again.",
                on_rows=lambda rows: self.part.mark(rows, left_out=False),
            ),
            lasso(
                "Keep only", help="Draw around the region to analyse.", on_rows=lambda rows: self.part.keep_only(rows)
            ),
        ]
        self.domain = combo("Analyse one domain on its own, to find the parts within it.", self._keep_domain)
        self.reset = button("Bring all spots back", "Undo every threshold and lasso.", lambda: self.part.reset())
        self.status = text_label()
        self.summary = text_label()
        self._drawn: tuple | None = None
        self.assemble(
            self.status,
            row(*self.measures.values()),
            self.histogram,
            form(*self.thresholds.values(), ("Draw to", row(*self.lassos)), ("Keep only", self.domain)),
            self.summary,
            self.reset,
            stretch=self.histogram,
        )

    def refresh(self) -> None:
        part, shown = self.part, "quality" in self.workspace.display.shown
        for key, made in self.measures.items():
            made.setEnabled(part.measured)
            made.setChecked(shown and key == part.measure)
        for parameter, widget in self.thresholds.items():
            widget.enabled = part.measured
            set_quietly(widget, part.thresholds.get(parameter.name, parameter.default))
        names = Clusters.of(part.adata, annotation.labels_key(part.adata)).names
        set_choices(self.domain, [("Choose a domain…", None), *((name, name) for name in names)], None)
        lead = "Click the histogram to set a threshold, or press" if part.adata.n_vars else "There are no counts. Press"
        self.status.setText(f"{lead} Exclude and draw around a fold or a tear.")
        self.summary.setText(part.summary)
        self.reset.setEnabled(bool(excluded(part.adata).any()) or part.thresholds not in ({}, NO_THRESHOLDS))
        if self._drawn != (state := (part, part.measured, part.measure, part.thresholds)):
            self._drawn = state
            self.histogram.redraw(Histogram.of(part.adata, part.measure).draw if part.measured else None)

    def _show(self, key: str) -> None:
        self.part.show(key)

    def _threshold_at(self, x: float, _: float) -> None:
        parameter, widget = list(self.thresholds.items())[keys.QUALITY_COLUMNS.index(self.part.measure)]
        widget.value = float(np.clip(round(x, 0 if parameter.whole else 1), widget.min, widget.max))

    def _keep_domain(self, name: str | None) -> None:
        if name is not None:
            adata = self.part.adata
            self.part.keep_only(np.flatnonzero(adata.obs[annotation.labels_key(adata)] == name))
