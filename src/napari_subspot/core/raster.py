"""A picture of unit ids, through which any value per unit is drawn."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .geometry import Geometry
from .lattice import Lattice

# Enough for clean slanted edges on a Visium slide, and few enough to recolour within a frame.
_PIXELS = 3.6e6


@dataclass(frozen=True)
class Raster:
    ids: np.ndarray
    """For each pixel, 1 + unit × parts + part, or 0 where there is none."""
    affine: np.ndarray
    """3 × 3, from (row, column, 1) of `ids` to the section's (y, x, 1)."""


def rasterise(geometry: Geometry, parts: int = 1) -> Raster:
    return _stamp(geometry.lattice, parts) if geometry.lattice else _discs(geometry)


def _stamp(lattice: Lattice, parts: int) -> Raster:
    """Pixels run along the lattice's rows, so that every spot covers the same pattern of them."""
    area = (np.ptp(lattice.index @ lattice.regular_basis, axis=0) + 1).prod()
    across = min(math.sqrt(_PIXELS / area), 60)
    if lattice.hexagonal:
        half = max(int(across / 2), 2)
        to_pixels = np.array([[0, 2 * half], [round(half * math.sqrt(3)), half]])
    else:
        side = math.isqrt(parts)
        to_pixels = np.array([[0, 1], [1, 0]]) * side * max(int(across / side), 1)
    to_steps = np.linalg.inv(to_pixels)

    # A centre falls on a pixel's corner, except in a square with an odd number of pixels a side.
    reach = int(to_pixels.max())
    shift = 0.0 if reach % 2 else 0.5
    offsets = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    # The nudge gives a pixel that lies exactly on an edge to just one side.
    points = ((offsets + shift) @ to_steps + [1e-6, 2.7e-6]) @ lattice.regular_basis
    own = _nearest(points, np.vstack([[0, 0], lattice.steps]) @ lattice.regular_basis) == 0
    offsets, part = offsets[own], _nearest(points[own], lattice.part_centres(parts) @ lattice.regular_basis)

    centres = lattice.index @ to_pixels
    corner = centres.min(axis=0) + offsets.min(axis=0)
    ids = np.zeros(centres.max(axis=0) + offsets.max(axis=0) - corner + 1, np.intp)
    stride = [ids.shape[1], 1]
    first_ids = 1 + parts * np.arange(len(centres))
    ids.ravel()[((centres - corner) @ stride)[:, None] + offsets @ stride] = first_ids[:, None] + part
    matrix = to_steps @ lattice.basis
    return Raster(ids, _affine(matrix, (corner + shift) @ matrix + lattice.origin))


def _discs(geometry: Geometry) -> Raster:
    """Each pixel goes to the nearest centre within half a pitch."""
    radius = geometry.pitch / 2
    corner = geometry.centres.min(axis=0) - radius
    size = np.ptp(geometry.centres, axis=0) + 2 * radius
    step = max(math.sqrt(size.prod() / _PIXELS), radius / 12)
    seeds = np.zeros(np.ceil(size[::-1] / step).astype(int) + 1, np.intp)
    column, row = np.rint((geometry.centres - corner) / step).astype(int).T
    seeds[row, column] = 1 + np.arange(len(row))
    distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    ids = np.where(distance <= radius / step, seeds[tuple(nearest)], 0)
    return Raster(ids, _affine(np.array([[0, step], [step, 0]]), corner))


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def _affine(to_xy: np.ndarray, origin_xy: np.ndarray) -> np.ndarray:
    return np.vstack([np.c_[to_xy.T, origin_xy][::-1], [0, 0, 1]])
