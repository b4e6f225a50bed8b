"""The Denoise dock."""

from typing import Any

import pandas as pd
from qtpy.QtWidgets import QCheckBox

from ..data import keys, records
from ..data.sections import in_tissue
from ..parameters.denoising import CELLSWEEP_VERSION, DENOISE_MODEL
from ..pp._denoise import most_affected
from ..workspace.clustering import Clustering
from ..workspace.denoising import Denoising
from .controls import check_box, control, folded, form, set_quietly, text_label
from .dock import Dock
from .model_controls import ShowButtons
from .run_bar import RunBar
from .table import Table

_SHOW = [
    ("Contamination", "The share of each spot's counts that came from elsewhere.", [keys.AMBIENT]),
    ("Clusters", "The tissue domains.", [keys.CLUSTER]),
]


class DenoiseDock(Dock[Denoising]):
    feature = Denoising
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.model, self.version = control(DENOISE_MODEL), control(CELLSWEEP_VERSION)
        self.integer = check_box("Whole counts", "Round at random, keeping each spot's total, for tools that need it.")
        self.run_bar = RunBar("Denoise", "Estimate and remove the drifted RNA, or stop.", self.start_or_stop)
        self.cluster_on: QCheckBox = check_box(
            "Cluster on denoised counts",
            "Find the domains again from the clean counts. Untick it to go back.",
            lambda denoised: self.part.cluster_on(denoised=denoised),
        )
        self.show_buttons = ShowButtons(self.workspace.display, _SHOW)
        self.genes = Table()
        self.genes.chosen.connect(lambda row: self.part.compare(row["gene"]))
        self._listed: str | None = None
        self.assemble(
            form(self.model),
            self.run_bar,
            self.show_buttons,
            self.cluster_on,
            text_label("The genes whose pattern moved most. Click one to see it before and after.", faint=True),
            self.genes,
            self.view,
            folded("More settings", self.version, self.integer),
            stretch=self.genes,
        )

    def load(self) -> None:
        options = self.part.options
        set_quietly(self.model, options.model)
        set_quietly(self.version, options.version)
        self.integer.setChecked(options.integer)

    def refresh(self) -> None:
        record = self.part.record
        self.show_buttons.refresh()
        self.cluster_on.setEnabled(record is not None)
        self.cluster_on.setChecked(self.workspace.part(Clustering).counts_layer == keys.DENOISED)
        if (run := record and record["run"]) != self._listed:
            self._listed = run
            self.genes.show_frame(most_affected(self.part.adata) if record else pd.DataFrame())

    def start(self) -> None:
        self.part.request(model=self.model.value, version=self.version.value, integer=self.integer.isChecked())

    def idle_text(self) -> str:
        if not (record := self.part.record):
            if in_tissue(self.part.adata).all():
                return (
                    "This section has no off-tissue spots, which denoising needs. "
                    "Put raw_feature_bc_matrix.h5 in its folder and open it again."
                )
            return "Press Denoise. The raw counts are kept."
        if records.is_stale(self.part.adata, keys.DENOISED):
            return "Stale: other spots are excluded now. Press Denoise."
        table = self.part.adata.varm[keys.DENOISED]
        share = table["ambient"].sum() / table["counts"].sum()
        return f"{share:.0%} of the counts came from elsewhere, by the {record['model']} model. {record['reason']}"
