"""Drawing maps on their sections' images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D, Transform
from scipy.ndimage import maximum_filter, minimum_filter

from ..core.raster import rasterise
from ..data.mosaics import Mosaic
from .maps import Categories, Map, Values
from .paper import FONT_SIZE, PaperFigure, new_figure, style

_PANEL_MM = 95
_KEY_MM = 20
# More tiles than these are drawn as a picture: as polygons they would take minutes, and be too small to tell apart.
_MOST_POLYGONS = 40_000

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom, in the section's pixels."""


@dataclass(frozen=True)
class Panel:
    mosaic: Mosaic
    map: Map | None
    """None shows the image alone."""
    title: str
    bounds: Bounds


def draw_panels(
    panels: Sequence[Panel], *, opacity: float, outlines: bool, n_columns: int | None, width_mm: float | None
) -> PaperFigure:
    n_sections = len({panel.mosaic.section.name for panel in panels})
    n_columns = min(n_columns or (min(n_sections, 4) if n_sections > 1 else 2 if len(panels) == 4 else 3), len(panels))
    n_rows = -(-len(panels) // n_columns)
    width_mm = width_mm or min(_PANEL_MM * n_columns + 15, 240)
    bounds = [panel.bounds for panel in panels]
    aspect = max((bottom - top) / (right - left) for left, top, right, bottom in bounds)
    map_mm = max(width_mm / n_columns - _KEY_MM, 0.6 * width_mm / n_columns)
    with style():
        figure = new_figure(width_mm, n_rows * (map_mm * min(aspect, 2) + 9))
        for place, (panel, frame) in enumerate(zip(panels, bounds, strict=True), 1):
            _draw(figure.add_subplot(n_rows, n_columns, place), panel, frame, opacity, outlines)
    return figure


def tissue_bounds(mosaic: Mosaic, drawn: np.ndarray) -> Bounds:
    """Around the spots with a tile among the `drawn` rows."""
    geometry, inside = mosaic.section.geometry, np.append(drawn, False)[mosaic.rows].any(axis=1)
    centres = geometry.centres[inside] if inside.any() else geometry.centres
    low, high = centres.min(axis=0), centres.max(axis=0)
    margin = max(0.04 * (high - low).max(), geometry.pitch)
    return (*(low - margin), *(high + margin))


def _draw(axes: Axes, panel: Panel, bounds: Bounds, opacity: float, outlines: bool) -> None:
    section = panel.mosaic.section
    if image := section.image:
        corners = image.to_pixels(np.array([[x, y] for x in bounds[::2] for y in bounds[1::2]]))
        pixels, affine = image.crop(corners.min(axis=0), corners.max(axis=0))
        if pixels.size:
            axes.imshow(pixels, transform=_placed(axes, affine))
    if panel.map is not None and _is_picture(panel.mosaic, bounds):
        _draw_picture(axes, panel.mosaic, panel.map, opacity if image else 1, outlines)
        draw_key(axes, panel.map, panel.mosaic.rows[panel.mosaic.rows >= 0])
    elif panel.map is not None:
        corners, rows = panel.mosaic.outlines()
        listed = rows
        if len(rows) > _MOST_POLYGONS:
            near = _within(corners[:, 0], bounds, 3 * section.geometry.pitch)
            corners, rows = corners[near], rows[near]
        colours = panel.map.rgba()[rows]
        if outlines and isinstance(panel.map, Categories):
            segments, tiles = _borders(corners, panel.map.codes[rows], section.geometry.pitch)
            axes.add_collection(LineCollection(list(segments), colors=colours[tiles], linewidths=0.9, capstyle="round"))
        else:
            shown = colours[:, 3] > 0
            # Smoothed edges would leave pale seams between tiles, and translucent tiles dark ones. So the tiles
            # are solid, and the image goes over them once more.
            polygons = PolyCollection(corners[shown], facecolors=colours[shown], linewidths=0, antialiased=False)
            axes.add_collection(polygons, autolim=False)
            if axes.images and opacity < 1:
                axes.imshow(pixels, transform=_placed(axes, affine), alpha=1 - opacity, zorder=1.5)
        draw_key(axes, panel.map, listed)
    left, top, right, bottom = bounds
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_title(panel.title, loc="left")
    axes.set_axis_off()
    if microns := section.microns_per_pixel:
        _scale_bar(axes, (right - left) * microns)


def _placed(axes: Axes, affine: np.ndarray) -> Transform:
    """For an image whose `affine` is from (row, column) to (y, x)."""
    swap = np.eye(3)[[1, 0, 2]]
    return Affine2D(swap @ affine @ swap) + axes.transData


def _within(xy: np.ndarray, bounds: Bounds, margin: float) -> np.ndarray:
    return np.asarray(((xy >= np.subtract(bounds[:2], margin)) & (xy <= np.add(bounds[2:], margin))).all(axis=1))


def _is_picture(mosaic: Mosaic, bounds: Bounds) -> bool:
    return int((mosaic.rows[_within(mosaic.section.geometry.centres, bounds, 0)] >= 0).sum()) > _MOST_POLYGONS


def _draw_picture(axes: Axes, mosaic: Mosaic, shown: Map, opacity: float, outlines: bool) -> None:
    raster = rasterise(mosaic.section.geometry, mosaic.parts)
    rows = np.append(-1, mosaic.rows).take(raster.ids)
    colours = np.pad(np.rint(255 * shown.rgba()).astype(np.uint8), ((0, 1), (0, 0)))
    if outlines and isinstance(shown, Categories):
        codes, width = np.append(shown.codes, -1)[rows], 2 * max(1, max(rows.shape) // 300) + 1
        highest, lowest = (
            extreme(codes, width, mode="constant", cval=-1) for extreme in (maximum_filter, minimum_filter)
        )
        rows, opacity = np.where(highest == lowest, -1, rows), 1
    # Blending neighbours would make colours that are in no key.
    axes.imshow(colours[rows], alpha=opacity, interpolation="nearest", transform=_placed(axes, raster.affine))


def _borders(corners: np.ndarray, codes: np.ndarray, pitch: float) -> tuple[np.ndarray, np.ndarray]:
    """The edges that no tile of the same label shares, moved a little into their own tile."""
    edges = np.stack([corners, np.roll(corners, -1, axis=1)], axis=2)
    tiles = np.arange(len(corners)).repeat(corners.shape[1])
    edges = edges.reshape(-1, 2, 2)
    places = np.c_[np.rint(edges.mean(axis=1) / pitch * 97 + 0.123), codes[tiles]]
    _, inverse, counts = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    border = counts[inverse.ravel()] == 1
    inward = corners.mean(axis=1)[tiles[border]] - edges[border].mean(axis=1)
    return edges[border] + 0.25 * inward[:, None], tiles[border]


def draw_key(axes: Axes, shown: Map, rows: np.ndarray) -> None:
    if isinstance(shown, Values):
        figure = axes.get_figure()
        assert figure is not None
        bar = figure.colorbar(ScalarMappable(shown.norm, shown.cmap), cax=axes.inset_axes((1.03, 0.2, 0.035, 0.6)))
        bar.set_ticks(list(shown.ticks()), labels=[f"{tick:,.6g}" for tick in shown.ticks()])
        bar.minorticks_off()
        bar.set_label(shown.unit, fontsize=FONT_SIZE - 1)
        return
    present = np.unique(shown.codes[rows]) if isinstance(shown, Categories) else np.arange(len(shown.genes))
    entries = [(shown.names[code], shown.colours[code]) for code in present[present >= 0]]
    legend = axes.legend(
        [Patch(facecolor=colour) for _, colour in entries],
        ["."] * len(entries),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=max(1, -(-len(entries) // 15)),
        handlelength=1,
        handleheight=1,
        handletextpad=0.5,
        columnspacing=1,
        borderaxespad=0.2,
    )
    # Set afterwards, because a legend drops labels that begin with an underscore.
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(name)


def _scale_bar(axes: Axes, width_um: float) -> None:
    power = 10 ** math.floor(math.log10(width_um / 4))
    length = max(step * power for step in (1, 2, 5) if step * power <= width_um / 4)
    share = length / width_um
    line: dict[str, Any] = {"color": "black", "transform": axes.transAxes}
    halo = [withStroke(linewidth=3, foreground="white")]
    axes.plot([0.97 - share, 0.97], [0.03, 0.03], linewidth=1.8, solid_capstyle="butt", path_effects=halo, **line)
    label = f"{length / 1000:g} mm" if length >= 1000 else f"{length:g} µm"
    backing = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1}
    axes.text(0.97 - share / 2, 0.05, label, ha="center", va="bottom", size=FONT_SIZE - 1, bbox=backing, **line)
