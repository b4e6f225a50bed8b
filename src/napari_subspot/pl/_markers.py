"""Figures of marker genes."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from ..core.steps import finish
from ..parameters.results import TOP_GENES
from .marker_values import MarkerValues, marker_values
from .paper import FONT_SIZE, new_figure, style
from .sources import Sources

_COLUMNS = 1500
_LEAST_SHARE = 0.04
_CELLS: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest"}
_RULE: dict[str, Any] = {"color": "black", "linewidth": 0.5}
_SLANTED: dict[str, Any] = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"}
_GENE_NAMES: dict[str, Any] = {"size": FONT_SIZE - 1, "style": "italic"}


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
    sources, predicted = Sources(adata, subspots), subspots is not None
    return draw_heatmap(finish(marker_values(sources, table, key, n_genes=n_genes, predicted=predicted, layer=layer)))


def marker_dots(
    adata: AnnData,
    table: pd.DataFrame,
    key: str | None = None,
    *,
    n_genes: int = TOP_GENES.default,
    layer: str | None = None,
) -> Figure:
    """The same genes in each group: a dot's area is the share of spots with the gene, and its colour their mean."""
    return draw_dot_plot(finish(marker_values(Sources(adata), table, key, n_genes=n_genes, layer=layer)))


def draw_heatmap(found: MarkerValues) -> Figure:
    genes, values, groups = found.genes, found.values, found.groups
    scaled = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-6)
    order = _columns(groups.codes)
    codes, colours = groups.codes[order], to_rgba_array([*groups.colours, "none"])
    present = np.unique(codes)
    names = [groups.names[code] for code in present]
    with style():
        figure = new_figure(180, 32 + 3.1 * len(genes))
        axes = figure.add_subplot(
            xticks=[], yticks=[], xlabel="Subspots (predicted expression)" if found.predicted else "Spots"
        )
        image = axes.imshow(scaled[order].T, cmap="RdBu_r", vmin=-2.5, vmax=2.5, **_CELLS)
        for edge in _edges(codes):
            axes.axvline(edge, **_RULE)
        for edge in _edges(found.marked):
            axes.axhline(edge, **_RULE)
        above = axes.inset_axes((0, 1 + 0.3 / len(genes), 1, 0.8 / len(genes)), yticks=[])
        above.imshow(colours[codes][None], **_CELLS)
        above.xaxis.tick_top()
        slanted = _SLANTED if max(map(len, names)) > 3 else {}
        above.set_xticks([np.flatnonzero(codes == code).mean() for code in present], names, **slanted)
        beside = axes.inset_axes((-0.024, 0, 0.018, 1), xticks=[])
        beside.imshow(colours[found.marked][:, None], **_CELLS)
        beside.set_yticks(range(len(genes)), genes, **_GENE_NAMES)
        for part in (axes, above, beside):
            part.spines[:].set_visible(False)
            part.tick_params(length=0)
        figure.colorbar(image, label="centred and scaled log expression", shrink=0.6, pad=0.02)
    return figure


def draw_dot_plot(found: MarkerValues) -> Figure:
    genes, groups = found.genes, found.groups
    means, detected = (pd.DataFrame(x).groupby(groups.codes).mean() for x in (found.values, found.values > 0))
    y, x = np.indices(means.shape).reshape(2, -1)
    with style():
        figure = new_figure(max(60 + 4 * len(genes), 110), max(30 + 5.5 * len(means), 60))
        axes = figure.add_subplot()
        dots = axes.scatter(
            x, y, 70 * detected.to_numpy().ravel(), means.to_numpy().ravel(), cmap="viridis_r", linewidths=0
        )
        for edge in _edges(found.marked):
            axes.axvline(edge, color="lightgrey", linewidth=0.5)
        axes.set_xticks(range(len(genes)), genes, rotation=90, **_GENE_NAMES)
        axes.set_yticks(range(len(means)), [groups.names[code] for code in means.index])
        axes.set(xlim=(-0.7, len(genes) - 0.3), ylim=(len(means) - 0.4, -0.6))
        sizes = [axes.scatter([], [], 70 * share, "grey", linewidths=0) for share in (0.25, 0.5, 1)]
        figure.legend(sizes, ["25% of spots", "50%", "100%"], loc="outside upper center", ncols=3, handletextpad=0)
        figure.colorbar(dots, label="mean log expression", pad=0.02, aspect=15)
    return figure


def _columns(codes: np.ndarray) -> np.ndarray:
    """Units, group by group. A small group is stretched so that it can be seen.

    A large one is thinned, not averaged, which would look less noisy than it is.
    """
    members = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    widths = [round(_COLUMNS * max(len(rows) / len(codes), _LEAST_SHARE)) for rows in members]
    return np.concatenate([rows[np.arange(n) * len(rows) // n] for rows, n in zip(members, widths, strict=True)])


def _edges(codes: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(codes)) + 0.5
