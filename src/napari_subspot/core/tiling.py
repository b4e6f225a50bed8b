"""Where each unit sits in the kernels' tiles."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .model import TILE


def lanes(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros of shape (*shape, TILE) that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * TILE * np.dtype(dtype).itemsize
    spare = np.zeros(size + 64, np.uint8)
    start = -spare.ctypes.data % 64
    return spare[start : start + size].view(dtype).reshape(*shape, TILE)


class Tiling:
    """Units in slots such that no tile holds two neighbours.

    `neighbours` has a row per unit, padded with -1. `colour_starts` are the tiles at which each colour begins.
    """

    def __init__(self, slots: np.ndarray, neighbours: np.ndarray, colour_starts: Sequence[int] | None = None) -> None:
        self.slots = slots
        self.n_tiles = int(slots.max()) // TILE + 1
        # Without colours, no two tiles are known to be independent.
        self.colour_starts = colour_starts or range(self.n_tiles)
        self._neighbours = neighbours

    @classmethod
    def by_colour(cls, colours: np.ndarray, neighbours: np.ndarray) -> "Tiling":
        """Each colour of a proper colouring starts a new tile."""
        slots = np.empty(len(colours), np.intp)
        start, colour_starts = 0, []
        for colour in np.unique(colours):
            members = np.flatnonzero(colours == colour)
            slots[members] = start + np.arange(len(members))
            colour_starts.append(start // TILE)
            start += -(-len(members) // TILE) * TILE
        return cls(slots, neighbours, colour_starts)

    def pack(self, values: np.ndarray, dtype: type, padding: float = 0) -> np.ndarray:
        """(units, ...) to (tiles, ..., TILE)."""
        flat: np.ndarray = np.full((self.n_tiles * TILE, *values.shape[1:]), padding, dtype)
        flat[self.slots] = values
        tiled = lanes(self.n_tiles, *values.shape[1:], dtype=dtype)
        tiled[:] = np.moveaxis(flat.reshape(self.n_tiles, TILE, *values.shape[1:]), 1, -1)
        return tiled

    def unpack(self, tiled: np.ndarray) -> np.ndarray:
        """(tiles, ..., TILE) to (units, ...)."""
        return np.moveaxis(tiled, -1, 1).reshape(self.n_tiles * TILE, *tiled.shape[1:-1]).take(self.slots, axis=0)

    @cached_property
    def graph(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `neighbours`, `pull` and `filled` of `Units`."""
        nobody = self.n_tiles * TILE
        degree = (self._neighbours >= 0).sum(axis=1)
        return (
            self.pack(np.append(self.slots, nobody)[self._neighbours], np.uint32, nobody),
            self.pack(2 / np.maximum(degree, 1), np.float32),
            self.pack(np.ones(len(degree)), np.float32),
        )
