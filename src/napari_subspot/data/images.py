"""A section's picture: those that scanpy keeps in `uns["spatial"]`, or a larger file attached to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .alignment import Alignment
from .image_files import stored_levels
from .pyramids import Level, as_rgb, completed

ATTACHED = "attached"
"""In a section's entry: the file's `path` and `size`, its `affine`, and which of the `images` is its `overview`."""
ALIGNMENT = "alignment"

# About a panel's width at 300 dpi.
_SHARP_ENOUGH = 1200


@dataclass(frozen=True)
class Image:
    pixels: np.ndarray
    """(height, width, 3) uint8"""
    affine: np.ndarray
    """3 × 3, from (row, column, 1) of `pixels` to the section's (y, x, 1)."""
    sharper: Sequence[Level] = ()
    """Levels that stay on disk, sharpest first."""

    @property
    def centre(self) -> np.ndarray:
        """The section's (y, x)."""
        return (self.affine @ [*(np.array(self.pixels.shape[:2]) - 1) / 2, 1])[:2]

    def aligned(self, alignment: Alignment) -> "Image":
        return replace(self, affine=alignment.matrix(self.centre) @ self.affine)

    def affine_of(self, level: Level | np.ndarray) -> np.ndarray:
        return self.affine @ resizing(level.shape, self.pixels.shape)

    def to_pixels(self, xy: np.ndarray) -> np.ndarray:
        """(row, column) of each (x, y)."""
        inverse = np.linalg.inv(self.affine)
        return xy[..., ::-1] @ inverse[:2, :2].T + inverse[:2, 2]

    def crop(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What lies between two (row, column) corners of `pixels`, sharp enough to print, and its affine."""
        levels: list[Level | np.ndarray] = [self.pixels, *reversed(self.sharper)]
        share = (high - low).max() / self.pixels.shape[0]
        level = next((level for level in levels if share * level.shape[0] >= _SHARP_ENOUGH), levels[-1])
        low, high = (np.c_[[low, high], [1, 1]] @ resizing(self.pixels.shape, level.shape).T)[:, :2]
        (top, left), (bottom, right) = np.floor(low).clip(0).astype(int), np.ceil(high + 1).clip(0).astype(int)
        return level[top:bottom, left:right], self.affine_of(level) @ [[1, 0, top], [0, 1, left], [0, 0, 1]]

    def covered_share(self, xy: np.ndarray) -> float:
        place = self.to_pixels(xy)
        return float(((place > -1) & (place < self.pixels.shape[:2])).all(axis=1).mean())

    def misfit(self, xy: np.ndarray) -> str | None:
        """What shows, from sizes alone, that these spots are not where they belong on the image."""
        if (outside := 1 - self.covered_share(xy)) > 0.05:
            return f"{outside:.0%} of the spots lie outside the image."
        if len(xy) > 100 and (share := (np.ptp(self.to_pixels(xy), axis=0) / self.pixels.shape[:2]).max()) < 0.1:
            return f"The spots span only {share:.1%} of the image's width or height."
        return None


def resizing(shape: Sequence[float], new_shape: Sequence[float]) -> np.ndarray:
    """3 × 3, from (row, column, 1) of a picture to those of a copy of another size. Their edges coincide."""
    y, x = np.divide(new_shape[:2], shape[:2])
    return np.array([[y, 0, (y - 1) / 2], [0, x, (x - 1) / 2], [0, 0, 1]])


def alignment_of(spatial: Mapping[str, Any]) -> Alignment:
    """Of the image that is shown. An attached file has its own."""
    return Alignment.of(spatial.get(ATTACHED, spatial).get(ALIGNMENT, {}))


def best_image(spatial: Mapping[str, Any], xy: np.ndarray) -> Image | None:
    """Before any alignment: the attached file, or else the best of the section's own."""
    if ATTACHED in spatial and spatial[ATTACHED]["overview"] in spatial.get("images", {}):
        record = spatial[ATTACHED]
        pixels = as_rgb(np.asarray(spatial["images"][record["overview"]]))
        sharper = [level for level in attached_levels(record) if level.size[0] > 1.2 * pixels.shape[0]]
        return Image(pixels, np.asarray(record["affine"]) @ resizing(pixels.shape, record["size"]), sharper)
    images = own_images(spatial, xy)
    return next((replace(image, pixels=as_rgb(image.pixels)) for image in images.values()), None)


def own_images(spatial: Mapping[str, Any], xy: np.ndarray) -> dict[str, Image]:
    """Those with a scale factor, as they are stored. The sharpest of those that cover the most spots comes first."""
    images = {
        name: Image(np.asarray(pixels), np.diag([1 / scale, 1 / scale, 1]))
        for name, pixels in spatial.get("images", {}).items()
        if np.ndim(pixels) in (2, 3)
        and np.size(pixels)
        and (scale := scale_factor(spatial, f"tissue_{name}_scalef")) > 0
    }

    def merit(name: str) -> tuple[float, bool, int]:
        pixels = images[name].pixels
        # Shared data sometimes has a blank picture in place of the large one.
        is_blank = (pixels[::8, ::8] == pixels[0, 0]).all()
        return round(images[name].covered_share(xy), 1), not is_blank, len(pixels)

    return {name: images[name] for name in sorted(images, key=merit, reverse=True)}


def scale_factor(spatial: Mapping[str, Any], name: str) -> float:
    """0 if it is not stated. R stores a number as an array of one."""
    return float(np.ravel(spatial.get("scalefactors", {}).get(name) or 0)[0])


def attached_levels(record: Mapping[str, Any]) -> list[Level]:
    """Empty if the file has gone or is no longer the same; its overview then stands in."""
    try:
        stored = stored_levels(Path(record["path"]))
    except Exception:
        return []
    return completed(stored, record["brightest"]) if stored[0].size == tuple(record["size"]) else []
