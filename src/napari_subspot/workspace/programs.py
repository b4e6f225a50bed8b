"""Gene programs on the tissue."""

from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import pl, tl
from ..core.steps import at_once
from ..data import keys, records
from ..data.clusters import numbered_names
from ..data.programs import NMF, PROGRAMS, Slots, programs_alone, score_table, top_genes
from ..io.names import distinct
from ..parameters.programs import N_TOP
from ..pl.maps import column_map
from ..pl.views import View
from ..runs import Run
from ..tl import _nmf, _programs
from .clustering import Clustering
from .enhancing import Enhancing
from .part import Part
from .study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .workspace import Workspace

PAINTED = "program_labels"
MOST_PAINTED = 20

_USAGE, _DOMINANT, _GENE = "program usage", "dominant program", "program gene"
# By their names in `pl`, which are looked up on the worker because that imports matplotlib.
_FIGURES = {"Choice of k": "program_curves", "Replicates": "program_replicates", "Top genes": "program_genes"}
_GROUP_FIGURES = {"Correlation across sections": "program_correlation", "Genes across sections": "program_genes"}


class Programs(Part):
    jobs = ("programs", "program maps", "program gene", "program figure")

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.key = NMF if NMF in self.adata.obsm and PROGRAMS not in self.adata.obsm else PROGRAMS
        """Whether the consensus or the single fit is run and shown."""
        self.program: int | None = None
        """The one on screen, from 0; None for the dominant program."""
        self.subspots = False

    @property
    def record(self) -> Any:
        return records.get(self.adata, self.key) if self.key in self.adata.obsm else None

    @property
    def n_programs(self) -> int:
        return self.adata.obsm[self.key].shape[1] if self.record else 0

    @property
    def figures(self) -> list[str]:
        """The titles of those that can be drawn now."""
        if not self.record:
            return []
        trials = len(self.record.get("trials", ()))
        own = [title for title, possible in zip(_FIGURES, (trials > 1, trials > 0, True), strict=True) if possible]
        return own + list(_GROUP_FIGURES) * (len(self._studies_with_programs()) > 1)

    def best_genes(self) -> pd.DataFrame:
        """Many of the program on screen, or a few of each. Scores are in standard deviations."""
        scores = score_table(self.adata, self.key)
        if self.program is None:
            best = top_genes(scores, 3)
        else:
            best = top_genes(scores.iloc[:, [self.program]], N_TOP.default)
        return best.assign(score=best["score"] / best["program"].map(scores.std()))

    def resume(self) -> None:
        if self.record and not {_USAGE, _DOMINANT} & set(self.study.pictures):
            self.show(self.program)

    def request(self, **settings: Any) -> None:
        """Run `ss.tl.programs` or `ss.tl.nmf`, with those of the settings that it takes."""

        def prepare() -> Run[Any]:
            tool: Any = _nmf if self.key == NMF else _programs
            known = {field.name for field in fields(tool.Options)}
            return tool.prepare(self.adata, tool.Options(**{k: v for k, v in settings.items() if k in known}))

        def done(_: Any, key: str = self.key) -> None:
            self.key = key
            self.show(None)
            self.workspace.results_changed.emit()

        self._start("programs", prepare, done)

    def show(self, program: int | None) -> None:
        self.program = program if program is not None and program < self.n_programs else None
        self.workspace.jobs.stop("program gene", "program maps")
        if not self.record:
            return
        if self.subspots and (self.study.subspots is None or self.study.subspots_are_stale):
            self.workspace.part(Enhancing).request(then=lambda: self.show(self.program))
        elif self.program is None:
            self._show_views("program maps", {_DOMINANT: View(Slots(self.key).dominant, subspots=self.subspots)})
        else:
            self._show_views("program maps", {_USAGE: View(str(self.program + 1), self.key, subspots=self.subspots)})

    def show_gene(self, name: str) -> None:
        """Beside the program that it was listed for."""
        enhanced = self.subspots and self.study.subspots is not None and not self.study.subspots_are_stale
        view = View(genes=[name], layer=self.record["params"].get("layer"), subspots=enhanced)

        def done(maps: list[Any]) -> None:
            self.workspace.display.publish(_GENE, self.study.picture(maps[0].title, maps[0], view))
            self.workspace.display.show(_DOMINANT if self.program is None else _USAGE, _GENE)

        self._start("program gene", lambda: Run("Gene", self.study.sources.maps([view]), lambda maps: maps), done)

    def cluster(self) -> None:
        self.workspace.part(Clustering).request(use_rep=self.key)

    def paint(self, rows: np.ndarray, label: int | None) -> None:
        """Give these spots a label, from 1, or take theirs away."""
        with self.workspace.reporting():
            records.claim(self.adata, PAINTED, self.adata.obs)
            numbers = np.zeros(self.adata.n_obs, int)
            if PAINTED in self.adata.obs:
                numbers[:] = self.adata.obs[PAINTED].astype(float).fillna(0)
            numbers[rows] = label or 0
            self.adata.obs[PAINTED] = pd.Categorical.from_codes(numbers - 1, numbered_names(numbers.max()))
            self.adata.uns.pop(keys.colours(PAINTED), None)
            self.study.unsaved = True
            records.store(self.adata, PAINTED, "tl.nmf", {}, records.fingerprint(numbers), {})
            picture = self.study.picture("Painted labels", column_map(self.adata, PAINTED), View(PAINTED))
            self.workspace.display.publish(PAINTED, picture)
            self.workspace.display.show(PAINTED)

    def draw_figure(self, title: str, on_done: Callable[["Figure"], Any]) -> None:
        def prepare() -> Run["Figure"]:
            key = self.key
            studies = [self.study] if title in _FIGURES else self._studies_with_programs()
            samples = [programs_alone(study.adata, key) for study in studies]
            names = distinct(study.name for study in studies)

            def draw() -> "Figure":
                if title in _FIGURES:
                    return getattr(pl, _FIGURES[title])(samples[0], key=key)
                groups = tl.group_programs(dict(zip(names, samples, strict=True)), key=key)
                return getattr(pl, _GROUP_FIGURES[title])(groups)

            return Run(title, at_once(draw, "Drawing"), lambda figure: figure)

        self._start("program figure", prepare, on_done)

    def _studies_with_programs(self) -> list[Study]:
        return [study for study in self.workspace.studies if records.get(study.adata, self.key)]
