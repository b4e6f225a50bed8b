"""What `subspot run` does with one section."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .. import export, io, pp, tl
from ..data import keys
from ..data.genes import GeneIndex
from ..data.images import ATTACHED
from ..data.sections import analysed_rows, library_column, sections_of
from ..export.report import report
from ..io.ledger import Ledger
from ..io.saved import write_analysis
from ..io.writing import write_bytes
from ..parameters.results import DEFAULT_QS
from ..pp._reduce import default_features
from ..tl._choose_q import with_suggestion
from ..tl._cluster_problem import Options
from .analysis import Analysis, figures_of, report_parts, summary_of, tables_of
from .batch import Written
from .outputs import pictures_of, write_beside
from .tasks import Submit

# A section with more has bins that are already smaller than a spot's subspots.
_MOST_ENHANCED = 50_000


@dataclass(frozen=True)
class Recipe:
    q: int | None = None
    """None takes the suggestion of `ss.tl.choose_q`."""
    cluster: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of `ss.tl.cluster`."""
    exclude: Mapping[str, Any] = field(default_factory=dict)
    denoise: str | None = None
    """The model. The clusters and genes then come from the denoised counts."""
    enhance: bool = True
    genes: Sequence[str] = ()
    reader: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of `ss.read`."""


@dataclass(frozen=True)
class SectionJob:
    paths: tuple[Path, ...]
    """Several are clustered as one study."""
    name: str
    out: Path
    recipe: Recipe

    @property
    def result(self) -> Path:
        return self.out / f"{self.name}.h5ad"

    def fingerprint(self, ledger: Ledger) -> str:
        named = [value for value in self.recipe.reader.values() if isinstance(value, Path)]
        return ledger.fingerprint(self.paths, self.recipe, named)

    def whole(self) -> Written:
        found = self._prepare()
        if self.recipe.q is None:
            found.scores = tl.choose_q(found.adata, **self.recipe.cluster)
        return self._finish(found)

    def in_pieces(self, submit: Submit) -> Any:
        """Each value of q is a task, and is sent the features without the counts."""
        if self.recipe.q is not None:
            return submit(self.whole)
        found = submit(self._prepare)
        features = submit(_features_alone, found)
        return submit(self._finish_scored, found, *(submit(self._score, features, q) for q in DEFAULT_QS))

    def _prepare(self) -> Analysis:
        recipe, source = self.recipe, self.paths[0] if len(self.paths) == 1 else self.paths
        adata = io.read(source, raw=recipe.denoise is not None, **recipe.reader)
        index = GeneIndex(adata)
        found = Analysis(adata, [index.names[column] for column in dict.fromkeys(index.columns(recipe.genes))])
        pp.quality(adata)
        if recipe.exclude:
            pp.exclude(adata, **recipe.exclude)
        if recipe.denoise is not None:
            pp.denoise(adata, recipe.denoise, rng=recipe.cluster.get("rng", 0))
            found.layer = keys.DENOISED
        method = Options(2, **recipe.cluster).recipe
        pp.reduce(adata, method=method, layer=found.layer, key_added=default_features(adata))
        return found

    def _score(self, features: AnnData, q: int) -> pd.DataFrame:
        return tl.choose_q(features, [q], **self.recipe.cluster)

    def _finish_scored(self, found: Analysis, *rows: pd.DataFrame) -> Written:
        scores, adata = pd.concat(rows), found.adata
        found.scores = with_suggestion(scores, len(analysed_rows(adata)), adata.obsm[default_features(adata)].shape[1])
        return self._finish(found)

    def _finish(self, found: Analysis) -> Written:
        adata, recipe = found.adata, self.recipe
        q = recipe.q if found.scores is None else int(found.scores["suggested"].idxmax())
        assert q is not None
        tl.cluster(adata, q, **recipe.cluster)
        if adata.obs[keys.CLUSTER].nunique() > 1:
            found.markers = tl.markers(adata, keys.CLUSTER, layer=found.layer)
        if recipe.enhance and (reason := _why_not_enhance(adata)):
            warnings.warn(f"{reason}, so there are no subspots.", stacklevel=2)
        elif recipe.enhance:
            found.subspots = tl.enhance(adata, rng=recipe.cluster.get("rng", 0))
        return Written(self._write(found), summary_of(found))

    def _write(self, found: Analysis) -> list[str]:
        """Nothing is written until every result is in hand. Returns the files' names."""
        tables, pictures = tables_of(found, by_section=len(self.paths) > 1), pictures_of(figures_of(found))
        page = report(self.name, report_parts(found, self._script(found), pictures))
        saved = write_analysis(self.result, found.adata, found.subspots)
        beside = write_beside(self.out / self.name, tables, pictures)
        write_bytes(page.encode(), page_path := self.result.with_suffix(".html"))
        return [*(path.name for path in saved), *beside, page_path.name]

    def _script(self, found: Analysis) -> str:
        """A report gets passed around, so it names the inputs without the folders above them."""
        source = self.paths[0].name if len(self.paths) == 1 else [path.name for path in self.paths]
        # An image gets a line of its own.
        options = {name: getattr(value, "name", value) for name, value in self.recipe.reader.items() if name != "image"}
        script = export.script(found.adata, source, subspots=found.subspots, reader_options=options)
        for section in sections_of(found.adata):
            if attached := section.spatial.get(ATTACHED):
                script = script.replace(repr(attached["path"]), repr(Path(attached["path"]).name))
        return script


def _features_alone(found: Analysis) -> AnnData:
    adata = found.adata
    without_images = {key: value for key, value in adata.uns.items() if key != keys.SPATIAL}
    if (column := library_column(adata)) is None:
        obs = adata.obs.copy()
    else:
        obs = adata.obs.assign(**{keys.LIBRARY: adata.obs[column]})
    empty = {name: sparse.csr_matrix(adata.shape, dtype=np.float32) for name in filter(None, [found.layer])}
    return AnnData(obs=obs, var=adata.var[[]], obsm=dict(adata.obsm), uns=without_images, layers=empty)


def _why_not_enhance(adata: AnnData) -> str | None:
    sections = sections_of(adata, analysed_rows(adata))
    if max(len(section.rows) for section in sections) > _MOST_ENHANCED:
        return f"There are over {_MOST_ENHANCED:,} bins or cells"
    return None if all(section.geometry.lattice for section in sections) else "The positions lie on no lattice"
