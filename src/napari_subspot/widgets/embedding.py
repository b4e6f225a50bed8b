"""The Embedding dock."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QSizePolicy, QSpinBox, QTabWidget

from ..data import records
from ..data.annotation import Clusters, labels_key
from ..data.embeddings import DIFFUSION, JOINT, PSEUDOTIME, TRANSFERRED
from ..parameters.clustering import N_COMPS
from ..parameters.embeddings import BANDWIDTH, KERNEL, N_NEIGHBORS, PSEUDOTIME_METHOD, TIME
from ..workspace.embedding import TREND, Embedding
from ..workspace.genes import Genes
from .controls import (
    button,
    check_box,
    combo,
    control,
    form,
    more_settings,
    row,
    set_choices,
    set_quietly,
    toggle,
    tooltip,
)
from .dock import Dock
from .gene_box import GeneBox
from .model_controls import FeaturesBox
from .pointer_button import PointerButton
from .reference_panel import ReferencePanel
from .run_bar import RunBar
from .scatter import Scatter


class EmbeddingDock(Dock[Embedding]):
    feature = Embedding
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.basis = combo(
            "Which embedding to draw. Spots that express the same genes lie close together in it.", self._draw
        )
        self.axes = [self._axis(direction) for direction in ("across", "upwards")]
        self.scatter = Scatter(self.workspace)
        self.scatter.lassoed.connect(self._select)
        self.scatter.picked.connect(self._picked)
        self.lasso = PointerButton(
            self.workspace.pointer, "Lasso tissue", "lasso", "Drag round spots to find their dots.", self._select
        )
        self.clear = button("Deselect", "Forget the selected spots.", lambda: self._select(np.empty(0, np.intp)))
        self.cluster = button("Cluster on this", "Cluster the spots on this embedding.", lambda: self.part.cluster())
        self.references = ReferencePanel(self.workspace, lambda: self._draw(JOINT))
        self.tabs = QTabWidget()
        self.tabs.addTab(self._gradient_controls(), "Gradients")
        self.tabs.addTab(self.references, "Labels and sections")
        self.tabs.setTabToolTip(0, tooltip("Order the spots along a gradient, from a start that you choose."))
        self.tabs.setTabToolTip(1, tooltip("Take labels from an annotated reference, or embed several sections."))
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.tabs.currentChanged.connect(lambda _: self._on_jobs())
        self.run_bar = RunBar("Run", "Make the diffusion map or transfer the labels, or stop.", self.start_or_stop)
        self.features = FeaturesBox(self.request)
        self.method = control(PSEUDOTIME_METHOD, lambda method: self.part.gradients.set_method(method))
        more = [control(parameter, self.request) for parameter in (KERNEL, N_NEIGHBORS, N_COMPS)]
        self._settings = [self.t, self.bandwidth, *more]
        self.assemble(
            row(self.basis, *self.axes),
            self.scatter,
            row(self.lasso, self.clear, self.cluster),
            self.tabs,
            self.run_bar,
            more_settings(self.method, ("Features", self.features), *more),
            stretch=self.scatter,
        )

    def load(self) -> None:
        gradients = self.part.gradients
        for widget in self._settings:
            set_quietly(widget, getattr(gradients.options, widget.name))
        set_quietly(self.method, gradients.timing["method"])
        self.by_rank.setChecked(gradients.by_rank)
        self.gene.offer(self.part.study.sources)

    def refresh(self) -> None:
        part, adata = self.part, self.part.adata
        drawn, selection = part.drawn, part.study.selection
        set_choices(self.basis, part.choices or [("No embedding yet", None)], drawn)
        is_stored = drawn not in (None, TREND)
        for box, number in zip(self.axes, part.components, strict=True):
            box.blockSignals(True)
            box.setMaximum(adata.obsm[str(drawn)].shape[1] if is_stored else number)
            box.setValue(number)
            box.blockSignals(False)
        for widget in (*self.axes, self.cluster):
            widget.setEnabled(is_stored)
        for widget in (self.clear, self.from_selection):
            widget.setEnabled(len(selection) > 0)
        self.scatter.show_plane(part.plane(), part.colouring, selection, part.gradients.roots)
        names = Clusters.of(adata, labels_key(adata)).names
        set_choices(self.from_cluster, [("Domain…", None), *((name, name) for name in names)], None)
        self.show_time.setEnabled(part.gradients.has_pseudotime)
        self.show_time.setChecked(self.workspace.display.shown == [PSEUDOTIME])
        self.features.offer(adata, part.gradients.options.use_rep, without=DIFFUSION)
        self.references.refresh()

    def start(self) -> None:
        if self.tabs.currentWidget() is self.references:
            self.references.transfer()
        else:
            self.request()

    def idle_text(self) -> str:
        gradients, adata = self.part.gradients, self.part.adata
        if self.tabs.currentWidget() is self.references:
            if (record := records.get(adata, TRANSFERRED)) is None:
                return "Choose a reference and its column of labels, and press Run."
            return f"Transferred {record['params']['labels_key']!r} by {record['n_genes']:,} shared genes."
        if DIFFUSION not in adata.obsm:
            return "No diffusion map yet. Press Run."
        if not gradients.is_current:
            return "The map is of earlier settings or features. Press Run."
        if not len(gradients.roots):
            return "Press A spot and click where the gradient starts, or choose a domain."
        roots = gradients.roots
        return f"Pseudotime from {adata.obs_names[roots[0]] if len(roots) == 1 else f'{len(roots):,} spots'}."

    def _gradient_controls(self) -> Any:
        self.t, self.bandwidth = control(TIME, self.request), control(BANDWIDTH, self.request)
        self.from_click = PointerButton(
            self.workspace.pointer, "A spot", "click", "Click a spot, or its dot, to start there.", self._start_from
        )
        self.from_selection = button(
            "Selection", "Start from the selected spots.", lambda: self._start_from(self.part.study.selection)
        )
        self.from_cluster = combo("Start from the spots of a domain.", self._start_from_cluster)
        self.show_time = toggle(
            "Pseudotime", "Show pseudotime on the tissue.", lambda: self.part.gradients.show_pseudotime()
        )
        self.by_rank = check_box(
            "By rank",
            "Show the spots' order alone, so that one large gap does not take all the colours.",
            lambda checked: self.part.gradients.set_by_rank(checked),
        )
        self.gene = GeneBox()
        self.gene.setPlaceholderText("Plot a gene along pseudotime")
        self.gene.chosen.connect(lambda text: self.part.show_trend(self.workspace.part(Genes).parse(text)))
        return form(
            ("Start at", row(self.from_click, self.from_selection, self.from_cluster)),
            ("Map", row(self.show_time, self.by_rank)),
            ("Gene", self.gene),
            self.t,
            self.bandwidth,
        )

    def _axis(self, direction: str) -> QSpinBox:
        box = QSpinBox()
        box.setMinimum(1)
        box.setFixedWidth(74)
        box.setToolTip(tooltip(f"The component that runs {direction}."))
        box.valueChanged.connect(self._set_axes)
        return box

    def _set_axes(self) -> None:
        self.part.components = self.axes[0].value(), self.axes[1].value()
        self.refresh()

    def _draw(self, key: str | None) -> None:
        if key is not None:
            self.part.basis = key
            self.refresh()

    def _select(self, rows: np.ndarray) -> None:
        self.workspace.select(rows)

    def _picked(self, rows: np.ndarray) -> None:
        if self.from_click.isChecked() and len(rows):
            self._start_from(rows)
        else:
            self._select(rows)

    def _start_from(self, rows: np.ndarray) -> None:
        self.part.gradients.start_from(rows)
        # The highlight would hide the start of the gradient.
        self._select(np.empty(0, np.intp))

    def _start_from_cluster(self, name: str | None) -> None:
        if name is not None:
            self.part.gradients.start_from(name, labels_key(self.part.adata))
