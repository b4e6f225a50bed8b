"""What the scatter shows: an embedding or a gene along pseudotime, in the colours of the tissue's map."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data import keys, records
from ..data.embeddings import DIFFUSION, axis_name, embeddings_of, plane_of
from ..pl.maps import Map, Values
from ..pl.names import plain_name
from ..pl.views import View
from ..runs import Run
from .clustering import Clustering
from .gradients import Gradients
from .part import Part
from .references import References
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace

TREND = "/trend"
"""Stands for the gene along pseudotime, and is no key of `obsm`."""


@dataclass(frozen=True)
class Plane:
    xy: np.ndarray
    labels: tuple[str, str]
    is_trend: bool = False


class Embedding(Part):
    jobs = (*Gradients.jobs, *References.jobs, "trend")

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.basis, self.components = DIFFUSION, (1, 2)
        self.gene: Values | None = None

    @property
    def gradients(self) -> Gradients:
        return self.workspace.part(Gradients)

    @property
    def references(self) -> References:
        return self.workspace.part(References)

    @property
    def choices(self) -> list[tuple[str, str]]:
        stored = [
            (plain_name(key) + " (stale)" * records.is_stale(self.adata, key), key) for key in embeddings_of(self.adata)
        ]
        if self.gene and self.gradients.has_pseudotime:
            stored.append((f"{self.gene.title} along pseudotime", TREND))
        return stored

    @property
    def drawn(self) -> str | None:
        """The chosen basis, or another until that one exists."""
        offered = [key for _, key in self.choices]
        return self.basis if self.basis in offered else next(iter(offered), None)

    @property
    def colouring(self) -> Map | None:
        """The topmost map of spots on screen; under subspots or the bare image, the clusters."""
        pictures = [self.study.pictures.get(keys.CLUSTER), *self.workspace.display.pictures]
        return next((shown.map for shown in reversed(pictures) if shown and shown.board is self.study.board), None)

    def plane(self) -> Plane | None:
        if (key := self.drawn) is None:
            return None
        if key == TREND and self.gene:
            column = self.gradients.column
            xy = np.c_[self.adata.obs[column].to_numpy(float), self.gene.values]
            return Plane(xy, (plain_name(column), self.gene.title), is_trend=True)
        x, y = (min(number, self.adata.obsm[key].shape[1]) for number in self.components)
        return Plane(plane_of(self.adata, key, (x, y)), (axis_name(key, x), axis_name(key, y)))

    def resume(self) -> None:
        self.gradients.resume()

    def request(self, **changes: Any) -> None:
        self.gradients.request(**changes)

    def show_trend(self, genes: list[str]) -> None:
        """Of one gene, or of the mean of several."""

        def prepare() -> Run[list]:
            if not self.gradients.has_pseudotime:
                raise ValueError("There is no pseudotime to draw a gene along. Choose where it starts first.")
            return Run("Gene", self.study.sources.maps([View(genes=genes)]), lambda maps: maps)

        def done(maps: list) -> None:
            self.gene, self.basis = maps[0], TREND
            self.workspace.results_changed.emit()

        if genes:
            self._start("trend", prepare, done)

    def cluster(self) -> None:
        self.workspace.part(Clustering).request(use_rep=None if self.drawn == keys.REDUCED else self.drawn)
