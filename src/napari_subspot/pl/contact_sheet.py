"""Many sections' maps on one page."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from .paper import new_figure, style

PER_PAGE = 48
_CELL_MM, _CELL_PIXELS, _MOST_COLUMNS, _LONGEST_NAME = 55, 450, 6, 30


def contact_sheet(pictures: Mapping[str, Path | None]) -> Figure:
    """Each section's picture under its name. None marks one that failed."""
    n_columns = min(math.ceil(math.sqrt(len(pictures))), _MOST_COLUMNS)
    n_rows = -(-len(pictures) // n_columns)
    with style():
        figure = new_figure(_CELL_MM * n_columns, _CELL_MM * n_rows)
        for place, (name, path) in enumerate(pictures.items(), 1):
            axes = figure.add_subplot(n_rows, n_columns, place)
            axes.set_axis_off()
            # Sections of a study mostly differ in how their names end.
            axes.set_title(name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}", loc="left")
            if path is None:
                axes.imshow(np.full((9, 10, 3), 0.95))
                axes.text(0.5, 0.5, "Failed: see the summary", ha="center", color="firebrick", transform=axes.transAxes)
                continue
            with Image.open(path) as picture:
                picture.thumbnail((_CELL_PIXELS, _CELL_PIXELS))
                axes.imshow(np.asarray(picture))
    return figure
