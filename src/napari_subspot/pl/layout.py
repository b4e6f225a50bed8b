"""Which panels a figure of maps has, and what each frames. Nothing is drawn here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..data.mosaics import Mosaic, mosaics_of
from ..data.sections import in_tissue
from .maps import Map
from .sources import Sources
from .views import View

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom, in the section's pixels."""


@dataclass(frozen=True)
class Panel:
    mosaic: Mosaic
    map: Map | None
    """None shows the image alone."""
    title: str
    bounds: Bounds


def panels_of(
    sources: Sources, views: Sequence[View], bounds: Bounds | None = None, library_key: str | None = None
) -> Callable[[Sequence[Map | None]], list[Panel]]:
    """Reads the data now. The function returned gives a panel for each map and section, on any thread."""
    on_tissue, of_subspots = in_tissue(sources.adata), [view.subspots for view in views]
    coarse = mosaics_of(sources.adata, None, library_key)
    fine = mosaics_of(sources.subspots) if any(of_subspots) and sources.subspots is not None else coarse

    def arrange(maps: Sequence[Map | None]) -> list[Panel]:
        # Off-tissue spots widen the picture only when they have something to show.
        of_spots = [shown for shown, is_fine in zip(maps, of_subspots, strict=True) if shown and not is_fine]
        drawn = on_tissue | np.any([shown.rgba()[:, 3] > 0 for shown in of_spots], axis=0)
        frames = {mosaic.section.name: bounds or tissue_bounds(mosaic, drawn) for mosaic in coarse}
        panels = []
        for place, (view, shown) in enumerate(zip(views, maps, strict=True)):
            title = shown.title if shown else "Image" if view.title is None else view.title
            for mosaic in fine if view.subspots and shown else coarse:
                name = mosaic.section.name
                heading = f"{name}: {title}" if len(coarse) > 1 else title
                letter = f"{chr(ord('a') + place)}  " * (2 < len(views) <= 26 and name == coarse[0].section.name)
                panels.append(Panel(mosaic, shown, letter + heading, frames.get(name, frames[coarse[0].section.name])))
        return panels

    return arrange


def tissue_bounds(mosaic: Mosaic, drawn: np.ndarray) -> Bounds:
    """Around the spots with a tile among the `drawn` rows."""
    geometry, inside = mosaic.section.geometry, np.append(drawn, False)[mosaic.rows].any(axis=1)
    centres = geometry.centres[inside] if inside.any() else geometry.centres
    low, high = centres.min(axis=0), centres.max(axis=0)
    margin = max(0.04 * (high - low).max(), geometry.pitch)
    return (*(low - margin), *(high + margin))
