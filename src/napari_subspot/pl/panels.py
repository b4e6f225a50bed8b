"""Drawing maps on their sections' images."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D, Transform
from scipy.ndimage import maximum_filter, minimum_filter

from ..core.raster import rasterise
from ..data.mosaics import Mosaic
from .layout import Bounds, Panel
from .legends import draw_key, key_width, wrapped
from .maps import Categories, Map, key_of
from .paper import FONT_SIZE, MM, PaperFigure, new_figure, style

_PANEL_MM = 95
_TITLE_MM = 9
_ROOMY_MM, _CRAMPED_MM = 28, 12
# More tiles than these are drawn as a picture: as polygons they would take minutes, and be too small to tell apart.
_MOST_POLYGONS = 40_000


def draw_panels(
    panels: Sequence[Panel],
    *,
    opacity: float,
    outlines: bool,
    n_columns: int | None = None,
    width_mm: float | None = None,
) -> PaperFigure:
    n_sections = len({panel.mosaic.section.name for panel in panels})
    most = min(n_columns or (min(n_sections, 4) if n_sections > 1 else 2 if len(panels) == 4 else 3), len(panels))
    width_mm = width_mm or min(_PANEL_MM * most + 15, 240)
    # A narrow figure gets fewer columns, unless their number was given.
    for count in [most] if n_columns else range(most, 0, -1):
        keys = _keys(panels, count)
        if (map_mm := _map_width(width_mm, keys, count)) >= _ROOMY_MM:
            break
    if map_mm < _CRAMPED_MM:
        raise ValueError(f"{width_mm:g} mm leaves no room for the maps beside their legends. Make the figure wider.")
    n_rows = -(-len(panels) // count)
    aspect = max((bottom - top) / (right - left) for left, top, right, bottom in (panel.bounds for panel in panels))
    with style():
        figure = new_figure(width_mm, n_rows * (width_mm / count * min(aspect, 2) + _TITLE_MM))
        places = [figure.add_subplot(n_rows, count, place + 1) for place in range(len(panels))]
        for axes, panel in zip(places, panels, strict=True):
            _draw(axes, panel, opacity, outlines)
            axes.set_title(wrapped(panel.title, map_mm), loc="left")
        for place, shown in keys.items():
            draw_key(places[place], shown, map_mm * aspect)
        _trim_height(figure)
    return figure


def _keys(panels: Sequence[Panel], n_columns: int) -> dict[int, Map]:
    """By place. Panels in succession that have the same key get it once, at the end of their first row."""
    keys = {}
    for _, alike in groupby(enumerate(panels), lambda entry: entry[1].map and key_of(entry[1].map)):
        numbers, sharing = zip(*alike, strict=True)
        if (shown := sharing[0].map) is not None:
            if isinstance(shown, Categories):
                codes = [panel.map.codes[panel.mosaic.rows[panel.mosaic.rows >= 0]] for panel in sharing]
                shown = replace(shown, codes=np.concatenate(codes))
            keys[min(numbers[-1], (numbers[0] // n_columns + 1) * n_columns - 1)] = shown
    return keys


def _map_width(width_mm: float, keys: Mapping[int, Map], n_columns: int) -> float:
    """What each column's widest key leaves."""
    taken = np.full(n_columns, 2.0)
    for place, shown in keys.items():
        taken[place % n_columns] = max(taken[place % n_columns], key_width(shown))
    return float(width_mm - taken.sum()) / n_columns


def _trim_height(figure: PaperFigure) -> None:
    """How much width the keys leave for the maps, and so how tall those are, is known only once they are laid out."""
    engine = figure.get_layout_engine()
    assert engine is not None
    engine.execute(figure)
    figure.set_figheight(min(figure.get_figheight(), figure.get_tightbbox().height + 3 * MM))


def _draw(axes: Axes, panel: Panel, opacity: float, outlines: bool) -> None:
    section, bounds = panel.mosaic.section, panel.bounds
    if image := section.image:
        corners = image.to_pixels(np.array([[x, y] for x in bounds[::2] for y in bounds[1::2]]))
        pixels, affine = image.crop(corners.min(axis=0), corners.max(axis=0))
        if pixels.size:
            axes.imshow(pixels, transform=_placed(axes, affine))
    if panel.map is not None and _is_picture(panel.mosaic, bounds):
        _draw_picture(axes, panel.mosaic, panel.map, opacity if image else 1, outlines)
    elif panel.map is not None:
        corners, rows = panel.mosaic.outlines()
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
    left, top, right, bottom = bounds
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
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
