"""The Embedding dock's controls for label transfer and the joint embedding."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from anndata import AnnData
from qtpy.QtWidgets import QWidget

from .. import pl
from ..data import keys, records
from ..data.embeddings import JOINT, MOST_SETS, TRANSFERRED
from ..data.sections import library_column
from ..pl.names import plain_name
from ..workspace.references import References, grouping_columns
from ..workspace.workspace import Workspace
from .controls import button, check_box, combo, form, row, set_choices, stack, toggle
from .dialogs import ask_what_to_open
from .plots import FigureWindow

_SHOW = {
    TRANSFERRED: ("Labels", "Show the transferred labels."),
    keys.confidence(TRANSFERRED): ("Confidence", "Show the share of the nearest reference points that agreed."),
}


class ReferencePanel(QWidget):
    def __init__(self, workspace: Workspace, on_embedded: Callable[[], None]) -> None:
        super().__init__()
        self._workspace = workspace
        self.reference = combo("Another open section, or a file, whose labels to take.", lambda _: self.refresh())
        self.labels = combo("The reference's column of labels.")
        self.shows = {key: toggle(*texts, partial(self._show, key)) for key, texts in _SHOW.items()}
        self.batch = combo("The column that tells this study's sections or conditions apart.", lambda _: self.refresh())
        self.embed = button(
            "Embed",
            "Make a joint embedding of what they share.",
            lambda: self._part.embed(self.batch.currentData(), on_embedded),
        )
        self.spectrum = button("Spectrum", "See how strong the shared components are, against noise.", self._spectrum)
        self.force = check_box(
            "Force, even if the data sets never meet",
            "Go on when the screening finds no overlap. The result may mean nothing.",
            lambda checked: setattr(self._part, "force", checked),
        )
        browse = button("File…", "Read an annotated section or single cells from an .h5ad file.", self._browse)
        stack(
            self,
            form(
                ("Reference", row(self.reference, browse)),
                ("Column", self.labels),
                ("Map", row(*self.shows.values())),
                ("Joint by", row(self.batch, self.embed, self.spectrum)),
                self.force,
            ),
        )

    @property
    def _part(self) -> References:
        return self._workspace.part(References)

    @property
    def _chosen(self) -> AnnData | None:
        choices = self._part.choices
        return choices[min(max(self.reference.currentIndex(), 0), len(choices) - 1)][1] if choices else None

    def refresh(self) -> None:
        adata = self._part.adata
        offered = [(name, str(id(reference))) for name, reference in self._part.choices]
        set_choices(self.reference, offered or [("Open another section, or a file", None)])
        columns = [] if self._chosen is None else grouping_columns(self._chosen)
        set_choices(self.labels, [(plain_name(name), name) for name in columns] or [("No labels", None)])
        for key, made in self.shows.items():
            made.setEnabled(key in adata.obs)
            made.setChecked(self._workspace.display.shown == [key])
        # Clusters are what the data sets should share, not what tells them apart.
        batches = [name for name in grouping_columns(adata, MOST_SETS) if not records.get(adata, name)]
        current = self.batch.currentData() if self.batch.currentData() in batches else library_column(adata)
        set_choices(self.batch, [("Column…", None), *((plain_name(name), name) for name in batches)], current)
        self.embed.setEnabled(self.batch.currentData() is not None)
        self.spectrum.setEnabled(records.get(adata, JOINT) is not None)
        self.force.setChecked(self._part.force)

    def read(self, path: Path) -> None:
        def choose() -> None:
            self.reference.clear()
            self.refresh()

        self._part.read(path, choose)

    def transfer(self) -> None:
        with self._workspace.reporting():
            if self._chosen is None or self.labels.currentData() is None:
                raise ValueError("There are no labels to transfer. Open an annotated section, or choose a file.")
            self._part.transfer(self._chosen, self.labels.currentData())

    def _browse(self) -> None:
        if path := ask_what_to_open(self, "Choose a reference", "AnnData (*.h5ad)"):
            self.read(path)

    def _show(self, column: str) -> None:
        self._part.show(column)

    def _spectrum(self) -> None:
        adata = self._part.adata
        alone = AnnData(obs=adata.obs[[]], obsm={JOINT: adata.obsm[JOINT]}, uns={JOINT: adata.uns[JOINT]})
        FigureWindow(self, self._workspace, "Joint spectrum", lambda: pl.joint_spectrum(alone))
