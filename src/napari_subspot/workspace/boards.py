"""Sections in napari's world, and the raster of rows through which their maps are drawn."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.raster import rasterise
from ..data.mosaics import Mosaic
from ..data.sections import Section

_PIXELS_OF_SEVERAL = 6e6


@dataclass(frozen=True)
class Placement:
    affines: Mapping[str, np.ndarray]
    """For each section, 3 × 3 from its (y, x, 1) to the world."""
    unit: str

    @classmethod
    def of(cls, sections: Sequence[Section]) -> "Placement":
        """In micrometres where every section's scale is known. Several sections go in a grid."""
        microns = [section.microns_per_pixel for section in sections]
        known = [scale for scale in microns if scale]
        if len(known) == len(sections):
            scales, unit = known, "um"
        else:
            pitches = [section.geometry.pitch for section in sections]
            scales, unit = [pitches[0] / pitch for pitch in pitches], "pixel"
        boxes = np.array([_box(section) * scale for section, scale in zip(sections, scales, strict=True)])
        cell = np.ptp(boxes, axis=1).max(axis=0) * 1.03
        n_columns = math.ceil(math.sqrt(len(sections)))
        affines = {}
        for place, (section, scale) in enumerate(zip(sections, scales, strict=True)):
            y, x = boxes[0].mean(axis=0) - boxes[place].mean(axis=0) + cell * divmod(place, n_columns)
            affines[section.name] = np.array([[scale, 0, y], [0, scale, x], [0, 0, 1]])
        return cls(affines, unit)

    def to_world(self, section: str, xy: np.ndarray) -> np.ndarray:
        return transformed(self.affines[section], xy[..., ::-1])

    def to_section(self, section: str, world: np.ndarray) -> np.ndarray:
        return transformed(np.linalg.inv(self.affines[section]), world)[..., ::-1]


@dataclass(frozen=True)
class Board:
    mosaics: Sequence[Mosaic]
    ids: np.ndarray
    """For each pixel, 1 + the row of the data that it shows, or 0."""
    affine: np.ndarray
    """From (row, column, 1) of `ids` to the world."""

    @classmethod
    def of(cls, mosaics: Sequence[Mosaic], placement: Placement) -> "Board":
        pieces = []
        for mosaic in mosaics:
            raster = rasterise(mosaic.section.geometry, mosaic.parts)
            ids = np.append(0, mosaic.rows.ravel() + 1).take(raster.ids)
            pieces.append((ids, placement.affines[mosaic.section.name] @ raster.affine))
        return cls(mosaics, *(pieces[0] if len(pieces) == 1 else _composed(pieces)))

    def paint(self, per_row: np.ndarray, empty: float, out: np.ndarray | None = None) -> np.ndarray:
        table = np.concatenate([np.full((1, *per_row.shape[1:]), empty, per_row.dtype), per_row])
        # Only "clip" writes straight into `out`; no id is out of range.
        return table.take(self.ids, axis=0, out=out, mode="clip")

    def row_at(self, world: Sequence[float]) -> int | None:
        pixel = np.rint(transformed(np.linalg.inv(self.affine), np.asarray(world[-2:]))).astype(int)
        inside = (pixel >= 0).all() and (pixel < self.ids.shape).all()
        return int(self.ids[tuple(pixel)]) - 1 if inside and self.ids[tuple(pixel)] else None


def transformed(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ affine[:2, :2].T + affine[:2, 2]


def _corners(shape: Sequence[int], affine: np.ndarray) -> np.ndarray:
    return transformed(affine, np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * shape[:2] - 0.5)


def _box(section: Section) -> np.ndarray:
    """The least and greatest (y, x) of the spots and the image."""
    points = section.xy[:, ::-1]
    points = np.array([points.min(axis=0), points.max(axis=0)]) + section.geometry.pitch * np.array([[-1], [1]])
    if image := section.image:
        points = np.vstack([points, _corners(image.pixels.shape, image.affine)])
    return np.array([points.min(axis=0), points.max(axis=0)])


def _composed(pieces: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Sections are tilted differently, so one layer for all needs them resampled onto an upright grid."""
    corners = np.array([_corners(ids.shape, affine) for ids, affine in pieces])
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    step = math.sqrt((high - low).prod() / _PIXELS_OF_SEVERAL)
    to_world = np.array([[step, 0, low[0]], [0, step, low[1]], [0, 0, 1]])
    whole = np.zeros(np.ceil((high - low) / step).astype(int) + 2, np.intp)
    for (ids, affine), outline in zip(pieces, corners, strict=True):
        (top, left), (bottom, right) = ((end(outline, axis=0) - low) // step for end in (np.min, np.max))
        window = whole[int(top) : int(bottom) + 1, int(left) : int(right) + 1]
        to_piece = np.linalg.inv(affine) @ to_world @ [[1, 0, top], [0, 1, left], [0, 0, 1]]
        piece = ndimage.affine_transform(ids, to_piece, output_shape=window.shape, order=0, mode="grid-constant")
        np.maximum(window, piece, out=window)
    return whole, to_world
