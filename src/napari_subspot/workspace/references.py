"""Between data sets: labels from a reference, and the joint embedding of a study's own sections."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from anndata import AnnData

from .. import io
from ..core.steps import at_once
from ..data import keys
from ..data.embeddings import TRANSFERRED
from ..parameters.clustering import N_COMPS
from ..pl.views import View
from ..runs import Run
from ..tl import _joint_embedding, _transfer_labels
from .part import Part
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace


class References(Part):
    jobs = ("reference", "transfer", "joint")

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.force = False
        self._file: tuple[str, AnnData] | None = None

    @property
    def choices(self) -> list[tuple[str, AnnData]]:
        """The file that was last read, and the other open sections."""
        others = [(study.name, study.adata) for study in self.workspace.studies if study is not self.study]
        return [self._file, *others] if self._file else others

    def read(self, path: Path, then: Callable[[], None]) -> None:
        """A reference need have no positions, so it is not opened in the viewer."""

        def keep(reference: AnnData) -> None:
            if not grouping_columns(reference):
                raise ValueError(f"{path} has no column of labels in obs, so it cannot be a reference.")
            self._file = path.name, reference

        run = Run("Reference", at_once(lambda: io.read(path), "Reading the reference"), keep)
        self._start("reference", lambda: run, lambda _: then())

    def transfer(self, reference: AnnData, labels_key: str) -> None:
        def done(_: None) -> None:
            # Whichever of the two was drawn before is of the old labels.
            self.workspace.display.withdraw(keys.confidence(TRANSFERRED))
            self.show(TRANSFERRED)
            self.workspace.results_changed.emit()

        options = _joint_embedding.Options(N_COMPS.default, force=self.force)
        self._start("transfer", lambda: _transfer_labels.prepare(self.adata, reference, labels_key, options), done)

    def show(self, column: str) -> None:
        self._show_views("transfer", {column: View(column)})

    def embed(self, batch_key: str, then: Callable[[], None]) -> None:
        def done(_: None) -> None:
            then()
            self.workspace.results_changed.emit()

        options = _joint_embedding.Options(force=self.force)
        self._start("joint", lambda: _joint_embedding.prepare(self.adata, batch_key, options), done)


def grouping_columns(adata: AnnData, most: int = _transfer_labels.MOST_LABELS) -> list[str]:
    """The columns of `obs` that sort the spots into 2 to `most` named groups."""

    def count(column: pd.Series) -> int:
        if isinstance(column.dtype, pd.CategoricalDtype):
            return len(column.cat.categories)
        # A sample keeps this quick on the GUI thread; the tools check the whole column.
        return 0 if pd.api.types.is_numeric_dtype(column) else column.iloc[:: 1 + len(column) // 5000].nunique()

    return [str(name) for name, column in adata.obs.items() if 2 <= count(column) <= most]
