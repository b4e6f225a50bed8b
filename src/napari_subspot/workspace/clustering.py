"""Live clustering: each change of a setting starts the call that a script would make."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.settle import Fit
from ..core.steps import at_once
from ..data import annotation, keys, records
from ..data.annotation import Clusters, Edits
from ..data.clusters import numbered_names
from ..data.colours import carry_colours
from ..data.embeddings import embeddings_of
from ..data.sections import Section, analysed_rows, sections_of
from ..parameters.clustering import Q
from ..pl.maps import Categories, domain_map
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
        self._cache: tuple[Any, dict] = (None, {})
        self._sections: tuple[np.ndarray, list[Section]] | None = None
        self.afterwards: Callable[[], None] | None = None
        """A request that came while the clusters were settling."""
        self._quietly = False
        self._frame: Clusters | None = None
        """The latest preview."""
        own_features = _reduce.default_features(self.adata)
        features = records.get(self.adata, own_features)
        self.recipe: dict[str, Any] = dict(features["params"]) if features else {}
        """Arguments of `ss.pp.reduce`."""
        if self.record:
            self.options = _cluster.Options(**self.record["params"])
            self.options.use_rep = None if self.options.use_rep == own_features else self.options.use_rep
        else:
            delta = _cluster.default_delta([mosaic.section for mosaic in study.mosaics])
            # Without counts, the only features are the user's own.
            others = embeddings_of(self.adata)
            use_rep = others[0] if others and not self.adata.n_vars else None
            self.options = _cluster.Options(min(Q.default, max(2, self.adata.n_obs // 3)), delta, use_rep=use_rep)

    @property
    def record(self) -> Any:
        return records.get(self.adata, keys.CLUSTER) if keys.CLUSTER in self.adata.obs else None

    @property
    def counts_layer(self) -> str | None:
        return self.recipe.get("layer")

    @property
    def least_q(self) -> int:
        """Each pinned domain needs a cluster."""
        return max(2, self.adata.obs[annotation.PINNED].nunique() if annotation.has_pins(self.adata) else 0)

    def resume(self) -> None:
        """A stored result is shown as it is; otherwise the clustering starts by itself."""
        if self.running:
            return
        if self.record:
            self.show_stored()
            if not self.workspace.display.shown:
                self.workspace.display.show(keys.CLUSTER)
            self._list_weights()
        else:
            self.request()
        if self.study.depth is None and self.adata.n_vars:
            self._measure_depth()

    def request(self, **changes: Any) -> None:
        self._quietly = False
        self._request(**changes)

    def _request(self, **changes: Any) -> None:
        with self.workspace.reporting():
            # A start given in a script belongs to that script's q and method.
            self.options = replace(self.options, init=None, **changes) if changes else self.options
            if "method" in changes:
                # As in a script, the published model comes with the published features.
                self.recipe["method"] = self.options.recipe
                self.workspace.jobs.stop("features")
            if "features" in self.workspace.jobs.active:
                return
            self.workspace.jobs.stop("subspots", "choose q")
            if self.options.use_rep is None and not self.has_features:
                self.workspace.jobs.stop("clusters")
                self.reduce("features", self._request)
            else:
                self._start("clusters", self._prepare, self._done, self._preview, self.show_stored)

    def stop(self) -> None:
        self.afterwards = None
        self.workspace.jobs.stop(*self.jobs, "choose q")

    def restart(self, *, quietly: bool = False) -> None:
        """The spots or counts have changed, so features that are being made are outdated too.

        `quietly` leaves on screen whatever is there.
        """
        self.workspace.jobs.stop("features")
        self._quietly = quietly
        self._request()

    def use_counts(self, layer: str | None) -> None:
        self.recipe["layer"], self.options.use_rep = layer, None
        self.restart()

    @property
    def has_features(self) -> bool:
        """Whether the stored components are fresh, and made as the recipe now says."""
        key = _reduce.default_features(self.adata)
        record = records.get(self.adata, key)
        if record is None or key not in self.adata.obsm or records.is_stale(self.adata, key):
            return False
        return all(record["params"][name] == value for name, value in self.recipe.items())

    def reduce(self, job: str, then: Callable[[], None]) -> None:
        def done(_: None) -> None:
            self.workspace.results_changed.emit()
            then()

        key = _reduce.default_features(self.adata)
        self._start(job, lambda: _reduce.prepare(self.adata, _reduce.Options(**self.recipe), key), done)

    def setting(self) -> tuple[_cluster.Options, list[Section], dict]:
        """What a run with the present controls needs, with the cache that belongs to its features."""
        if self.options.use_rep is None and not self.has_features:
            raise ValueError("The features are not ready. Let the clustering finish first.")
        key, rows = self.options.use_rep or _reduce.default_features(self.adata), analysed_rows(self.adata)
        if self._sections is None or not np.array_equal(rows, self._sections[0]):
            self._sections = (
                rows,
                sections_of(self.adata, rows, self.options.library_key, self.options.connectivity_key),
            )
        source = (
            records.fingerprint(rows, np.asarray(self.adata.obsm.get(key, ()), np.float32)),
            key,
            self.options.correct_batches,
        )
        if source != self._cache[0]:
            self._cache = source, {}
        pins = annotation.PINNED if annotation.has_pins(self.adata) else None
        pins = pins or (None if self.options.pins == annotation.PINNED else self.options.pins)
        return replace(self.options, use_rep=key, pins=pins), self._sections[1], self._cache[1]

    def show_stored(self) -> None:
        self._frame = None
        if self.record:
            self.trace = np.asarray(self.record["trace"])
            SPOT_LAYERS.stored(self.workspace.display, self.study)
        else:
            self.trace = np.empty(0)
            self.workspace.display.withdraw(*SPOT_LAYERS.roles)

    def _prepare(self) -> Run[None]:
        options, sections, cache = self.setting()
        return _cluster.prepare(self.adata, options, sections, cache=cache, colours_of_fit=self._colours)

    def _colours(self, labels: np.ndarray) -> list[str]:
        """Colours follow the last finished map, since rough frames would shuffle them; at first, the screen."""
        if not self.record and self._frame:
            return carry_colours(self._frame.codes, self._frame.colours, labels)
        return _cluster.colours_for(self.adata, keys.CLUSTER, labels)

    def _preview(self, fit: Fit) -> None:
        first, colours = self._frame is None, self._colours(fit.labels)
        self.trace, self._frame = fit.trace, Clusters(fit.labels, numbered_names(len(colours)), colours)
        labels = Categories("Clusters", *self._frame)
        if annotation.is_annotated(self.adata):
            edits = Edits.of(self.adata)
            labels = domain_map(edits.domains(self._frame), edits.hidden)
        SPOT_LAYERS.preview(self.workspace.display, self.study.board, labels, fit)
        if first:
            self._bring_forward()

    def _done(self, _: None) -> None:
        unseen = self._frame is None
        self.show_stored()
        if unseen:
            self._bring_forward()
        self._list_weights()
        self.workspace.results_changed.emit()
        afterwards, self.afterwards = self.afterwards, None
        if afterwards:
            afterwards()

    def _bring_forward(self) -> None:
        if not self._quietly:
            SPOT_LAYERS.bring_forward(self.workspace.display)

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
