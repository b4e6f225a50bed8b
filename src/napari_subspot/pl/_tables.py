"""Figures of the tools' tables: quality, the choice of q, agreement and borders."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from ..data import keys
from ..data.colours import PALETTE
from .names import plain_name
from .paper import FONT_SIZE, new_figure, style
from .sketches import Histogram, draw_q_curve, label_q_axis


def quality(adata: AnnData) -> Figure:
    """Histograms of what `ss.pp.quality` measured, with the thresholds of `ss.pp.exclude`."""
    if not all(key in adata.obs for key in keys.QUALITY_COLUMNS):
        raise ValueError("There are no quality measures to draw. Run ss.pp.quality first.")
    with style():
        figure = new_figure(180, 50)
        for axes, key in zip(figure.subplots(1, 3), keys.QUALITY_COLUMNS, strict=True):
            Histogram.of(adata, key).draw(axes)
    return figure


def q_curve(table: pd.DataFrame) -> Figure:
    """The table of `ss.tl.choose_q`: the fit with its elbow, the criteria, and stability."""
    with style():
        figure = new_figure(180, 55)
        fit, criteria, stability = figure.subplots(1, 3)
        draw_q_curve(fit, table)
        for column, colour in zip(("bic", "aic"), PALETTE, strict=False):
            criteria.plot(table[column] - table[column].min(), "o-", color=colour, markersize=3, label=column.upper())
        criteria.legend()
        criteria.set_ylabel("Above its least value")
        stability.plot(table["stability"], "o-", color=PALETTE[0], markersize=3)
        stability.set(ylabel="Agreement of chains", ylim=(0, 1.03))
        for axes in (criteria, stability):
            label_q_axis(axes)
    return figure


def confusion(table: pd.DataFrame) -> Figure:
    """The table of `ss.tl.compare`."""
    shade = table.div(table.sum(axis=1).clip(lower=1), axis=0)
    return _matrix(table, shade, f"Adjusted Rand index {table.attrs['ari']:.2f}", "share of the row", "Blues", "{:,}")


def borders(table: pd.DataFrame) -> Figure:
    """The table of `ss.tl.borders`, without the diagonal, which would dwarf the rest."""
    table = table.mask(np.eye(len(table), dtype=bool))
    return _matrix(table, table, "Neighbourhood enrichment", "z-score (higher: more shared border)", "Blues", "{:.0f}")


def shares(table: pd.DataFrame) -> Figure:
    """The table of `ss.tl.shares`."""
    return _matrix(table, table, "Each section's share of each domain", "share of the section", "Blues", "{:.0%}")


def _matrix(table: pd.DataFrame, shade: pd.DataFrame, title: str, unit: str, colormap: str, pattern: str) -> Figure:
    n_rows, n_columns = table.shape
    with style():
        figure = new_figure(min(55 + 9 * n_columns, 260), min(35 + 7 * n_rows, 240))
        axes = figure.add_subplot()
        image = axes.imshow(shade.to_numpy(float), cmap=colormap, aspect="auto")
        dark = np.asarray(image.norm(shade.to_numpy(float))) > 0.6
        figure.colorbar(image, label=unit, shrink=0.8)
        axes.set_xticks(
            range(n_columns), list(map(str, table.columns)), rotation=45, ha="right", rotation_mode="anchor"
        )
        axes.set_yticks(range(n_rows), list(map(str, table.index)))
        axes.set(title=title, xlabel=plain_name(table.columns.name), ylabel=plain_name(table.index.name))
        for (row, column), value in np.ndenumerate(table.to_numpy()) if table.size <= 600 else ():
            if np.isfinite(value):
                ink = "white" if dark[row, column] else "black"
                axes.text(column, row, pattern.format(value), ha="center", va="center", color=ink, size=FONT_SIZE - 2)
    return figure
