"""The layers that maps are drawn on."""

from typing import Any

import numpy as np

from ..data.sections import in_tissue
from .study import Study


def backdrop_layers(study: Study) -> list[tuple[Any, dict[str, Any], str]]:
    """Each section's image, or the tissue's silhouette where there is none."""
    shared = {"metadata": study.metadata | {"backdrop": True}, "units": (study.placement.unit,) * 2}
    layers: list[tuple[Any, dict[str, Any], str]] = []
    for section in (mosaic.section for mosaic in study.mosaics):
        if section.image:
            name = study.name if len(study.mosaics) == 1 else section.name
            affine = study.placement.affines[section.name] @ section.image.affine
            options = {"name": name, "rgb": True, "affine": affine, "interpolation2d": "linear"}
            layers.append((section.image.pixels, shared | options, "image"))
    if not layers:
        silhouette = study.board.paint(np.where(in_tissue(study.adata), 70, 30).astype(np.uint8), 0)
        options = {"name": study.name, "affine": study.board.affine, "contrast_limits": (0, 255)}
        layers.append((silhouette, shared | options, "image"))
    return layers
