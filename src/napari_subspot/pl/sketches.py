"""Small plots that figures and docks both draw, on axes that they are given."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.ticker import LogLocator, MaxNLocator

from ..core.trends import trend
from ..data import keys, records
from ..data.colours import PALETTE
from ..data.exclusion import NO_THRESHOLDS
from ..data.sections import in_tissue
from .maps import Map
from .names import QUALITY_UNITS, plain_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UNCOLOURED = (0.6, 0.6, 0.6, 0.5)
_MARK = PALETTE[5]
_BINS = 50


@dataclass(frozen=True)
class Histogram:
    """Of a measure of quality, with the spots that its threshold excludes."""

    key: str
    values: np.ndarray
    threshold: float

    @classmethod
    def of(cls, adata: AnnData, key: str) -> "Histogram":
        record, name = records.get(adata, keys.EXCLUDED), list(NO_THRESHOLDS)[keys.QUALITY_COLUMNS.index(key)]
        thresholds = record["params"] if record else NO_THRESHOLDS
        return cls(key, adata.obs[key].to_numpy()[in_tissue(adata)], thresholds[name])

    def draw(self, axes: "Axes") -> None:
        values, is_share = self.values, self.key == keys.QUALITY_COLUMNS[-1]
        edges = np.histogram_bin_edges(values, _BINS)
        # A few deep spots would squeeze the shallow ones, where the threshold belongs, into one bar.
        if not is_share and values.max() > 8 * max(np.median(values), 1):
            values = values.clip(min=1)
            edges = np.unique(np.geomspace(values.min(), values.max() + 1, _BINS).round())
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if edges[-1] < 300 * edges[0] else (1,)))
            axes.minorticks_off()
        else:
            axes.locator_params("x", nbins=5)
        axes.xaxis.set_major_formatter("{x:,.7g}")
        axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=PALETTE[0])
        if edges[0] < self.threshold < edges[-1]:
            axes.axvline(self.threshold, color=_MARK)
            axes.axvspan(self.threshold, edges[-1 if is_share else 0], color=_MARK, alpha=0.25, linewidth=0)
        axes.set(xlabel=f"{plain_name(self.key)} ({QUALITY_UNITS[self.key]})", ylabel="Spots")


def draw_q_curve(axes: "Axes", table: pd.DataFrame) -> None:
    curve = table["neg_log_likelihood"] / 1000
    axes.plot(curve, "o-", color=PALETTE[0], markersize=3)
    for q, value in curve[table["suggested"]].items():
        axes.plot([q], [value], "o", color=_MARK)
        axes.annotate(f"elbow: q = {q}", (q, value), (4, 7), textcoords="offset points")
    axes.set_ylabel("Misfit\n(−log L / 1000)")
    label_q_axis(axes)


def label_q_axis(axes: "Axes") -> None:
    axes.set_xlabel("Clusters q")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def dot_rows(xy: np.ndarray, most: int | None = None) -> np.ndarray:
    """The rows that have a place, shuffled so that no section or cluster is always on top."""
    return np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(xy).all(axis=1)))[:most]


def draw_dots(
    axes: "Axes", xy: np.ndarray, rows: np.ndarray, shown: Map | None, faded: np.ndarray | None = None
) -> None:
    """`faded` marks those of `rows` that should stand back."""
    colours = np.zeros((len(rows), 4)) if shown is None else shown.rgba()[rows]
    colours[colours[:, 3] == 0] = _UNCOLOURED
    if faded is not None:
        colours[faded, 3] = 0.08
    size = float(np.clip(12_000 / max(len(rows), 1), 1, 14))
    axes.scatter(xy[rows, 0], xy[rows, 1], s=size, c=colours, linewidths=0, rasterized=len(rows) > 10_000)


def draw_trend(axes: "Axes", xy: np.ndarray, colour: str = "black") -> None:
    axes.plot(*trend(*xy.T), color=colour, linewidth=1.6)
