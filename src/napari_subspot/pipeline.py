"""What `subspot run` does with one section."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure
from scipy import sparse

from . import export, io, pl, pp, tl
from .core.elbow import elbow
from .data import keys
from .data.genes import GeneIndex
from .data.sections import analysed_rows, library_column, sections_of
from .export.report import Code, report
from .io.names import distinct, file_name
from .io.saved import write_analysis
from .io.writing import write_bytes, write_csv
from .parameters.results import DEFAULT_QS
from .pl import View
from .pl.paper import figure_bytes
from .pp._denoise import most_affected
from .pp._reduce import default_features
from .tasks import Submit
from .tl._cluster import Options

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
    bin_size: int | None = None


@dataclass
class Analysis:
    adata: AnnData
    genes: list[str]
    layer: str | None = None
    scores: pd.DataFrame | None = None
    subspots: AnnData | None = None
    markers: pd.DataFrame | None = None


class Written(NamedTuple):
    files: list[str]
    summary: dict[str, Any]


@dataclass(frozen=True)
class SectionJob:
    paths: tuple[Path, ...]
    """Several are clustered as one study."""
    name: str
    out: Path
    recipe: Recipe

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
        adata = io.read(source, raw=recipe.denoise is not None, bin_size=recipe.bin_size)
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
        penalty = adata.obsm[default_features(adata)].shape[1] * np.log(len(analysed_rows(adata))) / 2
        best = elbow(scores.index.to_numpy(), scores["neg_log_likelihood"].to_numpy(), penalty)
        found.scores = scores.assign(suggested=scores.index == best)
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
        return Written(self._write(found), _summary(found, q))

    def _write(self, found: Analysis) -> list[str]:
        """Nothing is written until every result is in hand. Returns the files' names."""
        adata, stem = found.adata, self.out / self.name
        pictures = {title: figure_bytes(figure, "png", 200) for title, figure in _figures(found).items()}
        # A report gets passed around, so it names the input without the folders above it.
        source = self.paths[0].name if len(self.paths) == 1 else [path.name for path in self.paths]
        options = {"bin_size": self.recipe.bin_size} if self.recipe.bin_size else {}
        script = export.script(adata, source, subspots=found.subspots, reader_options=options)
        page = report(self.name, _report_parts(found, script, pictures))
        labels = adata.obs[[*keys.FIT_COLUMNS, *[keys.LIBRARY] * (len(self.paths) > 1)]]
        tables = {"clusters.csv": labels.iloc[analysed_rows(adata)].reset_index(names="Barcode")}
        if found.markers is not None:
            tables["markers.csv"] = found.markers.groupby("group", observed=True).head(500)
        if found.scores is not None:
            tables["q.csv"] = found.scores.reset_index()
        if len(self.paths) > 1:
            tables["shares.csv"] = tl.shares(adata).reset_index(names="section")
        titles = distinct(map(file_name, pictures))
        contents = {f"{title}.png": png for title, png in zip(titles, pictures.values(), strict=True)}
        contents["html"] = page.encode()

        write_analysis(Path(f"{stem}.h5ad"), adata, found.subspots)
        for ending, table in tables.items():
            write_csv(table, f"{stem}.{ending}")
        for ending, content in contents.items():
            write_bytes(content, f"{stem}.{ending}")
        endings = ["h5ad", *["subspots.h5ad"] * (found.subspots is not None), *tables, *contents]
        return [f"{self.name}.{ending}" for ending in endings]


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


def _summary(found: Analysis, q: int) -> dict[str, Any]:
    obs = found.adata.obs.iloc[analysed_rows(found.adata)]
    summary = {
        "spots": len(obs),
        "median_counts": float(obs[keys.QUALITY_COLUMNS[0]].median()),
        "median_genes": float(obs[keys.QUALITY_COLUMNS[1]].median()),
        "q": q,
        "clusters": int(obs[keys.CLUSTER].nunique()),
        "confidence": float(obs[keys.FIT_COLUMNS[2]].mean()),
        "settled": bool(found.adata.uns[keys.CLUSTER]["settled"]),
    }
    return summary | ({keys.AMBIENT: float(obs[keys.AMBIENT].median())} if found.layer else {})


def _figures(found: Analysis) -> dict[str, Figure]:
    adata, subspots, layer = found.adata, found.subspots, found.layer
    labels, *diagnostics = map(View, keys.FIT_COLUMNS)
    views = {"clusters": [labels]}
    if subspots is not None:
        views["subspots"] = [View(keys.CLUSTER, subspots=True)]
    views["diagnostics"] = diagnostics
    if layer is not None:
        views["contamination"] = [View(keys.AMBIENT)]
        worst = most_affected(adata)["gene"].iloc[0]
        views["denoised"] = [
            View(genes=worst),
            View(genes=worst, layer=layer),
            View(genes=worst, layer=layer, removed=True),
        ]
    for gene in found.genes:
        views[f"gene.{gene}"] = [View(genes=gene, layer=name) for name in dict.fromkeys([None, layer])]
        views[f"gene.{gene}"] += [View(genes=gene, layer=layer, subspots=True)] * (subspots is not None)
    figures = {title: pl.spatial(adata, panels, subspots=subspots) for title, panels in views.items()}
    if found.markers is not None:
        figures["markers"] = pl.marker_heatmap(adata, found.markers, keys.CLUSTER, layer=layer)
    if found.scores is not None:
        figures["q"] = pl.q_curve(found.scores)
    return figures | {"quality": pl.quality(adata)}


def _report_parts(found: Analysis, script: str, pictures: Mapping[str, bytes]) -> dict[str, Any]:
    adata = found.adata
    table = adata.obs.groupby(keys.CLUSTER, observed=True).agg(
        spots=(keys.CLUSTER, "size"),
        confidence=(keys.FIT_COLUMNS[2], "mean"),
        depth=(keys.QUALITY_COLUMNS[0], "median"),
    )
    if found.markers is not None:
        table["markers"] = found.markers.groupby("group", observed=True)["names"].agg(
            lambda genes: ", ".join(genes[:6])
        )
    headed = {_HEADINGS.get(title, title.removeprefix("gene.")): png for title, png in pictures.items()}
    parts: dict[str, Any] = {
        "Clusters": headed.pop("Clusters"),
        "Sizes and markers": table.reset_index(names="cluster"),
    }
    if found.layer is not None:
        headed["The genes with most ambient RNA"] = most_affected(adata, count=10)
    return parts | headed | {"Methods": export.methods(adata, found.subspots), "Script": Code(script)}


_HEADINGS = {
    "clusters": "Clusters",
    "subspots": "Subspots",
    "diagnostics": "Outliers and confidence",
    "contamination": "Contamination",
    "denoised": "The gene that denoising changed most",
    "markers": "Markers, centred and scaled",
    "q": "The choice of q",
    "quality": "Quality",
}


def save_figure(figure: Figure, path: Path, dpi: float = 300) -> None:
    write_bytes(figure_bytes(figure, path.suffix.lower().lstrip("."), dpi), path)


def distinct_names(paths: list[Path]) -> list[str]:
    """Names for the outputs, such that two sections never overwrite each other on any file system."""
    return distinct(map(name_of, paths))


def name_of(path: Path, bin_size: int | None = None) -> str:
    try:
        return io.sample_name(path, bin_size)
    except (ValueError, OSError):
        # Reading it will say what is wrong.
        return path.name
