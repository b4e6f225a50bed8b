"""The live diffusion map, and the pseudotime that follows it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.diffusion import Spectrum
from ..data import records
from ..data.embeddings import DIFFUSION, PSEUDOTIME, embeddings_of, rank_key
from ..data.sections import analysed_rows
from ..parameters.embeddings import PSEUDOTIME_METHOD
from ..pl.maps import Values
from ..pl.views import View
from ..pp import _reduce
from ..runs import Run
from ..tl import _diffusion_map, _pseudotime
from .clustering import Clustering
from .part import Part
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace


class Gradients(Part):
    jobs = ("diffusion", "pseudotime")

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.roots = np.empty(0, np.intp)
        self.timing: dict[str, Any] = {"method": PSEUDOTIME_METHOD.default}
        self.by_rank = True
        self._known: tuple[Any, Spectrum] | None = None
        if record := records.get(self.adata, DIFFUSION):
            self.options = _diffusion_map.Options(**record["params"])
        else:
            # Without counts, the only features are the user's own.
            others = [] if self.adata.n_vars else embeddings_of(self.adata)
            self.options = _diffusion_map.Options(use_rep=next(iter(others), None))
        if record := records.get(self.adata, PSEUDOTIME):
            params = record["params"]
            self.roots = np.flatnonzero(self.adata.obs_names.isin(params["root"]))
            self.timing = {name: params[name] for name in ("method", "n_floods", "min_flooded")}
            self.timing["seed"] = params["rng"]

    @property
    def is_current(self) -> bool:
        """Whether the stored map is that of the settings and features as they are now."""
        record = records.get(self.adata, DIFFUSION)
        if not record or DIFFUSION not in self.adata.obsm or records.is_stale(self.adata, DIFFUSION):
            return False
        return _diffusion_map.Options(**record["params"]) == self._resolved()

    @property
    def column(self) -> str:
        """Of `obs`: the pseudotime as it is shown."""
        return rank_key(PSEUDOTIME) if self.by_rank else PSEUDOTIME

    @property
    def has_pseudotime(self) -> bool:
        return self.column in self.adata.obs

    def resume(self) -> None:
        if not self.running and DIFFUSION not in self.adata.obsm:
            self.request()

    def request(self, **changes: Any) -> None:
        """Make the map, after its features if need be, and then the pseudotime from the same roots."""
        with self.workspace.reporting():
            if changes.get("kernel") == "adaptive":
                changes["sigma"] = None
            self.options = replace(self.options, **changes)
            self.workspace.jobs.stop("pseudotime")
            clustering = self.workspace.part(Clustering)
            if self._resolved().use_rep == _reduce.default_features(self.adata) and not clustering.has_features:
                clustering.reduce("diffusion", self.request)
            else:
                self._start("diffusion", self._prepare, self._mapped)

    def start_from(self, root: _pseudotime.Root, cluster_key: str | None = None) -> None:
        with self.workspace.reporting():
            self.roots = _pseudotime.root_rows(self.adata, root, cluster_key)
            if self.is_current and "diffusion" not in self.workspace.jobs.active:
                self._time()
            else:
                self.request()

    def set_method(self, method: str) -> None:
        self.timing["method"] = method
        if len(self.roots):
            self.start_from(self.roots)

    def show_pseudotime(self) -> None:
        values = self.adata.obs[self.column].to_numpy(float)
        shown = Values("Pseudotime", values, (0, 1), "rank in pseudotime" if self.by_rank else "pseudotime")
        # The rank goes stale with the pseudotime, which has the record.
        picture = self.study.picture(shown.title, shown, View(PSEUDOTIME))
        self.workspace.display.publish(
            PSEUDOTIME, replace(picture, view=View(self.column, title=shown.title, limits=shown.limits))
        )
        self.workspace.display.show(PSEUDOTIME)

    def set_by_rank(self, by_rank: bool) -> None:
        self.by_rank = by_rank
        if self.has_pseudotime:
            self.show_pseudotime()

    def _resolved(self) -> _diffusion_map.Options:
        return replace(self.options, use_rep=self.options.use_rep or _reduce.default_features(self.adata))

    def _prepare(self) -> Run[Spectrum]:
        """A change of t alone only rescales the last spectrum."""
        options = self._resolved()
        features = np.asarray(self.adata.obsm.get(str(options.use_rep), ()))
        source = replace(options, t=0), records.fingerprint(analysed_rows(self.adata), features)
        known = self._known[1] if self._known and self._known[0] == source else None
        run = _diffusion_map.prepare(self.adata, options, known=known)

        def commit(found: Spectrum) -> Spectrum:
            self._known = source, run.commit(found)
            return found

        return replace(run, commit=commit)

    def _mapped(self, _: Spectrum) -> None:
        self.workspace.results_changed.emit()
        if len(self.roots):
            self._time()

    def _time(self) -> None:
        def prepare() -> Run[None]:
            return _pseudotime.prepare(self.adata, _pseudotime.root_rows(self.adata, self.roots), **self.timing)

        def done(_: None) -> None:
            self.show_pseudotime()
            self.workspace.results_changed.emit()

        self._start("pseudotime", prepare, done)
