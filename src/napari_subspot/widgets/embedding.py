"""The Embedding dock."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QCheckBox, QSpinBox, QTabWidget

from ..data import keys, records
from ..data.clusters import categorical
from ..data.embeddings import DIFFUSION, JOINT, PSEUDOTIME, TRANSFERRED, embeddings_of
from ..parameters.clustering import N_COMPS
from ..parameters.embeddings import BANDWIDTH, KERNEL, N_NEIGHBORS, PSEUDOTIME_METHOD, TIME
from ..workspace.embedding import TREND, Embedding
from ..workspace.genes import Genes
from .controls import button, combo, control, folded, form, row, set_choices, set_quietly, toggle, tooltip, value_of
from .dock import Dock
from .gene_box import GeneBox
from .pointer_button import PointerButton
from .reference_panel import ReferencePanel
from .run_bar import RunBar
from .scatter import Scatter


class EmbeddingDock(Dock[Embedding]):
    feature = Embedding
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.basis = combo("Which embedding to draw.", self._draw)
        self.axes = [self._axis(direction) for direction in ("across", "upwards")]
        self.scatter = Scatter()
        self.scatter.lassoed.connect(self._select)
        self.scatter.picked.connect(self._picked)
        self.lasso = PointerButton(
            self.workspace.pointer, "Lasso tissue", "lasso", "Drag round spots to find their dots.", self._select
        )
        self.clear = button("Deselect", "Select nothing.", lambda: self._select(np.empty(0, np.intp)))
        self.cluster = button("Cluster on this", "Cluster the spots on this embedding.", lambda: self.part.cluster())
        self.references = ReferencePanel(self.workspace, lambda: self._draw(JOINT))
        self.tabs = QTabWidget()
        self.tabs.addTab(self._gradient_controls(), "Gradients")
        self.tabs.addTab(self.references, "Labels and sections")
        self.tabs.currentChanged.connect(lambda _: self._on_jobs())
        self.run_bar = RunBar("Run", "Make the diffusion map or transfer the labels, or stop.", self.start_or_stop)
        self.features = combo("What the spots are compared by.", lambda key: self._request(use_rep=key))
        self.method = control(PSEUDOTIME_METHOD)
        self.method.changed.connect(lambda method: self.part.gradients.set_method(method))
        more = [control(parameter) for parameter in (KERNEL, N_NEIGHBORS, N_COMPS)]
        self._settings = [self.t, self.bandwidth, *more]
        for widget in self._settings:
            widget.changed.connect(lambda _, widget=widget: self._request(**{widget.name: value_of(widget)}))
        self.assemble(
            row(self.basis, *self.axes),
            self.scatter,
            row(self.lasso, self.clear, self.cluster),
            self.tabs,
            self.run_bar,
            self.view,
            folded("More settings", self.method, ("Features", self.features), *more),
        )

    def load(self) -> None:
        gradients = self.part.gradients
        for widget in self._settings:
            set_quietly(widget, getattr(gradients.options, widget.name))
        set_quietly(self.method, gradients.timing["method"])
        self.by_rank.setChecked(gradients.by_rank)
        self.gene.offer(self.part.study.sources.genes.spellings)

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
        names = categorical(adata.obs[keys.CLUSTER]).categories if keys.CLUSTER in adata.obs else ()
        set_choices(self.from_cluster, [("Cluster…", None), *((str(name), str(name)) for name in names)], None)
        self.show_time.setEnabled(part.gradients.has_pseudotime)
        self.show_time.setChecked(self.workspace.display.shown == [PSEUDOTIME])
        others = [(key, key) for key in embeddings_of(adata) if key not in (keys.REDUCED, DIFFUSION)]
        set_choices(self.features, [("Components of the counts", None), *others], part.gradients.options.use_rep)
        self.references.refresh()

    def start(self) -> None:
        if self.tabs.currentWidget() is self.references:
            self.references.transfer()
        else:
            self.part.gradients.request()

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
            return "Press Click, then a spot, to start pseudotime there."
        roots = gradients.roots
        return f"Pseudotime from {adata.obs_names[roots[0]] if len(roots) == 1 else f'{len(roots):,} spots'}."

    def _gradient_controls(self) -> Any:
        self.t, self.bandwidth = control(TIME), control(BANDWIDTH)
        self.from_click = PointerButton(
            self.workspace.pointer, "Click", "click", "Click a spot, or its dot, to start there.", self._start_from
        )
        self.from_selection = button(
            "Selection", "Start from the selected spots.", lambda: self._start_from(self.part.study.selection)
        )
        self.from_cluster = combo("Start from a cluster.", self._start_from_cluster)
        self.show_time = toggle(
            "Pseudotime", "Show pseudotime on the tissue.", lambda: self.part.gradients.show_pseudotime()
        )
        self.by_rank = QCheckBox("By rank")
        self.by_rank.setToolTip(
            tooltip("Show the spots' order alone, so that one large gap does not take all the colours.")
        )
        self.by_rank.clicked.connect(lambda checked: self.part.gradients.set_by_rank(checked))
        self.gene = GeneBox()
        self.gene.setPlaceholderText("Plot a gene along pseudotime")
        self.gene.chosen.connect(lambda text: self.part.show_trend(self.workspace.part(Genes).parse(text)))
        return form(
            ("Root", row(self.from_click, self.from_selection, self.from_cluster)),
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
            self.part.gradients.start_from(name, keys.CLUSTER)

    def _request(self, **changes: Any) -> None:
        if self.workspace.study is not None:
            self.part.gradients.request(**changes)
