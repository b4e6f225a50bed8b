"""The map of a section."""

from collections.abc import Sequence

from anndata import AnnData
from matplotlib.figure import Figure

from ..core.steps import finish
from ..data import keys
from ..parameters.general import OPACITY
from .layout import Bounds, panels_of
from .panels import draw_panels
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
