"""Marker genes of the domains or of two selections, and figures of them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..core.steps import Steps, converted
from ..data import annotation, keys, records
from ..parameters.results import TOP_GENES
from ..pl import _markers as marker_figures
from ..pl._tables import borders
from ..runs import Run
from ..tl import _borders, _markers
from .clustering import Clustering
from .part import Part
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace


class Marking(Part):
    jobs = ("markers", "marker figure")

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.table: pd.DataFrame | None = None
        """Of all domains."""
        self.comparison: pd.DataFrame | None = None
        self.sides: list[str | np.ndarray | None] = [None, None]
        """Of a comparison: a domain's name, or rows that were drawn around."""
        self._inputs: dict[str, str] = {}
        self._comparison_inputs: dict[str, str] = {}

    @property
    def is_stale(self) -> bool:
        return self.table is not None and self._inputs != self._present_inputs()

    def request(self) -> None:
        inputs = self._present_inputs()

        def done(table: pd.DataFrame) -> None:
            self.table, self._inputs, self.comparison = table, inputs, None
            self.workspace.results_changed.emit()

        self._start("markers", lambda: _markers.prepare(self.adata, layer=self._layer), done)

    def compare(self) -> None:
        inputs = self._present_inputs()
        title = " vs ".join(
            side if isinstance(side, str) else "the rest" if side is None else "drawn spots" for side in self.sides
        )

        def prepare() -> Run[pd.DataFrame]:
            first, second = (None if side is None else self.mask_of(side) for side in self.sides)
            if first is None:
                raise ValueError("Choose the first group of spots.")
            return _markers.prepare(self.adata, spots=first, versus=second, layer=self._layer)

        def done(table: pd.DataFrame) -> None:
            self.comparison, self._comparison_inputs = (
                table.assign(group=table["group"].cat.rename_categories([title])),
                inputs,
            )
            self.workspace.results_changed.emit()

        self._start("markers", prepare, done)

    def mask_of(self, side: str | np.ndarray) -> np.ndarray:
        if isinstance(side, str):
            return (self.adata.obs[annotation.labels_key(self.adata)] == side).to_numpy()
        return np.isin(np.arange(self.adata.n_obs), side)

    @property
    def comparison_is_stale(self) -> bool:
        return self.comparison is not None and self._comparison_inputs != self._present_inputs()

    def heatmap(self, show: Callable[[Figure], Any], *, enhanced: bool) -> None:
        sources, n_genes = self.study.sources, TOP_GENES.default
        self._figure(
            lambda: marker_figures.heatmap_steps(sources, self._fresh(), None, n_genes, enhanced, self._layer), show
        )

    def dots(self, show: Callable[[Figure], Any]) -> None:
        sources, n_genes = self.study.sources, TOP_GENES.default
        self._figure(lambda: marker_figures.dots_steps(sources, self._fresh(), None, n_genes, self._layer), show)

    def borders(self, show: Callable[[Figure], Any]) -> None:
        self._figure(lambda: converted(_borders.prepare(self.adata).steps, borders), show)

    @property
    def _layer(self) -> str | None:
        """The counts that the clusters came from."""
        return self.workspace.part(Clustering).counts_layer

    def _present_inputs(self) -> dict[str, str]:
        return records.runs_of(self.adata, [annotation.labels_key(self.adata), keys.EXCLUDED, self._layer])

    def _fresh(self) -> pd.DataFrame:
        if self.table is None or self.is_stale:
            raise ValueError("Find the markers of the present domains first.")
        return self.table

    def _figure(self, steps: Callable[[], Steps[Figure]], show: Callable[[Figure], Any]) -> None:
        self._start("marker figure", lambda: Run("Figure", steps(), lambda figure: figure), show)
