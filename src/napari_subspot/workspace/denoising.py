"""Denoising in the background, and what to look at afterwards."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..data import keys, records
from ..data.sections import in_tissue
from ..pl.maps import ambient_map, column_map
from ..pl.views import View
from ..pp import _denoise
from ..pp._bleed import Early
from .clustering import Clustering
from .genes import Genes
from .part import Part
from .study import Picture, Study

if TYPE_CHECKING:
    from .workspace import Workspace


class Denoising(Part):
    jobs = ("denoise",)

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.options = _denoise.Options(**(self.record["params"] if self.record else {}))

    @property
    def record(self) -> Any:
        return records.get(self.adata, keys.DENOISED) if keys.DENOISED in self.adata.layers else None

    def resume(self) -> None:
        if not self.running:
            self._show_stored()

    def request(self, **changes: Any) -> None:
        self.options = replace(self.options, **changes)
        self._start(
            "denoise", lambda: _denoise.prepare(self.adata, self.options), self._done, self._early, self._show_stored
        )

    def compare(self, gene: str) -> None:
        genes = self.workspace.part(Genes)
        genes.versions = ["Raw", "Denoised"]
        genes.show([gene])

    def cluster_on(self, *, denoised: bool) -> None:
        self.workspace.part(Clustering).use_counts(keys.DENOISED if denoised else None)

    def _early(self, early: Early) -> None:
        self.study.sources.early = early
        shown = ambient_map(early.fraction, in_tissue(self.adata))
        self.workspace.display.publish(keys.AMBIENT, Picture(shown.title, self.study.board, shown))
        self.workspace.display.show(keys.AMBIENT)

    def _done(self, _: None) -> None:
        was_shown = self.study.sources.early is not None
        self._show_stored()
        if not was_shown:
            self.workspace.display.show(keys.AMBIENT)
        self.workspace.results_changed.emit()
        self.workspace.part(Genes).renew()
        clustering = self.workspace.part(Clustering)
        if clustering.counts_layer == keys.DENOISED and not clustering.has_features:
            clustering.restart(quietly=True)

    def _show_stored(self) -> None:
        self.study.sources.early = None
        if self.record:
            shown = column_map(self.adata, keys.AMBIENT)
            self.workspace.display.publish(keys.AMBIENT, self.study.picture(shown.title, shown, View(keys.AMBIENT)))
        else:
            self.workspace.display.withdraw(keys.AMBIENT)
