"""The Genes dock."""

from typing import Any

from ..parameters.clustering import GENE_MODEL
from ..workspace.genes import VERSIONS, Genes, role_of
from .controls import check_box, control, folded, row, set_quietly, text_label, toggle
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
            row(*self.versions.values()),
            text_label("Press several to compare them side by side.", faint=True),
            self.blend,
            self.run_bar,
            self.view,
            folded("More settings", self.model),
        )

    def load(self) -> None:
        self.search.offer(self.part.study.sources.genes.spellings)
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
            return "Type a gene's name and press Enter."
        enhanced = self.part.study.pictures.get(role_of("Enhanced"))
        return enhanced.map.note if enhanced and "Enhanced" in self.part.versions else ""

    def _changed(self) -> None:
        part = self.part
        part.versions = [name for name, button in self.versions.items() if button.isChecked()] or ["Raw"]
        part.blend, part.model = self.blend.isChecked(), self.model.value
        self.refresh()
        part.show()
