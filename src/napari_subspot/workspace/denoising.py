"""Denoising in the background, and what to look at afterwards."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..data import keys, records
from ..pl.maps import ambient_map
from ..pl.views import View
from ..pp import _denoise
from ..pp._bleed import Early
from .clustering import Clustering
from .genes import Genes
from .part import Part
from .study import Picture, Study

if TYPE_CHECKING:
    from .workspace import Workspace

_LAYER = "Contamination"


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
        self.workspace.display.publish(keys.AMBIENT, Picture(_LAYER, self.study.board, ambient_map(early.fraction)))
        self.workspace.display.show(keys.AMBIENT)

    def _done(self, _: None) -> None:
        was_shown = self.study.sources.early is not None
        self._show_stored()
        if not was_shown:
            self.workspace.display.show(keys.AMBIENT)
        self.workspace.results_changed.emit()
        self.workspace.part(Genes).renew()
        if (
            clustering := self.workspace.part(Clustering)
        ).counts_layer == keys.DENOISED and not clustering.has_features:
            clustering.restart(quietly=True)

    def _show_stored(self) -> None:
        self.study.sources.early = None
        if self.record:
            shown = ambient_map(self.adata.obs[keys.AMBIENT].to_numpy(float))
            self.workspace.display.publish(keys.AMBIENT, self.study.picture(_LAYER, shown, View(keys.AMBIENT)))
        else:
            self.workspace.display.withdraw(keys.AMBIENT)
