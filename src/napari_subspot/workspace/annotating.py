"""Editing the domains, with undo."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data import annotation, keys
from ..data.annotation import Clusters, Domains, Edits
from ..io.labels import read_labels
from ..tl._annotate import annotate
from .clustering import Clustering
from .enhancing import Enhancing
from .part import Part
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace

_MOST_UNDOS = 200


class Annotating(Part):
    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.undone: list[Edits] = []
        self.done: list[Edits] = []

    @property
    def edits(self) -> Edits:
        return Edits.of(self.adata)

    @property
    def domains(self) -> Domains:
        return self.edits.domains(Clusters.of(self.adata))

    def edit(self, **changes: Any) -> None:
        """One step of undo. The arguments are those of `ss.tl.annotate`."""
        before = self.edits
        with self.workspace.reporting():
            annotate(self.adata, **changes)
            self.done, self.undone = [*self.done[-_MOST_UNDOS:], before], []
        self._changed(before)

    def mark(self, rows: np.ndarray, name: str | None, *, pin: bool = False) -> None:
        mask = np.zeros(self.adata.n_obs, bool)
        mask[rows] = True
        if (mask := mask & (Clusters.of(self.adata).codes >= 0)).any():
            self.edit(**{"pinned" if pin and name is not None else "painted": {name: mask}})

    def adopt(self, key: str) -> None:
        """Paint every spot that has a label in `obs[key]` with it."""
        labels = Clusters.of(self.adata, key)
        self.edit(painted={name: labels.codes == code for code, name in enumerate(labels.names)})

    def import_labels(self, path: Path) -> list[str]:
        added: list[str] = []
        with self.workspace.reporting():
            added = read_labels(self.adata, path)
            self.workspace.results_changed.emit()
        return added

    def undo(self) -> None:
        self._travel(self.done, self.undone)

    def redo(self) -> None:
        self._travel(self.undone, self.done)

    def _travel(self, source: list[Edits], other: list[Edits]) -> None:
        if source:
            other.append(self.edits)
            annotation.store(self.adata, source.pop())
            self._changed(other[-1])

    def _changed(self, before: Edits) -> None:
        self.study.unsaved = True
        clustering = self.workspace.part(Clustering)
        clustering.show_stored()
        self.workspace.part(Enhancing).resume()
        if not {keys.CLUSTER, "subspots"} & set(self.workspace.display.shown):
            self.workspace.display.show(keys.CLUSTER)
        # A pin that was only renamed leaves the model as it is.
        if not np.array_equal(*(edits.pinned.factorize()[0] for edits in (before, self.edits))):
            clustering.request(q=max(clustering.options.q, clustering.least_q))
        self.workspace.results_changed.emit()
