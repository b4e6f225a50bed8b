"""A picture as a napari layer: Labels for categories, Image for values."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgba_array
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import Colormap, CyclicLabelColormap

from ..pl.maps import Blend, Categories, Values
from .study import Picture


def new_layer(picture: Picture, **options: Any) -> Layer:
    options |= {"name": picture.title, "affine": picture.board.affine}
    # Creating a layer scans its data, so it starts blank and is filled by `repaint`.
    if isinstance(picture.map, Categories):
        # napari draws wider labels with parallel kernels, which can abort beside ours.
        return Labels(np.zeros(picture.board.ids.shape, np.uint8), **options)
    if isinstance(picture.map, Blend):
        return Image(np.zeros((*picture.board.ids.shape, 4), np.uint8), rgb=True, **options)
    return Image(np.zeros(picture.board.ids.shape, np.float32), contrast_limits=picture.map.limits, **options)


def suits(layer: Layer, picture: Picture) -> bool:
    kind = Categories if isinstance(layer, Labels) else Blend if layer.rgb else Values
    return isinstance(picture.map, kind)


def set_visible(layer: Layer, visible: bool) -> None:
    if layer.visible != visible:
        layer.visible = visible


def repaint(layer: Layer, picture: Picture, before: Picture | None, *, outlines: bool, thumbnail: bool) -> None:
    """Write into the layer's own array, and touch only the settings that differ from `before`."""
    if before is not None and before.title != picture.title:
        layer.name = picture.title
    if before is not None and before.board is not picture.board:
        layer.data = np.zeros((*picture.board.ids.shape, *layer.data.shape[2:]), layer.data.dtype)
        layer.affine = picture.board.affine
    old = None if before is None else before.map
    if isinstance(picture.map, Categories):
        picture.board.paint((picture.map.codes + 1).astype(np.uint8), 0, layer.data)
        if outlines:
            _hollow(layer.data)
        _style_labels(layer, picture.map, old if isinstance(old, Categories) else None)
    elif isinstance(picture.map, Blend):
        # A colour as one number is gathered four times as fast.
        colours = np.ascontiguousarray(255 * picture.map.rgba() + 0.5, np.uint8).view(np.uint32)[:, 0]
        picture.board.paint(colours, 0, layer.data.view(np.uint32)[..., 0])
    else:
        picture.board.paint(picture.map.values.astype(np.float32), np.nan, layer.data)
        _style_image(layer, picture.map, old if isinstance(old, Values) else None)
    layer.refresh(thumbnail=thumbnail, extent=False, highlight=False)


def _style_labels(layer: Labels, shown: Categories, old: Categories | None) -> None:
    if old is None or list(old.colours) != list(shown.colours):
        # A direct colormap would make napari compile for a second on the GUI thread.
        layer.colormap = CyclicLabelColormap(to_rgba_array(["none", *shown.colours, "none"]))
    if old is None or list(old.names) != list(shown.names):
        layer.features = {"index": np.arange(1, len(shown.names) + 1), "name": list(shown.names)}
    # Paint would be lost at the next frame.
    layer.editable = False


def _style_image(layer: Image, shown: Values, old: Values | None) -> None:
    if old is None or (old.colormap, old.log) != (shown.colormap, shown.log):
        # napari's scale is linear, so a log scale goes into the colours and the layer keeps true values.
        layer.gamma = 1
        layer.colormap = Colormap(shown.colours_at(np.linspace(*shown.limits, 256)), name=_colormap_name(shown))
    if old is None or old.limits != shown.limits:
        known = shown.values[np.isfinite(shown.values)]
        layer.contrast_limits_range = known.min(initial=shown.limits[0]), known.max(initial=shown.limits[1])
        layer.contrast_limits = shown.limits


def _colormap_name(shown: Values) -> str:
    return f"subspot {shown.cmap.name}" + " log" * shown.log


def as_adjusted(layer: Image, picture: Picture) -> Picture:
    """The picture with the contrast limits and colours that the user has given its layer."""
    assert isinstance(picture.map, Values)
    low, high = map(float, layer.contrast_limits)
    # napari's controls set the values that they find, as they are built.
    if (layer.colormap.name, layer.gamma, (low, high)) == (_colormap_name(picture.map), 1, picture.map.limits):
        return picture
    name = layer.colormap.name.removeprefix("subspot ")
    colormap: str | tuple[str, ...] = name
    if layer.gamma != 1 or name not in colormaps:
        colormap = tuple(to_hex(colour) for colour in layer.colormap.map(np.linspace(0, 1, 17) ** layer.gamma))
    view = picture.view and replace(picture.view, limits=(low, high), colormap=colormap)
    return replace(picture, map=picture.map.restyled((low, high), colormap), view=view)


def _hollow(labels: np.ndarray) -> None:
    """Keep only the pixels near another label. napari's own contours take ten times as long."""
    reach = max(1, round(max(labels.shape) / 300))
    padded = np.pad(labels, reach)
    height, width = labels.shape
    near_other = np.zeros(labels.shape, bool)
    for top, left in ((0, reach), (2 * reach, reach), (reach, 0), (reach, 2 * reach)):
        near_other |= padded[top : top + height, left : left + width] != labels
    labels *= near_other
