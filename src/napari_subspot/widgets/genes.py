"""The Genes dock."""

from typing import Any

from ..parameters.clustering import GENE_MODEL
from ..workspace.genes import VERSIONS, Genes, role_of
from .controls import check_box, control, hint, more_settings, row, set_quietly, toggle
from .dock import Dock
from .gene_box import GeneBox
from .run_bar import RunBar

_HELP = {
    "Raw": "The counts as they were measured.",
    "Denoised": "Without the RNA that drifted in from elsewhere. Run the Denoise dock first.",
    "Removed": "The RNA that denoising took out. Run the Denoise dock first.",
    "Enhanced": "Predicted for each subspot. Enhances first, if need be.",
}


class GenesDock(Dock[Genes]):
    feature = Genes
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.search = GeneBox()
        self.search.chosen.connect(self.start)
        self.versions = {name: toggle(name, _HELP[name], self._changed) for name in VERSIONS}
        self.blend = check_box(
            "Blend two or three genes as colours", "Otherwise several genes are shown as their mean."
        )
        self.blend.clicked.connect(self._changed)
        self.model = control(GENE_MODEL)
        self.model.changed.connect(self._changed)
        self.run_bar = RunBar("Show", "Show the genes in the box, or stop.", self.start_or_stop)
        self._shown_names: list[str] = []
        self.assemble(
            self.search,
            self.run_bar,
            row(*self.versions.values()),
            hint("Press several to compare them side by side."),
            self.blend,
            more_settings(self.model),
        )

    def load(self) -> None:
        self.search.offer(self.part.study.sources)
        self.blend.setChecked(self.part.blend)
        set_quietly(self.model, self.part.model)

    def refresh(self) -> None:
        part = self.part
        # Another dock may have asked for a gene.
        if part.names != self._shown_names:
            self._shown_names = part.names
            self.search.setText(", ".join(part.names))
        for name, button in self.versions.items():
            button.setChecked(name in part.versions)
            button.setEnabled(part.has_denoised or name in ("Raw", "Enhanced"))

    def start(self) -> None:
        self.part.show(self.part.parse(self.search.text()))

    def idle_text(self) -> str:
        if not self.part.names:
            return "Type a gene's name and press Enter, or click one in Markers."
        if "Enhanced" in self.part.versions and (enhanced := self.part.study.pictures.get(role_of("Enhanced"))):
            return enhanced.map.note
        return "Type another gene, or press Enhanced to see this one in subspots."

    def _changed(self) -> None:
        part = self.part
        part.versions = [name for name, button in self.versions.items() if button.isChecked()] or ["Raw"]
        part.blend, part.model = self.blend.isChecked(), self.model.value
        self.refresh()
        part.show()
