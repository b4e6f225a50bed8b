"""Gaussian kernels between a bounded sample of the points and blocks of the rest."""

from collections.abc import Callable

import numpy as np

from .steps import Progress, Steps
from .threads import n_threads, parallel_map

_BLOCK = 512


def sample_rows(n_rows: int, most: int, rng: np.random.Generator) -> np.ndarray:
    return np.arange(n_rows) if n_rows <= most else np.sort(rng.choice(n_rows, most, replace=False))


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From one matrix product, so the points should be centred."""
    squares = (-2 * first) @ second.T
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.maximum(squares, 0, out=squares)


def gaussian(squares: np.ndarray, width: float) -> np.ndarray:
    """exp(-squares / width), in place. Values too small to matter stop short of the slow denormal range."""
    squares *= -1 / width
    return np.exp(np.maximum(squares, -60, out=squares), out=squares)


def by_blocks(work: Callable[[slice], np.ndarray], n_rows: int, stage: str) -> Steps[np.ndarray]:
    """`work` on each block of rows, stacked."""
    blocks = [slice(start, start + _BLOCK) for start in range(0, n_rows, _BLOCK)]
    parts: list[np.ndarray] = []
    while len(parts) < len(blocks):
        yield Progress(stage, len(parts) / len(blocks))
        parts += parallel_map(work, blocks[len(parts) : len(parts) + n_threads()])
    return np.concatenate(parts)


def distance_table(first: np.ndarray, second: np.ndarray, stage: str) -> Steps[np.ndarray]:
    return by_blocks(lambda rows: squared_distances(first[rows], second), len(first), stage)
