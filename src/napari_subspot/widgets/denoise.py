"""The Denoise dock."""

from typing import Any

from qtpy.QtWidgets import QWidget

from ..data import keys, records
from ..data.sections import in_tissue
from ..parameters.denoising import CELLSWEEP_VERSION, DENOISE_MODEL
from ..pp._denoise import most_affected
from ..workspace.clustering import Clustering
from ..workspace.denoising import Denoising
from .controls import check_box, control, hint, more_settings, set_quietly, stack
from .dock import Dock
from .model_controls import ShowButtons
from .run_bar import RunBar
from .table import Column, Table

_SHOW = [
    ("Contamination", "The share of each spot's counts that came from elsewhere.", [keys.AMBIENT]),
    ("Clusters", "The tissue domains.", [keys.CLUSTER]),
]
_COLUMNS = {
    "gene": Column("Gene", "The gene's name."),
    "moved": Column("Moved", "How much its pattern on the tissue changed.", "{:.1%}"),
    "ambient": Column("Drifted in", "The share of its counts that came from elsewhere.", "{:.0%}"),
    "counts": Column("Counts", "Its molecules on the tissue.", "{:,}"),
}


class DenoiseDock(Dock[Denoising]):
    feature = Denoising
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.model, self.version = control(DENOISE_MODEL), control(CELLSWEEP_VERSION)
        self.integer = check_box("Whole counts", "Round at random, keeping each spot's total, for tools that need it.")
        self.run_bar = RunBar("Denoise", "Estimate and remove the drifted RNA, or stop.", self.start_or_stop)
        self.cluster_on = check_box(
            "Cluster on denoised counts",
            "Find the domains again from the clean counts. Untick it to go back.",
            lambda denoised: self.part.cluster_on(denoised=denoised),
        )
        self.show_buttons = ShowButtons(self.workspace.display, _SHOW)
        self.genes = Table(_COLUMNS, "Click a gene to see it before and after.")
        self.genes.chosen.connect(lambda row: self.part.compare(row["gene"]))
        self._results = QWidget()
        listing = hint("The genes whose pattern moved most. Click one to see it before and after.")
        stack(self._results, self.show_buttons, self.cluster_on, listing, self.genes)
        self._listed: str | None = None
        self.assemble(
            hint("Some RNA drifts to other spots before it is captured. Denoising estimates that and undoes it."),
            self.run_bar,
            self._results,
            more_settings(self.model, self.version, self.integer),
            stretch=self._results,
        )

    def load(self) -> None:
        options = self.part.options
        set_quietly(self.model, options.model)
        set_quietly(self.version, options.version)
        self.integer.setChecked(options.integer)

    def refresh(self) -> None:
        record = self.part.record
        self.show_buttons.refresh()
        self._results.setVisible(record is not None)
        self.cluster_on.setChecked(self.workspace.part(Clustering).counts_layer == keys.DENOISED)
        if (run := record and record["run"]) != self._listed:
            self._listed = run
            self.genes.show_frame(most_affected(self.part.adata) if record else None)

    def start(self) -> None:
        self.part.request(model=self.model.value, version=self.version.value, integer=self.integer.isChecked())

    def idle_text(self) -> str:
        if not (record := self.part.record):
            if in_tissue(self.part.adata).all():
                return (
                    "This section has no off-tissue spots, which denoising needs. "
                    "Open the Space Ranger folder, with raw_feature_bc_matrix.h5 in it."
                )
            return "Press Denoise. The raw counts are kept."
        if records.is_stale(self.part.adata, keys.DENOISED):
            return "Stale: other spots are excluded now. Press Denoise."
        table = self.part.adata.varm[keys.DENOISED]
        share = table["ambient"].sum() / table["counts"].sum()
        return f"{share:.0%} of the counts came from elsewhere, by the {record['model']} model. {record['reason']}"
