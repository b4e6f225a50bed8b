"""Figures of embeddings, of genes along pseudotime, and of a joint embedding's spectrum."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..core.steps import finish
from ..data import keys
from ..data.embeddings import DIFFUSION, JOINT, PSEUDOTIME, axis_name, made_by, plane_of
from .legends import draw_key
from .maps import Categories, Map, Values
from .paper import PaperFigure, new_figure, style
from .sketches import dot_rows, draw_dots, draw_trend
from .sources import Sources

_MOST_PANELS = 48


def embedding(
    adata: AnnData,
    basis: str = DIFFUSION,
    color: str | Sequence[str | None] | None = None,
    *,
    components: tuple[int, int] = (1, 2),
    layer: str | None = None,
    width_mm: float | None = None,
) -> Figure:
    """Draw two `components` (counted from 1) of `obsm[basis]`, whose "X_" may be left out.

    `color` is a column of `obs`, a gene, or a list of these with a panel for each. By default it is the
    spatial clusters, if there are any.
    """
    basis = f"X_{basis}" if basis not in adata.obsm and f"X_{basis}" in adata.obsm else basis
    xy = plane_of(adata, basis, components)
    colors = [color] if color is None or isinstance(color, str) else color
    sources = Sources(adata)
    maps, rows = [_colouring(sources, name, layer) for name in colors], dot_rows(xy)
    with style():
        figure, panels = _panels(len(maps), width_mm)
        for axes, shown in zip(panels, maps, strict=True):
            _scatter(axes, xy, rows, shown)
            axes.set(xlabel=axis_name(basis, components[0]), ylabel=axis_name(basis, components[1]))
            axes.set_title(shown.title if shown else "", loc="left")
    return figure


def gene_trend(
    adata: AnnData,
    genes: str | Sequence[str],
    *,
    key: str = PSEUDOTIME,
    color: str | None = None,
    layer: str | None = None,
    width_mm: float | None = None,
) -> Figure:
    """Draw each gene, or numeric column of `obs`, against the pseudotime in `obs[key]`, with a running mean.

    The dots are coloured by `color`, as in `ss.pl.embedding`.
    """
    if key not in adata.obs:
        raise ValueError(f"obs has no {key!r}. Run ss.tl.pseudotime first.")
    sources = Sources(adata)
    times = _numbers(sources, key, None).values
    maps = [_numbers(sources, name, layer) for name in ([genes] if isinstance(genes, str) else genes)]
    shown = _colouring(sources, color, layer)
    with style():
        figure, panels = _panels(len(maps), width_mm)
        for axes, gene in zip(panels, maps, strict=True):
            xy = np.c_[times, gene.values]
            _scatter(axes, xy, dot_rows(xy), shown, keyed=axes is panels[-1])
            draw_trend(axes, xy)
            axes.set(xlabel=key, ylabel=gene.unit)
            axes.set_title(gene.title, loc="left")
    return figure


def joint_spectrum(adata: AnnData, key: str = JOINT, *, width_mm: float = 150) -> Figure:
    """Draw a joint embedding's singular values, and its leading one beside those of shuffled features."""
    record = made_by(adata, key, "tl.joint_embedding")
    values, noise = np.asarray(record["singular_values"])[1:], np.asarray(record["noise_test"])
    with style():
        figure = new_figure(width_mm, width_mm * 0.42)
        axes = figure.add_subplot(1, 3, (1, 2) if len(noise) else (1, 3))
        axes.plot(np.arange(1, len(values) + 1), values, "o-", color="#0072B2", markersize=4)
        axes.set(xlabel="component", ylabel="singular value", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_title(f"Median purity {record['purity']:.2f} (1: the data sets never meet)", loc="left")
        if len(noise):
            test = figure.add_subplot(1, 3, 3)
            test.plot(0, noise[0], "o", color="#0072B2")
            test.plot(np.linspace(0.85, 1.15, len(noise) - 1), noise[1:], "o", color="grey", markersize=2.5)
            test.set_xticks([0, 1], ["as given", "shuffled"])
            test.set(xlim=(-0.5, 1.5), ylim=(0, 1.1 * noise.max()), ylabel="component 1, in a sample")
            test.set_title("Test for noise", loc="left")
    return figure


def _colouring(sources: Sources, name: str | None, layer: str | None) -> Map | None:
    name = keys.CLUSTER if name is None and keys.CLUSTER in sources.adata.obs else name
    return finish(sources.maps([sources.view_named(name, layer=layer)]))[0]


def _numbers(sources: Sources, name: str, layer: str | None) -> Values:
    if not isinstance(found := _colouring(sources, name, layer), Values):
        raise ValueError(f"obs[{name!r}] holds labels, and a trend needs numbers.")
    return found


def _panels(count: int, width_mm: float | None) -> tuple[PaperFigure, list[Axes]]:
    if not 1 <= count <= _MOST_PANELS:
        raise ValueError(f"A figure has 1 to {_MOST_PANELS} panels, not {count}.")
    n_columns = min(count, 2 if count == 4 else 3)
    n_rows, width_mm = -(-count // n_columns), width_mm or 30 + 80 * n_columns
    figure = new_figure(width_mm, n_rows * 0.7 * width_mm / n_columns)
    figure.set_layout_engine("constrained")
    return figure, [figure.add_subplot(n_rows, n_columns, place + 1) for place in range(count)]


def _scatter(axes: Axes, xy: np.ndarray, rows: np.ndarray, shown: Map | None, *, keyed: bool = True) -> None:
    draw_dots(axes, xy, rows, shown)
    if shown is not None and keyed:
        draw_key(axes, replace(shown, codes=shown.codes[rows]) if isinstance(shown, Categories) else shown)
