"""The Programs dock."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QSpinBox, QWidget

from ..data import records
from ..data.programs import NMF, PROGRAMS, first_genes
from ..parameters.general import SEED
from ..parameters.programs import MAX_K, N_REPLICATES, K
from ..pl.names import plain_name
from ..workspace.programs import MOST_PAINTED, PAINTED, Programs
from .controls import (
    button,
    check_box,
    combo,
    control,
    form,
    hint,
    more_settings,
    row,
    set_choices,
    set_quietly,
    stack,
    toggle,
    tooltip,
)
from .dock import Dock
from .plots import FigureWindow
from .pointer_button import PointerButton
from .run_bar import RunBar
from .table import Column, Table

_METHODS = [("Consensus (Kotliar)", "kotliar"), ("Consensus (Couturier)", "couturier"), ("One fit, with labels", NMF)]
_COLUMNS = {
    "program": Column("Program", "The program's number."),
    "gene": Column("Gene", "The gene's name."),
    "score": Column("Score", "How closely it follows the program, in standard deviations of all genes.", "{:.1f}"),
}
_FIRST_K = 7


class ProgramsDock(Dock[Programs]):
    feature = Programs
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.method = combo(
            "A consensus pools many fits: Kotliar's finds rare programs, and Couturier's broad ones. "
            "One fit is quick, and can follow labels.",
            self._on_method,
        )
        set_choices(self.method, _METHODS)
        self.k = control(K)
        self.choose_k = check_box(
            "Auto",
            "Try each k and take the largest that is reproducible. This takes far longer.",
            lambda _: self._follow_method(),
        )
        self.layer = combo("The counts that programs are found in.")
        self.labels = combo(
            "Spots that share a label get the same usages. Spots without one are free.", self._on_labels
        )
        self.paint_label = QSpinBox()
        self.paint_label.setRange(1, MOST_PAINTED)
        self.paint_label.setPrefix("Label ")
        self.paint_label.setToolTip(tooltip("The label that the brush gives. Use one for each kind of tissue."))
        self.brush = PointerButton(
            self.workspace.pointer, "Paint", "brush", "Drag over spots that are alike.", self._paint
        )
        self.clear = button("Clear", "Remove all painted labels.", self._clear)
        self._painting = row(self.paint_label, self.brush, self.clear)
        self._labelling = form(("Labels", self.labels), self._painting)
        self.run_bar = RunBar("Run", "Find programs with these settings, or stop.", self.start_or_stop)

        self.shown = combo(
            "Each spot's most used program, or the usage of one.", lambda program: self.part.show(program)
        )
        self.subspots = toggle("Subspots", "Predict usages for subspots. Enhances first, if need be.", self._on_level)
        self.genes = Table(_COLUMNS, "The genes that most follow the program. Click one to see it beside the map.")
        self.genes.chosen.connect(lambda gene: self.part.show_gene(gene["gene"]))
        self.cluster = button(
            "Cluster on usages", "Find tissue domains from these programs.", lambda: self.part.cluster()
        )
        self.figures = combo("Open a figure in its own window.", self._open_figure)
        self._results = QWidget()
        stack(self._results, row(self.shown, self.subspots), self.genes, row(self.cluster, self.figures))
        self._listed: tuple | None = None

        self.n_replicates, self.max_k, self.seed = control(N_REPLICATES), control(MAX_K), control(SEED)
        # The place below the least number stands for the default, which depends on whether k is given.
        self.n_replicates.min = self.n_replicates.value = N_REPLICATES.low - 1
        self.n_replicates.native.setSpecialValueText("Auto")
        self.assemble(
            hint("A program is a set of genes that rise and fall together. Each spot uses a mix of programs."),
            form(("Method", self.method), (K.label, row(self.k, self.choose_k)), ("Counts", self.layer)),
            self._labelling,
            self.run_bar,
            self._results,
            more_settings(self.n_replicates, self.max_k, self.seed),
            stretch=self._results,
        )

    def load(self) -> None:
        part = self.part
        params = part.record["params"] if part.record else {"k": _FIRST_K}
        set_choices(self.method, _METHODS, NMF if part.key == NMF else params.get("recipe"))
        set_quietly(self.k, part.n_programs or _FIRST_K)
        set_quietly(self.seed, min(params.get("rng", SEED.default), self.seed.max))
        self.choose_k.setChecked(params.get("k") is None)
        self._list_inputs(params.get("layer"), params.get("labels_key"))

    def refresh(self) -> None:
        part = self.part
        self._list_inputs()
        self._follow_method()
        self._results.setVisible(bool(part.record))
        self.subspots.setChecked(part.subspots)
        set_choices(self.figures, [("Figures…", None), *((title, title) for title in part.figures)], None)
        if part.record and self._listed != (listed := (part.record["run"], part.program)):
            self._listed = listed
            names = [
                (f"{place + 1}: {genes}", place) for place, genes in enumerate(first_genes(part.adata, part.key, 3))
            ]
            set_choices(self.shown, [("Dominant program", None), *names], part.program)
            self.genes.show_frame(part.best_genes())

    def start(self) -> None:
        self.brush.release()
        method = self.method.currentData()
        self.part.request(
            k=self.k.value if self.k.enabled else None,
            recipe="couturier" if method == NMF else method,
            labels_key=self.labels.currentData(),
            layer=self.layer.currentData(),
            n_replicates=self.n_replicates.value if self.n_replicates.value >= N_REPLICATES.low else None,
            max_k=self.max_k.value,
            rng=self.seed.value,
        )

    def idle_text(self) -> str:
        part = self.part
        if not (record := part.record):
            return "Press Run to find the programs."
        if records.is_stale(part.adata, part.key):
            return "Stale: the counts have changed since. Press Run."
        if part.key == NMF:
            return f"{part.n_programs} programs, from one random start."
        trials = record["trials"]
        agreed = trials["reproducibility"][trials["chosen"]].item()
        return f"{part.n_programs} programs ({record['params']['recipe'].title()}); {agreed:.0%} of replicates agree."

    def _list_inputs(self, layer: Any = ..., labels_key: Any = ...) -> None:
        adata = self.part.adata
        set_choices(
            self.layer, [("As measured", None), *((plain_name(name), name) for name in adata.layers if name)], layer
        )
        columns = [name for name, kind in adata.obs.dtypes.items() if isinstance(kind, pd.CategoricalDtype)]
        named = [(plain_name(name), name) for name in columns if name != PAINTED]
        set_choices(self.labels, [("None", None), ("Painted spots", PAINTED), *named], labels_key)

    def _follow_method(self) -> None:
        single = self.part.key == NMF
        self.choose_k.setEnabled(not single)
        self.k.enabled = single or not self.choose_k.isChecked()
        self._labelling.setVisible(single)
        self._painting.setVisible(self.labels.currentData() == PAINTED)
        if not single or self.labels.currentData() != PAINTED:
            self.brush.release()

    def _on_method(self, method: str) -> None:
        self.part.stop()
        self.part.key = NMF if method == NMF else PROGRAMS
        self.part.show(None)
        self._refresh_all()

    def _on_labels(self, key: str | None) -> None:
        self._follow_method()
        if key == PAINTED:
            self.part.paint(np.empty(0, np.intp), None)

    def _on_level(self) -> None:
        self.part.subspots = self.subspots.isChecked()
        self.part.show(self.part.program)

    def _paint(self, rows: np.ndarray) -> None:
        self.part.paint(rows, self.paint_label.value())

    def _clear(self) -> None:
        self.part.paint(np.arange(self.part.adata.n_obs), None)

    def _open_figure(self, title: str | None) -> None:
        self.figures.setCurrentIndex(0)
        if title is not None:
            self.part.draw_figure(title, lambda figure: FigureWindow(self, self.workspace, title, lambda: figure))
