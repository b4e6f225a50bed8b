"""A section's results from `subspot run`, and their tables, figures and report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from .. import export, pl, tl
from ..data import keys
from ..data.sections import analysed_rows
from ..export.report import Code
from ..pl import View
from ..pp._denoise import most_affected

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


@dataclass
class Analysis:
    adata: AnnData
    genes: list[str]
    layer: str | None = None
    scores: pd.DataFrame | None = None
    subspots: AnnData | None = None
    markers: pd.DataFrame | None = None


def summary_of(found: Analysis) -> dict[str, Any]:
    obs = found.adata.obs.iloc[analysed_rows(found.adata)]
    summary = {
        "spots": len(obs),
        "median_counts": float(obs[keys.QUALITY_COLUMNS[0]].median()),
        "median_genes": float(obs[keys.QUALITY_COLUMNS[1]].median()),
        "q": found.adata.uns[keys.CLUSTER]["params"]["q"],
        "clusters": int(obs[keys.CLUSTER].nunique()),
        "confidence": float(obs[keys.FIT_COLUMNS[2]].mean()),
        "settled": bool(found.adata.uns[keys.CLUSTER]["settled"]),
    }
    return summary | ({keys.AMBIENT: float(obs[keys.AMBIENT].median())} if found.layer else {})


def tables_of(found: Analysis, *, by_section: bool) -> dict[str, pd.DataFrame]:
    adata = found.adata
    labels = adata.obs[[*keys.FIT_COLUMNS, *[keys.LIBRARY] * by_section]]
    tables = {"clusters": labels.iloc[analysed_rows(adata)].reset_index(names="Barcode")}
    if found.markers is not None:
        tables["markers"] = found.markers.groupby("group", observed=True).head(500)
    if found.scores is not None:
        tables["q"] = found.scores.reset_index()
    if by_section:
        tables["shares"] = tl.shares(adata).reset_index(names="section")
    return tables


def figures_of(found: Analysis) -> dict[str, Figure]:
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


def report_parts(found: Analysis, script: str, pictures: Mapping[str, bytes]) -> dict[str, Any]:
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
