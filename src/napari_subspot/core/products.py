"""A matrix as factorisation needs it: something to multiply many rows by, from either side."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from .jit import kernel
from .vectors import PANEL, combine_listed

_POWER_STEPS = 4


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
        self._by_spot, self._by_gene = _arrays(matrix), _arrays(matrix.tocsc())

    def per_spot(self, programs: np.ndarray) -> np.ndarray:
        return _sparse_product(*self._by_spot, np.ascontiguousarray(programs, np.float32))

    def per_gene(self, usages: np.ndarray) -> np.ndarray:
        return _sparse_product(*self._by_gene, np.ascontiguousarray(usages, np.float32))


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


def _arrays(matrix: sparse.csr_array | sparse.csc_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indices = matrix.indices.astype(np.int32, copy=False)
    return matrix.indptr.astype(np.int64), indices, matrix.data.astype(np.float32, copy=False)


@kernel
def _sparse_product(starts: np.ndarray, indices: np.ndarray, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    n_rows, width = rows.shape
    product = np.empty((n_rows, len(starts) - 1), np.float32)
    # A panel that straddles cache lines takes twice the reads.
    memory = np.zeros(width * PANEL + 16, np.float32)
    panel = memory[(-np.int64(memory.ctypes.data) % 64) // 4 :]
    sums = np.empty(PANEL, np.float32)
    for first in range(0, n_rows, PANEL):
        used = min(PANEL, n_rows - first)
        for column in range(width):
            for lane in range(used):
                panel[column * PANEL + lane] = rows[first + lane, column]
        for line in range(len(starts) - 1):
            combine_listed(values, indices, panel, sums, starts[line], starts[line + 1])
            for lane in range(used):
                product[first + lane, line] = sums[lane]
    return product
