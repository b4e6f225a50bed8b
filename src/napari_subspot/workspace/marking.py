"""Marker genes of the domains or of two selections, and figures of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import pl
from ..core.steps import Steps, converted
from ..data import annotation, keys, records
from ..data.annotation import Clusters
from ..pl.marker_values import MarkerValues, marker_values
from ..runs import Run
from ..tl import _borders, _markers
from .clustering import Clustering
from .genes import Genes
from .part import Part
from .study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .workspace import Workspace

Side = str | np.ndarray | None
"""Of a comparison: a domain's name, rows that were drawn around, or the rest."""


@dataclass
class _Tests:
    """A table, with what it was made from."""

    table: pd.DataFrame
    domains: Clusters
    inputs: dict[str, str]
    sides: list[Side] = field(default_factory=list)
    is_stale: bool = False

    def follow(self, domains: Clusters, inputs: dict[str, str]) -> None:
        """Domains that hold the same spots under other names have the same markers."""
        before = self.domains
        # The first entry ties "no label" to itself.
        same_spots = np.array_equal(*(pd.factorize(np.append(-1, labels.codes))[0] for labels in (before, domains)))
        self.is_stale = inputs != self.inputs or not same_spots
        if self.is_stale:
            return
        codes, first_rows = np.unique(before.codes, return_index=True)
        pairs = zip(codes, domains.codes[first_rows], strict=True)
        names = {before.names[old]: domains.names[new] for old, new in pairs if old >= 0}
        self.domains = domains
        if any(old != new for old, new in names.items()):
            self.sides = [names.get(side, side) if isinstance(side, str) else side for side in self.sides]
            groups = [_title(self.sides)] if self.sides else names
            self.table = self.table.assign(group=self.table["group"].cat.rename_categories(groups))


class Marking(Part):
    jobs = ("markers", "marker figure")

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.sides: list[Side] = [None, None]
        self._of_domains: _Tests | None = None
        self._latest: _Tests | None = None

    @property
    def table(self) -> pd.DataFrame | None:
        """The markers of the domains as they are now, if those have been found."""
        tests = self._followed(self._of_domains)
        return tests.table if tests and not tests.is_stale else None

    @property
    def listed(self) -> pd.DataFrame | None:
        """The latest tests, of the domains or of two groups, even if they are stale."""
        tests = self._followed(self._latest)
        return tests.table if tests else None

    @property
    def is_stale(self) -> bool:
        """Of what is listed."""
        tests = self._followed(self._latest)
        return bool(tests and tests.is_stale)

    @property
    def domains(self) -> Clusters:
        return Clusters.of(self.adata, annotation.labels_key(self.adata))

    def best_genes(self, domain: str, count: int) -> list[str]:
        if (table := self.table) is None:
            return []
        return list(table["names"].iloc[np.flatnonzero(table["group"] == domain)[:count]])

    def show_gene(self, name: str) -> None:
        """Without any comparison with denoised counts that was left on, which would halve the map."""
        genes = self.workspace.part(Genes)
        genes.versions = [version for version in genes.versions if version in ("Raw", "Enhanced")] or ["Raw"]
        genes.show([name])

    def request(self) -> None:
        self._test(lambda: _markers.prepare(self.adata, layer=self._layer), [])

    def compare(self) -> None:
        def prepare() -> Run[pd.DataFrame]:
            first, second = (None if side is None else self._mask_of(side) for side in self.sides)
            if first is None:
                raise ValueError("Choose the first group of spots.")
            return _markers.prepare(self.adata, spots=first, versus=second, layer=self._layer)

        self._test(prepare, list(self.sides))

    def draw(self, show: Callable[["Figure"], Any], *, dots: bool = False, predicted: bool = False) -> None:
        """A heat map of the domains' markers, or their dot plot."""

        def figure_of(found: MarkerValues) -> "Figure":
            from ..pl._markers import draw_dot_plot, draw_heatmap

            return draw_dot_plot(found) if dots else draw_heatmap(found)

        def steps() -> Steps["Figure"]:
            if (table := self.table) is None:
                raise ValueError("Find the markers of the present domains first.")
            values = marker_values(self.study.sources, table, predicted=predicted, layer=self._layer)
            return converted(values, figure_of)

        self._figure(steps, show)

    def draw_borders(self, show: Callable[["Figure"], Any]) -> None:
        # Naming `pl.borders` imports matplotlib, which is left to the worker.
        self._figure(lambda: converted(_borders.prepare(self.adata).steps, lambda table: pl.borders(table)), show)

    def _test(self, prepare: Callable[[], Run[pd.DataFrame]], sides: list[Side]) -> None:
        domains, inputs = self.domains, self._inputs

        def done(table: pd.DataFrame) -> None:
            self._latest = _Tests(table, domains, inputs, sides)
            if sides:
                table["group"] = table["group"].cat.rename_categories([_title(sides)])
            else:
                self._of_domains = self._latest
            self.workspace.results_changed.emit()

        self._start("markers", prepare, done)

    def _followed(self, tests: _Tests | None) -> _Tests | None:
        if tests:
            tests.follow(self.domains, self._inputs)
        return tests

    def _mask_of(self, side: str | np.ndarray) -> np.ndarray:
        if isinstance(side, str):
            return (self.adata.obs[annotation.labels_key(self.adata)] == side).to_numpy()
        return np.isin(np.arange(self.adata.n_obs), side)

    @property
    def _layer(self) -> str | None:
        """The counts that the clusters came from."""
        return self.workspace.part(Clustering).counts_layer

    @property
    def _inputs(self) -> dict[str, str]:
        return records.runs_of(self.adata, [keys.EXCLUDED, self._layer])

    def _figure(self, steps: Callable[[], Steps["Figure"]], show: Callable[["Figure"], Any]) -> None:
        self._start("marker figure", lambda: Run("Figure", steps(), lambda figure: figure), show)


def _title(sides: list[Side]) -> str:
    return " vs ".join(
        side if isinstance(side, str) else "the rest" if side is None else "drawn spots" for side in sides
    )
