"""Live clustering: each change of a setting starts the call that a script would make."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.settle import Fit
from ..core.steps import at_once
from ..data import keys, records
from ..data.clusters import numbered_names
from ..data.colours import carry_colours
from ..data.sections import Section, analysed_rows, sections_of
from ..parameters.clustering import Q
from ..pl.maps import Categories
from ..pp import _reduce
from ..runs import Run
from ..tl import _cluster
from .fits import SPOT_LAYERS
from .part import Part
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace


class Clustering(Part):
    jobs = ("features", "clusters")

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.trace = np.empty(0)
        self._starts: dict[Any, dict] = {}
        self._sections: tuple[np.ndarray, list[Section]] | None = None
        if record := records.get(self.adata, keys.CLUSTER):
            known = {field.name for field in fields(_cluster.Options)}
            self.options = _cluster.Options(**{k: v for k, v in record["params"].items() if k in known})
        else:
            delta = _cluster.default_delta([mosaic.section for mosaic in study.mosaics])
            # Without counts, the only features are the user's own.
            others = [key for key in self.adata.obsm if key != keys.SPATIAL]
            use_rep = others[0] if others and not self.adata.n_vars else None
            self.options = _cluster.Options(min(Q.default, max(2, self.adata.n_obs // 3)), delta, use_rep=use_rep)

    @property
    def record(self) -> Any:
        return records.get(self.adata, keys.CLUSTER) if keys.CLUSTER in self.adata.obs else None

    def resume(self) -> None:
        """A stored result is shown as it is; otherwise the clustering starts by itself."""
        if self.running:
            return
        if self.record:
            self.show_stored()
            SPOT_LAYERS.bring_forward(self.workspace.display)
            self._list_weights()
        else:
            self.request()
        if self.study.depth is None and self.adata.n_vars:
            self._measure_depth()

    def request(self, **changes: Any) -> None:
        with self.workspace.reporting():
            # A start given in a script belongs to that script's q and method.
            self.options = replace(self.options, init=None, **changes) if changes else self.options
            key = self.options.use_rep or _reduce.default_features(self.adata)
            record = records.get(self.adata, key)
            reducible = record["tool"] == "pp.reduce" if record else self.options.use_rep is None
            if "features" in self.workspace.jobs.active:
                return
            if reducible and (key not in self.adata.obsm or records.is_stale(self.adata, key)):
                self.reduce(key, **(record["params"] if record else {}))
            else:
                self.workspace.jobs.stop("subspots")
                self._start("clusters", lambda: self._prepare(key), self._done, self._preview, self.show_stored)

    def reduce(self, key: str, **params: Any) -> None:
        """Make features, and then clusters with whatever the settings are by then."""
        self.workspace.jobs.stop("clusters", "subspots")
        self._start("features", lambda: _reduce.prepare(self.adata, key_added=key, **params), self._reduced)

    def show_stored(self) -> None:
        if self.record:
            self.trace = np.asarray(self.record["trace"])
            SPOT_LAYERS.stored(self.workspace.display, self.study)
        else:
            self.trace = np.empty(0)
            self.workspace.display.withdraw(*SPOT_LAYERS.roles)

    def _reduced(self, _: None) -> None:
        self.workspace.results_changed.emit()
        self.request()

    def _prepare(self, key: str) -> Run[None]:
        rows = analysed_rows(self.adata)
        if self._sections is None or not np.array_equal(rows, self._sections[0]):
            self._sections = rows, sections_of(self.adata, rows, self.options.library_key)
        source = records.fingerprint(rows, np.asarray(self.adata.obsm.get(key, ())))
        self._starts = {source: self._starts.get(source, {})}
        options = replace(self.options, use_rep=key)
        run = _cluster.prepare(self.adata, options, self._sections[1], starts=self._starts[source])

        def commit(fit: Fit) -> None:
            colours = self._carried(fit.labels)
            run.commit(fit)
            self.adata.uns[keys.colours(keys.CLUSTER)] = colours

        return replace(run, commit=commit)

    def _carried(self, labels: np.ndarray) -> list[str]:
        """Colours follow the last finished map, since rough frames would shuffle them; at first, the screen."""
        picture = self.study.pictures.get(keys.CLUSTER)
        if not self.record and picture and isinstance(picture.map, Categories):
            return carry_colours(picture.map.codes, picture.map.colours, labels)
        return _cluster.colours_for(self.adata, keys.CLUSTER, labels)

    def _preview(self, fit: Fit) -> None:
        colours = self._carried(fit.labels)
        self.trace = fit.trace
        labels = Categories("Clusters", fit.labels, numbered_names(len(colours)), colours)
        SPOT_LAYERS.preview(self.workspace.display, self.study.board, labels, fit)
        SPOT_LAYERS.bring_forward(self.workspace.display)

    def _done(self, _: None) -> None:
        self.show_stored()
        SPOT_LAYERS.bring_forward(self.workspace.display)
        self._list_weights()
        self.workspace.results_changed.emit()

    def _list_weights(self) -> None:
        self.workspace.display.ensure_layer(keys.weight(keys.CLUSTER))

    def _measure_depth(self) -> None:
        try:
            expression = self.study.sources.expression(None)
        except ValueError:
            # Data without counts has no depth to show on hover.
            return

        def store(depth: np.ndarray) -> None:
            self.study.depth = depth

        self._start("depth", lambda: Run("Depth", at_once(lambda: expression.depth), store), lambda _: None)
