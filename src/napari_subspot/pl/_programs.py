"""Figures of gene programs."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..core.program_groups import standardised
from ..core.threads import serial_blas
from ..data.colours import PALETTE, fill_colours
from ..data.mosaics import mosaics_of
from ..data.program_groups import ProgramGroups
from ..data.programs import PROGRAMS, Slots, first_genes, program_colours, record_of, score_table, top_genes
from ..data.sections import analysed_rows, in_tissue
from ..parameters.general import OPACITY
from ..parameters.programs import N_TOP
from .layout import Panel, tissue_bounds
from .maps import dominant_map, usage_map
from .panels import draw_panels
from .paper import FONT_SIZE, new_figure, style

_GREY = "#999999"
_MOST_LABELS = 150


def program_maps(adata: AnnData, key: str = PROGRAMS, *, opacity: float = OPACITY.default) -> Figure:
    """The dominant program, and each program's usage under its first genes, on the image."""
    record_of(adata, key)
    usages = np.asarray(adata.obsm[key])
    titled: list[Any] = [("Dominant program", dominant_map(usages, program_colours(adata, key)))]
    titled += [
        (f"{place + 1}: {genes}", usage_map(usages, place)) for place, genes in enumerate(first_genes(adata, key, 2))
    ]
    mosaics = mosaics_of(adata, analysed_rows(adata))
    panels = [
        Panel(
            mosaic,
            shown,
            f"{mosaic.section.name}, {title}" if len(mosaics) > 1 else title,
            tissue_bounds(mosaic, in_tissue(adata)),
        )
        for title, shown in titled
        for mosaic in mosaics
    ]
    return draw_panels(panels, opacity=OPACITY.check(opacity), outlines=False)


def program_curves(adata: AnnData, key: str = PROGRAMS) -> Figure:
    """Reproducibility, silhouette and error for each k that was tried. Shaded k lie within the noise."""
    record = _consensus_record(adata, key)
    trials = record["trials"]
    labels = {"reproducibility": "Reproducibility", "silhouette": "Silhouette", "error": "Share unexplained"}
    with style():
        figure = new_figure(90, 105)
        panels = figure.subplots(3, sharex=True)
        for axes, (column, label) in zip(panels, labels.items(), strict=True):
            axes.plot(trials["k"], trials[column], "o-", color=PALETTE[0], markersize=3, linewidth=1)
            axes.plot("k", column, "o", data=trials[trials["chosen"]], color=PALETTE[5], markersize=7, label="chosen")
            if "above_noise" in trials and len(noise := trials["k"][~trials["above_noise"]]):
                axes.axvspan(
                    noise.min() - 0.5, noise.max() + 0.5, color="#eeeeee", zorder=0, label="noise (rough fits)"
                )
            axes.set_ylabel(label)
        panels[0].axhline(record["params"]["min_reproducibility"], color=_GREY, linestyle=":", label="needed")
        panels[0].set_ylim(-0.05, 1.08)
        panels[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1, handletextpad=0.4)
        panels[-1].set_xlabel("Number of programs, k")
        panels[-1].xaxis.set_major_locator(MaxNLocator(14, integer=True, min_n_ticks=1))
    return figure


def program_replicates(adata: AnnData, key: str = PROGRAMS) -> Figure:
    """A t-SNE of every replicate's programs. A steady program is one tight island; crosses were left out."""
    from sklearn.manifold import TSNE

    record = _consensus_record(adata, key)
    rows, members = np.asarray(record["replicates"]), np.asarray(record["members"])
    # Replicates that agree to the last digit would leave t-SNE no scale to work with.
    rows = rows + np.random.default_rng(0).normal(0, 1e-4, rows.shape)
    with serial_blas():
        xy = TSNE(perplexity=min(30, (len(rows) - 1) / 3), random_state=0, max_iter=500).fit_transform(rows)
    with style():
        figure = new_figure(90, 85)
        axes = figure.add_subplot()
        for program, colour in enumerate(program_colours(adata, key)):
            island = xy[members == program]
            axes.scatter(island[:, 0], island[:, 1], s=9, color=colour, linewidths=0)
            axes.annotate(
                str(program + 1), tuple(np.median(island, axis=0)), (7, 7), textcoords="offset points", weight="bold"
            )
        axes.scatter(xy[members < 0, 0], xy[members < 0, 1], s=9, color=_GREY, marker="x", linewidths=0.6)
        axes.set(xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])
        axes.margins(0.1)
        axes.set_title(f"Programs of {record['params']['n_replicates']} replicates (×: left out)", loc="left")
    return figure


def program_correlation(groups: ProgramGroups) -> Figure:
    """The correlation of every pair of programs from `ss.tl.group_programs`, under their tree and groups."""
    from scipy.cluster.hierarchy import dendrogram

    if not isinstance(groups, ProgramGroups):
        raise ValueError("groups must be what ss.tl.group_programs returned.")
    ordered = groups.correlation.iloc[groups.order, groups.order]
    side = float(np.clip(3 * len(ordered), 70, 330))
    with style():
        figure = new_figure(side + 40, side * 1.2 + 30)
        tree, strip, heat = figure.subplots(3, sharex=True, height_ratios=[0.2 * side, 4, side])
        branches = dendrogram(groups.tree, no_plot=True)
        for across, up in zip(branches["icoord"], branches["dcoord"], strict=True):
            # scipy puts the leaves at 5, 15, 25 and so on.
            tree.plot((np.array(across) - 5) / 10, up, color="black", linewidth=0.6)
        tree.set_ylim(bottom=0)
        tree.set_axis_off()
        _group_strip(strip, groups)
        _heat_map(figure, heat, ordered, 1, "Pearson correlation")
    return figure


def program_genes(programs: ProgramGroups | AnnData, n_top: int = 8, *, key: str = PROGRAMS) -> Figure:
    """A heat map of the `n_top` best genes of each group of programs, or of each program of one sample."""
    n_top = N_TOP.check(n_top)
    if isinstance(programs, ProgramGroups):
        scores, best = programs.scores.iloc[:, programs.order], programs.genes.groupby("group").head(n_top)
    else:
        raw = score_table(programs, key)
        scores = pd.DataFrame(standardised(raw.to_numpy().T).T, raw.index, raw.columns)
        scores = scores[~scores.index.duplicated()]
        best = top_genes(scores, n_top)
    shown = scores.loc[best["gene"]]
    height = float(np.clip(2.7 * len(shown), 40, 410))
    with style():
        figure = new_figure(float(np.clip(4 * shown.shape[1], 40, 330)) + 45, height + 25)
        if isinstance(programs, ProgramGroups):
            strip, heat = figure.subplots(2, sharex=True, height_ratios=[4, height])
            _group_strip(strip, programs)
        else:
            heat = figure.add_subplot(xlabel="Program")
        _heat_map(figure, heat, shown, float(np.quantile(np.abs(shown), 0.98)), "Gene score (standard deviations)")
        for edge in np.flatnonzero(best.iloc[1:, 0].to_numpy() != best.iloc[:-1, 0].to_numpy()):
            heat.axhline(edge + 0.5, color="black", linewidth=0.4)
    return figure


def _consensus_record(adata: AnnData, key: str) -> Any:
    if "trials" not in (record := record_of(adata, key)):
        raise ValueError(f"{Slots(key).loadings!r} is a single fit, with no replicates. Run ss.tl.programs.")
    return record


def _group_strip(axes: Axes, groups: ProgramGroups) -> None:
    codes, names = pd.factorize(groups.programs["group"].iloc[groups.order])
    colours = to_rgba_array(fill_colours([None] * len(names)))
    axes.imshow(colours[codes][None], aspect="auto", interpolation="nearest")
    for code, name in enumerate(names):
        ink = "white" if colours[code, :3] @ [0.3, 0.6, 0.1] < 0.55 else "black"
        axes.text(
            np.flatnonzero(codes == code).mean(), 0, name, ha="center", va="center", size=FONT_SIZE - 1, color=ink
        )
    axes.set_axis_off()


def _heat_map(figure: Figure, axes: Axes, table: pd.DataFrame, limit: float, unit: str) -> None:
    image = axes.imshow(table, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    for axis, names in ((axes.xaxis, table.columns), (axes.yaxis, table.index)):
        every = -(-len(names) // _MOST_LABELS)
        axis.set_ticks(range(0, len(names), every), list(names[::every]), size=FONT_SIZE - 2)
    axes.tick_params(length=0)
    axes.tick_params("x", labelrotation=90 * (max(map(len, table.columns)) > 2))
    axes.spines[:].set_visible(False)
    figure.colorbar(image, cax=axes.inset_axes((1.03, 0.35, 0.035, 0.3)), label=unit)
