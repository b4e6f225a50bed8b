"""What `subspot run` does with one section."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from . import export, io, pl, pp, tl
from .data import keys
from .data.genes import GeneIndex
from .data.sections import analysed_rows, sections_of
from .export.report import Code, report
from .io.names import distinct, file_name
from .io.saved import write_analysis
from .io.writing import write_bytes, write_csv
from .pl import View
from .pl.paper import figure_bytes
from .pp._denoise import most_affected
from .pp._reduce import default_features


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


@dataclass
class Analysis:
    adata: AnnData
    genes: list[str]
    layer: str | None = None
    scores: pd.DataFrame | None = None
    subspots: AnnData | None = None
    markers: pd.DataFrame | None = None


def analyse(path: Path, name: str, out: Path, recipe: Recipe) -> AnnData:
    """Nothing is written until every result is in hand."""
    if path.exists() and (out / f"{name}.h5ad").exists() and path.samefile(out / f"{name}.h5ad"):
        raise ValueError(f"The result would replace its input, {path}. Choose another --out.")
    found = _results(io.read(path, raw=recipe.denoise is not None), recipe)
    adata = found.adata
    pictures = {title: figure_bytes(figure, "png", 200) for title, figure in _figures(found).items()}
    page = report(name, _report_parts(found, path, pictures))

    write_analysis(out / f"{name}.h5ad", adata, found.subspots)
    table = adata.obs[list(keys.FIT_COLUMNS)].iloc[analysed_rows(adata)].reset_index(names="Barcode")
    write_csv(table, out / f"{name}.clusters.csv")
    if found.markers is not None:
        write_csv(found.markers.groupby("group", observed=True).head(500), out / f"{name}.markers.csv")
    for title, png in zip(distinct(map(file_name, pictures)), pictures.values(), strict=True):
        write_bytes(png, out / f"{name}.{title}.png")
    write_bytes(page.encode(), out / f"{name}.html")
    return adata


def _results(adata: AnnData, recipe: Recipe) -> Analysis:
    index = GeneIndex(adata)
    found = Analysis(adata, [index.names[column] for column in dict.fromkeys(index.columns(recipe.genes))])
    pp.quality(adata)
    if recipe.exclude:
        pp.exclude(adata, **recipe.exclude)
    if recipe.denoise is not None:
        pp.denoise(adata, recipe.denoise, rng=recipe.cluster.get("rng", 0))
        found.layer = keys.DENOISED
    pp.reduce(adata, layer=found.layer, key_added=default_features(adata))
    if (q := recipe.q) is None:
        found.scores = tl.choose_q(adata, **recipe.cluster)
        q = int(found.scores["suggested"].idxmax())
    tl.cluster(adata, q, **recipe.cluster)
    if adata.obs[keys.CLUSTER].nunique() > 1:
        found.markers = tl.markers(adata, keys.CLUSTER, layer=found.layer)
    if recipe.enhance and all(section.geometry.lattice for section in sections_of(adata, analysed_rows(adata))):
        found.subspots = tl.enhance(adata, rng=recipe.cluster.get("rng", 0))
    elif recipe.enhance:
        warnings.warn("The positions lie on no lattice, so there are no subspots.", stacklevel=2)
    return found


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


def _report_parts(found: Analysis, path: Path, pictures: Mapping[str, bytes]) -> dict[str, Any]:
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
    # A report gets passed around, so it names the file without the folders above it.
    script = Code(export.script(adata, path.name, subspots=found.subspots))
    return parts | headed | {"Methods": export.methods(adata, found.subspots), "Script": script}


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
    return distinct(map(_name, paths))


def _name(path: Path) -> str:
    try:
        return io.sample_name(path)
    except (ValueError, OSError):
        # Reading it will say what is wrong.
        return path.name
