"""Figures of marker genes."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from ..core.steps import Progress, Steps, finish
from ..data.annotation import labels_key
from ..data.clusters import labelled_rows
from ..parameters.results import TOP_GENES
from .maps import Categories
from .paper import FONT_SIZE, new_figure, style
from .sources import Sources
from .views import View

_MOST_COLUMNS = 1500


def marker_heatmap(
    adata: AnnData,
    table: pd.DataFrame,
    key: str | None = None,
    *,
    n_genes: int = TOP_GENES.default,
    subspots: AnnData | None = None,
    layer: str | None = None,
) -> Figure:
    """Each group's best genes in `ss.tl.markers`' table, centred and scaled, across the spots sorted by `key`.

    With `subspots`, across those, as predicted by `ss.tl.enhance_genes`.
    """
    return finish(heatmap_steps(Sources(adata, subspots), table, key, n_genes, subspots is not None, layer))


def marker_dots(
    adata: AnnData,
    table: pd.DataFrame,
    key: str | None = None,
    *,
    n_genes: int = TOP_GENES.default,
    layer: str | None = None,
) -> Figure:
    """The same genes in each group: a dot's area is the share of spots with the gene, and its colour their mean."""
    return finish(dots_steps(Sources(adata), table, key, n_genes, layer))


def heatmap_steps(
    sources: Sources, table: pd.DataFrame, key: str | None, n_genes: int, enhanced: bool, layer: str | None
) -> Steps[Figure]:
    def draw(genes: list[str], values: np.ndarray, groups: Categories) -> Figure:
        scaled = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-6)
        # A large section is thinned, not averaged, which would look less noisy than it is.
        order = np.argsort(groups.codes, kind="stable")[:: -(-len(values) // _MOST_COLUMNS)]
        codes = groups.codes[order]
        figure = new_figure(180, 32 + 3.1 * len(genes))
        strip, axes = figure.subplots(2, 1, height_ratios=[1, len(genes)])
        strip.imshow(to_rgba_array(list(groups.colours))[codes][None], aspect="auto", interpolation="nearest")
        present = np.unique(codes)
        names = [groups.names[code] for code in present]
        slanted = {"rotation": 45, "ha": "left"} if max(map(len, names)) > 3 else {}
        strip.xaxis.tick_top()
        strip.set_xticks([np.flatnonzero(codes == code).mean() for code in present], names, **slanted)
        strip.set_yticks([])
        image = axes.imshow(scaled[order].T, aspect="auto", cmap="RdBu_r", vmin=-2.5, vmax=2.5, interpolation="nearest")
        axes.vlines(np.flatnonzero(np.diff(codes)) + 0.5, -0.5, len(genes) - 0.5, color="black", linewidth=0.5)
        axes.set_yticks(range(len(genes)), genes, size=FONT_SIZE - 1, style="italic")
        axes.set(xticks=[], xlabel="Subspots (predicted expression)" if enhanced else "Spots")
        for part in (strip, axes):
            part.spines[:].set_visible(False)
            part.tick_params(length=0)
        figure.colorbar(image, ax=[strip, axes], label="centred and scaled log expression", shrink=0.6, pad=0.02)
        return figure

    return _figure_steps(sources, table, key, n_genes, enhanced, layer, draw)


def dots_steps(
    sources: Sources, table: pd.DataFrame, key: str | None, n_genes: int, layer: str | None
) -> Steps[Figure]:
    def draw(genes: list[str], values: np.ndarray, groups: Categories) -> Figure:
        means, detected = (pd.DataFrame(x).groupby(groups.codes).mean() for x in (values, values > 0))
        figure = new_figure(max(60 + 4 * len(genes), 110), max(30 + 5.5 * len(means), 60))
        axes = figure.add_subplot()
        y, x = np.indices(means.shape).reshape(2, -1)
        dots = axes.scatter(
            x, y, 70 * detected.to_numpy().ravel(), means.to_numpy().ravel(), cmap="viridis_r", linewidths=0
        )
        axes.set_xticks(range(len(genes)), genes, rotation=90, size=FONT_SIZE - 1, style="italic")
        axes.set_yticks(range(len(means)), [groups.names[code] for code in means.index])
        axes.set(xlim=(-0.7, len(genes) - 0.3), ylim=(len(means) - 0.4, -0.6))
        sizes = [axes.scatter([], [], 70 * share, "grey", linewidths=0) for share in (0.25, 0.5, 1)]
        figure.legend(sizes, ["25% of spots", "50%", "100%"], loc="outside upper center", ncols=3, handletextpad=0)
        figure.colorbar(dots, label="mean log expression", pad=0.02, aspect=15)
        return figure

    return _figure_steps(sources, table, key, n_genes, False, layer, draw)


def _figure_steps(
    sources: Sources,
    table: pd.DataFrame,
    key: str | None,
    n_genes: int,
    enhanced: bool,
    layer: str | None,
    draw: Callable[[list[str], np.ndarray, Categories], Figure],
) -> Steps[Figure]:
    key = key or labels_key(sources.adata)
    labelled_rows(sources.adata, key)
    genes = list(dict.fromkeys(table.groupby("group", observed=True).head(TOP_GENES.check(n_genes))["names"]))
    columns, expression = sources.genes.columns(genes), sources.expression(layer)
    labelling = sources.maps([View(key, subspots=enhanced)])
    predictor = sources.predictor(layer) if enhanced else None

    def steps() -> Steps[Figure]:
        (groups,) = yield from labelling
        if not isinstance(groups, Categories):
            raise ValueError(f"obs[{key!r}] holds numbers. Make it categorical to group by it.")
        values = (yield from predictor.predict(columns, "auto")).values if predictor else expression.of_genes(columns)
        yield Progress("Drawing")
        kept = (groups.codes >= 0) & np.isfinite(values[:, 0])
        with style():
            return draw(genes, values[kept], Categories("", groups.codes[kept], groups.names, groups.colours))

    return steps()
