"""The map of a section."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.figure import Figure

from ..data import keys
from ..data.expression import Expression
from ..data.genes import GeneIndex
from ..data.mosaics import mosaics_of
from ..data.sections import in_tissue
from ..parameters.general import OPACITY
from .maps import Map, column_map, gene_map
from .panels import Panel, draw_panels


def spatial(
    adata: AnnData,
    color: str | Sequence[str | None] | None = keys.CLUSTER,
    *,
    layer: str | None = None,
    opacity: float = OPACITY.default,
    outlines: bool = False,
    n_columns: int | None = None,
    width_mm: float | None = None,
    library_key: str | None = None,
) -> Figure:
    """Draw spots on the image, with a legend or colour bar and a scale bar.

    `color` is a column of `obs`, a gene, None for the image alone, or a list of these. There is a panel for
    each entry and section. Genes come from the counts in `layer`, as log1p(counts at the median depth).
    `outlines` draws only the borders of categories.

    Save the figure with its `savefig`; text in PDF and SVG files stays editable.
    """
    opacity = OPACITY.check(opacity)
    colors = [color] if color is None or isinstance(color, str) else list(color)
    maps = [None if name is None else _map_named(adata, name, layer) for name in colors]
    # Off-tissue spots widen the picture only when they have something to show.
    drawn = in_tissue(adata) | np.any([shown.rgba()[:, 3] > 0 for shown in maps if shown], axis=0)
    mosaics = mosaics_of(adata, np.flatnonzero(drawn), library_key)
    panels = [
        Panel(mosaic, shown, _title(shown, mosaic.section.name if len(mosaics) > 1 else ""))
        for shown in maps
        for mosaic in mosaics
    ]
    n_columns = n_columns or (min(len(mosaics), 4) if len(mosaics) > 1 else None)
    return draw_panels(panels, opacity=opacity, outlines=outlines, n_columns=n_columns, width_mm=width_mm)


def _map_named(adata: AnnData, name: str, layer: str | None) -> Map:
    if name in adata.obs:
        return column_map(adata, name)
    if name == keys.CLUSTER:
        raise ValueError("There are no clusters to draw. Run ss.tl.cluster first.")
    genes = GeneIndex(adata)
    if (column := genes.get(name)) is None:
        raise ValueError(f"color {name!r} is neither a column of obs nor a gene. {genes.hint(name)}")
    return gene_map(genes.names[column], Expression.of(adata, layer).of_genes(np.array([column]))[:, 0])


def _title(shown: Map | None, section: str) -> str:
    return ": ".join(filter(None, [section, shown.title if shown else ""])) or "Image"
