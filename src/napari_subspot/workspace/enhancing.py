"""Live enhancement."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from anndata import AnnData

from ..core.settle import Fit
from ..core.steps import Progress, Steps
from ..data import annotation, keys, records
from ..data.annotation import Clusters, Edits
from ..data.mosaics import whole_mosaics
from ..data.subspots import enhancement_record
from ..pl.maps import Categories, column_map, domain_map
from ..runs import Run
from ..tl import _enhance
from .boards import Board
from .clustering import Clustering
from .fits import SUBSPOT_LAYERS
from .part import Part
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace


class Enhancing(Part):
    jobs = ("subspots",)

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.trace = np.empty(0)
        self.options: dict[str, Any] = dict(self.record["params"]) if self.record else {}
        """Arguments of `ss.tl.enhance`. δ and ν follow the clustering's until they are set."""
        spots = workspace.part(Clustering, study).options
        for name, implied in (("delta", spots.delta), ("nu", spots.nu), ("anchored", spots.method != "bayesspace")):
            if self.options.get(name) == implied:
                del self.options[name]
        self._boards: dict[tuple, Board] = {}

    @property
    def record(self) -> dict | None:
        return None if self.study.subspots is None else enhancement_record(self.study.subspots)

    def stop(self) -> None:
        self.workspace.part(Clustering).afterwards = None
        super().stop()

    def resume(self) -> None:
        if not self.running:
            self.show_stored()

    def request(self, then: Callable[[], None] | None = None, **changes: Any) -> None:
        self.options |= changes
        if (clustering := self.workspace.part(Clustering)).running:
            clustering.afterwards = lambda: self.request(then)
            return
        board: list[Board] = []

        def done(subspots: AnnData) -> None:
            self.study.set_subspots(subspots, board[0])
            self.show_stored()
            SUBSPOT_LAYERS.bring_forward(self.workspace.display)
            self.workspace.results_changed.emit()
            if then:
                then()

        self._start(
            "subspots", lambda: self._prepare(board), done, lambda fit: self._preview(board[0], fit), self.show_stored
        )

    def show_stored(self) -> None:
        if (subspots := self.study.subspots) is None:
            self.trace = np.empty(0)
            if set(SUBSPOT_LAYERS.roles) & set(self.workspace.display.shown):
                self.workspace.display.show(keys.CLUSTER)
            self.workspace.display.withdraw(*SUBSPOT_LAYERS.roles)
        else:
            self.trace = np.asarray(enhancement_record(subspots)["trace"])
            SUBSPOT_LAYERS.stored(self.workspace.display, self.study)

    def _prepare(self, board: list[Board]) -> Run[AnnData]:
        """Drawing the subspots' raster is the first step, and leaves it in `board`."""
        options = _enhance.Options(**self.options)
        run = _enhance.prepare(self.adata, options)
        _, sections, parts = _enhance.plan(self.adata, options)
        key = (parts, records.fingerprint(*(section.rows for section in sections)))

        def steps() -> Steps[Fit]:
            yield Progress("Splitting spots", 0)
            if key not in self._boards:
                self._boards = {key: Board.of(whole_mosaics(sections, parts), self.study.placement)}
            board.append(self._boards[key])
            return (yield from run.steps)

        return replace(run, steps=steps())

    def _preview(self, board: Board, fit: Fit) -> None:
        self.trace = fit.trace
        spots = column_map(self.adata, keys.CLUSTER)
        assert isinstance(spots, Categories)
        labels = replace(spots, codes=fit.labels)
        if annotation.is_annotated(self.adata):
            rows = np.sort(np.concatenate([mosaic.section.rows for mosaic in board.mosaics]))
            codes = annotation.subspot_codes(self.adata, fit.labels, rows.repeat(board.mosaics[0].parts))
            labels = domain_map(Clusters.of(self.adata, keys.DOMAIN)._replace(codes=codes), Edits.of(self.adata).hidden)
        SUBSPOT_LAYERS.preview(self.workspace.display, board, labels, fit)
        SUBSPOT_LAYERS.bring_forward(self.workspace.display)
