"""Editing the domains, with undo."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.labels import overlap
from ..data import annotation, keys
from ..data.annotation import Clusters, Domains, Edits
from ..data.clusters import label_columns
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
        self.undone: list[tuple[Edits, int]] = []
        self.done: list[tuple[Edits, int]] = []

    @property
    def edits(self) -> Edits:
        return Edits.of(self.adata)

    @property
    def domains(self) -> Domains:
        return self.edits.domains(Clusters.of(self.adata))

    @property
    def listed(self) -> dict[str, str]:
        """Each domain's colour, in the order of the model's clusters, so that a new name does not move it."""
        domains = self.domains
        return {domains.names[k]: domains.colours[k] for k in (*domains.of_cluster, *range(len(domains.names)))}

    @property
    def others(self) -> list[str]:
        """The columns that the domains can be compared with or taken from."""
        own = (keys.DOMAIN, keys.EXCLUDED, keys.LIBRARY, keys.IN_TISSUE)
        model = [] if annotation.is_annotated(self.adata) else [keys.CLUSTER]
        return [key for key in label_columns(self.adata) if not key.startswith(own) and key not in model]

    def edit(self, **changes: Any) -> None:
        """One step of undo. The arguments are those of `ss.tl.annotate`."""
        before = self.edits
        with self.workspace.reporting():
            annotate(self.adata, **changes)
            self.done, self.undone = [*self.done[-_MOST_UNDOS:], (before, self._q)], []
        self._changed(before, self._q)

    def mark(self, rows: np.ndarray, name: str | None, *, pin: bool = False) -> None:
        mask = np.zeros(self.adata.n_obs, bool)
        mask[rows] = True
        if (mask := mask & (Clusters.of(self.adata).codes >= 0)).any():
            self.edit(**{"pinned" if pin and name is not None else "painted": {name: mask}})

    def adopt(self, key: str) -> None:
        """Give every spot that has a label in `obs[key]` that label, and each cluster its commonest one."""
        labels, clusters = Clusters.of(self.adata, key), Clusters.of(self.adata)
        shared = overlap(clusters.codes, labels.codes, (len(clusters.names), len(labels.names)))
        sizes = np.bincount(clusters.codes + 1, minlength=len(shared) + 1)[1:]
        used = [code for code in range(len(labels.names)) if shared[:, code].any()]
        self.edit(
            names={
                name: labels.names[row.argmax()]
                for name, row, size in zip(clusters.names, shared, sizes, strict=True)
                if 2 * row.sum() > size
            },
            painted={labels.names[code]: labels.codes == code for code in used},
            colors={labels.names[code].strip(): labels.colours[code] for code in used},
        )

    def import_labels(self, path: Path) -> list[str]:
        added: list[str] = []
        with self.workspace.reporting():
            added = read_labels(self.adata, path)
            self.study.unsaved = True
            self.workspace.results_changed.emit()
        return added

    def undo(self) -> None:
        self._travel(self.done, self.undone)

    def redo(self) -> None:
        self._travel(self.undone, self.done)

    def _travel(self, source: list[tuple[Edits, int]], other: list[tuple[Edits, int]]) -> None:
        if source:
            other.append((self.edits, self._q))
            edits, q = source.pop()
            annotation.store(self.adata, edits)
            self._changed(other[-1][0], q)

    @property
    def _q(self) -> int:
        """Pins can raise it, so undo needs it too."""
        return self.workspace.part(Clustering).options.q

    def _changed(self, before: Edits, q: int) -> None:
        self.study.unsaved = True
        clustering = self.workspace.part(Clustering)
        display = self.workspace.display
        with display.batch():
            clustering.show_stored()
            self.workspace.part(Enhancing).resume()
            if not {keys.CLUSTER, "subspots"} & set(display.shown):
                display.show(keys.CLUSTER)
        # A pin that was only renamed leaves the model as it is.
        if not np.array_equal(*(edits.pinned.factorize()[0] for edits in (before, self.edits))):
            clustering.request(q=max(q, clustering.least_q))
        self.workspace.results_changed.emit()
