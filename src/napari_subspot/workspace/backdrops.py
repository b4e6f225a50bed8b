"""The layers that maps are drawn on."""

import threading
from contextlib import suppress
from typing import Any

import numpy as np

from ..data.images import Image
from ..data.sections import Section, in_tissue
from .study import Study

# Small enough that panning decodes little beyond the view.
_CHUNK_SIDE = 512


def backdrop_layers(study: Study) -> list[tuple[Any, dict[str, Any], str]]:
    """Each section's image, or the tissue's silhouette where there is none."""
    shared = {"metadata": study.metadata | {"backdrop": True}, "units": (study.placement.unit,) * 2}
    layers: list[tuple[Any, dict[str, Any], str]] = []
    for section in (mosaic.section for mosaic in study.mosaics):
        if image := section.image:
            options = {
                "name": study.name if len(study.mosaics) == 1 else section.name,
                "metadata": study.metadata | {"backdrop": True, "section": section.name},
                "affine": backdrop_affine(study, section),
                "rgb": True,
                "multiscale": bool(image.sharper),
                "interpolation2d": "linear",
            }
            layers.append((_pyramid(image) if image.sharper else image.pixels, shared | options, "image"))
    if not layers:
        silhouette = study.board.paint(np.where(in_tissue(study.adata), 70, 30).astype(np.uint8), 0)
        options = {"name": study.name, "affine": study.board.affine, "contrast_limits": (0, 255)}
        layers.append((silhouette, shared | options, "image"))
    return layers


def backdrop_affine(study: Study, section: Section) -> np.ndarray:
    image = section.image
    assert image is not None
    return study.placement.affines[section.name] @ image.affine_of(image.sharper[0] if image.sharper else image.pixels)


def _pyramid(image: Image) -> list[Any]:
    """As dask arrays, whose chunks napari keeps in its cache."""
    import dask.array

    threading.Thread(target=_touch, args=(image,), name="subspot-image").start()
    meta = np.empty((0, 0, 0), np.uint8)
    lazy = [
        dask.array.from_array(level, (*level.piece(_CHUNK_SIDE), 3), name=False, meta=meta, fancy=False)
        for level in image.sharper
    ]
    return [*lazy, image.pixels]


def _touch(image: Image) -> None:
    """A JPEG or PNG is decoded whole on its first use, which should not be while the user zooms."""
    # A damaged file is reported when napari comes to draw it.
    with suppress(Exception):
        for level in reversed(image.sharper):
            level[:1, :1]
