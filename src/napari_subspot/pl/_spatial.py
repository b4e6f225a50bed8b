"""The map of a section."""

from collections.abc import Callable, Sequence

import numpy as np
from anndata import AnnData
from matplotlib.figure import Figure

from ..core.steps import finish
from ..data import keys
from ..data.mosaics import mosaics_of
from ..data.sections import in_tissue
from ..parameters.general import OPACITY
from .maps import Map
from .panels import Bounds, Panel, draw_panels, tissue_bounds
from .sources import Sources
from .views import View


def spatial(
    adata: AnnData,
    color: str | View | Sequence[str | View | None] | None = keys.CLUSTER,
    *,
    spots: AnnData | None = None,
    subspots: AnnData | None = None,
    layer: str | None = None,
    opacity: float = OPACITY.default,
    outlines: bool = False,
    bounds: Bounds | None = None,
    n_columns: int | None = None,
    width_mm: float | None = None,
    library_key: str | None = None,
) -> Figure:
    """Draw spots or subspots on the image, with a legend or colour bar and a scale bar.

    `color` is a column of `obs`, a gene, None for the image alone, an `ss.pl.View`, or a list of these. There
    is a panel for each entry and section. Genes come from the counts in `layer`, as log1p(counts at the
    median depth).

    To predict a gene for subspots, give them as `adata` and their spots as `spots`. To mix levels, give the
    spots as `adata`, the subspots as `subspots`, and views with `subspots=True`.

    `outlines` draws only the borders of categories. `bounds` is (left, top, right, bottom) in the units of
    `obsm["spatial"]`. Save the figure with its `savefig`; text in PDF and SVG files stays editable.
    """
    opacity = OPACITY.check(opacity)
    sources = Sources(adata, subspots) if spots is None else Sources(spots, adata)
    colors = [color] if color is None or isinstance(color, str | View) else list(color)
    views = [
        entry if isinstance(entry, View) else sources.view_named(entry, layer=layer, subspots=spots is not None)
        for entry in colors
    ]
    if not views:
        raise ValueError("color is empty.")
    maps = finish(sources.maps(views))
    panels = panels_of(sources, views, bounds, library_key)(maps)
    return draw_panels(panels, opacity=opacity, outlines=outlines, n_columns=n_columns, width_mm=width_mm)


def panels_of(
    sources: Sources, views: Sequence[View], bounds: Bounds | None = None, library_key: str | None = None
) -> Callable[[Sequence[Map | None]], list[Panel]]:
    """Reads the data now. The function returned gives a panel for each map and section, on any thread."""
    on_tissue, of_subspots = in_tissue(sources.adata), [view.subspots for view in views]
    coarse = mosaics_of(sources.adata, None, library_key)
    fine = mosaics_of(sources.subspots) if any(of_subspots) and sources.subspots is not None else coarse

    def arrange(maps: Sequence[Map | None]) -> list[Panel]:
        # Off-tissue spots widen the picture only when they have something to show.
        of_spots = [shown for shown, is_fine in zip(maps, of_subspots, strict=True) if shown and not is_fine]
        drawn = on_tissue | np.any([shown.rgba()[:, 3] > 0 for shown in of_spots], axis=0)
        frames = {mosaic.section.name: bounds or tissue_bounds(mosaic, drawn) for mosaic in coarse}
        panels = []
        for place, (view, shown) in enumerate(zip(views, maps, strict=True)):
            title = shown.title if shown else "Image" if view.title is None else view.title
            for mosaic in fine if view.subspots and shown else coarse:
                name = mosaic.section.name
                heading = f"{name}: {title}" if len(coarse) > 1 else title
                letter = f"{chr(ord('a') + place)}  " * (2 < len(views) <= 26 and name == coarse[0].section.name)
                panels.append(Panel(mosaic, shown, letter + heading, frames.get(name, frames[coarse[0].section.name])))
        return panels

    return arrange
