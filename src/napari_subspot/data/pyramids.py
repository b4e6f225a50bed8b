"""A large image at several resolutions, of which only the part in view is ever read."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from PIL import Image as Pillow

OVERVIEW_SIDE = 3000
"""The longest side of the level that is held in memory and saved with the data."""

_PIECE_SIDE = 2048
_GRID, _PATCHES_PER_SIDE = 12, 128

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Level:
    """One resolution. Slicing it gives 8-bit RGB."""

    size: tuple[int, int]
    block: tuple[int, int]
    """The tile or strip that the file decodes at once."""
    fetch: Callable[[slice, slice], np.ndarray]
    """Rows and columns within `size`, as (height, width, channels) of the file's own type."""
    brightest: float | None = None

    ndim = 3
    dtype = np.dtype(np.uint8)

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.size, 3)

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        spans = [range(side)[part] for part, side in zip(key, self.size, strict=False)]
        if not all(spans):
            return np.zeros((*map(len, spans), 3), np.uint8)
        pixels = self.fetch(*(slice(span[0], span[-1] + 1) for span in spans))
        return as_rgb(pixels[:: spans[0].step, :: spans[1].step], self.brightest)[:, :, *key[2:]]

    def shrunk(self, factor: int) -> "Level":
        size, block = (tuple(math.ceil(side / factor) for side in sides) for sides in (self.size, self.block))
        return Level(size, block, partial(self._box_means, factor))  # type: ignore[arg-type]

    def piece(self, side: int = _PIECE_SIDE, multiple_of: int = 1) -> tuple[int, int]:
        """A shape of about side² pixels that decodes little twice."""
        width = max(side // self.block[1], 1) * self.block[1]
        height = max(side**2 // width // self.block[0], 1) * self.block[0]
        return math.ceil(height / multiple_of) * multiple_of, math.ceil(width / multiple_of) * multiple_of

    def _box_means(self, factor: int, rows: slice, columns: slice) -> np.ndarray:
        means = np.empty((rows.stop - rows.start, columns.stop - columns.start, 3), np.uint8)
        height, width = self.piece(multiple_of=factor)
        for window in windows(means.shape, (height // factor, width // factor)):
            source = (
                slice((start + part.start) * factor, (start + part.stop) * factor)
                for start, part in zip((rows.start, columns.start), window, strict=True)
            )
            means[window] = Pillow.fromarray(self[*source]).reduce(factor)
        return means


def windows(size: Sequence[int], piece: Sequence[int]) -> list[Window]:
    rows, columns = (
        [slice(start, min(start + step, side)) for start in range(0, side, step)]
        for side, step in zip(size, piece, strict=False)
    )
    return list(product(rows, columns))


def completed(stored: Sequence[Level], brightest: float | None) -> list[Level]:
    """From the sharpest level down to the overview, with any that the file lacks worked out on demand."""
    stored = [replace(level, brightest=brightest) for level in stored]
    levels = [stored[0]]
    while max(levels[-1].size) > OVERVIEW_SIDE:
        wanted = levels[-1].size[0] / 2
        source = next(level for level in reversed(stored) if level.size[0] > wanted - 2)
        factor = round(source.size[0] / wanted)
        levels.append(source.shrunk(factor) if factor > 1 else source)
    return levels


def patches(level: Level) -> Iterator[np.ndarray]:
    """A grid of small samples, row by row, which stands for the image at a hundredth of the cost."""
    rows, columns = (
        [slice(math.floor(start), math.ceil(start + side / _PATCHES_PER_SIDE)) for start in _starts(side)]
        for side in level.size
    )
    for band in rows:
        if level.block[1] >= level.size[1]:
            strip = level.fetch(band, slice(0, level.size[1]))
            yield from (strip[:, part] for part in columns)
        else:
            yield from (level.fetch(band, part) for part in columns)


def _starts(side: int) -> np.ndarray:
    return ((np.arange(_GRID) + 0.5) / _GRID - 0.5 / _PATCHES_PER_SIDE) * side


def sketch(samples: Sequence[np.ndarray]) -> np.ndarray:
    """The brightness of `patches`, as a tiny picture."""
    return np.reshape([np.nan_to_num(patch[..., :3]).mean() for patch in samples], (_GRID, _GRID))


def in_memory(pixels: np.ndarray) -> Level:
    return Level((pixels.shape[0], pixels.shape[1]), (1, 1), lambda rows, columns: np.atleast_3d(pixels)[rows, columns])


def as_rgb(pixels: np.ndarray, brightest: float | None = None) -> np.ndarray:
    """Grey, RGBA, 16-bit and float images as 8-bit RGB."""
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)
    if pixels.dtype == np.uint8:
        return pixels
    brightest = max(float(np.nanmax(pixels)) if brightest is None else brightest, 1)
    brightest = 255 if 1.5 < brightest < 255 else brightest
    return (np.nan_to_num(pixels * np.float32(255 / brightest)) + 0.5).clip(0, 255).astype(np.uint8)
