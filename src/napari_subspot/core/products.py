"""A matrix as factorisation needs it: something to multiply many rows by, from either side."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
from scipy import sparse

from .jit import kernel
from .row_blocks import Block
from .threads import n_threads, parallel_map
from .vectors import PANEL, combine_listed

_POWER_STEPS = 4
# Stored values that are worth another thread.
_SHARE = 250_000


class Matrix(Protocol):
    def per_spot(self, programs: np.ndarray) -> np.ndarray:
        """H Xᵀ: from (rows, genes) to (rows, spots)."""

    def per_gene(self, usages: np.ndarray) -> np.ndarray:
        """Wᵀ X: from (rows, spots) to (rows, genes)."""


class Exact:
    """Spots × genes, held by rows and by columns so that both products read memory in order."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.shape: tuple[int, int] = matrix.shape
        self.mean = float(matrix.data.sum(dtype=float)) / (self.shape[0] * self.shape[1])
        self.squared_norm = float(np.einsum("i,i", matrix.data, matrix.data, dtype=float))
        self._by_spot, self._by_gene = _whole(matrix), _whole(matrix.T.tocsr())

    def per_spot(self, programs: np.ndarray) -> np.ndarray:
        return _product(self._by_spot, programs)

    def per_gene(self, usages: np.ndarray) -> np.ndarray:
        return _product(self._by_gene, usages)


@dataclass(frozen=True)
class Sketch:
    """The leading part of a matrix, `spots.T @ genes`, whose products cost the same however deep the counts."""

    spots: np.ndarray
    genes: np.ndarray

    @classmethod
    def of(cls, matrix: Exact, rank: int, rng: np.random.Generator) -> "Sketch":
        """By subspace iteration from random directions."""
        genes = rng.standard_normal((rank, matrix.shape[1]), np.float32)
        for _ in range(_POWER_STEPS):
            genes = np.ascontiguousarray(np.linalg.qr(matrix.per_gene(matrix.per_spot(genes)).T.astype(float))[0].T)
        return cls(matrix.per_spot(genes), genes.astype(np.float32))

    def per_spot(self, programs: np.ndarray) -> np.ndarray:
        return (programs @ self.genes.T) @ self.spots

    def per_gene(self, usages: np.ndarray) -> np.ndarray:
        return (usages @ self.spots.T) @ self.genes


def _whole(matrix: sparse.csr_array) -> Block:
    return Block.of(matrix.astype(np.float32, copy=False), 0, matrix.shape[0])


def _product(lines: Block, rows: np.ndarray) -> np.ndarray:
    """Each line is summed on its own, so how they are shared among threads changes nothing."""
    rows, n_lines = np.ascontiguousarray(rows, np.float32), len(lines.starts) - 1
    product, count = np.empty((len(rows), n_lines), np.float32), min(n_threads(), 1 + len(lines.values) // _SHARE)
    edges = pairwise(n_lines * place // count for place in range(count + 1))
    parallel_map(lambda ends: _fill_product(lines, rows, ends[0], ends[1], product), edges)
    return product


@kernel
def _fill_product(lines: Block, rows: np.ndarray, first_line: int, end_line: int, product: np.ndarray) -> None:
    (n_rows, width), (_, starts, indices, values) = rows.shape, lines
    # A panel that straddles cache lines takes twice the reads.
    memory = np.zeros(width * PANEL + 16, np.float32)
    panel = memory[(-np.int64(memory.ctypes.data) % 64) // 4 :]
    sums = np.empty(PANEL, np.float32)
    for first in range(0, n_rows, PANEL):
        used = min(PANEL, n_rows - first)
        for column in range(width):
            for lane in range(used):
                panel[column * PANEL + lane] = rows[first + lane, column]
        for line in range(first_line, end_line):
            combine_listed(values, indices, panel, sums, starts[line], starts[line + 1])
            for lane in range(used):
                product[first + lane, line] = sums[lane]
