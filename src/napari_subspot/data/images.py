"""A section's picture, as scanpy lays it out in `uns["spatial"]`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Image:
    pixels: np.ndarray
    """(height, width, 3) uint8"""
    affine: np.ndarray
    """3 × 3, from (row, column, 1) of `pixels` to the section's (y, x, 1)."""

    def to_pixels(self, xy: np.ndarray) -> np.ndarray:
        """(row, column) of each (x, y)."""
        inverse = np.linalg.inv(self.affine)
        return xy[..., ::-1] @ inverse[:2, :2].T + inverse[:2, 2]

    def crop(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels between two (row, column) corners, and their affine."""
        (top, left), (bottom, right) = (
            np.floor(low).clip(0).astype(int),
            np.ceil(high + 1).clip(0).astype(int),
        )
        return self.pixels[top:bottom, left:right], self.affine @ [[1, 0, top], [0, 1, left], [0, 0, 1]]

    def covered_share(self, xy: np.ndarray) -> float:
        place = self.to_pixels(xy)
        return float(((place > -1) & (place < self.pixels.shape[:2])).all(axis=1).mean())


def best_image(spatial: Mapping[str, Any], xy: np.ndarray) -> Image | None:
    """The sharpest of the images that cover the most spots."""
    factors = spatial.get("scalefactors", {})
    images = [
        Image(np.asarray(pixels), np.diag([1 / scale, 1 / scale, 1]))
        for name, pixels in spatial.get("images", {}).items()
        if np.ndim(pixels) in (2, 3) and (scale := float(factors.get(f"tissue_{name}_scalef", 0))) > 0
    ]
    if not images:
        return None
    best = max(images, key=lambda image: (round(image.covered_share(xy), 1), image.pixels.shape[0]))
    return Image(as_rgb(best.pixels), best.affine)


def as_rgb(pixels: np.ndarray, brightest: float | None = None) -> np.ndarray:
    """Grey, RGBA, 16-bit and float images as 8-bit RGB."""
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)
    if pixels.dtype == np.uint8:
        return pixels
    brightest = max(float(np.nanmax(pixels)) if brightest is None else brightest, 1)
    brightest = 255 if 1.5 < brightest < 255 else brightest
    return (np.nan_to_num(pixels * np.float32(255 / brightest)) + 0.5).clip(0, 255).astype(np.uint8)
