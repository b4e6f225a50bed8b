"""Drawing spots as dots, for figures and the dock alike."""

import numpy as np
from matplotlib.axes import Axes

from ..core.trends import trend
from .maps import Map

_UNCOLOURED = (0.6, 0.6, 0.6, 0.5)


def dot_rows(xy: np.ndarray, most: int | None = None) -> np.ndarray:
    """The rows that have a place, shuffled so that no section or cluster is always on top."""
    return np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(xy).all(axis=1)))[:most]


def draw_dots(axes: Axes, xy: np.ndarray, rows: np.ndarray, shown: Map | None, faded: np.ndarray | None = None) -> None:
    """`faded` marks those of `rows` that should stand back."""
    colours = np.zeros((len(rows), 4)) if shown is None else shown.rgba()[rows]
    colours[colours[:, 3] == 0] = _UNCOLOURED
    if faded is not None:
        colours[faded, 3] = 0.08
    size = float(np.clip(12_000 / max(len(rows), 1), 1, 14))
    axes.scatter(xy[rows, 0], xy[rows, 1], s=size, c=colours, linewidths=0, rasterized=len(rows) > 10_000)


def draw_trend(axes: Axes, xy: np.ndarray, colour: str = "black") -> None:
    axes.plot(*trend(*xy.T), color=colour, linewidth=1.6)
