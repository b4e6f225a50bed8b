"""Figures as pixels for a window. Any thread may make them, so that the window never waits for matplotlib."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, Transform

from .paper import style

_INKED = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
_SCREEN_DPI = 100


class Rendering(NamedTuple):
    rgba: np.ndarray
    to_pixels: Transform
    """From the units of the first axes to (x, y), with y upwards."""
    box: Bbox
    """Of those axes, in pixels."""


def render_sketch(draw: Callable[[Axes], Any], width: int, height: int, ratio: float, ink: str) -> Rendering:
    """On a transparent ground. `ratio` is the number of the screen's pixels to one of `width` and `height`."""
    with style(dict.fromkeys(_INKED, ink)):
        size = width / _SCREEN_DPI, height / _SCREEN_DPI
        figure = Figure(size, _SCREEN_DPI * ratio, layout="constrained", facecolor="none")
        draw(figure.add_subplot(facecolor="none"))
        return _rendered(figure)


def render_figure(figure: Figure, width: float, height: float) -> Rendering:
    """As it would be saved, and as large as fits these pixels."""
    with style():
        figure.set_dpi(min((width, height) / figure.get_size_inches()))
        return _rendered(figure)


def _rendered(figure: Figure) -> Rendering:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Rendering(np.array(canvas.buffer_rgba()), figure.axes[0].transData, figure.axes[0].bbox)
