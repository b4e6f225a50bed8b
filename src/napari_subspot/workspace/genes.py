"""Genes on the tissue: measured, denoised or predicted for subspots, alone or side by side."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..core.steps import Progress, Steps
from ..data import keys
from ..parameters.clustering import GENE_MODEL
from ..pl.views import View
from ..runs import Run
from .enhancing import Enhancing
from .part import Part
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace

VERSIONS = ("Raw", "Denoised", "Removed", "Enhanced")


class Genes(Part):
    jobs = ("genes", "gene index")

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        saved = study.settings.get("genes", {})
        self.names: list[str] = saved.get("names", [])
        self.versions: list[str] = saved.get("versions", ["Raw"])
        self.blend: bool = saved.get("blend", False)
        self.model: str = saved.get("model", GENE_MODEL.default)

    @property
    def has_denoised(self) -> bool:
        return keys.DENOISED in self.adata.layers or self.study.sources.early is not None

    def resume(self) -> None:
        """Do now what the first gene would wait for."""
        try:
            expression = self.study.sources.expression(None)
            fresh = self.study.subspots is not None and not self.study.subspots_are_stale
            predictor = self.study.sources.predictor(self._enhanced_layer()) if fresh else None
        except ValueError:
            # Asking for a gene will tell the user.
            return

        def steps() -> Steps[None]:
            yield Progress("Indexing genes")
            expression.index_by_gene()
            if predictor:
                yield from predictor.predict(np.zeros(1, np.intp), GENE_MODEL.default)

        self._start("gene index", lambda: Run("Genes", steps(), lambda _: None), lambda _: None)

    def parse(self, text: str) -> list[str]:
        """Names as they are typed or pasted. One that itself has a space or comma in it is kept whole."""
        names: list[str] = []
        for piece in [text] if self.study.sources.genes.get(text) is not None else re.split(r"[,;\t\r\n]+", text):
            names += [piece.strip()] if self.study.sources.genes.get(piece) is not None else piece.split()
        return list(dict.fromkeys(names))

    def show(self, names: list[str] | None = None) -> None:
        """Show these genes, or the last ones again, in the chosen versions."""
        if names is not None:
            with self.workspace.reporting():
                index = self.study.sources.genes
                self.names = [index.names[column] for column in dict.fromkeys(index.columns(names))]
                self.show()
            return
        if not self.names:
            return
        if "Enhanced" in self.versions and (self.study.subspots is None or self.study.subspots_are_stale):
            self.workspace.part(Enhancing).request(then=self.show)
            return
        view = View(genes=self.names, blend=self.blend and len(self.names) in (2, 3))
        views = {
            "Raw": view,
            "Denoised": replace(view, layer=keys.DENOISED),
            "Removed": replace(view, layer=keys.DENOISED, removed=True),
            "Enhanced": replace(view, subspots=True, model=self.model, layer=self._enhanced_layer()),
        }
        self._show_views("genes", {role_of(name): views[name] for name in VERSIONS if name in self.versions})

    def renew(self) -> None:
        """The counts behind the genes on screen have changed."""
        if set(map(role_of, VERSIONS)) & set(self.workspace.display.shown):
            self.show()

    def _enhanced_layer(self) -> str | None:
        """Beside denoised counts, the prediction is made from them."""
        return keys.DENOISED if "Denoised" in self.versions and self.study.sources.early is None else None


def role_of(version: str) -> str:
    return f"gene {version.lower()}"
